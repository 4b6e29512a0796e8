/* Fork-safe. */
#include "support/fixture.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { THREADS = 4 };

#define MODEL "conv_int8"

struct inherited {
    fr_core *core;
    fr_model *model;
    fr_compiled_model *compiled;
    fr_request *idle, *busy;
    fr_queue *queue;
    uint64_t expected;
    int generations;
    bool has_rivals;
    atomic_int jobs, stop;
};

static void check_job(void *user_data, void *job_data, fr_request *request,
                      const fr_error *result) {
    (void)job_data;
    struct inherited *all = user_data;
    assert_int_equal(result->status, FR_OK);
    assert_int_equal(digest_outputs(request), all->expected);
    all->jobs++;
}

static void make_handles(struct inherited *all) {
    all->expected = expected_digest(MODEL, 0);
    all->generations = 2;
    all->core = make_core(THREADS);
    all->model = read_model(all->core, MODEL);
    assert_ok(fr_model_compile(all->model, NULL, &all->compiled, &failure));
    all->idle = make_request(all->compiled);
    all->busy = make_request(all->compiled);
    run_seeded(all->idle, 0);
    run_seeded(all->busy, 0);
    fr_queue_options options = {sizeof options, 3, check_job, NULL, all};
    assert_ok(fr_queue_create(all->compiled, &options, &all->queue, &failure));
}

static void release_handles(void *argument) {
    const struct inherited *all = argument;
    fr_core_release(all->core);
    fr_model_release(all->model);
    fr_compiled_model_release(all->compiled);
    fr_request_release(all->idle);
    fr_request_release(all->busy);
    fr_queue_release(all->queue);
    /* In a child, the handles of the threads that it lacks keep the core alive. */
    assert_true(all->has_rivals || count_threads() == 1);
}

static fr_status start_job(struct inherited *all, const fr_tensor *input) {
    return fr_queue_start(all->queue, input, 1, NULL, FR_FOREVER, &failure);
}

static void use_handles(void *argument) {
    struct inherited *all = argument;
    assert_int_equal(run_seeded(all->idle, 0), all->expected);
    assert_true(count_threads() >= THREADS);
    assert_int_equal(call_seeded(all->compiled, 0), all->expected);

    fr_status status = fr_request_run(all->busy, NULL);
    assert_true(status == FR_ERROR_FORKED ||
                (status == FR_OK && digest_outputs(all->busy) == all->expected));

    fr_tensor input = input_of(all->idle, 0);
    int jobs = all->jobs;
    status = start_job(all, &input);
    fr_status waited = fr_queue_wait_all(all->queue, FR_FOREVER, NULL);
    assert_true(status == FR_OK || status == FR_ERROR_FORKED);
    assert_true(waited == status || waited == FR_ERROR_FORKED);
    assert_int_equal(all->jobs, jobs + (status == FR_OK));

    fr_compiled_model *compiled = NULL;
    assert_ok(fr_model_compile(all->model, NULL, &compiled, &failure));
    fr_compiled_model_release(compiled);

    if (all->generations-- > 0)
        assert_child_exits(start_child(use_handles, all), 0);
    release_handles(all);
}

static void children_and_grandchildren_go_on_at_full_thread_count(void) {
    struct inherited all = {0};
    make_handles(&all);
    use_handles(&all);
}

static bool refuses_wipe_on_fork;

/* Takes the place of the C library's, for Ferrule too. */
FR_API int madvise(void *addr, size_t len, int advice) {
    if (refuses_wipe_on_fork && advice == MADV_WIPEONFORK) {
        errno = EINVAL;
        return -1;
    }
    __typeof__(madvise) *real;
    *(void **)&real = dlsym(RTLD_NEXT, "madvise");
    return real(addr, len, advice);
}

static void a_kernel_that_cannot_wipe_a_page_on_fork_will_do(void) {
    refuses_wipe_on_fork = true;
    children_and_grandchildren_go_on_at_full_thread_count();
}

static void just_exit(void *argument) {
    (void)argument;
    exit(0);
}

static void a_child_may_just_release_or_exit(void) {
    struct inherited all = {0};
    make_handles(&all);
    assert_child_exits(start_child(release_handles, &all), 0);
    if (!UNDER_SANITIZER) /* whose leak check would look for the parent's threads */
        assert_child_exits(start_child(just_exit, NULL), 0);
    all.generations = 0;
    use_handles(&all);
}

static void keep_busy_or_fork(void *argument, size_t role) {
    struct inherited *all = argument;
    fr_request *request = make_request(all->compiled);
    run_seeded(request, 0);
    fr_tensor input = input_of(request, 0);
    uint64_t random = 1;
    for (size_t round = 0; !all->stop; round++) {
        if (role == 0) {
            sleep_for(random_below(&random, MILLISECOND));
            assert_child_exits(start_child(use_handles, all), 0);
            all->stop = round + 1 == rounds(20, 1000);
        } else if (role == 1) {
            assert_ok(fr_request_run(all->busy, &failure));
            assert_int_equal(call_seeded(all->compiled, 0), all->expected);
        } else if (role == 2) {
            fr_request_release(request_for(all->core, MODEL));
            fr_compiled_model_trim(all->compiled);
        } else {
            for (uint32_t jobs = random_below(&random, 5); jobs; jobs--)
                assert_ok(start_job(all, &input));
            assert_ok(fr_queue_wait_all(all->queue, FR_FOREVER, &failure));
        }
    }
    fr_request_release(request);
}

static void forks_at_random_moments_while_others_run_compile_and_queue(void) {
    if (UNDER_SANITIZER)
        skip_because("the sanitizers' own allocator is not fork-safe");
    struct inherited all = {0};
    make_handles(&all);
    all.generations = 1;
    all.has_rivals = true;
    run_on_threads(4, keep_busy_or_fork, &all);
    all.has_rivals = false;
    release_handles(&all);
}

struct caught {
    struct gate gate;
    fr_compiled_model *compiled;
    fr_request *request;
    fr_queue *queue;
};

static void find_work_caught(void *argument) {
    struct caught *caught = argument;
    fr_tensor view;
    assert_fails(fr_request_wait(caught->request, FR_FOREVER, &failure), FR_ERROR_FORKED, "fork");
    assert_fails(fr_request_run(caught->request, &failure), FR_ERROR_FORKED, "fork");
    assert_fails(fr_request_start(caught->request, NULL, NULL, &failure), FR_ERROR_FORKED, "fork");
    assert_fails(fr_request_output(caught->request, 0, &view, &failure), FR_ERROR_FORKED, "fork");
    assert_false(fr_queue_is_ready(caught->queue));
    assert_fails(fr_queue_wait_all(caught->queue, FR_FOREVER, &failure), FR_ERROR_FORKED, "fork");
    assert_fails(fr_queue_start(caught->queue, NULL, 0, NULL, FR_FOREVER, &failure),
                 FR_ERROR_FORKED, "fork");
    fr_request_release(caught->request);
    fr_queue_release(caught->queue);

    caught->gate.open = 1;
    fr_request *fresh = make_request(caught->compiled);
    assert_ok(fr_request_start(fresh, NULL, NULL, &failure));
    assert_ok(fr_request_wait(fresh, FR_FOREVER, &failure));
    fr_request_release(fresh);
    fr_compiled_model_release(caught->compiled);
    assert_int_equal(count_threads(), 1);
}

static void work_caught_in_flight_says_so_in_the_child_and_ends_in_the_parent(void) {
    struct caught caught = {0};
    fr_core *core = make_core(2);
    caught.compiled = compile_gated(core, &caught.gate);
    fr_core_release(core);
    caught.request = make_request(caught.compiled);
    fr_queue_options options = {.size = sizeof options, .requests = 1};
    assert_ok(fr_queue_create(caught.compiled, &options, &caught.queue, &failure));
    assert_ok(fr_request_start(caught.request, NULL, NULL, &failure));
    assert_ok(fr_queue_start(caught.queue, NULL, 0, NULL, 0, &failure));
    await_count(&caught.gate.arrived, 2);

    assert_child_exits(start_child(find_work_caught, &caught), 0);
    caught.gate.open = 1;
    assert_ok(fr_request_wait(caught.request, FR_FOREVER, &failure));
    assert_ok(fr_queue_wait_all(caught.queue, FR_FOREVER, &failure));
    fr_request_release(caught.request);
    fr_queue_release(caught.queue);
    fr_compiled_model_release(caught.compiled);
}

static void fork_here(void *child) {
    *(pid_t *)child = fork();
}

static void a_custom_operator_may_fork(void) {
    pid_t child = -1;
    struct hook hook = {fork_here, &child};
    fr_core *core = make_core(THREADS);
    fr_compiled_model *compiled = compile_hooked(core, &hook);
    fr_request *forking = make_request(compiled);
    fr_request *other = request_for(core, MODEL);
    uint64_t expected = run_seeded(other, 0);

    fr_status status = fr_request_run(forking, NULL);
    assert_int_equal(status, child ? FR_OK : FR_ERROR_FORKED);
    assert_int_equal(run_seeded(other, 0), expected);
    assert_int_equal(count_threads(), THREADS);
    fr_request_release(forking);
    fr_request_release(other);
    fr_compiled_model_release(compiled);
    fr_core_release(core);
    if (!child)
        _exit(0);
    assert_child_exits(child, 0);
}

static void run_again(void *request) {
    uint64_t expected = digest_outputs(request);
    assert_int_equal(run_seeded(request, 0), expected);
}

/* The second child's only thread returns from the callback, which ends that child. */
static void fork_in_callback(void *user_data, fr_request *request, const fr_error *result) {
    (void)result;
    assert_child_exits(start_child(run_again, request), 0);
    fork_here(user_data);
}

static void a_callback_may_fork(void) {
    if (UNDER_SANITIZER)
        skip_because("the leak checker cannot follow a child that has no main thread");
    pid_t child = -1;
    fr_core *core = make_core(THREADS);
    fr_request *request = request_for(core, MODEL);
    fr_core_release(core);
    run_seeded(request, 0);
    assert_ok(fr_request_start(request, fork_in_callback, &child, &failure));
    assert_ok(fr_request_wait(request, FR_FOREVER, &failure));
    assert_child_exits(child, 0);
    fr_request_release(request);
}

static void run_and_weigh(void *compiled) {
    uint64_t before = proc_field("/proc/self/smaps_rollup", "Private_Dirty:", 10);
    call_seeded(compiled, 0);
    uint64_t kibibytes = proc_field("/proc/self/smaps_rollup", "Private_Dirty:", 10) - before;
    assert_in_range(kibibytes, 0, 4 << 10);
}

static void a_child_shares_the_16_mib_of_weights(void) {
    fr_core *core = make_core(2);
    fr_compiled_model *compiled = compile_model(core, "wide", NULL);
    assert_child_exits(start_child(run_and_weigh, compiled), 0);
    fr_compiled_model_release(compiled);
    fr_core_release(core);
}

int main(int argc, char **argv) {
    static const struct child_test tests[] = {
        CHILD_TEST(children_and_grandchildren_go_on_at_full_thread_count),
        CHILD_TEST(a_kernel_that_cannot_wipe_a_page_on_fork_will_do),
        CHILD_TEST(a_child_may_just_release_or_exit),
        CHILD_TEST(forks_at_random_moments_while_others_run_compile_and_queue),
        CHILD_TEST(work_caught_in_flight_says_so_in_the_child_and_ends_in_the_parent),
        CHILD_TEST(a_custom_operator_may_fork),
        CHILD_TEST(a_callback_may_fork),
        CHILD_TEST(a_child_shares_the_16_mib_of_weights),
    };
    return run_child_tests(argc, argv, tests, LENGTH(tests));
}
