/* AVX-512 F, DQ, BW and VL. See kernels/vector.h. */
#ifndef FR_DEVICES_CPU_VEC_H
#define FR_DEVICES_CPU_VEC_H

#define DOT_ISA avx512
#define DOT_DEPTH 2

#include "devices/cpu/isa/avx512/common.h"

INLINE vi dot_weights(const int8_t *source) {
    return (vi)_mm512_cvtepi8_epi16(_mm256_loadu_si256((const __m256i *)source));
}

INLINE vi dot_stage(const int8_t *source) {
    return dot_weights(source);
}

INLINE vi dot_add(vi sum, vi operands, vi weights) {
    return (vi)_mm512_add_epi32((__m512i)sum,
                                _mm512_madd_epi16((__m512i)operands, (__m512i)weights));
}

#endif
