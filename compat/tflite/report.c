#include "report.h"

#include <stdio.h>

enum { MESSAGE_BYTES = 1024 };

static void call_reporter(const struct reporter *reporter, const char *format, ...) {
    va_list none;
    va_start(none, format);
    reporter->function(reporter->user_data, format, none);
    va_end(none);
}

/* Reporters in other languages often cannot read a va_list, so they get a finished message. */
void report_list(const struct reporter *reporter, const char *format, va_list arguments) {
    char message[MESSAGE_BYTES];
    if (!reporter->function || !format || vsnprintf(message, sizeof message, format, arguments) < 0)
        return;
    char escaped[2 * MESSAGE_BYTES];
    char *end = escaped;
    for (const char *letter = message; *letter; letter++) {
        if (*letter == '%')
            *end++ = '%';
        *end++ = *letter;
    }
    *end = '\0';
    call_reporter(reporter, escaped);
}

void report(const struct reporter *reporter, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report_list(reporter, format, arguments);
    va_end(arguments);
}

TfLiteStatus report_status(const struct reporter *reporter, fr_status status,
                           const fr_error *error) {
    if (status == FR_OK)
        return kTfLiteOk;
    report(reporter, "%s", error->message);
    return status == FR_ERROR_CANCELLED ? kTfLiteCancelled : kTfLiteError;
}
