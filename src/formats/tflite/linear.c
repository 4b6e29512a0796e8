/* Convolutions and matrix products. */
#include "ops/linear.h"
#include "formats/tflite/translate.h"
#include "ops/movement.h"

/* Weights and biases of half width may meet a float32 input directly. */
static struct value *widened(struct translation *t, struct value *x, struct value *parameter) {
    bool is_narrow = parameter && type_is_float(parameter->tensor.type);
    return is_narrow && x->tensor.type == FR_FLOAT32 ? emit_as_float(t->e, parameter) : parameter;
}

bool is_hybrid(const struct value *x, const struct value *weights) {
    return x->tensor.type == FR_FLOAT32 && type_is_integer(weights->tensor.type);
}

struct value *weights_for(struct translation *t, struct value *x, struct value *weights) {
    const fr_quantization *quantization = &weights->tensor.quantization;
    if (!is_hybrid(x, weights) || weights->tensor.type != FR_UINT8)
        return widened(t, x, weights);
    /* The first dynamic-range models called their symmetric int8 weights uint8. */
    struct value *as_signed = emit_value(t->e, FR_INT8);
    const int32_t *zeros = emit_array(t->e, (size_t)quantization->count, sizeof(int32_t));
    if (zeros) {
        as_signed->tensor.quantization = *quantization;
        as_signed->tensor.quantization.zero_points = zeros;
    }
    return emit(t->e, &op_cast, NULL, VALUES(weights), as_signed);
}

static struct value *bias_for(struct translation *t, struct value *x, size_t index) {
    struct value *bias = widened(t, x, optional_operand(t, index));
    if (!bias || bias->tensor.shape.rank == 1)
        return bias;
    return emit_reshape(t->e, bias, INTEGERS(-1));
}

/* XNNPACK, LiteRT's default, rounds asymmetrically whatever the options say. What it declines goes
 * to kernels that have a choice, and `otherwise` is what those choose. */
static enum input_rounding rounding_for(const struct value *x, const struct value *stored_weights,
                                        bool otherwise_asymmetric) {
    if (!is_hybrid(x, stored_weights))
        return ROUND_INPUT_NONE;
    return stored_weights->tensor.type != FR_UINT8 || otherwise_asymmetric ? ROUND_INPUT_ASYMMETRIC
                                                                           : ROUND_INPUT_SYMMETRIC;
}

static struct conv_attributes planar_conv(struct translation *t, size_t activation_slot) {
    struct conv_attributes attributes = {.window = planar_window(t), .groups = 1};
    attributes.clamp = fused_clamp(t, activation_slot);
    return attributes;
}

static void read_dilations(struct translation *t, size_t width_slot, struct window *window) {
    window->dilations[window->rank - 1] = flat_int(t->options, width_slot, 1);
    window->dilations[window->rank - 2] = flat_int(t->options, width_slot + 1, 1);
}

static void emit_conv(struct translation *t, struct conv_attributes *attributes,
                      struct value *weights) {
    struct value *x = t->inputs[0];
    attributes->input_rounding = rounding_for(x, t->inputs[1], false);
    emit(t->e, &op_conv, attributes, VALUES(x, weights, bias_for(t, x, 2)), t->outputs[0]);
}

static int32_t quotient_or_one(int64_t dividend, int64_t divisor) {
    return dividend > 0 && divisor > 0 && dividend % divisor == 0 ? (int32_t)(dividend / divisor)
                                                                  : 1;
}

static bool is_pointwise(const struct translation *t, const struct conv_attributes *attributes) {
    const int32_t *strides = attributes->window.strides;
    return attributes->groups == 1 && strides[0] == 1 && strides[1] == 1 &&
           operand_rank(t, 1) == 4 && operand_dimension(t, 1, 1) == 1 &&
           operand_dimension(t, 1, 2) == 1;
}

/* XNNPACK runs it as a matrix product, and so rounds each pixel by its own range. */
static void hybrid_pointwise(struct translation *t, struct clamp clamp) {
    struct value *x = t->inputs[0];
    struct value *axes = emit_integers(t->e, INTEGERS(1, 2));
    struct value *weights = emit(t->e, &op_squeeze, NULL, VALUES(t->inputs[1], axes), NULL);
    struct matmul_attributes attributes = {false, true, ROUND_INPUT_ASYMMETRIC, clamp};
    emit(t->e, &op_matmul, &attributes, VALUES(x, weights, bias_for(t, x, 2)), t->outputs[0]);
}

static void conv_2d(struct translation *t) {
    enum { ACTIVATION = 3, DILATION_W };
    struct conv_attributes attributes = planar_conv(t, ACTIVATION);
    read_dilations(t, DILATION_W, &attributes.window);
    attributes.groups = quotient_or_one(operand_dimension(t, 0, -1), operand_dimension(t, 1, -1));
    if (rounding_for(t->inputs[0], t->inputs[1], false) == ROUND_INPUT_ASYMMETRIC &&
        is_pointwise(t, &attributes))
        hybrid_pointwise(t, attributes.clamp);
    else
        emit_conv(t, &attributes, weights_for(t, t->inputs[0], t->inputs[1]));
}

static void depthwise_conv_2d(struct translation *t) {
    enum { DEPTH_MULTIPLIER = 3, ACTIVATION, DILATION_W };
    struct conv_attributes attributes = planar_conv(t, ACTIVATION);
    read_dilations(t, DILATION_W, &attributes.window);
    /* Some converters wrote a wrong multiplier, so it is the last resort. */
    int64_t channels = operand_dimension(t, 0, -1);
    int32_t multiplier = flat_int(t->options, DEPTH_MULTIPLIER, 0);
    attributes.groups =
        channels > 0 ? (int32_t)channels
                     : quotient_or_one(operand_dimension(t, 1, -1), multiplier ? multiplier : 1);
    struct value *weights = weights_for(t, t->inputs[0], t->inputs[1]);
    emit_conv(t, &attributes, emit_transpose(t->e, weights, INTEGERS(3, 1, 2, 0)));
}

static struct conv_attributes volume_conv(struct translation *t) {
    enum { STRIDE_D = 1, STRIDE_W, STRIDE_H, ACTIVATION, DILATION_D, DILATION_W };
    struct conv_attributes attributes = planar_conv(t, ACTIVATION);
    struct window *window = &attributes.window;
    window->rank = 3;
    window->strides[0] = flat_int(t->options, STRIDE_D, 0);
    window->strides[1] = flat_int(t->options, STRIDE_H, 0);
    window->strides[2] = flat_int(t->options, STRIDE_W, 0);
    window->dilations[0] = flat_int(t->options, DILATION_D, 1);
    read_dilations(t, DILATION_W, window);
    return attributes;
}

/* Its weights are [D, H, W, input, output]. */
static void conv_3d(struct translation *t) {
    struct conv_attributes attributes = volume_conv(t);
    struct value *weights = weights_for(t, t->inputs[0], t->inputs[1]);
    emit_conv(t, &attributes, emit_transpose(t->e, weights, INTEGERS(4, 0, 1, 2, 3)));
}

/* The inputs are (output shape, weights, data, optional bias). */
static void emit_conv_transpose(struct translation *t, struct conv_attributes *attributes,
                                struct value *weights) {
    struct value *x = t->inputs[2];
    attributes->input_rounding = rounding_for(x, t->inputs[1], false);
    emit(t->e, &op_conv_transpose, attributes, VALUES(x, weights, bias_for(t, x, 3), t->inputs[0]),
         t->outputs[0]);
}

static void transpose_conv(struct translation *t) {
    enum { ACTIVATION = 3 };
    struct conv_attributes attributes = planar_conv(t, ACTIVATION);
    emit_conv_transpose(t, &attributes, weights_for(t, t->inputs[2], t->inputs[1]));
}

/* Its weights are [D, H, W, output, input]. */
static void conv_3d_transpose(struct translation *t) {
    struct conv_attributes attributes = volume_conv(t);
    struct value *weights = weights_for(t, t->inputs[2], t->inputs[1]);
    emit_conv_transpose(t, &attributes, emit_transpose(t->e, weights, INTEGERS(3, 0, 1, 2, 4)));
}

/* Gives x as a matrix whose rows are as long as those of the weights. */
static struct value *as_rows(struct emitter *e, struct value *x, struct value *weights) {
    const fr_shape *shape = &x->tensor.shape;
    const fr_shape *weights_shape = &weights->tensor.shape;
    if (shape->rank == 2 && weights_shape->rank == 2 && dim_known(shape->dims[1]) &&
        shape->dims[1] == weights_shape->dims[1])
        return x;
    if (value_is_constant(weights) && weights_shape->rank == 2)
        return emit_reshape(e, x, INTEGERS(-1, (int32_t)weights_shape->dims[1]));
    struct values dims = VALUES(emit_integers(e, INTEGERS(-1)), emit_dimension(e, weights, -1));
    return emit(e, &op_reshape, NULL, VALUES(x, emit_concat(e, dims, 0, NULL)), NULL);
}

static void fully_connected(struct translation *t) {
    enum { ACTIVATION, WEIGHTS_FORMAT, KEEP_NUM_DIMS, ASYMMETRIC };
    struct emitter *e = t->e;
    if (flat_byte(t->options, WEIGHTS_FORMAT, 0) != 0)
        EMIT_FAIL(e, FR_ERROR_UNSUPPORTED, "its weights are shuffled for one ARM kernel");
    else if (t->output_count != 1)
        EMIT_FAIL(e, FR_ERROR_MODEL, "it has %zu outputs, expected 1", t->output_count);
    else if (t->inputs[1]->tensor.shape.rank >= 0 && operand_rank(t, 1) != 2)
        EMIT_FAIL(e, FR_ERROR_SHAPE, "the weights have rank %d, expected 2", operand_rank(t, 1));
    if (e->status != FR_OK)
        return;

    struct value *x = t->inputs[0];
    struct value *weights = weights_for(t, x, t->inputs[1]);
    struct matmul_attributes attributes = {
        .transpose_b = true,
        .input_rounding = rounding_for(x, t->inputs[1], flat_bool(t->options, ASYMMETRIC)),
        .clamp = fused_clamp(t, ACTIVATION),
    };
    bool keeps_dims = flat_bool(t->options, KEEP_NUM_DIMS);
    bool is_vector = keeps_dims && operand_rank(t, 0) == 1;
    if (!keeps_dims || is_vector)
        x = as_rows(e, x, t->inputs[1]);
    struct value *product = emit(e, &op_matmul, &attributes, VALUES(x, weights, bias_for(t, x, 2)),
                                 is_vector ? emit_value_like(e, t->outputs[0]) : t->outputs[0]);
    if (is_vector)
        emit(e, &op_squeeze, NULL, VALUES(product, emit_integers(e, INTEGERS(0))), t->outputs[0]);
}

static void batch_matmul(struct translation *t) {
    enum { ADJOINT_X, ADJOINT_Y };
    struct value *a = t->inputs[0];
    struct value *b = weights_for(t, a, t->inputs[1]);
    struct matmul_attributes attributes = {
        .transpose_a = flat_bool(t->options, ADJOINT_X),
        .transpose_b = flat_bool(t->options, ADJOINT_Y),
        .input_rounding = rounding_for(a, t->inputs[1], false),
        .clamp = NO_CLAMP,
    };
    if (a->tensor.type != FR_INT8 || t->outputs[0]->tensor.type != FR_INT32) {
        emit(t->e, &op_matmul, &attributes, VALUES(a, b), t->outputs[0]);
        return;
    }
    /* It gives the sums of the stored values, which float32 holds exactly up to 2^24. */
    a = emit_stored(t->e, a);
    struct value *sums = emit(t->e, &op_matmul, &attributes, VALUES(a, emit_stored(t->e, b)), NULL);
    emit(t->e, &op_cast, NULL, VALUES(sums), t->outputs[0]);
}

static const struct builtin builtins[] = {
    {"BATCH_MATMUL", batch_matmul, 2, 1, 101, 0},
    {"CONV_2D", conv_2d, 2, 1, 1, 0},
    {"CONV_3D", conv_3d, 2, 1, 106, 0},
    {"CONV_3D_TRANSPOSE", conv_3d_transpose, 3, 1, 106, 0},
    {"DEPTHWISE_CONV_2D", depthwise_conv_2d, 2, 1, 2, 0},
    {"FULLY_CONNECTED", fully_connected, 2, ANY_OUTPUTS, 8, 0},
    {"TRANSPOSE_CONV", transpose_conv, 3, 1, 49, 0},
};

const struct builtin_family tflite_linear = {builtins, COUNT_OF(builtins)};
