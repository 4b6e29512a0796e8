/* Builtins that make arrays: by repeating, reversing or overwriting others, or from their shapes.
 */
#include "formats/tflite/translate.h"
#include "ops/movement.h"

enum { BATCH_TO_SPACE, BROADCAST, REVERSE, SET_DIAGONAL, SPACE_TO_BATCH, TILE };

/* For builtins without options whose operands are the operator's own. */
static void direct(struct translation *t) {
    static const struct op *const ops[] = {
        [BATCH_TO_SPACE] = &op_batch_to_space,
        [BROADCAST] = &op_broadcast,
        [REVERSE] = &op_reverse,
        [SET_DIAGONAL] = &op_set_diagonal,
        [SPACE_TO_BATCH] = &op_space_to_batch,
        [TILE] = &op_tile,
    };
    emit_moved(t->e, ops[t->variant], NULL, (struct values){t->inputs, t->input_count},
               t->outputs[0]);
}

static void bitcast(struct translation *t) {
    emit(t->e, &op_bitcast, NULL, VALUES(t->inputs[0]), t->outputs[0]);
}

static void broadcast_args(struct translation *t) {
    emit(t->e, &op_broadcast_shapes, NULL, VALUES(t->inputs[0], t->inputs[1]), t->outputs[0]);
}

static void fill(struct translation *t) {
    emit_moved(t->e, &op_broadcast, NULL, VALUES(t->inputs[1], t->inputs[0]), t->outputs[0]);
}

static struct value *emit_shape(struct emitter *e, struct value *x, fr_type type) {
    return emit(e, &op_shape, NULL, VALUES(x), emit_value(e, type));
}

static void zeros_like(struct translation *t) {
    struct emitter *e = t->e;
    struct value *output = t->outputs[0];
    const struct op *to_output = tensor_quantized(&output->tensor) ? &op_convert : &op_cast;
    struct value *zero =
        emit(e, to_output, NULL, VALUES(emit_float(e, 0)), emit_value_like(e, output));
    emit(e, &op_broadcast, NULL, VALUES(zero, emit_shape(e, t->inputs[0], FR_INT32)), output);
}

static void rank(struct translation *t) {
    struct value *shape = emit_shape(t->e, t->inputs[0], FR_INT32);
    struct value *length = emit_shape(t->e, shape, t->outputs[0]->tensor.type);
    emit_moved(t->e, &op_squeeze, NULL, VALUES(length), t->outputs[0]);
}

static void reverse_sequence(struct translation *t) {
    struct sequence_attributes attributes = {flat_int(t->options, 0, 0),
                                             flat_int(t->options, 1, 0)};
    emit_moved(t->e, &op_reverse_sequence, &attributes, VALUES(t->inputs[0], t->inputs[1]),
               t->outputs[0]);
}

static void matrix_set_diag(struct translation *t) {
    struct value *diagonal = emit_encoded_like(t->e, t->inputs[1], t->inputs[0]);
    emit_moved(t->e, &op_set_diagonal, NULL, VALUES(diagonal, t->inputs[0]), t->outputs[0]);
}

static void dynamic_update_slice(struct translation *t) {
    struct value *part = emit_encoded_like(t->e, t->inputs[1], t->inputs[0]);
    emit_moved(t->e, &op_update_slice, NULL, VALUES(t->inputs[0], part, t->inputs[2]),
               t->outputs[0]);
}

static const struct builtin builtins[] = {
    {"BATCH_TO_SPACE_ND", direct, 3, 1, 0, BATCH_TO_SPACE},
    {"BITCAST", bitcast, 1, 1, 0, 0},
    {"BROADCAST_ARGS", broadcast_args, 2, 1, 0, 0},
    {"BROADCAST_TO", direct, 2, 1, 0, BROADCAST},
    {"DYNAMIC_UPDATE_SLICE", dynamic_update_slice, 3, 1, 0, 0},
    {"FILL", fill, 2, 1, 0, 0},
    {"MATRIX_DIAG", direct, 1, 1, 0, SET_DIAGONAL},
    {"MATRIX_SET_DIAG", matrix_set_diag, 2, 1, 0, 0},
    {"RANK", rank, 1, 1, 0, 0},
    {"REVERSE_SEQUENCE", reverse_sequence, 2, 1, 87, 0},
    {"REVERSE_V2", direct, 2, 1, 0, REVERSE},
    {"SPACE_TO_BATCH_ND", direct, 3, 1, 0, SPACE_TO_BATCH},
    {"TILE", direct, 2, 1, 0, TILE},
    {"ZEROS_LIKE", zeros_like, 1, 1, 0, 0},
};

const struct builtin_family tflite_arrays = {builtins, COUNT_OF(builtins)};
