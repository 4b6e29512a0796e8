/* Messages to the host's error reporter. Without one, nothing is said. */
#ifndef FR_TFLITE_REPORT_H
#define FR_TFLITE_REPORT_H

#include "ferrule.h"
#include "tensorflow/lite/c/c_api.h"

struct reporter {
    TfLiteReporterFunction *function;
    void *user_data;
};

__attribute__((format(printf, 2, 3))) void report(const struct reporter *reporter,
                                                  const char *format, ...);
void report_list(const struct reporter *reporter, const char *format, va_list arguments);

/* Reports, and gives kTfLiteError. */
#define REFUSE(reporter, ...) (report(reporter, __VA_ARGS__), kTfLiteError)

/* Reports the error if `status` is one, and gives TensorFlow Lite's status for it. */
TfLiteStatus report_status(const struct reporter *reporter, fr_status status,
                           const fr_error *error);

#endif
