/* The operators that make positions, or mark them. */
#include "base/limits.h"
#include "ops/copy.h"
#include "ops/indexing.h"
#include "ops/operands.h"

#include <inttypes.h>
#include <math.h>

static fr_status check_one_hot(struct context *cx, const struct op_call *call) {
    TRY(check_integer_type(cx, call->inputs[0], "the tensor of indices"));
    TRY(check_index_type(cx, call->inputs[1], "the depth"));
    TRY(check_encoding(cx, call->inputs[2], "the value for on", call->outputs[0]));
    return check_encoding(cx, call->inputs[3], "the value for off", call->outputs[0]);
}

static fr_status infer_one_hot(struct context *cx, const struct op_call *call) {
    const struct one_hot_attributes *attributes = call->attributes;
    const fr_shape *indices = &call->inputs[0]->shape;
    TRY(check_count(cx, call->inputs[1], "the depth", 1));
    TRY(check_count(cx, call->inputs[2], "the value for on", 1));
    TRY(check_count(cx, call->inputs[3], "the value for off", 1));
    int axis = 0;
    int64_t depth = 0;
    TRY(resolve_axis(cx, attributes->axis, indices->rank + 1, &axis));
    TRY(read_size(cx, call->inputs[1], 0, "the depth", &depth));
    fr_shape *output = &call->outputs[0]->shape;
    *output = *indices;
    output->rank = axis;
    TRY(shape_append(cx, output, depth));
    return shape_extend(cx, output, indices, axis, indices->rank);
}

static void mark_run(const void *argument, size_t row, size_t first, size_t count) {
    (void)row;
    const struct op_call *call = argument;
    const struct one_hot_attributes *attributes = call->attributes;
    const struct tensor *output = call->outputs[0];
    const struct lines lines =
        lines_along(&output->shape, axis_from_first(attributes->axis, output->shape.rank));
    const size_t size = fr_type_size(output->type);
    int64_t indices[RUN_LENGTH];
    load_integers(call->inputs[0], first, 1, count, indices);
    for (size_t i = 0; i < count; i++) {
        if (indices[i] < 0 || (uint64_t)indices[i] >= lines.length)
            continue;
        const size_t element = line_start(&lines, first + i) + (size_t)indices[i] * lines.step;
        copy_bytes((char *)output->data + element * size, call->inputs[2]->data, size);
    }
}

static fr_status compute_one_hot(struct context *cx, const struct op_call *call) {
    (void)cx;
    fill_tensor(call->team, call->outputs[0], call->inputs[3]);
    for_each_run(call->team, 1, tensor_count(call->inputs[0]), 16, mark_run, call);
    return FR_OK;
}

static fr_status check_nonzero(struct context *cx, const struct op_call *call) {
    TRY(check_numbers(cx, call->inputs[0], "the input", ALL_NUMBERS | BOOLS));
    return check_type(cx, call->outputs[0], "the output", FR_INT64);
}

static int64_t count_nonzero(const struct tensor *input) {
    const size_t length = tensor_count(input);
    int64_t found = 0;
    for (size_t first = 0; first < length; first += RUN_LENGTH) {
        const size_t count = MIN(length - first, RUN_LENGTH);
        double values[RUN_LENGTH];
        load_stored(input, first, 1, count, values);
        for (size_t i = 0; i < count; i++)
            found += values[i] != 0;
    }
    return found;
}

static fr_status infer_nonzero(struct context *cx, const struct op_call *call) {
    (void)cx;
    const struct tensor *input = call->inputs[0];
    const int64_t found = elements_known(input) ? count_nonzero(input) : FR_DYNAMIC;
    call->outputs[0]->shape = (fr_shape){2, {found, input->shape.rank}};
    return FR_OK;
}

static fr_status compute_nonzero(struct context *cx, const struct op_call *call) {
    (void)cx;
    const struct tensor *input = call->inputs[0];
    const int rank = input->shape.rank;
    const size_t length = tensor_count(input);
    int64_t *row = call->outputs[0]->data;
    const int64_t *end = row + tensor_count(call->outputs[0]);
    size_t work = 0;
    for (size_t first = 0;
         first < length && !should_stop(call->team, &work, (size_t)8 * RUN_LENGTH);
         first += RUN_LENGTH) {
        const size_t count = MIN(length - first, RUN_LENGTH);
        double values[RUN_LENGTH];
        load_stored(input, first, 1, count, values);
        for (size_t i = 0; i < count && row < end; i++) {
            if (values[i] == 0)
                continue;
            int64_t position = (int64_t)(first + i);
            for (int axis = rank - 1; axis >= 0; position /= input->shape.dims[axis--])
                row[axis] = position % input->shape.dims[axis];
            row += rank;
        }
    }
    return FR_OK;
}

static fr_status check_range(struct context *cx, const struct op_call *call) {
    TRY(check_like(cx, call->inputs[1], "the limit", call->inputs[0]));
    TRY(check_like(cx, call->inputs[2], "the step", call->inputs[0]));
    return check_input_and_output(cx, call, FLOATS | INTEGERS);
}

static double integer_range_length(const struct op_call *call) {
    const int64_t start = load_integer(call->inputs[0], 0);
    const int64_t limit = load_integer(call->inputs[1], 0);
    const int64_t step = load_integer(call->inputs[2], 0);
    if (step == 0 || start == limit || (start < limit) != (step > 0))
        return 0;
    const uint64_t distance = (uint64_t)MAX(start, limit) - (uint64_t)MIN(start, limit);
    const uint64_t steps = (distance - 1) / (step > 0 ? (uint64_t)step : 0 - (uint64_t)step);
    return (double)steps + 1;
}

/* In the operands' precision, so that 0 to 1 by 0.1 has ten elements. */
static double float_range_length(const struct op_call *call) {
    const double distance = load_number(call->inputs[1], 0) - load_number(call->inputs[0], 0);
    const double step = load_number(call->inputs[2], 0);
    return ceil(call->inputs[0]->type == FR_FLOAT64 ? distance / step
                                                    : (float)distance / (float)step);
}

static fr_status infer_range(struct context *cx, const struct op_call *call) {
    bool known = true;
    for (size_t i = 0; i < 3; i++) {
        TRY(check_count(cx, call->inputs[i], "an operand", 1));
        known = known && elements_known(call->inputs[i]);
    }
    call->outputs[0]->shape = shape_of_rank(1);
    if (!known)
        return FR_OK;
    const double length =
        holds_integers(call->inputs[0]) ? integer_range_length(call) : float_range_length(call);
    if (load_number(call->inputs[2], 0) == 0 || isnan(length))
        return FAIL(cx, FR_ERROR_ARGUMENT, "the step is 0, or an operand is not a number");
    if (length > (double)LIMIT_DIMENSION)
        return FAIL(cx, FR_ERROR_LIMIT, "the range is longer than the limit of %" PRId64,
                    LIMIT_DIMENSION);
    call->outputs[0]->shape.dims[0] = (int64_t)MAX(length, 0);
    return FR_OK;
}

static void range_run(const void *argument, size_t row, size_t first, size_t count) {
    (void)row;
    const struct op_call *call = argument;
    if (holds_integers(call->outputs[0])) {
        const uint64_t start = (uint64_t)load_integer(call->inputs[0], 0);
        const uint64_t step = (uint64_t)load_integer(call->inputs[2], 0);
        int64_t values[RUN_LENGTH];
        for (size_t i = 0; i < count; i++)
            values[i] = (int64_t)(start + (first + i) * step);
        store_integers(call->outputs[0], first, 1, count, values);
    } else {
        const double start = load_number(call->inputs[0], 0);
        const double step = load_number(call->inputs[2], 0);
        double numbers[RUN_LENGTH];
        for (size_t i = 0; i < count; i++)
            numbers[i] = start + (double)(first + i) * step;
        store_numbers(call->outputs[0], first, 1, count, numbers);
    }
}

static fr_status compute_range(struct context *cx, const struct op_call *call) {
    (void)cx;
    for_each_run(call->team, 1, tensor_count(call->outputs[0]), 2, range_run, call);
    return FR_OK;
}

const struct op op_one_hot = {
    .name = "OneHot",
    .attribute_bytes = sizeof(struct one_hot_attributes),
    .min_inputs = 4,
    .max_inputs = 4,
    .min_outputs = 1,
    .max_outputs = 1,
    .shape_inputs = INPUT_BIT(1),
    .check = check_one_hot,
    .infer = infer_one_hot,
    .compute = compute_one_hot,
};

const struct op op_nonzero = {
    .name = "NonZero",
    .min_inputs = 1,
    .max_inputs = 1,
    .min_outputs = 1,
    .max_outputs = 1,
    .shape_inputs = INPUT_BIT(0),
    .check = check_nonzero,
    .infer = infer_nonzero,
    .compute = compute_nonzero,
    .operations = count_input_elements,
};

const struct op op_range = {
    .name = "Range",
    .min_inputs = 3,
    .max_inputs = 3,
    .min_outputs = 1,
    .max_outputs = 1,
    .shape_inputs = INPUT_BIT(0) | INPUT_BIT(1) | INPUT_BIT(2),
    .check = check_range,
    .infer = infer_range,
    .compute = compute_range,
};
