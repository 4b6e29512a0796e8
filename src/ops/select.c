#include "ops/elementwise.h"
#include "ops/operands.h"
#include "ops/view.h"

static fr_status check_select(struct context *cx, const struct op_call *call) {
    TRY(check_type(cx, call->inputs[0], "the condition", FR_BOOL));
    TRY(check_encoding(cx, call->inputs[1], "the first choice", call->outputs[0]));
    return check_encoding(cx, call->inputs[2], "the second choice", call->outputs[0]);
}

static fr_shape operand_shape(const struct op_call *call, size_t index) {
    const struct select_attributes *attributes = call->attributes;
    fr_shape shape = call->inputs[index]->shape;
    if (index == 0 && attributes->condition_leads && shape.rank == 1)
        while (shape.rank < call->inputs[1]->shape.rank)
            shape.dims[shape.rank++] = 1;
    return shape;
}

static fr_status infer_select(struct context *cx, const struct op_call *call) {
    const fr_shape condition = operand_shape(call, 0);
    fr_shape choices;
    TRY(shape_broadcast(cx, &call->inputs[1]->shape, &call->inputs[2]->shape, &choices));
    return shape_broadcast(cx, &condition, &choices, &call->outputs[0]->shape);
}

struct selection {
    struct tensor inputs[3];
    struct view views[3];
    struct tensor output;
};

static void select_run(const void *argument, size_t row, size_t first, size_t count) {
    (void)row;
    const struct selection *selection = argument;
    int64_t bits[3][RUN_LENGTH];
    for (size_t i = 0; i < 3; i++)
        view_load_integers(&selection->views[i], &selection->inputs[i], first, count, bits[i]);
    for (size_t i = 0; i < count; i++)
        bits[0][i] = bits[1 + (bits[0][i] == 0)][i];
    store_integers(&selection->output, first, 1, count, bits[0]);
}

static fr_status compute_select(struct context *cx, const struct op_call *call) {
    (void)cx;
    struct selection selection = {.output = tensor_as_bits(call->outputs[0])};
    for (size_t i = 0; i < 3; i++) {
        const fr_shape shape = operand_shape(call, i);
        selection.inputs[i] = tensor_as_bits(call->inputs[i]);
        selection.views[i] = view_broadcast(&shape, &selection.output.shape);
        view_simplify(&selection.views[i], NULL);
    }
    for_each_run(call->team, 1, tensor_count(&selection.output), 4, select_run, &selection);
    return FR_OK;
}

const struct op op_select = {
    .name = "Select",
    .attribute_bytes = sizeof(struct select_attributes),
    .min_inputs = 3,
    .max_inputs = 3,
    .min_outputs = 1,
    .max_outputs = 1,
    .flags = OP_ANY_SIGNEDNESS,
    .check = check_select,
    .infer = infer_select,
    .compute = compute_select,
    .operations = count_output_elements,
};
