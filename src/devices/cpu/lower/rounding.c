/* Rounding a hybrid layer's input to int8. */
#include "devices/cpu/lower/layer.h"

struct rounded_input plan_rounding(const struct tensor *input, size_t blocks, bool as_floats,
                                   size_t *scratch_bytes) {
    size_t count = tensor_count(input);
    struct rounded_input plan = {blocks, count / blocks, .as_floats = as_floats};
    plan.ranges_offset = lay_out(scratch_bytes, blocks, sizeof(struct input_range));
    plan.values_offset = lay_out(scratch_bytes, count, as_floats ? sizeof(float) : 1);
    return plan;
}

struct rounding {
    const struct kernel_call *call;
    const struct isa *isa;
    enum input_rounding kind;
    const struct rounded_input *plan;
};

static float extreme(const struct isa *isa, enum fold_kind kind, const float *x, size_t count) {
    float result = 0;
    isa->fold(&(struct fold){kind, ELEMENT_FLOAT, x, 1, count, 1, 1, 0, &result});
    return result;
}

static void round_block(const struct rounding *rounding, size_t block) {
    enum { PART = 8 * CHUNK };
    const struct isa *isa = rounding->isa;
    const struct rounded_input *plan = rounding->plan;
    struct team *team = rounding->call->team;
    const float *x = rounding->call->nodes->inputs[0]->data;
    char *scratch = rounding->call->scratch;
    const size_t begin = block * plan->block_elements;
    const size_t end = begin + plan->block_elements;

    float lowest = 0;
    float highest = 0;
    for (size_t first = begin; first < end && (first == begin || !team_stopped(team)); first += PART) {
        size_t count = MIN(end - first, (size_t)PART);
        float part_lowest = extreme(isa, FOLD_MIN, x + first, count);
        float part_highest = extreme(isa, FOLD_MAX, x + first, count);
        lowest = MIN(part_lowest, lowest);
        highest = MAX(part_highest, highest);
    }
    const struct input_range range = input_range(rounding->kind, lowest, highest);
    ((struct input_range *)(scratch + plan->ranges_offset))[block] = range;

    const struct encoding encoding = {ELEMENT_INT8, 1, range.scale, 1 / range.scale,
                                      range.zero_point};
    char *values = scratch + plan->values_offset;
    int8_t part[PART];
    for (size_t first = begin; first < end && (first == begin || !team_stopped(team)); first += PART) {
        size_t count = MIN(end - first, (size_t)PART);
        isa->encode(&encoding, x + first, plan->as_floats ? part : (int8_t *)values + first, count);
        if (plan->as_floats)
            isa->decode(&encoding, part, (float *)values + first, count);
    }
}

static void round_blocks(const void *argument, size_t begin, size_t end, size_t lane) {
    (void)lane;
    for (size_t block = begin; block < end; block++)
        round_block(argument, block);
}

void round_input(const struct kernel_call *call, const struct isa *isa,
                 enum input_rounding rounding, const struct rounded_input *plan) {
    parallel_for(call->team, plan->blocks, grain_for_vectors(plan->block_elements + 100),
                 round_blocks, &(struct rounding){call, isa, rounding, plan});
}
