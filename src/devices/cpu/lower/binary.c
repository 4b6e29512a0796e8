/* Arithmetic with broadcasting. The output is taken in chunks of whole rows, or of part of one row.
 * An operand that does not lie in memory as a chunk needs it is spread out first. */
#include "devices/cpu/lower/lower.h"
#include "ops/view.h"

#include <string.h>

struct plan {
    size_t length;     /* of a row */
    size_t rows;       /* in a sheet */
    size_t chunk_rows; /* 1 if a row takes several chunks */
    size_t row_chunks;
    size_t sheet_chunks;
    size_t chunks;
    struct operand_plan {
        size_t step; /* 0 or 1 */
        size_t row_step;
        struct view sheets;
    } operands[2];
};

/* Views of both operands, with at least two axes: [sheets..., rows, length]. */
static void view_operands(const struct op_call *node, struct view views[2]) {
    for (int i = 0; i < 2; i++)
        views[i] = view_broadcast(&node->inputs[i]->shape, &node->outputs[0]->shape);
    view_simplify(&views[0], &views[1]);
    for (int i = 0; i < 2; i++) {
        if (views[i].rank == 1) {
            views[i].axes[views[i].rank++] = views[i].axes[0];
            views[i].axes[0] = (struct view_axis){1, 0};
        }
    }
}

static size_t prepare(const struct kernel_call *call) {
    struct plan *plan = call->plan;
    struct view views[2];
    view_operands(call->nodes, views);
    for (int i = 0; i < 2; i++) {
        struct view *view = &views[i];
        const struct view_axis along = view->axes[--view->rank];
        const struct view_axis down = view->axes[--view->rank];
        plan->length = along.size;
        plan->rows = down.size;
        plan->operands[i] = (struct operand_plan){along.step != 0, (size_t)down.step, *view};
    }
    plan->chunk_rows = MAX(CHUNK / plan->length, (size_t)1);
    plan->row_chunks = divide_up(plan->length, CHUNK);
    plan->sheet_chunks = divide_up(plan->rows, plan->chunk_rows) * plan->row_chunks;
    plan->chunks = view_count(&views[0]) * plan->sheet_chunks;
    return 0;
}

struct spread {
    float numbers[CHUNK];
    size_t first; /* where they came from, so that a repeated operand is spread only once */
    size_t rows;
    size_t length;
};

static void fill(float *numbers, float value, size_t count) {
    typedef float four __attribute__((vector_size(16), aligned(4), may_alias));
    for (; count >= 4; count -= 4, numbers += 4)
        *(four *)numbers = (four){value, value, value, value};
    while (count-- > 0)
        *numbers++ = value;
}

static const float *read_operand(const struct kernel_call *call, int index, size_t first,
                                 size_t rows, size_t length, struct spread *spread) {
    const struct float_parameters *parameters = call->parameters;
    const struct isa *isa = parameters->isa;
    const struct encoding *encoding = &parameters->inputs[index];
    const struct operand_plan *operand = &((const struct plan *)call->plan)->operands[index];
    const char *data = call->nodes->inputs[index]->data;
    if (operand->step && (rows == 1 || operand->row_step == length)) {
        spread->rows = 0;
        return read_floats(isa, encoding, data, first, rows * length, spread->numbers);
    }
    if (spread->first == first && spread->rows >= rows && spread->length == length)
        return spread->numbers;

    for (size_t row = 0; row < rows; row++) {
        float *numbers = spread->numbers + row * length;
        const char *source = data + (first + row * operand->row_step) * encoding->size;
        if (row > 0 && operand->row_step == 0) {
            size_t copied = MIN(row, rows - row);
            memcpy(numbers, spread->numbers, copied * length * sizeof *numbers);
            row += copied - 1;
        } else if (operand->step) {
            isa->decode(encoding, source, numbers, length);
        } else {
            fill(numbers, *read_floats(isa, encoding, source, 0, 1, numbers), length);
        }
    }
    spread->first = first;
    spread->rows = rows;
    spread->length = length;
    return spread->numbers;
}

static void compute_chunks(const void *argument, size_t begin, size_t end, size_t lane) {
    (void)lane;
    const struct kernel_call *call = argument;
    const struct float_parameters *parameters = call->parameters;
    const struct plan *plan = call->plan;
    void *output = call->nodes->outputs[0]->data;
    struct spread spreads[2];
    float chunk[CHUNK];
    for (int i = 0; i < 2; i++)
        spreads[i].first = spreads[i].rows = spreads[i].length = 0;

    for (size_t index = begin; index < end; index++) {
        size_t sheet = index / plan->sheet_chunks;
        size_t row = index % plan->sheet_chunks / plan->row_chunks * plan->chunk_rows;
        size_t column = index % plan->row_chunks * CHUNK;
        size_t rows = MIN(plan->chunk_rows, plan->rows - row);
        size_t length = MIN(plan->length - column, (size_t)CHUNK);
        const float *operands[2];
        for (int i = 0; i < 2; i++) {
            size_t first = (sheet ? view_offset(&plan->operands[i].sheets, sheet) : 0) +
                           row * plan->operands[i].row_step + column * plan->operands[i].step;
            operands[i] = read_operand(call, i, first, rows, length, &spreads[i]);
        }
        size_t first = (sheet * plan->rows + row) * plan->length + column;
        float *result = floats_for(&parameters->output, output, first, chunk);
        parameters->isa->binary(call->nodes->attributes, operands[0], operands[1], result,
                                rows * length);
        write_floats(parameters->isa, &parameters->output, output, first, rows * length, result);
    }
}

static fr_status run(struct context *cx, const struct kernel_call *call) {
    (void)cx;
    parallel_for(call->team, ((const struct plan *)call->plan)->chunks, 16, compute_chunks, call);
    return FR_OK;
}

static const struct kernel binary = {"binary", sizeof(struct plan), prepare, run,
                                     .works_in_place = true};

fr_status lower_binary(const struct lowering *lowering, struct step *step) {
    if (!lowering->isa->binary(step->nodes[0]->attributes, NULL, NULL, NULL, 0))
        return FR_OK;
    return use_float_kernel(lowering, step, &binary, 2);
}
