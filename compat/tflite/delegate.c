/* Delegates as objects. No interpreter ever calls one. */
#include "tensorflow/lite/c/c_api_opaque.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

#include <stdlib.h>

TfLiteDelegate TfLiteDelegateCreate(void) {
    return (TfLiteDelegate){0};
}

struct opaque_delegate {
    TfLiteDelegate delegate;
    TfLiteOpaqueDelegateBuilder builder;
};

TfLiteOpaqueDelegate *TfLiteOpaqueDelegateCreate(const TfLiteOpaqueDelegateBuilder *builder) {
    struct opaque_delegate *opaque = builder ? malloc(sizeof *opaque) : NULL;
    if (!opaque)
        return NULL;
    *opaque = (struct opaque_delegate){{.opaque_delegate_builder = &opaque->builder}, *builder};
    return &opaque->delegate;
}

void TfLiteOpaqueDelegateDelete(TfLiteOpaqueDelegate *delegate) {
    free(delegate);
}

void *TfLiteOpaqueDelegateGetData(const TfLiteOpaqueDelegate *delegate) {
    if (!delegate)
        return NULL;
    return delegate->opaque_delegate_builder ? delegate->opaque_delegate_builder->data
                                             : delegate->data_;
}

struct xnnpack_delegate {
    TfLiteDelegate delegate;
    TfLiteXNNPackDelegateOptions options;
};

/* Its address tells our delegates from others. */
static TfLiteStatus claim_no_nodes(TfLiteContext *context, TfLiteDelegate *delegate) {
    (void)context;
    (void)delegate;
    return kTfLiteOk;
}

/* The options come back in the caller's memory, of which older clients set aside 24 bytes. */
struct oldest_options {
    uint64_t words[3];
};

TFL_API struct oldest_options default_options(void) __asm__("TfLiteXNNPackDelegateOptionsDefault");

struct oldest_options default_options(void) {
    return (struct oldest_options){{0}};
}

TfLiteDelegate *TfLiteXNNPackDelegateCreate(const TfLiteXNNPackDelegateOptions *options) {
    struct xnnpack_delegate *xnnpack = malloc(sizeof *xnnpack);
    if (!xnnpack)
        return NULL;
    *xnnpack = (struct xnnpack_delegate){
        .delegate = {.data_ = &xnnpack->options, .Prepare = claim_no_nodes},
        .options = {.num_threads = options ? *(const int32_t *)options : 0},
    };
    return &xnnpack->delegate;
}

void TfLiteXNNPackDelegateDelete(TfLiteDelegate *delegate) {
    free(delegate);
}

const TfLiteXNNPackDelegateOptions *TfLiteXNNPackDelegateGetOptions(TfLiteDelegate *delegate) {
    return delegate && delegate->Prepare == claim_no_nodes ? delegate->data_ : NULL;
}

int TfLiteXNNPackDelegateGetFlags(TfLiteDelegate *delegate) {
    (void)delegate;
    return 0;
}

void *TfLiteXNNPackDelegateGetThreadPool(TfLiteDelegate *delegate) {
    (void)delegate;
    return NULL;
}

struct TfLiteXNNPackDelegateWeightsCache {
    char nothing;
};

TfLiteXNNPackDelegateWeightsCache *TfLiteXNNPackDelegateWeightsCacheCreate(void) {
    return malloc(sizeof(TfLiteXNNPackDelegateWeightsCache));
}

TfLiteXNNPackDelegateWeightsCache *TfLiteXNNPackDelegateWeightsCacheCreateWithSize(size_t bytes) {
    (void)bytes;
    return TfLiteXNNPackDelegateWeightsCacheCreate();
}

bool TfLiteXNNPackDelegateWeightsCacheFinalizeSoft(TfLiteXNNPackDelegateWeightsCache *cache) {
    return cache != NULL;
}

bool TfLiteXNNPackDelegateWeightsCacheFinalizeHard(TfLiteXNNPackDelegateWeightsCache *cache) {
    return cache != NULL;
}

void TfLiteXNNPackDelegateWeightsCacheDelete(TfLiteXNNPackDelegateWeightsCache *cache) {
    free(cache);
}
