#ifndef FR_OPS_FOURIER_H
#define FR_OPS_FOURIER_H

#include "graph/operator.h"

/* (float32 x [..., rows, columns], lengths [2]) gives the discrete Fourier transform of the last
 * two axes, cut or padded with zeros to those lengths: complex64 [..., lengths[0],
 * lengths[1] / 2 + 1]. The lengths are powers of two. */
extern const struct op op_rfft2d;

#endif
