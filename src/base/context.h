/* What a call into the library carries with it in place of global or thread-local state. */
#ifndef FR_BASE_CONTEXT_H
#define FR_BASE_CONTEXT_H

#include "base/float_mode.h"
#include "ferrule.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#define TRY(call)                       \
    do {                                \
        fr_status try_status_ = (call); \
        if (try_status_ != FR_OK)       \
            return try_status_;         \
    } while (0)

/* Records a failure and gives its status: `return FAIL(cx, FR_ERROR_SHAPE, "rank %d", rank);`. */
#define FAIL(cx, status, ...) (record_error((cx)->error, status, __VA_ARGS__), (fr_status)(status))

struct heap;

/* Belongs to one thread. */
struct context {
    struct heap *heap;
    fr_error *error; /* may be NULL */
    float_mode host_float_mode;
};

/* Between these two, the thread computes in the library's floating-point mode. */
static inline struct context context_enter(struct heap *heap, fr_error *error) {
    return (struct context){heap, error, float_mode_swap(FLOAT_MODE_LIBRARY)};
}

static inline void context_leave(const struct context *cx) {
    float_mode_set(cx->host_float_mode);
}

/* Goes back to the library's mode after a context_leave around a call into the host. */
static inline void context_resume(struct context *cx) {
    cx->host_float_mode = float_mode_swap(FLOAT_MODE_LIBRARY);
}

PRINTF_LIKE(3) void record_error(fr_error *error, fr_status status, const char *format, ...);

/* Puts "<where>: " before the recorded message, unless `status` is FR_OK. Gives `status`. */
PRINTF_LIKE(3) fr_status locate_error(struct context *cx, fr_status status, const char *where, ...);

#endif
