/* Builtins on single elements. */
#include "formats/tflite/translate.h"
#include "ops/movement.h"

static void apply_unary(struct translation *t, struct unary_attributes attributes) {
    emit(t->e, &op_unary, &attributes, VALUES(t->inputs[0]), t->outputs[0]);
}

static void unary(struct translation *t) {
    apply_unary(t, (struct unary_attributes){.kind = (enum unary_kind)t->variant});
}

static void activation(struct translation *t) {
    apply_unary(t, activation_function(t, t->variant));
}

static void relu_0_to_1(struct translation *t) {
    apply_unary(t, (struct unary_attributes){UNARY_CLAMP, 0, 1});
}

static void leaky_relu(struct translation *t) {
    apply_unary(t, (struct unary_attributes){UNARY_LEAKY_RELU, .alpha = flat_float(t->options, 0)});
}

static void elu(struct translation *t) {
    apply_unary(t, (struct unary_attributes){UNARY_ELU, .alpha = 1});
}

static void gelu(struct translation *t) {
    bool approximate = flat_bool(t->options, 0);
    apply_unary(t, (struct unary_attributes){.kind = approximate ? UNARY_GELU_TANH : UNARY_GELU});
}

static void convert(struct translation *t) {
    emit(t->e, &op_convert, NULL, VALUES(t->inputs[0]), t->outputs[0]);
}

static void cast(struct translation *t) {
    emit(t->e, &op_cast, NULL, VALUES(t->inputs[0]), t->outputs[0]);
}

static bool is_real(const struct tensor *tensor) {
    return type_is_float(tensor->type) || tensor_quantized(tensor);
}

/* As when 16-bit activations meet 8-bit slopes, or a product is narrower than its factors. */
static bool mixes_encodings(const struct tensor *a, const struct tensor *b,
                            const struct tensor *output) {
    return is_real(a) && is_real(b) && is_real(output) &&
           (a->type != b->type || a->type != output->type || b->quantization.count > 1);
}

/* Only the arithmetic ones have options, and those start with the activation. */
static void apply_binary(struct translation *t, struct value *a, struct value *b) {
    struct binary_attributes attributes = {(enum binary_kind)t->variant, fused_clamp(t, 0)};
    struct value *output = t->outputs[0];
    if (!mixes_encodings(&a->tensor, &b->tensor, &output->tensor)) {
        emit(t->e, &op_binary, &attributes, VALUES(a, b), output);
        return;
    }
    a = emit_as_float(t->e, a);
    struct value *result =
        emit(t->e, &op_binary, &attributes, VALUES(a, emit_as_float(t->e, b)), NULL);
    emit(t->e, &op_convert, NULL, VALUES(result), output);
}

static void binary(struct translation *t) {
    apply_binary(t, t->inputs[0], t->inputs[1]);
}

static void swapped_binary(struct translation *t) {
    apply_binary(t, t->inputs[1], t->inputs[0]);
}

static void add_n(struct translation *t) {
    struct values terms = all_inputs(t);
    struct value *sum = t->inputs[0];
    for (size_t i = 1; i < terms.count; i++)
        sum = emit(t->e, &op_binary, &(struct binary_attributes){BINARY_ADD, NO_CLAMP},
                   VALUES(sum, terms.items[i]), i + 1 == terms.count ? t->outputs[0] : NULL);
    if (terms.count == 1)
        emit_moved(t->e, &op_identity, NULL, terms, t->outputs[0]);
}

static const struct builtin builtins[] = {
    {"ABS", unary, 1, 1, 0, UNARY_ABS},
    {"CEIL", unary, 1, 1, 0, UNARY_CEIL},
    {"COS", unary, 1, 1, 0, UNARY_COS},
    {"EXP", unary, 1, 1, 0, UNARY_EXP},
    {"FLOOR", unary, 1, 1, 0, UNARY_FLOOR},
    {"HARD_SWISH", unary, 1, 1, 0, UNARY_HARD_SWISH},
    {"LOG", unary, 1, 1, 0, UNARY_LOG},
    {"LOGICAL_NOT", unary, 1, 1, 0, UNARY_NOT},
    {"LOGISTIC", unary, 1, 1, 0, UNARY_SIGMOID},
    {"NEG", unary, 1, 1, 0, UNARY_NEG},
    {"ROUND", unary, 1, 1, 0, UNARY_ROUND},
    {"RSQRT", unary, 1, 1, 0, UNARY_RSQRT},
    {"SIGN", unary, 1, 1, 0, UNARY_SIGN},
    {"SIN", unary, 1, 1, 0, UNARY_SIN},
    {"SQRT", unary, 1, 1, 0, UNARY_SQRT},
    {"SQUARE", unary, 1, 1, 0, UNARY_SQUARE},
    {"TANH", unary, 1, 1, 0, UNARY_TANH},
    {"RELU", activation, 1, 1, 0, ACTIVATION_RELU},
    {"RELU6", activation, 1, 1, 0, ACTIVATION_RELU6},
    {"RELU_N1_TO_1", activation, 1, 1, 0, ACTIVATION_RELU_N1_TO_1},
    {"RELU_0_TO_1", relu_0_to_1, 1, 1, 0, 0},
    {"LEAKY_RELU", leaky_relu, 1, 1, 75, 0},
    {"ELU", elu, 1, 1, 0, 0},
    {"GELU", gelu, 1, 1, 116, 0},

    {"CAST", cast, 1, 1, 0, 0},
    {"DEQUANTIZE", convert, 1, 1, 0, 0},
    {"QUANTIZE", convert, 1, 1, 0, 0},

    {"ADD", binary, 2, 1, 11, BINARY_ADD},
    {"DIV", binary, 2, 1, 29, BINARY_DIV},
    {"MUL", binary, 2, 1, 21, BINARY_MUL},
    {"SUB", binary, 2, 1, 28, BINARY_SUB},
    {"ATAN2", binary, 2, 1, 0, BINARY_ATAN2},
    {"BITWISE_XOR", binary, 2, 1, 0, BINARY_XOR},
    {"EQUAL", binary, 2, 1, 0, BINARY_EQUAL},
    {"FLOOR_DIV", binary, 2, 1, 0, BINARY_FLOOR_DIV},
    {"FLOOR_MOD", binary, 2, 1, 0, BINARY_FLOOR_MOD},
    {"LESS", binary, 2, 1, 0, BINARY_LESS},
    {"LESS_EQUAL", binary, 2, 1, 0, BINARY_LESS_EQUAL},
    {"LOGICAL_AND", binary, 2, 1, 0, BINARY_AND},
    {"LOGICAL_OR", binary, 2, 1, 0, BINARY_OR},
    {"MAXIMUM", binary, 2, 1, 0, BINARY_MAX},
    {"MINIMUM", binary, 2, 1, 0, BINARY_MIN},
    {"NOT_EQUAL", binary, 2, 1, 0, BINARY_NOT_EQUAL},
    {"POW", binary, 2, 1, 0, BINARY_POW},
    {"PRELU", binary, 2, 1, 0, BINARY_PRELU},
    {"RIGHT_SHIFT", binary, 2, 1, 0, BINARY_SHIFT_RIGHT},
    {"SQUARED_DIFFERENCE", binary, 2, 1, 0, BINARY_SQUARED_DIFFERENCE},
    {"GREATER", swapped_binary, 2, 1, 0, BINARY_LESS},
    {"GREATER_EQUAL", swapped_binary, 2, 1, 0, BINARY_LESS_EQUAL},
    {"ADD_N", add_n, 1, 1, 0, 0},
};

const struct builtin_family tflite_elementwise = {builtins, COUNT_OF(builtins)};
