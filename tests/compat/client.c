#include "client.h"

#include "support/process.h"

#include <stdio.h>
#include <string.h>

static _Thread_local char messages[4096];

void record_message(void *user_data, const char *format, va_list arguments) {
    (void)user_data;
    size_t used = strlen(messages);
    if (used > sizeof messages / 2)
        used = 0;
    vsnprintf(messages + used, sizeof messages - used, format, arguments);
}

void assert_reported(const char *words) {
    if (!messages[0] || !strstr(messages, words))
        fail_msg("the reporter got \"%s\", expected \"%s\"", messages, words);
    messages[0] = '\0';
}

void assert_nothing_reported(void) {
    assert_string_equal(messages, "");
}

TfLiteModel *load_model(const char *name) {
    TfLiteModel *model = TfLiteModelCreateFromFile(model_path(name).text);
    assert_non_null(model);
    return model;
}

TfLiteInterpreterOptions *make_options(int threads) {
    TfLiteInterpreterOptions *options = TfLiteInterpreterOptionsCreate();
    assert_non_null(options);
    TfLiteInterpreterOptionsSetNumThreads(options, threads);
    TfLiteInterpreterOptionsSetErrorReporter(options, record_message, NULL);
    assert_done(TfLiteInterpreterOptionsEnableCancellation(options, true));
    return options;
}

static TfLiteInterpreter *create(const TfLiteModel *model, TfLiteInterpreterOptions *options) {
    TfLiteInterpreter *interpreter = TfLiteInterpreterCreate(model, options);
    if (!interpreter)
        fail_msg("no interpreter: %s", messages);
    TfLiteInterpreterOptionsDelete(options);
    return interpreter;
}

static void allocate(TfLiteInterpreter *interpreter) {
    if (TfLiteInterpreterAllocateTensors(interpreter) != kTfLiteOk)
        fail_msg("no tensors: %s", messages);
}

TfLiteInterpreter *open_with(const char *name, TfLiteInterpreterOptions *options) {
    TfLiteModel *model = load_model(name);
    TfLiteInterpreter *interpreter = create(model, options);
    TfLiteModelDelete(model);
    return interpreter;
}

TfLiteInterpreter *open_ready(const char *name) {
    TfLiteInterpreter *interpreter = open_with(name, make_options(1));
    allocate(interpreter);
    return interpreter;
}

TfLiteInterpreter *ready_from(const TfLiteModel *model, int threads) {
    TfLiteInterpreter *interpreter = create(model, make_options(threads));
    allocate(interpreter);
    return interpreter;
}

void resize(TfLiteInterpreter *interpreter, const int *dims, int rank) {
    assert_done(TfLiteInterpreterResizeInputTensor(interpreter, 0, dims, rank));
    allocate(interpreter);
}

TfLiteTensor *input(const TfLiteInterpreter *interpreter) {
    return TfLiteInterpreterGetInputTensor(interpreter, 0);
}

const TfLiteTensor *output(const TfLiteInterpreter *interpreter) {
    return TfLiteInterpreterGetOutputTensor(interpreter, 0);
}

void put(TfLiteTensor *tensor, const float *values, size_t count) {
    assert_done(TfLiteTensorCopyFromBuffer(tensor, values, count * sizeof *values));
}

static void run(TfLiteInterpreter *interpreter) {
    if (TfLiteInterpreterInvoke(interpreter) != kTfLiteOk)
        fail_msg("the run failed: %s", messages);
}

void run_on(TfLiteInterpreter *interpreter, const float *values, size_t count) {
    put(input(interpreter), values, count);
    run(interpreter);
}

void assert_holds(const TfLiteTensor *tensor, const float *values, size_t count) {
    float actual[64];
    assert_in_range(count, 1, LENGTH(actual));
    assert_done(TfLiteTensorCopyToBuffer(tensor, actual, count * sizeof *actual));
    for (size_t i = 0; i < count; i++)
        if (actual[i] != values[i])
            fail_msg("element %zu is %g, expected %g", i, actual[i], values[i]);
}

void assert_dims(const TfLiteTensor *tensor, const int *dims, int rank) {
    assert_int_equal(TfLiteTensorNumDims(tensor), rank);
    for (int axis = 0; axis < rank; axis++)
        assert_int_equal(TfLiteTensorDim(tensor, axis), dims[axis]);
    assert_true(TfLiteIntArrayEqualsArray(tensor->dims, rank, dims));
}

uint64_t run_digest(TfLiteInterpreter *interpreter, uint64_t seed) {
    const TfLiteTensor *source = input(interpreter);
    for (size_t i = 0; i < source->bytes / sizeof(float); i++)
        source->data.f[i] = (float)random_below(&seed, 2000) / 1000 - 1;
    run(interpreter);
    const TfLiteTensor *result = output(interpreter);
    uint64_t digest = 0;
    for (size_t i = 0; i < result->bytes; i++)
        digest = digest * 1099511628211U + result->data.uint8[i];
    return digest;
}

struct canceller {
    TfLiteInterpreter *interpreter;
    atomic_bool has_ended;
};

static void *keep_cancelling(void *argument) {
    struct canceller *canceller = argument;
    while (!canceller->has_ended) {
        assert_done(TfLiteInterpreterCancel(canceller->interpreter));
        sleep_for(MILLISECOND);
    }
    return NULL;
}

TfLiteStatus run_until_cancelled(TfLiteInterpreter *interpreter) {
    put(input(interpreter), REALS(-1));
    struct canceller canceller = {interpreter, false};
    pthread_t thread = start_thread(keep_cancelling, &canceller, 0);
    TfLiteStatus status = TfLiteInterpreterInvoke(interpreter);
    canceller.has_ended = true;
    join_thread(thread);
    return status;
}
