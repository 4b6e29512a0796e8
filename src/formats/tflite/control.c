/* Branches, loops, calls and resource variables. */
#include "ops/control.h"
#include "formats/tflite/translate.h"

/* Has the subgraph at that slot of the options read, for the inputs from `first_operand` on. */
static uint32_t callee(struct translation *t, size_t slot, size_t first_operand,
                       bool is_loop_body) {
    struct emitter *e = t->e;
    struct reader *reader = t->subgraph->reader;
    int32_t index = flat_int(t->options, slot, 0);
    if (e->status == FR_OK)
        e->status = tflite_want_graph(reader, index);
    if (e->status != FR_OK)
        return 0;

    struct graph_use *use = &reader->graph_uses[index];
    struct file_tensor *const *operands = t->input_tensors + first_operand;
    size_t count = t->input_count - first_operand;
    if (!use->is_called && !use->is_read) {
        use->is_called = true;
        use->operands = operands;
        use->operand_count = count;
    }
    use->is_loop_body |= is_loop_body;
    if (use->is_absorbed)
        EMIT_FAIL(e, FR_ERROR_UNSUPPORTED, "subgraph %d belongs to a CALL_ONCE", (int)index);
    /* Handles are followed while the model is read, so all callers must pass the same ones. */
    for (size_t i = 0; i < count; i++) {
        if (operands[i]->resource != (i < use->operand_count ? use->operands[i]->resource : NULL))
            EMIT_FAIL(e, FR_ERROR_UNSUPPORTED, "subgraph %d is called with different resources",
                      (int)index);
    }
    return (uint32_t)index;
}

static void branch(struct translation *t) {
    enum { THEN, ELSE };
    struct values inputs = all_inputs(t);
    struct control_attributes attributes;
    attributes.graphs[0] = callee(t, THEN, 1, false);
    attributes.graphs[1] = callee(t, ELSE, 1, false);
    emit_node(t->e, &op_if, &attributes, inputs, all_outputs(t));
}

static void loop(struct translation *t) {
    enum { CONDITION, BODY };
    struct values inputs = all_inputs(t);
    struct control_attributes attributes;
    attributes.graphs[0] = callee(t, CONDITION, 0, false);
    attributes.graphs[1] = callee(t, BODY, 0, true);
    emit_node(t->e, &op_while, &attributes, inputs, all_outputs(t));
    for (size_t i = 0; i < inputs.count && i < t->output_count; i++)
        t->output_tensors[i]->resource = t->input_tensors[i]->resource;
}

static void composite(struct translation *t) {
    enum { DECOMPOSITION = 1 };
    t->e->status = tflite_inline_graph(t, flat_int(t->options, DECOMPOSITION, 0));
}

static bool only_initializes(const struct graph *graph, size_t first_new_variable) {
    FOR_EACH_NODE (node, graph) {
        const struct variable_attributes *attributes = node->attributes;
        if (node->op != &op_assign_variable || !value_is_constant(node->inputs[0]) ||
            attributes->variable < first_new_variable)
            return false;
    }
    return true;
}

/* A graph that only gives constants to variables that nothing has used yet need not run. */
static fr_status read_initializer(struct reader *reader, int32_t index) {
    TRY(tflite_check_graph_index(reader, index));
    struct graph_use *use = &reader->graph_uses[index];
    struct module *module = reader->module;
    struct graph *graph = &module->graphs[index];
    size_t first_new_variable = module->variable_count;
    bool is_new = !use->is_read;
    TRY(tflite_read_graph(reader, (size_t)index));
    if (!is_new || use->is_wanted || !only_initializes(graph, first_new_variable))
        return FR_OK;
    FOR_EACH_NODE (node, graph) {
        const struct variable_attributes *attributes = node->attributes;
        struct variable *variable = &module->variables[attributes->variable];
        variable->tensor.data = node->inputs[0]->tensor.data;
        variable->initial_shape = node->inputs[0]->tensor.shape;
        graph_remove_node(graph, node);
    }
    use->is_absorbed = true;
    return FR_OK;
}

static void call_once(struct translation *t) {
    struct emitter *e = t->e;
    struct reader *reader = t->subgraph->reader;
    int32_t index = flat_int(t->options, 0, 0);
    e->status = read_initializer(reader, index);
    if (e->status != FR_OK || reader->graph_uses[index].is_absorbed)
        return;

    struct state **flag = &reader->graph_uses[index].flag;
    if (!*flag) {
        *flag = emit_array(e, 1, sizeof **flag);
        if (!*flag)
            return;
        **flag = (struct state){.name = "CALL_ONCE has run", .is_resource = true};
    }
    const fr_shape scalar = {0};
    struct value *has_run = emit_value(e, FR_BOOL);
    tflite_read_state(e, reader, *flag, &scalar, has_run);
    struct control_attributes attributes = {{(uint32_t)reader->subgraphs.count, (uint32_t)index}};
    emit_node(e, &op_if, &attributes, VALUES(has_run), NO_VALUES);
    tflite_assign_state(e, reader, *flag, &scalar,
                        emit_constant(e, FR_BOOL, &scalar, &(bool){true}));
}

static void var_handle(struct translation *t) {
    enum { CONTAINER, SHARED_NAME };
    struct file_tensor *handle = t->output_tensors[0];
    handle->resource = tflite_resource(t, flat_string(t->options, CONTAINER),
                                       flat_string(t->options, SHARED_NAME));
    /* It may be passed to a subgraph, so it needs some value. */
    struct tensor *tensor = &t->outputs[0]->tensor;
    *tensor = (struct tensor){.type = FR_INT32, .data = emit_array(t->e, 1, sizeof(int32_t))};
    t->outputs[0]->stated_shape = tensor->shape;
}

static struct state *resource_of(struct translation *t) {
    struct state *resource = t->input_tensors[0]->resource;
    if (!resource)
        EMIT_FAIL(t->e, FR_ERROR_UNSUPPORTED, "which resource it uses is known only at run time");
    return resource;
}

static void read_variable(struct translation *t) {
    fr_shape declared = tflite_declared_shape(t->output_tensors[0]);
    tflite_read_state(t->e, t->subgraph->reader, resource_of(t), &declared, t->outputs[0]);
}

static void assign_variable(struct translation *t) {
    fr_shape declared = tflite_declared_shape(t->input_tensors[1]);
    tflite_assign_state(t->e, t->subgraph->reader, resource_of(t), &declared, t->inputs[1]);
}

static const struct builtin builtins[] = {
    {"ASSIGN_VARIABLE", assign_variable, 2, 0, 0, 0},
    {"CALL_ONCE", call_once, 0, 0, 103, 0},
    {"IF", branch, 1, ANY_OUTPUTS, 92, 0},
    {"READ_VARIABLE", read_variable, 1, 1, 0, 0},
    {"STABLEHLO_COMPOSITE", composite, 0, ANY_OUTPUTS, OPTIONS_2(21), 0},
    {"VAR_HANDLE", var_handle, 0, 1, 111, 0},
    {"WHILE", loop, 0, ANY_OUTPUTS, 93, 0},
};

const struct builtin_family tflite_control = {builtins, COUNT_OF(builtins)};
