/* Image files as 8-bit RGB. */
#ifndef CLI_CLASSIFY_IMAGE_H
#define CLI_CLASSIFY_IMAGE_H

#include "files.h"
#include "options.h"

enum { RGB = 3, RGBA = 4, IMAGE_PIXEL_LIMIT = 250000000, IMAGE_SIDE_LIMIT = 65500 };

struct image {
    unsigned char *pixels; /* from malloc; dense rows, as the file stores them */
    struct size size;
    /* What the picture covers. A decoder that shrinks it leaves the last pixels partly outside. */
    double exact_width;
    double exact_height;
    int orientation; /* how it is to be shown, as EXIF numbers it: 1 to 8 */
};

/* Tells the format from the content. `wanted` is the size that the upright image will be given,
 * which lets the decoder skip detail. Free `image->pixels` whether or not this succeeds. */
bool image_read(const char *path, struct size wanted, struct image *image, fr_error *error);

/* Whether the file starts as an image does, of any well-known format. */
bool looks_like_image(const char *path);

/* Whether the stored rows are the columns of the upright image. */
static inline bool is_transposed(const struct image *image) {
    return image->orientation >= 5;
}

/* ---- For the decoders ------------------------------------------------------------------------ */

bool decode_jpeg(const struct bytes *file, struct size wanted, struct image *image,
                 fr_error *error);
bool decode_png(const struct bytes *file, struct size wanted, struct image *image, fr_error *error);
bool decode_bmp(const struct bytes *file, struct size wanted, struct image *image, fr_error *error);

/* Takes the size that the file states, unless it is past a limit. */
bool image_set_size(struct image *image, size_t width, size_t height, fr_error *error);
bool image_allocate(struct image *image, size_t channels, fr_error *error);

/* `exif` is the content of a JPEG's APP1 segment; any other than EXIF changes nothing. */
void image_set_orientation(struct image *image, const unsigned char *exif, size_t bytes);

/* Turns RGBA pixels into RGB, as they look on white. */
void image_flatten(struct image *image);

#endif
