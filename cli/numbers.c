#include "numbers.h"

#include <math.h>

static struct range integer_range(fr_type type) {
    switch (type) {
    case FR_INT8: return (struct range){INT8_MIN, INT8_MAX};
    case FR_INT16: return (struct range){INT16_MIN, INT16_MAX};
    case FR_INT32: return (struct range){INT32_MIN, INT32_MAX};
    case FR_UINT8: return (struct range){0, UINT8_MAX};
    case FR_UINT16: return (struct range){0, UINT16_MAX};
    default: return (struct range){0, 0};
    }
}

bool is_float(fr_type type) {
    return type == FR_FLOAT16 || type == FR_FLOAT32 || type == FR_FLOAT64;
}

bool is_number(fr_type type) {
    return is_float(type) || integer_range(type).high > 0;
}

static double from_half(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                       : exponent == 0 ? ldexp(fraction, -24)
                                       : ldexp(1024 + fraction, exponent - 25);
    return bits >> 15 ? -magnitude : magnitude;
}

static uint16_t to_half(double number) {
    double magnitude = fmin(fabs(number), 65504);
    int exponent = ilogb(fmax(magnitude, 0x1p-14));
    /* A significand that rounds up to 2048 carries into the exponent. */
    long bits = (exponent + 14) * 1024L + lrint(ldexp(magnitude, 10 - exponent));
    return (uint16_t)(bits | (number < 0) << 15);
}

static double dequantize(const fr_value *value, double stored) {
    const fr_quantization *quantization = &value->quantization;
    return quantization->count ? quantization->scales[0] * (stored - quantization->zero_points[0])
                               : stored;
}

struct range value_range(const fr_value *value) {
    struct range stored = integer_range(value->type);
    return (struct range){dequantize(value, stored.low), dequantize(value, stored.high)};
}

double load_number(const fr_value *value, const void *data, size_t index) {
    switch (value->type) {
    case FR_FLOAT16: return from_half(((const uint16_t *)data)[index]);
    case FR_FLOAT32: return ((const float *)data)[index];
    case FR_FLOAT64: return ((const double *)data)[index];
    case FR_INT8: return dequantize(value, ((const int8_t *)data)[index]);
    case FR_INT16: return dequantize(value, ((const int16_t *)data)[index]);
    case FR_INT32: return dequantize(value, ((const int32_t *)data)[index]);
    case FR_UINT8: return dequantize(value, ((const uint8_t *)data)[index]);
    case FR_UINT16: return dequantize(value, ((const uint16_t *)data)[index]);
    default: return NAN;
    }
}

void store_number(const fr_value *value, void *data, size_t index, double number) {
    if (!is_float(value->type)) {
        const fr_quantization *quantization = &value->quantization;
        if (quantization->count)
            number = number / quantization->scales[0] + quantization->zero_points[0];
        struct range range = integer_range(value->type);
        number = fmin(fmax(floor(number + 0.5), range.low), range.high);
    }
    switch (value->type) {
    case FR_FLOAT16: ((uint16_t *)data)[index] = to_half(number); break;
    case FR_FLOAT32: ((float *)data)[index] = (float)number; break;
    case FR_FLOAT64: ((double *)data)[index] = number; break;
    case FR_INT8: ((int8_t *)data)[index] = (int8_t)number; break;
    case FR_INT16: ((int16_t *)data)[index] = (int16_t)number; break;
    case FR_INT32: ((int32_t *)data)[index] = (int32_t)number; break;
    case FR_UINT8: ((uint8_t *)data)[index] = (uint8_t)number; break;
    case FR_UINT16: ((uint16_t *)data)[index] = (uint16_t)number; break;
    default: break;
    }
}

size_t element_count(const fr_shape *shape) {
    size_t count = 1;
    for (int32_t axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] < 0 || __builtin_mul_overflow(count, shape->dims[axis], &count))
            return SIZE_MAX;
    return shape->rank < 0 ? SIZE_MAX : count;
}
