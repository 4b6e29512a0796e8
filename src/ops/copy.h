/* The threaded strided copy that every operator which moves elements is built on. */
#ifndef FR_OPS_COPY_H
#define FR_OPS_COPY_H

#include "ops/view.h"

#include <string.h>

/* The views have the same sizes, and the tensors the same size of element. No element is both read
 * and written. */
void copy_view(struct team *team, const struct tensor *to, const struct view *to_view,
               const struct tensor *from, const struct view *from_view);

/* Writes the whole of `to`, in order. */
void copy_from_view(struct team *team, const struct tensor *to, const struct tensor *from,
                    const struct view *from_view);

/* Reads the whole of `from`, in order. */
void copy_to_view(struct team *team, const struct tensor *to, const struct view *to_view,
                  const struct tensor *from);

/* Copies all the bytes of `from`, unless both tensors have the same memory. */
void copy_tensor(struct team *team, const struct tensor *to, const struct tensor *from);

/* Sets the elements to the first of `value`, or to the number 0 if that is NULL. */
void fill_view(struct team *team, const struct tensor *to, const struct view *view,
               const struct tensor *value);
void fill_tensor(struct team *team, const struct tensor *to, const struct tensor *value);

/* memcpy, but without a call for the sizes of single elements. */
static inline void copy_bytes(void *to, const void *from, size_t bytes) {
    switch (bytes) {
    case 1: memcpy(to, from, 1); break;
    case 2: memcpy(to, from, 2); break;
    case 4: memcpy(to, from, 4); break;
    case 8: memcpy(to, from, 8); break;
    default: memcpy(to, from, bytes);
    }
}

#endif
