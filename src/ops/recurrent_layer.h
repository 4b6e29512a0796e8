/* What the float and the integer steps of op_recurrent share. */
#ifndef FR_OPS_RECURRENT_LAYER_H
#define FR_OPS_RECURRENT_LAYER_H

#include "ops/recurrent.h"

struct layer {
    const struct op_call *call;
    const struct recurrent_attributes *attributes;
    const float *inputs[RECURRENT_INPUT_COUNT]; /* NULL where left out */
    size_t steps;
    size_t batch;
    size_t units;
    size_t width; /* of all gates */
    size_t outputs;
};

/* One sequence of the batch. */
struct track {
    float *output;
    float *cell;
    float *gates;
    void *spare; /* aligned; twice the units or the outputs as floats, rounded up to 8 of those */
};

/* Takes `gates` from the recurrent sums to the units' values, and updates the cell. */
void integer_lstm_step(const struct layer *layer, const struct track *track, const float *input);

/* Rescales the projection's sums in `output`. */
void integer_lstm_project(const struct layer *layer, const struct track *track);

#endif
