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

struct span arena_take(struct arena *arena, size_t bytes) {
    bytes = round_up(bytes, CACHE_LINE);
    struct span *best = NULL;
    for (struct span *gap = arena->gaps; gap < arena->gaps + arena->gap_count; gap++)
        if (gap->bytes >= bytes && (!best || gap->bytes < best->bytes))
            best = gap;
    if (best) {
        struct span span = {best->offset, bytes};
        best->offset += bytes;
        best->bytes -= bytes;
        if (best->bytes == 0)
            remove_gap(arena, best);
        return span;
    }
    struct span span = {arena->bytes, bytes};
    const struct span *last = arena->gap_count ? &arena->gaps[arena->gap_count - 1] : NULL;
    if (last && last->offset + last->bytes == arena->bytes) {
        span.offset = last->offset;
        arena->gap_count--;
    }
    arena->bytes = size_add(span.offset, bytes);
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
