/* Float 3x3 convolutions by Winograd's method. A tile of size x size outputs takes one matrix
 * product for each of its (size + 2)^2 inputs, rather than nine for each output. */
#ifndef FR_DEVICES_CPU_LOWER_WINOGRAD_H
#define FR_DEVICES_CPU_LOWER_WINOGRAD_H

#include "devices/cpu/lower/dense.h"

enum {
    TAPS = 3,
    MAX_SIDE = MAX_WINOGRAD_SIZE + TAPS - 1,
    BLOCK_COLUMNS = 64, /* the weights lie [block][position][panel] */
};

struct winograd_parameters {
    struct dense_parameters dense; /* its panels have a group for each position */
    int size;
    struct epilogue plain; /* for the products */
    const float *zeros;
};

extern const struct kernel winograd_kernel;

#endif
