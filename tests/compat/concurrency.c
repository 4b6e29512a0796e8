/* Threads and forks, through TensorFlow Lite's interface. */
#include "client.h"
#include "support/process.h"

/* ---- A run that is held inside a custom operator --------------------------------------------- */

static atomic_int arrived, released;

static TfLiteStatus wait_for_release(TfLiteContext *context, TfLiteNode *node) {
    arrived++;
    await_count(&released, 1);
    const TfLiteTensor *x = &context->tensors[node->inputs->data[0]];
    return TfLiteTensorCopyFromBuffer(&context->tensors[node->outputs->data[0]], x->data.f,
                                      x->bytes);
}

struct held_run {
    TfLiteInterpreter *interpreter;
    pthread_t thread;
    TfLiteStatus status;
};

static void *invoke(void *argument) {
    struct held_run *run = argument;
    run->status = TfLiteInterpreterInvoke(run->interpreter);
    return NULL;
}

static void hold_run(struct held_run *run) {
    TfLiteInterpreterOptions *options = make_options(1);
    TfLiteInterpreterOptionsAddCustomOp(options, "Hook",
                                        &(TfLiteRegistration){.invoke = wait_for_release}, 1, 1);
    run->interpreter = open_with("custom", options);
    assert_done(TfLiteInterpreterAllocateTensors(run->interpreter));
    put(input(run->interpreter), REALS(1, 2, 3, 4));
    run->thread = start_thread(invoke, run, 0);
    await_count(&arrived, 1);
}

static TfLiteStatus finish_run(struct held_run *run) {
    released = 1;
    join_thread(run->thread);
    return run->status;
}

static void assert_busy(void *interpreter) {
    float four[4] = {0};
    assert_refused(TfLiteInterpreterInvoke(interpreter));
    assert_reported("busy");
    assert_refused(TfLiteInterpreterAllocateTensors(interpreter));
    assert_refused(TfLiteInterpreterResizeInputTensor(interpreter, 0, INTS(9)));
    assert_refused(TfLiteInterpreterResetVariableTensors(interpreter));
    assert_refused(TfLiteTensorCopyFromBuffer(input(interpreter), four, sizeof four));
    assert_refused(TfLiteTensorCopyToBuffer(output(interpreter), four, sizeof four));
    assert_dims(input(interpreter), INTS(4));
}

static void a_call_that_meets_a_run_is_refused(void) {
    struct held_run run;
    hold_run(&run);
    assert_busy(run.interpreter);
    assert_done(finish_run(&run));
    assert_holds(output(run.interpreter), REALS(3, 5, 7, 9));
    TfLiteInterpreterDelete(run.interpreter);
}

static void deleting_an_interpreter_cancels_its_run(void) {
    struct held_run run;
    hold_run(&run);
    TfLiteInterpreterDelete(run.interpreter);
    assert_int_equal(finish_run(&run), kTfLiteCancelled);
}

static void refuse_and_delete(void *interpreter) {
    assert_busy(interpreter);
    TfLiteInterpreterDelete(interpreter);
}

static void a_child_does_not_wait_for_a_run_that_the_fork_caught(void) {
    struct held_run run;
    hold_run(&run);
    assert_child_exits(start_child(refuse_and_delete, run.interpreter), 0);
    assert_done(finish_run(&run));
    TfLiteInterpreterDelete(run.interpreter);
}

/* ---- Races ----------------------------------------------------------------------------------- */

static TfLiteStatus make_random_call(TfLiteInterpreter *interpreter, uint64_t *seed) {
    float values[4] = {1, 1, 1, 1};
    int dims[] = {1, 1, 1, 1};
    int rank = 1 + (int)random_below(seed, LENGTH(dims));
    dims[random_below(seed, (uint32_t)rank)] = random_below(seed, 4) ? 4 : 1000;
    switch (random_below(seed, 12)) {
    case 0: return TfLiteInterpreterResizeInputTensor(interpreter, 0, dims, rank);
    case 1: return TfLiteInterpreterCancel(interpreter);
    case 2: return TfLiteInterpreterResetVariableTensors(interpreter);
    case 3: return TfLiteInterpreterEnsureTensorDataIsReadable(interpreter, rank);
    case 4:
    case 5: return TfLiteInterpreterAllocateTensors(interpreter);
    case 6:
    case 7: return TfLiteTensorCopyFromBuffer(input(interpreter), values, sizeof values);
    case 8: return TfLiteTensorCopyToBuffer(output(interpreter), values, sizeof values);
    default: return TfLiteInterpreterInvoke(interpreter);
    }
}

static void race(void *interpreter, size_t index) {
    uint64_t seed = index + 1;
    for (size_t round = rounds(20000, 1000000); round > 0; round--)
        if (make_random_call(interpreter, &seed) != kTfLiteOk)
            assert_reported("");
}

static void racing_calls_leave_an_interpreter_whole(void) {
    TfLiteInterpreter *interpreter = open_with("affine", make_options(2));
    run_on_threads(6, race, interpreter);
    resize(interpreter, INTS(4));
    run_on(interpreter, REALS(1, 2, 3, 4));
    assert_holds(output(interpreter), REALS(3, 5, 7, 9));
    TfLiteInterpreterDelete(interpreter);
}

static void read_output(void *interpreter, size_t index) {
    (void)index;
    for (int round = 0; round < 20000; round++)
        assert_holds(output(interpreter), REALS(3, 5, 7, 9));
}

static void copies_do_not_refuse_each_other(void) {
    TfLiteInterpreter *interpreter = open_ready("affine");
    run_on(interpreter, REALS(1, 2, 3, 4));
    run_on_threads(4, read_output, interpreter);
    TfLiteInterpreterDelete(interpreter);
}

/* ---- One model, many interpreters ------------------------------------------------------------ */

struct scene {
    TfLiteModel *model;
    TfLiteInterpreter *idle;
    uint64_t expected;
    atomic_bool is_over;
};

static void set_scene(struct scene *scene) {
    TfLiteInterpreter *alone = open_ready("conv_f32");
    *scene = (struct scene){.model = load_model("conv_f32"), .expected = run_digest(alone, 1)};
    TfLiteInterpreterDelete(alone);
}

static void use_own_interpreter(void *argument, size_t index) {
    const struct scene *scene = argument;
    TfLiteInterpreter *interpreter = ready_from(scene->model, 1 + (int)(index % 4));
    assert_int_equal(run_digest(interpreter, 1), scene->expected);
    int dims[] = {1, 47, 45, 3};
    for (int axis = 0; axis < 3; axis++)
        if (index >> axis & 1)
            dims[axis] = 2;
    resize(interpreter, dims, 4);
    assert_done(TfLiteInterpreterInvoke(interpreter));
    TfLiteInterpreterDelete(interpreter);
}

static void threads_share_a_model(void) {
    for (size_t round = rounds(2, 30); round > 0; round--) {
        struct scene scene;
        set_scene(&scene);
        run_on_threads(8, use_own_interpreter, &scene);
        TfLiteModelDelete(scene.model);
    }
}

static void *keep_busy(void *argument) {
    struct scene *scene = argument;
    for (size_t index = 0; !scene->is_over; index++)
        use_own_interpreter(scene, index);
    return NULL;
}

static void run_inherited(void *argument) {
    const struct scene *scene = argument;
    assert_int_equal(run_digest(scene->idle, 1), scene->expected);
    assert_true(count_threads() > 1);
}

static void carry_on_in_child(void *argument) {
    struct scene *scene = argument;
    run_inherited(scene);
    assert_child_exits(start_child(run_inherited, scene), 0);
    use_own_interpreter(scene, 6);
    TfLiteInterpreterDelete(scene->idle);
    TfLiteModelDelete(scene->model);
}

static void children_go_on_after_forks_at_any_moment(void) {
    if (UNDER_SANITIZER)
        skip_because("a fork can leave the sanitizer's own locks held");
    struct scene scene;
    set_scene(&scene);
    scene.idle = ready_from(scene.model, 4);
    run_inherited(&scene);
    pthread_t threads[] = {start_thread(keep_busy, &scene, 0), start_thread(keep_busy, &scene, 0)};
    uint64_t seed = 1;
    for (size_t round = rounds(20, 1000); round > 0; round--) {
        sleep_for(random_below(&seed, 1000) * MICROSECOND);
        assert_child_exits(start_child(carry_on_in_child, &scene), 0);
    }
    scene.is_over = true;
    for (size_t i = 0; i < LENGTH(threads); i++)
        join_thread(threads[i]);
    TfLiteInterpreterDelete(scene.idle);
    TfLiteModelDelete(scene.model);
}

int main(int argc, char **argv) {
    const struct child_test tests[] = {
        CHILD_TEST(a_call_that_meets_a_run_is_refused),
        CHILD_TEST(deleting_an_interpreter_cancels_its_run),
        CHILD_TEST(a_child_does_not_wait_for_a_run_that_the_fork_caught),
        CHILD_TEST(racing_calls_leave_an_interpreter_whole),
        CHILD_TEST(copies_do_not_refuse_each_other),
        CHILD_TEST(threads_share_a_model),
        CHILD_TEST(children_go_on_after_forks_at_any_moment),
    };
    return run_child_tests(argc, argv, tests, LENGTH(tests));
}
