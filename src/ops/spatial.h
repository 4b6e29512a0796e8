/* Pooling and resizing of channels-last data. */
#ifndef FR_OPS_SPATIAL_H
#define FR_OPS_SPATIAL_H

#include "graph/operator.h"
#include "ops/elementwise.h"
#include "ops/window.h"

/* (x [N, spatial..., C]) gives [N, spatial..., C]. Padding takes no part in any window, and
 * every window holds an element. Dilations are 1. */
extern const struct op op_pool;

enum pool_kind { POOL_MAX, POOL_AVERAGE, POOL_L2, POOL_KIND_COUNT };

struct pool_attributes {
    enum pool_kind kind;
    struct window window;
    int32_t taps[MAX_SPATIAL_RANK];
    struct clamp clamp;
};

/* (x [N, H, W, C], integer size [2]) gives [N, size[0], size[1], C]. */
extern const struct op op_resize;

enum resize_kind { RESIZE_NEAREST, RESIZE_LINEAR };

struct resize_attributes {
    enum resize_kind kind;
    bool align_corners;
    bool half_pixel_centers;
};

/* An output position lies `weight` of the way from input position `low` to `high`. Both are within
 * the input, and with RESIZE_NEAREST they are the same. */
struct resize_sample {
    int64_t low;
    int64_t high;
    float weight;
};
struct resize_sample resize_sample(const struct resize_attributes *attributes, int64_t input,
                                   int64_t output, int64_t position);

#endif
