/* The device that runs every operator's plain reference. */
#include "devices/device.h"

size_t reference_prepare(const struct op *op, const struct kernel_call *call) {
    return op->scratch_bytes ? op->scratch_bytes(call->nodes) : 0;
}

fr_status reference_run(struct context *cx, const struct op *op, const struct kernel_call *call) {
    struct op_call node = call->nodes[0];
    node.team = call->team;
    node.scratch = call->scratch;
    return op->compute(cx, &node);
}

static size_t prepare(const struct kernel_call *call) {
    return reference_prepare(call->parameters, call);
}

static fr_status run(struct context *cx, const struct kernel_call *call) {
    return reference_run(cx, call->parameters, call);
}

static const struct kernel kernel = {.name = "reference", .prepare = prepare, .run = run};

struct step reference_step(const struct node *node) {
    return (struct step){
        .kernel = &kernel, .parameters = node->op, .node_count = 1, .nodes = {node}};
}

static fr_status lower(const struct lowering *lowering, struct step *step) {
    (void)lowering;
    (void)step;
    return FR_OK;
}

const struct device device_reference = {.name = "REFERENCE", .is_plain = true, .lower = lower};
