/* LSTM and RNN layers, for a step or a sequence, in one direction or both. */
#include "ops/recurrent.h"
#include "formats/tflite/translate.h"
#include "ops/movement.h"

/* Where one direction's operands are among the inputs: at the first of each group, or 0 if the
 * operator has none. Groups of an LSTM list their gates as input, forget, candidate, output. */
struct places {
    size_t weights;
    size_t recurrent_weights;
    size_t peepholes; /* without the candidate */
    size_t biases;
    size_t projection; /* and then its bias */
    size_t state;      /* the output, and then the cell */
    size_t norm_scales;
    size_t auxiliary_weights;
};

struct layer {
    struct translation *t;
    bool is_lstm;
    struct places places;
    struct value *input;
    struct value *auxiliary_input;
    float cell_clip;
    float projection_clip;
    bool is_asymmetric;
    struct recurrent_attributes attributes;
};

/* An integer LSTM holds a gate as int16 in steps of this size before its activation. */
#define GATE_STEP 0x1p-12F
enum { HIDDEN_INTERMEDIATE = 4, INTERMEDIATE_COUNT };

static size_t file_gate(const struct layer *layer, enum gate gate) {
    static const size_t order[GATE_COUNT] = {2, 1, 3, 0};
    return layer->is_lstm ? order[gate] : 0;
}

static struct value *group_member(const struct layer *layer, size_t group, size_t member) {
    return group ? optional_operand(layer->t, group + member) : NULL;
}

static struct value *required(const struct layer *layer, size_t group, size_t member) {
    struct value *value = group_member(layer, group, member);
    if (!value)
        EMIT_FAIL(layer->t->e, FR_ERROR_MODEL, "input %zu is missing", group + member);
    return value ? value : &layer->t->e->placeholder;
}

static bool is_integer(const struct layer *layer) {
    return !type_is_float(layer->input->tensor.type);
}

/* Every operand of an integer layer has a single scale. */
static float scale_of(const struct layer *layer, const struct value *value) {
    if (value->tensor.quantization.count == 1)
        return value->tensor.quantization.scales[0];
    EMIT_FAIL(layer->t->e, FR_ERROR_UNSUPPORTED, "'%.100s' does not have exactly one scale",
              value->name);
    return 1;
}

static const struct value *intermediate(const struct layer *layer, size_t index) {
    struct emitter *e = layer->t->e;
    struct flat_vector indices = operator_intermediates(layer->t);
    struct file_tensor *tensor = NULL;
    if (indices.count != INTERMEDIATE_COUNT)
        EMIT_FAIL(e, FR_ERROR_UNSUPPORTED, "it has %zu intermediate tensors, expected %d",
                  indices.count, INTERMEDIATE_COUNT);
    if (e->status == FR_OK)
        e->status = tflite_find_tensor(layer->t->subgraph, flat_int_at(indices, index), &tensor);
    return tensor ? tensor->value : &e->placeholder;
}

static struct value *numbers(const struct layer *layer, struct value *weights) {
    return emit_as_float(layer->t->e, weights_for(layer->t, layer->input, weights));
}

/* A bias as floats. That of an integer layer counts in units that the format fixes. */
static struct value *bias_numbers(const struct layer *layer, struct value *bias, float unit) {
    return bias && is_integer(layer) ? emit_scaled(layer->t->e, bias, unit) : bias;
}

static struct value *product(const struct layer *layer, struct value *x, struct value *weights,
                             struct value *bias, struct value *output) {
    struct matmul_attributes attributes = {false, true, layer->attributes.input_rounding, NO_CLAMP};
    return emit(layer->t->e, &op_matmul, &attributes,
                VALUES(x, weights_for(layer->t, x, weights), bias), output);
}

static bool is_normalized(const struct layer *layer) {
    return group_member(layer, layer->places.norm_scales, file_gate(layer, GATE_FORGET)) != NULL;
}

/* Each of these gives one gate's part of an input of op_recurrent. */
typedef struct value *gate_part(const struct layer *layer, size_t member);

static struct value *sequence_part(const struct layer *layer, size_t member) {
    struct emitter *e = layer->t->e;
    const struct places *places = &layer->places;
    struct value *sums = NULL;
    if (is_integer(layer)) {
        float step =
            is_normalized(layer) ? scale_of(layer, intermediate(layer, member)) : GATE_STEP;
        sums = emit_quantized_value(e, FR_INT16, step);
    }
    struct value *bias = is_normalized(layer) ? NULL : required(layer, places->biases, member);
    sums = product(layer, layer->input, required(layer, places->weights, member), bias, sums);
    if (layer->auxiliary_input)
        sums = emit_binary(e, BINARY_ADD, sums,
                           product(layer, layer->auxiliary_input,
                                   required(layer, places->auxiliary_weights, member), NULL, NULL));
    return emit_as_float(e, sums);
}

static struct value *weights_part(const struct layer *layer, size_t member) {
    struct value *weights =
        numbers(layer, required(layer, layer->places.recurrent_weights, member));
    bool is_diagonal = weights->tensor.shape.rank == 1;
    return is_diagonal ? weights : emit_transpose(layer->t->e, weights, INTEGERS(1, 0));
}

static struct value *peephole_part(const struct layer *layer, size_t member) {
    bool is_output = member == file_gate(layer, GATE_OUTPUT);
    return numbers(layer, required(layer, layer->places.peepholes, member - is_output));
}

static struct value *norm_scale_part(const struct layer *layer, size_t member) {
    return numbers(layer, required(layer, layer->places.norm_scales, member));
}

static struct value *norm_bias_part(const struct layer *layer, size_t member) {
    const struct value *scales = required(layer, layer->places.norm_scales, member);
    float unit = is_integer(layer) ? scale_of(layer, scales) * 0x1p-10F : 1;
    return bias_numbers(layer, required(layer, layer->places.biases, member), unit);
}

static struct value *join_gates(const struct layer *layer, enum gate first, gate_part *part) {
    struct value *parts[GATE_COUNT] = {0};
    size_t count = 0;
    for (size_t gate = first; gate < layer->attributes.kind; gate++)
        parts[count++] = part(layer, file_gate(layer, (enum gate)gate));
    return count > 1 ? emit_concat(layer->t->e, (struct values){parts, count}, -1, NULL) : parts[0];
}

/* The numbers that a tensor can hold, within a clip that counts if it is positive. */
static struct grid grid_of(const struct layer *layer, const struct value *value, float clip) {
    if (!is_integer(layer))
        return (struct grid){clip > 0 ? (struct clamp){-clip, clip} : NO_CLAMP, 0};
    const struct tensor *tensor = &value->tensor;
    float step = scale_of(layer, value);
    if (layer->t->e->status != FR_OK)
        return (struct grid){NO_CLAMP, 0};
    /* LiteRT clips the stored values, whatever their zero point. */
    float most = clip >= step ? truncf(clip / step) : INFINITY;
    float zero = (float)tensor->quantization.zero_points[0];
    return (struct grid){{(fmaxf((float)type_lowest(tensor->type), -most) - zero) * step,
                          (fminf((float)type_highest(tensor->type), most) - zero) * step},
                         step};
}

static void add_projection(struct layer *layer, struct value *projection, struct value **inputs) {
    float unit = 1;
    if (is_integer(layer)) {
        const struct value *hidden = intermediate(layer, HIDDEN_INTERMEDIATE);
        layer->attributes.hidden = grid_of(layer, hidden, 0);
        unit = layer->attributes.hidden.step * scale_of(layer, projection);
    }
    inputs[RECURRENT_PROJECTION] =
        emit_transpose(layer->t->e, numbers(layer, projection), INTEGERS(1, 0));
    inputs[RECURRENT_PROJECTION_BIAS] =
        bias_numbers(layer, group_member(layer, layer->places.projection, 1), unit);
}

static void choose_arithmetic(struct layer *layer) {
    struct recurrent_attributes *attributes = &layer->attributes;
    const struct places *places = &layer->places;
    attributes->kind = !layer->is_lstm                           ? RECURRENT_SIMPLE
                       : group_member(layer, places->weights, 0) ? RECURRENT_LSTM
                                                                 : RECURRENT_COUPLED_LSTM;
    attributes->gate_bounds = NO_CLAMP;
    attributes->hidden = (struct grid){NO_CLAMP, 0};
    if (is_hybrid(layer->input, required(layer, places->weights, file_gate(layer, GATE_FORGET))))
        attributes->input_rounding =
            layer->is_asymmetric ? ROUND_INPUT_ASYMMETRIC : ROUND_INPUT_SYMMETRIC;
    if (!is_integer(layer))
        return;
    if (!layer->is_lstm || layer->auxiliary_input)
        EMIT_FAIL(layer->t->e, FR_ERROR_UNSUPPORTED, "its input is %s, expected float32",
                  fr_type_name(layer->input->tensor.type));
    intermediate(layer, 0); /* the form with 8-bit gates has more of them */
    attributes->activation = (struct unary_attributes){.kind = UNARY_TANH};
    attributes->gate_bounds = (struct clamp){INT16_MIN * GATE_STEP, INT16_MAX * GATE_STEP};
}

/* Gives the sequence of outputs, encoded as the output state is, and updates the states. */
static struct value *emit_layer(struct layer *layer) {
    struct emitter *e = layer->t->e;
    const struct places *places = &layer->places;
    choose_arithmetic(layer);
    struct value *last_output = required(layer, places->state, 0);
    struct value *projection = group_member(layer, places->projection, 0);
    layer->attributes.output = grid_of(layer, last_output, projection ? layer->projection_clip : 0);

    struct value *inputs[RECURRENT_INPUT_COUNT] = {0};
    inputs[RECURRENT_SEQUENCE] = join_gates(layer, GATE_CANDIDATE, sequence_part);
    inputs[RECURRENT_WEIGHTS] = join_gates(layer, GATE_CANDIDATE, weights_part);
    inputs[RECURRENT_OUTPUT] = emit_as_float(e, last_output);
    if (layer->is_lstm) {
        struct value *cell = required(layer, places->state, 1);
        layer->attributes.cell = grid_of(layer, cell, layer->cell_clip);
        inputs[RECURRENT_CELL] = emit_as_float(e, cell);
    }
    if (group_member(layer, places->peepholes, file_gate(layer, GATE_FORGET)))
        inputs[RECURRENT_PEEPHOLES] = join_gates(layer, GATE_FORGET, peephole_part);
    if (is_normalized(layer)) {
        inputs[RECURRENT_NORM_SCALE] = join_gates(layer, GATE_CANDIDATE, norm_scale_part);
        inputs[RECURRENT_NORM_BIAS] = join_gates(layer, GATE_CANDIDATE, norm_bias_part);
    }
    if (projection)
        add_projection(layer, projection, inputs);

    struct value *outputs[3] = {0};
    size_t output_count = layer->is_lstm ? 3 : 2;
    for (size_t i = 0; i < output_count; i++)
        outputs[i] = emit_value(e, FR_FLOAT32);
    emit_node(e, &op_recurrent, &layer->attributes, (struct values){inputs, COUNT_OF(inputs)},
              (struct values){outputs, output_count});
    for (size_t i = 1; i < output_count && e->status == FR_OK; i++)
        update_operand(layer->t, places->state + i - 1, outputs[i]);
    return emit_encoded_like(e, outputs[0], last_output);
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
