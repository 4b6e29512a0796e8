/* A subgraph's inputs, operators and outputs. */
#include "formats/tflite/translate.h"

#include <inttypes.h>
#include <string.h>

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

/* Gives the value that a tensor has at this point of the graph. */
static fr_status use_tensor(struct subgraph *subgraph, struct file_tensor *tensor,
                            struct value **value) {
    struct reader *reader = subgraph->reader;
    *value = tensor->value;
    if (tensor->is_defined)
        return FR_OK;
    /* A constant without elements has no buffer to tell it by. Nor has one in another file. */
    const fr_shape *shape = &tensor->value->stated_shape;
    if (!shape_known(shape) || (shape_product(shape, 0, shape->rank) != 0 && !tensor->unsupported))
        return FAIL(reader->cx, FR_ERROR_MODEL,
                    "tensor %" PRId64 " \"%.100s\" is read before anything gives it a value",
                    tensor->value->source_index, tensor->value->name);
    tensor->value->tensor.shape = *shape;
    tensor->value->tensor.data = (void *)reader->file.data;
    tensor->is_defined = true;
    return FR_OK;
}

static fr_status define_tensor(struct subgraph *subgraph, struct file_tensor *tensor) {
    if (tensor->is_defined)
        return FAIL(subgraph->reader->cx, FR_ERROR_MODEL,
                    "tensor %" PRId64 " \"%.100s\" is given a value twice",
                    tensor->value->source_index, tensor->value->name);
    tensor->is_defined = true;
    return FR_OK;
}

/* Finds an operator's operands, and the first of them that Ferrule cannot represent. */
static fr_status bind_operands(struct translation *t, const struct file_tensor **unsupported) {
    struct subgraph *subgraph = t->subgraph;
    struct context *cx = t->e->cx;
    struct region *scratch = &subgraph->reader->scratch;
    struct flat_vector inputs = flat_vector(t->table, OPERATOR_INPUTS, sizeof(int32_t));
    struct flat_vector outputs = flat_vector(t->table, OPERATOR_OUTPUTS, sizeof(int32_t));
    t->input_count = inputs.count;
    t->output_count = outputs.count;
    t->inputs = REGION_NEW(cx, scratch, struct value *, inputs.count);
    t->input_tensors = REGION_NEW(cx, scratch, struct file_tensor *, inputs.count);
    t->outputs = REGION_NEW(cx, scratch, struct value *, outputs.count);
    if (!t->inputs || !t->input_tensors || !t->outputs)
        return FR_ERROR_MEMORY;

    struct file_tensor *tensor = NULL;
    if (outputs.count > 0) {
        TRY(tflite_find_tensor(subgraph, flat_int_at(outputs, 0), &tensor));
        t->e->origin.name = tensor->value->name;
    }
    for (size_t i = 0; i < inputs.count; i++) {
        if (flat_int_at(inputs, i) == LEFT_OUT)
            continue;
        TRY(tflite_find_tensor(subgraph, flat_int_at(inputs, i), &tensor));
        TRY(use_tensor(subgraph, tensor, &t->inputs[i]));
        t->input_tensors[i] = tensor;
        if (tensor->unsupported && !*unsupported)
            *unsupported = tensor;
    }
    for (size_t i = 0; i < outputs.count; i++) {
        TRY(tflite_find_tensor(subgraph, flat_int_at(outputs, i), &tensor));
        TRY(define_tensor(subgraph, tensor));
        t->outputs[i] = tensor->value;
        if (tensor->unsupported && !*unsupported)
            *unsupported = tensor;
    }
    return FR_OK;
}

static fr_status translate(struct translation *t, const struct builtin *builtin) {
    struct emitter *e = t->e;
    for (size_t i = 0; i < builtin->required_inputs; i++) {
        if (!optional_operand(t, i))
            return FAIL(e->cx, FR_ERROR_MODEL, "input %zu is missing", i);
    }
    if (builtin->outputs != ANY_OUTPUTS && t->output_count != (size_t)builtin->outputs)
        return FAIL(e->cx, FR_ERROR_MODEL, "it has %zu outputs, expected %d", t->output_count,
                    builtin->outputs);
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
    const struct file_tensor *unsupported = NULL;
    TRY(bind_operands(t, &unsupported));
    t->custom_options =
        tflite_bytes(t->table, OPERATOR_CUSTOM_OPTIONS, OPERATOR_LARGE_OPTIONS_OFFSET);
    struct node *kept = e->graph->last;
    const char *reason = code->why_lacking;
    if (code->builtin) {
        fr_status status = unsupported
                               ? FAIL(e->cx, FR_ERROR_UNSUPPORTED, "tensor \"%.100s\" has %s",
                                      unsupported->value->name, unsupported->unsupported)
                               : translate(t, code->builtin);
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
    fr_status status = translate_or_refuse(&t, code);
    return locate_at_origin(cx, status, &e.origin);
}

static fr_status read_inputs(struct subgraph *subgraph) {
    struct graph *graph = subgraph->graph;
    struct flat_vector indices = flat_vector(subgraph->table, SUBGRAPH_INPUTS, sizeof(int32_t));
    graph->inputs =
        REGION_NEW(subgraph->reader->cx, &graph->module->region, struct value *, indices.count);
    if (!graph->inputs)
        return FR_ERROR_MEMORY;
    for (size_t i = 0; i < indices.count; i++) {
        struct file_tensor *tensor = NULL;
        TRY(tflite_find_tensor(subgraph, flat_int_at(indices, i), &tensor));
        struct value *value = tensor->value;
        if (value_is_constant(value)) { /* some converters leave sample data in an input */
            value->tensor.data = NULL;
            tensor->is_defined = false;
        }
        TRY(define_tensor(subgraph, tensor));
        value->tensor.shape = tflite_declared_shape(tensor);
        graph->inputs[graph->input_count++] = value;
    }
    return FR_OK;
}

static fr_status read_outputs(struct subgraph *subgraph) {
    struct graph *graph = subgraph->graph;
    struct flat_vector indices = flat_vector(subgraph->table, SUBGRAPH_OUTPUTS, sizeof(int32_t));
    graph->outputs =
        REGION_NEW(subgraph->reader->cx, &graph->module->region, struct value *, indices.count);
    if (!graph->outputs)
        return FR_ERROR_MEMORY;
    for (size_t i = 0; i < indices.count; i++) {
        struct file_tensor *tensor = NULL;
        TRY(tflite_find_tensor(subgraph, flat_int_at(indices, i), &tensor));
        TRY(use_tensor(subgraph, tensor, &graph->outputs[i]));
        graph->output_count++;
    }
    return FR_OK;
}

fr_status tflite_read_graph(struct reader *reader, size_t index) {
    struct subgraph subgraph = {
        .reader = reader,
        .graph = &reader->module->graphs[index],
        .table = flat_table_at(reader->subgraphs, index),
    };
    flat_string(subgraph.table, SUBGRAPH_NAME);
    TRY(tflite_read_tensors(&subgraph));
    TRY(locate_error(reader->cx, read_inputs(&subgraph), "inputs"));
    struct flat_vector operators = flat_tables(subgraph.table, SUBGRAPH_OPERATORS);
    for (size_t i = 0; i < operators.count; i++)
        TRY(read_operator(&subgraph, flat_table_at(operators, i), i));
    return locate_error(reader->cx, read_outputs(&subgraph), "outputs");
}
