/* A model, with the core and the compilations that its interpreters share. It takes no lock. */
#ifndef FR_TFLITE_MODEL_H
#define FR_TFLITE_MODEL_H

#include "options.h"

#include <stdatomic.h>

enum {
    MOST_THREADS = 256, /* workers start only as interpreters call for them */
    SHARED_VARIANTS = 4,
};

/* The model with one choice of input shapes, compiled. */
struct variant {
    fr_model *model;
    fr_compiled_model *compiled;
    bool is_shared; /* it belongs to the TfLiteModel, and otherwise to the interpreter */
};

struct TfLiteModel {
    atomic_size_t references;
    fr_model *original;
    size_t signature_count;
    _Atomic(struct variant *) variants[SHARED_VARIANTS]; /* each is set once */
};

TfLiteModel *model_retain(const TfLiteModel *model);

/* Gives the variant for `shaped`, which is `original` or a reshaped one that this takes over. The
 * options must have all the custom operators that the model needs. */
TfLiteStatus model_variant(TfLiteModel *model, fr_model *shaped,
                           const TfLiteInterpreterOptions *options, struct variant **variant);
void model_drop_variant(const TfLiteModel *model, struct variant *variant);

#endif
