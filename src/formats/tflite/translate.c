#include "formats/tflite/translate.h"

#include <inttypes.h>

struct values all_inputs(struct translation *t) {
    for (size_t i = 0; i < t->input_count; i++) {
        if (!t->inputs[i]) {
            EMIT_FAIL(t->e, FR_ERROR_MODEL, "input %zu is missing", i);
            return NO_VALUES;
        }
    }
    return (struct values){t->inputs, t->input_count};
}

int32_t operand_rank(const struct translation *t, size_t index) {
    int32_t rank = t->inputs[index]->tensor.shape.rank;
    return rank >= 0 ? rank : t->input_tensors[index]->value->stated_shape.rank;
}

static int64_t dimension_of(const fr_shape *shape, int32_t axis) {
    int32_t place = axis < 0 ? axis + shape->rank : axis;
    bool known = place >= 0 && place < shape->rank && dim_known(shape->dims[place]);
    return known ? shape->dims[place] : FR_DYNAMIC;
}

int64_t operand_dimension(const struct translation *t, size_t index, int32_t axis) {
    int64_t dim = dimension_of(&t->inputs[index]->tensor.shape, axis);
    if (dim_known(dim))
        return dim;
    fr_shape declared = tflite_declared_shape(t->input_tensors[index]);
    return dimension_of(&declared, axis);
}

struct unary_attributes activation_function(struct translation *t, int32_t activation) {
    switch (activation) {
    case ACTIVATION_NONE: break;
    case ACTIVATION_RELU: return (struct unary_attributes){UNARY_CLAMP, 0, INFINITY};
    case ACTIVATION_RELU_N1_TO_1: return (struct unary_attributes){UNARY_CLAMP, -1, 1};
    case ACTIVATION_RELU6: return (struct unary_attributes){UNARY_CLAMP, 0, 6};
    case ACTIVATION_TANH: return (struct unary_attributes){.kind = UNARY_TANH};
    default:
        EMIT_FAIL(t->e, FR_ERROR_UNSUPPORTED, "its fused activation is number %" PRId32,
                  activation);
    }
    return (struct unary_attributes){UNARY_CLAMP, -INFINITY, INFINITY};
}

struct clamp fused_clamp(struct translation *t, size_t slot) {
    struct unary_attributes function = activation_function(t, flat_byte(t->options, slot, 0));
    if (function.kind == UNARY_CLAMP)
        return (struct clamp){function.alpha, function.beta};
    if (!type_is_float(t->outputs[0]->tensor.type))
        EMIT_FAIL(t->e, FR_ERROR_UNSUPPORTED, "it has a fused tanh on integers");
    t->tanh_output = t->outputs[0];
    t->outputs[0] = emit_value_like(t->e, t->tanh_output);
    return NO_CLAMP;
}

struct window planar_window(struct translation *t) {
    enum { PADDING, STRIDE_W, STRIDE_H };
    enum { SAME, VALID };
    uint8_t padding = flat_byte(t->options, PADDING, SAME);
    if (padding > VALID)
        EMIT_FAIL(t->e, FR_ERROR_MODEL, "its padding %d is neither SAME nor VALID", padding);
    return (struct window){
        .rank = 2,
        .padding = padding == SAME ? PADDING_SAME : PADDING_EXPLICIT,
        .strides = {flat_int(t->options, STRIDE_H, 0), flat_int(t->options, STRIDE_W, 0)},
        .dilations = {1, 1},
    };
}

struct value *option_integers(struct translation *t, size_t slot) {
    struct flat_vector vector = flat_vector(t->options, slot, sizeof(int32_t));
    const void *data = vector.data ? vector.data : vector.file->data;
    return emit_constant(t->e, FR_INT32, &(fr_shape){1, {(int64_t)vector.count}}, data);
}
