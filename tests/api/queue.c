#include "support/fixture.h"

#include <sys/eventfd.h>
#include <unistd.h>

enum { MOST_JOBS = 200 };

struct job {
    int calls;
    fr_status status;
    float result;
};

/* A queue, and what its callbacks have seen. */
struct bench {
    struct test_allocator allocator;
    struct gate gate;
    fr_queue *queue;
    struct job jobs[MOST_JOBS];
    atomic_int calls;
    void (*also)(struct bench *bench, struct job *job, fr_request *request);
    int wakeups; /* an eventfd, for a queue with `notify` */
    pthread_t loop;
};

static void record_job(void *user_data, void *job_data, fr_request *request,
                       const fr_error *result) {
    struct bench *bench = user_data;
    struct job *job = job_data;
    job->calls++;
    job->status = result->status;
    if (result->status == FR_OK)
        job->result = *(float *)output_of(request, 0).data;
    if (bench->wakeups)
        assert_true(pthread_equal(pthread_self(), bench->loop));
    if (bench->also)
        bench->also(bench, job, request);
    bench->calls++;
}

static void wake_loop(void *user_data) {
    const struct bench *bench = user_data;
    assert_int_equal(eventfd_write(bench->wakeups, 1), 0);
}

/* The queue alone keeps the rest alive. The model "custom" waits at the bench's gate. */
static void open_bench(struct bench *bench, const char *name, size_t threads, size_t requests) {
    fr_core *core = make_counted_core(threads, &bench->allocator);
    fr_compiled_model *compiled =
        name ? compile_model(core, name, NULL) : compile_gated(core, &bench->gate);
    fr_queue_options options = {sizeof options, requests, record_job,
                                bench->wakeups ? wake_loop : NULL, bench};
    bench->loop = pthread_self();
    assert_ok(fr_queue_create(compiled, &options, &bench->queue, &failure));
    fr_compiled_model_release(compiled);
    fr_core_release(core);
}

static void close_bench(struct bench *bench) {
    fr_queue_release(bench->queue);
    assert_int_equal(bench->allocator.live_blocks, 0);
}

/* Job i computes 2i + 1. */
static fr_status start_job(struct bench *bench, size_t index, int64_t timeout) {
    fr_tensor input = FLOATS((float)index, 0, 0, 0);
    return fr_queue_start(bench->queue, &input, 1, &bench->jobs[index], timeout, &failure);
}

static void start_endless_job(struct bench *bench, size_t index) {
    fr_tensor input = {&(float){-1}, sizeof(float), FR_FLOAT32, {0}};
    assert_ok(fr_queue_start(bench->queue, &input, 1, &bench->jobs[index], 0, &failure));
}

static void assert_jobs(const struct bench *bench, size_t count, fr_status status) {
    assert_int_equal(bench->calls, count);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(bench->jobs[i].calls, 1);
        assert_int_equal(bench->jobs[i].status, status);
        assert_true(status != FR_OK || bench->jobs[i].result == 2.0f * (float)i + 1);
    }
}

static void wait_all(struct bench *bench) {
    assert_ok(fr_queue_wait_all(bench->queue, FR_FOREVER, &failure));
}

static void start_share(void *argument, size_t index) {
    for (size_t job = index; job < MOST_JOBS; job += 4)
        assert_ok(start_job(argument, job, FR_FOREVER));
}

static void each_job_gets_one_callback_with_its_own_result(void) {
    for (size_t threads = 1; threads <= 3; threads++) {
        struct bench bench = {0};
        open_bench(&bench, "affine", threads, 4 - threads);
        wait_all(&bench);
        run_on_threads(4, start_share, &bench);
        wait_all(&bench);
        assert_jobs(&bench, MOST_JOBS, FR_OK);
        assert_int_equal(fr_queue_dispatch(bench.queue), 0);
        close_bench(&bench);
    }
}

static void the_default_queue_keeps_the_threads_busy_and_needs_no_callback(void) {
    fr_core *core = make_core(3);
    fr_compiled_model *compiled = compile_model(core, "affine", NULL);
    fr_queue *queue = NULL;
    fr_queue_options options = {.size = sizeof options, .requests = SIZE_MAX};
    assert_fails(fr_queue_create(compiled, &options, &queue, &failure), FR_ERROR_LIMIT, "requests");
    assert_ok(fr_queue_create(compiled, NULL, &queue, &failure));
    assert_non_null(fr_queue_request(queue, 2));

    size_t index;
    assert_ok(fr_queue_idle_request(queue, 0, &index, &failure));
    fr_request *request = fr_queue_request(queue, index);
    set_input(request, 0, FLOATS(1, 2, 3, 4));
    assert_ok(fr_queue_start_request(queue, request, NULL, &failure));
    assert_ok(fr_request_wait(request, FR_FOREVER, &failure));
    assert_elements(output_of(request, 0), FLOATS(3, 5, 7, 9));

    assert_fails(fr_request_start(request, NULL, NULL, &failure), FR_ERROR_ARGUMENT, "queue");

    fr_request *stranger = make_request(compiled);
    assert_fails(fr_queue_start_request(queue, stranger, NULL, &failure), FR_ERROR_ARGUMENT, "");
    fr_request_release(stranger);
    fr_queue_release(queue);
    fr_compiled_model_release(compiled);
    fr_core_release(core);
}

static void a_full_queue_refuses_times_out_or_blocks(void) {
    struct bench bench = {0};
    open_bench(&bench, NULL, 2, 2);
    fr_queue *queue = bench.queue;
    assert_null(fr_queue_request(queue, 2));
    for (size_t i = 0; i < 2; i++) {
        assert_true(fr_queue_is_ready(queue));
        assert_ok(start_job(&bench, i, 0));
    }
    size_t index;
    assert_false(fr_queue_is_ready(queue));
    assert_fails(start_job(&bench, 2, 0), FR_ERROR_BUSY, "");
    assert_fails(start_job(&bench, 2, MILLISECOND), FR_ERROR_TIMEOUT, "");
    assert_fails(fr_queue_idle_request(queue, MILLISECOND, &index, &failure), FR_ERROR_TIMEOUT, "");
    assert_fails(fr_queue_wait_all(queue, 0, &failure), FR_ERROR_TIMEOUT, "");
    assert_fails(fr_queue_wait_all(queue, MILLISECOND, &failure), FR_ERROR_TIMEOUT, "");
    assert_fails(fr_queue_start_request(queue, fr_queue_request(queue, 0), NULL, &failure),
                 FR_ERROR_BUSY, "");
    bench.gate.open = 1;
    assert_ok(start_job(&bench, 2, FR_FOREVER));
    wait_all(&bench);
    assert_jobs(&bench, 3, FR_OK);
    close_bench(&bench);
}

static void a_job_without_inputs_keeps_the_last_ones(void) {
    struct bench bench = {0};
    open_bench(&bench, "affine", 1, 1);
    assert_ok(start_job(&bench, 5, 0));
    assert_ok(fr_queue_start(bench.queue, NULL, 0, &bench.jobs[0], FR_FOREVER, &failure));
    wait_all(&bench);
    assert_true(bench.jobs[0].result == 11);
    close_bench(&bench);
}

static void a_jobs_failure_goes_to_its_callback_alone(void) {
    struct bench bench = {0};
    open_bench(&bench, "divide", 2, 1);
    fr_tensor inputs[] = {FLOATS(1, 2), FLOATS(1, 2, 3)};
    assert_fails(fr_queue_start(bench.queue, inputs, 1, &bench.jobs[1], 0, &failure),
                 FR_ERROR_ARGUMENT, "");
    assert_ok(fr_queue_start(bench.queue, inputs, 2, &bench.jobs[0], 0, &failure));
    wait_all(&bench);
    assert_jobs(&bench, 1, FR_ERROR_SHAPE);
    close_bench(&bench);
}

static void cancelling_and_releasing_end_queued_and_running_jobs(void) {
    struct bench bench = {0};
    open_bench(&bench, "loop", 2, 5);
    for (size_t i = 0; i < 5; i++)
        start_endless_job(&bench, i);
    fr_queue_cancel(bench.queue);
    wait_all(&bench);
    assert_jobs(&bench, 5, FR_ERROR_CANCELLED);
    for (size_t i = 5; i < 10; i++)
        start_endless_job(&bench, i);
    assert_fails(fr_queue_wait_all(bench.queue, MILLISECOND, &failure), FR_ERROR_TIMEOUT, "");
    close_bench(&bench);
    assert_jobs(&bench, 10, FR_ERROR_CANCELLED);
}

static void restart(struct bench *bench, struct job *job, fr_request *request) {
    size_t next = (size_t)(job - bench->jobs) + 1;
    assert_false(fr_queue_is_ready(bench->queue));
    if (next == MOST_JOBS)
        return;
    set_input(request, 0, FLOATS((float)next, 0, 0, 0));
    assert_ok(fr_queue_start_request(bench->queue, request, job + 1, &failure));
}

static void a_callback_may_give_its_request_the_next_job(void) {
    struct bench bench = {.also = restart};
    open_bench(&bench, "affine", 2, 1);
    assert_ok(start_job(&bench, 0, 0));
    wait_all(&bench);
    assert_jobs(&bench, MOST_JOBS, FR_OK);
    close_bench(&bench);
}

static void start_next(struct bench *bench, struct job *job, fr_request *request) {
    (void)request;
    size_t next = (size_t)(job - bench->jobs) + 1;
    if (next < MOST_JOBS)
        assert_ok(start_job(bench, next, FR_FOREVER));
}

static void a_callback_may_start_a_job_on_another_request(void) {
    struct bench bench = {.also = start_next};
    open_bench(&bench, "affine", 1, 2);
    assert_ok(start_job(&bench, 0, 0));
    wait_all(&bench);
    assert_jobs(&bench, MOST_JOBS, FR_OK);
    close_bench(&bench);
}

static void wait_in_vain(struct bench *bench, struct job *job, fr_request *request) {
    (void)job;
    size_t index;
    assert_fails(fr_queue_wait_all(bench->queue, FR_FOREVER, &failure), FR_ERROR_DEADLOCK, "");
    assert_fails(fr_request_wait(request, FR_FOREVER, &failure), FR_ERROR_DEADLOCK, "");
    assert_fails(fr_queue_idle_request(bench->queue, FR_FOREVER, &index, &failure),
                 FR_ERROR_DEADLOCK, "");
    assert_fails(start_job(bench, 1, FR_FOREVER), FR_ERROR_DEADLOCK, "");
    assert_fails(start_job(bench, 1, 0), FR_ERROR_BUSY, "");
}

static void waits_that_could_never_end_fail(void) {
    for (int notifying = 0; notifying < 2; notifying++) {
        struct bench bench = {.also = wait_in_vain, .wakeups = notifying ? eventfd(0, 0) : 0};
        open_bench(&bench, "affine", 2, 1);
        assert_ok(start_job(&bench, 0, 0));
        wait_all(&bench);
        assert_jobs(&bench, 1, FR_OK);
        close_bench(&bench);
    }
}

/* Both callbacks hold their requests and ask for another. */
static void start_together(struct bench *bench, struct job *job, fr_request *request) {
    (void)request;
    if (job - bench->jobs >= 2)
        return;
    bench->gate.arrived++;
    await_count(&bench->gate.arrived, 2);
    fr_status status = start_job(bench, 2, FR_FOREVER);
    assert_true(status == FR_OK || status == FR_ERROR_DEADLOCK);
}

static void the_last_callback_to_wait_for_an_idle_request_fails(void) {
    struct bench bench = {.also = start_together};
    open_bench(&bench, "affine", 2, 2);
    assert_ok(start_job(&bench, 0, 0));
    assert_ok(start_job(&bench, 1, 0));
    wait_all(&bench);
    assert_jobs(&bench, 3, FR_OK);
    close_bench(&bench);
}

static void release_queue(struct bench *bench, struct job *job, fr_request *request) {
    (void)request;
    if (job == bench->jobs)
        fr_queue_release(bench->queue);
}

static void a_callback_may_release_its_queue(void) {
    static struct bench benches[2];
    for (int notifying = 0; notifying < 2; notifying++) {
        struct bench *bench = &benches[notifying];
        *bench = (struct bench){.also = release_queue, .wakeups = notifying ? eventfd(0, 0) : 0};
        open_bench(bench, "loop", 3, 3);
        start_endless_job(bench, 1);
        start_endless_job(bench, 2);
        fr_tensor zero = {&(float){0}, sizeof(float), FR_FLOAT32, {0}};
        assert_ok(fr_queue_start(bench->queue, &zero, 1, bench->jobs, 0, &failure));
        if (notifying) {
            assert_int_equal(eventfd_read(bench->wakeups, &(eventfd_t){0}), 0);
            fr_queue_dispatch(bench->queue);
            assert_int_equal(bench->calls, 3);
        }
        await_no_blocks(&bench->allocator);
        assert_int_equal(bench->calls, 3);
        assert_int_equal(bench->jobs[1].status, FR_ERROR_CANCELLED);
        assert_int_equal(bench->jobs[2].status, FR_ERROR_CANCELLED);
    }
}

static void an_event_loop_learns_of_each_job_without_polling(void) {
    struct bench bench = {.wakeups = eventfd(0, 0)};
    open_bench(&bench, "affine", 2, 3);
    size_t started = 0;
    for (size_t done = 0; done < MOST_JOBS;) {
        while (started < MOST_JOBS && fr_queue_is_ready(bench.queue))
            assert_ok(start_job(&bench, started++, 0));
        assert_int_equal(eventfd_read(bench.wakeups, &(eventfd_t){0}), 0);
        assert_int_equal(bench.calls, done);
        done += fr_queue_dispatch(bench.queue);
    }
    assert_jobs(&bench, MOST_JOBS, FR_OK);
    close_bench(&bench);
}

static void calls_that_wait_on_a_notifying_queue_dispatch(void) {
    struct bench bench = {.wakeups = eventfd(0, 0)};
    open_bench(&bench, "affine", 2, 2);
    for (size_t i = 0; i < 20; i++)
        assert_ok(start_job(&bench, i, FR_FOREVER));
    wait_all(&bench);
    assert_jobs(&bench, 20, FR_OK);

    fr_request *request = fr_queue_request(bench.queue, 1);
    set_input(request, 0, FLOATS(20, 0, 0, 0));
    assert_ok(fr_queue_start_request(bench.queue, request, &bench.jobs[20], &failure));
    assert_ok(fr_request_wait(request, FR_FOREVER, &failure));
    assert_jobs(&bench, 21, FR_OK);

    assert_ok(start_job(&bench, 21, 0));
    close_bench(&bench);
    assert_int_equal(bench.jobs[21].calls, 1);
}

int main(int argc, char **argv) {
    static const struct child_test tests[] = {
        CHILD_TEST(each_job_gets_one_callback_with_its_own_result),
        CHILD_TEST(the_default_queue_keeps_the_threads_busy_and_needs_no_callback),
        CHILD_TEST(a_full_queue_refuses_times_out_or_blocks),
        CHILD_TEST(a_job_without_inputs_keeps_the_last_ones),
        CHILD_TEST(a_jobs_failure_goes_to_its_callback_alone),
        CHILD_TEST(cancelling_and_releasing_end_queued_and_running_jobs),
        CHILD_TEST(a_callback_may_give_its_request_the_next_job),
        CHILD_TEST(a_callback_may_start_a_job_on_another_request),
        CHILD_TEST(waits_that_could_never_end_fail),
        CHILD_TEST(the_last_callback_to_wait_for_an_idle_request_fails),
        CHILD_TEST(a_callback_may_release_its_queue),
        CHILD_TEST(an_event_loop_learns_of_each_job_without_polling),
        CHILD_TEST(calls_that_wait_on_a_notifying_queue_dispatch),
    };
    return run_child_tests(argc, argv, tests, LENGTH(tests));
}
