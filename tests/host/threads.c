/* Thread-safe: shared handles, short-lived threads, and releases at any moment. */
#include "support/fixture.h"

enum { CALLERS = 8 };

struct shared {
    fr_compiled_model *compiled[3];
    fr_request *request;
    uint64_t expected[3][CALLERS];
    atomic_int successes;
};

static void call_and_request(void *argument, size_t index) {
    struct shared *shared = argument;
    fr_request *request = make_request(shared->compiled[0]);
    for (size_t round = 0; round < rounds(3, 100); round++) {
        assert_int_equal(call_seeded(shared->compiled[0], index), shared->expected[0][index]);
        assert_int_equal(run_seeded(request, index), shared->expected[0][index]);
        if (index == round % CALLERS)
            fr_compiled_model_trim(shared->compiled[0]);
    }
    fr_request_release(request);
}

static void each_caller_of_one_model_gets_its_own_result(void) {
    fr_core *core = make_core(4);
    struct shared shared = {.compiled = {compile_model(core, "conv_f32", NULL)}};
    for (size_t i = 0; i < CALLERS; i++)
        shared.expected[0][i] = expected_digest("conv_f32", i);
    run_on_threads(CALLERS, call_and_request, &shared);
    fr_compiled_model_release(shared.compiled[0]);
    fr_core_release(core);
}

static void race_on_request(void *argument, size_t index) {
    struct shared *shared = argument;
    fr_request *request = shared->request;
    float data[CALLERS * 8] = {0};
    fr_tensor tensor = {data, sizeof data, FR_FLOAT32, SHAPE(8, (int64_t)index + 1)};
    for (size_t round = 0; round < rounds(300, 20000); round++) {
        fr_tensor view;
        const fr_status statuses[] = {
            fr_request_set_input(request, 0, &tensor, NULL),
            fr_request_run(request, NULL),
            fr_request_resize_input(request, 0, &SHAPE((int64_t)round % 50, 3), NULL),
            fr_request_start(request, NULL, NULL, NULL),
            fr_request_output(request, 0, &view, NULL),
            fr_request_trim(request, NULL),
        };
        for (size_t i = 0; i < LENGTH(statuses); i++) {
            assert_true(statuses[i] == FR_OK || statuses[i] == FR_ERROR_BUSY);
            shared->successes += statuses[i] == FR_OK;
        }
        assert_ok(fr_request_wait(request, FR_FOREVER, &failure));
    }
}

static void racing_calls_on_one_request_succeed_or_are_busy(void) {
    fr_core *core = make_core(2);
    struct shared shared = {.request = request_for(core, "dynamic")};
    run_on_threads(CALLERS, race_on_request, &shared);
    assert_true(shared.successes > 0);
    assert_ok(fr_request_resize_input(shared.request, 0, &SHAPE(1, 4), &failure));
    assert_int_equal(run_seeded(shared.request, 0), expected_digest("dynamic", 0));
    fr_request_release(shared.request);
    fr_core_release(core);
}

static void run_once(void *argument, size_t index) {
    struct shared *shared = argument;
    fr_request *request = make_request(shared->compiled[index]);
    assert_int_equal(run_seeded(request, 0), shared->expected[index][0]);
    fr_request_release(request);
}

static void short_lived_threads_work_and_leave_nothing(void) {
    const char *names[] = {"conv_dynamic", "tiny_int8", "stateful"};
    fr_core *core = make_core(3);
    struct shared shared = {0};
    for (size_t i = 0; i < 3; i++) {
        shared.compiled[i] = compile_model(core, names[i], NULL);
        shared.expected[i][0] = call_seeded(shared.compiled[i], 0);
    }
    size_t memory = fr_core_memory(core);
    for (size_t round = 0; round < rounds(100, 3400); round++)
        run_on_threads(3, run_once, &shared);
    assert_int_equal(fr_core_memory(core), memory);
    for (size_t i = 0; i < 3; i++)
        fr_compiled_model_release(shared.compiled[i]);
    fr_core_release(core);
}

static void *run_until_released(void *request) {
    assert_fails(fr_request_run(request, &failure), FR_ERROR_CANCELLED, "");
    return NULL;
}

static void a_request_can_be_released_during_another_threads_run(void) {
    uint64_t random = 1;
    for (size_t round = 0; round < rounds(10, 200); round++) {
        struct test_allocator allocator = {0};
        fr_core *core = make_counted_core(3, &allocator);
        fr_request *request = round % 10 ? endless_request(core) : request_for(core, "huge_conv");
        fr_core_release(core);
        pthread_t runner = start_thread(run_until_released, request, 0);
        while (fr_request_wait(request, 0, NULL) != FR_ERROR_TIMEOUT)
            sleep_for(50 * MICROSECOND);
        sleep_for(random_below(&random, MILLISECOND));
        fr_request_release(request);
        join_thread(runner);
        assert_int_equal(allocator.live_blocks, 0);
    }
}

static void *call_once(void *compiled) {
    assert_int_not_equal(call_seeded(compiled, 0), 0);
    return NULL;
}

static void a_compiled_model_can_be_released_during_another_threads_call(void) {
    struct test_allocator allocator = {0};
    struct gate gate = {0};
    fr_core *core = make_counted_core(2, &allocator);
    fr_compiled_model *compiled = compile_gated(core, &gate);
    pthread_t caller = start_thread(call_once, compiled, 0);
    await_count(&gate.arrived, 1);
    fr_compiled_model_release(compiled);
    fr_core_release(core);
    gate.open = 1;
    join_thread(caller);
    assert_int_equal(allocator.live_blocks, 0);
}

static void no_lock_is_held_across_a_run(void) {
    struct gate gate = {0};
    fr_core *core = make_core(1);
    fr_compiled_model *compiled = compile_gated(core, &gate);
    pthread_t callers[] = {start_thread(call_once, compiled, 0),
                           start_thread(call_once, compiled, 0)};
    await_count(&gate.arrived, 2);
    fr_compiled_model_trim(compiled);
    fr_request *request = request_for(core, "affine");
    assert_ok(fr_request_start(request, NULL, NULL, &failure));
    assert_ok(fr_request_wait(request, FR_FOREVER, &failure));
    gate.open = 1;
    join_thread(callers[0]);
    join_thread(callers[1]);
    fr_request_release(request);
    fr_compiled_model_release(compiled);
    fr_core_release(core);
}

static void count_job(void *user_data, void *job_data, fr_request *request,
                      const fr_error *result) {
    (void)job_data;
    (void)request;
    assert_true(result->status == FR_OK || result->status == FR_ERROR_CANCELLED);
    ++*(atomic_int *)user_data;
}

static void handles_can_be_released_in_every_order_with_work_in_flight(void) {
    enum { CORE, MODEL, COMPILED, REQUEST, QUEUE, HANDLES };
    for (size_t order = 0; order < 5 * 4 * 3 * 2; order++) {
        struct test_allocator allocator = {0};
        atomic_int calls = 0;
        fr_core *core = make_counted_core(1 + order % 3, &allocator);
        fr_model *model = read_model(core, "conv_dynamic");
        fr_compiled_model *compiled = NULL;
        assert_ok(fr_model_compile(model, NULL, &compiled, &failure));
        fr_request *request = make_request(compiled);
        fr_queue_options options = {sizeof options, 3, count_job, NULL, &calls};
        fr_queue *queue = NULL;
        assert_ok(fr_queue_create(compiled, &options, &queue, &failure));
        assert_ok(fr_request_start(request, NULL, NULL, &failure));
        for (size_t i = 0; i < 3; i++)
            assert_ok(fr_queue_start(queue, NULL, 0, NULL, FR_FOREVER, &failure));

        int left[] = {CORE, MODEL, COMPILED, REQUEST, QUEUE};
        for (size_t count = HANDLES, code = order; count; code /= count--) {
            switch (left[code % count]) {
            case CORE: fr_core_release(core); break;
            case MODEL: fr_model_release(model); break;
            case COMPILED: fr_compiled_model_release(compiled); break;
            case REQUEST: fr_request_release(request); break;
            default: fr_queue_release(queue);
            }
            left[code % count] = left[count - 1];
        }
        assert_int_equal(calls, 3);
        assert_int_equal(allocator.live_blocks, 0);
    }
}

struct notified {
    struct test_allocator allocator;
    fr_queue *queue;
};

static void release_on_notice(void *user_data) {
    fr_queue_release(((struct notified *)user_data)->queue);
}

static void a_queue_can_be_released_by_its_notify(void) {
    static struct notified notified;
    fr_core *core = make_counted_core(2, &notified.allocator);
    fr_compiled_model *compiled = compile_model(core, "affine", NULL);
    fr_queue_options options = {sizeof options, 1, NULL, release_on_notice, &notified};
    assert_ok(fr_queue_create(compiled, &options, &notified.queue, &failure));
    fr_compiled_model_release(compiled);
    fr_core_release(core);
    assert_ok(fr_queue_start(notified.queue, NULL, 0, NULL, 0, &failure));
    await_no_blocks(&notified.allocator);
}

int main(int argc, char **argv) {
    static const struct child_test tests[] = {
        CHILD_TEST(each_caller_of_one_model_gets_its_own_result),
        CHILD_TEST(racing_calls_on_one_request_succeed_or_are_busy),
        CHILD_TEST(short_lived_threads_work_and_leave_nothing),
        CHILD_TEST(a_request_can_be_released_during_another_threads_run),
        CHILD_TEST(a_compiled_model_can_be_released_during_another_threads_call),
        CHILD_TEST(no_lock_is_held_across_a_run),
        CHILD_TEST(handles_can_be_released_in_every_order_with_work_in_flight),
        CHILD_TEST(a_queue_can_be_released_by_its_notify),
    };
    return run_child_tests(argc, argv, tests, LENGTH(tests));
}
