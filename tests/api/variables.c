/* The state that a request carries from run to run. */
#include "support/fixture.h"

static fr_tensor variable_of(fr_request *request) {
    fr_tensor view;
    assert_ok(fr_request_variable(request, 0, &view, &failure));
    return view;
}

static void assert_total(fr_request *request, float total) {
    assert_ok(fr_request_run(request, &failure));
    assert_elements(output_of(request, 0), FLOATS(total, total, total, total));
}

static fr_request *counting_request(fr_compiled_model *compiled) {
    fr_request *request = make_request(compiled);
    fr_tensor ones = FLOATS(1, 1, 1, 1);
    ones.shape = input_of(request, 0).shape;
    set_input(request, 0, ones);
    return request;
}

static void check_state(const char *name, bool is_resource, float initial) {
    fr_core *core = make_core(1);
    fr_compiled_model *compiled = compile_model(core, name, NULL);
    const fr_variable *variable = fr_compiled_model_variable(compiled, 0);
    assert_null(fr_compiled_model_variable(compiled, 1));
    assert_int_equal(variable->is_resource, is_resource);
    assert_int_equal(variable->value->type, FR_FLOAT32);

    fr_request *request = counting_request(compiled);
    fr_request *other = counting_request(compiled);
    fr_tensor view = variable_of(request);
    assert_elements(view, FLOATS(initial, initial, initial, initial));
    assert_total(request, initial + 1);
    assert_total(request, initial + 2);
    assert_elements(view, output_of(request, 0));
    assert_total(other, initial + 1);

    assert_ok(fr_request_trim(request, &failure));
    assert_total(request, initial + 3);

    fr_tensor hundreds = FLOATS(100, 100, 100, 100);
    hundreds.shape = view.shape;
    assert_ok(fr_request_set_variable(request, 0, &hundreds, &failure));
    assert_total(request, 101);
    assert_elements(hundreds, FLOATS(100, 100, 100, 100));

    const size_t indices[] = {0, FR_ALL_VARIABLES};
    for (size_t i = 0; i < LENGTH(indices); i++) {
        assert_ok(fr_request_reset_variable(request, indices[i], &failure));
        assert_total(request, initial + 1);
    }
    fr_request_release(request);
    fr_request_release(other);
    fr_compiled_model_release(compiled);
    fr_core_release(core);
}

static void a_resource_is_kept_read_set_and_reset(void) {
    check_state("stateful", true, 10);
}

static void an_operators_state_is_kept_read_set_and_reset(void) {
    check_state("recurrent", false, 0);
}

static void a_value_set_before_the_first_run_counts(void) {
    fr_core *core = make_core(1);
    fr_request *request = request_for(core, "stateful");
    fr_tensor fives = FLOATS(5, 5, 5, 5);
    assert_ok(fr_request_set_variable(request, 0, &fives, &failure));
    assert_total(request, 5);
    fr_request_release(request);
    fr_core_release(core);
}

static void signatures_share_the_variables(void) {
    fr_core *core = make_core(1);
    fr_request *request = request_for(core, "stateful");
    set_input(request, 0, FLOATS(1, 1, 1, 1));
    assert_total(request, 11);
    assert_ok(fr_request_select(request, 1, &failure));
    assert_total(request, 11);
    assert_ok(fr_request_select(request, 0, &failure));
    assert_total(request, 12);
    fr_request_release(request);
    fr_core_release(core);
}

static void a_value_that_does_not_fit_is_refused(void) {
    fr_core *core = make_core(1);
    fr_request *request = request_for(core, "recurrent");
    fr_tensor value = FLOATS(1, 1, 1);
    assert_fails(fr_request_set_variable(request, 0, &value, &failure), FR_ERROR_SHAPE, "[3]");
    value.shape = SHAPE(1, 4);
    assert_fails(fr_request_set_variable(request, 0, &value, &failure), FR_ERROR_ARGUMENT, "12");
    value.type = FR_INT8;
    assert_fails(fr_request_set_variable(request, 0, &value, &failure), FR_ERROR_ARGUMENT, "int8");
    assert_total(request, 0);
    fr_request_release(request);
    fr_core_release(core);
}

static void resetting_all_of_none_works(void) {
    fr_core *core = make_core(1);
    fr_request *request = request_for(core, "affine");
    assert_ok(fr_request_reset_variable(request, FR_ALL_VARIABLES, &failure));
    fr_request_release(request);
    fr_core_release(core);
}

int main(int argc, char **argv) {
    static const struct child_test tests[] = {
        CHILD_TEST(a_resource_is_kept_read_set_and_reset),
        CHILD_TEST(an_operators_state_is_kept_read_set_and_reset),
        CHILD_TEST(a_value_set_before_the_first_run_counts),
        CHILD_TEST(signatures_share_the_variables),
        CHILD_TEST(a_value_that_does_not_fit_is_refused),
        CHILD_TEST(resetting_all_of_none_works),
    };
    return run_child_tests(argc, argv, tests, LENGTH(tests));
}
