/* Runs that are started, and their callbacks. */
#include "support/fixture.h"

/* What the callbacks of one request have seen. */
struct record {
    atomic_int calls;
    fr_status status;
    pthread_t thread;
};

static void record_result(void *user_data, fr_request *request, const fr_error *result) {
    struct record *record = user_data;
    assert_non_null(request);
    assert_true(result->status == FR_OK || *result->message);
    record->status = result->status;
    record->thread = pthread_self();
    record->calls++;
}

static void start(fr_request *request, fr_request_callback *callback, void *user_data) {
    assert_ok(fr_request_start(request, callback, user_data, &failure));
}

static void assert_ends_with(fr_request *request, const struct record *record, fr_status status) {
    assert_fails(fr_request_wait(request, FR_FOREVER, &failure), status, "");
    assert_int_equal(record->calls, 1);
    assert_int_equal(record->status, status);
}

static void a_started_run_calls_back_once_on_a_worker(void) {
    for (size_t threads = 1; threads <= 3; threads++) {
        fr_core *core = make_core(threads);
        fr_request *request = request_for(core, "affine");
        struct record record = {0};
        set_input(request, 0, FLOATS(1, 2, 3, 4));
        start(request, record_result, &record);
        assert_ends_with(request, &record, FR_OK);
        assert_false(pthread_equal(record.thread, pthread_self()));
        assert_elements(output_of(request, 0), FLOATS(3, 5, 7, 9));
        assert_ok(fr_request_run(request, &failure));
        fr_request_release(request);
        fr_core_release(core);
        assert_int_equal(record.calls, 1);
    }
}

static void failed_cancelled_and_late_runs_call_back_too(void) {
    fr_core *core = make_core(2);
    struct record records[3] = {0};
    fr_request *request = request_for(core, "divide");
    set_input(request, 0, FLOATS(1, 2, 3));
    start(request, record_result, &records[0]);
    assert_ends_with(request, &records[0], FR_ERROR_SHAPE);
    fr_request_release(request);

    request = endless_request(core);
    start(request, record_result, &records[1]);
    fr_request_cancel(request);
    assert_ends_with(request, &records[1], FR_ERROR_CANCELLED);
    assert_ok(fr_request_set_time_limit(request, MILLISECOND, &failure));
    start(request, record_result, &records[2]);
    assert_ends_with(request, &records[2], FR_ERROR_DEADLINE);
    fr_request_release(request);
    fr_core_release(core);
}

static void a_request_in_flight_is_busy_and_waits_time_out(void) {
    fr_core *core = make_core(1);
    struct gate gate = {0};
    fr_compiled_model *compiled = compile_gated(core, &gate);
    fr_request *request = make_request(compiled);
    fr_tensor tensor = FLOATS(1, 2, 3, 4);
    start(request, NULL, NULL);
    await_count(&gate.arrived, 1);

    const fr_status statuses[] = {
        fr_request_select(request, 0, NULL),
        fr_request_set_input(request, 0, &tensor, NULL),
        fr_request_resize_input(request, 0, &tensor.shape, NULL),
        fr_request_bind_input(request, 0, &tensor, NULL),
        fr_request_bind_output(request, 0, &tensor, NULL),
        fr_request_prepare(request, NULL),
        fr_request_input(request, 0, &tensor, NULL),
        fr_request_output(request, 0, &tensor, NULL),
        fr_request_run(request, NULL),
        fr_request_start(request, NULL, NULL, NULL),
        fr_request_set_time_limit(request, 1, NULL),
        fr_request_set_threads(request, 1, NULL),
        fr_request_set_user_data(request, NULL, NULL),
        fr_request_trim(request, NULL),
        fr_request_variable(request, 0, &tensor, NULL),
        fr_request_set_variable(request, 0, &tensor, NULL),
        fr_request_reset_variable(request, FR_ALL_VARIABLES, NULL),
    };
    for (size_t i = 0; i < LENGTH(statuses); i++)
        assert_int_equal(statuses[i], FR_ERROR_BUSY);

    assert_fails(fr_request_wait(request, 0, &failure), FR_ERROR_TIMEOUT, "");
    int64_t began = now();
    assert_fails(fr_request_wait(request, 3 * MILLISECOND, &failure), FR_ERROR_TIMEOUT, "");
    assert_true(now() - began >= 3 * MILLISECOND);
    gate.open = 1;
    assert_ok(fr_request_wait(request, INT64_MAX, &failure));
    assert_elements(output_of(request, 0), FLOATS(1, 1, 1, 1));
    fr_request_release(request);
    fr_compiled_model_release(compiled);
    fr_core_release(core);
}

/* The only thread of the core never becomes free, so these runs end without their turn. */
static void a_queued_run_can_be_cancelled_released_or_late(void) {
    fr_core *core = make_core(1);
    fr_request *hog = endless_request(core);
    fr_request *request = endless_request(core);
    struct record records[3] = {0};
    start(hog, NULL, NULL);

    start(request, record_result, &records[0]);
    fr_request_cancel(request);
    assert_ends_with(request, &records[0], FR_ERROR_CANCELLED);

    assert_ok(fr_request_set_time_limit(request, MILLISECOND, &failure));
    start(request, record_result, &records[1]);
    assert_ends_with(request, &records[1], FR_ERROR_DEADLINE);

    assert_ok(fr_request_set_time_limit(request, 0, &failure));
    start(request, record_result, &records[2]);
    fr_request_release(request);
    assert_int_equal(records[2].calls, 1);
    assert_int_equal(records[2].status, FR_ERROR_CANCELLED);
    fr_request_release(hog);
    fr_core_release(core);
}

static void feed_back(void *user_data, fr_request *request, const fr_error *result) {
    int *left = user_data;
    assert_int_equal(result->status, FR_OK);
    set_input(request, 0, output_of(request, 0));
    if (--*left == 0)
        return;
    start(request, feed_back, left);
    /* The next run must wait for this callback, however long it takes. */
    int before = *left;
    sleep_for(200 * MICROSECOND);
    assert_int_equal(*left, before);
}

static void a_callback_may_read_and_restart_its_request(void) {
    fr_core *core = make_core(3);
    fr_request *request = request_for(core, "affine");
    int left = 10;
    start(request, feed_back, &left);
    assert_ok(fr_request_wait(request, FR_FOREVER, &failure));
    assert_int_equal(left, 0);
    assert_elements(output_of(request, 0), FLOATS(1023, 1023, 1023, 1023));
    fr_request_release(request);
    fr_core_release(core);
}

static void restart_for_ever(void *user_data, fr_request *request, const fr_error *result) {
    (void)result;
    ++*(atomic_int *)user_data;
    fr_status status = fr_request_start(request, restart_for_ever, user_data, NULL);
    assert_true(status == FR_OK || status == FR_ERROR_CANCELLED);
}

static void releasing_ends_a_request_that_always_restarts(void) {
    fr_core *core = make_core(2);
    fr_request *request = request_for(core, "affine");
    atomic_int calls = 0;
    start(request, restart_for_ever, &calls);
    await_count(&calls, 10);
    fr_request_release(request);
    int final = calls;
    fr_core_release(core);
    assert_int_equal(calls, final);
}

static void linger(void *user_data, fr_request *request, const fr_error *result) {
    (void)request;
    (void)result;
    atomic_int *phase = user_data;
    ++*phase;
    sleep_for(5 * MILLISECOND);
    ++*phase;
}

static void waiting_and_releasing_outlast_the_callback(void) {
    fr_core *core = make_core(1);
    fr_request *request = request_for(core, "affine");
    atomic_int phase = 0;
    start(request, linger, &phase);
    await_count(&phase, 1);
    assert_ok(fr_request_wait(request, FR_FOREVER, &failure));
    assert_int_equal(phase, 2);
    start(request, linger, &phase);
    await_count(&phase, 3);
    fr_request_release(request);
    assert_int_equal(phase, 4);
    fr_core_release(core);
}

/* Each request's callback starts the next and waits for it. */
static void start_next_and_wait(void *user_data, fr_request *request, const fr_error *result) {
    fr_request **next = user_data;
    assert_int_equal(result->status, FR_OK);
    if (!*next)
        return;
    set_input(*next, 0, output_of(request, 0));
    start(*next, start_next_and_wait, next + 1);
    assert_ok(fr_request_wait(*next, FR_FOREVER, &failure));
    assert_ok(fr_request_run(*next, &failure));
}

static void runs_that_wait_for_each_other_progress_on_one_thread(void) {
    fr_core *core = make_core(1);
    fr_request *requests[9] = {0};
    for (size_t i = 0; i < 8; i++)
        requests[i] = request_for(core, "affine");
    start(requests[0], start_next_and_wait, &requests[1]);
    assert_ok(fr_request_wait(requests[0], FR_FOREVER, &failure));
    assert_elements(output_of(requests[7], 0), FLOATS(255, 255, 255, 255));
    for (size_t i = 0; i < 8; i++)
        fr_request_release(requests[i]);
    fr_core_release(core);
}

static void meet(void *argument) {
    atomic_int *arrived = argument;
    ++*arrived;
    await_count(arrived, 2);
}

static void operators_that_block_on_each_other_progress_on_one_thread(void) {
    fr_core *core = make_core(1);
    atomic_int arrived = 0;
    struct hook hook = {meet, &arrived};
    fr_compiled_model *compiled = compile_hooked(core, &hook);
    fr_request *requests[] = {make_request(compiled), make_request(compiled)};
    for (size_t i = 0; i < 2; i++)
        start(requests[i], NULL, NULL);
    for (size_t i = 0; i < 2; i++) {
        assert_ok(fr_request_wait(requests[i], FR_FOREVER, &failure));
        fr_request_release(requests[i]);
    }
    fr_compiled_model_release(compiled);
    fr_core_release(core);
}

static void wait_for_self(void *user_data, fr_request *request, const fr_error *result) {
    assert_fails(fr_request_wait(request, FR_FOREVER, &failure), FR_ERROR_DEADLOCK, "");
    record_result(user_data, request, result);
}

static void a_callback_cannot_wait_for_itself(void) {
    fr_core *core = make_core(2);
    fr_request *request = request_for(core, "affine");
    struct record record = {0};
    start(request, wait_for_self, &record);
    assert_ends_with(request, &record, FR_OK);
    fr_request_release(request);
    fr_core_release(core);
}

enum { RING = 3 };

struct ring {
    fr_request *requests[RING];
    bool releasing;
    atomic_int arrived, deadlocks, done;
};

static void wait_for_neighbour(void *user_data, fr_request *request, const fr_error *result) {
    (void)result;
    struct ring *ring = user_data;
    size_t own = 0;
    while (ring->requests[own] != request)
        own++;
    ring->arrived++;
    await_count(&ring->arrived, RING);
    fr_request *neighbour = ring->requests[(own + 1) % RING];
    if (ring->releasing)
        fr_request_release(neighbour);
    else
        ring->deadlocks += fr_request_wait(neighbour, FR_FOREVER, NULL) == FR_ERROR_DEADLOCK;
    ring->done++;
}

static void run_ring(struct ring *ring, fr_core *core) {
    for (size_t i = 0; i < RING; i++)
        ring->requests[i] = request_for(core, "affine");
    for (size_t i = 0; i < RING; i++)
        start(ring->requests[i], wait_for_neighbour, ring);
    await_count(&ring->done, RING);
}

static void one_wait_in_a_ring_of_callbacks_fails(void) {
    fr_core *core = make_core(RING);
    struct ring ring = {0};
    run_ring(&ring, core);
    assert_int_equal(ring.deadlocks, 1);
    for (size_t i = 0; i < RING; i++)
        fr_request_release(ring.requests[i]);
    fr_core_release(core);
}

static void a_ring_of_callbacks_may_release_each_other(void) {
    static struct test_allocator allocator;
    fr_core *core = make_counted_core(RING, &allocator);
    struct ring ring = {.releasing = true};
    run_ring(&ring, core);
    fr_core_release(core);
    await_no_blocks(&allocator);
}

static void release_everything(void *user_data, fr_request *request, const fr_error *result) {
    (void)result;
    fr_core_release(user_data);
    fr_request_release(request);
}

static void a_callback_may_release_the_last_handle(void) {
    static struct test_allocator allocator;
    for (size_t threads = 1; threads <= 3; threads++) {
        fr_core *core = make_counted_core(threads, &allocator);
        start(request_for(core, "conv_f32"), release_everything, core);
        await_no_blocks(&allocator);
    }
}

int main(int argc, char **argv) {
    static const struct child_test tests[] = {
        CHILD_TEST(a_started_run_calls_back_once_on_a_worker),
        CHILD_TEST(failed_cancelled_and_late_runs_call_back_too),
        CHILD_TEST(a_request_in_flight_is_busy_and_waits_time_out),
        CHILD_TEST(a_queued_run_can_be_cancelled_released_or_late),
        CHILD_TEST(a_callback_may_read_and_restart_its_request),
        CHILD_TEST(releasing_ends_a_request_that_always_restarts),
        CHILD_TEST(waiting_and_releasing_outlast_the_callback),
        CHILD_TEST(runs_that_wait_for_each_other_progress_on_one_thread),
        CHILD_TEST(operators_that_block_on_each_other_progress_on_one_thread),
        CHILD_TEST(a_callback_cannot_wait_for_itself),
        CHILD_TEST(one_wait_in_a_ring_of_callbacks_fails),
        CHILD_TEST(a_ring_of_callbacks_may_release_each_other),
        CHILD_TEST(a_callback_may_release_the_last_handle),
    };
    return run_child_tests(argc, argv, tests, LENGTH(tests));
}
