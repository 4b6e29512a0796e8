/* Resizing: input rows are brought to the output's width once, and then mixed or repeated. */
#include "devices/cpu/lower/lower.h"
#include "ops/spatial.h"

#include <string.h>

/* A longer row could not be stopped soon enough. */
enum { MAX_ROW_FLOATS = 1 << 20, LEAST_PIECE_ROWS = 16 };

struct plan {
    size_t input_row; /* in elements */
    size_t output_row;
    size_t lanes_offset; /* scratch starts with the samples of a row */
    size_t decoded_offset;
    size_t row_offsets[2];
    size_t lane_bytes; /* 0 leaves the work to the reference */
};

static size_t prepare(const struct kernel_call *call) {
    const fr_shape *input = &call->nodes->inputs[0]->shape;
    const fr_shape *output = &call->nodes->outputs[0]->shape;
    struct plan *plan = call->plan;
    *plan = (struct plan){.input_row = (size_t)shape_product(input, 2, 4),
                          .output_row = (size_t)shape_product(output, 2, 4)};
    if (MAX(plan->input_row, plan->output_row) > MAX_ROW_FLOATS)
        return reference_prepare(&op_resize, call);
    lay_out(&plan->lanes_offset, (size_t)output->dims[2], sizeof(struct pixel_sample));
    const size_t slack = VECTOR_SLACK / sizeof(float);
    plan->decoded_offset = lay_out(&plan->lane_bytes, plan->input_row + slack, sizeof(float));
    for (int i = 0; i < 2; i++)
        plan->row_offsets[i] = lay_out(&plan->lane_bytes, plan->output_row + slack, sizeof(float));
    return plan->lanes_offset + plan->lane_bytes * team_width(call->team);
}

/* The last two input rows that a lane has resampled: an even one and an odd one. */
struct rows {
    char *scratch;
    size_t held[2];
};

static const float *resampled_row(const struct kernel_call *call, struct rows *rows, size_t row) {
    const struct float_parameters *parameters = call->parameters;
    const struct encoding *encoding = &parameters->inputs[0];
    const struct plan *plan = call->plan;
    float *result = (float *)(rows->scratch + plan->row_offsets[row % 2]);
    if (rows->held[row % 2] == row)
        return result;
    rows->held[row % 2] = row;
    const char *input = call->nodes->inputs[0]->data;
    const int64_t *dims = call->nodes->outputs[0]->shape.dims;
    float *decoded = (float *)(rows->scratch + plan->decoded_offset);
    parameters->isa->decode(encoding, input + row * plan->input_row * encoding->size, decoded,
                            plan->input_row);
    parameters->isa->resample(decoded, call->scratch, (size_t)dims[2], (size_t)dims[3], result);
    return result;
}

static void resize_rows(const void *argument, size_t begin, size_t end, size_t lane) {
    const struct kernel_call *call = argument;
    const struct float_parameters *parameters = call->parameters;
    const struct plan *plan = call->plan;
    const int64_t input_height = call->nodes->inputs[0]->shape.dims[1];
    const int64_t height = call->nodes->outputs[0]->shape.dims[1];
    void *output = call->nodes->outputs[0]->data;
    struct rows rows = {(char *)call->scratch + plan->lanes_offset + lane * plan->lane_bytes,
                        {SIZE_MAX, SIZE_MAX}};
    float chunk[CHUNK];
    for (size_t row = begin; row < end; row++) {
        const struct resize_sample sample =
            resize_sample(call->nodes->attributes, input_height, height, (int64_t)row % height);
        int64_t top = (int64_t)row / height * input_height;
        const float *low = resampled_row(call, &rows, (size_t)(top + sample.low));
        const float *high = resampled_row(call, &rows, (size_t)(top + sample.high));
        const struct mixture mixture = {1 - sample.weight, sample.weight, 0, NO_CLAMP};
        for (size_t at = 0; at < plan->output_row; at += CHUNK) {
            size_t count = MIN(plan->output_row - at, (size_t)CHUNK);
            size_t first = row * plan->output_row + at;
            float *result = floats_for(&parameters->output, output, first, chunk);
            parameters->isa->mix(&mixture, low + at, high + at, result, count);
            write_floats(parameters->isa, &parameters->output, output, first, count, result);
        }
    }
}

static void repeat_rows(const void *argument, size_t begin, size_t end, size_t lane) {
    (void)lane;
    const struct kernel_call *call = argument;
    const struct plan *plan = call->plan;
    const struct tensor *input = call->nodes->inputs[0];
    const int64_t *dims = call->nodes->outputs[0]->shape.dims;
    const struct pixel_sample *samples = call->scratch;
    const size_t size = fr_type_size(input->type);
    const size_t pixel_bytes = (size_t)dims[3] * size;
    const size_t row_bytes = plan->output_row * size;
    int64_t previous = -1;
    for (size_t row = begin; row < end; row++) {
        const int64_t height = input->shape.dims[1];
        const int64_t y =
            (int64_t)row / dims[1] * height +
            resize_sample(call->nodes->attributes, height, dims[1], (int64_t)row % dims[1]).low;
        const char *source = (const char *)input->data + (size_t)y * plan->input_row * size;
        char *target = (char *)call->nodes->outputs[0]->data + row * row_bytes;
        if (y == previous)
            memcpy(target, target - row_bytes, row_bytes);
        for (size_t x = 0; y != previous && x < (size_t)dims[2]; x++)
            memcpy(target + x * pixel_bytes, source + samples[x].low * size, pixel_bytes);
        previous = y;
    }
}

static fr_status run(struct context *cx, const struct kernel_call *call) {
    const struct plan *plan = call->plan;
    if (!plan->lane_bytes)
        return reference_run(cx, &op_resize, call);
    const struct resize_attributes *attributes = call->nodes->attributes;
    const int64_t *input = call->nodes->inputs[0]->shape.dims;
    const int64_t *output = call->nodes->outputs[0]->shape.dims;
    struct pixel_sample *samples = call->scratch;
    for (int64_t x = 0; x < output[2]; x++) {
        const struct resize_sample sample = resize_sample(attributes, input[2], output[2], x);
        samples[x] = (struct pixel_sample){(size_t)(sample.low * input[3]),
                                           (size_t)(sample.high * input[3]), sample.weight};
    }
    size_t longest = MAX(plan->input_row, plan->output_row);
    size_t least = MIN((size_t)LEAST_PIECE_ROWS, MAX_ROW_FLOATS / longest);
    parallel_for(call->team, (size_t)(output[0] * output[1]),
                 MAX(grain_for_vectors(longest), least),
                 attributes->kind == RESIZE_LINEAR ? resize_rows : repeat_rows, call);
    return FR_OK;
}

static const struct kernel resize = {"resize", sizeof(struct plan), prepare, run, false};

fr_status lower_resize(const struct lowering *lowering, struct step *step) {
    const struct node *node = step->nodes[0];
    const struct resize_attributes *attributes = node->attributes;
    if (attributes->kind == RESIZE_LINEAR)
        return use_float_kernel(lowering, step, &resize, 1);
    if (tensor_same_encoding(&node->inputs[0]->tensor, &node->outputs[0]->tensor))
        step->kernel = &resize;
    return FR_OK;
}
