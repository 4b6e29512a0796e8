#include "classify/image.h"

#include <libexif/exif-data.h>
#include <stdlib.h>
#include <string.h>

#define FILE_LIMIT ((size_t)1 << 30)
enum { SIGNATURE_BYTES = 32 };

static const struct format {
    const char *name;
    const char *signature; /* '?' stands for any byte, and '0' for a zero byte */
    bool (*decode)(const struct bytes *file, struct size wanted, struct image *image,
                   fr_error *error);
} formats[] = {
    {"JPEG", "\xff\xd8\xff", decode_jpeg},
    {"PNG", "\x89PNG", decode_png},
    {"BMP", "BM??????????????00", decode_bmp},
    {"GIF", "GIF8", NULL},
    {"WebP", "RIFF????WEBP", NULL},
    {"TIFF", "II*0", NULL},
    {"TIFF", "MM0*", NULL},
    {"HEIF", "????ftyphei", NULL},
    {"HEIF", "????ftypmif1", NULL},
    {"AVIF", "????ftypavi", NULL},
};

static const struct format *find_format(const unsigned char *data, size_t size) {
    for (const struct format *format = formats; format < formats + COUNT_OF(formats); format++) {
        const unsigned char *signature = (const unsigned char *)format->signature;
        size_t i = 0;
        while (i < size && signature[i] &&
               (signature[i] == '?' || data[i] == (signature[i] == '0' ? 0 : signature[i])))
            i++;
        if (!signature[i])
            return format;
    }
    return NULL;
}

bool looks_like_image(const char *path) {
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return false;
    unsigned char start[SIGNATURE_BYTES];
    size_t size = fread(start, 1, sizeof start, stream);
    fclose(stream);
    return find_format(start, size) != NULL;
}

static bool decode(const struct bytes *file, struct size wanted, struct image *image,
                   fr_error *error) {
    const struct format *format = find_format(file->data, file->size);
    if (!format)
        return FAIL(error, file->size ? "not a JPEG, PNG or BMP image" : "the file is empty");
    if (!format->decode)
        return FAIL(error, "%s images are not supported; convert it to JPEG or PNG", format->name);
    return format->decode(file, wanted, image, error) ||
           FAIL(error, "cannot decode this %s image: %s", format->name, error->message);
}

bool image_read(const char *path, struct size wanted, struct image *image, fr_error *error) {
    *image = (struct image){.orientation = 1};
    struct bytes file;
    bool ok = read_file(path, FILE_LIMIT, &file, error) && decode(&file, wanted, image, error);
    free(file.data);
    return ok;
}

bool image_set_size(struct image *image, size_t width, size_t height, fr_error *error) {
    if (!width || !height)
        return FAIL(error, "it has no pixels");
    if (MAX(width, height) > IMAGE_SIDE_LIMIT || width > IMAGE_PIXEL_LIMIT / height)
        return FAIL(error, "%zu x %zu is past the limit of %d megapixels and %d pixels a side",
                    width, height, IMAGE_PIXEL_LIMIT / 1000000, IMAGE_SIDE_LIMIT);
    image->size = (struct size){width, height};
    image->exact_width = (double)width;
    image->exact_height = (double)height;
    return true;
}

bool image_allocate(struct image *image, size_t channels, fr_error *error) {
    image->pixels = malloc(image->size.width * image->size.height * channels);
    return image->pixels || FAIL(error, "out of memory");
}

void image_set_orientation(struct image *image, const unsigned char *exif, size_t bytes) {
    ExifData *data = exif_data_new();
    if (!data)
        return;
    exif_data_unset_option(data, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
    exif_data_load_data(data, exif, (unsigned)bytes);
    /* The next directory is the thumbnail's, with an orientation of its own. */
    const ExifEntry *entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    ExifByteOrder order = exif_data_get_byte_order(data);
    ExifLong number = 0;
    if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= sizeof(ExifShort))
        number = exif_get_short(entry->data, order);
    else if (entry && entry->format == EXIF_FORMAT_LONG && entry->size >= sizeof(ExifLong))
        number = exif_get_long(entry->data, order);
    if (number >= 1 && number <= 8)
        image->orientation = (int)number;
    exif_data_unref(data);
}

void image_flatten(struct image *image) {
    unsigned char *pixels = image->pixels;
    for (size_t i = 0, count = image->size.width * image->size.height; i < count; i++) {
        unsigned alpha = pixels[RGBA * i + RGB];
        for (size_t c = 0; c < RGB; c++)
            pixels[RGB * i + c] = 255 - ((255 - pixels[RGBA * i + c]) * alpha + 127) / 255;
    }
}
