/* The model "custom" is Hook(2x) + 1. */
#include "support/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static fr_status compile_with(const char *name, const fr_custom_operator *custom,
                              fr_compiled_model **compiled) {
    fr_core *core = make_core(1);
    fr_model *model = read_model(core, name);
    fr_compile_options options = {
        .size = sizeof options, .custom_operators = &custom, .custom_operator_count = 1};
    fr_status status = fr_model_compile(model, &options, compiled, &failure);
    fr_model_release(model);
    fr_core_release(core);
    return status;
}

static fr_request *request_with(const char *name, fr_custom_operator custom) {
    /* The operator and its name are copied, so they may go away. */
    char *operator_name = strdup("Hook");
    custom.size = sizeof custom;
    custom.name = operator_name;
    fr_compiled_model *compiled = NULL;
    assert_ok(compile_with(name, &custom, &compiled));
    free(operator_name);
    fr_request *request = make_request(compiled);
    fr_compiled_model_release(compiled);
    return request;
}

static bool shape_positives(const fr_custom_call *call, fr_error *error) {
    (void)error;
    assert_null(call->outputs[0].data);
    assert_int_equal(call->outputs[0].type, FR_FLOAT32);
    const float *x = call->inputs[0].data;
    int64_t count = 0;
    for (int64_t i = 0; i < call->inputs[0].shape.dims[0]; i++)
        count += x[i] > 0;
    call->outputs[0].shape = SHAPE(count);
    return true;
}

static bool keep_positives(const fr_custom_call *call, fr_error *error) {
    (void)error;
    assert_int_equal(call->options_bytes, 3);
    assert_memory_equal(call->options, "abc", 3);
    const float *x = call->inputs[0].data;
    float *y = call->outputs[0].data;
    for (int64_t i = 0; i < call->inputs[0].shape.dims[0]; i++) {
        if (x[i] > 0)
            *y++ = x[i];
    }
    return true;
}

static void an_operator_shapes_its_outputs_from_data_before_each_run(void) {
    fr_request *request = request_with(
        "custom", (fr_custom_operator){.shape = shape_positives, .run = keep_positives});
    set_input(request, 0, FLOATS(1, -2, 3, -4));
    assert_ok(fr_request_run(request, &failure));
    assert_elements(output_of(request, 0), FLOATS(3, 7));
    set_input(request, 0, FLOATS(1, 2, 3, -4));
    assert_ok(fr_request_run(request, &failure));
    assert_elements(output_of(request, 0), FLOATS(3, 5, 7));
    fr_request_release(request);
}

static bool check_ports(const fr_custom_call *call, fr_error *error) {
    (void)error;
    assert_int_equal(call->options_bytes, 0);
    assert_int_equal(call->input_count, 3);
    assert_int_equal(call->inputs[0].type, FR_INT8);
    assert_int_equal(call->input_quantizations[0].zero_points[0], -3);
    assert_int_equal(call->inputs[1].type, FR_TYPE_NONE);
    assert_elements(call->inputs[2], FLOATS(7));
    assert_int_equal(call->input_quantizations[2].count, 0);

    assert_int_equal(call->output_count, 2);
    assert_true(call->output_quantizations[0].scales[0] == 0.25f);
    assert_shape(call->outputs[0].shape, SHAPE(4));
    assert_shape(call->outputs[1].shape, SHAPE(2));
    memset(call->outputs[0].data, 0, call->outputs[0].bytes);
    memcpy(call->outputs[1].data, (int32_t[]){8, 9}, call->outputs[1].bytes);
    return true;
}

static void an_operator_sees_its_ports_and_may_keep_the_files_shapes(void) {
    fr_request *request = request_with("custom_ports", (fr_custom_operator){.run = check_ports});
    assert_ok(fr_request_run(request, &failure));
    assert_elements(output_of(request, 1), (fr_tensor){(int32_t[]){8, 9}, 8, FR_INT32, SHAPE(2)});
    fr_request_release(request);
}

static bool count_runs(const fr_custom_call *call, fr_error *error) {
    (void)error;
    if (!*call->state)
        *call->state = calloc(1, sizeof(float));
    float *count = *call->state;
    ++*count;
    for (size_t i = 0; i < 4; i++)
        ((float *)call->outputs[0].data)[i] = *count;
    return true;
}

static void free_count(void *user_data, void *state) {
    ++*(int *)user_data;
    free(state);
}

static void each_request_has_its_own_state(void) {
    int freed = 0;
    fr_custom_operator custom = {sizeof custom, "Hook", &freed, .run = count_runs,
                                 .free_state = free_count};
    fr_compiled_model *compiled = NULL;
    assert_ok(compile_with("custom", &custom, &compiled));
    fr_request *requests[3];
    for (size_t i = 0; i < LENGTH(requests); i++) {
        requests[i] = make_request(compiled);
        for (size_t run = 0; run < i; run++) {
            assert_ok(fr_request_trim(requests[i], &failure));
            assert_ok(fr_request_run(requests[i], &failure));
        }
    }
    assert_elements(output_of(requests[1], 0), FLOATS(2, 2, 2, 2));
    assert_elements(output_of(requests[2], 0), FLOATS(3, 3, 3, 3));
    for (size_t i = 0; i < LENGTH(requests); i++) {
        fr_request_release(requests[i]);
        assert_int_equal(freed, i);
    }
    assert_int_equal(call_seeded(compiled, 0), call_seeded(compiled, 0));
    fr_compiled_model_release(compiled);
    assert_int_equal(freed, 4);
}

static bool preview_three(const fr_custom_call *call, fr_error *error) {
    (void)error;
    assert_null(call->inputs[0].data);
    assert_shape(call->inputs[0].shape, SHAPE(4));
    call->outputs[0].shape = *(fr_shape *)call->request_data;
    return true;
}

static void an_operator_may_preview_its_shapes_with_its_requests_data(void) {
    fr_shape shapes[] = {SHAPE(3), {.rank = FR_DYNAMIC}};
    for (size_t i = 0; i < LENGTH(shapes); i++) {
        fr_request *request =
            request_with("custom", (fr_custom_operator){.shape = shape_positives,
                                                        .run = keep_positives,
                                                        .preview = preview_three});
        assert_ok(fr_request_set_user_data(request, &shapes[i], &failure));
        assert_ok(fr_request_prepare(request, &failure));
        assert_int_equal(output_of(request, 0).data == NULL, i);
        if (i == 0)
            assert_shape(output_of(request, 0).shape, SHAPE(3));
        set_input(request, 0, FLOATS(1, -2, 3, -4));
        assert_ok(fr_request_run(request, &failure));
        assert_elements(output_of(request, 0), FLOATS(3, 7));
        fr_request_release(request);
    }
}

static bool complain(const fr_custom_call *call, fr_error *error) {
    if (call->user_data)
        (void)snprintf(error->message, sizeof error->message, "%s", (char *)call->user_data);
    return false;
}

static bool give_a_negative_shape(const fr_custom_call *call, fr_error *error) {
    (void)error;
    call->outputs[0].shape = SHAPE(-4);
    return true;
}

static void an_operators_failure_fails_the_run(void) {
    const struct {
        fr_custom_operator custom;
        const char *words;
    } cases[] = {
        {{.run = complain}, "Hook"},
        {{.run = complain, .user_data = "100%s wrong"}, "100%s wrong"},
        {{.shape = complain, .run = keep_positives, .user_data = "no shape"}, "no shape"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        fr_request *request = request_with("custom", cases[i].custom);
        assert_fails(fr_request_run(request, &failure), FR_ERROR_OPERATOR, cases[i].words);
        assert_int_equal(fr_request_run(request, NULL), FR_ERROR_OPERATOR);
        fr_request_release(request);
    }
}

static void a_shape_that_is_none_fails_the_run(void) {
    fr_request *request = request_with(
        "custom", (fr_custom_operator){.shape = give_a_negative_shape, .run = keep_positives});
    assert_fails(fr_request_run(request, &failure), FR_ERROR_SHAPE, "Hook");
    fr_request_release(request);
}

static void bad_operators_are_refused(void) {
    const size_t size = sizeof(fr_custom_operator);
    const fr_custom_operator *cases[] = {
        NULL,
        &(fr_custom_operator){.name = "Hook", .run = complain},
        &(fr_custom_operator){.size = size, .run = complain},
        &(fr_custom_operator){.size = size, .name = "Hook"},
    };
    fr_compiled_model *compiled = NULL;
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_fails(compile_with("custom", cases[i], &compiled), FR_ERROR_ARGUMENT, "");
    fr_custom_operator other = {.size = size, .name = "hook", .run = complain};
    assert_fails(compile_with("custom", &other, &compiled), FR_ERROR_UNSUPPORTED, "Hook");
}

struct reentry {
    pthread_t caller;
    fr_request *own, *other;
};

static void reenter(void *argument) {
    const struct reentry *reentry = argument;
    assert_true(pthread_equal(pthread_self(), reentry->caller));
    assert_fails(fr_request_run(reentry->own, &failure), FR_ERROR_BUSY, "");
    assert_fails(fr_request_wait(reentry->own, FR_FOREVER, &failure), FR_ERROR_DEADLOCK, "");
    assert_ok(fr_request_run(reentry->other, &failure));
    assert_ok(fr_request_start(reentry->other, NULL, NULL, &failure));
    assert_ok(fr_request_wait(reentry->other, FR_FOREVER, &failure));
    fr_request_release(reentry->other);
}

static void an_operator_may_call_the_library_on_a_one_thread_core(void) {
    fr_core *core = make_core(1);
    struct reentry reentry = {.caller = pthread_self(), .other = request_for(core, "affine")};
    struct hook hook = {reenter, &reentry};
    fr_compiled_model *compiled = compile_hooked(core, &hook);
    reentry.own = make_request(compiled);
    assert_ok(fr_request_run(reentry.own, &failure));
    assert_elements(output_of(reentry.own, 0), FLOATS(1, 1, 1, 1));
    fr_request_release(reentry.own);
    fr_compiled_model_release(compiled);
    fr_core_release(core);
}

static void release_request(void *argument) {
    fr_request_release(*(fr_request **)argument);
}

static void an_operator_may_release_its_own_request(void) {
    struct test_allocator allocator = {0};
    fr_core *core = make_counted_core(2, &allocator);
    fr_request *request = NULL;
    struct hook hook = {release_request, &request};
    fr_compiled_model *compiled = compile_hooked(core, &hook);
    request = make_request(compiled);
    fr_compiled_model_release(compiled);
    fr_core_release(core);
    assert_fails(fr_request_run(request, &failure), FR_ERROR_CANCELLED, "");
    assert_int_equal(allocator.live_blocks, 0);
}

int main(int argc, char **argv) {
    static const struct child_test tests[] = {
        CHILD_TEST(an_operator_shapes_its_outputs_from_data_before_each_run),
        CHILD_TEST(an_operator_sees_its_ports_and_may_keep_the_files_shapes),
        CHILD_TEST(each_request_has_its_own_state),
        CHILD_TEST(an_operator_may_preview_its_shapes_with_its_requests_data),
        CHILD_TEST(an_operators_failure_fails_the_run),
        CHILD_TEST(a_shape_that_is_none_fails_the_run),
        CHILD_TEST(bad_operators_are_refused),
        CHILD_TEST(an_operator_may_call_the_library_on_a_one_thread_core),
        CHILD_TEST(an_operator_may_release_its_own_request),
    };
    return run_child_tests(argc, argv, tests, LENGTH(tests));
}
