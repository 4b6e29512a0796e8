/* Softmax along the last axis. */
#include "devices/cpu/lower/lower.h"
#include "ops/operands.h"
#include "ops/reduction.h"

/* A longer row could not be stopped soon enough. */
enum { MAX_LENGTH = 1 << 19 };

struct plan {
    size_t length; /* 0 leaves the work to the reference */
    size_t lane_bytes;
};

static size_t prepare(const struct kernel_call *call) {
    const struct softmax_attributes *attributes = call->nodes->attributes;
    const fr_shape *shape = &call->nodes->inputs[0]->shape;
    int axis = axis_from_first(attributes->axis, shape->rank);
    struct plan *plan = call->plan;
    *plan = (struct plan){0};
    if (shape_product(shape, axis + 1, shape->rank) != 1 || shape->dims[axis] > MAX_LENGTH)
        return reference_prepare(&op_softmax, call);
    plan->length = (size_t)shape->dims[axis];
    lay_out(&plan->lane_bytes, plan->length, sizeof(float));
    return plan->lane_bytes * team_width(call->team);
}

static void compute_rows(const void *argument, size_t begin, size_t end, size_t lane) {
    const struct kernel_call *call = argument;
    const struct float_parameters *parameters = call->parameters;
    const struct softmax_attributes *attributes = call->nodes->attributes;
    const struct plan *plan = call->plan;
    const struct isa *isa = parameters->isa;
    float *row = (float *)((char *)call->scratch + lane * plan->lane_bytes);
    void *output = call->nodes->outputs[0]->data;
    for (size_t first = begin * plan->length; first < end * plan->length; first += plan->length) {
        const float *x = read_floats(isa, &parameters->inputs[0], call->nodes->inputs[0]->data,
                                     first, plan->length, row);
        float *result = floats_for(&parameters->output, output, first, row);
        isa->softmax(attributes->beta, attributes->logarithm, x, result, plan->length);
        write_floats(isa, &parameters->output, output, first, plan->length, result);
    }
}

static fr_status run(struct context *cx, const struct kernel_call *call) {
    const struct plan *plan = call->plan;
    if (!plan->length)
        return reference_run(cx, &op_softmax, call);
    parallel_for(call->team, tensor_count(call->nodes->outputs[0]) / plan->length,
                 grain_for_vectors(2 * plan->length + 100), compute_rows, call);
    return FR_OK;
}

static const struct kernel softmax = {"softmax", sizeof(struct plan), prepare, run, false};

fr_status lower_softmax(const struct lowering *lowering, struct step *step) {
    const struct softmax_attributes *attributes = step->nodes[0]->attributes;
    return attributes->beta > 0 ? use_float_kernel(lowering, step, &softmax, 1) : FR_OK;
}
