/* Float 3x3 convolutions by Winograd's method. A tile of size x size outputs takes one matrix
 * product for each of its (size + 2)^2 inputs, rather than nine for each output. */
#include "devices/cpu/lower/dense.h"

enum {
    TAPS = 3,
    MAX_SIDE = MAX_WINOGRAD_SIZE + TAPS - 1,
    LEAST_CHANNELS = 16,
    MOST_CHANNELS = 2048,
    MOST_ADDED_BYTES = 8 << 20, /* the transformed weights are larger */
    /* A batch of tiles is transformed at once, and should stay in the second-level cache. */
    BATCH_BYTES = 160 << 10,
    LEAST_BATCH = 12,
    MOST_BATCH = 48,
    BLOCK_COLUMNS = 64,
    STEP_PADDING =
        CACHE_LINE / sizeof(float), /* keeps a tile's positions in different cache sets */
};

struct parameters {
    struct dense_parameters dense; /* its panels have a group for each position */
    int size;
    struct epilogue plain; /* for the products */
    const float *zeros;
};

struct plan {
    struct window_axis y;
    struct window_axis x;
    size_t tiles_along;
    size_t image_tiles;
    size_t tiles;
    size_t batches;
    size_t blocks;
    size_t input_step; /* from position to position, in floats */
    /* A lane's scratch starts with the number of the batch that it holds. */
    size_t inputs_offset;
    size_t products_offset;
    size_t lane_bytes;
};

static size_t positions_of(int size) {
    return (size_t)(size + TAPS - 1) * (size_t)(size + TAPS - 1);
}

static size_t prepare(const struct kernel_call *call) {
    const struct parameters *parameters = call->parameters;
    const struct weight_layout *layout = &parameters->dense.panels.layout;
    const struct conv_attributes *attributes = call->nodes->attributes;
    const int64_t *input = call->nodes->inputs[0]->shape.dims;
    const size_t size = (size_t)parameters->size;
    const size_t threads = team_width(call->team);
    struct plan *plan = call->plan;
    *plan = (struct plan){.y = window_axis(&attributes->window, 0, input[1], TAPS),
                          .x = window_axis(&attributes->window, 1, input[2], TAPS),
                          .blocks = divide_up(layout->columns, BLOCK_COLUMNS),
                          .input_step = round_up(layout->run_length, STEP_PADDING) + STEP_PADDING,
                          .lane_bytes = CACHE_LINE};
    plan->tiles_along = divide_up((size_t)plan->x.output, size);
    plan->image_tiles = divide_up((size_t)plan->y.output, size) * plan->tiles_along;
    plan->tiles = (size_t)input[0] * plan->image_tiles;

    const size_t tile_bytes = layout->groups * plan->input_step * sizeof(float);
    const size_t fitting = MIN(MAX(BATCH_BYTES / tile_bytes, (size_t)LEAST_BATCH), MOST_BATCH / 2);
    plan->batches = MAX(plan->tiles / fitting, (size_t)1);
    if (plan->batches * plan->blocks % threads && plan->tiles >= (plan->batches + threads) * 5)
        plan->batches = round_up(plan->batches, threads);
    const size_t batch = divide_up(plan->tiles, plan->batches);
    plan->inputs_offset = lay_out(&plan->lane_bytes, batch, tile_bytes);
    plan->products_offset = lay_out(&plan->lane_bytes, batch * layout->groups,
                                    (BLOCK_COLUMNS + STEP_PADDING) * sizeof(float));
    return plan->lane_bytes * threads;
}

struct place {
    size_t image;
    int64_t y;
    int64_t x;
};

static struct place place_of(const struct plan *plan, int size, size_t tile) {
    const size_t within = tile % plan->image_tiles;
    return (struct place){tile / plan->image_tiles, (int64_t)(within / plan->tiles_along) * size,
                          (int64_t)(within % plan->tiles_along) * size};
}

static void transform_tile(const struct kernel_call *call, size_t tile, float *target) {
    const struct parameters *parameters = call->parameters;
    const struct plan *plan = call->plan;
    const struct place place = place_of(plan, parameters->size, tile);
    const int64_t channels = (int64_t)parameters->dense.panels.layout.run_length;
    const int64_t side = parameters->size + TAPS - 1;
    const int64_t top = place.y - plan->y.pad_before;
    const int64_t left = place.x - plan->x.pad_before;
    const float *image = (const float *)call->nodes->inputs[0]->data +
                         (int64_t)place.image * plan->y.input * plan->x.input * channels;
    const float *pixels[MAX_SIDE * MAX_SIDE];
    const float **pixel = pixels;
    for (int64_t y = top; y < top + side; y++) {
        const uint64_t width = y >= 0 && y < plan->y.input ? (uint64_t)plan->x.input : 0;
        for (int64_t x = left; x < left + side; x++)
            *pixel++ = (uint64_t)x < width ? image + (y * (int64_t)width + x) * channels
                                           : parameters->zeros;
    }
    parameters->dense.panels.isa->winograd_input(parameters->size, pixels, (size_t)channels, target,
                                                 plan->input_step);
}

static void finish_tile(const struct kernel_call *call, size_t tile, const float *products,
                        size_t column, size_t columns) {
    const struct parameters *parameters = call->parameters;
    const struct panels *panels = &parameters->dense.panels;
    const struct plan *plan = call->plan;
    const struct place place = place_of(plan, parameters->size, tile);
    const size_t x_step = panels->layout.columns;
    const size_t y_step = (size_t)plan->x.output * x_step;
    const size_t first = (place.image * (size_t)plan->y.output + (size_t)place.y) * y_step +
                         (size_t)place.x * x_step;
    const float *residual = dense_residual(call);
    const struct winograd_output output = {
        .products = products,
        .step = round_up(columns, STEP_PADDING) + STEP_PADDING,
        .first_column = column,
        .columns = columns,
        .height = (size_t)MIN(plan->y.output - place.y, parameters->size),
        .width = (size_t)MIN(plan->x.output - place.x, parameters->size),
        .epilogue = &panels->epilogue,
        .residual = residual ? residual + first : NULL,
        .output = (float *)call->nodes[call->node_count - 1].outputs[0]->data + first,
        .y_step = y_step,
        .x_step = x_step,
    };
    panels->isa->winograd_output(parameters->size, &output);
}

static void run_piece(const void *argument, size_t piece, size_t end, size_t lane) {
    (void)end;
    const struct kernel_call *call = argument;
    const struct parameters *parameters = call->parameters;
    const struct panels *panels = &parameters->dense.panels;
    const struct plan *plan = call->plan;
    const size_t positions = panels->layout.groups;
    const size_t batch = piece / plan->blocks;
    const size_t first = plan->tiles * batch / plan->batches;
    const size_t tiles = plan->tiles * (batch + 1) / plan->batches - first;
    const size_t column = piece % plan->blocks * BLOCK_COLUMNS;
    const size_t columns = MIN(panels->layout.columns - column, (size_t)BLOCK_COLUMNS);
    const size_t product_step = round_up(columns, STEP_PADDING) + STEP_PADDING;
    char *scratch = (char *)call->scratch + lane * plan->lane_bytes;
    float *inputs = (float *)(scratch + plan->inputs_offset);
    float *products = (float *)(scratch + plan->products_offset);

    size_t *held = (size_t *)scratch;
    size_t row_offsets[MOST_BATCH];
    size_t output_offsets[MOST_BATCH];
    for (size_t i = 0; i < tiles; i++) {
        if (*held != batch)
            transform_tile(call, first + i, inputs + i * positions * plan->input_step);
        row_offsets[i] = i * positions * plan->input_step * sizeof(float);
        output_offsets[i] = i * positions * product_step;
    }
    *held = batch;

    const size_t run_offset = 0;
    struct product_block block = {.rows = tiles,
                                  .row_offsets = row_offsets,
                                  .run_count = 1,
                                  .run_offsets = &run_offset,
                                  .run_bytes = panels->run_bytes,
                                  .pass_rows = tiles,
                                  .panel_bytes = panels->panel_bytes,
                                  .prefetches = true,
                                  .end_column = round_up(columns, panels->isa->lanes),
                                  .epilogue = &parameters->plain,
                                  .output = products,
                                  .output_offsets = output_offsets};
    /* The weights lie [block][position][panel]. */
    block.panels = panels->weights + column * panels->column_bytes * positions;
    for (size_t position = 0; position < positions; position++) {
        block.input = (const char *)(inputs + position * plan->input_step);
        block.output_origin = position * product_step;
        panels->isa->product_float(&block);
        block.panels += block.end_column * panels->column_bytes;
    }
    for (size_t i = 0; i < tiles; i++)
        finish_tile(call, first + i, products + output_offsets[i], column, columns);
}

static fr_status run(struct context *cx, const struct kernel_call *call) {
    (void)cx;
    const struct plan *plan = call->plan;
    for (size_t lane = 0; lane < team_width(call->team); lane++)
        *(size_t *)((char *)call->scratch + lane * plan->lane_bytes) = SIZE_MAX;
    parallel_for(call->team, plan->batches * plan->blocks, 1, run_piece, call);
    return FR_OK;
}

static const struct kernel winograd = {"conv.winograd", sizeof(struct plan), prepare, run, false};

/* The size of tile that costs least, or 0 for the direct method. Costs count multiply-adds. */
static int choose_size(const fr_shape *output, size_t channels, size_t columns) {
    enum { TRANSFORM_COST = 12, LOAD_COST = 6, USUAL_SIDE = 32 };
    size_t sides[2];
    for (int i = 0; i < 2; i++)
        sides[i] = output->rank == 4 && dim_known(output->dims[i + 1])
                       ? (size_t)MIN(output->dims[i + 1], 8 * USUAL_SIDE)
                       : USUAL_SIDE;
    const size_t pairs = channels * columns;
    uint64_t least = (uint64_t)(sides[0] * sides[1] + LOAD_COST) * TAPS * TAPS * pairs * 3 / 4;
    int best = 0;
    for (int size = 2; size <= MAX_WINOGRAD_SIZE; size += 2) {
        const uint64_t tiles =
            divide_up(sides[0], (size_t)size) * divide_up(sides[1], (size_t)size);
        const uint64_t cost = positions_of(size) * ((tiles + LOAD_COST) * pairs +
                                                    tiles * (channels + columns) * TRANSFORM_COST);
        const size_t added = (positions_of(size) - (size_t)TAPS * TAPS) * pairs * sizeof(float);
        if (cost < least && added <= MOST_ADDED_BYTES) {
            least = cost;
            best = size;
        }
    }
    return best;
}

/* A block of columns on its way from the layer's weights to [position][column][channel]. */
struct weight_transform {
    int size;
    size_t channels;
    size_t columns;
    const float *source;
    float *target;
};

typedef float four __attribute__((vector_size(16), aligned(4), may_alias));

static inline void transform_taps(int size, const four *g, four *u) {
    const four ends = g[0] + g[2];
    const four weighted = g[0] * (1.F / 24) + g[2] * (1.F / 6);
    u[0] = g[0] * (size == 2 ? 1 : 0.25F);
    u[1] = (ends + g[1]) * (size == 2 ? 0.5F : -1.F / 6);
    u[2] = (ends - g[1]) * (size == 2 ? 0.5F : -1.F / 6);
    u[3] = weighted + g[1] * (1.F / 12);
    u[4] = weighted - g[1] * (1.F / 12);
    u[size + 1] = g[2];
}

static void transform_columns(const void *argument, size_t begin, size_t end, size_t lane) {
    (void)lane;
    const struct weight_transform *transform = argument;
    const size_t channels = transform->channels;
    const size_t side = (size_t)transform->size + TAPS - 1;
    for (size_t column = begin; column < end; column++) {
        for (size_t next = 0; next < channels; next += 4) {
            const size_t channel = MIN(next, channels - 4);
            const float *source = transform->source + column * TAPS * TAPS * channels + channel;
            float *target = transform->target + column * channels + channel;
            four down[TAPS][MAX_SIDE];
            for (size_t x = 0; x < TAPS; x++) {
                const four taps[] = {*(const four *)(source + x * channels),
                                     *(const four *)(source + (TAPS + x) * channels),
                                     *(const four *)(source + (TAPS + TAPS + x) * channels)};
                transform_taps(transform->size, taps, down[x]);
            }
            for (size_t y = 0; y < side; y++) {
                four along[MAX_SIDE];
                transform_taps(transform->size, (four[]){down[0][y], down[1][y], down[2][y]},
                               along);
                for (size_t x = 0; x < side; x++, target += transform->columns * channels)
                    *(four *)target = along[x];
            }
        }
    }
}

static struct weight_layout layout_for(int size, size_t channels, size_t columns) {
    return (struct weight_layout){.groups = positions_of(size),
                                  .group_step = columns * channels,
                                  .columns = columns,
                                  .column_step = channels,
                                  .runs_down = 1,
                                  .runs_along = 1,
                                  .run_length = channels,
                                  .element_step = 1};
}

static fr_status pack_weights(const struct lowering *lowering, const float *weights, int size,
                              const struct panels *panels) {
    const size_t channels = panels->layout.run_length;
    const size_t positions = positions_of(size);
    float *transformed =
        heap_allocate(lowering->cx, positions * BLOCK_COLUMNS * channels * sizeof(float));
    if (!transformed)
        return FR_ERROR_MEMORY;
    for (size_t column = 0; column < panels->layout.columns; column += BLOCK_COLUMNS) {
        const size_t columns = MIN(panels->layout.columns - column, (size_t)BLOCK_COLUMNS);
        const struct weight_transform transform = {
            size, channels, columns, weights + column * TAPS * TAPS * channels, transformed};
        parallel_for(lowering->team, columns, grain_for_cost(channels * positions),
                     transform_columns, &transform);
        const struct weight_layout layout = layout_for(size, channels, columns);
        struct panels block = measure_panels(panels->isa, ARITHMETIC_FLOAT, &layout);
        block.weights = panels->weights + column * panels->column_bytes * positions;
        pack_floats(lowering->team, &block, transformed);
    }
    heap_free(lowering->cx, transformed);
    return FR_OK;
}

static bool suits_winograd(const struct conv_attributes *attributes, const fr_shape *weights) {
    const struct window *window = &attributes->window;
    if (window->rank != 2 || weights->rank != 4 || attributes->groups != 1)
        return false;
    for (int axis = 0; axis < 2; axis++)
        if (weights->dims[axis + 1] != TAPS || window->strides[axis] != 1 ||
            window->dilations[axis] != 1)
            return false;
    return MIN(weights->dims[0], weights->dims[3]) >= LEAST_CHANNELS &&
           MAX(weights->dims[0], weights->dims[3]) <= MOST_CHANNELS;
}

fr_status lower_winograd(const struct lowering *lowering, struct step *step) {
    const struct node *node = step->nodes[0];
    const struct conv_attributes *attributes = node->attributes;
    struct layer layer;
    if (!suits_winograd(attributes, &node->inputs[1]->tensor.shape) ||
        !layer_of(node, attributes->input_rounding, attributes->clamp, 0, &layer) ||
        layer.arithmetic != ARITHMETIC_FLOAT)
        return FR_OK;
    const size_t channels = (size_t)layer.weights->shape.dims[3];
    const int size = choose_size(&node->outputs[0]->tensor.shape, channels, layer.columns);
    if (!size)
        return FR_OK;

    struct context *cx = lowering->cx;
    const struct weight_layout layout = layout_for(size, channels, layer.columns);
    struct parameters parameters = {
        .dense.panels = measure_panels(lowering->isa, ARITHMETIC_FLOAT, &layout), .size = size};
    struct panels *panels = &parameters.dense.panels;
    float *bias = REGION_NEW(cx, lowering->region, float, panels->padded_columns);
    parameters.zeros =
        REGION_NEW(cx, lowering->region, float, MAX(channels, (size_t)BLOCK_COLUMNS));
    panels->weights = region_bulk(cx, lowering->region, layout.groups * panels->group_bytes);
    if (!bias || !parameters.zeros || !panels->weights)
        return FR_ERROR_MEMORY;
    for (size_t i = 0; layer.bias && i < layer.columns; i++)
        bias[i] = ((const float *)layer.bias->data)[i];
    parameters.plain.start = parameters.zeros;
    panels->epilogue = (struct epilogue){.start = bias, .clamp = layer.clamp};
    TRY(pack_weights(lowering, layer.weights->data, size, panels));
    step->packed[0] = INPUT_BIT(1) | INPUT_BIT(2);
    TRY(fuse_followers(lowering, &layer, panels->padded_columns, step, &panels->epilogue,
                       &parameters.dense.residual));
    return use_kernel(lowering, step, &winograd, &parameters, sizeof parameters);
}
