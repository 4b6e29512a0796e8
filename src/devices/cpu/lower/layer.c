#include "devices/cpu/lower/layer.h"

#include "ops/numbers.h"

enum { MAX_STRIDE = 32, MAX_DILATION = 512, MAX_PAD = 4096 };

bool window_is_ordinary(const struct window *window) {
    for (int i = 0; i < window->rank; i++)
        if (window->strides[i] > MAX_STRIDE || window->dilations[i] > MAX_DILATION ||
            window->pads_before[i] > MAX_PAD || window->pads_after[i] > MAX_PAD)
            return false;
    return window->rank <= 2;
}

float weight_scale(const struct layer *layer, size_t column) {
    const fr_quantization *quantization = &layer->weights->quantization;
    return quantization->scales[quantization->count > 1 ? column : 0];
}

int32_t weight_zero(const struct layer *layer, size_t column) {
    const fr_quantization *quantization = &layer->weights->quantization;
    return quantization->zero_points[quantization->count > 1 ? column : 0];
}

static bool sums_fit(const struct layer *layer) {
    size_t depth = tensor_count(layer->weights) / layer->columns;
    for (size_t i = 0; i < layer->columns; i++) {
        int64_t zero = weight_zero(layer, i);
        if (layer->arithmetic == ARITHMETIC_HYBRID && zero != 0)
            return false;
        int64_t room = INT32_MAX - (int64_t)depth * UINT8_MAX * MAX(INT8_MAX - zero, zero + 128);
        int64_t bias =
            layer->arithmetic == ARITHMETIC_INT8 && layer->bias ? load_integer(layer->bias, i) : 0;
        if (bias > room || bias < -room)
            return false;
    }
    return true;
}

bool layer_of(const struct node *node, enum input_rounding rounding, struct clamp clamp,
              int column_axis, struct layer *layer) {
    const struct value *bias = node_input(node, 2);
    const struct tensor *weights = &node->inputs[1]->tensor;
    *layer = (struct layer){.rounding = rounding,
                            .weights = weights,
                            .bias = bias ? &bias->tensor : NULL,
                            .clamp = clamp};
    if (!weights->data || (bias && !bias->tensor.data) || column_axis >= weights->shape.rank ||
        tensor_count(weights) == 0 || !encoding_of(&node->inputs[0]->tensor, &layer->input) ||
        !encoding_of(&node->outputs[0]->tensor, &layer->output) ||
        layer->input.element != layer->output.element)
        return false;
    /* With an input of unknown rank, no shape rule has looked at the constants yet. */
    layer->columns = (size_t)weights->shape.dims[column_axis];
    const fr_quantization *quantization = &weights->quantization;
    if ((bias && tensor_count(layer->bias) != layer->columns) ||
        (quantization->count > 1 &&
         (quantization->axis != column_axis || (size_t)quantization->count != layer->columns)))
        return false;

    if (weights->type == FR_FLOAT32)
        return true;
    bool is_hybrid = layer->input.element == ELEMENT_FLOAT && rounding != ROUND_INPUT_NONE;
    layer->arithmetic = is_hybrid ? ARITHMETIC_HYBRID : ARITHMETIC_INT8;
    return weights->type == FR_INT8 && (is_hybrid || layer->input.element == ELEMENT_INT8) &&
           sums_fit(layer);
}

static bool is_bounded(struct clamp clamp) {
    return clamp.low > -INFINITY || clamp.high < INFINITY;
}

static float steps_for(float number, const struct encoding *encoding) {
    return (float)clamp_number(rint((double)number / encoding->scale),
                               INT8_MIN - encoding->zero_point, INT8_MAX - encoding->zero_point);
}

static struct clamp clamp_in_steps(struct clamp clamp, const struct encoding *encoding) {
    return (struct clamp){steps_for(clamp.low, encoding), steps_for(clamp.high, encoding)};
}

void finish_epilogue(const struct layer *layer, float *scales, size_t groups, size_t group_stride,
                     struct epilogue *epilogue) {
    epilogue->clamp = layer->clamp;
    epilogue->clamps = is_bounded(layer->clamp);
    if (layer->arithmetic == ARITHMETIC_FLOAT)
        return;
    bool is_int8 = layer->arithmetic == ARITHMETIC_INT8;
    size_t group_columns = layer->columns / groups;
    float largest = 0;
    for (size_t i = 0; i < layer->columns; i++) {
        float scale = weight_scale(layer, i);
        scale = is_int8 ? MIN(layer->input.scale * scale / layer->output.scale, 1e9F) : scale;
        scales[i / group_columns * group_stride + i % group_columns] = scale;
        largest = MAX(largest, scale);
    }
    epilogue->scales = scales;
    if (is_int8) {
        epilogue->zero_point = layer->output.zero_point;
        epilogue->clamp = clamp_in_steps(layer->clamp, &layer->output);
        /* Storing saturates, as long as a scaled sum still fits 32 bits. */
        epilogue->clamps = epilogue->clamp.high - epilogue->clamp.low < UINT8_MAX || largest > 0.5F;
    }
}

const struct node *sole_reader(const struct lowering *lowering, const struct step *step) {
    const struct value *result = step->nodes[step->node_count - 1]->outputs[0];
    const struct node *reader = result->use_count == 1 ? result->last_user : NULL;
    bool is_free =
        reader && reader->output_count == 1 && !lowering->taken[reader->outputs[0]->index];
    return is_free ? reader : NULL;
}

static void fuse_residual(const struct lowering *lowering, const struct layer *layer,
                          struct step *step, struct epilogue *epilogue,
                          struct residual_place *place) {
    const struct node *add = sole_reader(lowering, step);
    const struct binary_attributes *attributes = add ? add->attributes : NULL;
    if (!add || add->op != &op_binary || attributes->kind != BINARY_ADD)
        return;
    size_t other = add->inputs[0]->producer == step->nodes[0];
    struct encoding residual;
    struct encoding total;
    if (!shape_equal(&add->inputs[0]->tensor.shape, &add->inputs[1]->tensor.shape) ||
        !encoding_of(&add->inputs[other]->tensor, &residual) ||
        !encoding_of(&add->outputs[0]->tensor, &total) ||
        residual.element != layer->output.element || total.element != layer->output.element)
        return;
    *place = (struct residual_place){step->node_count, other};
    step->nodes[step->node_count++] = add;
    epilogue->total_clamp = attributes->clamp;
    epilogue->clamps_total = is_bounded(attributes->clamp);
    if (total.element == ELEMENT_INT8) {
        epilogue->clamps = true;
        epilogue->own_scale = layer->output.scale / total.scale;
        epilogue->residual_scale = residual.scale / total.scale;
        epilogue->offset = -(float)residual.zero_point * epilogue->residual_scale;
        epilogue->total_clamp = clamp_in_steps(attributes->clamp, &total);
        epilogue->zero_point = total.zero_point;
    }
}

/* Whether the node is a PReLU of `x` with one constant slope, or one for each channel. */
static bool is_channel_prelu(const struct node *node, const struct value *x, size_t columns) {
    const struct binary_attributes *attributes = node->attributes;
    if (node->op != &op_binary || attributes->kind != BINARY_PRELU || is_bounded(attributes->clamp))
        return false;
    const struct tensor *slopes = &node->inputs[1]->tensor;
    if (node->inputs[0] != x || !slopes->data || slopes->shape.rank > x->tensor.shape.rank)
        return false;
    size_t count = tensor_count(slopes);
    return count == 1 ||
           (count == columns && (size_t)slopes->shape.dims[slopes->shape.rank - 1] == columns);
}

fr_status fuse_followers(const struct lowering *lowering, const struct layer *layer,
                         size_t padded_columns, struct step *step, struct epilogue *epilogue,
                         struct residual_place *residual) {
    fuse_residual(lowering, layer, step, epilogue, residual);
    const struct node *node = sole_reader(lowering, step);
    if (!node || layer->output.element != ELEMENT_FLOAT)
        return FR_OK;
    const struct unary_attributes *unary = node->attributes;
    bool is_leaky = node->op == &op_unary && unary->kind == UNARY_LEAKY_RELU;
    const struct value *result = step->nodes[step->node_count - 1]->outputs[0];
    if (!is_leaky && !is_channel_prelu(node, result, layer->columns))
        return FR_OK;

    float *slopes = REGION_NEW(lowering->cx, lowering->region, float, padded_columns);
    if (!slopes)
        return FR_ERROR_MEMORY;
    const struct tensor *given = is_leaky ? NULL : &node->inputs[1]->tensor;
    size_t given_count = given ? tensor_count(given) : 0;
    for (size_t i = 0; i < layer->columns; i++)
        slopes[i] = given ? ((const float *)given->data)[i % given_count] : unary->alpha;
    epilogue->slopes = slopes;
    step->packed[step->node_count] = INPUT_BIT(1);
    step->nodes[step->node_count++] = node;
    return FR_OK;
}
