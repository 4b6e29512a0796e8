#include "ops/operands.h"
#include "ops/spatial.h"

static const char *pool_name(const void *attributes) {
    switch (((const struct pool_attributes *)attributes)->kind) {
    case POOL_MAX: return "MaxPool";
    case POOL_AVERAGE: return "AveragePool";
    case POOL_L2: return "L2Pool";
    default: return "Pool";
    }
}

static fr_status check_pool(struct context *cx, const struct op_call *call) {
    const struct pool_attributes *attributes = call->attributes;
    const struct window *window = &attributes->window;
    TRY(check_choice(cx, "the kind of pooling", attributes->kind, POOL_KIND_COUNT));
    TRY(window_check(cx, window));
    TRY(clamp_check(cx, attributes->clamp));
    for (int axis = 0; axis < window->rank; axis++) {
        const int32_t taps = attributes->taps[axis];
        if (taps < 1)
            return FAIL(cx, FR_ERROR_MODEL, "the window has size %d, expected 1 or more",
                        (int)taps);
        if (window->dilations[axis] != 1 || window->pads_before[axis] >= taps ||
            window->pads_after[axis] >= taps)
            return FAIL(cx, FR_ERROR_UNSUPPORTED,
                        "the window is dilated, or no longer than the padding");
    }
    return check_input_and_output(cx, call, ALL_NUMBERS);
}

struct taps {
    int64_t sizes[MAX_SPATIAL_RANK];
};

static struct taps taps_of(const struct pool_attributes *attributes) {
    return (struct taps){{attributes->taps[0], attributes->taps[1], attributes->taps[2]}};
}

static fr_status infer_pool(struct context *cx, const struct op_call *call) {
    const struct pool_attributes *attributes = call->attributes;
    const int rank = attributes->window.rank + 2;
    TRY(check_rank(cx, call->inputs[0], "the input", rank, rank));
    call->outputs[0]->shape = call->inputs[0]->shape;
    return window_infer(cx, &attributes->window, &call->inputs[0]->shape, taps_of(attributes).sizes,
                        &call->outputs[0]->shape);
}

/* The most elements that a window holds. */
static size_t window_size(const struct op_call *call) {
    const struct pool_attributes *attributes = call->attributes;
    size_t size = 1;
    for (int axis = 0; axis < attributes->window.rank; axis++)
        size *= (size_t)MIN(attributes->taps[axis], call->inputs[0]->shape.dims[axis + 1]);
    return size;
}

struct pooling {
    const struct op_call *call;
    const struct pool_attributes *attributes;
    struct window_grid grid;
    size_t channels;
};

/* A run of channels of one output pixel. */
struct pool_run {
    const struct pooling *pooling;
    size_t first;
    size_t count;
    size_t pixels_seen;
    double results[RUN_LENGTH];
};

static void add_pixel(void *argument, size_t pixel, size_t tap) {
    (void)tap;
    struct pool_run *run = argument;
    const struct pooling *pooling = run->pooling;
    const enum pool_kind kind = pooling->attributes->kind;
    double numbers[RUN_LENGTH];
    load_numbers(pooling->call->inputs[0], pixel * pooling->channels + run->first, 1, run->count,
                 numbers);
    for (size_t i = 0; i < run->count; i++) {
        if (kind == POOL_MAX)
            run->results[i] = run->pixels_seen ? MAX(numbers[i], run->results[i]) : numbers[i];
        else
            run->results[i] += kind == POOL_L2 ? numbers[i] * numbers[i] : numbers[i];
    }
    run->pixels_seen++;
}

static void pool_run(const void *argument, size_t pixel, size_t first, size_t count) {
    const struct pooling *pooling = argument;
    const struct pool_attributes *attributes = pooling->attributes;
    struct pool_run run = {.pooling = pooling, .first = first, .count = count};
    window_visit(pooling->call->team, &pooling->grid, pixel, 2 * count + 16, add_pixel, &run);
    const double divisor = attributes->kind == POOL_MAX ? 1 : (double)run.pixels_seen;
    for (size_t i = 0; i < count; i++) {
        const double result = run.results[i] / divisor;
        run.results[i] = clamp_number(attributes->kind == POOL_L2 ? sqrt(result) : result,
                                      attributes->clamp.low, attributes->clamp.high);
    }
    store_numbers(pooling->call->outputs[0], pixel * pooling->channels + first, 1, count,
                  run.results);
}

static fr_status compute_pool(struct context *cx, const struct op_call *call) {
    (void)cx;
    const struct pool_attributes *attributes = call->attributes;
    const fr_shape *input = &call->inputs[0]->shape;
    const struct pooling pooling = {
        call, attributes, window_grid(&attributes->window, input, taps_of(attributes).sizes),
        (size_t)input->dims[input->rank - 1]};
    for_each_run(call->team, tensor_count(call->outputs[0]) / pooling.channels, pooling.channels,
                 2 * window_size(call) + 4, pool_run, &pooling);
    return FR_OK;
}

static uint64_t pool_operations(const struct op_call *call) {
    return size_multiply(tensor_count(call->outputs[0]), window_size(call));
}

const struct op op_pool = {
    .name = "Pool",
    .member_name = pool_name,
    .attribute_bytes = sizeof(struct pool_attributes),
    .min_inputs = 1,
    .max_inputs = 1,
    .min_outputs = 1,
    .max_outputs = 1,
    .flags = OP_ANY_SIGNEDNESS,
    .check = check_pool,
    .infer = infer_pool,
    .compute = compute_pool,
    .operations = pool_operations,
};
