#include "ops/combine.h"
#include "ops/operands.h"
#include "ops/view.h"

static const char *reduce_name(const void *attributes) {
    switch (((const struct reduce_attributes *)attributes)->kind) {
    case REDUCE_SUM: return "ReduceSum";
    case REDUCE_MEAN: return "ReduceMean";
    case REDUCE_PRODUCT: return "ReduceProduct";
    case REDUCE_MAX: return "ReduceMax";
    case REDUCE_MIN: return "ReduceMin";
    default: return "Reduce";
    }
}

static fr_status check_reduce(struct context *cx, const struct op_call *call) {
    const enum reduce_kind kind = ((const struct reduce_attributes *)call->attributes)->kind;
    TRY(check_choice(cx, "the kind of reduction", kind, REDUCE_KIND_COUNT));
    TRY(check_index_type(cx, call->inputs[1], "the list of axes"));
    const bool compares = kind == REDUCE_MAX || kind == REDUCE_MIN;
    return check_input_and_output(cx, call, compares ? ALL_NUMBERS | BOOLS : ALL_NUMBERS);
}

unsigned reduced_axes(const struct op_call *call) {
    const int rank = call->inputs[0]->shape.rank;
    const size_t count = rank > 0 ? tensor_count(call->inputs[1]) : 0;
    unsigned mask = 0;
    for (size_t i = 0; i < count; i++)
        mask |= 1U << axis_from_first(load_integer(call->inputs[1], i), rank);
    return mask;
}

static fr_status infer_reduce(struct context *cx, const struct op_call *call) {
    const struct reduce_attributes *attributes = call->attributes;
    const fr_shape *input = &call->inputs[0]->shape;
    fr_shape *output = &call->outputs[0]->shape;
    if (!elements_known(call->inputs[1])) {
        if (attributes->keep_dims)
            *output = shape_of_rank(input->rank);
        return FR_OK;
    }
    unsigned mask = 0;
    if (input->rank > 0) /* a scalar is its own reduction, whatever the axes */
        TRY(resolve_axes(cx, call->inputs[1], input->rank, &mask));
    *output = (fr_shape){0};
    for (int axis = 0; axis < input->rank; axis++) {
        if (!(mask >> axis & 1))
            output->dims[output->rank++] = input->dims[axis];
        else if (attributes->keep_dims)
            output->dims[output->rank++] = 1;
    }
    return FR_OK;
}

struct reduction {
    const struct op_call *call;
    enum reduce_kind kind;
    struct view view; /* the input as [results, length] */
    size_t length;
};

static void reduce_numbers(const void *argument, size_t begin, size_t end, size_t lane) {
    (void)lane;
    const struct reduction *reduction = argument;
    const struct op_call *call = reduction->call;
    const size_t length = reduction->length;
    size_t work = 0;
    for (size_t index = begin; index < end; index++) {
        double result = initial_number(reduction->kind);
        for (size_t first = 0; first < length; first += RUN_LENGTH) {
            const size_t count = MIN(length - first, RUN_LENGTH);
            double numbers[RUN_LENGTH];
            view_load_numbers(&reduction->view, call->inputs[0], index * length + first, count,
                              numbers);
            for (size_t i = 0; i < count; i++)
                result = reduce_number(reduction->kind, result, numbers[i]);
            if (should_stop(call->team, &work, count))
                return;
        }
        store_number(call->outputs[0], index,
                     reduction->kind == REDUCE_MEAN ? result / (double)length : result);
    }
}

static void reduce_integers(const void *argument, size_t begin, size_t end, size_t lane) {
    (void)lane;
    const struct reduction *reduction = argument;
    const struct op_call *call = reduction->call;
    const size_t length = reduction->length;
    const int64_t divisor = reduction->kind == REDUCE_MEAN && length ? (int64_t)length : 1;
    size_t work = 0;
    for (size_t index = begin; index < end; index++) {
        int64_t result = initial_integer(reduction->kind, call->inputs[0]->type);
        for (size_t first = 0; first < length; first += RUN_LENGTH) {
            const size_t count = MIN(length - first, RUN_LENGTH);
            int64_t values[RUN_LENGTH];
            view_load_integers(&reduction->view, call->inputs[0], index * length + first, count,
                               values);
            for (size_t i = 0; i < count; i++)
                result = reduce_integer(reduction->kind, result, values[i]);
            if (should_stop(call->team, &work, count))
                return;
        }
        store_integer(call->outputs[0], index, result / divisor);
    }
}

static fr_status compute_reduce(struct context *cx, const struct op_call *call) {
    (void)cx;
    const struct reduce_attributes *attributes = call->attributes;
    const struct view input = view_of(&call->inputs[0]->shape);
    const unsigned mask = reduced_axes(call);
    const size_t results = tensor_count(call->outputs[0]);
    struct reduction reduction = {call, attributes->kind, {0}, view_count(&input) / results};
    for (unsigned reduced = 0; reduced <= 1; reduced++)
        for (int axis = 0; axis < input.rank; axis++)
            if ((mask >> axis & 1) == reduced)
                view_append(&reduction.view, input.axes[axis].size, input.axes[axis].step);
    view_simplify(&reduction.view, NULL);
    parallel_for(call->team, results, grain_for_cost(2 * reduction.length + 32),
                 holds_integers(call->inputs[0]) ? reduce_integers : reduce_numbers, &reduction);
    return FR_OK;
}

const struct op op_reduce = {
    .name = "Reduce",
    .member_name = reduce_name,
    .attribute_bytes = sizeof(struct reduce_attributes),
    .min_inputs = 2,
    .max_inputs = 2,
    .min_outputs = 1,
    .max_outputs = 1,
    .flags = OP_ANY_SIGNEDNESS,
    .shape_inputs = INPUT_BIT(1),
    .check = check_reduce,
    .infer = infer_reduce,
    .compute = compute_reduce,
    .operations = count_input_elements,
};
