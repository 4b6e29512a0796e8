/* Seeded random calls from many threads, and from callbacks, on handles that they share. */
#include "support/fixture.h"

enum { CALLERS = 6, SEEDS = 4 };

struct world {
    uint64_t seed;
    struct test_allocator allocator;
    fr_core *core;
    fr_model *model;
    fr_compiled_model *compiled, *threaded;
    fr_request *endless; /* shared by all, with a time limit */
    fr_queue *queues[2]; /* the second one notifies */
    atomic_int started, called_back;
};

/* What one thread, or one callback, has to itself. */
struct caller {
    struct world *world;
    uint64_t random;
    fr_request *request;
    bool in_callback;
};

static uint64_t small_digests[SEEDS], threaded_digests[SEEDS];

static void act(struct caller *caller);

static uint32_t pick(struct caller *caller, uint32_t limit) {
    return random_below(&caller->random, limit);
}

static int64_t pick_timeout(struct caller *caller) {
    const int64_t timeouts[] = {0, 50 * MICROSECOND, MILLISECOND, FR_FOREVER};
    return timeouts[pick(caller, LENGTH(timeouts))];
}

#define ONE_OF(...) (const fr_status[]){__VA_ARGS__}, LENGTH(((fr_status[]){__VA_ARGS__}))

/* Gives whether it succeeded. */
static bool ok_or(fr_status status, const fr_status *allowed, size_t count) {
    bool known = status == FR_OK;
    for (size_t i = 0; i < count; i++)
        known |= status == allowed[i];
    if (!known)
        fail_msg("unexpected: %s", fr_status_text(status));
    return status == FR_OK;
}

/* Now and then a callback does something of its own. */
static void count_callback(void *user_data, fr_request *request, const fr_error *result) {
    (void)request;
    struct world *world = user_data;
    ok_or(result->status, ONE_OF(FR_ERROR_CANCELLED, FR_ERROR_DEADLINE));
    struct caller caller = {world, world->seed + (uint64_t)world->called_back++, NULL, true};
    pick(&caller, 1);
    if (pick(&caller, 4) == 0)
        act(&caller);
    fr_request_release(caller.request);
}

static void check_job(void *user_data, void *job_data, fr_request *request,
                      const fr_error *result) {
    if (result->status == FR_OK)
        assert_int_equal(digest_outputs(request), *(uint64_t *)job_data);
    count_callback(user_data, request, result);
}

static void ignore_notice(void *user_data) {
    (void)user_data;
}

static fr_request *own_request(struct caller *caller) {
    if (!caller->request)
        caller->request = make_request(caller->world->compiled);
    return caller->request;
}

static void call_model(struct caller *caller) {
    uint32_t seed = pick(caller, SEEDS);
    if (pick(caller, 8))
        assert_int_equal(call_seeded(caller->world->compiled, seed), small_digests[seed]);
    else
        assert_int_equal(call_seeded(caller->world->threaded, seed), threaded_digests[seed]);
}

static void trim_models(struct caller *caller) {
    fr_compiled_model_trim(pick(caller, 2) ? caller->world->compiled : caller->world->threaded);
}

static void compile_again(struct caller *caller) {
    fr_compile_options options = {.size = sizeof options, .hint = (fr_hint)pick(caller, 2)};
    fr_compiled_model *compiled = NULL;
    assert_ok(fr_model_compile(caller->world->model, &options, &compiled, &failure));
    fr_request_release(caller->request);
    caller->request = make_request(compiled);
    fr_compiled_model_release(compiled);
}

static void use_own_request(struct caller *caller) {
    fr_request *request = own_request(caller);
    fr_status status = fr_request_wait(request, FR_FOREVER, NULL);
    ok_or(status, ONE_OF(FR_ERROR_CANCELLED, FR_ERROR_DEADLOCK));
    uint32_t seed = pick(caller, SEEDS);
    if (pick(caller, 2))
        assert_ok(fr_request_trim(request, &failure));
    assert_int_equal(run_seeded(request, seed), small_digests[seed]);
    if (caller->in_callback || pick(caller, 2))
        assert_ok(fr_request_start(request, NULL, NULL, &failure));
    else
        caller->world->started +=
            ok_or(fr_request_start(request, count_callback, caller->world, NULL), ONE_OF(FR_OK));
    if (pick(caller, 3) == 0)
        fr_request_cancel(request);
}

static void use_shared_request(struct caller *caller) {
    struct world *world = caller->world;
    switch (pick(caller, 4)) {
    case 0:
        assert_false(ok_or(fr_request_run(world->endless, NULL),
                           ONE_OF(FR_ERROR_BUSY, FR_ERROR_CANCELLED, FR_ERROR_DEADLINE)));
        break;
    case 1:
        world->started += ok_or(fr_request_start(world->endless, count_callback, world, NULL),
                                ONE_OF(FR_ERROR_BUSY));
        break;
    case 2:
        ok_or(fr_request_wait(world->endless, pick_timeout(caller), NULL),
              ONE_OF(FR_ERROR_TIMEOUT, FR_ERROR_CANCELLED, FR_ERROR_DEADLINE, FR_ERROR_DEADLOCK));
        break;
    default: fr_request_cancel(world->endless);
    }
}

static void start_job(struct caller *caller) {
    uint32_t seed = pick(caller, SEEDS);
    int8_t image[5 * 4 * 3];
    fr_tensor input = {image, sizeof image, FR_INT8, SHAPE(1, 5, 4, 3)};
    fill_randomly(&input, seed);
    fr_status status = fr_queue_start(caller->world->queues[pick(caller, 2)], &input, 1,
                                      &small_digests[seed], pick_timeout(caller), NULL);
    caller->world->started +=
        ok_or(status, ONE_OF(FR_ERROR_BUSY, FR_ERROR_TIMEOUT, FR_ERROR_DEADLOCK));
}

static void attend_queue(struct caller *caller) {
    fr_queue *queue = caller->world->queues[pick(caller, 2)];
    size_t index;
    switch (pick(caller, 5)) {
    case 0:
        ok_or(fr_queue_wait_all(queue, pick_timeout(caller), NULL),
              ONE_OF(FR_ERROR_TIMEOUT, FR_ERROR_DEADLOCK));
        break;
    case 1:
        ok_or(fr_queue_idle_request(queue, pick_timeout(caller), &index, NULL),
              ONE_OF(FR_ERROR_BUSY, FR_ERROR_TIMEOUT, FR_ERROR_DEADLOCK));
        break;
    case 2: fr_queue_cancel(queue); break;
    case 3: fr_queue_is_ready(queue); break;
    default: fr_queue_dispatch(queue);
    }
}

static void abandon_a_queue(struct caller *caller) {
    fr_queue_options options = {.size = sizeof options, .requests = 1 + pick(caller, 3)};
    fr_queue *queue = NULL;
    assert_ok(fr_queue_create(caller->world->compiled, &options, &queue, &failure));
    for (uint32_t jobs = pick(caller, 5); jobs; jobs--)
        assert_ok(fr_queue_start(queue, NULL, 0, NULL, FR_FOREVER, &failure));
    fr_queue_release(queue);
}

static void act(struct caller *caller) {
    static void (*const actions[])(struct caller *) = {
        call_model, trim_models, compile_again, use_own_request, use_shared_request,
        start_job,  start_job,   start_job,     attend_queue,    abandon_a_queue,
    };
    actions[pick(caller, LENGTH(actions))](caller);
}

static void act_at_random(void *world, size_t index) {
    struct caller caller = {world, ((struct world *)world)->seed * CALLERS + index, NULL, false};
    for (size_t round = 0; round < 150; round++)
        act(&caller);
    if (caller.request)
        ok_or(fr_request_wait(caller.request, FR_FOREVER, NULL), ONE_OF(FR_ERROR_CANCELLED));
    fr_request_release(caller.request);
}

static void make_world(struct world *world) {
    world->core = make_counted_core(1 + world->seed % 4, &world->allocator);
    world->model = read_model(world->core, "tiny_int8");
    world->compiled = compile_model(world->core, "tiny_int8", NULL);
    world->threaded = compile_model(world->core, "conv_int8", NULL);
    world->endless = endless_request(world->core);
    assert_ok(fr_request_set_time_limit(world->endless, 300 * MICROSECOND, &failure));
    for (size_t i = 0; i < 2; i++) {
        fr_queue_options options = {sizeof options, 1 + world->seed % 3, check_job,
                                    i ? ignore_notice : NULL, world};
        assert_ok(fr_queue_create(world->compiled, &options, &world->queues[i], &failure));
    }
}

/* Callbacks use every handle and may start more work, so none is released until all is quiet. */
static void end_world(struct world *world) {
    int started;
    do {
        started = world->started;
        for (size_t i = 0; i < 2; i++)
            assert_ok(fr_queue_wait_all(world->queues[i], FR_FOREVER, &failure));
        fr_request_wait(world->endless, FR_FOREVER, NULL);
    } while (started != world->started);
    assert_int_equal(world->called_back, started);
    fr_core_release(world->core);
    fr_model_release(world->model);
    fr_compiled_model_release(world->compiled);
    fr_compiled_model_release(world->threaded);
    fr_request_release(world->endless);
    fr_queue_release(world->queues[0]);
    fr_queue_release(world->queues[1]);
    await_no_blocks(&world->allocator);
}

static void random_calls_give_right_results_and_one_callback_each(void) {
    for (size_t seed = 0; seed < SEEDS; seed++) {
        small_digests[seed] = expected_digest("tiny_int8", seed);
        threaded_digests[seed] = expected_digest("conv_int8", seed);
    }
    for (uint64_t seed = 0; seed < rounds(12, 300); seed++) {
        struct world world = {.seed = seed};
        make_world(&world);
        run_on_threads(CALLERS, act_at_random, &world);
        end_world(&world);
    }
}

int main(int argc, char **argv) {
    static const struct child_test tests[] = {
        CHILD_TEST(random_calls_give_right_results_and_one_callback_each),
    };
    return run_child_tests(argc, argv, tests, LENGTH(tests));
}
