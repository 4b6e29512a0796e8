#include "ops/copy.h"
#include "ops/movement.h"
#include "ops/operands.h"

#include <inttypes.h>

static enum pad_mode mode_of(const struct op_call *call) {
    return ((const struct pad_attributes *)call->attributes)->mode;
}

static fr_status check_pad(struct context *cx, const struct op_call *call) {
    TRY(check_choice(cx, "the kind of padding", mode_of(call), PAD_SYMMETRIC + 1));
    TRY(check_index_type(cx, call->inputs[1], "the list of pads"));
    TRY(check_encoding(cx, optional_input(call, 2), "the value", call->inputs[0]));
    return check_encoding(cx, call->outputs[0], "the output", call->inputs[0]);
}

/* How many elements at each edge a mirror leaves out. */
static int64_t skipped_edge(const struct op_call *call) {
    return mode_of(call) == PAD_REFLECT;
}

static fr_status infer_pad(struct context *cx, const struct op_call *call) {
    const fr_shape *input = &call->inputs[0]->shape;
    fr_shape *output = &call->outputs[0]->shape;
    TRY(check_shape(cx, call->inputs[1], "the list of pads", &(fr_shape){2, {input->rank, 2}}));
    TRY(check_count(cx, optional_input(call, 2), "the value", 1));
    *output = shape_of_rank(input->rank);
    for (int axis = 0; axis < input->rank; axis++) {
        const int64_t dim = input->dims[axis];
        int64_t before = 0;
        int64_t after = 0;
        TRY(read_size(cx, call->inputs[1], 2 * (size_t)axis, "a pad", &before));
        TRY(read_size(cx, call->inputs[1], 2 * (size_t)axis + 1, "a pad", &after));
        if (before == 0 && after == 0) {
            output->dims[axis] = dim;
        } else if (dim_known(dim) && dim_known(before)) {
            const int64_t needed = MAX(before, after) + skipped_edge(call);
            if (mode_of(call) != PAD_CONSTANT && dim < needed)
                return FAIL(cx, FR_ERROR_SHAPE,
                            "the input has shape %s, expected at least %" PRId64
                            " along axis %d to mirror",
                            shape_text(input).text, needed, axis);
            output->dims[axis] = before + dim + after;
        }
    }
    return FR_OK;
}

/* Writes `size` positions along an axis of a region of the output, from `begin` on. A mirror reads
 * the region backwards from `source`. */
static void write_margin(const struct op_call *call, const struct view *region, int axis,
                         int64_t begin, int64_t size, int64_t source) {
    if (size == 0)
        return;
    const struct tensor *output = call->outputs[0];
    struct view margin = *region;
    view_narrow(&margin, axis, begin, size, 1);
    if (mode_of(call) == PAD_CONSTANT) {
        fill_view(call->team, output, &margin, optional_input(call, 2));
    } else {
        struct view mirror = *region;
        view_narrow(&mirror, axis, source, size, -1);
        copy_view(call->team, output, &margin, output, &mirror);
    }
}

static fr_status compute_pad(struct context *cx, const struct op_call *call) {
    (void)cx;
    const fr_shape *input = &call->inputs[0]->shape;
    const fr_shape *output = &call->outputs[0]->shape;
    const struct view whole = view_of(output);
    int64_t before[FR_MAX_RANK];
    load_integers(call->inputs[1], 0, 2, (size_t)input->rank, before);

    struct view written = whole;
    for (int axis = 0; axis < input->rank; axis++)
        view_narrow(&written, axis, before[axis], input->dims[axis], 1);
    copy_to_view(call->team, call->outputs[0], &written, call->inputs[0]);

    /* What is written grows to the output's size, one axis at a time. */
    for (int axis = input->rank - 1; axis >= 0; axis--) {
        const int64_t end = before[axis] + input->dims[axis];
        const int64_t skipped = skipped_edge(call);
        written.axes[axis] = whole.axes[axis];
        written.offset -= (size_t)(before[axis] * whole.axes[axis].step);
        write_margin(call, &written, axis, 0, before[axis], 2 * before[axis] - 1 + skipped);
        write_margin(call, &written, axis, end, output->dims[axis] - end, end - 1 - skipped);
    }
    return FR_OK;
}

const struct op op_pad = {
    .name = "Pad",
    .attribute_bytes = sizeof(struct pad_attributes),
    .min_inputs = 2,
    .max_inputs = 3,
    .min_outputs = 1,
    .max_outputs = 1,
    .flags = OP_ANY_SIGNEDNESS,
    .shape_inputs = INPUT_BIT(1),
    .check = check_pad,
    .infer = infer_pad,
    .compute = compute_pad,
};
