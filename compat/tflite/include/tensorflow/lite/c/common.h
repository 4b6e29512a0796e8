/* Ferrule's drop-in for TensorFlow Lite: the structs whose layout is part of the interface. */
#ifndef FERRULE_TFLITE_COMMON_H
#define FERRULE_TFLITE_COMMON_H

#include "tensorflow/lite/c/c_api_types.h"

#define kTfLiteOptionalTensor (-1)

/* ---- Arrays ---------------------------------------------------------------------------------- */

typedef struct TfLiteIntArray {
    int size;
    int data[];
} TfLiteIntArray;

typedef struct TfLiteFloatArray {
    int size;
    float data[];
} TfLiteFloatArray;

/* Arrays come from malloc. Creating or copying one gives NULL when memory runs out. */
TFL_API size_t TfLiteIntArrayGetSizeInBytes(int size);
TFL_API TfLiteIntArray *TfLiteIntArrayCreate(int size);
TFL_API TfLiteIntArray *TfLiteIntArrayCopy(const TfLiteIntArray *array);
TFL_API int TfLiteIntArrayEqual(const TfLiteIntArray *a, const TfLiteIntArray *b);
TFL_API int TfLiteIntArrayEqualsArray(const TfLiteIntArray *a, int size, const int data[]);
TFL_API void TfLiteIntArrayFree(TfLiteIntArray *array);

TFL_API int TfLiteFloatArrayGetSizeInBytes(int size);
TFL_API TfLiteFloatArray *TfLiteFloatArrayCreate(int size);
TFL_API TfLiteFloatArray *TfLiteFloatArrayCopy(const TfLiteFloatArray *array);
TFL_API void TfLiteFloatArrayFree(TfLiteFloatArray *array);

/* ---- Tensors --------------------------------------------------------------------------------- */

typedef enum TfLiteQuantizationType {
    kTfLiteNoQuantization = 0,
    kTfLiteAffineQuantization = 1,
    kTfLiteBlockwiseQuantization = 2,
    kTfLiteMultiAxisQuantization = 3
} TfLiteQuantizationType;

typedef struct TfLiteQuantization {
    TfLiteQuantizationType type;
    void *params; /* a TfLiteAffineQuantization, or NULL */
} TfLiteQuantization;

typedef struct TfLiteAffineQuantization {
    TfLiteFloatArray *scale;
    TfLiteIntArray *zero_point;
    int32_t quantized_dimension;
} TfLiteAffineQuantization;

typedef struct TfLiteComplex64 {
    float re, im;
} TfLiteComplex64;

typedef struct TfLiteComplex128 {
    double re, im;
} TfLiteComplex128;

typedef struct TfLiteFloat16 {
    uint16_t data;
} TfLiteFloat16;

typedef struct TfLiteBFloat16 {
    uint16_t data;
} TfLiteBFloat16;

typedef union TfLitePtrUnion {
    int32_t *i32;
    uint32_t *u32;
    int64_t *i64;
    uint64_t *u64;
    float *f;
    TfLiteFloat16 *f16;
    TfLiteBFloat16 *bf16;
    double *f64;
    char *raw;
    const char *raw_const;
    uint8_t *uint8;
    bool *b;
    int16_t *i16;
    uint16_t *ui16;
    TfLiteComplex64 *c64;
    TfLiteComplex128 *c128;
    int8_t *int8;
    void *data;
} TfLitePtrUnion;

typedef enum TfLiteAllocationType {
    kTfLiteMemNone = 0,
    kTfLiteMmapRo = 1, /* a constant */
    kTfLiteArenaRw = 2,
    kTfLiteArenaRwPersistent = 3,
    kTfLiteDynamic = 4, /* its shape is settled during a run */
    kTfLitePersistentRo = 5,
    kTfLiteCustom = 6, /* the host's buffer */
    kTfLiteVariantObject = 7,
    kTfLiteNonCpu = 8
} TfLiteAllocationType;

typedef int TfLiteBufferHandle;
enum { kTfLiteNullBufferHandle = -1 };

typedef struct TfLiteSparsity TfLiteSparsity;

struct TfLiteTensor {
    TfLiteType type;
    TfLitePtrUnion data;
    TfLiteIntArray *dims;
    TfLiteQuantizationParams params;
    TfLiteAllocationType allocation_type;
    size_t bytes;
    const void *allocation; /* the library's own */
    const char *name;
    TfLiteDelegate *delegate;
    TfLiteBufferHandle buffer_handle;
    bool data_is_stale;
    bool is_variable;
    TfLiteQuantization quantization;
    TfLiteSparsity *sparsity;             /* NULL: sparse weights are expanded on loading */
    const TfLiteIntArray *dims_signature; /* -1 where unknown; empty if nothing is */
};

typedef struct TfLiteCustomAllocation {
    void *data;
    size_t bytes;
} TfLiteCustomAllocation;

typedef enum TfLiteCustomAllocationFlags {
    kTfLiteCustomAllocationFlagsNone = 0,
    kTfLiteCustomAllocationFlagsSkipAlignCheck = 1
} TfLiteCustomAllocationFlags;

/* Such as "FLOAT32". */
TFL_API const char *TfLiteTypeGetName(TfLiteType type);

/* For custom operators. These act on the data of kTfLiteDynamic tensors and leave others alone. */
TFL_API TfLiteStatus TfLiteTensorRealloc(size_t bytes, TfLiteTensor *tensor);
TFL_API TfLiteStatus TfLiteTensorResizeMaybeCopy(size_t bytes, TfLiteTensor *tensor, bool keep);
TFL_API void TfLiteTensorDataFree(TfLiteTensor *tensor);
TFL_API void TfLiteQuantizationFree(TfLiteQuantization *quantization);

/* ---- Custom operators ------------------------------------------------------------------------ */

typedef struct TfLiteContext TfLiteContext;
typedef struct TfLiteDelegateParams TfLiteDelegateParams;
typedef struct TfLiteEvalTensor TfLiteEvalTensor;
typedef struct TfLiteExternalContext TfLiteExternalContext;
typedef struct TfLiteAsyncKernel TfLiteAsyncKernel;

typedef enum TfLiteExternalContextType {
    kTfLiteEigenContext = 0,
    kTfLiteGemmLowpContext = 1,
    kTfLiteEdgeTpuContext = 2,
    kTfLiteCpuBackendContext = 3,
    kTfLiteMaxExternalContexts = 4
} TfLiteExternalContextType;

/* The arrays hold indices into the context's `tensors`, or kTfLiteOptionalTensor. */
typedef struct TfLiteNode {
    TfLiteIntArray *inputs;
    TfLiteIntArray *outputs;
    TfLiteIntArray *intermediates;
    TfLiteIntArray *temporaries; /* the operator may free this one and put another in its place */
    void *user_data;             /* what `init` gave */
    void *builtin_data;
    const void *custom_initial_data;
    int custom_initial_data_size;
    TfLiteDelegate *delegate;
    bool might_have_side_effect;
} TfLiteNode;

typedef struct TfLiteRegistration {
    void *(*init)(TfLiteContext *context, const char *options, size_t length);
    void (*free)(TfLiteContext *context, void *user_data);
    /* Called before the first run and whenever an input's shape has changed. It resizes the
     * outputs, or makes them kTfLiteDynamic and leaves that to `invoke`. */
    TfLiteStatus (*prepare)(TfLiteContext *context, TfLiteNode *node);
    TfLiteStatus (*invoke)(TfLiteContext *context, TfLiteNode *node);
    const char *(*profiling_string)(const TfLiteContext *context, const TfLiteNode *node);
    int32_t builtin_code;
    const char *custom_name;
    int version;
    TfLiteOperator *registration_external;
    TfLiteAsyncKernel *(*async_kernel)(TfLiteContext *context, TfLiteNode *node);
    uint64_t inplace_operator;
} TfLiteRegistration;

/* Each node has a context of its own, with its operands and the tensors that it adds. The
 * functions that are meant for delegates or for microcontrollers fail or are NULL. */
struct TfLiteContext {
    size_t tensors_size;
    TfLiteStatus (*GetExecutionPlan)(TfLiteContext *context, TfLiteIntArray **plan);
    TfLiteTensor *tensors;
    void *impl_;
    /* Takes `dims` over, also when it fails. */
    TfLiteStatus (*ResizeTensor)(TfLiteContext *context, TfLiteTensor *tensor,
                                 TfLiteIntArray *dims);
    void (*ReportError)(TfLiteContext *context, const char *format, ...);
    TfLiteStatus (*AddTensors)(TfLiteContext *context, int count, int *first_index);
    TfLiteStatus (*GetNodeAndRegistration)(TfLiteContext *context, int index, TfLiteNode **node,
                                           TfLiteRegistration **registration);
    TfLiteStatus (*ReplaceNodeSubsetsWithDelegateKernels)(TfLiteContext *context,
                                                          TfLiteRegistration registration,
                                                          const TfLiteIntArray *nodes,
                                                          TfLiteDelegate *delegate);
    int recommended_num_threads;
    TfLiteExternalContext *(*GetExternalContext)(TfLiteContext *context,
                                                 TfLiteExternalContextType type);
    void (*SetExternalContext)(TfLiteContext *context, TfLiteExternalContextType type,
                               TfLiteExternalContext *external);
    bool allow_fp32_relax_to_fp16;
    void *profiler;
    void *(*AllocatePersistentBuffer)(TfLiteContext *context, size_t bytes);
    TfLiteStatus (*AllocateBufferForEval)(TfLiteContext *context, size_t bytes, void **buffer);
    TfLiteStatus (*RequestScratchBufferInArena)(TfLiteContext *context, size_t bytes, int *index);
    void *(*GetScratchBuffer)(TfLiteContext *context, int index);
    TfLiteStatus (*ResizeTensorExplicit)(TfLiteContext *context, TfLiteTensor *tensor, int rank,
                                         const int *dims);
    TfLiteStatus (*PreviewDelegatePartitioning)(TfLiteContext *context, const TfLiteIntArray *nodes,
                                                TfLiteDelegateParams **partitions, int *count);
    TfLiteTensor *(*GetTensor)(const TfLiteContext *context, int index);
    TfLiteEvalTensor *(*GetEvalTensor)(const TfLiteContext *context, int index);
    TfLiteStatus (*GetModelMetadata)(const TfLiteContext *context, const char *name,
                                     const char **data, size_t *bytes);
    TfLiteStatus (*AcquireSubgraphContext)(TfLiteContext *context, int subgraph,
                                           TfLiteContext **acquired);
    TfLiteStatus (*ReleaseSubgraphContext)(TfLiteContext *context, int subgraph);
};

#define TF_LITE_KERNEL_LOG(context, ...) (context)->ReportError((context), __VA_ARGS__)

#define TF_LITE_ENSURE_MSG(context, condition, ...)   \
    do {                                              \
        if (!(condition)) {                           \
            TF_LITE_KERNEL_LOG(context, __VA_ARGS__); \
            return kTfLiteError;                      \
        }                                             \
    } while (0)

#define TF_LITE_ENSURE(context, condition) \
    TF_LITE_ENSURE_MSG(context, condition, "%s:%d: expected %s", __FILE__, __LINE__, #condition)
#define TF_LITE_ENSURE_EQ(context, a, b) TF_LITE_ENSURE(context, (a) == (b))
#define TF_LITE_ENSURE_TYPES_EQ(context, a, b) TF_LITE_ENSURE(context, (a) == (b))

#define TF_LITE_ENSURE_STATUS(call)                  \
    do {                                             \
        const TfLiteStatus ensured_status_ = (call); \
        if (ensured_status_ != kTfLiteOk)            \
            return ensured_status_;                  \
    } while (0)
#define TF_LITE_ENSURE_OK(context, call) TF_LITE_ENSURE_STATUS(call)

/* ---- Delegates: they can be made and passed in, and are never called ------------------------- */

typedef enum TfLiteDelegateFlags {
    kTfLiteDelegateFlagsNone = 0,
    kTfLiteDelegateFlagsAllowDynamicTensors = 1,
    kTfLiteDelegateFlagsRequirePropagatedShapes = 2,
    kTfLiteDelegateFlagsPerOperatorProfiling = 4
} TfLiteDelegateFlags;

typedef struct TfLiteOpaqueDelegateBuilder {
    void *data;
    TfLiteStatus (*Prepare)(TfLiteOpaqueContext *context, TfLiteOpaqueDelegate *delegate,
                            void *data);
    TfLiteStatus (*CopyFromBufferHandle)(TfLiteOpaqueContext *context,
                                         TfLiteOpaqueDelegate *delegate, void *data,
                                         TfLiteBufferHandle handle, TfLiteOpaqueTensor *tensor);
    TfLiteStatus (*CopyToBufferHandle)(TfLiteOpaqueContext *context, TfLiteOpaqueDelegate *delegate,
                                       void *data, TfLiteBufferHandle handle,
                                       TfLiteOpaqueTensor *tensor);
    void (*FreeBufferHandle)(TfLiteOpaqueContext *context, TfLiteOpaqueDelegate *delegate,
                             void *data, TfLiteBufferHandle *handle);
    int64_t flags;
} TfLiteOpaqueDelegateBuilder;

struct TfLiteDelegate {
    void *data_;
    TfLiteStatus (*Prepare)(TfLiteContext *context, TfLiteDelegate *delegate);
    TfLiteStatus (*CopyFromBufferHandle)(TfLiteContext *context, TfLiteDelegate *delegate,
                                         TfLiteBufferHandle handle, TfLiteTensor *tensor);
    TfLiteStatus (*CopyToBufferHandle)(TfLiteContext *context, TfLiteDelegate *delegate,
                                       TfLiteBufferHandle handle, TfLiteTensor *tensor);
    void (*FreeBufferHandle)(TfLiteContext *context, TfLiteDelegate *delegate,
                             TfLiteBufferHandle *handle);
    int64_t flags;
    TfLiteOpaqueDelegateBuilder *opaque_delegate_builder;
};

/* Gives one that is all zero. */
TFL_API TfLiteDelegate TfLiteDelegateCreate(void);

#endif
