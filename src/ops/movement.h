/* Operators that only move elements, so their data operands and result share one encoding. A
 * negative axis counts from the last. Index operands are int32 or int64. */
#ifndef FR_OPS_MOVEMENT_H
#define FR_OPS_MOVEMENT_H

#include "graph/operator.h"

/* (x) gives x. */
extern const struct op op_identity;

/* (x, shape) gives x with that shape, in which one dimension may be -1. */
extern const struct op op_reshape;

/* (x, permutation): axis i of the result is axis permutation[i] of x. */
extern const struct op op_transpose;

/* (x...) gives them joined along `axis`. */
extern const struct op op_concat;

struct concat_attributes {
    int32_t axis;
};

/* (x, pads [rank, 2], optional scalar value) gives x with pads[i][0] elements before axis i and
 * pads[i][1] after it. The value defaults to the number 0. */
extern const struct op op_pad;

enum pad_mode { PAD_CONSTANT, PAD_REFLECT, PAD_SYMMETRIC };

struct pad_attributes {
    enum pad_mode mode;
};

#endif
