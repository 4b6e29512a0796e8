/* The strided copy, against one that moves an element at a time. */
#include "ops/copy.h"
#include "support/child.h"
#include "support/guard.h"
#include "support/process.h"

#include <stdlib.h>

enum { MOST_ELEMENTS = 100000 };

static fr_shape random_sizes(uint64_t *seed) {
    static const uint32_t limits[] = {1, 4, 20, 70, 300, MOST_ELEMENTS};
    fr_shape sizes = {.rank = 1 + (int)random_below(seed, 5)};
    uint32_t room = MOST_ELEMENTS;
    for (int axis = sizes.rank - 1; axis >= 0; axis--) {
        const uint32_t limit = limits[random_below(seed, LENGTH(limits))];
        sizes.dims[axis] = 1 + random_below(seed, MIN(limit, room));
        room /= (uint32_t)sizes.dims[axis];
    }
    return sizes;
}

/* Lays out those sizes in memory of `*extent` elements: reordered, with gaps or backwards. */
static struct view random_view(uint64_t *seed, const fr_shape *sizes, bool may_repeat,
                               size_t *extent) {
    int order[FR_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};
    for (int i = random_below(seed, 2) ? sizes->rank - 1 : 0; i > 0; i--) {
        const uint32_t other = random_below(seed, (uint32_t)i + 1);
        const int axis = order[i];
        order[i] = order[other];
        order[other] = axis;
    }
    struct view view = view_of(sizes);
    size_t step = 1;
    *extent = 1;
    for (int i = sizes->rank - 1; i >= 0; i--) {
        const int64_t size = sizes->dims[order[i]];
        const uint32_t layout = random_below(seed, 10);
        step *= layout == 0 ? 2 : 1;
        view.axes[order[i]].step = layout == 1 && may_repeat ? 0 : (ptrdiff_t)step;
        *extent += (size_t)((size - 1) * view.axes[order[i]].step);
        if (layout == 2)
            view_narrow(&view, order[i], size - 1, size, -1);
        step = *extent + (layout == 3);
    }
    return view;
}

static void copy_once(uint64_t *seed, bool fills) {
    static const fr_type types[] = {FR_UINT8, FR_INT16, FR_FLOAT32, FR_INT64};
    const fr_type type = types[random_below(seed, LENGTH(types))];
    const size_t size = fr_type_size(type);
    const fr_shape sizes = random_sizes(seed);
    const enum guard_side side = random_below(seed, 2) ? GUARD_AFTER : GUARD_BEFORE;
    size_t to_extent = 0;
    size_t from_extent = 0;
    const struct view to_view = random_view(seed, &sizes, false, &to_extent);
    const struct view from_view = random_view(seed, &sizes, true, &from_extent);
    struct guarded to = guarded_allocate(to_extent * size, side);
    struct guarded from = guarded_allocate(from_extent * size, side);
    uint8_t *source = from.data;
    for (size_t i = 0; i < from_extent * size; i++)
        source[i] = (uint8_t)(1 + i % 251);

    uint8_t *expected = calloc(to_extent, size);
    assert_non_null(expected);
    for (size_t i = 0, count = view_count(&to_view); i < count; i++)
        copy_bytes(expected + view_offset(&to_view, i) * size,
                   source + (fills ? 0 : view_offset(&from_view, i)) * size, size);

    struct team team = {0};
    const struct tensor target = {.type = type, .data = to.data};
    const struct tensor original = {.type = type, .data = from.data};
    if (fills)
        fill_view(&team, &target, &to_view, &original);
    else
        copy_view(&team, &target, &to_view, &original, &from_view);
    assert_int_equal(memcmp(to.data, expected, to_extent * size), 0);
    free(expected);
    guarded_free(&to);
    guarded_free(&from);
}

static void copies_write_their_view_and_nothing_else(void) {
    uint64_t seed = 1;
    for (size_t round = 0; round < rounds(1000, 20000); round++)
        copy_once(&seed, false);
}

static void fills_write_their_view_and_nothing_else(void) {
    uint64_t seed = 2;
    for (size_t round = 0; round < rounds(300, 5000); round++)
        copy_once(&seed, true);
}

int main(int argc, char **argv) {
    static const struct child_test tests[] = {
        CHILD_TEST(copies_write_their_view_and_nothing_else),
        CHILD_TEST(fills_write_their_view_and_nothing_else),
    };
    return run_child_tests(argc, argv, tests, LENGTH(tests));
}
