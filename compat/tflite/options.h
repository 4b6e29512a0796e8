/* What the host asks of an interpreter. */
#ifndef FR_TFLITE_OPTIONS_H
#define FR_TFLITE_OPTIONS_H

#include "report.h"
#include "tensorflow/lite/c/common.h"

/* A custom operator in either form: `opaque`, or else the four functions of `plain`. */
struct registered {
    char *name;
    const TfLiteOperator *opaque;
    TfLiteRegistration plain;
};

struct TfLiteInterpreterOptions {
    struct reporter reporter;
    int32_t threads;
    int32_t delegate_threads;
    bool cancellation;
    size_t operator_count;
    struct registered *operators;

    /* The setters can report nothing, so these wait for TfLiteInterpreterCreate. */
    bool has_foreign_delegate;
    bool has_builtin_operator;
    bool lost_operator;
};

/* `from` may be NULL. The copy needs options_free also if this fails for want of memory. */
bool options_copy(TfLiteInterpreterOptions *copy, const TfLiteInterpreterOptions *from);
void options_free(TfLiteInterpreterOptions *options);

/* Tells the reporter of whatever was asked for and will not happen. */
void options_report_declined(const TfLiteInterpreterOptions *options);

/* From 1 up. */
int options_threads(const TfLiteInterpreterOptions *options);

/* The last that was added under this name, or NULL. */
const struct registered *options_operator(const TfLiteInterpreterOptions *options,
                                          const char *name);

#endif
