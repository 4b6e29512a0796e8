/* The opaque types are the plain ones under other names. */
#include "kernel.h"
#include "tensor.h"
#include "tensorflow/lite/c/c_api_opaque.h"

#include <stdlib.h>

static TfLiteTensor *plain_tensor(const TfLiteOpaqueTensor *tensor) {
    return (TfLiteTensor *)tensor;
}

static TfLiteNode *plain_node(const TfLiteOpaqueNode *node) {
    return (TfLiteNode *)node;
}

static TfLiteContext *plain_context(const TfLiteOpaqueContext *context) {
    return (TfLiteContext *)context;
}

/* ---- Tensors --------------------------------------------------------------------------------- */

TfLiteType TfLiteOpaqueTensorType(const TfLiteOpaqueTensor *tensor) {
    return TfLiteTensorType(plain_tensor(tensor));
}

int32_t TfLiteOpaqueTensorNumDims(const TfLiteOpaqueTensor *tensor) {
    return TfLiteTensorNumDims(plain_tensor(tensor));
}

int32_t TfLiteOpaqueTensorDim(const TfLiteOpaqueTensor *tensor, int32_t axis) {
    return TfLiteTensorDim(plain_tensor(tensor), axis);
}

/* The tensor, with its signature for dimensions if it has one. */
static TfLiteTensor as_signature(const TfLiteOpaqueTensor *tensor) {
    TfLiteTensor result = tensor ? *plain_tensor(tensor) : (TfLiteTensor){0};
    if (result.dims_signature && result.dims_signature->size)
        result.dims = (TfLiteIntArray *)result.dims_signature;
    return result;
}

TfLiteStatus TfLiteOpaqueTensorGetNumDimsSignature(const TfLiteOpaqueTensor *tensor,
                                                   int32_t *rank) {
    TfLiteTensor signature = as_signature(tensor);
    *rank = TfLiteTensorNumDims(&signature);
    return tensor ? kTfLiteOk : kTfLiteError;
}

TfLiteStatus TfLiteOpaqueTensorGetDimSignature(const TfLiteOpaqueTensor *tensor, int32_t axis,
                                               int32_t *length) {
    TfLiteTensor signature = as_signature(tensor);
    *length = TfLiteTensorDim(&signature, axis);
    return axis >= 0 && axis < TfLiteTensorNumDims(&signature) ? kTfLiteOk : kTfLiteError;
}

int TfLiteOpaqueTensorIsVariable(const TfLiteOpaqueTensor *tensor) {
    return tensor && plain_tensor(tensor)->is_variable;
}

size_t TfLiteOpaqueTensorByteSize(const TfLiteOpaqueTensor *tensor) {
    return TfLiteTensorByteSize(plain_tensor(tensor));
}

void *TfLiteOpaqueTensorData(const TfLiteOpaqueTensor *tensor) {
    return TfLiteTensorData(plain_tensor(tensor));
}

const char *TfLiteOpaqueTensorName(const TfLiteOpaqueTensor *tensor) {
    return TfLiteTensorName(plain_tensor(tensor));
}

TfLiteAllocationType TfLiteOpaqueTensorGetAllocationType(const TfLiteOpaqueTensor *tensor) {
    return tensor ? plain_tensor(tensor)->allocation_type : kTfLiteMemNone;
}

void TfLiteOpaqueTensorSetAllocationTypeToDynamic(TfLiteOpaqueTensor *tensor) {
    if (tensor && plain_tensor(tensor)->allocation_type != kTfLiteDynamic) {
        TfLiteTensorDataFree(plain_tensor(tensor));
        plain_tensor(tensor)->allocation_type = kTfLiteDynamic;
    }
}

TfLiteQuantization TfLiteOpaqueTensorGetQuantization(const TfLiteOpaqueTensor *tensor) {
    return tensor ? plain_tensor(tensor)->quantization : (TfLiteQuantization){0};
}

TfLiteQuantizationParams TfLiteOpaqueTensorGetQuantizationParams(const TfLiteOpaqueTensor *tensor) {
    return TfLiteTensorQuantizationParams(plain_tensor(tensor));
}

TfLiteStatus TfLiteOpaqueTensorCopyFromBuffer(TfLiteOpaqueTensor *tensor, const void *data,
                                              size_t bytes) {
    return TfLiteTensorCopyFromBuffer(plain_tensor(tensor), data, bytes);
}

TfLiteStatus TfLiteOpaqueTensorCopyToBuffer(const TfLiteOpaqueTensor *tensor, void *data,
                                            size_t bytes) {
    return TfLiteTensorCopyToBuffer(plain_tensor(tensor), data, bytes);
}

/* ---- Temporary tensors ----------------------------------------------------------------------- */

struct TfLiteOpaqueTensorBuilder {
    TfLiteTensor tensor;
};

TfLiteOpaqueTensorBuilder *TfLiteOpaqueTensorBuilderCreate(void) {
    return calloc(1, sizeof(TfLiteOpaqueTensorBuilder));
}

void TfLiteOpaqueTensorBuilderDelete(TfLiteOpaqueTensorBuilder *builder) {
    free(builder);
}

TfLiteOpaqueTensorBuilder *TfLiteOpaqueTensorBuilderSetType(TfLiteOpaqueTensorBuilder *builder,
                                                            TfLiteType type) {
    if (builder)
        builder->tensor.type = type;
    return builder;
}

TfLiteOpaqueTensorBuilder *TfLiteOpaqueTensorBuilderSetData(TfLiteOpaqueTensorBuilder *builder,
                                                            void *data) {
    if (builder)
        builder->tensor.data.data = data;
    return builder;
}

TfLiteOpaqueTensorBuilder *
TfLiteOpaqueTensorBuilderSetAllocationType(TfLiteOpaqueTensorBuilder *builder,
                                           TfLiteAllocationType type) {
    if (builder)
        builder->tensor.allocation_type = type;
    return builder;
}

TfLiteOpaqueTensorBuilder *
TfLiteOpaqueTensorBuilderSetQuantizationParams(TfLiteOpaqueTensorBuilder *builder,
                                               TfLiteQuantizationParams params) {
    if (builder)
        builder->tensor.params = params;
    return builder;
}

TfLiteOpaqueTensorBuilder *
TfLiteOpaqueTensorBuilderSetQuantization(TfLiteOpaqueTensorBuilder *builder,
                                         TfLiteQuantization quantization) {
    if (builder)
        builder->tensor.quantization = quantization;
    return builder;
}

TfLiteStatus TfLiteOpaqueContextAddTensor(TfLiteOpaqueContext *context,
                                          TfLiteOpaqueTensorBuilder *builder, int *index) {
    TfLiteContext *plain = plain_context(context);
    TF_LITE_ENSURE_MSG(plain, builder, "the tensor builder is NULL");
    TfLiteAllocationType type = builder->tensor.allocation_type;
    bool is_in_arena = type == kTfLiteArenaRw || type == kTfLiteArenaRwPersistent;
    TF_LITE_ENSURE_MSG(plain, type == kTfLiteDynamic || (is_in_arena && !builder->tensor.data.data),
                       "an added tensor is either dynamic, or in an arena and without data");
    int added = 0;
    TF_LITE_ENSURE_STATUS(plain->AddTensors(plain, 1, &added));
    plain->tensors[added] = builder->tensor;
    plain->tensors[added].buffer_handle = kTfLiteNullBufferHandle;
    if (index)
        *index = added;
    return kTfLiteOk;
}

/* ---- Nodes ----------------------------------------------------------------------------------- */

static int index_at(const TfLiteIntArray *indices, int position) {
    return position >= 0 && position < indices->size ? indices->data[position] : -1;
}

static TfLiteStatus give_indices(const TfLiteIntArray *array, const int **indices, int *count) {
    *indices = array->data;
    *count = array->size;
    return kTfLiteOk;
}

int TfLiteOpaqueNodeNumberOfInputs(const TfLiteOpaqueNode *node) {
    return plain_node(node)->inputs->size;
}

int TfLiteOpaqueNodeNumberOfOutputs(const TfLiteOpaqueNode *node) {
    return plain_node(node)->outputs->size;
}

int TfLiteOpaqueNodeGetInputTensorIndex(const TfLiteOpaqueNode *node, int position) {
    return index_at(plain_node(node)->inputs, position);
}

int TfLiteOpaqueNodeGetOutputTensorIndex(const TfLiteOpaqueNode *node, int position) {
    return index_at(plain_node(node)->outputs, position);
}

const TfLiteOpaqueTensor *TfLiteOpaqueNodeGetInput(const TfLiteOpaqueContext *context,
                                                   const TfLiteOpaqueNode *node, int position) {
    return TfLiteOpaqueContextGetOpaqueTensor(context,
                                              index_at(plain_node(node)->inputs, position));
}

TfLiteOpaqueTensor *TfLiteOpaqueNodeGetOutput(TfLiteOpaqueContext *context,
                                              const TfLiteOpaqueNode *node, int position) {
    return TfLiteOpaqueContextGetOpaqueTensor(context,
                                              index_at(plain_node(node)->outputs, position));
}

TfLiteStatus TfLiteOpaqueNodeInputs(const TfLiteOpaqueNode *node, const int **indices, int *count) {
    return give_indices(plain_node(node)->inputs, indices, count);
}

TfLiteStatus TfLiteOpaqueNodeOutputs(const TfLiteOpaqueNode *node, const int **indices,
                                     int *count) {
    return give_indices(plain_node(node)->outputs, indices, count);
}

TfLiteStatus TfLiteOpaqueNodeTemporaries(const TfLiteOpaqueNode *node, const int **indices,
                                         int *count) {
    return give_indices(plain_node(node)->temporaries, indices, count);
}

TfLiteStatus TfLiteOpaqueNodeSetTemporaries(TfLiteOpaqueNode *node, const int *indices, int count) {
    TfLiteIntArray *temporaries = TfLiteIntArrayCreate(count);
    if (!temporaries)
        return kTfLiteError;
    for (int i = 0; i < count; i++)
        temporaries->data[i] = indices[i];
    TfLiteIntArrayFree(plain_node(node)->temporaries);
    plain_node(node)->temporaries = temporaries;
    return kTfLiteOk;
}

void *TfLiteOpaqueNodeGetUserData(const TfLiteOpaqueNode *node) {
    return plain_node(node)->user_data;
}

void *TfLiteOpaqueNodeGetBuiltinData(const TfLiteOpaqueNode *node) {
    return plain_node(node)->builtin_data;
}

TfLiteStatus TfLiteOpaqueNodeGetCustomInitialData(const TfLiteOpaqueNode *node, const void **data,
                                                  int *bytes) {
    *data = plain_node(node)->custom_initial_data;
    *bytes = plain_node(node)->custom_initial_data_size;
    return kTfLiteOk;
}

/* ---- Contexts -------------------------------------------------------------------------------- */

size_t TfLiteOpaqueContextGetNumTensors(const TfLiteOpaqueContext *context) {
    return plain_context(context)->tensors_size;
}

TfLiteOpaqueTensor *TfLiteOpaqueContextGetOpaqueTensor(const TfLiteOpaqueContext *context,
                                                       int index) {
    return (TfLiteOpaqueTensor *)plain_context(context)->GetTensor(plain_context(context), index);
}

TfLiteStatus TfLiteOpaqueContextResizeTensor(TfLiteOpaqueContext *context,
                                             TfLiteOpaqueTensor *tensor, TfLiteIntArray *dims) {
    return plain_context(context)->ResizeTensor(plain_context(context), plain_tensor(tensor), dims);
}

TfLiteStatus TfLiteOpaqueContextGetSizeOfType(TfLiteOpaqueContext *context, TfLiteType type,
                                              size_t *bytes) {
    (void)context;
    *bytes = type_bytes(type);
    return *bytes ? kTfLiteOk : kTfLiteError;
}

void TfLiteOpaqueContextReportError(TfLiteOpaqueContext *context, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    kernel_report(plain_context(context), format, arguments);
    va_end(arguments);
}

void TfLiteOpaqueContextReportErrorVa(TfLiteOpaqueContext *context, const char *format,
                                      va_list arguments) {
    kernel_report(plain_context(context), format, arguments);
}

TfLiteStatus TfLiteOpaqueContextGetExecutionPlan(TfLiteOpaqueContext *context,
                                                 TfLiteIntArray **plan) {
    return plain_context(context)->GetExecutionPlan(plain_context(context), plan);
}

TfLiteStatus TfLiteOpaqueContextGetNodeAndRegistration(TfLiteOpaqueContext *context, int index,
                                                       TfLiteOpaqueNode **node,
                                                       TfLiteOperator **op) {
    (void)index;
    (void)node;
    (void)op;
    return TfLiteOpaqueContextGetExecutionPlan(context, NULL);
}

TfLiteStatus TfLiteOpaqueContextReplaceNodeSubsetsWithDelegateKernels(
    TfLiteOpaqueContext *context, TfLiteOperator *op, const TfLiteIntArray *nodes,
    TfLiteOpaqueDelegate *delegate) {
    (void)nodes;
    (void)delegate;
    TfLiteOperatorDelete(op);
    return TfLiteOpaqueContextGetExecutionPlan(context, NULL);
}
