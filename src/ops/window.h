/* The sliding window of convolutions and pooling, over channels-last data [N, spatial..., C]. */
#ifndef FR_OPS_WINDOW_H
#define FR_OPS_WINDOW_H

#include "graph/tensor.h"

enum { MAX_SPATIAL_RANK = 3 };

enum padding {
    PADDING_EXPLICIT,
    PADDING_SAME, /* output = ceil(input / stride), with the odd element of padding at the end */
};

struct window {
    int32_t rank; /* spatial dimensions, outermost first */
    enum padding padding;
    int32_t strides[MAX_SPATIAL_RANK];
    int32_t dilations[MAX_SPATIAL_RANK];
    int32_t pads_before[MAX_SPATIAL_RANK]; /* for PADDING_EXPLICIT */
    int32_t pads_after[MAX_SPATIAL_RANK];
};

/* Output position o and tap t read input position o * stride + t * dilation - pad_before. */
struct window_axis {
    int64_t input;
    int64_t output;
    int64_t taps;
    int64_t stride;
    int64_t dilation;
    int64_t pad_before;
};

/* Resolves the padding along one spatial axis, for known sizes. */
struct window_axis window_axis(const struct window *window, int axis, int64_t input, int64_t taps);

#endif
