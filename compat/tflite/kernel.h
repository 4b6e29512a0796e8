/* Runs a host's TensorFlow Lite operator as one of Ferrule's custom operators. */
#ifndef FR_TFLITE_KERNEL_H
#define FR_TFLITE_KERNEL_H

#include "options.h"

/* The result holds nothing of any interpreter, so that they can share a compiled model. It finds
 * the operator of this name in the TfLiteInterpreterOptions that are the request's user data. */
fr_custom_operator kernel_operator(const char *name);

/* operator.c: call the host's functions, in whichever form it gave them. */
void *operator_init(const struct registered *op, TfLiteContext *context, const TfLiteNode *node);
void operator_free(const struct registered *op, TfLiteContext *context, void *state);
TfLiteStatus operator_prepare(const struct registered *op, TfLiteContext *context,
                              TfLiteNode *node);
TfLiteStatus operator_invoke(const struct registered *op, TfLiteContext *context, TfLiteNode *node);

/* ReportError for a context that a kernel has made. */
void kernel_report(TfLiteContext *context, const char *format, va_list arguments);

#endif
