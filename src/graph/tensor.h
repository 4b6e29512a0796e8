/* Element types, shapes and the tensors that operators work on. */
#ifndef FR_GRAPH_TENSOR_H
#define FR_GRAPH_TENSOR_H

#include "base/context.h"

/* Any negative dimension is unknown. FR_DYNAMIC says no more than that; each lower number is a
 * symbol, and two dimensions of a graph with the same symbol are equal in every run. A shape rule
 * keeps a symbol by copying the dimension. */
static inline bool dim_known(int64_t dim) {
    return dim >= 0;
}

struct tensor {
    fr_type type;
    fr_shape shape;
    fr_quantization quantization;
    void *data; /* aligned to the element; NULL while the elements are not known */
};

bool type_is_float(fr_type type);
bool type_is_integer(fr_type type);

/* The range of an integer type, with that of uint64 cut to INT64_MAX. */
int64_t type_lowest(fr_type type);
int64_t type_highest(fr_type type);

/* Whether the rank and every dimension are known. */
bool shape_known(const fr_shape *shape);

/* Whether the two are sure to be equal in every run. */
bool shape_equal(const fr_shape *a, const fr_shape *b);

/* Whether the two could be equal. */
bool shape_compatible(const fr_shape *a, const fr_shape *b);

/* The shape as hosts see it, with FR_DYNAMIC for every unknown dimension. */
fr_shape shape_without_symbols(const fr_shape *shape);

/* The product of dims[begin, end) of a checked shape, or FR_DYNAMIC if any of them is unknown. */
int64_t shape_product(const fr_shape *shape, int begin, int end);

/* Refuses a shape that is past the limits. Every shape in a graph or a run has been checked, and
 * no product of its known dimensions overflows. */
fr_status shape_check(struct context *cx, const fr_shape *shape, fr_type type);

/* For messages: `shape_text(&shape).text` is such as "[1,?,3]". */
struct shape_text {
    char text[FR_MAX_RANK * 21 + 3];
};
struct shape_text shape_text(const fr_shape *shape);

/* These need a known shape. */
size_t tensor_count(const struct tensor *tensor);
size_t tensor_bytes(const struct tensor *tensor);

static inline bool tensor_quantized(const struct tensor *tensor) {
    return tensor->quantization.count > 0;
}

/* Whether equal bytes mean equal numbers in both: the same type and the same quantisation. */
bool tensor_same_encoding(const struct tensor *a, const struct tensor *b);

/* Whether one is int8 and the other uint8, quantised per tensor to the same 256 numbers. */
bool tensor_differs_only_in_sign(const struct tensor *a, const struct tensor *b);

/* Sets every element to the number 0, which is the zero point of a quantised tensor. */
void tensor_clear(const struct tensor *tensor);

#endif
