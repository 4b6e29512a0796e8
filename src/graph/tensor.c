#include "graph/tensor.h"

#include "base/limits.h"
#include "base/sizes.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum type_class { OTHER, FLOAT, SIGNED, UNSIGNED };

static const struct type_facts {
    char name[10];
    uint8_t size;
    uint8_t class;
} types[] = {
    [FR_TYPE_NONE] = {"none", 0, OTHER},      [FR_FLOAT32] = {"float32", 4, FLOAT},
    [FR_FLOAT16] = {"float16", 2, FLOAT},     [FR_BFLOAT16] = {"bfloat16", 2, FLOAT},
    [FR_FLOAT64] = {"float64", 8, FLOAT},     [FR_INT8] = {"int8", 1, SIGNED},
    [FR_INT16] = {"int16", 2, SIGNED},        [FR_INT32] = {"int32", 4, SIGNED},
    [FR_INT64] = {"int64", 8, SIGNED},        [FR_UINT8] = {"uint8", 1, UNSIGNED},
    [FR_UINT16] = {"uint16", 2, UNSIGNED},    [FR_UINT32] = {"uint32", 4, UNSIGNED},
    [FR_UINT64] = {"uint64", 8, UNSIGNED},    [FR_BOOL] = {"bool", 1, OTHER},
    [FR_COMPLEX64] = {"complex64", 8, OTHER},
};

static const struct type_facts *facts(fr_type type) {
    return &types[(size_t)type < COUNT_OF(types) ? type : FR_TYPE_NONE];
}

const char *fr_type_name(fr_type type) {
    return facts(type)->name;
}

size_t fr_type_size(fr_type type) {
    return facts(type)->size;
}

bool type_is_float(fr_type type) {
    return facts(type)->class == FLOAT;
}

bool type_is_integer(fr_type type) {
    return facts(type)->class == SIGNED || facts(type)->class == UNSIGNED;
}

int64_t type_lowest(fr_type type) {
    return facts(type)->class == SIGNED ? -type_highest(type) - 1 : 0;
}

int64_t type_highest(fr_type type) {
    int bits = 8 * facts(type)->size - (facts(type)->class == SIGNED);
    return bits >= 63 ? INT64_MAX : ((int64_t)1 << bits) - 1;
}

bool shape_known(const fr_shape *shape) {
    for (int i = 0; i < shape->rank; i++)
        if (!dim_known(shape->dims[i]))
            return false;
    return shape->rank >= 0;
}

bool shape_equal(const fr_shape *a, const fr_shape *b) {
    if (a->rank < 0 || a->rank != b->rank)
        return false;
    for (int i = 0; i < a->rank; i++)
        if (a->dims[i] != b->dims[i] || a->dims[i] == FR_DYNAMIC)
            return false;
    return true;
}

bool shape_compatible(const fr_shape *a, const fr_shape *b) {
    if (a->rank < 0 || b->rank < 0)
        return true;
    if (a->rank != b->rank)
        return false;
    for (int i = 0; i < a->rank; i++)
        if (dim_known(a->dims[i]) && dim_known(b->dims[i]) && a->dims[i] != b->dims[i])
            return false;
    return true;
}

fr_shape shape_without_symbols(const fr_shape *shape) {
    fr_shape result = {.rank = MAX(shape->rank, FR_DYNAMIC)};
    for (int i = 0; i < shape->rank; i++)
        result.dims[i] = MAX(shape->dims[i], FR_DYNAMIC);
    return result;
}

int64_t shape_product(const fr_shape *shape, int begin, int end) {
    int64_t product = 1;
    for (int i = begin; i < end; i++) {
        if (!dim_known(shape->dims[i]))
            return FR_DYNAMIC;
        product *= shape->dims[i];
    }
    return product;
}

fr_status shape_check(struct context *cx, const fr_shape *shape, fr_type type) {
    if (shape->rank > FR_MAX_RANK)
        return FAIL(cx, FR_ERROR_LIMIT, "rank %d is past the limit of %d", shape->rank,
                    FR_MAX_RANK);
    int64_t bytes = (int64_t)MAX(fr_type_size(type), 1);
    for (int i = 0; i < shape->rank; i++) {
        int64_t dim = MAX(shape->dims[i], 1);
        if (dim > LIMIT_DIMENSION)
            return FAIL(cx, FR_ERROR_LIMIT, "shape %s is past the limit of %" PRId64 " a dimension",
                        shape_text(shape).text, LIMIT_DIMENSION);
        if (__builtin_mul_overflow(bytes, dim, &bytes) || bytes > LIMIT_TENSOR_BYTES)
            return FAIL(cx, FR_ERROR_LIMIT, "%s %s is past the limit of %" PRId64 " bytes a tensor",
                        fr_type_name(type), shape_text(shape).text, LIMIT_TENSOR_BYTES);
    }
    return FR_OK;
}

struct shape_text shape_text(const fr_shape *shape) {
    if (shape->rank < 0)
        return (struct shape_text){"[...]"};
    struct shape_text result = {"["};
    char *end = result.text + 1;
    for (int i = 0; i < MIN(shape->rank, FR_MAX_RANK); i++) {
        if (i > 0)
            *end++ = ',';
        if (dim_known(shape->dims[i]))
            end += snprintf(end, sizeof "9223372036854775807", "%" PRId64, shape->dims[i]);
        else
            *end++ = '?';
    }
    *end = ']';
    return result;
}

size_t tensor_count(const struct tensor *tensor) {
    return (size_t)shape_product(&tensor->shape, 0, tensor->shape.rank);
}

size_t tensor_bytes(const struct tensor *tensor) {
    return tensor_count(tensor) * fr_type_size(tensor->type);
}

bool tensor_same_encoding(const struct tensor *a, const struct tensor *b) {
    const fr_quantization *p = &a->quantization;
    const fr_quantization *q = &b->quantization;
    if (a->type != b->type || p->count != q->count || (p->count > 1 && p->axis != q->axis))
        return false;
    for (int32_t i = 0; i < p->count; i++)
        if (p->scales[i] != q->scales[i] || p->zero_points[i] != q->zero_points[i])
            return false;
    return true;
}

bool tensor_differs_only_in_sign(const struct tensor *a, const struct tensor *b) {
    const struct tensor *low = a->type == FR_INT8 ? a : b;
    const struct tensor *high = a->type == FR_INT8 ? b : a;
    return low->type == FR_INT8 && high->type == FR_UINT8 && a->quantization.count == 1 &&
           b->quantization.count == 1 && a->quantization.scales[0] == b->quantization.scales[0] &&
           (int64_t)low->quantization.zero_points[0] + 128 == high->quantization.zero_points[0];
}

void tensor_clear(const struct tensor *tensor) {
    const fr_quantization *quantization = &tensor->quantization;
    size_t size = fr_type_size(tensor->type);
    size_t count = tensor_count(tensor);
    if (quantization->count == 0 || (quantization->count == 1 && size == 1)) {
        memset(tensor->data, quantization->count ? quantization->zero_points[0] : 0, count * size);
        return;
    }
    int inner_begin = quantization->count > 1 ? quantization->axis + 1 : 0;
    size_t inner = (size_t)shape_product(&tensor->shape, inner_begin, tensor->shape.rank);
    for (size_t i = 0; i < count; i++) {
        int64_t zero = quantization->zero_points[i / inner % (size_t)quantization->count];
        memcpy((char *)tensor->data + i * size, &zero, size); /* little-endian */
    }
}
