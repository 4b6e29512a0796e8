/* What AVX-512 has with and without VNNI. See kernels/vector.h. */
#ifndef FR_DEVICES_CPU_ISA_AVX512_COMMON_H
#define FR_DEVICES_CPU_ISA_AVX512_COMMON_H

#define ISA avx512
#define NARROWER_ISA (&isa_avx2)
#define LANES 16
#define PANEL_VECTORS 4

#include "devices/cpu/kernels/vector_types.h"

#include <immintrin.h>

INLINE __mmask16 first_lanes(size_t count) {
    return (__mmask16)((1U << count) - 1);
}

INLINE vf vf_fma(vf a, vf b, vf c) {
    return _mm512_fmadd_ps(a, b, c);
}

INLINE vf vf_min(vf a, vf b) {
    return _mm512_min_ps(a, b);
}

INLINE vf vf_max(vf a, vf b) {
    return _mm512_max_ps(a, b);
}

INLINE vf vf_sqrt(vf x) {
    return _mm512_sqrt_ps(x);
}

INLINE vi vf_nearest(vf x) {
    return (vi)_mm512_cvtps_epi32(x);
}

INLINE vf vf_load_first(const float *source, size_t count) {
    return _mm512_maskz_loadu_ps(first_lanes(count), source);
}

INLINE void vf_store_first(float *target, vf x, size_t count) {
    _mm512_mask_storeu_ps(target, first_lanes(count), x);
}

INLINE vi dot_operands(const char *source) {
    return vi_splat_bytes(source);
}

INLINE size_t vf_store_nonzero(vf x, vi y, float *xs, int32_t *ys) {
    const __mmask16 keeps = _mm512_cmp_ps_mask(x, vf_splat(0), _CMP_NEQ_UQ);
    vf_store(xs, _mm512_maskz_compress_ps(keeps, x));
    vf_store(ys, _mm512_maskz_compress_ps(keeps, (vf)y));
    return (size_t)__builtin_popcount(keeps);
}

INLINE vi vi_load_int8(const int8_t *source) {
    return (vi)_mm512_cvtepi8_epi32(_mm_loadu_si128((const __m128i *)source));
}

INLINE vi vi_load_int8_first(const int8_t *source, size_t count) {
    return (vi)_mm512_cvtepi8_epi32(_mm_maskz_loadu_epi8(first_lanes(count), source));
}

INLINE void vi_store_int8_pair(int8_t *first, int8_t *second, vi x, vi y) {
    _mm_storeu_si128((__m128i *)first, _mm512_cvtsepi32_epi8((__m512i)x));
    _mm_storeu_si128((__m128i *)second, _mm512_cvtsepi32_epi8((__m512i)y));
}

INLINE void vi_store_int8_first(int8_t *target, vi x, size_t count) {
    _mm_mask_storeu_epi8(target, first_lanes(count), _mm512_cvtsepi32_epi8((__m512i)x));
}

#endif
