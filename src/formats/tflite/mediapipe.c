/* MediaPipe's custom operators. Their options are a C struct of int32, whatever format is stated.
 */
#include "formats/tflite/translate.h"
#include "ops/linear.h"
#include "ops/movement.h"
#include "ops/unpool.h"

enum { PADDING, STRIDE_W, STRIDE_H, FILTER_W, FILTER_H, ACTIVATION };
enum { SAME = 1, VALID };

static int32_t option(struct translation *t, size_t index) {
    struct flat_vector integers = t->custom_options;
    integers.count /= sizeof(int32_t);
    if (index >= integers.count)
        EMIT_FAIL(t->e, FR_ERROR_MODEL, "its options end after %zu bytes", t->custom_options.count);
    return flat_int_at(integers, index);
}

static struct window window_of(struct translation *t) {
    int32_t padding = option(t, PADDING);
    if (padding != SAME && padding != VALID)
        EMIT_FAIL(t->e, FR_ERROR_MODEL, "its padding %d is neither SAME nor VALID", (int)padding);
    return (struct window){
        .rank = 2,
        .padding = padding == SAME ? PADDING_SAME : PADDING_EXPLICIT,
        .strides = {option(t, STRIDE_H), option(t, STRIDE_W)},
        .dilations = {1, 1},
    };
}

/* Whether the file gives the output the sizes that SAME has elsewhere, which LiteRT then keeps. */
static bool states_whole_strides(const struct translation *t, const struct window *window) {
    const fr_shape *input = &t->input_tensors[0]->value->stated_shape;
    const fr_shape *output = &t->outputs[0]->stated_shape;
    return input->rank == 4 && output->rank == 4 &&
           output->dims[1] == input->dims[1] * window->strides[0] &&
           output->dims[2] == input->dims[2] * window->strides[1];
}

/* MediaPipe's own SAME gives stride * last + min(taps, last % stride + 1), where last is the
 * input's last position. The batch and the channels of an output shape do not count. */
static struct value *same_output_shape(struct translation *t, const struct window *window) {
    struct emitter *e = t->e;
    struct value *sizes = emit(e, &op_shape, NULL, VALUES(t->inputs[0]), emit_value(e, FR_INT32));
    struct value *taps = emit(e, &op_shape, NULL, VALUES(t->inputs[1]), emit_value(e, FR_INT32));
    struct value *strides =
        emit_integers(e, INTEGERS(1, window->strides[0], window->strides[1], 1));
    struct value *one = emit_integer(e, 1);
    struct value *last = emit_binary(e, BINARY_SUB, sizes, one);
    struct value *phase = emit_binary(e, BINARY_FLOOR_MOD, last, strides);
    struct value *tail = emit_binary(e, BINARY_MIN, taps, emit_binary(e, BINARY_ADD, phase, one));
    return emit_binary(e, BINARY_ADD, tail, emit_binary(e, BINARY_MUL, last, strides));
}

static void convolution_transpose(struct translation *t) {
    struct conv_attributes attributes = {.window = window_of(t), .groups = 1, .clamp = NO_CLAMP};
    const struct window *window = &attributes.window;
    bool is_natural = window->padding != PADDING_SAME || states_whole_strides(t, window);
    struct value *shape = is_natural ? NULL : same_output_shape(t, window);
    emit(t->e, &op_conv_transpose, &attributes,
         VALUES(t->inputs[0], t->inputs[1], t->inputs[2], shape), t->outputs[0]);
}

static void pool_with_argmax(struct translation *t) {
    struct unary_attributes function = activation_function(t, option(t, ACTIVATION));
    if (function.kind != UNARY_CLAMP)
        EMIT_FAIL(t->e, FR_ERROR_UNSUPPORTED, "it has a fused tanh");
    struct pool_attributes attributes = {
        .kind = POOL_MAX,
        .window = window_of(t),
        .taps = {option(t, FILTER_H), option(t, FILTER_W)},
        .clamp = {function.alpha, function.beta},
    };
    emit_node(t->e, &op_pool_with_positions, &attributes, VALUES(t->inputs[0]), all_outputs(t));
}

static void unpool(struct translation *t) {
    struct unpool_attributes attributes = {{option(t, FILTER_H), option(t, FILTER_W)}};
    struct window window = window_of(t);
    if (window.strides[0] != attributes.taps[0] || window.strides[1] != attributes.taps[1])
        EMIT_FAIL(t->e, FR_ERROR_UNSUPPORTED, "its strides are not the size of its window");
    emit(t->e, &op_unpool, &attributes, VALUES(t->inputs[0], t->inputs[1]), t->outputs[0]);
}

static const struct builtin builtins[] = {
    {"Convolution2DTransposeBias", convolution_transpose, 3, 1, 0, 0},
    {"MaxPoolingWithArgmax2D", pool_with_argmax, 1, 2, 0, 0},
    {"MaxUnpooling2D", unpool, 2, 1, 0, 0},
};

const struct builtin_family tflite_mediapipe = {builtins, COUNT_OF(builtins)};
