/* Makes each output a value of its own that an ordinary node writes, so that a run can put it in
 * any buffer. */
#include "ops/movement.h"
#include "passes/passes.h"

static fr_status add_copy(struct context *cx, struct graph *graph, struct value **output) {
    struct value *source = *output;
    TRY(graph_add_value(cx, graph, source->tensor.type, output));
    struct value *copy = *output;
    copy->tensor.quantization = source->tensor.quantization;
    copy->stated_shape = source->stated_shape;
    copy->name = source->name;
    copy->source_index = source->source_index;
    copy->annotations = source->annotations;
    struct node_spec spec = {.op = &op_identity,
                             .input_count = 1,
                             .inputs = &source,
                             .output_count = 1,
                             .outputs = output,
                             .origin = {source->name, "output", -1}};
    return graph_add_node(cx, graph, &spec, NULL);
}

fr_status separate_outputs(struct context *cx, const struct pass_input *input) {
    struct graph *graph = input->graph;
    /* `use_count` now counts the outputs that a value has become. */
    for (size_t i = 0; i < graph->output_count; i++)
        graph->outputs[i]->use_count = 0;
    for (size_t i = 0; i < graph->output_count; i++) {
        struct value *output = graph->outputs[i];
        if (!output->producer || !output->producer->op->compute || output->use_count++)
            TRY(add_copy(cx, graph, &graph->outputs[i]));
    }
    return FR_OK;
}
