/* Joining tensors along an axis, and cutting one apart. */
#include "ops/copy.h"
#include "ops/movement.h"
#include "ops/operands.h"

#include <inttypes.h>

static fr_status check_concat(struct context *cx, const struct op_call *call) {
    for (size_t i = 0; i < call->input_count; i++)
        TRY(check_encoding(cx, call->inputs[i], "an input", call->outputs[0]));
    return FR_OK;
}

static fr_status infer_concat(struct context *cx, const struct op_call *call) {
    const struct concat_attributes *attributes = call->attributes;
    fr_shape joined = call->inputs[0]->shape;
    int axis = 0;
    TRY(resolve_axis(cx, attributes->axis, joined.rank, &axis));
    int64_t total = joined.dims[axis];
    for (size_t i = 1; i < call->input_count; i++) {
        const fr_shape *part = &call->inputs[i]->shape;
        joined.dims[axis] = FR_DYNAMIC;
        TRY(check_shape(cx, call->inputs[i], "an input", &joined));
        for (int other = 0; other < joined.rank; other++)
            joined.dims[other] = dim_merge(joined.dims[other], part->dims[other]);
        const int64_t size = part->dims[axis];
        total = dim_known(total) && dim_known(size) ? total + size : FR_DYNAMIC;
    }
    joined.dims[axis] = total;
    call->outputs[0]->shape = joined;
    return FR_OK;
}

/* The place in `whole` of the part that starts at `*begin`, which moves on past it. */
static struct view next_part(const struct tensor *whole, const struct tensor *part, int axis,
                             int64_t *begin) {
    struct view view = view_of(&whole->shape);
    view_narrow(&view, axis, *begin, part->shape.dims[axis], 1);
    *begin += part->shape.dims[axis];
    return view;
}

static fr_status compute_concat(struct context *cx, const struct op_call *call) {
    (void)cx;
    const struct concat_attributes *attributes = call->attributes;
    const struct tensor *output = call->outputs[0];
    const int axis = axis_from_first(attributes->axis, output->shape.rank);
    int64_t begin = 0;
    for (size_t i = 0; i < call->input_count; i++) {
        const struct view place = next_part(output, call->inputs[i], axis, &begin);
        copy_to_view(call->team, output, &place, call->inputs[i]);
    }
    return FR_OK;
}

static fr_status split_equally(struct context *cx, const struct op_call *call, int axis) {
    const fr_shape *input = &call->inputs[0]->shape;
    int64_t size = 0;
    TRY(divide_axis(cx, input, axis, (int64_t)call->output_count, &size));
    for (size_t i = 0; i < call->output_count; i++)
        call->outputs[i]->shape.dims[axis] = size;
    return FR_OK;
}

static fr_status split_by_sizes(struct context *cx, const struct op_call *call, int axis) {
    const fr_shape *input = &call->inputs[0]->shape;
    const struct tensor *sizes = call->inputs[2];
    const int64_t whole = input->dims[axis];
    int64_t *rest = NULL;
    int64_t total = 0;
    for (size_t i = 0; i < call->output_count; i++) {
        int64_t *size = &call->outputs[i]->shape.dims[axis];
        if (!rest && elements_known(sizes) && load_integer(sizes, i) == -1) {
            rest = size;
        } else {
            TRY(read_size(cx, sizes, i, "the size of a part", size));
            total += *size;
        }
    }
    if (rest)
        *rest = dim_known(whole) ? whole - total : FR_DYNAMIC;
    if (elements_known(sizes) && dim_known(whole) && (rest ? total > whole : total != whole))
        return FAIL(cx, FR_ERROR_SHAPE,
                    "the input has shape %s, expected %s%" PRId64 " along axis %d",
                    shape_text(input).text, rest ? "at least " : "", total, axis);
    return FR_OK;
}

static fr_status infer_split(struct context *cx, const struct op_call *call) {
    const fr_shape *input = &call->inputs[0]->shape;
    const struct tensor *sizes = optional_input(call, 2);
    int axis = 0;
    TRY(read_axis(cx, call->inputs[1], input->rank, &axis));
    TRY(check_count(cx, sizes, "the list of sizes", (int64_t)call->output_count));
    for (size_t i = 0; i < call->output_count; i++)
        call->outputs[i]->shape = axis >= 0 ? *input : shape_of_rank(input->rank);
    if (axis < 0)
        return FR_OK;
    return sizes ? split_by_sizes(cx, call, axis) : split_equally(cx, call, axis);
}

static fr_status compute_split(struct context *cx, const struct op_call *call) {
    (void)cx;
    const struct tensor *input = call->inputs[0];
    const int axis = axis_from_first(load_integer(call->inputs[1], 0), input->shape.rank);
    int64_t begin = 0;
    for (size_t i = 0; i < call->output_count; i++) {
        const struct view place = next_part(input, call->outputs[i], axis, &begin);
        copy_from_view(call->team, call->outputs[i], input, &place);
    }
    return FR_OK;
}

const struct op op_concat = {
    .name = "Concat",
    .attribute_bytes = sizeof(struct concat_attributes),
    .min_inputs = 1,
    .max_inputs = ANY_COUNT,
    .min_outputs = 1,
    .max_outputs = 1,
    .flags = OP_ANY_SIGNEDNESS,
    .check = check_concat,
    .infer = infer_concat,
    .compute = compute_concat,
};

const struct op op_split = {
    .name = "Split",
    .min_inputs = 2,
    .max_inputs = 3,
    .min_outputs = 1,
    .max_outputs = ANY_COUNT,
    .flags = OP_ANY_SIGNEDNESS,
    .shape_inputs = INPUT_BIT(1) | INPUT_BIT(2),
    .check = check_movement,
    .infer = infer_split,
    .compute = compute_split,
};
