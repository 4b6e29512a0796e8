/* The 16-bit fixed-point arithmetic of integer LSTMs, eight numbers at once. A recurrence compounds
 * every rounding, so these give the very bits that LiteRT's approximations do. */
#ifndef FR_OPS_FIXED_POINT_H
#define FR_OPS_FIXED_POINT_H

#include <stdint.h>

enum { WORD_COUNT = 8 };
typedef int16_t words __attribute__((vector_size(WORD_COUNT * sizeof(int16_t)), may_alias));

/* The argument has that many integer bits, 0 to 6, and the result has none. */
words fixed_sigmoid(words x, int integer_bits);
words fixed_tanh(words x, int integer_bits);

/* x / 2^shift to the nearest integer, ties away from zero. */
static inline int64_t fixed_shift_right(int64_t x, int shift) {
    const int64_t half = ((int64_t)1 << shift) >> 1;
    return (x + half - (x < 0 && shift > 0)) >> shift;
}

/* The number fraction * 2^(shift - 31). */
struct multiplier {
    int32_t fraction;
    int shift;
};

/* For a number that is not negative. */
struct multiplier fixed_multiplier(float number);

/* It rounds twice: after the fraction, and after the shift. The result saturates near int32's. */
static inline int64_t fixed_multiply(int32_t x, struct multiplier multiplier) {
    int64_t widened = x;
    if (multiplier.shift > 0) {
        widened *= (int64_t)1 << multiplier.shift;
        widened = widened < INT32_MIN ? INT32_MIN : widened > INT32_MAX ? INT32_MAX : widened;
    }
    const int64_t high = (widened * multiplier.fraction + (1 << 30)) >> 31;
    return multiplier.shift < 0 ? fixed_shift_right(high, -multiplier.shift) : high;
}

#endif
