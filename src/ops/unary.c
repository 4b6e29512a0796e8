#include "ops/elementwise.h"
#include "ops/operands.h"

static const struct {
    char name[12];
    unsigned numbers;
} members[UNARY_KIND_COUNT] = {
    [UNARY_CLAMP] = {"Clamp", ALL_NUMBERS},      [UNARY_LEAKY_RELU] = {"LeakyRelu", REAL_NUMBERS},
    [UNARY_ELU] = {"Elu", REAL_NUMBERS},         [UNARY_HARD_SWISH] = {"HardSwish", REAL_NUMBERS},
    [UNARY_SIGMOID] = {"Sigmoid", REAL_NUMBERS}, [UNARY_TANH] = {"Tanh", REAL_NUMBERS},
    [UNARY_GELU] = {"Gelu", REAL_NUMBERS},       [UNARY_GELU_TANH] = {"GeluTanh", REAL_NUMBERS},
    [UNARY_EXP] = {"Exp", REAL_NUMBERS},         [UNARY_LOG] = {"Log", REAL_NUMBERS},
    [UNARY_SQRT] = {"Sqrt", REAL_NUMBERS},       [UNARY_RSQRT] = {"Rsqrt", REAL_NUMBERS},
    [UNARY_SQUARE] = {"Square", ALL_NUMBERS},    [UNARY_ABS] = {"Abs", ALL_NUMBERS},
    [UNARY_NEG] = {"Neg", ALL_NUMBERS},          [UNARY_SIGN] = {"Sign", ALL_NUMBERS},
    [UNARY_FLOOR] = {"Floor", ALL_NUMBERS},      [UNARY_CEIL] = {"Ceil", ALL_NUMBERS},
    [UNARY_ROUND] = {"Round", ALL_NUMBERS},      [UNARY_SIN] = {"Sin", REAL_NUMBERS},
    [UNARY_COS] = {"Cos", REAL_NUMBERS},         [UNARY_NOT] = {"Not", BOOLS},
};

fr_status clamp_check(struct context *cx, struct clamp clamp) {
    if (!(clamp.low <= clamp.high))
        return FAIL(cx, FR_ERROR_MODEL, "the bounds of the clamp are not in order");
    return FR_OK;
}

static const char *unary_name(const void *attributes) {
    const unsigned kind = ((const struct unary_attributes *)attributes)->kind;
    return kind < UNARY_KIND_COUNT ? members[kind].name : "Unary";
}

static fr_status check_unary(struct context *cx, const struct op_call *call) {
    const struct unary_attributes *attributes = call->attributes;
    TRY(check_choice(cx, "the kind of operator", attributes->kind, UNARY_KIND_COUNT));
    if (attributes->kind == UNARY_CLAMP)
        TRY(clamp_check(cx, (struct clamp){attributes->alpha, attributes->beta}));
    return check_input_and_output(cx, call, members[attributes->kind].numbers);
}

static double apply_to_number(const struct unary_attributes *attributes, double x) {
    switch (attributes->kind) {
    case UNARY_CLAMP: return clamp_number(x, attributes->alpha, attributes->beta);
    case UNARY_LEAKY_RELU: return x < 0 ? attributes->alpha * x : x;
    case UNARY_ELU: return x < 0 ? attributes->alpha * expm1(x) : x;
    case UNARY_HARD_SWISH: return x * clamp_number(x + 3, 0, 6) / 6;
    case UNARY_SIGMOID: return 1 / (1 + exp(-x));
    case UNARY_TANH: return tanh(x);
    case UNARY_GELU: return x / 2 * erfc(-x * M_SQRT1_2);
    case UNARY_GELU_TANH: return x / (1 + exp(-sqrt(8 / M_PI) * (x + 0.044715 * x * x * x)));
    case UNARY_EXP: return exp(x);
    case UNARY_LOG: return log(x);
    case UNARY_SQRT: return sqrt(x);
    case UNARY_RSQRT: return 1 / sqrt(x);
    case UNARY_SQUARE: return x * x;
    case UNARY_ABS: return fabs(x);
    case UNARY_NEG: return -x;
    case UNARY_SIGN: return (x > 0) - (x < 0);
    case UNARY_FLOOR: return floor(x);
    case UNARY_CEIL: return ceil(x);
    case UNARY_ROUND: return rint(x);
    case UNARY_SIN: return sin(x);
    case UNARY_COS: return cos(x);
    default: return x;
    }
}

static int64_t apply_to_integer(const struct unary_attributes *attributes, int64_t x) {
    const int64_t negated = (int64_t)(0 - (uint64_t)x);
    switch (attributes->kind) {
    case UNARY_CLAMP: return clamp_integer(x, attributes->alpha, attributes->beta);
    case UNARY_SQUARE: return (int64_t)((uint64_t)x * (uint64_t)x);
    case UNARY_ABS: return x < 0 ? negated : x;
    case UNARY_NEG: return negated;
    case UNARY_SIGN: return (x > 0) - (x < 0);
    case UNARY_NOT: return !x;
    default: return x;
    }
}

static void unary_run(const void *argument, size_t row, size_t first, size_t count) {
    (void)row;
    const struct op_call *call = argument;
    if (holds_integers(call->inputs[0])) {
        int64_t values[RUN_LENGTH];
        load_integers(call->inputs[0], first, 1, count, values);
        for (size_t i = 0; i < count; i++)
            values[i] = apply_to_integer(call->attributes, values[i]);
        store_integers(call->outputs[0], first, 1, count, values);
    } else {
        double numbers[RUN_LENGTH];
        load_numbers(call->inputs[0], first, 1, count, numbers);
        for (size_t i = 0; i < count; i++)
            numbers[i] = apply_to_number(call->attributes, numbers[i]);
        store_numbers(call->outputs[0], first, 1, count, numbers);
    }
}

static fr_status compute_unary(struct context *cx, const struct op_call *call) {
    (void)cx;
    for_each_run(call->team, 1, tensor_count(call->inputs[0]), 8, unary_run, call);
    return FR_OK;
}

const struct op op_unary = {
    .name = "Unary",
    .member_name = unary_name,
    .attribute_bytes = sizeof(struct unary_attributes),
    .min_inputs = 1,
    .max_inputs = 1,
    .min_outputs = 1,
    .max_outputs = 1,
    .flags = OP_ANY_SIGNEDNESS,
    .check = check_unary,
    .infer = infer_same_shape,
    .compute = compute_unary,
    .operations = count_output_elements,
};
