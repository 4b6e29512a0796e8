#include "ops/lanes.h"
#include "ops/operands.h"
#include "ops/recurrent_layer.h"

static const char *const roles[RECURRENT_INPUT_COUNT] = {
    "the sequence",
    "the recurrent weight tensor",
    "the output state",
    "the cell state",
    "the peephole weight tensor",
    "the normalisation's scale",
    "the normalisation's bias",
    "the projection",
    "the projection's bias",
};

static const char *recurrent_name(const void *attributes) {
    const struct recurrent_attributes *layer = attributes;
    return layer->kind == RECURRENT_SIMPLE ? "RNN" : "LSTM";
}

static fr_status check_recurrent(struct context *cx, const struct op_call *call) {
    const struct recurrent_attributes *attributes = call->attributes;
    const enum recurrent_kind kind = attributes->kind;
    const bool fits = kind == RECURRENT_SIMPLE
                          ? call->input_count == RECURRENT_CELL && call->output_count == 2 &&
                                !attributes->is_integer
                          : (kind == RECURRENT_COUPLED_LSTM || kind == RECURRENT_LSTM) &&
                                optional_input(call, RECURRENT_CELL) && call->output_count == 3;
    if (!fits)
        return FAIL(cx, FR_ERROR_MODEL, "its operands do not suit a layer of %d gates", (int)kind);
    if (attributes->activation.kind != UNARY_TANH && attributes->activation.kind != UNARY_CLAMP)
        return FAIL(cx, FR_ERROR_UNSUPPORTED, "the activation is neither tanh nor a clamp");
    if (attributes->integer.cell_integer_bits < 0 || attributes->integer.cell_integer_bits > 6)
        return FAIL(cx, FR_ERROR_UNSUPPORTED, "the cell's scale is not within 2^-15 to 2^-9");
    for (size_t i = 0; i < call->input_count; i++) {
        if (call->inputs[i])
            TRY(check_type(cx, call->inputs[i], roles[i], FR_FLOAT32));
    }
    for (size_t i = 0; i < call->output_count; i++)
        TRY(check_type(cx, call->outputs[i], "an output", FR_FLOAT32));
    return FR_OK;
}

static fr_status infer_recurrent(struct context *cx, const struct op_call *call) {
    const struct recurrent_attributes *attributes = call->attributes;
    const struct tensor *sequence = call->inputs[RECURRENT_SEQUENCE];
    const struct tensor *weights = call->inputs[RECURRENT_WEIGHTS];
    const struct tensor *projection = optional_input(call, RECURRENT_PROJECTION);
    TRY(check_rank(cx, sequence, roles[RECURRENT_SEQUENCE], 3, 3));
    TRY(check_rank(cx, weights, roles[RECURRENT_WEIGHTS], projection ? 2 : 1, 2));
    if (projection)
        TRY(check_rank(cx, projection, roles[RECURRENT_PROJECTION], 2, 2));

    int64_t units = 0;
    TRY(divide_axis(cx, &sequence->shape, 2, attributes->kind, &units));
    const int64_t width = sequence->shape.dims[2];
    const int64_t batch = sequence->shape.dims[attributes->batch_major ? 0 : 1];
    const int64_t outputs = projection ? projection->shape.dims[1] : units;
    if (units == 0 || outputs == 0)
        return FAIL(cx, FR_ERROR_SHAPE, "the layer has no units or no outputs");
    const fr_shape weights_shape =
        weights->shape.rank == 1 ? (fr_shape){1, {width}} : (fr_shape){2, {outputs, width}};
    TRY(check_shape(cx, weights, roles[RECURRENT_WEIGHTS], &weights_shape));
    TRY(check_shape(cx, projection, roles[RECURRENT_PROJECTION], &(fr_shape){2, {units, outputs}}));
    const int64_t counts[RECURRENT_INPUT_COUNT] = {
        [RECURRENT_OUTPUT] = dim_multiply(batch, outputs),
        [RECURRENT_CELL] = dim_multiply(batch, units),
        [RECURRENT_PEEPHOLES] = dim_multiply(units, attributes->kind - 1),
        [RECURRENT_NORM_SCALE] = width,
        [RECURRENT_NORM_BIAS] = width,
        [RECURRENT_PROJECTION] = FR_DYNAMIC,
        [RECURRENT_PROJECTION_BIAS] = outputs,
    };
    for (size_t i = RECURRENT_OUTPUT; i < call->input_count; i++)
        TRY(check_count(cx, call->inputs[i], roles[i], counts[i]));

    call->outputs[0]->shape = sequence->shape;
    call->outputs[0]->shape.dims[2] = outputs;
    for (size_t i = 1; i < call->output_count; i++)
        call->outputs[i]->shape = call->inputs[RECURRENT_OUTPUT + i - 1]->shape;
    return FR_OK;
}

static struct layer layer_of(const struct op_call *call) {
    const struct recurrent_attributes *attributes = call->attributes;
    const int64_t *dims = call->inputs[RECURRENT_SEQUENCE]->shape.dims;
    struct layer layer = {
        .call = call,
        .attributes = attributes,
        .steps = (size_t)dims[attributes->batch_major ? 1 : 0],
        .batch = (size_t)dims[attributes->batch_major ? 0 : 1],
        .units = (size_t)dims[2] / attributes->kind,
        .width = (size_t)dims[2],
        .outputs = (size_t)call->outputs[0]->shape.dims[2],
    };
    for (size_t i = 0; i < call->input_count; i++)
        layer.inputs[i] = call->inputs[i] ? call->inputs[i]->data : NULL;
    return layer;
}

/* In floats, and a whole number of cache lines. */
static size_t spare_size(const struct layer *layer) {
    return 2 * round_up(MAX(layer->units, layer->outputs), 8);
}

static size_t track_scratch(const struct layer *layer) {
    return spare_size(layer) + round_up(layer->width, 16);
}

static inline lanes activate(lanes x, const struct unary_attributes *activation) {
    return activation->kind == UNARY_TANH ? lanes_tanh(x)
                                          : lanes_clamp(x, activation->alpha, activation->beta);
}

/* Gives x as a product with 8-bit weights sees it, in `room` if that differs. */
static const float *rounded_input(enum input_rounding rounding, const float *x, size_t count,
                                  float *room) {
    if (rounding == ROUND_INPUT_NONE)
        return x;
    float lowest = 0;
    float highest = 0;
    for (size_t i = 0; i < count; i++) {
        lowest = MIN(lowest, x[i]);
        highest = MAX(highest, x[i]);
    }
    const struct input_range range = input_range(rounding, lowest, highest);
    const float low = (float)(INT8_MIN - range.zero_point);
    const float high = (float)(INT8_MAX - range.zero_point);
    for (size_t i = 0; i < count; i += LANE_COUNT) {
        const lanes steps =
            lanes_clamp(lanes_load(x + i, count - i) * (1 / range.scale), low, high);
        lanes_store(room + i, count - i, lanes_round(steps) * range.scale);
    }
    return room;
}

/* sums += a * b, element by element. */
static void add_products(float *sums, const float *a, const float *b, size_t count) {
    for (size_t i = 0; i < count; i += LANE_COUNT) {
        const size_t left = count - i;
        lanes_store(sums + i, left,
                    lanes_load(sums + i, left) + lanes_load(a + i, left) * lanes_load(b + i, left));
    }
}

static inline void add_four_rows(float *sums, const lanes x[4], const float *rows, size_t width,
                                 size_t left) {
    const lanes first = x[0] * lanes_load(rows, left) + x[1] * lanes_load(rows + width, left);
    const lanes second =
        x[2] * lanes_load(rows + 2 * width, left) + x[3] * lanes_load(rows + 3 * width, left);
    lanes_store(sums, left, lanes_load(sums, left) + (first + second));
}

/* sums [width] += x [depth] times matrix [depth, width], which is read in order. False if the run
 * has been stopped. */
static bool add_matrix_product(struct team *team, float *sums, const float *x, const float *matrix,
                               size_t depth, size_t width) {
    size_t work = 0;
    size_t row = 0;
    for (; row + 4 <= depth; row += 4, matrix += 4 * width) {
        const lanes factors[4] = {lanes_of(x[row]), lanes_of(x[row + 1]), lanes_of(x[row + 2]),
                                  lanes_of(x[row + 3])};
        size_t i = 0;
        for (; i + LANE_COUNT <= width; i += LANE_COUNT)
            add_four_rows(sums + i, factors, matrix + i, width, LANE_COUNT);
        if (i < width)
            add_four_rows(sums + i, factors, matrix + i, width, width - i);
        if (should_stop(team, &work, width))
            return false;
    }
    for (; row < depth; row++, matrix += width) {
        for (size_t i = 0; i < width; i += LANE_COUNT) {
            const size_t left = width - i;
            lanes_store(sums + i, left,
                        lanes_load(sums + i, left) + x[row] * lanes_load(matrix + i, left));
        }
    }
    return true;
}

static void normalize(float *x, size_t count, const float *scale, const float *bias) {
    const double least_variance = 1e-8;
    double mean = 0;
    double variance = 0;
    for (size_t i = 0; i < count; i++)
        mean += x[i];
    mean /= (double)count;
    for (size_t i = 0; i < count; i++)
        variance += (x[i] - mean) * (x[i] - mean);
    const float factor = (float)(1 / sqrt(variance / (double)count + least_variance));
    for (size_t i = 0; i < count; i++)
        x[i] = (x[i] - (float)mean) * factor * scale[i] + (bias ? bias[i] : 0);
}

/* Takes a gate from the sum of its products to its value. */
static void finish_gate(const struct layer *layer, const struct track *track, enum gate gate) {
    const struct recurrent_attributes *attributes = layer->attributes;
    const size_t units = layer->units;
    const size_t first = gate * units;
    const float *peepholes = layer->inputs[RECURRENT_PEEPHOLES];
    const float *scale = layer->inputs[RECURRENT_NORM_SCALE];
    const float *bias = layer->inputs[RECURRENT_NORM_BIAS];
    float *x = track->gates + first;
    if (peepholes && gate != GATE_CANDIDATE)
        add_products(x, peepholes + first - units, track->cell, units);
    if (scale)
        normalize(x, units, scale + first, bias ? bias + first : NULL);

    for (size_t i = 0; i < units; i += LANE_COUNT) {
        const lanes sum = lanes_load(x + i, units - i);
        lanes_store(x + i, units - i,
                    gate == GATE_CANDIDATE ? activate(sum, &attributes->activation)
                                           : lanes_sigmoid(sum));
    }
}

/* Updates the cell, and puts the units' values in the candidate's place. */
static void step_cell(const struct layer *layer, const struct track *track) {
    const struct recurrent_attributes *attributes = layer->attributes;
    const bool is_coupled = attributes->kind == RECURRENT_COUPLED_LSTM;
    const size_t units = layer->units;
    float *gates = track->gates;
    finish_gate(layer, track, GATE_CANDIDATE);
    finish_gate(layer, track, GATE_FORGET);
    if (!is_coupled)
        finish_gate(layer, track, GATE_INPUT);
    for (size_t i = 0; i < units; i += LANE_COUNT) {
        const size_t left = units - i;
        const lanes kept = lanes_load(gates + GATE_FORGET * units + i, left);
        const lanes taken =
            is_coupled ? 1 - kept : lanes_load(gates + GATE_INPUT * units + i, left);
        const lanes cell =
            kept * lanes_load(track->cell + i, left) + taken * lanes_load(gates + i, left);
        lanes_store(track->cell + i, left,
                    lanes_clamp(cell, attributes->cell_clamp.low, attributes->cell_clamp.high));
    }
    finish_gate(layer, track, GATE_OUTPUT);
    for (size_t i = 0; i < units; i += LANE_COUNT) {
        const size_t left = units - i;
        const lanes hidden = lanes_load(gates + GATE_OUTPUT * units + i, left) *
                             activate(lanes_load(track->cell + i, left), &attributes->activation);
        lanes_store(gates + i, left, hidden);
    }
}

/* False if the run has been stopped. */
static bool step(const struct layer *layer, const struct track *track, const float *input) {
    const struct recurrent_attributes *attributes = layer->attributes;
    const float *weights = layer->inputs[RECURRENT_WEIGHTS];
    const float *projection = layer->inputs[RECURRENT_PROJECTION];
    const float *bias = layer->inputs[RECURRENT_PROJECTION_BIAS];
    struct team *team = layer->call->team;
    const size_t outputs = layer->outputs;

    if (attributes->is_integer)
        memset(track->gates, 0, layer->width * sizeof(float));
    else
        memcpy(track->gates, input, layer->width * sizeof(float));
    if (layer->call->inputs[RECURRENT_WEIGHTS]->shape.rank == 1) {
        for (size_t i = 0; i < layer->width; i += outputs)
            add_products(track->gates + i, weights + i, track->output, outputs);
    } else {
        const float *last =
            rounded_input(attributes->input_rounding, track->output, outputs, track->spare);
        if (!add_matrix_product(team, track->gates, last, weights, outputs, layer->width))
            return false;
    }
    if (attributes->is_integer)
        integer_lstm_step(layer, track, input);
    else if (attributes->kind == RECURRENT_SIMPLE)
        finish_gate(layer, track, GATE_CANDIDATE);
    else
        step_cell(layer, track);

    if (projection) {
        for (size_t i = 0; i < outputs; i++)
            track->output[i] = bias ? bias[i] : 0;
        const float *hidden =
            rounded_input(attributes->input_rounding, track->gates, layer->units, track->spare);
        if (!add_matrix_product(team, track->output, hidden, projection, layer->units, outputs))
            return false;
        if (attributes->is_integer)
            integer_lstm_project(layer, track);
    }
    const float *results = projection ? track->output : track->gates;
    const struct clamp clamp = attributes->output_clamp;
    for (size_t i = 0; i < outputs; i += LANE_COUNT)
        lanes_store(track->output + i, outputs - i,
                    lanes_clamp(lanes_load(results + i, outputs - i), clamp.low, clamp.high));
    return true;
}

/* A state is worked on where it is given out, starting as a copy of the one that came in. */
static float *start_state(const struct layer *layer, enum recurrent_input state, size_t row,
                          size_t count) {
    if (!layer->inputs[state])
        return NULL;
    float *all = layer->call->outputs[1 + state - RECURRENT_OUTPUT]->data;
    return memmove(all + row * count, layer->inputs[state] + row * count, count * sizeof(float));
}

static size_t step_cost(const struct layer *layer) {
    return layer->width * (layer->outputs / 2 + 16);
}

static void run_tracks(const void *argument, size_t begin, size_t end, size_t lane) {
    (void)lane;
    const struct layer *layer = argument;
    const struct recurrent_attributes *attributes = layer->attributes;
    const struct op_call *call = layer->call;
    float *scratch = (float *)call->scratch + begin * track_scratch(layer);
    size_t work = 0;
    for (size_t row = begin; row < end; row++) {
        const struct track track = {start_state(layer, RECURRENT_OUTPUT, row, layer->outputs),
                                    start_state(layer, RECURRENT_CELL, row, layer->units),
                                    scratch + spare_size(layer), scratch};
        for (size_t i = 0; i < layer->steps; i++) {
            const size_t time = attributes->reverse ? layer->steps - 1 - i : i;
            const size_t place =
                attributes->batch_major ? row * layer->steps + time : time * layer->batch + row;
            if (should_stop(call->team, &work, step_cost(layer)) ||
                !step(layer, &track, layer->inputs[RECURRENT_SEQUENCE] + place * layer->width))
                return;
            memcpy((float *)call->outputs[0]->data + place * layer->outputs, track.output,
                   layer->outputs * sizeof(float));
        }
    }
}

static fr_status compute_recurrent(struct context *cx, const struct op_call *call) {
    (void)cx;
    const struct layer layer = layer_of(call);
    parallel_for(call->team, layer.batch,
                 grain_for_cost(size_multiply(layer.steps, step_cost(&layer))), run_tracks, &layer);
    return FR_OK;
}

static size_t recurrent_scratch_bytes(const struct op_call *call) {
    const struct layer layer = layer_of(call);
    return size_multiply(layer.batch, track_scratch(&layer) * sizeof(float));
}

static uint64_t recurrent_operations(const struct op_call *call) {
    const struct layer layer = layer_of(call);
    const struct tensor *projection = optional_input(call, RECURRENT_PROJECTION);
    const size_t weights =
        tensor_count(call->inputs[RECURRENT_WEIGHTS]) + (projection ? tensor_count(projection) : 0);
    return size_multiply(layer.steps * layer.batch, 2 * weights);
}

const struct op op_recurrent = {
    .name = "Recurrent",
    .member_name = recurrent_name,
    .attribute_bytes = sizeof(struct recurrent_attributes),
    .min_inputs = RECURRENT_CELL,
    .max_inputs = RECURRENT_INPUT_COUNT,
    .min_outputs = 2,
    .max_outputs = 3,
    .check = check_recurrent,
    .infer = infer_recurrent,
    .compute = compute_recurrent,
    .scratch_bytes = recurrent_scratch_bytes,
    .operations = recurrent_operations,
};
