/* Plain C, on the compiler's own vectors. See kernels/vector.h. */
#ifndef FR_DEVICES_CPU_VEC_H
#define FR_DEVICES_CPU_VEC_H

#define ISA portable
#define DOT_ISA portable
#define NARROWER_ISA NULL
#define LANES 4
#define PANEL_VECTORS 2
#define DOT_DEPTH 2

#include "devices/cpu/kernels/vector_types.h"

#include <math.h>

typedef int8_t byte_pairs __attribute__((vector_size(2 * LANES)));
typedef int16_t short_pairs __attribute__((vector_size(4 * LANES)));

INLINE vf vf_fma(vf a, vf b, vf c) {
    return a * b + c;
}

INLINE vf vf_min(vf a, vf b) {
    return vf_select(a < b, a, b);
}

INLINE vf vf_max(vf a, vf b) {
    return vf_select(a > b, a, b);
}

INLINE vf vf_sqrt(vf x) {
    return (vf){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
}

INLINE vi vf_nearest(vf x) {
    /* Adding 2^23 leaves no bits for a fraction; larger numbers have none to begin with. */
    const vi sign = (vi)x & INT32_MIN;
    const vf magnitude = (vf)((vi)x ^ sign);
    const vf shift = vf_select(magnitude < 0x1p23F, vf_splat(0x1p23F), vf_splat(0));
    const vi in_range = magnitude < 0x1p31F;
    return __builtin_convertvector((vf)(((vi)(magnitude + shift - shift) | sign) & in_range), vi);
}

INLINE vf vf_load_first(const float *source, size_t count) {
    return (vf){source[0], count > 1 ? source[1] : 0, count > 2 ? source[2] : 0, 0};
}

INLINE void vf_store_first(float *target, vf x, size_t count) {
    for (size_t i = 0; i < count; i++)
        target[i] = x[i];
}

INLINE size_t vf_store_nonzero(vf x, vi y, float *xs, int32_t *ys) {
    const vi keeps = x != 0;
    size_t kept = 0;
    for (int i = 0; i < LANES; i++) {
        xs[kept] = x[i];
        ys[kept] = y[i];
        kept += (size_t)-keeps[i];
    }
    return kept;
}

INLINE vi vi_load_int8(const int8_t *source) {
    return (vi){source[0], source[1], source[2], source[3]};
}

INLINE vi vi_load_int8_first(const int8_t *source, size_t count) {
    return (vi){source[0], count > 1 ? source[1] : 0, count > 2 ? source[2] : 0, 0};
}

INLINE void vi_store_int8_first(int8_t *target, vi x, size_t count) {
    const vi outside = (x < INT8_MIN) | (x > INT8_MAX);
    x = (outside & ((x >> 31) ^ INT8_MAX)) | (~outside & x);
    for (size_t i = 0; i < count; i++)
        target[i] = (int8_t)x[i];
}

INLINE void vi_store_int8_pair(int8_t *first, int8_t *second, vi x, vi y) {
    vi_store_int8_first(first, x, LANES);
    vi_store_int8_first(second, y, LANES);
}

INLINE vi dot_weights(const int8_t *source) {
    byte_pairs bytes;
    memcpy(&bytes, source, sizeof bytes);
    return (vi) __builtin_convertvector(bytes, short_pairs);
}

INLINE vi dot_operands(const char *source) {
    return vi_splat_bytes(source);
}

INLINE vi dot_stage(const int8_t *source) {
    return dot_weights(source);
}

/* The product of two int8 values fits 16 bits. */
INLINE vi dot_add(vi sum, vi operands, vi weights) {
    typedef uint16_t wrapping __attribute__((vector_size(4 * LANES)));
    const vu products = (vu)((wrapping)operands * (wrapping)weights);
    return (vi)((vu)sum + (vu)((vi)products >> 16) + (vu)((vi)(products << 16) >> 16));
}

#endif
