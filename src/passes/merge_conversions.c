/* Makes one conversion of two, where either only changes the sign of the storage. */
#include "ops/elementwise.h"
#include "passes/passes.h"

fr_status merge_conversions(struct context *cx, const struct pass_input *input) {
    (void)cx;
    FOR_EACH_NODE (second, input->graph) {
        const struct node *first = second->op == &op_convert ? second->inputs[0]->producer : NULL;
        if (!first || first->op != &op_convert)
            continue;
        const struct value *between = second->inputs[0];
        if (tensor_differs_only_in_sign(&first->inputs[0]->tensor, &between->tensor) ||
            (tensor_differs_only_in_sign(&between->tensor, &second->outputs[0]->tensor) &&
             between->use_count == 1))
            second->inputs[0] = first->inputs[0];
    }
    return FR_OK;
}
