/* Tensors by their number in the model file, and the variables among them. */
#include "interpreter.h"

#include "tensorflow/lite/c/c_api_experimental.h"

#include <stdlib.h>

struct inner_tensor *describe_inner(TfLiteInterpreter *interpreter, const fr_value *value) {
    struct inner_tensor *inner = calloc(1, sizeof *inner);
    if (!inner || !tensor_describe(&inner->tensor, value)) {
        free_inner(inner);
        report(REPORTER(interpreter), "out of memory");
        return NULL;
    }
    inner->tensor.allocation = interpreter;
    inner->index = (int)value->source_index;
    return inner;
}

/* Only a compiled model knows its variables, so asking for them early compiles early. */
static struct inner_tensor *variables_of(const TfLiteInterpreter *interpreter) {
    TfLiteInterpreter *held = (TfLiteInterpreter *)interpreter;
    if (held && !held->engine && !held->unresolved && interpreter_enter(held, EXCLUSIVE))
        interpreter_leave(held, engine_fit(held, held->subgraphs));
    return held ? held->variables : NULL;
}

int32_t TfLiteInterpreterGetVariableTensorCount(const TfLiteInterpreter *interpreter) {
    int32_t count = 0;
    for (const struct inner_tensor *each = variables_of(interpreter); each; each = each->next)
        count++;
    return count;
}

TfLiteTensor *TfLiteInterpreterGetVariableTensor(const TfLiteInterpreter *interpreter,
                                                 int32_t position) {
    int32_t count = 0;
    for (struct inner_tensor *each = variables_of(interpreter); each; each = each->next)
        if (count++ == position)
            return &each->tensor;
    return NULL;
}

TfLiteStatus TfLiteInterpreterResetVariableTensors(TfLiteInterpreter *interpreter) {
    if (!interpreter_enter(interpreter, EXCLUSIVE))
        return kTfLiteError;
    return interpreter_leave(interpreter, engine_reset_variables(interpreter));
}

static struct port *find_port(const TfLiteInterpreter *interpreter, int index) {
    const struct subgraph *graph = interpreter->subgraphs;
    for (size_t i = 0; i < graph->input_count + graph->output_count; i++)
        if (interpreter->indices[i] == index)
            return &graph->ports[i];
    return NULL;
}

static struct inner_tensor *find_inner(struct inner_tensor *first, int index) {
    while (first && first->index != index)
        first = first->next;
    return first;
}

static const fr_value *find_value(const fr_model *model, int index) {
    const fr_node *node = NULL;
    for (size_t at = 0; (node = fr_model_node(model, at)) && node->graph == 0; at++) {
        for (size_t i = 0; i < node->input_count + node->output_count; i++) {
            const fr_value *value =
                i < node->input_count ? node->inputs[i] : node->outputs[i - node->input_count];
            if (value && value->source_index == index)
                return value;
        }
    }
    return NULL;
}

static struct inner_tensor *describe_on_demand(TfLiteInterpreter *interpreter, int index) {
    const fr_value *value = find_value(interpreter->model->original, index);
    struct inner_tensor *fresh = value ? describe_inner(interpreter, value) : NULL;
    if (!fresh)
        return NULL;
    if (value->data) {
        fresh->tensor.data.raw_const = value->data;
        fresh->tensor.allocation_type = kTfLiteMmapRo;
    }
    while (!atomic_compare_exchange_weak(&interpreter->described, &fresh->next, fresh))
        continue;
    return fresh;
}

TfLiteTensor *TfLiteInterpreterGetTensor(const TfLiteInterpreter *interpreter, int index) {
    if (!interpreter || index < 0)
        return NULL;
    struct port *port = find_port(interpreter, index);
    if (port)
        return &port->tensor;
    struct inner_tensor *inner = find_inner(variables_of(interpreter), index);
    if (!inner)
        inner = find_inner(interpreter->described, index);
    if (!inner)
        inner = describe_on_demand((TfLiteInterpreter *)interpreter, index);
    return inner ? &inner->tensor : NULL;
}

static TfLiteStatus take_allocation(TfLiteInterpreter *interpreter, int index,
                                    const TfLiteCustomAllocation *allocation, int64_t flags) {
    struct port *port = find_port(interpreter, index);
    if (!port)
        return REFUSE(REPORTER(interpreter), "tensor %d is neither an input nor an output", index);
    if (!allocation || !allocation->data)
        return REFUSE(REPORTER(interpreter), "the buffer for tensor %d is NULL", index);
    if (!(flags & kTfLiteCustomAllocationFlagsSkipAlignCheck) &&
        (uintptr_t)allocation->data % TENSOR_ALIGNMENT)
        return REFUSE(REPORTER(interpreter), "the buffer for tensor %d is not aligned to %d bytes",
                      index, TENSOR_ALIGNMENT);
    bool fits = allocation->bytes >= port->tensor.bytes;
    interpreter->subgraphs->is_allocated &= fits;
    port->custom = *allocation;
    port->tensor.allocation_type = kTfLiteCustom;
    port->tensor.data.data = fits ? allocation->data : NULL;
    return kTfLiteOk;
}

TfLiteStatus TfLiteInterpreterSetCustomAllocationForTensor(TfLiteInterpreter *interpreter,
                                                           int index,
                                                           const TfLiteCustomAllocation *allocation,
                                                           int64_t flags) {
    if (!interpreter_enter(interpreter, EXCLUSIVE))
        return kTfLiteError;
    return interpreter_leave(interpreter, take_allocation(interpreter, index, allocation, flags));
}

TfLiteStatus TfLiteInterpreterEnsureTensorDataIsReadable(TfLiteInterpreter *interpreter,
                                                         int index) {
    return TfLiteInterpreterGetTensor(interpreter, index) ? kTfLiteOk : kTfLiteError;
}

void TfLiteSetAllowBufferHandleOutput(const TfLiteInterpreter *interpreter, bool allow) {
    (void)interpreter;
    (void)allow;
}
