/* Calling the host's own operators. */
#include "pool/pool.h"
#include "runtime/frame.h"

struct custom_state {
    void *host_state;
    fr_tensor *tensors; /* the inputs, then the outputs */
    fr_custom_call call;
    fr_error error; /* here, since nested graphs leave little stack */
};

fr_status custom_create(struct context *cx, struct frame *frame, const struct task *task) {
    struct region *region = &frame->execution->region;
    const struct node *node = task->step.nodes[0];
    size_t count = node->input_count + node->output_count;
    struct custom_state *state = REGION_NEW(cx, region, struct custom_state, 1);
    fr_tensor *tensors = REGION_NEW(cx, region, fr_tensor, count);
    fr_quantization *quantizations = REGION_NEW(cx, region, fr_quantization, count);
    if (!state || !tensors || !quantizations)
        return FR_ERROR_MEMORY;
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            quantizations[i] = node->inputs[i]->tensor.quantization;
    for (size_t i = 0; i < node->output_count; i++)
        quantizations[node->input_count + i] = node->outputs[i]->tensor.quantization;
    state->tensors = tensors;
    state->call = (fr_custom_call){
        .user_data = task->custom->user_data,
        .state = &state->host_state,
        .options = node->foreign->options,
        .options_bytes = node->foreign->options_bytes,
        .input_count = node->input_count,
        .inputs = tensors,
        .input_quantizations = quantizations,
        .output_count = node->output_count,
        .outputs = tensors + node->input_count,
        .output_quantizations = quantizations + node->input_count,
    };
    task_state(frame, task)->custom = state;
    return FR_OK;
}

static fr_status call_host(struct context *cx, struct team *team, struct custom_state *state,
                           bool (*function)(const fr_custom_call *, fr_error *)) {
    fr_error *error = &state->error;
    error->message[0] = '\0';
    struct host_call host_call = pool_enter_host(team);
    context_leave(cx);
    bool succeeded = function(&state->call, error);
    context_resume(cx);
    pool_leave_host(team, host_call);
    if (!succeeded)
        return FAIL(cx, FR_ERROR_OPERATOR, "%.400s",
                    error->message[0] ? error->message : "the custom operator failed");
    return team_status(cx, team);
}

static struct custom_state *begin_call(struct frame *frame, const struct task *task) {
    const struct node *node = task->step.nodes[0];
    const struct op_call *call = task_nodes(frame, task);
    struct custom_state *state = task_state(frame, task)->custom;
    state->call.request_data = frame->execution->user_data;
    for (size_t i = 0; i < call->input_count; i++)
        state->tensors[i] = call->inputs[i] ? tensor_view(call->inputs[i]) : (fr_tensor){0};
    for (size_t i = 0; i < call->output_count; i++)
        state->call.outputs[i] =
            (fr_tensor){NULL, 0, call->outputs[i]->type, node->outputs[i]->stated_shape};
    return state;
}

static fr_status size_outputs(struct context *cx, struct frame *frame, const struct task *task) {
    const struct op_call *call = task_nodes(frame, task);
    fr_tensor *outputs = task_state(frame, task)->custom->call.outputs;
    for (size_t i = 0; i < call->output_count; i++) {
        TRY(locate_error(cx, task_size_output(cx, frame, task, i, &outputs[i].shape), "output %zu",
                         i));
        outputs[i] = tensor_view(call->outputs[i]);
    }
    return FR_OK;
}

fr_status custom_run(struct context *cx, struct frame *frame, const struct task *task) {
    struct custom_state *state = begin_call(frame, task);
    if (task->custom->shape)
        TRY(call_host(cx, frame->execution->team, state, task->custom->shape));
    TRY(size_outputs(cx, frame, task));
    return call_host(cx, frame->execution->team, state, task->custom->run);
}

fr_status custom_preview(struct context *cx, struct frame *frame, const struct task *task,
                         bool *is_sized) {
    *is_sized = false;
    if (!task->custom || !task->custom->preview)
        return FR_OK;
    const struct node *node = task->step.nodes[0];
    struct custom_state *state = begin_call(frame, task);
    for (size_t i = 0; i < node->input_count; i++)
        if (!value_is_constant(node->inputs[i]))
            state->tensors[i].data = NULL;
    TRY(call_host(cx, frame->execution->team, state, task->custom->preview));
    for (size_t i = 0; i < node->output_count; i++)
        if (state->call.outputs[i].shape.rank == FR_DYNAMIC)
            return FR_OK;
    *is_sized = true;
    return size_outputs(cx, frame, task);
}

void custom_free(struct context *cx, struct frame *frame, const struct task *task) {
    struct custom_state *state = task_state(frame, task)->custom;
    void *host_state = state->host_state;
    state->host_state = NULL;
    if (host_state && task->custom->free_state) {
        context_leave(cx);
        task->custom->free_state(task->custom->user_data, host_state);
        context_resume(cx);
    }
}
