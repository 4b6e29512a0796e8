#include "ops/copy.h"
#include "ops/movement.h"
#include "ops/operands.h"

#include <inttypes.h>

static fr_status compute_reverse(struct context *cx, const struct op_call *call) {
    const fr_shape *shape = &call->inputs[0]->shape;
    unsigned mask = 0;
    TRY(resolve_axes(cx, call->inputs[1], shape->rank, &mask));
    struct view view = view_of(shape);
    for (int axis = 0; axis < shape->rank; axis++)
        if (mask >> axis & 1)
            view_narrow(&view, axis, shape->dims[axis] - 1, shape->dims[axis], -1);
    copy_from_view(call->team, call->outputs[0], call->inputs[0], &view);
    return FR_OK;
}

static fr_status infer_reverse_sequence(struct context *cx, const struct op_call *call) {
    const struct sequence_attributes *attributes = call->attributes;
    const fr_shape *shape = &call->inputs[0]->shape;
    int sequence_axis = 0;
    int batch_axis = 0;
    TRY(resolve_axis(cx, attributes->sequence_axis, shape->rank, &sequence_axis));
    TRY(resolve_axis(cx, attributes->batch_axis, shape->rank, &batch_axis));
    if (sequence_axis == batch_axis)
        return FAIL(cx, FR_ERROR_MODEL, "axis %d is both the batch and the sequence", batch_axis);
    TRY(check_count(cx, call->inputs[1], "the list of lengths", shape->dims[batch_axis]));
    return infer_same_shape(cx, call);
}

static fr_status compute_reverse_sequence(struct context *cx, const struct op_call *call) {
    const struct sequence_attributes *attributes = call->attributes;
    const fr_shape *shape = &call->inputs[0]->shape;
    const int sequence_axis = axis_from_first(attributes->sequence_axis, shape->rank);
    const int batch_axis = axis_from_first(attributes->batch_axis, shape->rank);
    copy_tensor(call->team, call->outputs[0], call->inputs[0]);
    for (int64_t batch = 0; batch < shape->dims[batch_axis] && !team_stopped(call->team); batch++) {
        const int64_t length = load_integer(call->inputs[1], (size_t)batch);
        if (length < 0 || length > shape->dims[sequence_axis])
            return FAIL(cx, FR_ERROR_ARGUMENT, "length %" PRId64 " is outside axis %d of shape %s",
                        length, sequence_axis, shape_text(shape).text);
        struct view forwards = view_of(shape);
        view_narrow(&forwards, batch_axis, batch, 1, 1);
        struct view backwards = forwards;
        view_narrow(&forwards, sequence_axis, 0, length, 1);
        view_narrow(&backwards, sequence_axis, length - 1, length, -1);
        copy_view(call->team, call->outputs[0], &forwards, call->inputs[0], &backwards);
    }
    return FR_OK;
}

const struct op op_reverse = {
    .name = "Reverse",
    .min_inputs = 2,
    .max_inputs = 2,
    .min_outputs = 1,
    .max_outputs = 1,
    .flags = OP_ANY_SIGNEDNESS,
    .check = check_movement,
    .infer = infer_same_shape,
    .compute = compute_reverse,
};

const struct op op_reverse_sequence = {
    .name = "ReverseSequence",
    .attribute_bytes = sizeof(struct sequence_attributes),
    .min_inputs = 2,
    .max_inputs = 2,
    .min_outputs = 1,
    .max_outputs = 1,
    .flags = OP_ANY_SIGNEDNESS,
    .check = check_movement,
    .infer = infer_reverse_sequence,
    .compute = compute_reverse_sequence,
};
