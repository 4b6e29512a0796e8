/* Lays values out in one block of memory, in the order that a run makes and drops them. */
#ifndef FR_RUNTIME_ARENA_H
#define FR_RUNTIME_ARENA_H

#include <stddef.h>

struct span {
    size_t offset;
    size_t bytes;
};

struct arena {
    struct span *spans; /* where the caller keeps those that it has taken; they may be moved */
    size_t span_count;
    size_t widenings;  /* how many more times they may be; each time visits them all */
    struct span *gaps; /* by offset, and never adjacent; room for one per value */
    size_t gap_count;
    size_t bytes; /* SIZE_MAX once it has overflowed */
};

/* The span is aligned to a cache line. */
struct span arena_take(struct arena *arena, size_t bytes);
void arena_give_back(struct arena *arena, struct span span);

#endif
