/* What the references of convolutions and matrix products share: batches of products of input rows
 * and weight columns. Quantised operands take part as steps from their zero points, whose sums are
 * exact in doubles. */
#ifndef FR_OPS_PRODUCT_H
#define FR_OPS_PRODUCT_H

#include "ops/linear.h"
#include "ops/view.h"

struct product {
    const struct op_call *call; /* (input, weights, optional bias) */
    struct clamp clamp;
    size_t batches;
    size_t rows;
    size_t columns;
    size_t depth;
    bool grouped; /* batches lie side by side in the output's channels, rather than one by one */

    struct view input;
    struct view weights; /* as [batches, columns, depth] */

    /* Fills `steps` with part of a row, by way of product_load_input. */
    void (*load_row)(const struct product *product, size_t batch, size_t row, size_t first,
                     size_t count, double *steps);

    /* A float input is rounded in blocks: images, or rows. Scratch holds their ranges. */
    enum input_rounding rounding;
    size_t block_count;
    size_t block_rows;
};

fr_status product_check(struct context *cx, const struct op_call *call,
                        enum input_rounding rounding, struct clamp clamp);

/* Checks the bias and the weights' scales against the axis of the weights' output channels. */
fr_status product_check_channels(struct context *cx, const struct op_call *call, int axis);

/* The rounding that applies to these operands. */
enum input_rounding product_rounding(const struct op_call *call, enum input_rounding wanted);

size_t product_scratch_bytes(const struct product *product);
uint64_t product_operations(const struct product *product);

/* Finds the ranges of the input's blocks. It comes before any use of those below. */
void product_prepare(const struct product *product);

/* Loads positions of the input's view that lie in one block. */
void product_load_input(const struct product *product, size_t block, size_t first, size_t count,
                        double *steps);

static inline double weight_zero_point(const struct tensor *weights, size_t channel) {
    const fr_quantization *quantization = &weights->quantization;
    return quantization->count ? quantization->zero_points[quantization->count > 1 ? channel : 0]
                               : 0;
}

/* Turns up to RUN_LENGTH sums into elements of the output, for channels `step` apart. */
void product_store(const struct product *product, size_t block, size_t row_offset, size_t channel,
                   size_t step, size_t count, double *sums);

void product_compute(const struct product *product);

#endif
