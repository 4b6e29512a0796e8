#include "ops/operands.h"
#include "ops/spatial.h"

/* In float32, as the frameworks have it: which pixel is nearest depends on the rounding. */
struct resize_sample resize_sample(const struct resize_attributes *attributes, int64_t input,
                                   int64_t output, int64_t position) {
    const int64_t ends = attributes->align_corners && output > 1;
    const float scale = (float)(input - ends) / (float)(output - ends);
    const float half = attributes->half_pixel_centers ? 0.5F : 0;
    const float centre = ((float)position + half) * scale;
    if (attributes->kind == RESIZE_NEAREST) {
        const int64_t nearest = (int64_t)(attributes->align_corners ? roundf(centre) : centre);
        return (struct resize_sample){MIN(nearest, input - 1), MIN(nearest, input - 1), 0};
    }
    const float source = MAX(centre - half, 0);
    const int64_t low = MIN((int64_t)source, input - 1);
    const int64_t high = MIN(low + (source > (float)low), input - 1);
    return (struct resize_sample){low, high, high > low ? source - (float)low : 0};
}

static const char *resize_name(const void *attributes) {
    const bool nearest = ((const struct resize_attributes *)attributes)->kind == RESIZE_NEAREST;
    return nearest ? "ResizeNearest" : "ResizeLinear";
}

static fr_status check_resize(struct context *cx, const struct op_call *call) {
    const struct resize_attributes *attributes = call->attributes;
    TRY(check_choice(cx, "the kind of resizing", attributes->kind, RESIZE_LINEAR + 1));
    TRY(check_index_type(cx, call->inputs[1], "the size"));
    return check_input_and_output(cx, call, ALL_NUMBERS);
}

static fr_status infer_resize(struct context *cx, const struct op_call *call) {
    const fr_shape *input = &call->inputs[0]->shape;
    fr_shape *output = &call->outputs[0]->shape;
    TRY(check_rank(cx, call->inputs[0], "the input", 4, 4));
    TRY(check_count(cx, call->inputs[1], "the size", 2));
    *output = *input;
    TRY(read_size(cx, call->inputs[1], 0, "the new height", &output->dims[1]));
    TRY(read_size(cx, call->inputs[1], 1, "the new width", &output->dims[2]));
    if (input->dims[1] == 0 || input->dims[2] == 0)
        return FAIL(cx, FR_ERROR_SHAPE, "the input has shape %s, expected at least one pixel",
                    shape_text(input).text);
    return FR_OK;
}

/* Moves `low` that part of the way to `high`. */
static void interpolate(double *low, const double *high, double weight, size_t count) {
    for (size_t i = 0; i < count; i++)
        low[i] = low[i] * (1 - weight) + high[i] * weight;
}

/* Loads a run of channels from between two pixels of an input row. */
static void load_between(const struct tensor *input, int64_t row, struct resize_sample x,
                         size_t first, size_t count, double *numbers) {
    const int64_t width = input->shape.dims[2];
    const int64_t channels = input->shape.dims[3];
    load_numbers(input, (size_t)((row * width + x.low) * channels) + first, 1, count, numbers);
    if (x.high != x.low) {
        double right[RUN_LENGTH];
        load_numbers(input, (size_t)((row * width + x.high) * channels) + first, 1, count, right);
        interpolate(numbers, right, x.weight, count);
    }
}

static void resize_run(const void *argument, size_t pixel, size_t first, size_t count) {
    const struct op_call *call = argument;
    const struct tensor *input = call->inputs[0];
    const int64_t *from = input->shape.dims;
    const int64_t *to = call->outputs[0]->shape.dims;
    const int64_t row = (int64_t)pixel / to[2];
    const int64_t top = row / to[1] * from[1];
    const struct resize_sample y = resize_sample(call->attributes, from[1], to[1], row % to[1]);
    const struct resize_sample x =
        resize_sample(call->attributes, from[2], to[2], (int64_t)pixel % to[2]);
    double numbers[RUN_LENGTH];
    load_between(input, top + y.low, x, first, count, numbers);
    if (y.high != y.low) {
        double below[RUN_LENGTH];
        load_between(input, top + y.high, x, first, count, below);
        interpolate(numbers, below, y.weight, count);
    }
    store_numbers(call->outputs[0], pixel * (size_t)to[3] + first, 1, count, numbers);
}

static fr_status compute_resize(struct context *cx, const struct op_call *call) {
    (void)cx;
    const fr_shape *output = &call->outputs[0]->shape;
    for_each_run(call->team, (size_t)shape_product(output, 0, 3), (size_t)output->dims[3], 12,
                 resize_run, call);
    return FR_OK;
}

static uint64_t resize_operations(const struct op_call *call) {
    const struct resize_attributes *attributes = call->attributes;
    return attributes->kind == RESIZE_LINEAR ? 9 * count_output_elements(call) : 0;
}

const struct op op_resize = {
    .name = "Resize",
    .member_name = resize_name,
    .attribute_bytes = sizeof(struct resize_attributes),
    .min_inputs = 2,
    .max_inputs = 2,
    .min_outputs = 1,
    .max_outputs = 1,
    .flags = OP_ANY_SIGNEDNESS,
    .shape_inputs = INPUT_BIT(1),
    .check = check_resize,
    .infer = infer_resize,
    .compute = compute_resize,
    .operations = resize_operations,
};
