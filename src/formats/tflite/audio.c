/* Spectra, and the SVDF layer of keyword spotters. */
#include "formats/tflite/translate.h"
#include "ops/fourier.h"
#include "ops/linear.h"
#include "ops/movement.h"
#include "ops/reduction.h"

static void rfft2d(struct translation *t) {
    emit(t->e, &op_rfft2d, NULL, VALUES(t->inputs[0], t->inputs[1]), t->outputs[0]);
}

static void real_part(struct translation *t) {
    emit(t->e, &op_cast, NULL, VALUES(t->inputs[0]), t->outputs[0]);
}

static void complex_part(struct translation *t) {
    emit(t->e, &op_complex_part, &(struct complex_part_attributes){.magnitude = t->variant},
         VALUES(t->inputs[0]), t->outputs[0]);
}

enum { INPUT, FEATURE_WEIGHTS, TIME_WEIGHTS, BIAS, STATE };

/* Gives [batch, filters, memory]: each filter's latest responses, oldest first. */
static struct value *remember(struct translation *t, int32_t filters, int32_t memory) {
    enum { ASYMMETRIC = 2 };
    struct emitter *e = t->e;
    struct value *x = t->inputs[INPUT];
    struct value *state = t->inputs[STATE];
    struct matmul_attributes product = {.transpose_b = true, .clamp = NO_CLAMP};
    if (is_hybrid(x, t->inputs[FEATURE_WEIGHTS]))
        product.input_rounding =
            flat_bool(t->options, ASYMMETRIC) ? ROUND_INPUT_ASYMMETRIC : ROUND_INPUT_SYMMETRIC;
    struct value *newest =
        emit(e, &op_matmul, &product, VALUES(x, weights_for(t, x, t->inputs[FEATURE_WEIGHTS])),
             emit_value_like(e, state));
    newest = emit_reshape(e, newest, INTEGERS(-1, filters, 1));

    struct value *older = emit_reshape(e, state, INTEGERS(-1, filters, memory));
    struct value *begin = emit_integers(e, INTEGERS(0, 0, 1));
    older = emit(e, &op_slice, &(struct slice_attributes){.end_mask = 7},
                 VALUES(older, begin, begin), NULL);
    struct value *responses = emit_concat(e, VALUES(older, newest), -1, NULL);
    update_operand(t, STATE, emit_reshape(e, responses, INTEGERS(-1, filters * memory)));
    return responses;
}

/* An integer bias counts in units of the state's scale times that of the time weights. */
static struct value *svdf_bias(struct translation *t) {
    const fr_quantization *state = &t->inputs[STATE]->tensor.quantization;
    const fr_quantization *weights = &t->inputs[TIME_WEIGHTS]->tensor.quantization;
    if (state->count == 0 || weights->count == 0)
        return t->inputs[BIAS];
    return emit_binary(t->e, BINARY_MUL, emit_stored(t->e, t->inputs[BIAS]),
                       emit_float(t->e, state->scales[0] * weights->scales[0]));
}

static void svdf(struct translation *t) {
    enum { RANK, ACTIVATION };
    struct emitter *e = t->e;
    int32_t rank = flat_int(t->options, RANK, 0);
    int64_t filters = operand_dimension(t, TIME_WEIGHTS, 0);
    int64_t memory = operand_dimension(t, TIME_WEIGHTS, 1);
    if (!optional_operand(t, STATE))
        EMIT_FAIL(e, FR_ERROR_MODEL, "input %d is missing", STATE);
    if (rank < 1 || filters < 1 || memory < 1 || filters % rank != 0 ||
        filters * memory > INT32_MAX)
        EMIT_FAIL(e, FR_ERROR_SHAPE, "its time weights do not make units of rank %d", (int)rank);
    if (e->status != FR_OK)
        return;

    struct value *x = t->inputs[INPUT];
    struct value *responses = emit_as_float(e, remember(t, (int32_t)filters, (int32_t)memory));
    struct value *weights = emit_as_float(e, weights_for(t, x, t->inputs[TIME_WEIGHTS]));
    struct value *terms =
        emit_reshape(e, emit_binary(e, BINARY_MUL, responses, weights),
                     INTEGERS(-1, (int32_t)filters / rank, rank * (int32_t)memory));
    struct value *sums = emit(e, &op_reduce, &(struct reduce_attributes){.kind = REDUCE_SUM},
                              VALUES(terms, emit_integers(e, INTEGERS(2))), NULL);
    if (t->inputs[BIAS])
        sums = emit_binary(e, BINARY_ADD, sums, svdf_bias(t));
    /* LiteRT's integer form leaves the activation to the output's range. */
    struct unary_attributes function = activation_function(t, flat_byte(t->options, ACTIVATION, 0));
    if (type_is_float(x->tensor.type))
        emit(e, &op_unary, &function, VALUES(sums), t->outputs[0]);
    else
        emit(e, &op_convert, NULL, VALUES(sums), t->outputs[0]);
}

static const struct builtin builtins[] = {
    {"COMPLEX_ABS", complex_part, 1, 1, 0, true},
    {"IMAG", complex_part, 1, 1, 0, false},
    {"REAL", real_part, 1, 1, 0, 0},
    {"RFFT2D", rfft2d, 2, 1, 0, 0},
    {"SVDF", svdf, 3, 1, 6, 0},
};

const struct builtin_family tflite_audio = {builtins, COUNT_OF(builtins)};
