/* Short ways to make Ferrule's handles and tensors. Each asserts that it succeeds. */
#ifndef FR_TESTS_FIXTURE_H
#define FR_TESTS_FIXTURE_H

#include "allocator.h"
#include "child.h"
#include "ferrule.h"
#include "files.h"
#include "process.h"

/* The `error` argument of the calls that assert_ok and assert_fails look at. */
extern _Thread_local fr_error failure;

#define assert_ok(call) assert_fails(call, FR_OK, "")

/* Asserts the status, and that the message is not empty and holds `words`. */
#define assert_fails(call, status, words) \
    check_status((clear_failure(), (call)), status, words, #call, __FILE__, __LINE__)

void clear_failure(void);
void check_status(fr_status actual, fr_status expected, const char *words, const char *call,
                  const char *file, int line);

#define SHAPE(...) ((fr_shape){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}})

/* A float32 vector that lasts as long as the enclosing block. */
#define FLOATS(...) float_vector((float[]){__VA_ARGS__}, LENGTH(((float[]){__VA_ARGS__})))

fr_tensor float_vector(float *data, size_t count);
size_t shape_elements(const fr_shape *shape);
void assert_shape(fr_shape actual, fr_shape expected);

/* Compares the types and the elements, but not the shapes. */
void assert_elements(fr_tensor actual, fr_tensor expected);

/* Seeded elements: float32 ones between -1 and 1, and any bytes for other types. */
void fill_randomly(const fr_tensor *tensor, uint64_t seed);

/* Folds the elements into `digest`, which may start as 0. */
uint64_t digest_tensor(uint64_t digest, const fr_tensor *tensor);

fr_core *make_core(size_t threads);
fr_core *make_counted_core(size_t threads, struct test_allocator *allocator);
fr_model *read_model(fr_core *core, const char *name);
fr_compiled_model *compile_model(fr_core *core, const char *name,
                                 const fr_compile_options *options);
fr_request *make_request(fr_compiled_model *compiled);

/* The request alone keeps its compiled model alive. */
fr_request *request_for(fr_core *core, const char *name);

/* Compiles "custom" with a Hook that calls `function` and then passes its input on. The hook must
 * outlive the compiled model. */
struct hook {
    void (*function)(void *argument);
    void *argument;
};
fr_compiled_model *compile_hooked(fr_core *core, struct hook *hook);

/* A hook that holds each run that comes to it until the gate opens. All zero is closed. */
struct gate {
    struct hook hook;
    atomic_int arrived, open;
};
fr_compiled_model *compile_gated(fr_core *core, struct gate *gate);

/* A request for "loop" whose runs never end by themselves. */
fr_request *endless_request(fr_core *core);

void set_input(fr_request *request, size_t index, fr_tensor tensor);
void set_scalar(fr_request *request, float value);
fr_tensor input_of(fr_request *request, size_t index);
fr_tensor output_of(fr_request *request, size_t index);

/* Of all the outputs. */
uint64_t digest_outputs(fr_request *request);

/* Both fill the first input from the seed, run, and give the outputs' digest. The second uses
 * fr_compiled_model_run, on a model with one input and one small output. */
uint64_t run_seeded(fr_request *request, uint64_t seed);
uint64_t call_seeded(fr_compiled_model *compiled, uint64_t seed);

/* What run_seeded gives on a core with one thread. */
uint64_t expected_digest(const char *name, uint64_t seed);

/* Gives the instruction sets that this processor has, weakest first, and then NULL. */
const char *available_isa(size_t index);

#endif
