/* The functions of common.h, and the layouts that compiled clients count on. */
#include "tensor.h"

#include <stdlib.h>
#include <string.h>

#if UINTPTR_MAX == UINT64_MAX
#define STANDS_AT(type, member, offset) _Static_assert(offsetof(type, member) == (offset), #member)
#define HAS_SIZE(type, bytes) _Static_assert(sizeof(type) == (bytes), #type)

HAS_SIZE(TfLiteStatus, 4);
HAS_SIZE(TfLiteQuantizationParams, 8);
HAS_SIZE(TfLiteQuantization, 16);
HAS_SIZE(TfLiteAffineQuantization, 24);
HAS_SIZE(TfLiteTensor, 112);
STANDS_AT(TfLiteTensor, data, 8);
STANDS_AT(TfLiteTensor, dims, 16);
STANDS_AT(TfLiteTensor, params, 24);
STANDS_AT(TfLiteTensor, allocation_type, 32);
STANDS_AT(TfLiteTensor, bytes, 40);
STANDS_AT(TfLiteTensor, allocation, 48);
STANDS_AT(TfLiteTensor, name, 56);
STANDS_AT(TfLiteTensor, delegate, 64);
STANDS_AT(TfLiteTensor, buffer_handle, 72);
STANDS_AT(TfLiteTensor, data_is_stale, 76);
STANDS_AT(TfLiteTensor, is_variable, 77);
STANDS_AT(TfLiteTensor, quantization, 80);
STANDS_AT(TfLiteTensor, sparsity, 96);
STANDS_AT(TfLiteTensor, dims_signature, 104);
HAS_SIZE(TfLiteDelegate, 56);
HAS_SIZE(TfLiteNode, 80);
STANDS_AT(TfLiteNode, user_data, 32);
STANDS_AT(TfLiteNode, custom_initial_data, 48);
HAS_SIZE(TfLiteRegistration, 88);
STANDS_AT(TfLiteRegistration, registration_external, 64);
HAS_SIZE(TfLiteContext, 200);
STANDS_AT(TfLiteContext, tensors, 16);
STANDS_AT(TfLiteContext, ResizeTensor, 32);
STANDS_AT(TfLiteContext, recommended_num_threads, 72);
STANDS_AT(TfLiteContext, GetTensor, 160);
#endif

size_t TfLiteIntArrayGetSizeInBytes(int size) {
    return sizeof(TfLiteIntArray) + (size_t)size * sizeof(int);
}

TfLiteIntArray *TfLiteIntArrayCreate(int size) {
    TfLiteIntArray *array = size < 0 ? NULL : calloc((size_t)size + 1, sizeof(int));
    if (array)
        array->size = size;
    return array;
}

TfLiteIntArray *TfLiteIntArrayCopy(const TfLiteIntArray *array) {
    TfLiteIntArray *copy = array ? TfLiteIntArrayCreate(array->size) : NULL;
    return copy ? memcpy(copy, array, TfLiteIntArrayGetSizeInBytes(array->size)) : NULL;
}

int TfLiteIntArrayEqualsArray(const TfLiteIntArray *a, int size, const int data[]) {
    if (!a || size == 0)
        return (a ? a->size : 0) == size;
    return a->size == size && memcmp(a->data, data, (size_t)size * sizeof(int)) == 0;
}

int TfLiteIntArrayEqual(const TfLiteIntArray *a, const TfLiteIntArray *b) {
    return a && b ? TfLiteIntArrayEqualsArray(a, b->size, b->data) : a == b;
}

void TfLiteIntArrayFree(TfLiteIntArray *array) {
    free(array);
}

int TfLiteFloatArrayGetSizeInBytes(int size) {
    return (int)(sizeof(TfLiteFloatArray) + (size_t)size * sizeof(float));
}

TfLiteFloatArray *TfLiteFloatArrayCreate(int size) {
    TfLiteFloatArray *array = size < 0 ? NULL : calloc((size_t)size + 1, sizeof(float));
    if (array)
        array->size = size;
    return array;
}

TfLiteFloatArray *TfLiteFloatArrayCopy(const TfLiteFloatArray *array) {
    TfLiteFloatArray *copy = array ? TfLiteFloatArrayCreate(array->size) : NULL;
    if (copy)
        memcpy(copy->data, array->data, (size_t)array->size * sizeof(float));
    return copy;
}

void TfLiteFloatArrayFree(TfLiteFloatArray *array) {
    free(array);
}

TfLiteStatus TfLiteTensorResizeMaybeCopy(size_t bytes, TfLiteTensor *tensor, bool keep) {
    (void)keep;
    return TfLiteTensorRealloc(bytes, tensor);
}

TfLiteStatus TfLiteTensorRealloc(size_t bytes, TfLiteTensor *tensor) {
    if (!tensor)
        return kTfLiteError;
    if (!tensor_owns_data(tensor))
        return kTfLiteOk;
    if (!tensor->data.data || bytes > tensor->bytes) {
        void *data = realloc(tensor->data.data, bytes ? bytes : 1);
        if (!data)
            return kTfLiteError;
        tensor->data.data = data;
    }
    tensor->bytes = bytes;
    return kTfLiteOk;
}

void TfLiteTensorDataFree(TfLiteTensor *tensor) {
    if (tensor && tensor_owns_data(tensor))
        free(tensor->data.data);
    if (tensor && !tensor->allocation)
        tensor->data.data = NULL;
}

void TfLiteQuantizationFree(TfLiteQuantization *quantization) {
    if (!quantization)
        return;
    TfLiteAffineQuantization *affine = quantization->params;
    if (quantization->type == kTfLiteAffineQuantization && affine) {
        TfLiteFloatArrayFree(affine->scale);
        TfLiteIntArrayFree(affine->zero_point);
        free(affine);
    }
    *quantization = (TfLiteQuantization){kTfLiteNoQuantization, NULL};
}
