/* A subgraph's inputs, operators and outputs. */
#include "base/limits.h"
#include "formats/tflite/translate.h"
#include "ops/movement.h"

#include <inttypes.h>

enum {
    OPERATOR_CODE,
    OPERATOR_INPUTS,
    OPERATOR_OUTPUTS,
    OPERATOR_OPTIONS,
    OPERATOR_CUSTOM_OPTIONS = OPERATOR_OPTIONS + 2,
    OPERATOR_CUSTOM_OPTIONS_FORMAT,
    OPERATOR_MUTATING_INPUTS,
    OPERATOR_INTERMEDIATES,
    OPERATOR_LARGE_OPTIONS_OFFSET,
    OPERATOR_LARGE_OPTIONS_SIZE,
    OPERATOR_OPTIONS_2,
};
enum { LEFT_OUT = -1 };

struct flat_vector operator_intermediates(const struct translation *t) {
    return flat_vector(t->table, OPERATOR_INTERMEDIATES, sizeof(int32_t));
}

/* A variable tensor has a new value at each use. */
static struct value *another_value(struct emitter *e, const struct value *first) {
    struct value *value = emit_value_like(e, first);
    value->name = first->name;
    value->source_index = first->source_index;
    value->stated_shape = first->stated_shape;
    return value;
}

static void update_tensor(struct translation *t, struct file_tensor *tensor, struct value *value) {
    if (!tensor->state)
        return;
    fr_shape declared = tflite_declared_shape(tensor);
    tflite_assign_state(t->e, t->subgraph->reader, tensor->state, &declared,
                        emit_encoded_like(t->e, value, tensor->value));
}

void update_operand(struct translation *t, size_t index, struct value *value) {
    update_tensor(t, t->input_tensors[index], value);
}

/* Gives the value that a tensor has at this point of the graph. */
static fr_status use_tensor(struct emitter *e, struct subgraph *subgraph,
                            struct file_tensor *tensor, struct value **value) {
    if (tensor->state) {
        fr_shape declared = tflite_declared_shape(tensor);
        *value = another_value(e, tensor->value);
        tflite_read_state(e, subgraph->reader, tensor->state, &declared, *value);
        return e->status;
    }
    if (tensor->blocks.position)
        tflite_apply_blocks(e, subgraph, tensor);
    *value = tensor->value;
    if (tensor->is_defined)
        return e->status;
    /* A constant without elements has no buffer to tell it by. Nor has one in another file. */
    const fr_shape *shape = &tensor->value->stated_shape;
    if (!shape_known(shape) || (shape_product(shape, 0, shape->rank) != 0 && !tensor->unsupported))
        return FAIL(e->cx, FR_ERROR_MODEL,
                    "tensor %td '%.100s' is read before anything gives it a value",
                    tensor - subgraph->tensors, tensor->value->name);
    tensor->value->tensor.shape = *shape;
    tensor->value->tensor.data = (void *)subgraph->reader->file.data;
    tensor->is_defined = true;
    return FR_OK;
}

static fr_status define_tensor(struct subgraph *subgraph, struct file_tensor *tensor) {
    if (tensor->is_defined)
        return FAIL(subgraph->reader->cx, FR_ERROR_MODEL,
                    "tensor %td '%.100s' is given a value twice", tensor - subgraph->tensors,
                    tensor->value->name);
    tensor->is_defined = !tensor->state;
    return FR_OK;
}

static fr_status find_operands(struct translation *t) {
    struct subgraph *subgraph = t->subgraph;
    struct context *cx = t->e->cx;
    struct region *scratch = &subgraph->reader->scratch;
    struct flat_vector inputs = flat_vector(t->table, OPERATOR_INPUTS, sizeof(int32_t));
    struct flat_vector outputs = flat_vector(t->table, OPERATOR_OUTPUTS, sizeof(int32_t));
    t->input_count = inputs.count;
    t->output_count = outputs.count;
    t->inputs = REGION_NEW(cx, scratch, struct value *, inputs.count + outputs.count);
    t->input_tensors = REGION_NEW(cx, scratch, struct file_tensor *, inputs.count + outputs.count);
    if (!t->inputs || !t->input_tensors)
        return FR_ERROR_MEMORY;
    t->outputs = t->inputs + inputs.count;
    t->output_tensors = t->input_tensors + inputs.count;

    for (size_t i = 0; i < outputs.count; i++)
        TRY(tflite_find_tensor(subgraph, flat_int_at(outputs, i), &t->output_tensors[i]));
    if (outputs.count > 0)
        t->e->origin.name = t->output_tensors[0]->value->name;
    for (size_t i = 0; i < inputs.count; i++) {
        if (flat_int_at(inputs, i) != LEFT_OUT)
            TRY(tflite_find_tensor(subgraph, flat_int_at(inputs, i), &t->input_tensors[i]));
    }
    return FR_OK;
}

static fr_status bind_operands(struct translation *t) {
    for (size_t i = 0; i < t->input_count; i++) {
        if (t->input_tensors[i])
            TRY(use_tensor(t->e, t->subgraph, t->input_tensors[i], &t->inputs[i]));
    }
    for (size_t i = 0; i < t->output_count; i++) {
        struct file_tensor *tensor = t->output_tensors[i];
        TRY(define_tensor(t->subgraph, tensor));
        t->outputs[i] = tensor->state ? another_value(t->e, tensor->value) : tensor->value;
    }
    return t->e->status;
}

static fr_status check_operands(const struct translation *t, const struct builtin *builtin) {
    struct context *cx = t->e->cx;
    for (size_t i = 0; i < t->input_count + t->output_count; i++) {
        const struct file_tensor *tensor = t->input_tensors[i]; /* the outputs' follow */
        if (tensor && tensor->unsupported)
            return FAIL(cx, FR_ERROR_UNSUPPORTED, "tensor '%.100s' has %s", tensor->value->name,
                        tensor->unsupported);
    }
    for (size_t i = 0; i < builtin->required_inputs; i++) {
        if (!optional_operand(t, i))
            return FAIL(cx, FR_ERROR_MODEL, "input %zu is missing", i);
    }
    if (builtin->outputs != ANY_OUTPUTS && t->output_count != (size_t)builtin->outputs)
        return FAIL(cx, FR_ERROR_MODEL, "it has %zu outputs, expected %d", t->output_count,
                    builtin->outputs);
    return FR_OK;
}

static fr_status translate(struct translation *t, const struct builtin *builtin) {
    struct emitter *e = t->e;
    TRY(check_operands(t, builtin));
    size_t slot = builtin->options_tag < OPTIONS_2(0) ? OPERATOR_OPTIONS : OPERATOR_OPTIONS_2;
    t->options = flat_union(t->table, slot, (uint8_t)builtin->options_tag);
    t->variant = builtin->variant;
    builtin->translate(t);
    if (t->tanh_output) {
        emit(e, &op_unary, &(struct unary_attributes){.kind = UNARY_TANH}, VALUES(t->outputs[0]),
             t->tanh_output);
        t->outputs[0] = t->tanh_output;
    }
    return e->status;
}

static fr_status translate_or_refuse(struct translation *t, const struct operator_code *code) {
    struct emitter *e = t->e;

    t->custom_options =
        tflite_bytes(t->table, OPERATOR_CUSTOM_OPTIONS, OPERATOR_LARGE_OPTIONS_OFFSET);
    struct node *kept = e->graph->last;
    const char *reason = code->why_lacking;
    if (code->builtin) {
        fr_status status = translate(t, code->builtin);
        if (status != FR_ERROR_UNSUPPORTED)
            return status;
        reason = region_format(e->cx, &e->graph->module->region,
                               "Ferrule cannot run this %s (%s): convert the model without it, or "
                               "supply it as a custom operator",
                               code->name, e->cx->error->message);
        if (!reason)
            return FR_ERROR_MEMORY;
    }
    struct foreign foreign = {reason, t->custom_options.data, t->custom_options.count,
                              code->is_custom};
    emit_foreign(e, kept, &foreign, (struct values){t->inputs, t->input_count}, all_outputs(t));
    return e->status;
}

static fr_status add_operator(struct translation *t, const struct operator_code *code) {
    TRY(find_operands(t));
    TRY(bind_operands(t));
    TRY(translate_or_refuse(t, code));
    for (size_t i = 0; i < t->output_count; i++)
        update_tensor(t, t->output_tensors[i], t->outputs[i]);
    return t->e->status;
}

static fr_status read_operator(struct subgraph *subgraph, struct flat_table table, size_t index) {
    struct reader *reader = subgraph->reader;
    struct context *cx = reader->cx;
    uint32_t code_index = flat_index(table, OPERATOR_CODE);
    flat_bytes(table, OPERATOR_MUTATING_INPUTS);
    flat_vector(table, OPERATOR_INTERMEDIATES, sizeof(int32_t));
    TRY(flat_check(cx, &reader->file, FR_OK));
    if (code_index >= reader->code_count)
        return FAIL(cx, FR_ERROR_MODEL,
                    "node %zu: there is no operator code %" PRIu32 ": the model has %zu", index,
                    code_index, reader->code_count);
    const struct operator_code *code = &reader->codes[code_index];
    struct emitter e = {cx, subgraph->graph, .origin = {"", code->name, (int64_t)index}};
    struct translation t = {.e = &e, .subgraph = subgraph, .table = table};
    fr_status status = add_operator(&t, code);
    return locate_at_origin(cx, status, &e.origin);
}

static fr_status read_operators(struct subgraph *subgraph) {
    struct reader *reader = subgraph->reader;
    if (reader->depth > LIMIT_NESTING)
        return FAIL(reader->cx, FR_ERROR_LIMIT,
                    "subgraphs call themselves, or nest past the limit of %d", LIMIT_NESTING);
    struct flat_vector operators = flat_tables(subgraph->table, SUBGRAPH_OPERATORS);
    fr_status status = FR_OK;
    reader->depth++;
    for (size_t i = 0; i < operators.count && status == FR_OK; i++)
        status = read_operator(subgraph, flat_table_at(operators, i), i);
    reader->depth--;
    return status;
}

static fr_status define_input(struct subgraph *subgraph, int32_t index,
                              struct file_tensor **input) {
    TRY(tflite_find_tensor(subgraph, index, input));
    struct file_tensor *tensor = *input;
    if (value_is_constant(tensor->value)) { /* some converters leave sample data in an input */
        tensor->value->tensor.data = NULL;
        tensor->blocks.position = 0;
        tensor->is_defined = false;
    }
    tensor->state = NULL;
    return define_tensor(subgraph, tensor);
}

static fr_status read_inputs(struct subgraph *subgraph, const struct graph_use *use) {
    struct graph *graph = subgraph->graph;
    struct flat_vector indices = flat_vector(subgraph->table, SUBGRAPH_INPUTS, sizeof(int32_t));
    graph->inputs =
        REGION_NEW(subgraph->reader->cx, &graph->module->region, struct value *, indices.count);
    if (!graph->inputs)
        return FR_ERROR_MEMORY;
    for (size_t i = 0; i < indices.count; i++) {
        struct file_tensor *tensor = NULL;
        TRY(define_input(subgraph, flat_int_at(indices, i), &tensor));
        tensor->resource = i < use->operand_count ? use->operands[i]->resource : NULL;
        if (!use->is_called) /* a callee takes operands of any shape, whatever the file declares */
            tensor->value->tensor.shape = tflite_input_shape(subgraph->reader, tensor);
        graph->inputs[graph->input_count++] = tensor->value;
    }
    return FR_OK;
}

static fr_status read_outputs(struct subgraph *subgraph, const struct graph_use *use) {
    struct graph *graph = subgraph->graph;
    struct emitter e = {subgraph->reader->cx, graph, .origin = {"", "output", -1}};
    struct flat_vector indices = flat_vector(subgraph->table, SUBGRAPH_OUTPUTS, sizeof(int32_t));
    graph->outputs = emit_array(&e, indices.count, sizeof(struct value *));
    for (size_t i = 0; i < indices.count && graph->outputs; i++) {
        struct file_tensor *tensor = NULL;
        TRY(tflite_find_tensor(subgraph, flat_int_at(indices, i), &tensor));
        TRY(use_tensor(&e, subgraph, tensor, &graph->outputs[i]));
        graph->output_count++;
        if (use->is_loop_body && i < use->operand_count &&
            tensor->resource != use->operands[i]->resource)
            return FAIL(e.cx, FR_ERROR_UNSUPPORTED,
                        "a loop changes which resource its operand %zu is", i);
    }
    return e.status;
}

static fr_status read_graph(struct subgraph *subgraph, const struct graph_use *use) {
    struct context *cx = subgraph->reader->cx;
    flat_string(subgraph->table, SUBGRAPH_NAME);
    TRY(tflite_read_tensors(subgraph));
    TRY(locate_error(cx, read_inputs(subgraph, use), "inputs"));
    TRY(read_operators(subgraph));
    return locate_error(cx, read_outputs(subgraph, use), "outputs");
}

fr_status tflite_read_graph(struct reader *reader, size_t index) {
    struct graph_use *use = &reader->graph_uses[index];
    if (use->is_read)
        return FR_OK;
    use->is_read = true;
    struct subgraph subgraph = {reader, &reader->module->graphs[index],
                                .table = flat_table_at(reader->subgraphs, index)};
    fr_status status = read_graph(&subgraph, use);
    return index == 0 ? status : locate_error(reader->cx, status, "subgraph %zu", index);
}

fr_status tflite_inline_graph(struct translation *t, int32_t index) {
    struct emitter *e = t->e;
    struct reader *reader = t->subgraph->reader;
    TRY(tflite_check_graph_index(reader, index));
    struct subgraph subgraph = {reader, e->graph,
                                .table = flat_table_at(reader->subgraphs, (size_t)index)};
    struct flat_vector inputs = flat_vector(subgraph.table, SUBGRAPH_INPUTS, sizeof(int32_t));
    struct flat_vector outputs = flat_vector(subgraph.table, SUBGRAPH_OUTPUTS, sizeof(int32_t));
    if (inputs.count != all_inputs(t).count || outputs.count != t->output_count)
        return FAIL(e->cx, FR_ERROR_MODEL, "its operands are not those of subgraph %" PRId32,
                    index);
    TRY(tflite_read_tensors(&subgraph));
    for (size_t i = 0; i < subgraph.tensor_count; i++)
        subgraph.tensors[i].value->source_index = -1;

    struct file_tensor *tensor = NULL;
    for (size_t i = 0; i < inputs.count; i++) {
        TRY(define_input(&subgraph, flat_int_at(inputs, i), &tensor));
        tensor->value = t->inputs[i];
        tensor->resource = t->input_tensors[i]->resource;
    }
    TRY(read_operators(&subgraph));
    for (size_t i = 0; i < outputs.count; i++) {
        struct value *result = NULL;
        TRY(tflite_find_tensor(&subgraph, flat_int_at(outputs, i), &tensor));
        TRY(use_tensor(e, &subgraph, tensor, &result));
        emit_moved(e, &op_identity, NULL, VALUES(result), t->outputs[i]);
    }
    return e->status;
}
