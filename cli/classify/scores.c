#include "classify/scores.h"

#include "classify/nodes.h"
#include "console.h"
#include "numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool ends_in_probabilities(const fr_value *value) {
    const fr_node *node = value->producer;
    while (node && keeps_numbers(node))
        node = node->inputs[0]->producer;
    return node && (is_a(node, "Softmax") || is_a(node, "Sigmoid"));
}

bool score_output_make(const fr_value *value, const fr_shape *shape, size_t batch,
                       struct score_output *output, fr_error *error) {
    size_t count = element_count(shape), long_axes = 0;
    for (int32_t axis = batch > 1; axis < shape->rank; axis++)
        long_axes += shape->dims[axis] > 1;
    bool is_real =
        is_float(value->type) || (is_number(value->type) && value->quantization.count == 1);
    if (!is_real || count == SIZE_MAX || count < batch || long_axes > 1)
        return FAIL(error, "the model's output, %s %s, is not a score for each class; try 'run'",
                    fr_type_name(value->type), shape_text(shape).text);
    *output = (struct score_output){value, count / batch, ends_in_probabilities(value)};
    return true;
}

/* A graph can spell a softmax out in other operators. */
static bool is_distribution(const struct score *scores, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        if (scores[i].probability < 0)
            return false;
        sum += scores[i].probability;
    }
    return count > 1 && fabs(sum - 1) < 1e-3;
}

/* A lone logit is weighed against zero, which makes this its sigmoid. */
static void apply_softmax(struct score *scores, size_t count) {
    double greatest = count == 1 ? 0 : -INFINITY;
    for (size_t i = 0; i < count; i++)
        greatest = fmax(greatest, scores[i].probability);
    double sum = count == 1 ? exp(-greatest) : 0;
    for (size_t i = 0; i < count; i++)
        sum += scores[i].probability = exp(scores[i].probability - greatest);
    for (size_t i = 0; i < count; i++)
        scores[i].probability /= sum;
}

static int compare_scores(const void *a, const void *b) {
    const struct score *first = a, *second = b;
    if (first->probability != second->probability)
        return first->probability < second->probability ? 1 : -1;
    return (first->index > second->index) - (first->index < second->index);
}

/* Sorts the best to the front. The least of any `wanted` scores is a bound that they all reach. */
static void sort_best(struct score *scores, size_t count, size_t wanted) {
    size_t kept = 0;
    struct score bound = {SIZE_MAX, -INFINITY};
    for (size_t i = 0; i < count; i++) {
        if (compare_scores(&scores[i], &bound) < 0)
            scores[kept++] = scores[i];
        if (kept == 2 * wanted) {
            qsort(scores, kept, sizeof *scores, compare_scores);
            kept = wanted;
            bound = scores[kept - 1];
        }
    }
    qsort(scores, kept, sizeof *scores, compare_scores);
}

bool best_scores(const struct score_output *output, const void *data, struct score *best,
                 size_t count, fr_error *error) {
    struct score *scores = allocate(output->classes, sizeof *scores);
    for (size_t i = 0; i < output->classes; i++)
        scores[i] = (struct score){i, load_number(output->value, data, i)};
    if (!output->is_probabilities && !is_distribution(scores, output->classes))
        apply_softmax(scores, output->classes);
    bool ok = true;
    for (size_t i = 0; ok && i < output->classes; i++)
        ok = isfinite(scores[i].probability) || FAIL(error, "the model's scores are not numbers");
    if (ok) {
        sort_best(scores, output->classes, count);
        memcpy(best, scores, count * sizeof *best);
    }
    free(scores);
    return ok;
}
