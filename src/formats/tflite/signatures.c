#include "formats/tflite/reader.h"

enum { SIGNATURE_INPUTS, SIGNATURE_OUTPUTS, SIGNATURE_KEY, SIGNATURE_SUBGRAPH = 4 };
enum { PORT_NAME, PORT_TENSOR };

fr_status tflite_want_signature_graphs(struct reader *reader, struct flat_vector definitions) {
    for (size_t i = 0; i < definitions.count; i++) {
        uint32_t graph = flat_index(flat_table_at(definitions, i), SIGNATURE_SUBGRAPH);
        TRY(locate_error(reader->cx, tflite_want_graph(reader, graph), "signature %zu", i));
    }
    return FR_OK;
}

/* Gives the names that a signature has for a graph's ports, or NULL if there is no memory. A tensor
 * can be several ports, which then take its names in turn. */
static const char **port_names(struct reader *reader, struct flat_vector entries,
                               const struct graph *graph, struct values ports) {
    struct context *cx = reader->cx;
    size_t tensor_count = graph->value_count; /* every tensor became a value */
    if (!flat_spend(&reader->file, tensor_count + ports.count))
        entries.count = ports.count = tensor_count = 0;
    /* Lists of the ports that still lack a name, by tensor. Ports count from 1 here. */
    uint32_t *first = REGION_NEW(cx, &reader->scratch, uint32_t, tensor_count);
    uint32_t *next = REGION_NEW(cx, &reader->scratch, uint32_t, ports.count);
    const char **names = REGION_NEW(cx, &reader->module->region, const char *, ports.count);
    if (!first || !next || !names)
        return NULL;
    for (size_t i = ports.count; i-- > 0;) {
        const struct value *port = ports.items[i];
        names[i] = port->name;
        next[i] = first[port->source_index];
        first[port->source_index] = (uint32_t)i + 1;
    }
    for (size_t i = 0; i < entries.count; i++) {
        struct flat_table entry = flat_table_at(entries, i);
        struct flat_vector name = flat_string(entry, PORT_NAME);
        uint32_t tensor = flat_index(entry, PORT_TENSOR);
        if (tensor >= tensor_count || !first[tensor])
            continue;
        size_t port = first[tensor] - 1;
        first[tensor] = next[port];
        names[port] = tflite_text(reader, name);
        if (!names[port])
            return NULL;
    }
    return names;
}

static fr_status read_signature(struct reader *reader, struct flat_table table,
                                struct signature *signature) {
    signature->graph = flat_index(table, SIGNATURE_SUBGRAPH);
    const struct graph *graph = &reader->module->graphs[signature->graph];
    signature->name = tflite_text(reader, flat_string(table, SIGNATURE_KEY));
    signature->input_names = port_names(reader, flat_tables(table, SIGNATURE_INPUTS), graph,
                                        (struct values){graph->inputs, graph->input_count});
    signature->output_names = port_names(reader, flat_tables(table, SIGNATURE_OUTPUTS), graph,
                                         (struct values){graph->outputs, graph->output_count});
    if (!signature->name || !signature->input_names || !signature->output_names)
        return FR_ERROR_MEMORY;
    return flat_check(reader->cx, &reader->file, FR_OK);
}

fr_status tflite_read_signatures(struct reader *reader, struct flat_vector definitions) {
    struct module *module = reader->module;
    module->signatures =
        REGION_NEW(reader->cx, &module->region, struct signature, definitions.count + 1);
    if (!module->signatures)
        return FR_ERROR_MEMORY;
    module->signatures[0].name = "";
    module->signature_count = 1;
    bool main_is_named = false;
    for (size_t i = 0; i < definitions.count; i++) {
        struct signature signature = {0};
        TRY(read_signature(reader, flat_table_at(definitions, i), &signature));
        bool is_main = signature.graph == 0 && !main_is_named;
        module->signatures[is_main ? 0 : module->signature_count++] = signature;
        main_is_named |= is_main;
    }
    return FR_OK;
}
