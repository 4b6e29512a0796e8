/* Broadcasting and tiling. */
#include "ops/copy.h"
#include "ops/movement.h"
#include "ops/operands.h"

static fr_status infer_broadcast(struct context *cx, const struct op_call *call) {
    const fr_shape *input = &call->inputs[0]->shape;
    fr_shape *output = &call->outputs[0]->shape;
    TRY(read_shape(cx, call->inputs[1], output));
    if (output->rank < 0)
        return FR_OK;
    bool fits = input->rank <= output->rank;
    for (int back = 1; fits && back <= input->rank; back++) {
        const int64_t dim = input->dims[input->rank - back];
        fits = dim == 1 || dims_compatible(dim, output->dims[output->rank - back]);
    }
    if (!fits)
        return FAIL(cx, FR_ERROR_SHAPE, "the input has shape %s, which does not broadcast to %s",
                    shape_text(input).text, shape_text(output).text);
    return FR_OK;
}

static fr_status compute_broadcast(struct context *cx, const struct op_call *call) {
    (void)cx;
    const struct view view = view_broadcast(&call->inputs[0]->shape, &call->outputs[0]->shape);
    copy_from_view(call->team, call->outputs[0], call->inputs[0], &view);
    return FR_OK;
}

static fr_status check_broadcast_shapes(struct context *cx, const struct op_call *call) {
    TRY(check_index_type(cx, call->inputs[0], "the first shape"));
    return check_movement(cx, call);
}

static fr_status infer_broadcast_shapes(struct context *cx, const struct op_call *call) {
    (void)cx;
    const int64_t a = element_count(call->inputs[0]);
    const int64_t b = element_count(call->inputs[1]);
    call->outputs[0]->shape = (fr_shape){1, {dim_known(MIN(a, b)) ? MAX(a, b) : FR_DYNAMIC}};
    return FR_OK;
}

static fr_status compute_broadcast_shapes(struct context *cx, const struct op_call *call) {
    fr_shape a;
    fr_shape b;
    TRY(read_shape(cx, call->inputs[0], &a));
    TRY(read_shape(cx, call->inputs[1], &b));
    TRY(shape_broadcast(cx, &a, &b, &a));
    store_integers(call->outputs[0], 0, 1, (size_t)a.rank, a.dims);
    return FR_OK;
}

static fr_status infer_tile(struct context *cx, const struct op_call *call) {
    fr_shape *output = &call->outputs[0]->shape;
    *output = call->inputs[0]->shape;
    TRY(check_count(cx, call->inputs[1], "the list of repeats", output->rank));
    for (int axis = 0; axis < output->rank; axis++) {
        int64_t repeats = 0;
        TRY(read_size(cx, call->inputs[1], (size_t)axis, "a number of repeats", &repeats));
        output->dims[axis] = dim_multiply(output->dims[axis], repeats);
    }
    return FR_OK;
}

static fr_status compute_tile(struct context *cx, const struct op_call *call) {
    (void)cx;
    const struct view input = view_of(&call->inputs[0]->shape);
    struct view tiled = {0};
    for (int axis = 0; axis < input.rank; axis++) {
        const size_t size = input.axes[axis].size;
        view_append(&tiled, (size_t)call->outputs[0]->shape.dims[axis] / size, 0);
        view_append(&tiled, size, input.axes[axis].step);
    }
    copy_from_view(call->team, call->outputs[0], call->inputs[0], &tiled);
    return FR_OK;
}

const struct op op_broadcast = {
    .name = "Broadcast",
    .min_inputs = 2,
    .max_inputs = 2,
    .min_outputs = 1,
    .max_outputs = 1,
    .flags = OP_ANY_SIGNEDNESS,
    .shape_inputs = INPUT_BIT(1),
    .check = check_movement,
    .infer = infer_broadcast,
    .compute = compute_broadcast,
};

const struct op op_broadcast_shapes = {
    .name = "BroadcastShapes",
    .min_inputs = 2,
    .max_inputs = 2,
    .min_outputs = 1,
    .max_outputs = 1,
    .check = check_broadcast_shapes,
    .infer = infer_broadcast_shapes,
    .compute = compute_broadcast_shapes,
};

const struct op op_tile = {
    .name = "Tile",
    .min_inputs = 2,
    .max_inputs = 2,
    .min_outputs = 1,
    .max_outputs = 1,
    .flags = OP_ANY_SIGNEDNESS,
    .shape_inputs = INPUT_BIT(1),
    .check = check_movement,
    .infer = infer_tile,
    .compute = compute_tile,
};
