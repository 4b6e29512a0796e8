#include "base/limits.h"
#include "ops/copy.h"
#include "ops/movement.h"
#include "ops/operands.h"

#include <inttypes.h>

/* Indexed by the axis of the data, so that spatial axes run from 1 to `last`. */
struct blocks {
    int last;
    int64_t sizes[FR_MAX_RANK];
    int64_t before[FR_MAX_RANK];
    int64_t margins[FR_MAX_RANK]; /* before and after together */
    int64_t volume;
};

/* Leaves `volume` unknown unless all is known. */
static fr_status read_blocks(struct context *cx, const struct op_call *call,
                             struct blocks *blocks) {
    const int64_t rank = element_count(call->inputs[1]);
    *blocks = (struct blocks){.volume = FR_DYNAMIC};
    TRY(check_shape(cx, call->inputs[2], "the list of margins", &(fr_shape){2, {rank, 2}}));
    TRY(check_rank(cx, call->inputs[0], "the input", (int)MIN(MAX(rank, 0), FR_MAX_RANK) + 1,
                   FR_MAX_RANK));
    blocks->last = dim_known(rank) ? (int)rank : call->inputs[0]->shape.rank - 1;
    if (!elements_known(call->inputs[1]) || !elements_known(call->inputs[2]))
        return FR_OK;
    blocks->volume = 1;
    for (int axis = 1; axis <= blocks->last; axis++) {
        const size_t entry = (size_t)axis - 1;
        int64_t after = 0;
        TRY(read_size(cx, call->inputs[1], entry, "the size of a block", &blocks->sizes[axis]));
        TRY(read_size(cx, call->inputs[2], 2 * entry, "a margin", &blocks->before[axis]));
        TRY(read_size(cx, call->inputs[2], 2 * entry + 1, "a margin", &after));
        blocks->margins[axis] = blocks->before[axis] + after;
        blocks->volume *= blocks->sizes[axis];
        if (blocks->volume < 1 || blocks->volume > LIMIT_DIMENSION)
            return FAIL(cx, FR_ERROR_SHAPE,
                        "a block has %" PRId64 " elements, expected 1 to %" PRId64, blocks->volume,
                        LIMIT_DIMENSION);
    }
    return FR_OK;
}

/* Gives the output the input's shape, with the batch and the spatial axes unknown. */
static fr_status begin_infer(struct context *cx, const struct op_call *call,
                             struct blocks *blocks) {
    TRY(read_blocks(cx, call, blocks));
    call->outputs[0]->shape = call->inputs[0]->shape;
    for (int axis = 0; axis <= blocks->last; axis++)
        call->outputs[0]->shape.dims[axis] = FR_DYNAMIC;
    return FR_OK;
}

static fr_status infer_space_to_batch(struct context *cx, const struct op_call *call) {
    struct blocks blocks;
    TRY(begin_infer(cx, call, &blocks));
    if (!dim_known(blocks.volume))
        return FR_OK;
    fr_shape padded = call->inputs[0]->shape;
    fr_shape *output = &call->outputs[0]->shape;
    output->dims[0] = dim_multiply(padded.dims[0], blocks.volume);
    for (int axis = 1; axis <= blocks.last; axis++)
        padded.dims[axis] += dim_known(padded.dims[axis]) ? blocks.margins[axis] : 0;
    for (int axis = 1; axis <= blocks.last; axis++)
        TRY(locate_error(cx,
                         divide_axis(cx, &padded, axis, blocks.sizes[axis], &output->dims[axis]),
                         "once padded"));
    return FR_OK;
}

static fr_status infer_batch_to_space(struct context *cx, const struct op_call *call) {
    struct blocks blocks;
    TRY(begin_infer(cx, call, &blocks));
    if (!dim_known(blocks.volume))
        return FR_OK;
    const fr_shape *input = &call->inputs[0]->shape;
    fr_shape *output = &call->outputs[0]->shape;
    for (int axis = 1; axis <= blocks.last; axis++) {
        if (!dim_known(input->dims[axis]))
            continue;
        output->dims[axis] = input->dims[axis] * blocks.sizes[axis] - blocks.margins[axis];
        if (output->dims[axis] < 0)
            return FAIL(cx, FR_ERROR_SHAPE,
                        "the input has shape %s, which is too short along axis %d to crop %" PRId64,
                        shape_text(input).text, axis, blocks.margins[axis]);
    }
    return divide_axis(cx, input, 0, blocks.volume, &output->dims[0]);
}

/* One strided copy for each position within a block. */
static void move_blocks(const struct op_call *call, const struct blocks *blocks, bool to_batch) {
    const struct tensor *space = to_batch ? call->inputs[0] : call->outputs[0];
    const struct tensor *batch = to_batch ? call->outputs[0] : call->inputs[0];
    const int64_t images = space->shape.dims[0];
    for (int64_t position = 0; position < blocks->volume && !team_stopped(call->team); position++) {
        struct view spread = view_of(&space->shape);
        struct view packed = view_of(&batch->shape);
        view_narrow(&packed, 0, position * images, images, 1);
        int64_t rest = position;
        for (int axis = blocks->last; axis > 0; rest /= blocks->sizes[axis--]) {
            /* Element i of the batch is element i * size + shift of the space. */
            const int64_t size = blocks->sizes[axis];
            const int64_t shift = rest % size - blocks->before[axis];
            const int64_t begin = (size - 1 - shift) / size;
            const int64_t end = (space->shape.dims[axis] + size - 1 - shift) / size;
            view_narrow(&packed, axis, begin, end - begin, 1);
            view_narrow(&spread, axis, begin * size + shift, end - begin, size);
        }
        if (to_batch)
            copy_view(call->team, batch, &packed, space, &spread);
        else
            copy_view(call->team, space, &spread, batch, &packed);
    }
}

static fr_status compute_space_to_batch(struct context *cx, const struct op_call *call) {
    struct blocks blocks;
    TRY(read_blocks(cx, call, &blocks));
    if (tensor_count(call->outputs[0]) > tensor_count(call->inputs[0]))
        fill_tensor(call->team, call->outputs[0], NULL);
    move_blocks(call, &blocks, true);
    return FR_OK;
}

static fr_status compute_batch_to_space(struct context *cx, const struct op_call *call) {
    struct blocks blocks;
    TRY(read_blocks(cx, call, &blocks));
    move_blocks(call, &blocks, false);
    return FR_OK;
}

const struct op op_space_to_batch = {
    .name = "SpaceToBatch",
    .min_inputs = 3,
    .max_inputs = 3,
    .min_outputs = 1,
    .max_outputs = 1,
    .flags = OP_ANY_SIGNEDNESS,
    .shape_inputs = INPUT_BIT(1) | INPUT_BIT(2),
    .check = check_movement,
    .infer = infer_space_to_batch,
    .compute = compute_space_to_batch,
};

const struct op op_batch_to_space = {
    .name = "BatchToSpace",
    .min_inputs = 3,
    .max_inputs = 3,
    .min_outputs = 1,
    .max_outputs = 1,
    .flags = OP_ANY_SIGNEDNESS,
    .shape_inputs = INPUT_BIT(1) | INPUT_BIT(2),
    .check = check_movement,
    .infer = infer_batch_to_space,
    .compute = compute_batch_to_space,
};
