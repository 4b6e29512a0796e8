/* How a model's output becomes its best classes. */
#ifndef CLI_CLASSIFY_SCORES_H
#define CLI_CLASSIFY_SCORES_H

#include "common.h"

struct score_output {
    const fr_value *value;
    size_t classes;
    bool is_probabilities; /* the graph ends in a softmax or a sigmoid */
};

/* `shape` is the output's for a batch of `batch` images. */
bool score_output_make(const fr_value *value, const fr_shape *shape, size_t batch,
                       struct score_output *output, fr_error *error);

struct score {
    size_t index;
    double probability;
};

/* Gives the first image's `count` best classes, best first and the lower index first in a tie. */
bool best_scores(const struct score_output *output, const void *data, struct score *best,
                 size_t count, fr_error *error);

#endif
