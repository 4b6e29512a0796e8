/* Branches, loops and the use of variables. */
#include "ops/control.h"

#include "runtime/frame.h"

#include <string.h>

static fr_status set_output(struct context *cx, struct frame *frame, const struct task *task,
                            size_t index, const struct tensor *source) {
    if (task->sizes_own_outputs)
        TRY(task_size_output(cx, frame, task, index, &source->shape));
    size_t bytes = tensor_bytes(source);
    if (bytes)
        memcpy(task_nodes(frame, task)->outputs[index]->data, source->data, bytes);
    return FR_OK;
}

static const struct tensor *result_of(const struct frame *callee, size_t index) {
    return &callee->tensors[callee->routine->graph->outputs[index]->index];
}

static fr_status call_graph(struct context *cx, struct frame *callee,
                            struct tensor *const *arguments) {
    const struct graph *graph = callee->routine->graph;
    for (size_t i = 0; i < graph->input_count; i++) {
        TRY(check_shape_for(cx, &graph->inputs[i]->tensor, &arguments[i]->shape));
        frame_feed(callee, i, &arguments[i]->shape, arguments[i]->data);
    }
    return frame_execute(cx, callee);
}

/* Calls a graph and makes its results the task's outputs. */
static fr_status call_for_outputs(struct context *cx, struct frame *frame, const struct task *task,
                                  uint32_t graph, struct tensor *const *arguments) {
    struct frame *callee = &frame->execution->frames[graph];
    TRY(call_graph(cx, callee, arguments));
    for (size_t i = 0; i < callee->routine->graph->output_count; i++)
        TRY(set_output(cx, frame, task, i, result_of(callee, i)));
    return FR_OK;
}

static fr_status read_condition(struct context *cx, const struct tensor *condition, bool *holds) {
    if (tensor_count(condition) != 1)
        return FAIL(cx, FR_ERROR_SHAPE, "the condition has shape %s, expected one element",
                    shape_text(&condition->shape).text);
    *holds = *(const uint8_t *)condition->data != 0;
    return FR_OK;
}

static fr_status run_if(struct context *cx, struct frame *frame, const struct task *task) {
    const struct op_call *call = task_nodes(frame, task);
    const struct control_attributes *attributes = call->attributes;
    bool holds = false;
    TRY(read_condition(cx, call->inputs[0], &holds));
    return call_for_outputs(cx, frame, task, attributes->graphs[holds ? 0 : 1], call->inputs + 1);
}

/* The outputs carry the operands from round to round. */
static fr_status run_while(struct context *cx, struct frame *frame, const struct task *task) {
    const struct op_call *call = task_nodes(frame, task);
    const struct control_attributes *attributes = call->attributes;
    struct frame *condition = &frame->execution->frames[attributes->graphs[0]];
    for (size_t i = 0; i < call->input_count; i++)
        TRY(set_output(cx, frame, task, i, call->inputs[i]));
    for (;;) {
        bool holds = false;
        TRY(call_graph(cx, condition, call->outputs));
        TRY(read_condition(cx, result_of(condition, 0), &holds));
        if (!holds)
            return FR_OK;
        TRY(call_for_outputs(cx, frame, task, attributes->graphs[1], call->outputs));
    }
}

fr_status control_run(struct context *cx, struct frame *frame, const struct task *task) {
    const struct op *op = task->step.nodes[0]->op;
    if (op == &op_if)
        return run_if(cx, frame, task);
    if (op == &op_while)
        return run_while(cx, frame, task);
    if (op == &op_foreign)
        return custom_run(cx, frame, task);

    const struct op_call *call = task_nodes(frame, task);
    const struct variable_attributes *attributes = call->attributes;
    struct variable_state *variable = &frame->execution->variables[attributes->variable];
    if (op == &op_read_variable)
        return set_output(cx, frame, task, 0, &variable->tensor);
    return variable_assign(cx, variable, &call->inputs[0]->shape, call->inputs[0]->data);
}
