#include "support/fixture.h"
#include "support/guard.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The model alone keeps its core alive. */
static fr_model *lone_model(const char *name) {
    fr_core *core = make_core(1);
    fr_model *model = read_model(core, name);
    fr_core_release(core);
    return model;
}

static void a_model_describes_its_ports(void) {
    fr_model *model = lone_model("dynamic");
    assert_string_equal(fr_model_format(model), "TFLite");
    assert_null(fr_model_signature(model, 1));
    const fr_signature *signature = fr_model_signature(model, 0);
    assert_string_equal(signature->name, "");
    assert_int_equal(signature->graph, 0);
    assert_int_equal(signature->input_count, 1);
    assert_int_equal(signature->output_count, 1);
    assert_string_equal(signature->input_names[0], "x");
    assert_string_equal(signature->output_names[0], "y");

    const fr_value *ports[] = {signature->inputs[0], signature->outputs[0]};
    for (size_t i = 0; i < LENGTH(ports); i++) {
        assert_int_equal(ports[i]->type, FR_FLOAT32);
        assert_shape(ports[i]->shape, SHAPE(FR_DYNAMIC, FR_DYNAMIC));
        assert_shape(ports[i]->default_shape, SHAPE(1, 4));
        assert_int_equal(ports[i]->quantization.count, 0);
        assert_null(ports[i]->data);
        assert_null(ports[i]->annotations);
    }
    assert_int_equal(ports[0]->source_index, 0);
    assert_int_equal(ports[1]->source_index, 4);
    fr_model_release(model);
}

static void nodes_are_linked_in_the_order_that_they_run(void) {
    fr_model *model = lone_model("affine");
    const fr_signature *signature = fr_model_signature(model, 0);
    const fr_node *multiply = fr_model_node(model, 0);
    const fr_node *add = fr_model_node(model, 1);
    assert_null(fr_model_node(model, 2));
    assert_string_equal(multiply->type, "Mul");
    assert_string_equal(multiply->source_type, "MUL");
    assert_string_equal(add->source_type, "ADD");
    assert_int_equal(add->source_index, 1);
    assert_null(add->unsupported);

    assert_ptr_equal(multiply->inputs[0], signature->inputs[0]);
    assert_null(multiply->inputs[0]->producer);
    assert_null(multiply->inputs[1]->producer);
    assert_memory_equal(multiply->inputs[1]->data, &(float){2}, sizeof(float));
    assert_ptr_equal(add->inputs[0]->producer, multiply);
    assert_ptr_equal(add->outputs[0], signature->outputs[0]);
    fr_model_release(model);
}

static void nodes_come_graph_by_graph(void) {
    fr_model *model = lone_model("loop");
    size_t graph = 0;
    const fr_node *node;
    for (size_t i = 0; (node = fr_model_node(model, i)); i++) {
        assert_in_range(node->graph, graph, graph + 1);
        graph = node->graph;
    }
    assert_int_equal(graph, 2);
    fr_model_release(model);
}

static void a_convolution_has_its_quantization_and_arithmetic(void) {
    fr_model *model = lone_model("conv_int8");
    const fr_node *conv = fr_model_node(model, 0);
    assert_string_equal(conv->type, "Conv");
    assert_int_equal(conv->operations, 2 * 47 * 45 * 24 * 3 * 3 * 3);
    const fr_quantization *input = &conv->inputs[0]->quantization;
    assert_int_equal(input->count, 1);
    assert_true(input->scales[0] == 1.0f / 32);
    assert_int_equal(input->zero_points[0], -8);
    assert_int_equal(conv->inputs[1]->quantization.count, 24);
    assert_int_equal(conv->inputs[1]->quantization.axis, 0);
    fr_model_release(model);
}

static void metadata_becomes_annotations(void) {
    fr_model *model = lone_model("annotated");
    const fr_signature *signature = fr_model_signature(model, 0);
    const fr_annotations *input = signature->inputs[0]->annotations;
    assert_int_equal(input->normalization_count, 3);
    assert_memory_equal(input->mean, FLOATS(1, 2, 3).data, 3 * sizeof(float));
    assert_memory_equal(input->std, FLOATS(4, 5, 6).data, 3 * sizeof(float));
    assert_string_equal(signature->outputs[0]->annotations->label_file, "labels.txt");
    fr_model_release(model);
}

static void signatures_have_their_own_names(void) {
    fr_model *model = lone_model("signatures");
    assert_string_equal(fr_model_signature(model, 0)->name, "affine");
    assert_null(fr_model_signature(model, 2));
    const fr_signature *subtract = fr_model_signature(model, 1);
    assert_string_equal(subtract->name, "subtract");
    assert_int_equal(subtract->graph, 1);
    assert_int_equal(subtract->input_count, 2);
    assert_string_equal(subtract->input_names[1], "right");
    assert_string_equal(subtract->inputs[1]->name, "b");
    assert_string_equal(subtract->output_names[0], "difference");
    fr_model_release(model);
}

static void an_unknown_operator_is_read_but_not_compiled(void) {
    fr_model *model = lone_model("custom");
    const fr_node *hook = fr_model_node(model, 1);
    assert_string_equal(hook->source_type, "Hook");
    assert_non_null(hook->unsupported);
    assert_true(hook->is_custom);
    fr_compiled_model *compiled = (fr_compiled_model *)model;
    assert_fails(fr_model_compile(model, NULL, &compiled, &failure), FR_ERROR_UNSUPPORTED, "Hook");
    assert_null(compiled);
    fr_model_release(model);
}

static void reshaping_makes_another_model(void) {
    fr_model *model = lone_model("affine");
    fr_model *reshaped = NULL;
    assert_ok(fr_model_reshape(model, 0, &SHAPE(FR_DYNAMIC, 3), 1, &reshaped, &failure));
    assert_shape(fr_model_signature(model, 0)->outputs[0]->shape, SHAPE(4));
    fr_model_release(model);
    assert_shape(fr_model_signature(reshaped, 0)->outputs[0]->shape, SHAPE(FR_DYNAMIC, 3));

    fr_compiled_model *compiled = NULL;
    assert_ok(fr_model_compile(reshaped, NULL, &compiled, &failure));
    fr_model_release(reshaped);
    fr_tensor input = FLOATS(1, 2, 3, 4, 5, 6);
    fr_tensor output = FLOATS(0, 0, 0, 0, 0, 0);
    input.shape = SHAPE(2, 3);
    assert_ok(fr_compiled_model_run(compiled, &input, 1, &output, 1, NULL, &failure));
    assert_elements(output, FLOATS(3, 5, 7, 9, 11, 13));
    input.shape = SHAPE(3, 2);
    assert_fails(fr_compiled_model_run(compiled, &input, 1, &output, 1, NULL, &failure),
                 FR_ERROR_SHAPE, "");
    fr_compiled_model_release(compiled);
}

static void reshaping_picks_a_signature_and_accumulates(void) {
    fr_model *model = lone_model("signatures");
    fr_model *once = NULL;
    fr_model *twice = NULL;
    fr_shape shapes[] = {SHAPE(5, 1), SHAPE(3)};
    assert_ok(fr_model_reshape(model, 1, shapes, 2, &once, &failure));
    assert_shape(fr_model_signature(once, 0)->outputs[0]->shape, SHAPE(4));
    assert_ok(fr_model_reshape(once, 0, &SHAPE(7), 1, &twice, &failure));
    fr_model_release(once);
    fr_model_release(model);
    assert_shape(fr_model_signature(twice, 0)->outputs[0]->shape, SHAPE(7));
    assert_shape(fr_model_signature(twice, 1)->outputs[0]->shape, SHAPE(5, 3));
    fr_model_release(twice);
}

static void reshaping_shares_the_weights(void) {
    fr_core *core = make_core(1);
    fr_model *model = read_model(core, "wide");
    size_t before = fr_core_memory(core);
    fr_model *reshaped = NULL;
    assert_ok(fr_model_reshape(model, 0, &SHAPE(3, 2048), 1, &reshaped, &failure));
    assert_in_range(fr_core_memory(core), before, before + before / 16);
    fr_model_release(model);
    fr_model_release(reshaped);
    fr_core_release(core);
}

static void shapes_that_do_not_fit_are_named(void) {
    fr_model *model = lone_model("divide");
    fr_model *reshaped = model;
    fr_shape shapes[] = {SHAPE(5), SHAPE(3)};
    assert_fails(fr_model_reshape(model, 0, shapes, 2, &reshaped, &failure), FR_ERROR_SHAPE, "[5]");
    assert_null(reshaped);
    shapes[0] = SHAPE(-2);
    assert_fails(fr_model_reshape(model, 0, shapes, 2, &reshaped, &failure), FR_ERROR_SHAPE, "-2");
    shapes[0].rank = 1000;
    assert_fails(fr_model_reshape(model, 0, shapes, 2, &reshaped, &failure), FR_ERROR_LIMIT,
                 "rank");
    fr_model_release(model);
}

static void a_file_that_cannot_be_read_is_named(void) {
    fr_core *core = make_core(1);
    struct path directory = make_temporary_directory();
    struct path file = join_path(directory.text, "notes.txt");
    fr_model *model = NULL;
    assert_fails(fr_model_read_file(core, file.text, &model, &failure), FR_ERROR_IO, "notes.txt");
    assert_fails(fr_model_read_file(core, directory.text, &model, &failure), FR_ERROR_IO,
                 directory.text);
    const char text[] = "This file is long enough to be a model, but it is none.";
    write_file(file.text, text, sizeof text);
    assert_fails(fr_model_read_file(core, file.text, &model, &failure), FR_ERROR_MODEL,
                 "notes.txt");

    char endless[5000] = {0};
    memset(endless, 'x', sizeof endless - 1);
    assert_fails(fr_model_read_file(core, endless, &model, &failure), FR_ERROR_IO, "");
    assert_true(strnlen(failure.message, sizeof failure.message) < sizeof failure.message);
    remove_tree(directory.text);
    fr_core_release(core);
}

/* The last bytes of a file are padding, which a reader need not miss. */
static void check_truncated(fr_status status, fr_model *model, size_t missing, uint64_t expected) {
    if (status != FR_OK) {
        assert_int_equal(status, FR_ERROR_MODEL);
        assert_true(*failure.message);
        assert_null(model);
        return;
    }
    assert_in_range(missing, 0, 15);
    fr_compiled_model *compiled = NULL;
    assert_ok(fr_model_compile(model, NULL, &compiled, &failure));
    assert_int_equal(call_seeded(compiled, 0), expected);
    fr_compiled_model_release(compiled);
    fr_model_release(model);
}

static void every_truncation_is_an_error(void) {
    struct test_allocator allocator = {0};
    fr_core *core = make_counted_core(1, &allocator);
    struct path directory = make_temporary_directory();
    struct path file = join_path(directory.text, "model");
    const char *names[] = {"tiny_int8", "stateful"};
    for (size_t i = 0; i < LENGTH(names); i++) {
        uint64_t expected = expected_digest(names[i], 0);
        size_t bytes;
        void *data = read_file(model_path(names[i]).text, &bytes);
        write_file(file.text, data, bytes);
        for (size_t missing = 0; missing <= bytes; missing++) {
            fr_model *model = NULL;
            struct guarded prefix = guarded_copy(data, bytes - missing, GUARD_AFTER);
            clear_failure();
            fr_status status =
                fr_model_read_memory(core, prefix.data, bytes - missing, &model, &failure);
            guarded_free(&prefix);
            check_truncated(status, model, missing, expected);

            assert_int_equal(truncate(file.text, (off_t)(bytes - missing)), 0);
            clear_failure();
            assert_int_equal(fr_model_read_file(core, file.text, &model, &failure), status);
            check_truncated(status, model, missing, expected);
        }
        free(data);
    }
    remove_tree(directory.text);
    fr_core_release(core);
    assert_int_equal(allocator.live_blocks, 0);
}

int main(int argc, char **argv) {
    static const struct child_test tests[] = {
        CHILD_TEST(a_model_describes_its_ports),
        CHILD_TEST(nodes_are_linked_in_the_order_that_they_run),
        CHILD_TEST(nodes_come_graph_by_graph),
        CHILD_TEST(a_convolution_has_its_quantization_and_arithmetic),
        CHILD_TEST(metadata_becomes_annotations),
        CHILD_TEST(signatures_have_their_own_names),
        CHILD_TEST(an_unknown_operator_is_read_but_not_compiled),
        CHILD_TEST(reshaping_makes_another_model),
        CHILD_TEST(reshaping_picks_a_signature_and_accumulates),
        CHILD_TEST(reshaping_shares_the_weights),
        CHILD_TEST(shapes_that_do_not_fit_are_named),
        CHILD_TEST(a_file_that_cannot_be_read_is_named),
        CHILD_TEST(every_truncation_is_an_error),
    };
    return run_child_tests(argc, argv, tests, LENGTH(tests));
}
