#include "ops/coordinates.h"

#include "ops/operands.h"

#include <inttypes.h>

/* The lowest is kept, so that the message does not depend on the threads. */
void coordinates_reject(const struct coordinates *coordinates, size_t element) {
    size_t lowest = atomic_load(coordinates->first_bad);
    while (element < lowest &&
           !atomic_compare_exchange_weak(coordinates->first_bad, &lowest, element)) {
    }
}

fr_status coordinates_status(struct context *cx, const struct coordinates *coordinates) {
    const size_t element = atomic_load(coordinates->first_bad);
    if (element == SIZE_MAX)
        return FR_OK;
    return FAIL(cx, FR_ERROR_ARGUMENT, "index %" PRId64 " is outside axis %d of shape %s",
                load_integer(coordinates->indices, element),
                coordinates->axis + (int)(element % (size_t)coordinates->depth),
                shape_text(coordinates->shape).text);
}

fr_status coordinates_infer(struct context *cx, const struct tensor *indices, const fr_shape *whole,
                            fr_shape *parts) {
    TRY(check_rank(cx, indices, "the tensor of indices", 1, FR_MAX_RANK));
    const int64_t depth = indices->shape.dims[indices->shape.rank - 1];
    parts->rank = FR_DYNAMIC;
    if (!dim_known(depth) || whole->rank < 0)
        return FR_OK;
    if (depth > whole->rank)
        return FAIL(cx, FR_ERROR_SHAPE,
                    "the indices have shape %s, expected at most %d coordinates for shape %s",
                    shape_text(&indices->shape).text, (int)whole->rank, shape_text(whole).text);
    *parts = indices->shape;
    parts->rank--;
    return shape_extend(cx, parts, whole, (int)depth, whole->rank);
}
