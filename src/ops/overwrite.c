/* The operators that copy a tensor with a part of it replaced. */
#include "ops/copy.h"
#include "ops/movement.h"
#include "ops/operands.h"

static fr_status check_update_slice(struct context *cx, const struct op_call *call) {
    TRY(check_encoding(cx, call->inputs[1], "the part", call->inputs[0]));
    TRY(check_index_type(cx, call->inputs[2], "the beginning"));
    return check_encoding(cx, call->outputs[0], "the output", call->inputs[0]);
}

static fr_status infer_update_slice(struct context *cx, const struct op_call *call) {
    const fr_shape *whole = &call->inputs[0]->shape;
    const fr_shape *part = &call->inputs[1]->shape;
    TRY(check_count(cx, call->inputs[2], "the beginning", whole->rank));
    bool fits = part->rank == whole->rank;
    for (int axis = 0; fits && axis < whole->rank; axis++)
        fits = !dim_known(whole->dims[axis]) || part->dims[axis] <= whole->dims[axis];
    if (!fits)
        return FAIL(cx, FR_ERROR_SHAPE, "the part has shape %s, which does not fit into %s",
                    shape_text(part).text, shape_text(whole).text);
    return infer_same_shape(cx, call);
}

static fr_status compute_update_slice(struct context *cx, const struct op_call *call) {
    (void)cx;
    const fr_shape *whole = &call->inputs[0]->shape;
    const fr_shape *part = &call->inputs[1]->shape;
    struct view place = view_of(whole);
    for (int axis = 0; axis < whole->rank; axis++) {
        const int64_t begin = load_integer(call->inputs[2], (size_t)axis);
        const int64_t last = whole->dims[axis] - part->dims[axis];
        view_narrow(&place, axis, MIN(MAX(begin, 0), last), part->dims[axis], 1);
    }
    copy_tensor(call->team, call->outputs[0], call->inputs[0]);
    copy_to_view(call->team, call->outputs[0], &place, call->inputs[1]);
    return FR_OK;
}

static fr_status check_set_diagonal(struct context *cx, const struct op_call *call) {
    TRY(check_encoding(cx, optional_input(call, 1), "the tensor of matrices", call->inputs[0]));
    return check_encoding(cx, call->outputs[0], "the output", call->inputs[0]);
}

static fr_status infer_set_diagonal(struct context *cx, const struct op_call *call) {
    const struct tensor *diagonal = call->inputs[0];
    const struct tensor *matrices = optional_input(call, 1);
    fr_shape *output = &call->outputs[0]->shape;
    if (!matrices) {
        TRY(check_rank(cx, diagonal, "the diagonal", 1, FR_MAX_RANK));
        *output = diagonal->shape;
        return shape_append(cx, output, output->dims[output->rank - 1]);
    }
    TRY(check_rank(cx, matrices, "the tensor of matrices", 2, FR_MAX_RANK));
    *output = matrices->shape;
    fr_shape expected = *output;
    const int last = --expected.rank - 1;
    expected.dims[last] = MIN(output->dims[last], output->dims[last + 1]);
    return check_shape(cx, diagonal, "the diagonal", &expected);
}

static fr_status compute_set_diagonal(struct context *cx, const struct op_call *call) {
    (void)cx;
    const struct tensor *matrices = optional_input(call, 1);
    const struct tensor *output = call->outputs[0];
    if (matrices)
        copy_tensor(call->team, output, matrices);
    else
        fill_tensor(call->team, output, NULL);
    struct view place = view_of(&output->shape);
    const int last = --place.rank - 1;
    place.axes[last].size = (size_t)call->inputs[0]->shape.dims[last];
    place.axes[last].step++;
    copy_to_view(call->team, output, &place, call->inputs[0]);
    return FR_OK;
}

const struct op op_update_slice = {
    .name = "UpdateSlice",
    .min_inputs = 3,
    .max_inputs = 3,
    .min_outputs = 1,
    .max_outputs = 1,
    .flags = OP_ANY_SIGNEDNESS,
    .check = check_update_slice,
    .infer = infer_update_slice,
    .compute = compute_update_slice,
};

const struct op op_set_diagonal = {
    .name = "SetDiagonal",
    .min_inputs = 1,
    .max_inputs = 2,
    .min_outputs = 1,
    .max_outputs = 1,
    .flags = OP_ANY_SIGNEDNESS,
    .check = check_set_diagonal,
    .infer = infer_set_diagonal,
    .compute = compute_set_diagonal,
};
