/* Max pooling that can be undone, over float32 [N, H, W, C]. A position is the number of a tap
 * within its window, row by row, held in a float whose fraction does not count. */
#ifndef FR_OPS_UNPOOL_H
#define FR_OPS_UNPOOL_H

#include "ops/spatial.h"

/* (x) gives (each window's maximum, the first position of it). It takes pool_attributes. */
extern const struct op op_pool_with_positions;

/* (x, positions) gives a window for each element of x, side by side: zeros, but for that element at
 * its position. */
extern const struct op op_unpool;

struct unpool_attributes {
    int32_t taps[2];
};

#endif
