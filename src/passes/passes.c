#include "passes/passes.h"

#include "ops/elementwise.h"

static const struct pass {
    pass_function *run;
    bool essential;
} passes[] = {
    {drop_dead_nodes, true},   {store_signed, false},    {fold_constants, true},
    {fuse_padding, false},     {drop_dead_nodes, false}, {fuse_activations, false},
    {compute_in_float, false}, {fold_constants, false},  {merge_conversions, false},
    {drop_dead_nodes, true},   {separate_outputs, true},
};

fr_status module_simplify(struct context *cx, struct module *module, struct team *team,
                          bool plain) {
    for (size_t i = 0; i < module->graph_count; i++) {
        struct pass_input input = {&module->graphs[i], team};
        TRY(graph_verify(cx, input.graph));
        for (size_t j = 0; j < COUNT_OF(passes); j++) {
            if (passes[j].essential || !plain) {
                TRY(passes[j].run(cx, &input));
                TRY(graph_verify(cx, input.graph));
            }
        }
    }
    return FR_OK;
}

fr_status add_conversion(struct context *cx, struct graph *graph, struct value *from,
                         struct value *to, const struct node *reason, struct node *before) {
    struct node_spec spec = {.op = &op_convert,
                             .input_count = 1,
                             .inputs = &from,
                             .output_count = 1,
                             .outputs = &to,
                             .origin = reason->origin,
                             .before = before};
    return graph_add_node(cx, graph, &spec, NULL);
}
