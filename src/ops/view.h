/* A tensor's elements seen through strides: sliced, transposed, reversed or repeated. */
#ifndef FR_OPS_VIEW_H
#define FR_OPS_VIEW_H

#include "ops/numbers.h"

/* Room to split each axis of a tensor in two. */
enum { VIEW_MAX_RANK = 2 * FR_MAX_RANK };

struct view_axis {
    size_t size;
    ptrdiff_t step; /* in elements */
};

/* A position in a view counts its elements in row-major order. */
struct view {
    int rank;
    size_t offset; /* of position 0 */
    struct view_axis axes[VIEW_MAX_RANK];
};

static inline void view_append(struct view *view, size_t size, ptrdiff_t step) {
    view->axes[view->rank++] = (struct view_axis){size, step};
}

/* Keeps `size` elements of an axis, from `begin` on and `step` apart. */
static inline void view_narrow(struct view *view, int axis, int64_t begin, int64_t size,
                               int64_t step) {
    view->offset += (size_t)begin * (size_t)view->axes[axis].step;
    view->axes[axis].size = (size_t)size;
    view->axes[axis].step *= size > 1 ? step : 0;
}

/* These need known shapes. */
struct view view_of(const fr_shape *shape);
struct view view_broadcast(const fr_shape *shape, const fr_shape *wider);

/* Axis i of the result is axis order[i] of `view`. */
struct view view_transposed(const struct view *view, const int *order);

/* The dense view with the same sizes. */
struct view view_packed(const struct view *view);

size_t view_count(const struct view *view);

/* Drops axes of size 1 and joins neighbours where the steps allow, which keeps every position. It
 * leaves at least one axis. `partner`, unless NULL, has the same sizes and goes on having them. */
void view_simplify(struct view *view, struct view *partner);

/* The offset of the element at a position. */
size_t view_offset(const struct view *view, size_t position);

/* Like the loads of numbers.h, for `count` positions of a simplified view. */
void view_load_stored(const struct view *view, const struct tensor *tensor, size_t first,
                      size_t count, double *values);
void view_load_numbers(const struct view *view, const struct tensor *tensor, size_t first,
                       size_t count, double *numbers);
void view_load_integers(const struct view *view, const struct tensor *tensor, size_t first,
                        size_t count, int64_t *values);

/* The lines of a tensor along one axis. */
struct lines {
    size_t count;
    size_t length;
    size_t step; /* between the elements of a line */
};
struct lines lines_along(const fr_shape *shape, int axis);

static inline size_t line_start(const struct lines *lines, size_t line) {
    return line / lines->step * lines->step * lines->length + line % lines->step;
}

#endif
