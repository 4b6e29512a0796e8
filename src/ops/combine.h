/* How each kind of reduction starts, and takes in one more element. A mean is a sum until its end.
 */
#ifndef FR_OPS_COMBINE_H
#define FR_OPS_COMBINE_H

#include "base/sizes.h"
#include "ops/reduction.h"

#include <math.h>

static inline double initial_number(enum reduce_kind kind) {
    return kind == REDUCE_MAX ? -INFINITY : kind == REDUCE_MIN ? INFINITY : kind == REDUCE_PRODUCT;
}

static inline int64_t initial_integer(enum reduce_kind kind, fr_type type) {
    if (kind == REDUCE_MAX)
        return type == FR_BOOL ? 0 : type_lowest(type);
    if (kind == REDUCE_MIN)
        return type == FR_BOOL ? 1 : type_highest(type);
    return kind == REDUCE_PRODUCT;
}

/* NaN spreads to the result of every kind. */
static inline double reduce_number(enum reduce_kind kind, double result, double x) {
    switch (kind) {
    case REDUCE_PRODUCT: return result * x;
    case REDUCE_MAX: return x > result || isnan(x) ? x : result;
    case REDUCE_MIN: return x < result || isnan(x) ? x : result;
    default: return result + x;
    }
}

static inline int64_t reduce_integer(enum reduce_kind kind, int64_t result, int64_t x) {
    switch (kind) {
    case REDUCE_PRODUCT: return (int64_t)((uint64_t)result * (uint64_t)x);
    case REDUCE_MAX: return MAX(result, x);
    case REDUCE_MIN: return MIN(result, x);
    default: return (int64_t)((uint64_t)result + (uint64_t)x);
    }
}

#endif
