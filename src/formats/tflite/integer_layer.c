/* The multipliers of an LSTM with int8 activations and int16 gates. Each is worked out in float32
 * and in LiteRT's order, so that it has the same bits. */
#include "formats/tflite/layer.h"

enum { HIDDEN_INTERMEDIATE = 4, INTERMEDIATE_COUNT };

struct encoding {
    float scale;
    int32_t zero_point;
};

static struct encoding encoding_of(const struct layer *layer, const struct value *value) {
    const fr_quantization *quantization = &value->tensor.quantization;
    if (quantization->count == 1)
        return (struct encoding){quantization->scales[0], quantization->zero_points[0]};
    EMIT_FAIL(layer->t->e, FR_ERROR_UNSUPPORTED, "'%.100s' does not have exactly one scale",
              value->name);
    return (struct encoding){1, 0};
}

static float member_scale(const struct layer *layer, size_t group, size_t member) {
    return encoding_of(layer, required(layer, group, member)).scale;
}

static struct encoding intermediate(const struct layer *layer, size_t index) {
    struct emitter *e = layer->t->e;
    struct flat_vector indices = operator_intermediates(layer->t);
    struct file_tensor *tensor = NULL;
    if (indices.count != INTERMEDIATE_COUNT) /* the form with 8-bit gates has more */
        EMIT_FAIL(e, FR_ERROR_UNSUPPORTED, "it has %zu intermediate tensors, expected %d",
                  indices.count, INTERMEDIATE_COUNT);
    if (e->status == FR_OK)
        e->status = tflite_find_tensor(layer->t->subgraph, flat_int_at(indices, index), &tensor);
    return encoding_of(layer, tensor ? tensor->value : &e->placeholder);
}

static struct integer_gate gate_numbers(const struct layer *layer, enum gate gate,
                                        float cell_scale) {
    const struct places *places = &layer->places;
    size_t member = file_gate(layer, gate);
    float step = is_normalized(layer) ? intermediate(layer, member).scale : 0x1p-12F;
    float input =
        member_scale(layer, places->weights, member) * encoding_of(layer, layer->input).scale;
    float recurrent = member_scale(layer, places->recurrent_weights, member) *
                      member_scale(layer, places->state, 0);
    struct integer_gate numbers = {.input = fixed_multiplier(input / step),
                                   .recurrent = fixed_multiplier(recurrent / step)};
    if (gate != GATE_CANDIDATE && group_member(layer, places->peepholes, peephole_member(member)))
        numbers.peephole = fixed_multiplier(
            cell_scale * member_scale(layer, places->peepholes, peephole_member(member)) / step);
    if (is_normalized(layer)) {
        float scale = member_scale(layer, places->norm_scales, member);
        numbers.norm = fixed_multiplier(scale * 0x1p12F);
        numbers.least_variance = (int32_t)fminf(fmaxf(10000 * scale, 1), 0x1p30F);
    }
    return numbers;
}

/* The range of a type, within a clip of the stored values that counts if it is a step or more. */
static struct clamp stored_clamp(fr_type type, struct encoding encoding, float clip) {
    float steps = clip / encoding.scale;
    float most = steps >= 1 ? fminf(truncf(steps), (float)type_highest(type)) : INFINITY;
    float zero = (float)encoding.zero_point;
    return (struct clamp){fmaxf((float)type_lowest(type), -most) - zero,
                          fminf((float)type_highest(type), most) - zero};
}

void choose_integer_arithmetic(struct layer *layer) {
    struct emitter *e = layer->t->e;
    const struct places *places = &layer->places;
    if (!layer->is_lstm || layer->auxiliary_input || layer->input->tensor.type != FR_INT8 ||
        required(layer, places->state, 0)->tensor.type != FR_INT8 ||
        required(layer, places->state, 1)->tensor.type != FR_INT16) {
        EMIT_FAIL(e, FR_ERROR_UNSUPPORTED,
                  "the only integer layer is an LSTM with int8 activations and an int16 cell");
        return;
    }
    struct encoding output = encoding_of(layer, required(layer, places->state, 0));
    struct encoding cell = encoding_of(layer, required(layer, places->state, 1));
    struct encoding hidden = intermediate(layer, HIDDEN_INTERMEDIATE);
    float cell_exponent = roundf(log2f(cell.scale));
    if (!(fabsf(log2f(cell.scale) - cell_exponent) < 1e-3F)) {
        EMIT_FAIL(e, FR_ERROR_UNSUPPORTED, "the cell's scale is no power of two");
        return;
    }

    struct recurrent_attributes *attributes = &layer->attributes;
    struct integer_lstm *integer = &attributes->integer;
    attributes->is_integer = true;
    attributes->cell_clamp = stored_clamp(FR_INT16, cell, layer->cell_clip);
    attributes->output_clamp = stored_clamp(FR_INT8, output, layer->projection_clip);
    for (size_t gate = 0; gate < attributes->kind; gate++)
        integer->gates[gate] = gate_numbers(layer, (enum gate)gate, exp2f(cell_exponent));
    integer->cell_integer_bits = 15 + (int32_t)cell_exponent;
    integer->hidden = fixed_multiplier(0x1p-30F / hidden.scale);
    integer->hidden_clamp = stored_clamp(FR_INT8, hidden, 0);
    if (group_member(layer, places->projection, 0)) {
        float scale = member_scale(layer, places->projection, 0);
        integer->projection = fixed_multiplier(scale * hidden.scale / output.scale);
    } else { /* the units' stored values are the output's */
        integer->hidden_offset = (int64_t)hidden.zero_point - output.zero_point;
        integer->hidden_clamp = attributes->output_clamp;
    }
}
