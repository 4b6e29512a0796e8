/* Which numbers a model wants for pixels. */
#ifndef CLI_CLASSIFY_SCALING_H
#define CLI_CLASSIFY_SCALING_H

#include "classify/image.h"

/* The model takes (pixel - mean) / std, before any quantisation, with pixels from 0 to 255. */
struct scaling {
    double mean[RGB];
    double std[RGB];
};

/* Takes --mean and --std, or else what the model settles. It fails rather than guess. */
bool choose_scaling(const struct options *options, const fr_model *model, size_t channels,
                    struct scaling *scaling, fr_error *error);

#endif
