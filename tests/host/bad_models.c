/* Never aborts: models and shapes that are damaged or absurd. tests/fuzz goes further. */
#include "support/fixture.h"

#include <stdlib.h>

static void absurd_models_are_refused_before_any_large_allocation(void) {
    const struct {
        const char *name;
        fr_status status;
    } cases[] = {
        {"huge_shape", FR_ERROR_LIMIT},
        {"negative_shape", FR_ERROR_MODEL},
        {"nested_too_deep", FR_ERROR_LIMIT},
        {"nested_in_itself", FR_ERROR_LIMIT},
    };
    struct test_allocator allocator = {0};
    fr_core *core = make_counted_core(1, &allocator);
    for (size_t i = 0; i < LENGTH(cases); i++) {
        fr_model *model = NULL;
        assert_fails(fr_model_read_file(core, model_path(cases[i].name).text, &model, &failure),
                     cases[i].status, cases[i].name);
    }
    fr_core_release(core);
    assert_in_range(allocator.largest_request, 1, 16 << 20);
    assert_int_equal(allocator.live_blocks, 0);
}

static void absurd_shapes_are_refused_before_any_large_allocation(void) {
    const struct {
        fr_shape shape;
        fr_status status;
    } cases[] = {
        {{2, {INT32_MAX, INT32_MAX}}, FR_ERROR_LIMIT},
        {{2, {INT64_C(1) << 32, INT64_C(1) << 32}}, FR_ERROR_LIMIT},
        {{2, {INT64_MAX, 0}}, FR_ERROR_LIMIT},
        {{2, {-3, -3}}, FR_ERROR_SHAPE},
        {{2, {INT64_MIN, 2}}, FR_ERROR_SHAPE},
    };
    struct test_allocator allocator = {0};
    fr_core *core = make_counted_core(1, &allocator);
    fr_model *model = read_model(core, "dynamic");
    fr_request *request = request_for(core, "dynamic");
    for (size_t i = 0; i < LENGTH(cases); i++) {
        const fr_shape *shape = &cases[i].shape;
        fr_model *reshaped = NULL;
        fr_tensor tensor = {&allocator, SIZE_MAX, FR_FLOAT32, *shape};
        assert_fails(fr_request_resize_input(request, 0, shape, &failure), cases[i].status, "");
        assert_fails(fr_request_set_input(request, 0, &tensor, &failure), cases[i].status, "");
        assert_fails(fr_model_reshape(model, 0, shape, 1, &reshaped, &failure), cases[i].status,
                     "");
    }
    assert_ok(fr_request_run(request, &failure));
    assert_in_range(allocator.largest_request, 1, 1 << 20);
    fr_request_release(request);
    fr_model_release(model);
    fr_core_release(core);
}

static void empty_images_give_a_result_or_an_error(void) {
    const char *names[] = {"conv_dynamic", "edges_f32", "edges_int8", "edges_uint8"};
    fr_core *core = make_core(2);
    for (size_t i = 0; i < LENGTH(names); i++) {
        fr_request *request = request_for(core, names[i]);
        fr_shape usual = input_of(request, 0).shape;
        for (int64_t sizes = 0; sizes < 3; sizes++) {
            fr_shape shape = SHAPE(1, sizes & 1, sizes & 2, 3);
            assert_ok(fr_request_resize_input(request, 0, &shape, &failure));
            fr_status status = fr_request_run(request, NULL);
            assert_true(status == FR_OK || status == FR_ERROR_SHAPE);
        }
        assert_ok(fr_request_resize_input(request, 0, &usual, &failure));
        assert_int_equal(run_seeded(request, 0), expected_digest(names[i], 0));
        fr_request_release(request);
    }
    fr_core_release(core);
}

/* Gives whether the model ran. */
static bool try_model(fr_core *core, const void *data, size_t bytes) {
    fr_model *model = NULL;
    fr_compiled_model *compiled = NULL;
    fr_request *request = NULL;
    clear_failure();
    bool ran = fr_model_read_memory(core, data, bytes, &model, &failure) == FR_OK &&
               fr_model_compile(model, NULL, &compiled, &failure) == FR_OK &&
               fr_request_create(compiled, &request, &failure) == FR_OK &&
               fr_request_set_time_limit(request, 20 * MILLISECOND, &failure) == FR_OK &&
               fr_request_run(request, &failure) == FR_OK;
    assert_true(ran || *failure.message);
    fr_request_release(request);
    fr_compiled_model_release(compiled);
    fr_model_release(model);
    return ran;
}

/* Absent fields, bad indices, cycles and zero strides are each a small number in the wrong place.
 */
static void models_with_a_byte_changed_run_or_give_an_error(void) {
    const char *names[] = {"tiny_int8", "edges_f32", "stateful", "loop", "recurrent", "gather"};
    const uint8_t values[] = {0, 1, 2, 5, 0x7f, 0xff};
    fr_core_options options = {.size = sizeof options, .threads = 1, .memory_limit = 8 << 20};
    fr_core *core = NULL;
    assert_ok(fr_core_create(&options, &core, &failure));
    size_t empty = fr_core_memory(core);
    uint64_t random = 1;
    for (size_t i = 0; i < LENGTH(names); i++) {
        size_t bytes;
        uint8_t *data = read_file(model_path(names[i]).text, &bytes);
        size_t tries = rounds(1000, 20000);
        size_t runs = 0;
        for (size_t round = 0; round < tries; round++) {
            uint8_t *byte = &data[random_below(&random, (uint32_t)bytes)];
            uint8_t original = *byte;
            *byte = values[random_below(&random, LENGTH(values))];
            runs += try_model(core, data, bytes);
            *byte = original;
            assert_int_equal(fr_core_memory(core), empty);
        }
        assert_in_range(runs, 1, tries - 1);
        free(data);
    }
    fr_core_release(core);
}

int main(int argc, char **argv) {
    static const struct child_test tests[] = {
        CHILD_TEST(absurd_models_are_refused_before_any_large_allocation),
        CHILD_TEST(absurd_shapes_are_refused_before_any_large_allocation),
        CHILD_TEST(empty_images_give_a_result_or_an_error),
        CHILD_TEST(models_with_a_byte_changed_run_or_give_an_error),
    };
    return run_child_tests(argc, argv, tests, LENGTH(tests));
}
