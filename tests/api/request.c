/* A request's tensors, and its runs on the calling thread. */
#include "support/fixture.h"

#include <string.h>

static fr_request *lone_request(const char *name) {
    fr_core *core = make_core(1);
    fr_request *request = request_for(core, name);
    fr_core_release(core);
    return request;
}

static void assert_run_gives(fr_request *request, fr_tensor expected) {
    assert_ok(fr_request_run(request, &failure));
    assert_elements(output_of(request, 0), expected);
}

static void inputs_start_as_zeros_of_the_default_shape(void) {
    struct test_allocator allocator = {0};
    fr_core *core = make_counted_core(1, &allocator);
    fr_request *request = request_for(core, "dynamic");
    assert_shape(input_of(request, 0).shape, SHAPE(1, 4));
    assert_elements(input_of(request, 0), FLOATS(0, 0, 0, 0));
    assert_run_gives(request, FLOATS(1, 1, 1, 1));
    fr_request_release(request);
    fr_core_release(core);
}

static void an_input_is_copied_and_kept_over_runs(void) {
    fr_request *request = lone_request("affine");
    float data[] = {1, 2, 3, 4};
    set_input(request, 0, float_vector(data, 4));
    data[0] = 100;
    assert_run_gives(request, FLOATS(3, 5, 7, 9));
    assert_run_gives(request, FLOATS(3, 5, 7, 9));
    fr_request_release(request);
}

static void views_can_be_written_and_last_over_runs(void) {
    fr_request *request = lone_request("affine");
    assert_ok(fr_request_prepare(request, &failure));
    fr_tensor input = input_of(request, 0);
    fr_tensor output = output_of(request, 0);
    for (int round = 0; round < 3; round++) {
        ((float *)input.data)[3] = (float)round;
        assert_ok(fr_request_run(request, &failure));
        assert_elements(output, FLOATS(1, 1, 1, 2.0f * (float)round + 1));
    }
    set_input(request, 0, FLOATS(1, 2, 3, 4));
    assert_elements(input, FLOATS(1, 2, 3, 4));
    fr_request_release(request);
}

static void a_view_outlasts_changes_to_other_shapes(void) {
    fr_request *request = lone_request("divide");
    set_input(request, 1, FLOATS(2));
    fr_tensor divisor = input_of(request, 1);
    assert_ok(fr_request_resize_input(request, 0, &SHAPE(100000), &failure));
    assert_ok(fr_request_run(request, &failure));
    set_input(request, 0, FLOATS(4, 8));
    *(float *)divisor.data = 4;
    assert_run_gives(request, FLOATS(1, 2));
    fr_request_release(request);
}

static void a_requests_own_views_can_be_its_inputs(void) {
    fr_request *request = lone_request("dynamic");
    set_input(request, 0, input_of(request, 0));
    assert_run_gives(request, FLOATS(1, 1, 1, 1));
    set_input(request, 0, output_of(request, 0));
    assert_run_gives(request, FLOATS(3, 3, 3, 3));
    fr_request_release(request);
}

static void dynamic_dimensions_follow_the_input(void) {
    fr_request *request = lone_request("dynamic");
    fr_tensor input = FLOATS(1, 2, 3, 4, 5, 6);
    const fr_shape shapes[] = {SHAPE(2, 3), SHAPE(1, 1), SHAPE(0, 5), SHAPE(6, 1)};
    for (size_t i = 0; i < LENGTH(shapes); i++) {
        input.shape = shapes[i];
        set_input(request, 0, input);
        fr_tensor expected = FLOATS(3, 5, 7, 9, 11, 13);
        expected.shape = shapes[i];
        assert_run_gives(request, expected);
        assert_shape(output_of(request, 0).shape, shapes[i]);
    }
    set_input(request, 0, (fr_tensor){NULL, 0, FR_FLOAT32, SHAPE(3, 0)});
    assert_ok(fr_request_run(request, &failure));
    fr_request_release(request);
}

static void resizing_zeroes_an_input_only_if_its_shape_changes(void) {
    fr_request *request = lone_request("divide");
    set_input(request, 0, FLOATS(1, 2, 3, 4));
    assert_ok(fr_request_resize_input(request, 0, &SHAPE(4), &failure));
    assert_elements(input_of(request, 0), FLOATS(1, 2, 3, 4));
    assert_fails(fr_request_resize_input(request, 0, &SHAPE(2, 2), &failure), FR_ERROR_SHAPE, "");
    assert_elements(input_of(request, 0), FLOATS(1, 2, 3, 4));
    assert_ok(fr_request_resize_input(request, 0, &SHAPE(3), &failure));
    assert_elements(input_of(request, 0), FLOATS(0, 0, 0));
    fr_request_release(request);
}

static void inputs_that_do_not_fit_together_fail_until_they_do(void) {
    fr_request *request = lone_request("divide");
    set_input(request, 0, FLOATS(2, 4, 6));
    assert_fails(fr_request_prepare(request, &failure), FR_ERROR_SHAPE, "[3]");
    assert_fails(fr_request_run(request, &failure), FR_ERROR_SHAPE, "[4]");
    set_input(request, 1, FLOATS(2, 2, 2));
    assert_run_gives(request, FLOATS(1, 2, 3));
    fr_request_release(request);
}

static void data_that_an_operator_cannot_take_fails_that_run_only(void) {
    fr_request *request = lone_request("gather");
    int32_t *indices = input_of(request, 0).data;
    indices[1] = 77;
    assert_fails(fr_request_run(request, &failure), FR_ERROR_ARGUMENT, "77");
    assert_fails(fr_request_wait(request, 0, &failure), FR_ERROR_ARGUMENT, "77");
    indices[1] = 2;
    assert_run_gives(request, FLOATS(10, 30, 10, 10));
    fr_request_release(request);
}

static void preparing_shapes_the_outputs_and_takes_the_memory(void) {
    struct test_allocator allocator = {0};
    fr_core *core = make_counted_core(1, &allocator);
    fr_request *request = request_for(core, "edges_f32");
    assert_ok(fr_request_resize_input(request, 0, &SHAPE(1, 30, 20, 3), &failure));
    assert_ok(fr_request_prepare(request, &failure));
    assert_shape(output_of(request, 0).shape, SHAPE(1, 30, 20, 5));
    assert_non_null(output_of(request, 0).data);
    size_t calls = allocator.calls;
    assert_ok(fr_request_run(request, &failure));
    assert_int_equal(allocator.calls, calls);
    fr_request_release(request);
    fr_core_release(core);
}

static void an_output_that_depends_on_data_is_shaped_by_the_run(void) {
    fr_request *request = lone_request("where");
    assert_ok(fr_request_prepare(request, &failure));
    assert_null(output_of(request, 0).data);
    assert_shape(output_of(request, 0).shape, SHAPE(FR_DYNAMIC, 1));
    assert_ok(fr_request_run(request, &failure));
    assert_shape(output_of(request, 0).shape, SHAPE(0, 1));
    set_input(request, 0, FLOATS(0, 1, 0, 1));
    assert_run_gives(request, (fr_tensor){(int64_t[]){1, 3}, 16, FR_INT64, SHAPE(2, 1)});
    fr_request_release(request);
}

static void bound_buffers_are_used_in_place(void) {
    fr_request *request = lone_request("affine");
    fr_tensor input = FLOATS(1, 2, 3, 4);
    float result[5] = {0};
    assert_ok(fr_request_bind_input(request, 0, &input, &failure));
    assert_ok(fr_request_bind_output(
        request, 0, &(fr_tensor){.data = result, .bytes = sizeof result}, &failure));
    *(float *)input.data = 10;
    assert_run_gives(request, FLOATS(21, 5, 7, 9));
    assert_ptr_equal(input_of(request, 0).data, input.data);
    assert_ptr_equal(output_of(request, 0).data, result);
    assert_elements(float_vector(result, 5), FLOATS(21, 5, 7, 9, 0));
    assert_elements(input, FLOATS(10, 2, 3, 4));

    fr_tensor other = FLOATS(0, 0, 0, 0);
    assert_ok(fr_request_bind_input(request, 0, &other, &failure));
    assert_run_gives(request, FLOATS(1, 1, 1, 1));
    fr_request_release(request);
}

static void a_binding_ends_when_it_is_unbound_set_or_resized(void) {
    for (int ending = 0; ending < 3; ending++) {
        fr_request *request = lone_request("affine");
        fr_tensor input = FLOATS(1, 2, 3, 4);
        fr_tensor output = FLOATS(0, 0, 0, 0);
        assert_ok(fr_request_bind_input(request, 0, &input, &failure));
        assert_ok(fr_request_bind_output(request, 0, &output, &failure));
        assert_ok(fr_request_run(request, &failure));

        assert_ok(fr_request_bind_output(request, 0, NULL, &failure));
        if (ending == 0)
            assert_ok(fr_request_bind_input(request, 0, NULL, &failure));
        else if (ending == 1)
            set_input(request, 0, FLOATS(5, 5, 5, 5));
        else
            assert_ok(fr_request_resize_input(request, 0, &SHAPE(4), &failure));
        memset(input_of(request, 0).data, 0, 4 * sizeof(float));
        assert_run_gives(request, FLOATS(1, 1, 1, 1));
        assert_elements(input, FLOATS(1, 2, 3, 4));
        assert_elements(output, FLOATS(3, 5, 7, 9));
        fr_request_release(request);
    }
}

static void misaligned_buffers_can_be_bound(void) {
    fr_request *request = lone_request("affine");
    for (size_t offset = 1; offset < sizeof(float); offset++) {
        _Alignas(float) char buffers[2][20] = {0};
        fr_tensor input = {buffers[0] + offset, 16, FR_FLOAT32, SHAPE(4)};
        fr_tensor output = {buffers[1] + offset, 16, FR_FLOAT32, SHAPE(4)};
        assert_ok(fr_request_bind_input(request, 0, &input, &failure));
        assert_ok(fr_request_bind_output(request, 0, &output, &failure));
        assert_run_gives(request, FLOATS(1, 1, 1, 1));
        memcpy(input_of(request, 0).data, FLOATS(1, 2, 3, 4).data, 16);
        assert_run_gives(request, FLOATS(3, 5, 7, 9));
        assert_elements(input, FLOATS(1, 2, 3, 4));
        assert_elements(output, FLOATS(3, 5, 7, 9));
    }
    fr_request_release(request);
}

static void a_bound_output_that_is_too_small_fails_the_run(void) {
    fr_request *request = lone_request("divide");
    float result[] = {7, 7, 7, 7};
    fr_tensor output = float_vector(result, 3);
    assert_ok(fr_request_bind_output(request, 0, &output, &failure));
    assert_fails(fr_request_run(request, &failure), FR_ERROR_CAPACITY, "16");
    assert_true(result[3] == 7);
    set_input(request, 0, FLOATS(2, 4));
    set_input(request, 1, FLOATS(2));
    assert_ok(fr_request_run(request, &failure));
    assert_elements(float_vector(result, 4), FLOATS(1, 2, 7, 7));
    fr_request_release(request);
}

static void outputs_may_be_inputs_constants_or_each_other(void) {
    for (unsigned bound = 0; bound < 32; bound++) {
        fr_request *request = lone_request("odd_outputs");
        float data[5][4];
        for (size_t i = 0; i < 5; i++) {
            fr_tensor output = float_vector(data[i], 4);
            assert_ok(
                fr_request_bind_output(request, i, bound >> i & 1 ? &output : NULL, &failure));
        }
        set_input(request, 0, FLOATS(5, 6, 7, 8));
        assert_run_gives(request, FLOATS(5, 6, 7, 8));
        assert_elements(output_of(request, 1), FLOATS(1, 2, 3, 4));
        for (size_t i = 2; i < 5; i++)
            assert_elements(output_of(request, i), FLOATS(-5, -6, -7, -8));
        for (size_t i = 0; i < 5; i++)
            assert_int_equal(output_of(request, i).data == data[i], bound >> i & 1);
        fr_request_release(request);
    }
}

static void each_signature_keeps_its_tensors(void) {
    fr_request *request = lone_request("signatures");
    set_input(request, 0, FLOATS(1, 2, 3, 4));
    assert_run_gives(request, FLOATS(3, 5, 7, 9));
    assert_ok(fr_request_select(request, 1, &failure));
    set_input(request, 1, FLOATS(1, 1, 2, 2));
    assert_run_gives(request, FLOATS(-1, -1, -2, -2));
    assert_ok(fr_request_select(request, 0, &failure));
    assert_elements(input_of(request, 0), FLOATS(1, 2, 3, 4));
    assert_elements(output_of(request, 0), FLOATS(3, 5, 7, 9));
    fr_request_release(request);
}

static void trimming_frees_memory_and_keeps_the_inputs(void) {
    fr_core *core = make_core(1);
    fr_request *request = request_for(core, "conv_f32");
    uint64_t digest = run_seeded(request, 1);
    size_t working = fr_core_memory(core);
    assert_ok(fr_request_trim(request, &failure));
    assert_true(fr_core_memory(core) < working);
    assert_ok(fr_request_trim(request, &failure));
    assert_ok(fr_request_run(request, &failure));
    assert_int_equal(digest_outputs(request), digest);
    fr_request_release(request);
    fr_core_release(core);
}

static void a_time_limit_holds_for_each_run_until_it_is_lifted(void) {
    fr_request *request = lone_request("loop");
    set_scalar(request, -1);
    assert_ok(fr_request_set_time_limit(request, 2 * MILLISECOND, &failure));
    for (int round = 0; round < 2; round++) {
        int64_t start = now();
        assert_fails(fr_request_run(request, &failure), FR_ERROR_DEADLINE, "");
        assert_true(now() - start >= 2 * MILLISECOND);
    }
    set_scalar(request, 50000);
    assert_ok(fr_request_set_time_limit(request, 0, &failure));
    assert_run_gives(request, FLOATS(50000));
    assert_ok(fr_request_set_time_limit(request, INT64_MAX, &failure));
    assert_run_gives(request, FLOATS(50000));
    fr_request_release(request);
}

static void a_request_may_take_more_or_fewer_threads_than_its_model(void) {
    fr_core *core = make_core(4);
    fr_compile_options options = {.size = sizeof options, .threads = 1};
    fr_compiled_model *compiled = compile_model(core, "conv_f32", &options);
    fr_request *request = make_request(compiled);
    const size_t caps[] = {0, 2, 1000, 1};
    const size_t threads_so_far[] = {1, 2, 4, 4};
    uint64_t expected = expected_digest("conv_f32", 0);
    for (size_t i = 0; i < LENGTH(caps); i++) {
        assert_ok(fr_request_set_threads(request, caps[i], &failure));
        assert_int_equal(run_seeded(request, 0), expected);
        assert_int_equal(count_threads(), threads_so_far[i]);
    }
    fr_request_release(request);
    fr_compiled_model_release(compiled);
    fr_core_release(core);
}

static void cancelling_an_idle_request_does_nothing(void) {
    fr_request *request = lone_request("affine");
    fr_request_cancel(request);
    assert_ok(fr_request_wait(request, 0, &failure));
    assert_run_gives(request, FLOATS(1, 1, 1, 1));
    fr_request_release(request);
}

int main(int argc, char **argv) {
    static const struct child_test tests[] = {
        CHILD_TEST(inputs_start_as_zeros_of_the_default_shape),
        CHILD_TEST(an_input_is_copied_and_kept_over_runs),
        CHILD_TEST(views_can_be_written_and_last_over_runs),
        CHILD_TEST(a_view_outlasts_changes_to_other_shapes),
        CHILD_TEST(a_requests_own_views_can_be_its_inputs),
        CHILD_TEST(dynamic_dimensions_follow_the_input),
        CHILD_TEST(resizing_zeroes_an_input_only_if_its_shape_changes),
        CHILD_TEST(inputs_that_do_not_fit_together_fail_until_they_do),
        CHILD_TEST(data_that_an_operator_cannot_take_fails_that_run_only),
        CHILD_TEST(preparing_shapes_the_outputs_and_takes_the_memory),
        CHILD_TEST(an_output_that_depends_on_data_is_shaped_by_the_run),
        CHILD_TEST(bound_buffers_are_used_in_place),
        CHILD_TEST(a_binding_ends_when_it_is_unbound_set_or_resized),
        CHILD_TEST(misaligned_buffers_can_be_bound),
        CHILD_TEST(a_bound_output_that_is_too_small_fails_the_run),
        CHILD_TEST(outputs_may_be_inputs_constants_or_each_other),
        CHILD_TEST(each_signature_keeps_its_tensors),
        CHILD_TEST(trimming_frees_memory_and_keeps_the_inputs),
        CHILD_TEST(a_time_limit_holds_for_each_run_until_it_is_lifted),
        CHILD_TEST(a_request_may_take_more_or_fewer_threads_than_its_model),
        CHILD_TEST(cancelling_an_idle_request_does_nothing),
    };
    return run_child_tests(argc, argv, tests, LENGTH(tests));
}
