/* The step-by-step part of a recurrent layer, in one direction and in float32.
 *
 * A reader multiplies the whole input sequence by its weights with op_matmul, and adds the bias,
 * beforehand. A layer has H units, G gates and R outputs, where R is H without a projection. */
#ifndef FR_OPS_RECURRENT_H
#define FR_OPS_RECURRENT_H

#include "ops/linear.h"

/* Gives (outputs [T, B, R], last output, and of an LSTM its last cell). Any input from
 * RECURRENT_PEEPHOLES on may be left out, and a simple layer has none from RECURRENT_CELL on. */
extern const struct op op_recurrent;

enum recurrent_input {
    RECURRENT_SEQUENCE,        /* [T, B, G * H] */
    RECURRENT_WEIGHTS,         /* [R, G * H], or their diagonals [G * H] */
    RECURRENT_OUTPUT,          /* B * R elements: the output before the first step */
    RECURRENT_CELL,            /* B * H elements */
    RECURRENT_PEEPHOLES,       /* [(G - 1) * H], for all gates but the candidate */
    RECURRENT_NORM_SCALE,      /* [G * H]: each gate is normalised over its units, then scaled */
    RECURRENT_NORM_BIAS,       /* [G * H] */
    RECURRENT_PROJECTION,      /* [H, R] */
    RECURRENT_PROJECTION_BIAS, /* [R] */
    RECURRENT_INPUT_COUNT
};

/* Each kind is its number of gates. */
enum recurrent_kind {
    RECURRENT_SIMPLE = 1,       /* the output is the candidate */
    RECURRENT_COUPLED_LSTM = 3, /* the input gate is 1 minus the forget gate */
    RECURRENT_LSTM = 4,
};

/* Gates lie in this order, but for those that a kind lacks. */
enum gate { GATE_CANDIDATE, GATE_FORGET, GATE_OUTPUT, GATE_INPUT, GATE_COUNT };

/* The numbers that a result may take: those within the bounds that are multiples of `step`, if that
 * is not 0. It expresses both clipping and the storage of a quantised layer. */
struct grid {
    struct clamp bounds;
    float step;
};

struct recurrent_attributes {
    enum recurrent_kind kind;
    bool batch_major; /* sequences are [B, T, ...] */
    bool reverse;
    struct unary_attributes activation; /* of the candidate and the cell: tanh or a clamp */
    enum input_rounding input_rounding; /* of what meets the weights and the projection */
    struct clamp gate_bounds;           /* just before a gate's activation */
    struct grid cell;
    struct grid hidden; /* before any projection */
    struct grid output;
};

#endif
