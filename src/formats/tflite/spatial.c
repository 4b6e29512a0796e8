/* Pools, resizing and reductions. */
#include "ops/spatial.h"
#include "formats/tflite/translate.h"
#include "ops/reduction.h"

static void pool_2d(struct translation *t) {
    enum { FILTER_WIDTH = 3, FILTER_HEIGHT, ACTIVATION };
    struct pool_attributes attributes = {
        .kind = (enum pool_kind)t->variant,
        .window = planar_window(t),
        .taps = {flat_int(t->options, FILTER_HEIGHT, 0), flat_int(t->options, FILTER_WIDTH, 0)},
    };
    attributes.clamp = fused_clamp(t, ACTIVATION);
    emit(t->e, &op_pool, &attributes, VALUES(t->inputs[0]), t->outputs[0]);
}

static void resize(struct translation *t) {
    size_t first_slot = t->variant == RESIZE_LINEAR ? 2 : 0;
    struct resize_attributes attributes = {
        .kind = (enum resize_kind)t->variant,
        .align_corners = flat_bool(t->options, first_slot),
        .half_pixel_centers = flat_bool(t->options, first_slot + 1),
    };
    emit_moved(t->e, &op_resize, &attributes, VALUES(t->inputs[0], t->inputs[1]), t->outputs[0]);
}

static void reduce(struct translation *t) {
    struct reduce_attributes attributes = {(enum reduce_kind)t->variant, flat_bool(t->options, 0)};
    emit(t->e, &op_reduce, &attributes, VALUES(t->inputs[0], t->inputs[1]), t->outputs[0]);
}

static void softmax(struct translation *t) {
    bool logarithm = t->variant;
    struct softmax_attributes attributes = {-1, logarithm ? 1 : flat_float(t->options, 0),
                                            logarithm};
    emit(t->e, &op_softmax, &attributes, VALUES(t->inputs[0]), t->outputs[0]);
}

static const struct builtin builtins[] = {
    {"AVERAGE_POOL_2D", pool_2d, 1, 1, 5, POOL_AVERAGE},
    {"L2_POOL_2D", pool_2d, 1, 1, 5, POOL_L2},
    {"MAX_POOL_2D", pool_2d, 1, 1, 5, POOL_MAX},
    {"RESIZE_BILINEAR", resize, 2, 1, 15, RESIZE_LINEAR},
    {"RESIZE_NEAREST_NEIGHBOR", resize, 2, 1, 74, RESIZE_NEAREST},
    {"MEAN", reduce, 2, 1, 27, REDUCE_MEAN},
    {"REDUCE_ALL", reduce, 2, 1, 27, REDUCE_MIN},
    {"REDUCE_ANY", reduce, 2, 1, 27, REDUCE_MAX},
    {"REDUCE_MAX", reduce, 2, 1, 27, REDUCE_MAX},
    {"REDUCE_MIN", reduce, 2, 1, 27, REDUCE_MIN},
    {"REDUCE_PROD", reduce, 2, 1, 27, REDUCE_PRODUCT},
    {"SUM", reduce, 2, 1, 27, REDUCE_SUM},
    {"LOG_SOFTMAX", softmax, 1, 1, 0, true},
    {"SOFTMAX", softmax, 1, 1, 9, false},
};

const struct builtin_family tflite_spatial = {builtins, COUNT_OF(builtins)};
