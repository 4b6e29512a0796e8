#include "ops/view.h"

static void pack(struct view *view) {
    size_t step = 1;
    view->offset = 0;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        view->axes[axis].step = (ptrdiff_t)step;
        step *= view->axes[axis].size;
    }
}

struct view view_packed(const struct view *view) {
    struct view packed = *view;
    pack(&packed);
    return packed;
}

struct view view_of(const fr_shape *shape) {
    struct view view; /* its unused axes stay unset: small operators would pay for zeroing them */
    view.rank = shape->rank;
    for (int axis = 0; axis < shape->rank; axis++)
        view.axes[axis].size = (size_t)shape->dims[axis];
    pack(&view);
    return view;
}

struct view view_broadcast(const fr_shape *shape, const fr_shape *wider) {
    const struct view own = view_of(shape);
    struct view view = {0};
    for (int axis = 0; axis < wider->rank; axis++) {
        const int own_axis = axis - (wider->rank - shape->rank);
        const bool repeats = own_axis < 0 || shape->dims[own_axis] == 1;
        view_append(&view, (size_t)wider->dims[axis], repeats ? 0 : own.axes[own_axis].step);
    }
    return view;
}

struct view view_transposed(const struct view *view, const int *order) {
    struct view transposed = *view;
    for (int axis = 0; axis < view->rank; axis++)
        transposed.axes[axis] = view->axes[order[axis]];
    return transposed;
}

size_t view_count(const struct view *view) {
    size_t count = 1;
    for (int axis = 0; axis < view->rank; axis++)
        count *= view->axes[axis].size;
    return count;
}

static bool joins(const struct view *view, int outer, int inner) {
    return view->axes[outer].step == view->axes[inner].step * (ptrdiff_t)view->axes[inner].size;
}

void view_simplify(struct view *view, struct view *partner) {
    partner = partner ? partner : view;
    int rank = 0;
    for (int axis = 0; axis < view->rank; axis++) {
        size_t size = view->axes[axis].size;
        if (size == 1)
            continue;
        if (rank > 0 && joins(view, rank - 1, axis) && joins(partner, rank - 1, axis))
            size *= view->axes[--rank].size;
        view->axes[rank] = (struct view_axis){size, view->axes[axis].step};
        partner->axes[rank] = (struct view_axis){size, partner->axes[axis].step};
        rank++;
    }
    if (rank == 0)
        view->axes[0] = partner->axes[0] = (struct view_axis){1, 1};
    view->rank = partner->rank = MAX(rank, 1);
}

size_t view_offset(const struct view *view, size_t position) {
    size_t offset = view->offset;
    for (int axis = view->rank - 1; axis > 0; axis--) {
        offset += position % view->axes[axis].size * (size_t)view->axes[axis].step;
        position /= view->axes[axis].size;
    }
    return offset + position * (size_t)view->axes[0].step;
}

struct run {
    size_t first;
    ptrdiff_t step;
    size_t count;
};

/* The longest run that starts at a position and has at most `limit` elements. */
static struct run run_at(const struct view *view, size_t position, size_t limit) {
    const struct view_axis *last = &view->axes[view->rank - 1];
    const size_t left = view->rank == 1 ? limit : last->size - position % last->size;
    return (struct run){view_offset(view, position), last->step, MIN(limit, left)};
}

void view_load_stored(const struct view *view, const struct tensor *tensor, size_t first,
                      size_t count, double *values) {
    struct tensor plain = *tensor;
    plain.quantization.count = 0;
    view_load_numbers(view, &plain, first, count, values);
}

void view_load_numbers(const struct view *view, const struct tensor *tensor, size_t first,
                       size_t count, double *numbers) {
    for (size_t done = 0; done < count;) {
        const struct run run = run_at(view, first + done, count - done);
        load_numbers(tensor, run.first, run.step, run.count, numbers + done);
        done += run.count;
    }
}

void view_load_integers(const struct view *view, const struct tensor *tensor, size_t first,
                        size_t count, int64_t *values) {
    for (size_t done = 0; done < count;) {
        const struct run run = run_at(view, first + done, count - done);
        load_integers(tensor, run.first, run.step, run.count, values + done);
        done += run.count;
    }
}

struct lines lines_along(const fr_shape *shape, int axis) {
    const size_t step = (size_t)shape_product(shape, axis + 1, shape->rank);
    return (struct lines){(size_t)shape_product(shape, 0, axis) * step, (size_t)shape->dims[axis],
                          step};
}
