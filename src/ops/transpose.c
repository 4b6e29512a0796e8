/* The operators that reorder axes, or parts of them. */
#include "ops/copy.h"
#include "ops/movement.h"
#include "ops/operands.h"

#include <inttypes.h>

static fr_status read_order(struct context *cx, const struct op_call *call, int *order) {
    const int rank = call->inputs[0]->shape.rank;
    unsigned seen = 0;
    for (int axis = 0; axis < rank; axis++) {
        TRY(resolve_axis(cx, load_integer(call->inputs[1], (size_t)axis), rank, &order[axis]));
        if (seen >> order[axis] & 1)
            return FAIL(cx, FR_ERROR_SHAPE, "the permutation lists axis %d twice", order[axis]);
        seen |= 1U << order[axis];
    }
    return FR_OK;
}

static fr_status infer_transpose(struct context *cx, const struct op_call *call) {
    const fr_shape *input = &call->inputs[0]->shape;
    fr_shape *output = &call->outputs[0]->shape;
    TRY(check_count(cx, call->inputs[1], "the permutation", input->rank));
    *output = shape_of_rank(input->rank);
    if (!elements_known(call->inputs[1]))
        return FR_OK;
    int order[FR_MAX_RANK] = {0};
    TRY(read_order(cx, call, order));
    for (int axis = 0; axis < input->rank; axis++)
        output->dims[axis] = input->dims[order[axis]];
    return FR_OK;
}

static void copy_transposed(const struct op_call *call, const fr_shape *shape, const int *order) {
    const struct view whole = view_of(shape);
    const struct view transposed = view_transposed(&whole, order);
    copy_from_view(call->team, call->outputs[0], call->inputs[0], &transposed);
}

static fr_status compute_transpose(struct context *cx, const struct op_call *call) {
    int order[FR_MAX_RANK] = {0};
    TRY(read_order(cx, call, order));
    copy_transposed(call, &call->inputs[0]->shape, order);
    return FR_OK;
}

static int64_t block_of(const struct op_call *call) {
    return ((const struct block_attributes *)call->attributes)->block;
}

static fr_status check_block(struct context *cx, const struct op_call *call) {
    const int64_t largest = 1 << 15; /* so that its square is a valid dimension */
    if (block_of(call) < 1 || block_of(call) > largest)
        return FAIL(cx, FR_ERROR_MODEL, "the block size is %" PRId64 ", expected 1 to %" PRId64,
                    block_of(call), largest);
    return check_movement(cx, call);
}

static fr_status infer_depth_to_space(struct context *cx, const struct op_call *call) {
    const fr_shape *input = &call->inputs[0]->shape;
    fr_shape *output = &call->outputs[0]->shape;
    const int64_t block = block_of(call);
    TRY(check_rank(cx, call->inputs[0], "the input", 4, 4));
    *output = *input;
    output->dims[1] = dim_multiply(input->dims[1], block);
    output->dims[2] = dim_multiply(input->dims[2], block);
    return divide_axis(cx, input, 3, block * block, &output->dims[3]);
}

static fr_status infer_space_to_depth(struct context *cx, const struct op_call *call) {
    const fr_shape *input = &call->inputs[0]->shape;
    fr_shape *output = &call->outputs[0]->shape;
    const int64_t block = block_of(call);
    TRY(check_rank(cx, call->inputs[0], "the input", 4, 4));
    *output = *input;
    output->dims[3] = dim_multiply(input->dims[3], block * block);
    TRY(divide_axis(cx, input, 1, block, &output->dims[1]));
    return divide_axis(cx, input, 2, block, &output->dims[2]);
}

/* Both directions swap the width in blocks with the row within a block. */
static const int block_order[] = {0, 2, 1, 3};

static fr_status compute_depth_to_space(struct context *cx, const struct op_call *call) {
    (void)cx;
    const int64_t *deep = call->inputs[0]->shape.dims;
    const int64_t block = block_of(call);
    const fr_shape parts = {4, {deep[0] * deep[1], deep[2], block, deep[3] / block}};
    copy_transposed(call, &parts, block_order);
    return FR_OK;
}

static fr_status compute_space_to_depth(struct context *cx, const struct op_call *call) {
    (void)cx;
    const int64_t *deep = call->outputs[0]->shape.dims;
    const int64_t block = block_of(call);
    const fr_shape parts = {4, {deep[0] * deep[1], block, deep[2], deep[3] / block}};
    copy_transposed(call, &parts, block_order);
    return FR_OK;
}

const struct op op_transpose = {
    .name = "Transpose",
    .min_inputs = 2,
    .max_inputs = 2,
    .min_outputs = 1,
    .max_outputs = 1,
    .flags = OP_ANY_SIGNEDNESS,
    .shape_inputs = INPUT_BIT(1),
    .check = check_movement,
    .infer = infer_transpose,
    .compute = compute_transpose,
};

const struct op op_depth_to_space = {
    .name = "DepthToSpace",
    .attribute_bytes = sizeof(struct block_attributes),
    .min_inputs = 1,
    .max_inputs = 1,
    .min_outputs = 1,
    .max_outputs = 1,
    .flags = OP_ANY_SIGNEDNESS,
    .check = check_block,
    .infer = infer_depth_to_space,
    .compute = compute_depth_to_space,
};

const struct op op_space_to_depth = {
    .name = "SpaceToDepth",
    .attribute_bytes = sizeof(struct block_attributes),
    .min_inputs = 1,
    .max_inputs = 1,
    .min_outputs = 1,
    .max_outputs = 1,
    .flags = OP_ANY_SIGNEDNESS,
    .check = check_block,
    .infer = infer_space_to_depth,
    .compute = compute_space_to_depth,
};
