#include "ops/fixed_point.h"

#include "base/context.h"

#include <math.h>

typedef uint16_t unsigned_words __attribute__((vector_size(sizeof(words))));

/* With 0 and with 2 integer bits. */
enum { ALMOST_ONE = INT16_MAX, HALF = 1 << 14, ONE_OF_FOUR = 1 << 13 };

static inline words words_of(int16_t x) {
    return (words){x, x, x, x, x, x, x, x};
}

static inline words choose(words condition, words if_true, words if_false) {
    return (condition & if_true) | (~condition & if_false);
}

static inline words shift_left(words x, int shift) {
    return (words)((unsigned_words)x << shift);
}

static inline words shift_left_saturating(words x, int shift) {
    return choose(x > (int16_t)(INT16_MAX >> shift), words_of(INT16_MAX), shift_left(x, shift));
}

/* Ties go away from zero. */
static inline words shift_right(words x, int shift) {
    return (x + (int16_t)(1 << (shift - 1)) + (x < 0)) >> shift;
}

/* (a * b + 2^14) >> 15, from the halves of the product, which processors have instructions for. */
static inline words multiply(words a, words b) {
    int16_t halves[WORD_COUNT];
    for (int i = 0; i < WORD_COUNT; i++)
        halves[i] = (int16_t)(a[i] * b[i] >> 16);
    unsigned_words high;
    __builtin_memcpy(&high, halves, sizeof high);
    const unsigned_words low = (unsigned_words)a * (unsigned_words)b;
    return (words)(high + high + (((low >> 14) + 1) >> 1));
}

/* For x in [-1/4, 0): the Taylor series of degree 4 around -1/8. */
static inline words exp_near_zero(words x) {
    const words at_centre = words_of(28918);
    const words third = words_of(10923);
    x += 1 << 12;
    const words x2 = multiply(x, x);
    const words high_terms = shift_right(multiply(x2, x2), 2) + multiply(x2, x);
    const words change = multiply(at_centre, x + shift_right(multiply(high_terms, third) + x2, 1));
    const words room = ALMOST_ONE - at_centre;
    return at_centre + choose(change > room, room, change);
}

/* exp(-|x|), for x other than 0: the series on the rest, times a factor for each bit of quarters.
 */
static inline words exp_of_negative(words x, int integer_bits) {
    static const int16_t factors[] = {25520, 19875, 12055, 4435, 600, 11, 0}; /* exp(-2^i / 4) */
    const int quarter_bit = 13 - integer_bits;
    const int16_t quarter = (int16_t)(1 << quarter_bit);
    x = choose(x < 0, x, (words)(-(unsigned_words)x));
    const words rest = (x & (int16_t)(quarter - 1)) - quarter;
    const words quarters = (rest - x) >> quarter_bit;
    words result = exp_near_zero(shift_left(rest, integer_bits));
    for (int i = 0; i < integer_bits + 2 && i < (int)COUNT_OF(factors); i++)
        result = choose((quarters & (int16_t)(1 << i)) == 0, result,
                        multiply(result, words_of(factors[i])));
    return result & (quarters < (1 << COUNT_OF(factors)));
}

/* 2 / (1 + x) with 2 integer bits, by Newton's method from 48/17 - 32/17 * (1 + x) / 2. */
static inline words two_over_one_plus(words x) {
    const words half_divisor = (x >> 1) + HALF;
    words quotient = 23130 + multiply(half_divisor, words_of(-15420));
    for (int i = 0; i < 3; i++) {
        const words error = ONE_OF_FOUR - multiply(half_divisor, quotient);
        quotient += shift_left(multiply(quotient, error), 2);
    }
    return quotient;
}

words fixed_sigmoid(words x, int integer_bits) {
    const words upper =
        shift_left_saturating(two_over_one_plus(exp_of_negative(x, integer_bits)), 1);
    return choose(x == 0, words_of(HALF), choose(x > 0, upper, ALMOST_ONE - upper));
}

words fixed_tanh(words x, int integer_bits) {
    const words quotient = two_over_one_plus(exp_of_negative(x, integer_bits + 1));
    const words magnitude = shift_left_saturating(quotient - ONE_OF_FOUR, 2);
    return choose(x < 0, -magnitude, magnitude & (x > 0));
}

struct multiplier fixed_multiplier(float number) {
    int shift = 0;
    const float fraction = frexpf(number < 0x1p30F ? number : 0x1p30F, &shift);
    if (!(fraction > 0) || shift < -31)
        return (struct multiplier){0, 0};
    return (struct multiplier){(int32_t)(fraction * 0x1p31F), shift};
}
