/* Single elements of tensors, as the numbers that they stand for. */
#ifndef CLI_NUMBERS_H
#define CLI_NUMBERS_H

#include "common.h"

/* float16, float32 or float64. */
bool is_float(fr_type type);

/* One of those, or an integer of up to 32 bits: the types that the next two take. */
bool is_number(fr_type type);

/* `data` is aligned to its elements. With per-channel quantisation, the first scale counts. */
double load_number(const fr_value *value, const void *data, size_t index);
void store_number(const fr_value *value, void *data, size_t index, double number); /* saturates */

/* The least and the greatest number that a value of an integer type can hold. */
struct range {
    double low;
    double high;
};
struct range value_range(const fr_value *value);

/* SIZE_MAX if the shape is not fully known, or the count overflows. */
size_t element_count(const fr_shape *shape);

#endif
