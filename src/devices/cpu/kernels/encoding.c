/* Between rows of stored elements and rows of floats. */
#include "devices/cpu/kernels/vector.h"

INLINE void decode_as(enum element element, const struct encoding *encoding, const void *source,
                      float *numbers, size_t count) {
    const vf zero_point = vf_splat((float)encoding->zero_point);
    const vf scale = vf_splat(encoding->scale);
    FOR_EACH_VECTOR(count, {
        const vf stored = vf_load_stored(element, source, (ptrdiff_t)at, some);
        vf_store_some(numbers + at, (stored - zero_point) * scale, some);
    });
}

void PER_ISA(decode)(const struct encoding *encoding, const void *source, float *numbers,
                     size_t count) {
    switch (encoding->element) {
    case ELEMENT_FLOAT: memcpy(numbers, source, count * sizeof(float)); break;
    case ELEMENT_INT8: decode_as(ELEMENT_INT8, encoding, source, numbers, count); break;
    case ELEMENT_UINT8: decode_as(ELEMENT_UINT8, encoding, source, numbers, count); break;
    case ELEMENT_INT16: decode_as(ELEMENT_INT16, encoding, source, numbers, count); break;
    }
}

/* For uint8, it gives the int8 values that have the same bits. */
INLINE vi quantize(enum element element, struct encoding encoding, vf numbers) {
    const int32_t lowest = element == ELEMENT_INT16  ? INT16_MIN
                           : element == ELEMENT_INT8 ? INT8_MIN
                                                     : 0;
    const int32_t highest = lowest + (element == ELEMENT_INT16 ? UINT16_MAX : UINT8_MAX);
    const struct clamp range = {(float)(lowest - encoding.zero_point),
                                (float)(highest - encoding.zero_point)};
    const vf scaled = vf_clamp(numbers * encoding.inverse_scale, range);
    const vi is_number = scaled >= range.low; /* NaN becomes the zero point */
    const vi steps = vi_add(vf_nearest(scaled) & is_number, vi_splat(encoding.zero_point));
    return element == ELEMENT_UINT8 ? (vi)((vu)steps << 24) >> 24 : steps;
}

INLINE void encode_bytes(enum element element, struct encoding encoding, const float *numbers,
                         int8_t *target, size_t count) {
    const size_t pair = 2 * (size_t)LANES;
    for (; count >= pair; count -= pair, numbers += pair, target += pair)
        vi_store_int8_pair(target, target + LANES, quantize(element, encoding, vf_load(numbers)),
                           quantize(element, encoding, vf_load(numbers + LANES)));
    FOR_EACH_VECTOR(
        count,
        vi_store_int8_some(target + at,
                           quantize(element, encoding, vf_load_some(numbers + at, some)), some));
}

static void encode_int16(struct encoding encoding, const float *numbers, int16_t *target,
                         size_t count) {
    FOR_EACH_VECTOR(count, {
        const vi steps = quantize(ELEMENT_INT16, encoding, vf_load_some(numbers + at, some));
        const vs shorts = __builtin_convertvector(steps, vs);
        memcpy(target + at, &shorts, some * sizeof(int16_t));
    });
}

void PER_ISA(encode)(const struct encoding *encoding, const float *numbers, void *target,
                     size_t count) {
    switch (encoding->element) {
    case ELEMENT_FLOAT: memcpy(target, numbers, count * sizeof(float)); break;
    case ELEMENT_INT8: encode_bytes(ELEMENT_INT8, *encoding, numbers, target, count); break;
    case ELEMENT_UINT8: encode_bytes(ELEMENT_UINT8, *encoding, numbers, target, count); break;
    case ELEMENT_INT16: encode_int16(*encoding, numbers, target, count); break;
    }
}
