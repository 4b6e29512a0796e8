#include "classify/image.h"

#include <stb_image.h>
#include <stdlib.h>

static uint32_t little_endian(const struct bytes *file, size_t offset, size_t bytes) {
    uint32_t number = 0;
    for (size_t i = 0; i < bytes && offset + i < file->size; i++)
        number |= (uint32_t)file->data[offset + i] << 8 * i;
    return number;
}

/* Refuses what stb would misread in silence. */
static bool check_layout(const struct bytes *file, struct size size, fr_error *error) {
    enum { PIXELS_AT = 10, HEADER_BYTES_AT = 14, OS2_HEADER_BYTES = 12 };
    bool is_os2 = little_endian(file, HEADER_BYTES_AT, 4) == OS2_HEADER_BYTES;
    uint64_t bits = little_endian(file, is_os2 ? 24 : 28, 2);
    if (is_os2 && bits <= 8)
        return FAIL(error, "it has a palette in OS/2's layout; save it as PNG");
    uint64_t row_bits = size.width * bits, stride = (row_bits + 31) / 32 * 4;
    uint64_t last_row = little_endian(file, PIXELS_AT, 4) + stride * (size.height - 1);
    return last_row + (row_bits + 7) / 8 <= file->size || FAIL(error, "the file is cut short");
}

bool decode_bmp(const struct bytes *file, struct size wanted, struct image *image,
                fr_error *error) {
    (void)wanted;
    int width, height, channels;
    if (!stbi_info_from_memory(file->data, (int)file->size, &width, &height, &channels))
        return FAIL(error, "it is damaged or compressed; save it uncompressed, or as PNG");
    /* A negative height means that the rows run from the top. */
    if (!image_set_size(image, (unsigned)width, (size_t)llabs(height), error) ||
        !check_layout(file, image->size, error))
        return false;
    int kept = channels == RGBA ? RGBA : RGB;
    image->pixels =
        stbi_load_from_memory(file->data, (int)file->size, &width, &height, &channels, kept);
    if (!image->pixels)
        return FAIL(error, "%s", stbi_failure_reason());
    if (kept == RGBA)
        image_flatten(image);
    return true;
}
