/* One direction of an LSTM or RNN, while it is translated. */
#ifndef FR_FORMATS_TFLITE_LAYER_H
#define FR_FORMATS_TFLITE_LAYER_H

#include "formats/tflite/translate.h"
#include "ops/recurrent.h"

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

static inline size_t file_gate(const struct layer *layer, enum gate gate) {
    static const size_t order[GATE_COUNT] = {2, 1, 3, 0};
    return layer->is_lstm ? order[gate] : 0;
}

static inline size_t peephole_member(size_t member) {
    return member == 3 ? 2 : member;
}

static inline struct value *group_member(const struct layer *layer, size_t group, size_t member) {
    return group ? optional_operand(layer->t, group + member) : NULL;
}

static inline struct value *required(const struct layer *layer, size_t group, size_t member) {
    struct value *value = group_member(layer, group, member);
    if (!value)
        EMIT_FAIL(layer->t->e, FR_ERROR_MODEL, "input %zu is missing", group + member);
    return value ? value : &layer->t->e->placeholder;
}

static inline bool is_normalized(const struct layer *layer) {
    return group_member(layer, layer->places.norm_scales, file_gate(layer, GATE_FORGET)) != NULL;
}

/* Sets the attributes of an integer LSTM from its operands' quantisation. */
void choose_integer_arithmetic(struct layer *layer);

#endif
