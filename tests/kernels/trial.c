/* Building a trial's graph. */
#include "trial.h"

#include "ops/numbers.h"
#include "support/process.h"

int64_t between(struct trial *trial, int64_t low, int64_t high) {
    return low + random_below(&trial->seed, (uint32_t)(high - low + 1));
}

float uniform(struct trial *trial, float low, float high) {
    return low + (high - low) * (float)between(trial, 0, 1 << 24) * 0x1p-24F;
}

bool one_in(struct trial *trial, int64_t count) {
    return between(trial, 1, count) == 1;
}

int64_t awkward_size(struct trial *trial, int64_t most) {
    int64_t size = 0;
    switch (between(trial, 0, 3)) {
    case 0: size = between(trial, 1, 5); break;
    case 1: size = between(trial, 1, MIN(most, 70)); break;
    case 2:
        size = 8 * between(trial, 1, most / 8 + 1);
        size += between(trial, -1, 1);
        break;
    default: size = between(trial, 1, most);
    }
    return MIN(size, most);
}

void shrink(fr_shape *shape, int64_t most) {
    while (shape_product(shape, 0, shape->rank) > MAX(most, 1)) {
        int longest = 0;
        for (int axis = 1; axis < shape->rank; axis++)
            longest = shape->dims[axis] > shape->dims[longest] ? axis : longest;
        shape->dims[longest] = (shape->dims[longest] + 1) / 2;
    }
}

fr_type any_type(struct trial *trial) {
    static const fr_type types[] = {FR_FLOAT32, FR_FLOAT32, FR_INT8, FR_INT8, FR_UINT8, FR_INT16};
    return PICK(trial, types);
}

struct clamp any_clamp(struct trial *trial) {
    const struct clamp clamps[] = {NO_CLAMP, NO_CLAMP, {0, INFINITY},
                                   {0, 6},   {-1, 1},  {-INFINITY, 0.3F}};
    return PICK(trial, clamps);
}

struct scales quantize(struct trial *trial, struct value *value, int64_t count, int axis) {
    struct region *region = &trial->module.region;
    const struct scales arrays = {REGION_NEW(trial->cx, region, float, (size_t)count),
                                  REGION_NEW(trial->cx, region, int32_t, (size_t)count)};
    value->tensor.quantization =
        (fr_quantization){(int32_t)count, axis, arrays.scales, arrays.zero_points};
    return arrays;
}

struct value *add_result(struct trial *trial, fr_type type, float range) {
    struct value *value = NULL;
    assert_int_equal(graph_add_value(trial->cx, trial->graph, type, &value), FR_OK);
    assert_true(value->index < MAX_VALUES);
    if (type == FR_FLOAT32 || type == FR_INT32)
        return value;
    const int64_t low = type_lowest(type);
    const int64_t high = type_highest(type);
    const int64_t zero_points[] = {low, high, (low + high + 1) / 2, between(trial, low, high)};
    const struct scales arrays = quantize(trial, value, 1, 0);
    *arrays.scales = uniform(trial, 1.5F, 2.5F) * range / (float)(high - low);
    *arrays.zero_points = type == FR_INT16 ? 0 : (int32_t)PICK(trial, zero_points);
    return value;
}

/* Some integer tensors hold nothing but their type's extremes, on which a sum would saturate. */
static void fill(struct trial *trial, const struct tensor *tensor, float range) {
    const size_t count = tensor_count(tensor);
    if (tensor->type == FR_FLOAT32) {
        for (size_t i = 0; i < count; i++)
            ((float *)tensor->data)[i] = uniform(trial, -range, range);
        return;
    }
    int64_t low = tensor->type == FR_INT32 ? -(int64_t)range : type_lowest(tensor->type);
    int64_t high = tensor->type == FR_INT32 ? (int64_t)range : type_highest(tensor->type);
    const int64_t style = between(trial, 0, 11);
    low = style == 0 ? high : low;
    high = style == 1 ? low : high;
    for (size_t first = 0; first < count; first += RUN_LENGTH) {
        int64_t values[RUN_LENGTH];
        const size_t length = MIN(count - first, (size_t)RUN_LENGTH);
        for (size_t i = 0; i < length; i++)
            values[i] = style > 3 ? between(trial, low, high) : one_in(trial, 2) ? low : high;
        store_integers(tensor, first, 1, length, values);
    }
}

struct value *add_input(struct trial *trial, fr_type type, const fr_shape *shape, float range) {
    struct value *value = add_result(trial, type, range);
    value->tensor.shape = *shape;
    struct tensor tensor = value->tensor;
    tensor.data = region_bulk(trial->cx, &trial->module.region, tensor_bytes(&tensor));
    trial->elements[value->index] = tensor.data;
    fill(trial, &tensor, range);
    return value;
}

struct value *add_constant(struct trial *trial, fr_type type, const fr_shape *shape, float range) {
    struct value *value = add_result(trial, type, range);
    struct guarded *buffer = &trial->constants[value->index];
    value->tensor.shape = *shape;
    *buffer = guarded_allocate(tensor_bytes(&value->tensor),
                               one_in(trial, 3) ? GUARD_BEFORE : GUARD_AFTER);
    trial->elements[value->index] = value->tensor.data = buffer->data;
    fill(trial, &value->tensor, range);
    return value;
}

void *elements_of(const struct trial *trial, const struct value *value) {
    return trial->elements[value->index];
}

void add_special_numbers(struct trial *trial, const struct value *value, bool with_nan) {
    static const float specials[] = {NAN, INFINITY, -INFINITY};
    const int64_t count = (int64_t)tensor_count(&value->tensor);
    for (int i = 0; i < 3 && value->tensor.type == FR_FLOAT32; i++) {
        const float special = specials[between(trial, !with_nan, 2)];
        ((float *)elements_of(trial, value))[between(trial, 0, count - 1)] = special;
    }
}

struct value *add_node(struct trial *trial, const struct op *op, const void *attributes,
                       struct value *const *inputs, struct value *output) {
    struct node_spec spec = {.op = op,
                             .attributes = attributes,
                             .inputs = inputs,
                             .output_count = 1,
                             .outputs = &output};
    while (inputs[spec.input_count])
        spec.input_count++;
    if (graph_add_node(trial->cx, trial->graph, &spec, NULL) != FR_OK)
        fail_msg("trial %zu is no valid %s: %s", trial->number, op->name,
                 trial->cx->error->message);
    return output;
}
