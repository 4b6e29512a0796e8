/* LSTM and RNN layers, for a step or a sequence, in one direction or both. */
#include "formats/tflite/layer.h"
#include "ops/movement.h"

/* A value with the type and zero point of a quantised one, and a scale of 1. */
static struct value *in_steps(struct emitter *e, const struct value *model) {
    static const float one = 1;
    struct value *value = emit_value_like(e, model);
    value->tensor.quantization.count = 1;
    value->tensor.quantization.scales = &one;
    return value;
}

/* An integer layer works on stored values, less their zero point. */
static struct value *numbers(const struct layer *layer, struct value *x) {
    struct emitter *e = layer->t->e;
    if (!x || !layer->attributes.is_integer)
        return x ? emit_as_float(e, weights_for(layer->t, layer->input, x)) : NULL;
    const fr_quantization *quantization = &x->tensor.quantization;
    if (quantization->count == 0 || quantization->zero_points[0] == 0)
        return emit_stored(e, x);
    return emit(e, &op_convert, NULL, VALUES(emit(e, &op_cast, NULL, VALUES(x), in_steps(e, x))),
                emit_value(e, FR_FLOAT32));
}

/* The reverse of that. */
static struct value *encoded(const struct layer *layer, struct value *x, struct value *model) {
    struct emitter *e = layer->t->e;
    if (!layer->attributes.is_integer || !tensor_quantized(&model->tensor))
        return emit_encoded_like(e, x, model);
    return emit(e, &op_cast, NULL,
                VALUES(emit(e, &op_convert, NULL, VALUES(x), in_steps(e, model))),
                emit_value_like(e, model));
}

static struct value *product(const struct layer *layer, struct value *x, struct value *weights,
                             struct value *bias) {
    struct matmul_attributes attributes = {false, true, layer->attributes.input_rounding, NO_CLAMP};
    return emit(layer->t->e, &op_matmul, &attributes, VALUES(x, weights, bias), NULL);
}

/* Each of these gives one gate's part of an input of op_recurrent. */
typedef struct value *gate_part(const struct layer *layer, size_t member);

static struct value *input_weights_part(const struct layer *layer, size_t member) {
    return numbers(layer, required(layer, layer->places.weights, member));
}

static struct value *auxiliary_weights_part(const struct layer *layer, size_t member) {
    return numbers(layer, required(layer, layer->places.auxiliary_weights, member));
}

static struct value *bias_part(const struct layer *layer, size_t member) {
    return numbers(layer, required(layer, layer->places.biases, member));
}

/* Each gate's 8-bit weights have a scale of their own, so they are not joined. */
static struct value *hybrid_sums_part(const struct layer *layer, size_t member) {
    struct translation *t = layer->t;
    struct value *x = layer->input;
    struct value *weights = weights_for(t, x, required(layer, layer->places.weights, member));
    struct value *sums =
        product(layer, x, weights, is_normalized(layer) ? NULL : bias_part(layer, member));
    if (!layer->auxiliary_input)
        return sums;
    weights = weights_for(t, x, required(layer, layer->places.auxiliary_weights, member));
    return emit_binary(t->e, BINARY_ADD, sums,
                       product(layer, layer->auxiliary_input, weights, NULL));
}

static struct value *weights_part(const struct layer *layer, size_t member) {
    struct value *weights =
        numbers(layer, required(layer, layer->places.recurrent_weights, member));
    bool is_diagonal = weights->tensor.shape.rank == 1;
    return is_diagonal ? weights : emit_transpose(layer->t->e, weights, INTEGERS(1, 0));
}

static struct value *peephole_part(const struct layer *layer, size_t member) {

    return numbers(layer, required(layer, layer->places.peepholes, peephole_member(member)));
}

static struct value *norm_scale_part(const struct layer *layer, size_t member) {
    return numbers(layer, required(layer, layer->places.norm_scales, member));
}

static struct value *join_gates(const struct layer *layer, enum gate first, gate_part *part,
                                int32_t axis) {
    struct value *parts[GATE_COUNT] = {0};
    size_t count = 0;
    for (size_t gate = first; gate < layer->attributes.kind; gate++)
        parts[count++] = part(layer, file_gate(layer, (enum gate)gate));
    return count > 1 ? emit_concat(layer->t->e, (struct values){parts, count}, axis, NULL)
                     : parts[0];
}

/* What the inputs add to the gates, over the whole sequence. */
static struct value *input_sums(const struct layer *layer) {
    if (layer->attributes.input_rounding != ROUND_INPUT_NONE)
        return join_gates(layer, GATE_CANDIDATE, hybrid_sums_part, -1);
    struct value *x = numbers(layer, layer->input);
    struct value *weights = join_gates(layer, GATE_CANDIDATE, input_weights_part, 0);
    struct value *sums =
        product(layer, x, weights,
                is_normalized(layer) ? NULL : join_gates(layer, GATE_CANDIDATE, bias_part, -1));
    if (!layer->auxiliary_input)
        return sums;
    x = numbers(layer, layer->auxiliary_input);
    weights = join_gates(layer, GATE_CANDIDATE, auxiliary_weights_part, 0);
    return emit_binary(layer->t->e, BINARY_ADD, sums, product(layer, x, weights, NULL));
}

static struct clamp clip_clamp(float clip) {
    return clip > 0 ? (struct clamp){-clip, clip} : NO_CLAMP;
}

static void choose_arithmetic(struct layer *layer) {
    struct recurrent_attributes *attributes = &layer->attributes;
    const struct places *places = &layer->places;
    attributes->kind = !layer->is_lstm                           ? RECURRENT_SIMPLE
                       : group_member(layer, places->weights, 0) ? RECURRENT_LSTM
                                                                 : RECURRENT_COUPLED_LSTM;
    if (!group_member(layer, places->projection, 0))
        layer->projection_clip = 0;
    attributes->cell_clamp = clip_clamp(layer->cell_clip);
    attributes->output_clamp = clip_clamp(layer->projection_clip);
    if (is_hybrid(layer->input, required(layer, places->weights, file_gate(layer, GATE_FORGET))))
        attributes->input_rounding =
            layer->is_asymmetric ? ROUND_INPUT_ASYMMETRIC : ROUND_INPUT_SYMMETRIC;
    if (!type_is_float(layer->input->tensor.type))
        choose_integer_arithmetic(layer);
}

/* Gives the sequence of outputs, encoded as the output state is, and updates the states. */
static struct value *emit_layer(struct layer *layer) {
    struct emitter *e = layer->t->e;
    const struct places *places = &layer->places;
    choose_arithmetic(layer);
    size_t state_count = layer->is_lstm ? 2 : 1;
    struct value *inputs[RECURRENT_INPUT_COUNT] = {0};
    struct value *outputs[3] = {emit_value(e, FR_FLOAT32)};
    inputs[RECURRENT_SEQUENCE] = input_sums(layer);
    inputs[RECURRENT_WEIGHTS] = join_gates(layer, GATE_CANDIDATE, weights_part, -1);
    for (size_t i = 0; i < state_count; i++) {
        inputs[RECURRENT_OUTPUT + i] = numbers(layer, required(layer, places->state, i));
        outputs[1 + i] = emit_value(e, FR_FLOAT32);
    }
    if (group_member(layer, places->peepholes, file_gate(layer, GATE_FORGET)))
        inputs[RECURRENT_PEEPHOLES] = join_gates(layer, GATE_FORGET, peephole_part, -1);
    if (is_normalized(layer)) {
        inputs[RECURRENT_NORM_SCALE] = join_gates(layer, GATE_CANDIDATE, norm_scale_part, -1);
        inputs[RECURRENT_NORM_BIAS] = join_gates(layer, GATE_CANDIDATE, bias_part, -1);
    }
    struct value *projection = numbers(layer, group_member(layer, places->projection, 0));
    if (projection) {
        inputs[RECURRENT_PROJECTION] = emit_transpose(e, projection, INTEGERS(1, 0));
        inputs[RECURRENT_PROJECTION_BIAS] =
            numbers(layer, group_member(layer, places->projection, 1));
    }
    emit_node(e, &op_recurrent, &layer->attributes, (struct values){inputs, COUNT_OF(inputs)},
              (struct values){outputs, 1 + state_count});
    for (size_t i = 0; i < state_count && e->status == FR_OK; i++)
        update_operand(layer->t, places->state + i,
                       encoded(layer, outputs[1 + i], required(layer, places->state, i)));
    return encoded(layer, outputs[0], required(layer, places->state, 0));
}

static void emit_step(struct layer *layer) {
    struct translation *t = layer->t;
    struct value *time_axis = emit_integers(t->e, INTEGERS(0));
    layer->input = emit(t->e, &op_expand_dims, NULL, VALUES(layer->input, time_axis), NULL);
    emit_moved(t->e, &op_squeeze, NULL, VALUES(emit_layer(layer), time_axis), t->outputs[0]);
}

static void emit_sequence(struct layer *layer, struct value *output) {
    emit_moved(layer->t->e, &op_identity, NULL, VALUES(emit_layer(layer)), output);
}

/* An auxiliary input without weights is the backward direction's input. */
static void emit_both_directions(struct layer *forward, struct places backward_places,
                                 size_t auxiliary_place, bool merges) {
    struct translation *t = forward->t;
    if (t->output_count != (merges ? 1 : 2)) {
        EMIT_FAIL(t->e, FR_ERROR_MODEL, "it has %zu outputs, expected %d", t->output_count,
                  merges ? 1 : 2);
        return;
    }
    struct value *auxiliary = optional_operand(t, auxiliary_place);
    bool has_weights = group_member(forward, forward->places.auxiliary_weights,
                                    file_gate(forward, GATE_FORGET)) != NULL;
    forward->auxiliary_input = has_weights ? auxiliary : NULL;
    struct layer backward = *forward;
    backward.places = backward_places;
    backward.attributes.reverse = true;
    if (auxiliary && !has_weights)
        backward.input = auxiliary;
    if (merges) {
        struct value *first = emit_layer(forward);
        emit_concat(t->e, VALUES(first, emit_layer(&backward)), -1, t->outputs[0]);
    } else {
        emit_sequence(forward, t->outputs[0]);
        emit_sequence(&backward, t->outputs[1]);
    }
}

static struct places lstm_places(size_t first, size_t state, size_t auxiliary_weights) {
    return (struct places){first,
                           first + 4,
                           first + 8,
                           first + 11,
                           first + 15,
                           state,
                           .auxiliary_weights = auxiliary_weights};
}

static struct layer lstm_layer(struct translation *t, struct places places,
                               size_t asymmetric_slot) {
    enum { ACTIVATION, CELL_CLIP, PROJECTION_CLIP };
    return (struct layer){
        .t = t,
        .is_lstm = true,
        .places = places,
        .input = t->inputs[0],
        .cell_clip = flat_float(t->options, CELL_CLIP),
        .projection_clip = flat_float(t->options, PROJECTION_CLIP),
        .is_asymmetric = flat_bool(t->options, asymmetric_slot),
        .attributes.activation = activation_function(t, flat_byte(t->options, ACTIVATION, 0)),
    };
}

static struct layer one_way_lstm(struct translation *t) {
    enum { ASYMMETRIC = 4 };
    struct layer layer = lstm_layer(t, lstm_places(1, 18, 0), ASYMMETRIC);
    layer.places.norm_scales = 20;
    return layer;
}

static struct value *apply(struct emitter *e, enum unary_kind kind, struct value *x) {
    return emit(e, &op_unary, &(struct unary_attributes){.kind = kind}, VALUES(x), NULL);
}

/* The oldest form has one matrix for all gates, and gives out its inner results too. */
static void basic_lstm(struct translation *t) {
    enum { INPUT, LAST_OUTPUT, WEIGHTS, BIAS, LAST_CELL, INPUT_COUNT };
    enum { OUTPUT, CELL, JOINED, SUMS, OUTPUT_COUNT };
    enum { TAKEN, CANDIDATE, KEPT, SHOWN };
    struct emitter *e = t->e;
    if (all_inputs(t).count != INPUT_COUNT || t->output_count != OUTPUT_COUNT) {
        EMIT_FAIL(e, FR_ERROR_MODEL, "a basic LSTM has 5 inputs and 4 outputs");
        return;
    }
    struct value **in = t->inputs;
    struct value **out = t->outputs;
    struct value *x = emit_encoded_like(e, in[INPUT], out[JOINED]);
    emit_concat(e, VALUES(x, emit_encoded_like(e, in[LAST_OUTPUT], x)), -1, out[JOINED]);
    struct matmul_attributes attributes = {.transpose_b = true, .clamp = NO_CLAMP};
    emit(e, &op_matmul, &attributes, VALUES(out[JOINED], in[WEIGHTS], in[BIAS]), out[SUMS]);

    struct value *gates[GATE_COUNT];
    for (size_t i = 0; i < GATE_COUNT; i++)
        gates[i] = emit_value(e, FR_FLOAT32);
    emit_node(e, &op_split, NULL, VALUES(emit_as_float(e, out[SUMS]), emit_integer(e, -1)),
              (struct values){gates, GATE_COUNT});
    for (size_t i = 0; i < GATE_COUNT; i++)
        gates[i] = apply(e, i == CANDIDATE ? UNARY_TANH : UNARY_SIGMOID, gates[i]);
    struct value *kept = emit_binary(e, BINARY_MUL, gates[KEPT], emit_as_float(e, in[LAST_CELL]));
    struct value *cell = emit_binary(e, BINARY_ADD, kept,
                                     emit_binary(e, BINARY_MUL, gates[TAKEN], gates[CANDIDATE]));
    struct value *output = emit_binary(e, BINARY_MUL, gates[SHOWN], apply(e, UNARY_TANH, cell));
    emit(e, &op_convert, NULL, VALUES(cell), out[CELL]);
    emit(e, &op_convert, NULL, VALUES(output), out[OUTPUT]);
    update_operand(t, LAST_OUTPUT, out[OUTPUT]);
    update_operand(t, LAST_CELL, out[CELL]);
}

static void lstm(struct translation *t) {
    enum { IS_BASIC = 3 };
    struct layer layer = one_way_lstm(t);
    if (flat_bool(t->options, IS_BASIC))
        basic_lstm(t);
    else if (t->output_count == 1)
        emit_step(&layer);
    else
        EMIT_FAIL(t->e, FR_ERROR_MODEL, "it has %zu outputs, expected 1", t->output_count);
}

static void sequence_lstm(struct translation *t) {
    enum { TIME_MAJOR = 3 };
    struct layer layer = one_way_lstm(t);
    layer.attributes.batch_major = !flat_bool(t->options, TIME_MAJOR);
    emit_sequence(&layer, t->outputs[0]);
}

static void bidirectional_lstm(struct translation *t) {
    enum { MERGE_OUTPUTS = 3, TIME_MAJOR, ASYMMETRIC };
    struct layer layer = lstm_layer(t, lstm_places(1, 35, 40), ASYMMETRIC);
    layer.attributes.batch_major = !flat_byte(t->options, TIME_MAJOR, true);
    emit_both_directions(&layer, lstm_places(18, 37, 44), 39, flat_bool(t->options, MERGE_OUTPUTS));
}

static struct places rnn_places(size_t first, size_t auxiliary_weights) {
    return (struct places){.weights = first,
                           .recurrent_weights = first + 1,
                           .biases = first + 2,
                           .state = first + 3,
                           .auxiliary_weights = auxiliary_weights};
}

static struct layer rnn_layer(struct translation *t, size_t activation_slot,
                              size_t asymmetric_slot) {
    return (struct layer){
        .t = t,
        .places = rnn_places(1, 10),
        .input = t->inputs[0],
        .is_asymmetric = flat_bool(t->options, asymmetric_slot),
        .attributes.activation = activation_function(t, flat_byte(t->options, activation_slot, 0)),
    };
}

static void rnn(struct translation *t) {
    enum { ACTIVATION, ASYMMETRIC };
    struct layer layer = rnn_layer(t, ACTIVATION, ASYMMETRIC);
    emit_step(&layer);
}

static void sequence_rnn(struct translation *t) {
    enum { TIME_MAJOR, ACTIVATION, ASYMMETRIC };
    struct layer layer = rnn_layer(t, ACTIVATION, ASYMMETRIC);
    layer.attributes.batch_major = !flat_bool(t->options, TIME_MAJOR);
    emit_sequence(&layer, t->outputs[0]);
}

static void bidirectional_rnn(struct translation *t) {
    enum { TIME_MAJOR, ACTIVATION, MERGE_OUTPUTS, ASYMMETRIC };
    struct layer layer = rnn_layer(t, ACTIVATION, ASYMMETRIC);
    layer.attributes.batch_major = !flat_bool(t->options, TIME_MAJOR);
    emit_both_directions(&layer, rnn_places(5, 11), 9, flat_bool(t->options, MERGE_OUTPUTS));
}

static const struct builtin builtins[] = {
    {"LSTM", lstm, 1, ANY_OUTPUTS, 14, 0},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", sequence_lstm, 1, 1, 71, 0},
    {"BIDIRECTIONAL_SEQUENCE_LSTM", bidirectional_lstm, 1, ANY_OUTPUTS, 69, 0},
    {"RNN", rnn, 5, 1, 7, 0},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", sequence_rnn, 5, 1, 31, 0},
    {"BIDIRECTIONAL_SEQUENCE_RNN", bidirectional_rnn, 9, ANY_OUTPUTS, 70, 0},
};

const struct builtin_family tflite_recurrent = {builtins, COUNT_OF(builtins)};
