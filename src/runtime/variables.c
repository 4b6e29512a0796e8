/* The state that a request keeps between runs. */
#include "runtime/frame.h"

#include <string.h>

/* Without `data` the variable becomes zeros. */
fr_status variable_assign(struct context *cx, struct variable_state *variable,
                          const fr_shape *shape, const void *data) {
    struct tensor tensor = variable->tensor;
    tensor.shape = *shape;
    TRY(tensor_check(cx, &tensor));
    TRY(buffer_reserve(cx, &variable->buffer, tensor_bytes(&tensor)));
    tensor.data = variable->buffer.data;
    if (data)
        memmove(tensor.data, data, tensor_bytes(&tensor));
    else
        tensor_clear(&tensor);
    variable->tensor = tensor;
    return FR_OK;
}

static fr_status check_index(struct context *cx, const struct execution *execution, size_t index) {
    size_t count = execution->program->module.variable_count;
    if (index >= count)
        return FAIL(cx, FR_ERROR_ARGUMENT, "there is no variable %zu: the model has %zu", index,
                    count);
    return FR_OK;
}

fr_status execution_variable(struct context *cx, struct execution *execution, size_t index,
                             fr_tensor *view) {
    TRY(check_index(cx, execution, index));
    *view = tensor_view(&execution->variables[index].tensor);
    return FR_OK;
}

fr_status execution_set_variable(struct context *cx, struct execution *execution, size_t index,
                                 const fr_tensor *tensor) {
    TRY(check_index(cx, execution, index));
    const struct variable *declared = &execution->program->module.variables[index];
    size_t bytes = 0;
    TRY(locate_error(cx, check_tensor_for(cx, &declared->tensor, tensor, &bytes),
                     "variable %zu '%.100s'", index, declared->name));
    return variable_assign(cx, &execution->variables[index], &tensor->shape, tensor->data);
}

fr_status execution_reset_variable(struct context *cx, struct execution *execution, size_t index) {
    const struct module *module = &execution->program->module;
    bool all = index == FR_ALL_VARIABLES;
    if (!all)
        TRY(check_index(cx, execution, index));
    for (size_t i = all ? 0 : index; i < (all ? module->variable_count : index + 1); i++)
        TRY(variable_assign(cx, &execution->variables[i], &module->variables[i].initial_shape,
                            module->variables[i].tensor.data));
    return FR_OK;
}
