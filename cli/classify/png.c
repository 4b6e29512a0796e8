#include "classify/image.h"

#include <spng.h>
#include <stdlib.h>
#include <string.h>

static bool check(int result, fr_error *error) {
    return result == SPNG_OK ||
           FAIL(error, "%s",
                result == SPNG_IO_EOF ? "the file is cut short" : spng_strerror(result));
}

static void read_orientation(spng_ctx *png, struct image *image) {
    static const unsigned char prefix[] = {'E', 'x', 'i', 'f', 0, 0};
    struct spng_exif exif;
    if (spng_get_exif(png, &exif) != SPNG_OK)
        return;
    size_t bytes = MIN(exif.length, UINT16_MAX);
    unsigned char *segment = allocate(sizeof prefix + bytes, 1);
    memcpy(segment, prefix, sizeof prefix);
    memcpy(segment + sizeof prefix, exif.data, bytes);
    image_set_orientation(image, segment, sizeof prefix + bytes);
    free(segment);
}

static bool decode(spng_ctx *png, const struct bytes *file, struct image *image, fr_error *error) {
    struct spng_ihdr header;
    if (!check(spng_set_png_buffer(png, file->data, file->size), error) ||
        !check(spng_get_ihdr(png, &header), error) ||
        !image_set_size(image, header.width, header.height, error))
        return false;

    struct spng_trns transparency;
    int found = spng_get_trns(png, &transparency);
    if (found != SPNG_ECHUNKAVAIL && !check(found, error))
        return false;
    bool has_alpha = found == SPNG_OK || header.color_type == SPNG_COLOR_TYPE_GRAYSCALE_ALPHA ||
                     header.color_type == SPNG_COLOR_TYPE_TRUECOLOR_ALPHA;
    size_t channels = has_alpha ? RGBA : RGB;
    size_t bytes = image->size.width * image->size.height * channels;
    int format = has_alpha ? SPNG_FMT_RGBA8 : SPNG_FMT_RGB8;
    if (!image_allocate(image, channels, error) ||
        !check(spng_decode_image(png, image->pixels, bytes, format, SPNG_DECODE_TRNS), error))
        return false;
    if (has_alpha)
        image_flatten(image);
    /* EXIF may follow the pixels. Damage there costs the picture nothing. */
    read_orientation(png, image);
    if (spng_decode_chunks(png) == SPNG_OK)
        read_orientation(png, image);
    return true;
}

bool decode_png(const struct bytes *file, struct size wanted, struct image *image,
                fr_error *error) {
    (void)wanted;
    enum { CHUNK_LIMIT = 64 << 20 }; /* for compressed text and profiles */
    spng_ctx *png = spng_ctx_new(0);
    if (!png)
        return FAIL(error, "out of memory");
    bool ok = check(spng_set_chunk_limits(png, CHUNK_LIMIT, CHUNK_LIMIT), error) &&
              decode(png, file, image, error);
    spng_ctx_free(png);
    return ok;
}
