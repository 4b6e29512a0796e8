/* Arithmetic on sizes. A size that overflows becomes SIZE_MAX, which no allocation accepts. */
#ifndef FR_BASE_SIZES_H
#define FR_BASE_SIZES_H

#include <stddef.h>
#include <stdint.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static inline size_t size_add(size_t a, size_t b) {
    size_t sum = 0;
    return __builtin_add_overflow(a, b, &sum) ? SIZE_MAX : sum;
}

static inline size_t size_multiply(size_t a, size_t b) {
    size_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

static inline size_t divide_up(size_t a, size_t b) {
    return a / b + (a % b != 0);
}

static inline size_t round_up(size_t a, size_t multiple) {
    return size_multiply(divide_up(a, multiple), multiple);
}

#endif
