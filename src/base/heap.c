#include "base/heap.h"

#include "base/sizes.h"

#include <string.h>

/* A block's size stands in the cache line before it. */
enum { HEADER_BYTES = CACHE_LINE };

void heap_init(struct heap *heap, fr_allocator allocator, size_t limit) {
    heap->allocator = allocator;
    heap->limit = limit ? limit : SIZE_MAX;
    atomic_init(&heap->used, 0);
}

static bool charge(struct heap *heap, size_t bytes) {
    size_t used = atomic_load(&heap->used);
    do {
        if (bytes > heap->limit - used)
            return false;
    } while (!atomic_compare_exchange_weak(&heap->used, &used, used + bytes));
    return true;
}

void *heap_allocate(struct context *cx, size_t bytes) {
    struct heap *heap = cx->heap;
    /* An empty block's pointer would lie past its end, where a leak checker does not count it. */
    size_t total = size_add(MAX(bytes, 1), HEADER_BYTES);
    if (total > PTRDIFF_MAX) {
        record_error(cx->error, FR_ERROR_MEMORY, "out of memory: more than can be addressed");
        return NULL;
    }
    if (!charge(heap, total)) {
        record_error(cx->error, FR_ERROR_MEMORY,
                     "%zu more bytes would pass the core's memory limit of %zu", total,
                     heap->limit);
        return NULL;
    }
    context_leave(cx);
    char *header = heap->allocator.allocate(heap->allocator.user_data, total, CACHE_LINE);
    context_resume(cx);
    if (!header) {
        atomic_fetch_sub(&heap->used, total);
        record_error(cx->error, FR_ERROR_MEMORY, "out of memory: cannot allocate %zu bytes", total);
        return NULL;
    }
    memcpy(header, &total, sizeof total);
    return header + HEADER_BYTES;
}

void *heap_allocate_zeroed(struct context *cx, size_t count, size_t size) {
    size_t bytes = size_multiply(count, size);
    void *block = heap_allocate(cx, bytes);
    return block ? memset(block, 0, bytes) : NULL;
}

void heap_free(struct context *cx, void *block) {
    if (!block)
        return;
    char *header = (char *)block - HEADER_BYTES;
    size_t total = 0;
    memcpy(&total, header, sizeof total);
    /* The block may be the one that holds the heap. */
    fr_allocator allocator = cx->heap->allocator;
    atomic_fetch_sub(&cx->heap->used, total);
    context_leave(cx);
    allocator.free(allocator.user_data, header, total);
    context_resume(cx);
}

fr_status buffer_reserve(struct context *cx, struct buffer *buffer, size_t bytes) {
    if (buffer->data && bytes <= buffer->capacity)
        return FR_OK;
    void *data = heap_allocate(cx, bytes);
    if (!data)
        return FR_ERROR_MEMORY;
    heap_free(cx, buffer->data);
    *buffer = (struct buffer){data, bytes};
    return FR_OK;
}

void buffer_free(struct context *cx, struct buffer *buffer) {
    heap_free(cx, buffer->data);
    *buffer = (struct buffer){0};
}
