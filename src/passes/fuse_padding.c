/* Lets a convolution do the zero padding of a Pad before it. */
#include "ops/linear.h"
#include "ops/movement.h"
#include "ops/numbers.h"
#include "passes/passes.h"

enum { MAX_FUSED_PAD = 1 << 10 };

/* Reads a Pad's amounts, if it puts zeros around the spatial axes alone. */
static bool spatial_pads(const struct node *pad, int spatial_rank, int64_t amounts[][2]) {
    const struct pad_attributes *attributes = pad->attributes;
    const struct tensor *pads = &pad->inputs[1]->tensor;
    int rank = spatial_rank + 2;
    if (attributes->mode != PAD_CONSTANT || node_input(pad, 2) || !pads->data ||
        tensor_count(pads) != 2 * (size_t)rank)
        return false;
    for (int i = 0; i < 2 * rank; i++) {
        int64_t amount = load_integer(pads, (size_t)i);
        bool is_spatial = i / 2 >= 1 && i / 2 <= spatial_rank;
        if (amount < 0 || amount > (is_spatial ? MAX_FUSED_PAD : 0))
            return false;
        if (is_spatial)
            amounts[i / 2 - 1][i % 2] = amount;
    }
    return true;
}

static bool pads_little(const struct window *window) {
    for (int i = 0; i < window->rank; i++)
        if (window->pads_before[i] > MAX_FUSED_PAD || window->pads_after[i] > MAX_FUSED_PAD)
            return false;
    return window->padding == PADDING_EXPLICIT;
}

fr_status fuse_padding(struct context *cx, const struct pass_input *input) {
    (void)cx;
    FOR_EACH_NODE (node, input->graph) {
        const struct node *pad = node->op == &op_conv ? node->inputs[0]->producer : NULL;
        if (!pad || pad->op != &op_pad)
            continue;
        struct window *window = &((struct conv_attributes *)node->attributes)->window;
        int64_t amounts[MAX_SPATIAL_RANK][2] = {{0}};
        if (!pads_little(window) || !spatial_pads(pad, window->rank, amounts))
            continue;
        for (int i = 0; i < window->rank; i++) {
            window->pads_before[i] += (int32_t)amounts[i][0];
            window->pads_after[i] += (int32_t)amounts[i][1];
        }
        node->inputs[0] = pad->inputs[0];
    }
    return FR_OK;
}
