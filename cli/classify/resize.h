#ifndef CLI_CLASSIFY_RESIZE_H
#define CLI_CLASSIFY_RESIZE_H

#include "classify/image.h"

/* Gives the whole image, upright, at `size`, as RGB from malloc. The filter is bilinear, and widens
 * as the image shrinks, so that every pixel counts. */
unsigned char *resize_upright(const struct image *image, struct size size);

#endif
