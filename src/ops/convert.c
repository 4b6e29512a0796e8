#include "ops/copy.h"
#include "ops/elementwise.h"
#include "ops/operands.h"

static fr_status check_convertible(struct context *cx, const struct tensor *tensor,
                                   const char *role) {
    return tensor_quantized(tensor) ? check_quantization(cx, tensor, role)
                                    : check_numbers(cx, tensor, role, ALL_NUMBERS);
}

static fr_status check_convert(struct context *cx, const struct op_call *call) {
    TRY(check_convertible(cx, call->inputs[0], "the input"));
    return check_convertible(cx, call->outputs[0], "the output");
}

static void widen_float16(const void *argument, size_t begin, size_t end, size_t lane) {
    (void)lane;
    const struct op_call *call = argument;
    const uint16_t *from = call->inputs[0]->data;
    float *to = call->outputs[0]->data;
    for (size_t i = begin; i < end; i++)
        to[i] = float16_value(from[i]);
}

static void flip_signedness(const void *argument, size_t begin, size_t end, size_t lane) {
    (void)lane;
    const struct op_call *call = argument;
    const uint8_t *from = call->inputs[0]->data;
    uint8_t *to = call->outputs[0]->data;
    for (size_t i = begin; i < end; i++)
        to[i] = from[i] ^ 0x80;
}

/* Whether the same numbers are stored 128 higher in `high` than in `low`. */
static bool differ_in_signedness(const struct tensor *low, const struct tensor *high) {
    const fr_quantization *a = &low->quantization;
    const fr_quantization *b = &high->quantization;
    if (low->type != FR_INT8 || high->type != FR_UINT8 || a->count == 0 || a->count != b->count ||
        (a->count > 1 && a->axis != b->axis))
        return false;
    for (int32_t i = 0; i < a->count; i++)
        if (a->scales[i] != b->scales[i] || a->zero_points[i] + 128 != b->zero_points[i])
            return false;
    return true;
}

static void convert_run(const void *argument, size_t row, size_t first, size_t count) {
    (void)row;
    const struct op_call *call = argument;
    const struct tensor *input = call->inputs[0];
    const struct tensor *output = call->outputs[0];
    double numbers[RUN_LENGTH];
    load_numbers(input, first, 1, count, numbers);
    if (input->type == FR_FLOAT32 && output->quantization.count == 1 &&
        fr_type_size(output->type) <= 2) {
        /* Scaled pixels often fall on ties, where only the same arithmetic gives the same step. */
        const float scale = output->quantization.scales[0];
        const float inverse = 1 / scale;
        for (size_t i = 0; i < count; i++)
            numbers[i] = (double)((float)numbers[i] * inverse) * scale;
    }
    store_numbers(output, first, 1, count, numbers);
}

static fr_status compute_convert(struct context *cx, const struct op_call *call) {
    (void)cx;
    const struct tensor *input = call->inputs[0];
    const struct tensor *output = call->outputs[0];
    const size_t count = tensor_count(input);
    if (tensor_same_encoding(input, output))
        copy_tensor(call->team, output, input);
    else if (input->type == FR_FLOAT16 && output->type == FR_FLOAT32)
        parallel_for(call->team, count, grain_for_cost(1), widen_float16, call);
    else if (differ_in_signedness(input, output) || differ_in_signedness(output, input))
        parallel_for(call->team, count, 4 * grain_for_cost(1), flip_signedness, call);
    else
        for_each_run(call->team, 1, count, 4, convert_run, call);
    return FR_OK;
}

static void cast_run(const void *argument, size_t row, size_t first, size_t count) {
    (void)row;
    const struct op_call *call = argument;
    const struct tensor *input = call->inputs[0];
    const struct tensor *output = call->outputs[0];
    const bool to_integer = type_is_integer(output->type);
    if (to_integer && type_is_integer(input->type)) {
        int64_t values[RUN_LENGTH];
        load_integers(input, first, 1, count, values);
        store_integers(output, first, 1, count, values);
        return;
    }
    double values[RUN_LENGTH];
    load_stored(input, first, 1, count, values);
    for (size_t i = 0; i < count && to_integer; i++)
        values[i] = trunc(values[i]);
    store_stored(output, first, 1, count, values);
}

static fr_status compute_cast(struct context *cx, const struct op_call *call) {
    (void)cx;
    if (call->inputs[0]->type == call->outputs[0]->type)
        copy_tensor(call->team, call->outputs[0], call->inputs[0]);
    else
        for_each_run(call->team, 1, tensor_count(call->inputs[0]), 2, cast_run, call);
    return FR_OK;
}

static fr_status check_complex_part(struct context *cx, const struct op_call *call) {
    TRY(check_type(cx, call->inputs[0], "the input", FR_COMPLEX64));
    return check_type(cx, call->outputs[0], "the output", FR_FLOAT32);
}

static void complex_part_run(const void *argument, size_t row, size_t first, size_t count) {
    (void)row;
    const struct op_call *call = argument;
    const struct complex_part_attributes *attributes = call->attributes;
    const float *parts = call->inputs[0]->data;
    float *results = call->outputs[0]->data;
    for (size_t i = first; i < first + count; i++) {
        const double real = parts[2 * i];
        const double imaginary = parts[2 * i + 1];
        results[i] =
            (float)(attributes->magnitude ? sqrt(real * real + imaginary * imaginary) : imaginary);
    }
}

static fr_status compute_complex_part(struct context *cx, const struct op_call *call) {
    (void)cx;
    for_each_run(call->team, 1, tensor_count(call->inputs[0]), 4, complex_part_run, call);
    return FR_OK;
}

const struct op op_convert = {
    .name = "Convert",
    .min_inputs = 1,
    .max_inputs = 1,
    .min_outputs = 1,
    .max_outputs = 1,
    .flags = OP_ANY_SIGNEDNESS,
    .check = check_convert,
    .infer = infer_same_shape,
    .compute = compute_convert,
    .operations = count_output_elements,
};

const struct op op_cast = {
    .name = "Cast",
    .min_inputs = 1,
    .max_inputs = 1,
    .min_outputs = 1,
    .max_outputs = 1,
    .infer = infer_same_shape,
    .compute = compute_cast,
    .operations = count_output_elements,
};

const struct op op_complex_part = {
    .name = "ComplexPart",
    .attribute_bytes = sizeof(struct complex_part_attributes),
    .min_inputs = 1,
    .max_inputs = 1,
    .min_outputs = 1,
    .max_outputs = 1,
    .check = check_complex_part,
    .infer = infer_same_shape,
    .compute = compute_complex_part,
    .operations = count_output_elements,
};
