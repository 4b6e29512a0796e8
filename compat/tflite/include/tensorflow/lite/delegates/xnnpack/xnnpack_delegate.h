/* Ferrule's drop-in for TensorFlow Lite: the entry points of the XNNPACK delegate. Ferrule's own
 * kernels run either way, so this delegate only carries a thread count. */
#ifndef FERRULE_TFLITE_XNNPACK_DELEGATE_H
#define FERRULE_TFLITE_XNNPACK_DELEGATE_H

#include "tensorflow/lite/c/common.h"

#define TFLITE_XNNPACK_DELEGATE_FLAG_QS8 1
#define TFLITE_XNNPACK_DELEGATE_FLAG_QU8 2
#define TFLITE_XNNPACK_DELEGATE_FLAG_FORCE_FP16 4

typedef struct TfLiteXNNPackDelegateWeightsCache TfLiteXNNPackDelegateWeightsCache;

/* Releases of TensorFlow Lite agree on the first field alone, and no other is read. */
typedef struct {
    int32_t num_threads;
    uint32_t runtime_flags;
    uint32_t flags;
    TfLiteXNNPackDelegateWeightsCache *weights_cache;
    bool handle_variable_ops;
    const char *weight_cache_file_path;
    int weight_cache_file_descriptor;
    void *weight_cache_provider;
    bool weight_cache_lock_memory;
} TfLiteXNNPackDelegateOptions;

/* Sets the fields up to `weights_cache` to zero. An older client has no room for the others. */
TFL_API TfLiteXNNPackDelegateOptions TfLiteXNNPackDelegateOptionsDefault(void);

/* `options` may be NULL. */
TFL_API TfLiteDelegate *TfLiteXNNPackDelegateCreate(const TfLiteXNNPackDelegateOptions *options);
TFL_API void TfLiteXNNPackDelegateDelete(TfLiteDelegate *delegate);
TFL_API const TfLiteXNNPackDelegateOptions *
TfLiteXNNPackDelegateGetOptions(TfLiteDelegate *delegate);
TFL_API int TfLiteXNNPackDelegateGetFlags(TfLiteDelegate *delegate);        /* 0 */
TFL_API void *TfLiteXNNPackDelegateGetThreadPool(TfLiteDelegate *delegate); /* NULL */

/* Interpreters of one model share packed weights anyway, so a cache stays empty. */
TFL_API TfLiteXNNPackDelegateWeightsCache *TfLiteXNNPackDelegateWeightsCacheCreate(void);
TFL_API TfLiteXNNPackDelegateWeightsCache *
TfLiteXNNPackDelegateWeightsCacheCreateWithSize(size_t bytes);
TFL_API bool
TfLiteXNNPackDelegateWeightsCacheFinalizeSoft(TfLiteXNNPackDelegateWeightsCache *cache);
TFL_API bool
TfLiteXNNPackDelegateWeightsCacheFinalizeHard(TfLiteXNNPackDelegateWeightsCache *cache);
TFL_API void TfLiteXNNPackDelegateWeightsCacheDelete(TfLiteXNNPackDelegateWeightsCache *cache);

#endif
