#include "classify/image.h"

#include <stb_image.h>
#include <stdlib.h>

static uint32_t little_endian(const struct bytes *file, size_t offset, size_t bytes) {
    uint32_t number = 0;
    for (size_t i = 0; i < bytes && offset + i < file->size; i++)
        number |= (uint32_t)file->data[offset + i] << 8 * i;
    return number;
}

/* stb reads zeros past the end of a file, and says nothing. */
static bool is_complete(const struct bytes *file, struct size size) {
    enum { PIXELS_AT = 10, HEADER_BYTES_AT = 14, OS2_HEADER_BYTES = 12 };
    bool is_os2 = little_endian(file, HEADER_BYTES_AT, 4) == OS2_HEADER_BYTES;
    uint64_t row_bits = (uint64_t)size.width * little_endian(file, is_os2 ? 24 : 28, 2);
    uint64_t stride = (row_bits + 31) / 32 * 4;
    return little_endian(file, PIXELS_AT, 4) + stride * (size.height - 1) + (row_bits + 7) / 8 <=
           file->size;
}

bool decode_bmp(const struct bytes *file, struct size wanted, struct image *image,
                fr_error *error) {
    (void)wanted;
    int width, height, channels;
    if (!stbi_info_from_memory(file->data, (int)file->size, &width, &height, &channels))
        return FAIL(error, "it is damaged or compressed; save it uncompressed, or as PNG");
    /* A negative height means that the rows run from the top. */
    if (!image_set_size(image, (unsigned)width, (size_t)llabs(height), error))
        return false;
    if (!is_complete(file, image->size))
        return FAIL(error, "the file is cut short");
    int kept = channels == RGBA ? RGBA : RGB;
    image->pixels =
        stbi_load_from_memory(file->data, (int)file->size, &width, &height, &channels, kept);
    if (!image->pixels)
        return FAIL(error, "%s", stbi_failure_reason());
    if (kept == RGBA)
        image_flatten(image);
    return true;
}
