/* Every allocation of a core: through the host's allocator, counted and capped. */
#ifndef FR_BASE_HEAP_H
#define FR_BASE_HEAP_H

#include "base/context.h"

#include <stdatomic.h>

enum { CACHE_LINE = 64 };

struct heap {
    fr_allocator allocator;
    size_t limit;
    atomic_size_t used;
};

/* A `limit` of 0 means none. */
void heap_init(struct heap *heap, fr_allocator allocator, size_t limit);

/* Blocks are aligned to a cache line. On failure these record FR_ERROR_MEMORY and give NULL. */
void *heap_allocate(struct context *cx, size_t bytes);
void *heap_allocate_zeroed(struct context *cx, size_t count, size_t size);
void heap_free(struct context *cx, void *block);

/* A block that grows on demand. All zero is empty. */
struct buffer {
    void *data;
    size_t capacity;
};

/* Growing loses the contents, but a failure leaves the buffer as it was. On success `data` is
 * never NULL. */
fr_status buffer_reserve(struct context *cx, struct buffer *buffer, size_t bytes);
void buffer_free(struct context *cx, struct buffer *buffer);

#endif
