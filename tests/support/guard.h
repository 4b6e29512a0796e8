/* Buffers that touch an inaccessible page, so that one byte too far is a crash. */
#ifndef FR_TESTS_GUARD_H
#define FR_TESTS_GUARD_H

#include <stddef.h>

enum guard_side { GUARD_AFTER, GUARD_BEFORE };

struct guarded {
    void *data; /* zeros; with GUARD_AFTER it is only as aligned as its size */
    void *mapping;
    size_t mapping_bytes;
};

struct guarded guarded_allocate(size_t bytes, enum guard_side side);

/* A copy of `data` that is also read-only. */
struct guarded guarded_copy(const void *data, size_t bytes, enum guard_side side);

void guarded_free(struct guarded *buffer);

#endif
