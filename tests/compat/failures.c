/* The library takes its memory from the C library, whose allocator this program stands in for. */
#include "client.h"

#include <errno.h>

void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);
void __libc_free(void *block);

static size_t calls, failing_call;
static ptrdiff_t live_blocks;

static bool fails(void) {
    return ++calls == failing_call;
}

static void *counted(void *block) {
    live_blocks += block != NULL;
    return block;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
TFL_API void *malloc(size_t bytes) {
    return fails() ? NULL : counted(__libc_malloc(bytes));
}

TFL_API void *calloc(size_t count, size_t size) {
    return fails() ? NULL : counted(__libc_calloc(count, size));
}

TFL_API void *realloc(void *block, size_t bytes) {
    if (!block)
        return malloc(bytes);
    return fails() ? NULL : __libc_realloc(block, bytes);
}

TFL_API int posix_memalign(void **block, size_t alignment, size_t bytes) {
    *block = fails() ? NULL : counted(__libc_memalign(alignment, bytes));
    return *block ? 0 : ENOMEM;
}

TFL_API void free(void *block) {
    live_blocks -= block != NULL;
    __libc_free(block);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static TfLiteStatus prepare_copy(TfLiteContext *context, TfLiteNode *node) {
    return context->ResizeTensor(context, &context->tensors[node->outputs->data[0]],
                                 TfLiteIntArrayCopy(context->tensors[node->inputs->data[0]].dims));
}

static TfLiteStatus invoke_copy(TfLiteContext *context, TfLiteNode *node) {
    const TfLiteTensor *x = &context->tensors[node->inputs->data[0]];
    return TfLiteTensorCopyFromBuffer(&context->tensors[node->outputs->data[0]], x->data.f,
                                      x->bytes);
}

/* One allocation fails at most, so a call that fails must say so and then work. */
static void insist(TfLiteStatus (*call)(TfLiteInterpreter *), TfLiteInterpreter *interpreter) {
    if (call(interpreter) == kTfLiteOk)
        return;
    assert_reported("");
    assert_done(call(interpreter));
}

static TfLiteInterpreter *try_to_open(const char *name) {
    TfLiteModel *model = TfLiteModelCreateFromFile(model_path(name).text);
    TfLiteInterpreterOptions *options = TfLiteInterpreterOptionsCreate();
    TfLiteInterpreterOptionsSetErrorReporter(options, record_message, NULL);
    TfLiteInterpreterOptionsAddCustomOp(
        options, "Hook", &(TfLiteRegistration){.prepare = prepare_copy, .invoke = invoke_copy}, 1,
        1);
    TfLiteInterpreter *interpreter = options ? TfLiteInterpreterCreate(model, options) : NULL;
    TfLiteInterpreterOptionsDelete(options);
    TfLiteModelDelete(model);
    return interpreter;
}

/* Runs, resizes and runs again, and gives the sum of the output's bytes. */
static size_t use(const char *name, const int *dims, int rank) {
    TfLiteInterpreter *interpreter = try_to_open(name);
    if (!interpreter)
        interpreter = try_to_open(name);
    for (int round = 0; round < 2; round++) {
        if (round)
            assert_done(TfLiteInterpreterResizeInputTensor(interpreter, 0, dims, rank));
        insist(TfLiteInterpreterAllocateTensors, interpreter);
        for (size_t i = 0; i < input(interpreter)->bytes; i++)
            input(interpreter)->data.uint8[i] = 0x3F;
        insist(TfLiteInterpreterInvoke, interpreter);
    }
    size_t sum = 0;
    for (size_t i = 0; i < output(interpreter)->bytes; i++)
        sum += output(interpreter)->data.uint8[i];
    TfLiteInterpreterDelete(interpreter);
    return sum;
}

static void fail_each_allocation(const char *name, const int *dims, int rank) {
    failing_call = calls = 0;
    size_t expected = use(name, dims, rank);
    ptrdiff_t held = live_blocks;
    assert_true(calls > 30);
    for (failing_call = calls; failing_call > 0; failing_call--) {
        calls = 0;
        assert_int_equal(use(name, dims, rank), expected);
        assert_int_equal(live_blocks, held);
    }
}

static void any_allocation_may_fail(void) {
    fail_each_allocation("tiny_int8", INTS(2, 6, 4, 3));
    fail_each_allocation("signatures", INTS(2, 3));
    fail_each_allocation("recurrent", INTS(1, 4));
    fail_each_allocation("stateful", INTS(1));
    fail_each_allocation("where", INTS(9));
    fail_each_allocation("custom", INTS(2, 3));
}

static void a_second_run_allocates_nothing(void) {
    const char *const names[] = {"conv_int8", "stateful", "loop", "custom"};
    for (size_t i = 0; i < LENGTH(names); i++) {
        TfLiteInterpreter *interpreter = try_to_open(names[i]);
        assert_done(TfLiteInterpreterAllocateTensors(interpreter));
        assert_done(TfLiteInterpreterInvoke(interpreter));
        calls = 0;
        assert_done(TfLiteInterpreterInvoke(interpreter));
        assert_int_equal(calls, 0);
        TfLiteInterpreterDelete(interpreter);
    }
}

int main(int argc, char **argv) {
    const struct child_test tests[] = {
        CHILD_TEST(any_allocation_may_fail),
        CHILD_TEST(a_second_run_allocates_nothing),
    };
    return run_child_tests(argc, argv, tests, LENGTH(tests));
}
