/* Builtins that look rows up in a table by key, or combine them. */
#include "formats/tflite/translate.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/ordering.h"

static struct value *take_rows(struct emitter *e, struct value *table, struct value *rows) {
    return emit(e, &op_gather, NULL, VALUES(table, rows), NULL);
}

/* Gives a row of zeros for a key that is not among the table's ascending ones. */
static void hashtable_lookup(struct translation *t) {
    struct emitter *e = t->e;
    struct value *wanted = t->inputs[0];
    struct value *keys = t->inputs[1];
    struct value *table = t->inputs[2];
    struct value *after =
        emit(e, &op_bucketize, NULL, VALUES(wanted, keys), emit_value(e, FR_INT32));
    struct value *rows = emit(e, &op_binary, &(struct binary_attributes){BINARY_SUB, {0, INFINITY}},
                              VALUES(after, emit_integer(e, 1)), NULL);
    struct value *hits = emit(e, &op_binary, &(struct binary_attributes){BINARY_EQUAL, NO_CLAMP},
                              VALUES(take_rows(e, keys, rows), wanted), emit_value(e, FR_BOOL));
    struct value *zero =
        emit(e, &op_cast, NULL, VALUES(emit_integer(e, 0)), emit_value_like(e, table));
    struct value *found =
        emit(e, &op_select, &(struct select_attributes){.condition_leads = true},
             VALUES(hits, take_rows(e, table, rows), zero), emit_value_like(e, table));
    emit_moved(e, &op_identity, NULL, VALUES(found), t->outputs[0]);
    emit(e, &op_cast, NULL, VALUES(hits), t->outputs[1]);
}

/* x[..., begin:end] */
static struct value *slice_last(struct emitter *e, struct value *x, int32_t begin, int32_t end) {
    return emit(e, &op_slice, &(struct slice_attributes){.ellipsis_mask = 1},
                VALUES(x, emit_integers(e, INTEGERS(0, begin)), emit_integers(e, INTEGERS(0, end))),
                NULL);
}

/* Sums the parts whose positions in the sparse tensor differ only along its last axis. */
static struct value *sum_by_bucket(struct translation *t, struct value *parts,
                                   struct value *output) {
    struct emitter *e = t->e;
    struct value *sizes = emit(e, &op_shape, NULL, VALUES(parts), emit_value(e, FR_INT32));
    struct value *shape = emit_concat(
        e, VALUES(slice_last(e, t->inputs[2], 0, -1), slice_last(e, sizes, 1, INT32_MAX)), 0, NULL);
    return emit(e, &op_scatter_nd, NULL, VALUES(parts, slice_last(e, t->inputs[1], 0, -1), shape),
                output);
}

static void embedding_lookup_sparse(struct translation *t) {
    enum { IDS, POSITIONS, DENSE_SHAPE, WEIGHTS, TABLE };
    enum { SUM, MEAN, ROOT_OF_SQUARES };
    struct emitter *e = t->e;
    const uint8_t combiner = flat_byte(t->options, 0, SUM);
    const int32_t rank = operand_rank(t, TABLE);
    if (combiner > ROOT_OF_SQUARES || rank < 1) {
        EMIT_FAIL(e, FR_ERROR_MODEL, "its combiner is unknown, or its table has no rows");
        return;
    }
    static const int32_t column[FR_MAX_RANK] = {-1, 1, 1, 1, 1, 1, 1, 1};
    struct value *weights =
        emit_reshape(e, t->inputs[WEIGHTS], (struct integers){column, (size_t)rank});
    struct value *rows = take_rows(e, t->inputs[TABLE], t->inputs[IDS]);
    struct value *sums = sum_by_bucket(t, emit_binary(e, BINARY_MUL, rows, weights),
                                       combiner == SUM ? t->outputs[0] : NULL);
    if (combiner == SUM)
        return;

    struct value *terms = combiner == MEAN ? weights : emit_binary(e, BINARY_MUL, weights, weights);
    struct value *totals = sum_by_bucket(t, terms, NULL);
    if (combiner == ROOT_OF_SQUARES)
        totals = emit(e, &op_unary, &(struct unary_attributes){.kind = UNARY_SQRT}, VALUES(totals),
                      NULL);
    struct value *empty = emit(e, &op_binary, &(struct binary_attributes){BINARY_EQUAL, NO_CLAMP},
                               VALUES(totals, emit_float(e, 0)), emit_value(e, FR_BOOL));
    struct value *divisors = emit(e, &op_select, NULL, VALUES(empty, emit_float(e, 1), totals),
                                  emit_value(e, FR_FLOAT32));
    emit(e, &op_binary, &(struct binary_attributes){BINARY_DIV, NO_CLAMP}, VALUES(sums, divisors),
         t->outputs[0]);
}

static const struct builtin builtins[] = {
    {"EMBEDDING_LOOKUP_SPARSE", embedding_lookup_sparse, 5, 1, 20, 0},
    {"HASHTABLE_LOOKUP", hashtable_lookup, 3, 2, 0, 0},
};

const struct builtin_family tflite_lookups = {builtins, COUNT_OF(builtins)};
