/* Ferrule's drop-in for TensorFlow Lite: what the functions of a TfLiteOperator can call. Each
 * does what its namesake in c_api.h or common.h does. */
#ifndef FERRULE_TFLITE_C_API_OPAQUE_H
#define FERRULE_TFLITE_C_API_OPAQUE_H

#include "tensorflow/lite/c/c_api.h"
#include "tensorflow/lite/c/common.h"

TFL_API TfLiteType TfLiteOpaqueTensorType(const TfLiteOpaqueTensor *tensor);
TFL_API int32_t TfLiteOpaqueTensorNumDims(const TfLiteOpaqueTensor *tensor);
TFL_API int32_t TfLiteOpaqueTensorDim(const TfLiteOpaqueTensor *tensor, int32_t axis);
TFL_API TfLiteStatus TfLiteOpaqueTensorGetNumDimsSignature(const TfLiteOpaqueTensor *tensor,
                                                           int32_t *rank);
TFL_API TfLiteStatus TfLiteOpaqueTensorGetDimSignature(const TfLiteOpaqueTensor *tensor,
                                                       int32_t axis, int32_t *length);
TFL_API int TfLiteOpaqueTensorIsVariable(const TfLiteOpaqueTensor *tensor);
TFL_API size_t TfLiteOpaqueTensorByteSize(const TfLiteOpaqueTensor *tensor);
TFL_API void *TfLiteOpaqueTensorData(const TfLiteOpaqueTensor *tensor);
TFL_API const char *TfLiteOpaqueTensorName(const TfLiteOpaqueTensor *tensor);
TFL_API TfLiteAllocationType TfLiteOpaqueTensorGetAllocationType(const TfLiteOpaqueTensor *tensor);
TFL_API void TfLiteOpaqueTensorSetAllocationTypeToDynamic(TfLiteOpaqueTensor *tensor);
TFL_API TfLiteQuantization TfLiteOpaqueTensorGetQuantization(const TfLiteOpaqueTensor *tensor);
TFL_API TfLiteQuantizationParams
TfLiteOpaqueTensorGetQuantizationParams(const TfLiteOpaqueTensor *tensor);
TFL_API TfLiteStatus TfLiteOpaqueTensorCopyFromBuffer(TfLiteOpaqueTensor *tensor, const void *data,
                                                      size_t bytes);
TFL_API TfLiteStatus TfLiteOpaqueTensorCopyToBuffer(const TfLiteOpaqueTensor *tensor, void *data,
                                                    size_t bytes);

/* Describes a temporary tensor for TfLiteOpaqueContextAddTensor. Setters give the builder back. */
typedef struct TfLiteOpaqueTensorBuilder TfLiteOpaqueTensorBuilder;
TFL_API TfLiteOpaqueTensorBuilder *TfLiteOpaqueTensorBuilderCreate(void);
TFL_API void TfLiteOpaqueTensorBuilderDelete(TfLiteOpaqueTensorBuilder *builder);
TFL_API TfLiteOpaqueTensorBuilder *
TfLiteOpaqueTensorBuilderSetType(TfLiteOpaqueTensorBuilder *builder, TfLiteType type);
/* For kTfLiteDynamic alone. The data comes from malloc, and the tensor takes it over. */
TFL_API TfLiteOpaqueTensorBuilder *
TfLiteOpaqueTensorBuilderSetData(TfLiteOpaqueTensorBuilder *builder, void *data);
TFL_API TfLiteOpaqueTensorBuilder *
TfLiteOpaqueTensorBuilderSetAllocationType(TfLiteOpaqueTensorBuilder *builder,
                                           TfLiteAllocationType type);
TFL_API TfLiteOpaqueTensorBuilder *
TfLiteOpaqueTensorBuilderSetQuantizationParams(TfLiteOpaqueTensorBuilder *builder,
                                               TfLiteQuantizationParams params);
TFL_API TfLiteOpaqueTensorBuilder *
TfLiteOpaqueTensorBuilderSetQuantization(TfLiteOpaqueTensorBuilder *builder,
                                         TfLiteQuantization quantization);

TFL_API int TfLiteOpaqueNodeNumberOfInputs(const TfLiteOpaqueNode *node);
TFL_API int TfLiteOpaqueNodeNumberOfOutputs(const TfLiteOpaqueNode *node);
TFL_API const TfLiteOpaqueTensor *TfLiteOpaqueNodeGetInput(const TfLiteOpaqueContext *context,
                                                           const TfLiteOpaqueNode *node,
                                                           int position);
TFL_API TfLiteOpaqueTensor *TfLiteOpaqueNodeGetOutput(TfLiteOpaqueContext *context,
                                                      const TfLiteOpaqueNode *node, int position);
TFL_API int TfLiteOpaqueNodeGetInputTensorIndex(const TfLiteOpaqueNode *node, int position);
TFL_API int TfLiteOpaqueNodeGetOutputTensorIndex(const TfLiteOpaqueNode *node, int position);
TFL_API TfLiteStatus TfLiteOpaqueNodeInputs(const TfLiteOpaqueNode *node, const int **indices,
                                            int *count);
TFL_API TfLiteStatus TfLiteOpaqueNodeOutputs(const TfLiteOpaqueNode *node, const int **indices,
                                             int *count);
TFL_API TfLiteStatus TfLiteOpaqueNodeTemporaries(const TfLiteOpaqueNode *node, const int **indices,
                                                 int *count);
TFL_API TfLiteStatus TfLiteOpaqueNodeSetTemporaries(TfLiteOpaqueNode *node, const int *indices,
                                                    int count);
TFL_API void *TfLiteOpaqueNodeGetUserData(const TfLiteOpaqueNode *node);
TFL_API void *TfLiteOpaqueNodeGetBuiltinData(const TfLiteOpaqueNode *node);
TFL_API TfLiteStatus TfLiteOpaqueNodeGetCustomInitialData(const TfLiteOpaqueNode *node,
                                                          const void **data, int *bytes);

TFL_API size_t TfLiteOpaqueContextGetNumTensors(const TfLiteOpaqueContext *context);
TFL_API TfLiteOpaqueTensor *TfLiteOpaqueContextGetOpaqueTensor(const TfLiteOpaqueContext *context,
                                                               int index);
TFL_API TfLiteStatus TfLiteOpaqueContextResizeTensor(TfLiteOpaqueContext *context,
                                                     TfLiteOpaqueTensor *tensor,
                                                     TfLiteIntArray *dims);
TFL_API TfLiteStatus TfLiteOpaqueContextAddTensor(TfLiteOpaqueContext *context,
                                                  TfLiteOpaqueTensorBuilder *builder, int *index);
TFL_API TfLiteStatus TfLiteOpaqueContextGetSizeOfType(TfLiteOpaqueContext *context, TfLiteType type,
                                                      size_t *bytes);
TFL_API void TfLiteOpaqueContextReportError(TfLiteOpaqueContext *context, const char *format, ...);
TFL_API void TfLiteOpaqueContextReportErrorVa(TfLiteOpaqueContext *context, const char *format,
                                              va_list arguments);

#define TF_LITE_OPAQUE_KERNEL_LOG(context, ...) TfLiteOpaqueContextReportError(context, __VA_ARGS__)
#define TF_LITE_OPAQUE_ENSURE_MSG(context, ...) \
    TF_LITE_ENSURE_MSG((TfLiteContext *)(context), __VA_ARGS__)
#define TF_LITE_OPAQUE_ENSURE(context, condition) \
    TF_LITE_ENSURE((TfLiteContext *)(context), condition)
#define TF_LITE_OPAQUE_ENSURE_EQ(context, a, b) TF_LITE_OPAQUE_ENSURE(context, (a) == (b))
#define TF_LITE_OPAQUE_ENSURE_TYPES_EQ(context, a, b) TF_LITE_OPAQUE_ENSURE(context, (a) == (b))

/* These let a program with a delegate of its own load and run. Delegates are declined, so none gets
 * to make the last three calls; from a custom operator they fail. */
TFL_API TfLiteOpaqueDelegate *
TfLiteOpaqueDelegateCreate(const TfLiteOpaqueDelegateBuilder *builder);
TFL_API void TfLiteOpaqueDelegateDelete(TfLiteOpaqueDelegate *delegate);
TFL_API void *TfLiteOpaqueDelegateGetData(const TfLiteOpaqueDelegate *delegate);
TFL_API TfLiteStatus TfLiteOpaqueContextGetExecutionPlan(TfLiteOpaqueContext *context,
                                                         TfLiteIntArray **plan);
TFL_API TfLiteStatus TfLiteOpaqueContextGetNodeAndRegistration(TfLiteOpaqueContext *context,
                                                               int index, TfLiteOpaqueNode **node,
                                                               TfLiteOperator **op);
TFL_API TfLiteStatus TfLiteOpaqueContextReplaceNodeSubsetsWithDelegateKernels(
    TfLiteOpaqueContext *context, TfLiteOperator *op, const TfLiteIntArray *nodes,
    TfLiteOpaqueDelegate *delegate);

#endif
