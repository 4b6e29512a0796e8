/* Short ways to use TensorFlow Lite's interface. Each asserts that it succeeds. */
#ifndef FR_TESTS_COMPAT_CLIENT_H
#define FR_TESTS_COMPAT_CLIENT_H

#include "support/child.h"
#include "support/files.h"
#include "tensorflow/lite/c/c_api_experimental.h"
#include "tensorflow/lite/c/c_api_opaque.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

#define assert_done(call) assert_int_equal(call, kTfLiteOk)
#define assert_refused(call) assert_int_equal(call, kTfLiteError)

/* Two arguments: a list and its length. */
#define INTS(...) (const int[]){__VA_ARGS__}, (int)LENGTH(((int[]){__VA_ARGS__}))
#define REALS(...) (const float[]){__VA_ARGS__}, LENGTH(((float[]){__VA_ARGS__}))

/* Keeps this thread's messages for assert_reported, which then forgets them. */
void record_message(void *user_data, const char *format, va_list arguments);
void assert_reported(const char *words);
void assert_nothing_reported(void);

TfLiteModel *load_model(const char *name);

/* With record_message and cancellation. */
TfLiteInterpreterOptions *make_options(int threads);

/* Deletes the options and the model at once, as many clients do. */
TfLiteInterpreter *open_with(const char *name, TfLiteInterpreterOptions *options);

/* These allocate tensors too. */
TfLiteInterpreter *open_ready(const char *name);
TfLiteInterpreter *ready_from(const TfLiteModel *model, int threads);
void resize(TfLiteInterpreter *interpreter, const int *dims, int rank);

/* The first of each. */
TfLiteTensor *input(const TfLiteInterpreter *interpreter);
const TfLiteTensor *output(const TfLiteInterpreter *interpreter);

void put(TfLiteTensor *tensor, const float *values, size_t count);
void run_on(TfLiteInterpreter *interpreter, const float *values, size_t count);
void assert_holds(const TfLiteTensor *tensor, const float *values, size_t count);
void assert_dims(const TfLiteTensor *tensor, const int *dims, int rank);

/* Runs on a seeded float32 input, and gives a digest of the output. */
uint64_t run_digest(TfLiteInterpreter *interpreter, uint64_t seed);

/* Runs "loop" for ever, while another thread keeps cancelling it. */
TfLiteStatus run_until_cancelled(TfLiteInterpreter *interpreter);

/* operators.c: its part of compat_behaviour. Gives the number of tests that failed. */
int run_operator_tests(void);

#endif
