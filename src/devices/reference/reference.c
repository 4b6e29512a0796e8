/* The device that runs every operator's plain reference. */
#include "devices/device.h"

static size_t prepare(const struct kernel_call *call) {
    const struct op *op = call->parameters;
    return op->scratch_bytes ? op->scratch_bytes(call->nodes) : 0;
}

static fr_status run(struct context *cx, const struct kernel_call *call) {
    const struct op *op = call->parameters;
    struct op_call node = call->nodes[0];
    node.team = call->team;
    node.scratch = call->scratch;
    return op->compute(cx, &node);
}

static const struct kernel kernel = {.name = "reference", .prepare = prepare, .run = run};

struct step reference_step(const struct node *node) {
    return (struct step){.kernel = &kernel, .parameters = node->op, .node_count = 1, .nodes = {node}};
}

static fr_status lower(const struct lowering *lowering, struct step *step) {
    (void)lowering;
    (void)step;
    return FR_OK;
}

const struct device device_reference = {.name = "REFERENCE", .is_plain = true, .lower = lower};
