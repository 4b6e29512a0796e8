/* Convolutions as matrix products. */
#include "devices/cpu/lower/dense.h"

static bool is_pointwise(const struct window_axis *axis) {
    return axis->taps == 1 && axis->stride == 1 && axis->input == axis->output;
}

static size_t prepare(const struct kernel_call *call) {
    const struct conv_attributes *attributes = call->nodes->attributes;
    const fr_shape *input = &call->nodes->inputs[0]->shape;
    const fr_shape *weights = &call->nodes->inputs[1]->shape;
    const struct window_grid grid = window_grid(&attributes->window, input, weights->dims + 1);
    const size_t images = (size_t)input->dims[0];
    const size_t channels = (size_t)input->dims[input->rank - 1];
    const size_t columns = (size_t)weights->dims[0];
    const size_t pixels = (size_t)(grid.axes[1].output * grid.axes[2].output);

    struct geometry geometry = line_of_pixels(images, pixels, channels, columns);
    if (is_pointwise(&grid.axes[1]) && is_pointwise(&grid.axes[2])) {
        geometry = line_of_pixels(1, images * pixels, channels, columns);
    } else {
        geometry.y = grid.axes[1];
        geometry.x = grid.axes[2];
        geometry.y_step = (size_t)geometry.x.output * columns;
    }
    geometry.range_pixels = pixels;
    return prepare_dense(call, &geometry, images);
}

static const struct kernel kernels[ARITHMETIC_COUNT] = {
    {"conv.float", sizeof(struct dense_plan), prepare, run_dense, false},
    {"conv.int8", sizeof(struct dense_plan), prepare, run_dense, false},
    {"conv.hybrid", sizeof(struct dense_plan), prepare, run_dense, false},
};

fr_status lower_conv(const struct lowering *lowering, struct step *step) {
    const struct node *node = step->nodes[0];
    const struct conv_attributes *attributes = node->attributes;
    const int rank = attributes->window.rank;
    const size_t groups = (size_t)attributes->groups;
    struct layer layer;
    if (!window_is_ordinary(&attributes->window) ||
        !layer_of(node, attributes->input_rounding, attributes->clamp, 0, &layer) ||
        layer.weights->shape.rank != rank + 2 || layer.columns % groups != 0)
        return FR_OK;

    const int64_t *dims = layer.weights->shape.dims;
    const size_t depth = tensor_count(layer.weights) / layer.columns;
    const size_t channels = (size_t)dims[rank + 1];
    const size_t taps_along = (size_t)dims[rank];
    /* Without gaps, a row of the window is one run. */
    const size_t runs_along = attributes->window.dilations[rank - 1] == 1 ? 1 : taps_along;
    const struct weight_layout layout = {
        .groups = groups,
        .group_step = layer.columns / groups * depth,
        .columns = layer.columns / groups,
        .column_step = depth,
        .runs_down = rank == 2 ? (size_t)dims[1] : 1,
        .step_down = (ptrdiff_t)(taps_along * channels),
        .runs_along = runs_along,
        .step_along = (ptrdiff_t)channels,
        .run_length = taps_along / runs_along * channels,
        .element_step = 1,
    };
    return use_dense_kernel(lowering, step, kernels, &layer, &layout);
}
