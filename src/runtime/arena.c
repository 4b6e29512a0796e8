#include "runtime/arena.h"

#include "base/heap.h"
#include "base/sizes.h"

#include <string.h>

/* Keeps planning linear for graphs with very many values alive at once; more gaps go unused. */
enum { MAX_GAPS = 256 };

static void remove_gap(struct arena *arena, struct span *gap) {
    size_t after = (size_t)(arena->gaps + --arena->gap_count - gap);
    memmove(gap, gap + 1, after * sizeof *gap);
}

/* Offsets are only numbers until the layout is done, so what lies above a gap can move up. Two
 * values that live at the same time stay apart, since the upper one moves if the lower does. */
static void widen(struct arena *arena, struct span *gap, size_t bytes) {
    const size_t end = gap->offset + gap->bytes;
    const size_t added = bytes - gap->bytes;
    if (end < arena->bytes) {
        arena->widenings--;
        for (size_t i = 0; i < arena->span_count; i++)
            arena->spans[i].offset += arena->spans[i].offset >= end ? added : 0;
        for (struct span *later = gap + 1; later < arena->gaps + arena->gap_count; later++)
            later->offset += added;
    }
    gap->bytes = bytes;
    arena->bytes = size_add(arena->bytes, added);
}

/* The smallest that is large enough, or else the largest that may be widened. */
static struct span *best_gap(struct arena *arena, size_t bytes) {
    struct span *best = NULL;
    for (struct span *gap = arena->gaps; gap < arena->gaps + arena->gap_count; gap++) {
        bool may_widen = arena->widenings > 0 || gap->offset + gap->bytes == arena->bytes;
        if (gap->bytes >= bytes ? !best || best->bytes < bytes || gap->bytes < best->bytes
                                : may_widen && (!best || gap->bytes >= best->bytes))
            best = gap;
    }
    return best;
}

struct span arena_take(struct arena *arena, size_t bytes) {
    bytes = round_up(bytes, CACHE_LINE);
    struct span *gap = best_gap(arena, bytes);
    if (!gap) {
        const struct span span = {arena->bytes, bytes};
        arena->bytes = size_add(arena->bytes, bytes);
        return span;
    }
    if (gap->bytes < bytes)
        widen(arena, gap, bytes);
    const struct span span = {gap->offset, bytes};
    gap->offset += bytes;
    gap->bytes -= bytes;
    if (gap->bytes == 0)
        remove_gap(arena, gap);
    return span;
}

void arena_give_back(struct arena *arena, struct span span) {
    if (span.bytes == 0 || arena->bytes == SIZE_MAX)
        return;
    struct span *end = arena->gaps + arena->gap_count;
    struct span *next = arena->gaps;
    while (next < end && next->offset < span.offset)
        next++;
    bool joins_previous = next > arena->gaps && next[-1].offset + next[-1].bytes == span.offset;
    bool joins_next = next < end && span.offset + span.bytes == next->offset;
    if (joins_previous) {
        next[-1].bytes += span.bytes + (joins_next ? next->bytes : 0);
        if (joins_next)
            remove_gap(arena, next);
    } else if (joins_next) {
        *next = (struct span){span.offset, span.bytes + next->bytes};
    } else if (arena->gap_count < MAX_GAPS) {
        memmove(next + 1, next, (size_t)(end - next) * sizeof *next);
        *next = span;
        arena->gap_count++;
    }
}
