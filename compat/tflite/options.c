#include "options.h"

#include "tensorflow/lite/c/c_api_experimental.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

#include <stdlib.h>
#include <string.h>

static void add_operator(TfLiteInterpreterOptions *options, const char *name,
                         struct registered added) {
    struct registered *operators =
        realloc(options->operators, (options->operator_count + 1) * sizeof *operators);
    if (operators)
        options->operators = operators;
    added.name = operators ? strdup(name) : NULL;
    if (added.name)
        operators[options->operator_count++] = added;
    else
        options->lost_operator = true;
}

bool options_copy(TfLiteInterpreterOptions *copy, const TfLiteInterpreterOptions *from) {
    *copy = from ? *from : (TfLiteInterpreterOptions){0};
    copy->operator_count = 0;
    copy->operators = NULL;
    for (size_t i = 0; from && i < from->operator_count; i++)
        add_operator(copy, from->operators[i].name, from->operators[i]);
    return !copy->lost_operator;
}

void options_free(TfLiteInterpreterOptions *options) {
    for (size_t i = 0; i < options->operator_count; i++)
        free(options->operators[i].name);
    free(options->operators);
}

void options_report_declined(const TfLiteInterpreterOptions *options) {
    if (options->threads < -1)
        report(&options->reporter, "%d threads were asked for, expected -1 or more; using one",
               options->threads);
    if (options->has_foreign_delegate)
        report(&options->reporter, "a delegate was declined; Ferrule runs the whole model itself");
    if (options->has_builtin_operator)
        report(&options->reporter, "a builtin operator was declined; Ferrule runs its own");
}

static int larger(int a, int b) {
    return a > b ? a : b;
}

int options_threads(const TfLiteInterpreterOptions *options) {
    return larger(1, larger(options->threads, options->delegate_threads));
}

const struct registered *options_operator(const TfLiteInterpreterOptions *options,
                                          const char *name) {
    for (size_t i = options->operator_count; i-- > 0;)
        if (strcmp(options->operators[i].name, name) == 0)
            return &options->operators[i];
    return NULL;
}

TfLiteInterpreterOptions *TfLiteInterpreterOptionsCreate(void) {
    return TfLiteInterpreterOptionsCopy(NULL);
}

TfLiteInterpreterOptions *TfLiteInterpreterOptionsCopy(const TfLiteInterpreterOptions *from) {
    TfLiteInterpreterOptions *copy = malloc(sizeof *copy);
    if (!copy || options_copy(copy, from))
        return copy;
    TfLiteInterpreterOptionsDelete(copy);
    return NULL;
}

void TfLiteInterpreterOptionsDelete(TfLiteInterpreterOptions *options) {
    if (options)
        options_free(options);
    free(options);
}

void TfLiteInterpreterOptionsSetNumThreads(TfLiteInterpreterOptions *options, int32_t threads) {
    if (options)
        options->threads = threads;
}

void TfLiteInterpreterOptionsSetErrorReporter(TfLiteInterpreterOptions *options,
                                              TfLiteReporterFunction *reporter, void *user_data) {
    if (options)
        options->reporter = (struct reporter){reporter, user_data};
}

TfLiteStatus TfLiteInterpreterOptionsEnableCancellation(TfLiteInterpreterOptions *options,
                                                        bool enable) {
    if (!options)
        return kTfLiteError;
    options->cancellation = enable;
    return kTfLiteOk;
}

void TfLiteInterpreterOptionsAddDelegate(TfLiteInterpreterOptions *options,
                                         TfLiteOpaqueDelegate *delegate) {
    if (!options || !delegate)
        return;
    const TfLiteXNNPackDelegateOptions *own = TfLiteXNNPackDelegateGetOptions(delegate);
    if (own)
        options->delegate_threads = larger(options->delegate_threads, own->num_threads);
    else
        options->has_foreign_delegate = true;
}

void TfLiteInterpreterOptionsAddOperator(TfLiteInterpreterOptions *options, TfLiteOperator *op) {
    if (!options || !op)
        return;
    const char *name = TfLiteOperatorGetCustomName(op);
    if (name)
        add_operator(options, name, (struct registered){.opaque = op});
    else
        options->has_builtin_operator = true;
}

void TfLiteInterpreterOptionsAddCustomOp(TfLiteInterpreterOptions *options, const char *name,
                                         const TfLiteRegistration *registration,
                                         int32_t min_version, int32_t max_version) {
    (void)min_version;
    (void)max_version;
    if (!options || !name || !registration)
        return;
    /* An older client's struct ends before `registration_external`, but then it has `invoke`. */
    add_operator(options, name,
                 (struct registered){
                     .opaque = registration->invoke ? NULL : registration->registration_external,
                     .plain = {.init = registration->init,
                               .free = registration->free,
                               .prepare = registration->prepare,
                               .invoke = registration->invoke},
                 });
}

void TfLiteInterpreterOptionsAddBuiltinOp(TfLiteInterpreterOptions *options,
                                          TfLiteBuiltinOperator code,
                                          const TfLiteRegistration *registration,
                                          int32_t min_version, int32_t max_version) {
    (void)code;
    (void)min_version;
    (void)max_version;
    if (options && registration)
        options->has_builtin_operator = true;
}

void TfLiteInterpreterOptionsSetUseNNAPI(TfLiteInterpreterOptions *options, bool enable) {
    (void)options;
    (void)enable;
}

void TfLiteInterpreterOptionsSetEnableDelegateFallback(TfLiteInterpreterOptions *options,
                                                       bool enable) {
    (void)options;
    (void)enable;
}
