/* What Ferrule's library and TensorFlow Lite's both do. The models are those of make_models.py. */
#include "client.h"

static void tensors_are_described_before_allocation(void **state) {
    (void)state;
    assert_int_equal(TfLiteSchemaVersion(), 3);
    assert_memory_equal(TfLiteVersion(), "2.", 2);
    TfLiteInterpreter *interpreter = open_with("dynamic", make_options(1));
    assert_int_equal(TfLiteInterpreterGetInputTensorCount(interpreter), 1);
    assert_int_equal(TfLiteInterpreterGetOutputTensorCount(interpreter), 1);
    const TfLiteTensor *tensors[] = {input(interpreter), output(interpreter)};
    for (size_t i = 0; i < LENGTH(tensors); i++) {
        assert_string_equal(TfLiteTensorName(tensors[i]), i ? "y" : "x");
        assert_string_equal(TfLiteTypeGetName(TfLiteTensorType(tensors[i])), "FLOAT32");
        assert_dims(tensors[i], INTS(1, 4));
        assert_true(TfLiteIntArrayEqualsArray(tensors[i]->dims_signature, 2, (int[]){-1, -1}));
        assert_int_equal(TfLiteTensorByteSize(tensors[i]), 16);
        assert_int_equal(tensors[i]->allocation_type, kTfLiteArenaRw);
        assert_int_equal(tensors[i]->quantization.type, kTfLiteNoQuantization);
        assert_int_equal(tensors[i]->buffer_handle, kTfLiteNullBufferHandle);
        assert_null(TfLiteTensorData(tensors[i]));
    }
    assert_refused(TfLiteInterpreterInvoke(interpreter));
    assert_reported("");
    TfLiteInterpreterDelete(interpreter);
}

static void a_model_runs_from_memory_without_options(void **state) {
    (void)state;
    size_t bytes = 0;
    void *file = read_file(model_path("affine").text, &bytes);
    TfLiteModel *model = TfLiteModelCreate(file, bytes);
    TfLiteInterpreter *interpreter = TfLiteInterpreterCreate(model, NULL);
    assert_done(TfLiteInterpreterAllocateTensors(interpreter));
    const void *data[] = {input(interpreter)->data.data, output(interpreter)->data.data};
    run_on(interpreter, REALS(1, 2, 3, 4));

    assert_done(TfLiteInterpreterResizeInputTensor(interpreter, 0, INTS(4)));
    assert_done(TfLiteInterpreterInvoke(interpreter));
    assert_done(TfLiteInterpreterAllocateTensors(interpreter));
    assert_holds(input(interpreter), REALS(1, 2, 3, 4));
    assert_holds(output(interpreter), REALS(3, 5, 7, 9));
    assert_ptr_equal(TfLiteTensorData(input(interpreter)), data[0]);
    assert_ptr_equal(TfLiteTensorData(output(interpreter)), data[1]);

    float five[5] = {0};
    assert_refused(TfLiteTensorCopyFromBuffer(input(interpreter), five, sizeof five));
    assert_refused(TfLiteTensorCopyToBuffer(output(interpreter), five, sizeof(float)));
    assert_refused(TfLiteInterpreterCancel(interpreter));
    TfLiteInterpreterDelete(interpreter);
    TfLiteModelDelete(model);
    free(file);
}

static void what_is_no_model_is_refused(void **state) {
    (void)state;
    const char text[] = "This is a sentence, and no model at all.";
    assert_null(TfLiteModelCreateWithErrorReporter(text, sizeof text, record_message, NULL));
    assert_reported("");
    assert_null(TfLiteModelCreateFromFileWithErrorReporter(model_path("absent 100%s").text,
                                                           record_message, NULL));
    assert_reported("absent 100%s");
    assert_null(TfLiteInterpreterCreate(NULL, NULL));
    TfLiteModelDelete(NULL);
    TfLiteInterpreterOptionsDelete(NULL);
    TfLiteInterpreterDelete(NULL);
    TfLiteSignatureRunnerDelete(NULL);
}

static void tensors_go_by_their_index(void **state) {
    (void)state;
    TfLiteInterpreter *interpreter = open_ready("affine");
    assert_int_equal(TfLiteInterpreterInputTensorIndices(interpreter)[0], 0);
    assert_int_equal(TfLiteInterpreterOutputTensorIndices(interpreter)[0], 4);
    assert_int_equal(TfLiteInterpreterGetInputTensorIndex(interpreter, 0), 0);
    assert_int_equal(TfLiteInterpreterGetOutputTensorIndex(interpreter, 0), 4);
    assert_ptr_equal(TfLiteInterpreterGetTensor(interpreter, 0), input(interpreter));
    assert_ptr_equal(TfLiteInterpreterGetTensor(interpreter, 4), output(interpreter));
    const TfLiteTensor *factor = TfLiteInterpreterGetTensor(interpreter, 1);
    assert_int_equal(factor->allocation_type, kTfLiteMmapRo);
    assert_holds(factor, REALS(2));
    assert_string_equal(TfLiteTensorName(TfLiteInterpreterGetTensor(interpreter, 2)), "t2");
    assert_ptr_equal(TfLiteInterpreterGetTensor(interpreter, 1), factor);
    assert_null(TfLiteInterpreterGetTensor(interpreter, 99));
    TfLiteInterpreterDelete(interpreter);
}

static void quantisation_is_in_the_struct(void **state) {
    (void)state;
    TfLiteInterpreter *interpreter = open_with("tiny_int8", NULL);
    TfLiteQuantizationParams params = TfLiteTensorQuantizationParams(input(interpreter));
    assert_int_equal(input(interpreter)->type, kTfLiteInt8);
    assert_true(params.scale == 1.0F / 32 && params.zero_point == -8);
    const TfLiteAffineQuantization *affine = input(interpreter)->quantization.params;
    assert_true(affine->scale->size == 1 && affine->scale->data[0] == params.scale);
    assert_true(TfLiteIntArrayEqualsArray(affine->zero_point, 1, &params.zero_point));

    const TfLiteTensor *weights = TfLiteInterpreterGetTensor(interpreter, 1);
    assert_dims(weights, INTS(4, 3, 3, 3));
    assert_int_equal(weights->quantization.type, kTfLiteAffineQuantization);
    affine = weights->quantization.params;
    assert_true(affine->scale->size == 4 && affine->quantized_dimension == 0);
    assert_true(weights->params.scale == 0);
    TfLiteInterpreterDelete(interpreter);
}

static void a_static_input_takes_any_shape(void **state) {
    (void)state;
    TfLiteInterpreter *interpreter = open_ready("affine");
    const TfLiteTensor *x = input(interpreter);
    const TfLiteTensor *y = output(interpreter);
    assert_done(TfLiteInterpreterResizeInputTensor(interpreter, 0, INTS(2)));
    assert_dims(x, INTS(2));
    assert_int_equal(x->bytes, 8);
    assert_refused(TfLiteInterpreterInvoke(interpreter));
    assert_done(TfLiteInterpreterAllocateTensors(interpreter));
    assert_dims(y, INTS(2));
    run_on(interpreter, REALS(1, 2));
    assert_holds(y, REALS(3, 5));

    resize(interpreter, INTS(3, 1, 2));
    assert_dims(y, INTS(3, 1, 2));
    run_on(interpreter, REALS(1, 2, 3, 4, 5, 6));
    assert_holds(y, REALS(3, 5, 7, 9, 11, 13));
    assert_true(input(interpreter) == x && output(interpreter) == y);
    TfLiteInterpreterDelete(interpreter);
}

static void shapes_that_clash_show_on_allocation(void **state) {
    (void)state;
    TfLiteInterpreter *interpreter = open_with("divide", make_options(1));
    assert_done(TfLiteInterpreterResizeInputTensor(interpreter, 0, INTS(3)));
    assert_int_not_equal(TfLiteInterpreterAllocateTensors(interpreter), kTfLiteOk);
    assert_reported("");
    assert_refused(TfLiteInterpreterInvoke(interpreter));
    assert_done(TfLiteInterpreterResizeInputTensor(interpreter, 1, INTS(3)));
    assert_done(TfLiteInterpreterAllocateTensors(interpreter));
    put(TfLiteInterpreterGetInputTensor(interpreter, 1), REALS(1, 2, 4));
    run_on(interpreter, REALS(8, 8, 8));
    assert_holds(output(interpreter), REALS(8, 4, 2));
    TfLiteInterpreterDelete(interpreter);
}

static void an_output_takes_its_shape_from_the_data(void **state) {
    (void)state;
    TfLiteInterpreter *interpreter = open_ready("where");
    const TfLiteTensor *positions = output(interpreter);
    assert_int_equal(positions->allocation_type, kTfLiteDynamic);
    run_on(interpreter, REALS(1, -1, 1, 1));
    assert_dims(positions, INTS(3, 1));
    assert_memory_equal(positions->data.i64, ((int64_t[]){0, 2, 3}), 24);
    run_on(interpreter, REALS(0, 0, 0, 0));
    assert_dims(positions, INTS(0, 1));
    assert_int_equal(positions->bytes, 0);
    TfLiteInterpreterDelete(interpreter);
}

static void outputs_may_be_inputs_constants_or_repeats(void **state) {
    (void)state;
    TfLiteInterpreter *interpreter = open_ready("odd_outputs");
    run_on(interpreter, REALS(5, 6, 7, 8));
    assert_holds(output(interpreter), REALS(5, 6, 7, 8));
    assert_holds(TfLiteInterpreterGetOutputTensor(interpreter, 1), REALS(1, 2, 3, 4));
    for (int position = 2; position < 5; position++)
        assert_holds(TfLiteInterpreterGetOutputTensor(interpreter, position),
                     REALS(-5, -6, -7, -8));
    TfLiteInterpreterDelete(interpreter);
}

static void signatures_go_by_name(void **state) {
    (void)state;
    TfLiteInterpreter *interpreter = open_with("signatures", make_options(1));
    assert_int_equal(TfLiteInterpreterGetSignatureCount(interpreter), 2);
    assert_string_equal(TfLiteInterpreterGetSignatureKey(interpreter, 0), "affine");
    assert_string_equal(TfLiteInterpreterGetSignatureKey(interpreter, 1), "subtract");
    assert_null(TfLiteInterpreterGetSignatureKey(interpreter, 2));
    assert_null(TfLiteInterpreterGetSignatureRunner(interpreter, "multiply"));

    TfLiteSignatureRunner *affine = TfLiteInterpreterGetSignatureRunner(interpreter, "affine");
    TfLiteSignatureRunner *subtract = TfLiteInterpreterGetSignatureRunner(interpreter, "subtract");
    assert_ptr_equal(TfLiteSignatureRunnerGetInputTensor(affine, "in"), input(interpreter));
    assert_int_equal(TfLiteSignatureRunnerGetInputCount(subtract), 2);
    assert_int_equal(TfLiteSignatureRunnerGetOutputCount(subtract), 1);
    assert_string_equal(TfLiteSignatureRunnerGetInputName(subtract, 1), "right");
    assert_string_equal(TfLiteSignatureRunnerGetOutputName(subtract, 0), "difference");
    assert_null(TfLiteSignatureRunnerGetInputName(subtract, 2));
    assert_null(TfLiteSignatureRunnerGetInputTensor(subtract, "in"));
    assert_refused(TfLiteSignatureRunnerResizeInputTensor(subtract, "left", INTS(5)));
    assert_refused(TfLiteSignatureRunnerInvoke(subtract));

    assert_done(TfLiteSignatureRunnerAllocateTensors(subtract));
    put(TfLiteSignatureRunnerGetInputTensor(subtract, "left"), REALS(9, 9, 9, 9));
    put(TfLiteSignatureRunnerGetInputTensor(subtract, "right"), REALS(1, 2, 3, 4));
    resize(interpreter, INTS(2)); /* one graph's resize leaves the other's tensors as they are */
    put(input(interpreter), REALS(1, 2));
    assert_done(TfLiteSignatureRunnerInvoke(subtract));
    assert_done(TfLiteSignatureRunnerInvoke(affine));
    assert_holds(TfLiteSignatureRunnerGetOutputTensor(subtract, "difference"), REALS(8, 7, 6, 5));
    assert_holds(TfLiteSignatureRunnerGetOutputTensor(affine, "out"), REALS(3, 5));
    TfLiteSignatureRunnerDelete(affine);
    TfLiteSignatureRunnerDelete(subtract);
    TfLiteInterpreterDelete(interpreter);
}

static void variable_tensors_persist_until_reset(void **state) {
    (void)state;
    TfLiteInterpreter *interpreter = open_with("recurrent", make_options(1));
    assert_int_equal(TfLiteInterpreterGetVariableTensorCount(interpreter), 1);
    TfLiteTensor *variable = TfLiteInterpreterGetVariableTensor(interpreter, 0);
    assert_true(variable->is_variable);
    assert_int_equal(variable->allocation_type, kTfLiteArenaRwPersistent);
    assert_done(TfLiteInterpreterAllocateTensors(interpreter));
    run_on(interpreter, REALS(1, 2, 3, 4));
    assert_done(TfLiteInterpreterAllocateTensors(interpreter));
    run_on(interpreter, REALS(1, 1, 1, 1));
    assert_holds(variable, REALS(2, 3, 4, 5));

    put(variable, REALS(10, 20, 30, 40));
    run_on(interpreter, REALS(1, 1, 1, 1));
    assert_holds(output(interpreter), REALS(11, 21, 31, 41));

    assert_done(TfLiteInterpreterResetVariableTensors(interpreter));
    run_on(interpreter, REALS(1, 1, 1, 1));
    assert_holds(output(interpreter), REALS(1, 1, 1, 1));

    assert_done(TfLiteInterpreterResizeInputTensor(interpreter, 0, INTS(2, 4)));
    resize(interpreter, INTS(1, 4));
    assert_holds(variable, REALS(0, 0, 0, 0));
    TfLiteInterpreterDelete(interpreter);
}

static void resource_variables_outlast_resets_and_resizes(void **state) {
    (void)state;
    TfLiteInterpreter *interpreter = open_ready("stateful");
    assert_int_equal(TfLiteInterpreterGetVariableTensorCount(interpreter), 0);
    run_on(interpreter, REALS(1, 2, 3, 4));
    assert_done(TfLiteInterpreterResetVariableTensors(interpreter));
    resize(interpreter, INTS(1));
    run_on(interpreter, REALS(5));
    assert_holds(output(interpreter), REALS(16, 17, 18, 19));
    TfLiteInterpreterDelete(interpreter);
}

static void runs_use_the_hosts_buffers(void **state) {
    (void)state;
    _Alignas(64) float x[32] = {1, 2, 3, 4};
    _Alignas(64) float y[4];
    TfLiteInterpreter *interpreter = open_with("affine", make_options(1));
    TfLiteCustomAllocation source = {x + 1, 64};
    assert_refused(TfLiteInterpreterSetCustomAllocationForTensor(interpreter, 0, &source, 0));
    assert_done(TfLiteInterpreterSetCustomAllocationForTensor(
        interpreter, 0, &source, kTfLiteCustomAllocationFlagsSkipAlignCheck));
    TfLiteCustomAllocation result = {y, sizeof y};
    assert_done(TfLiteInterpreterSetCustomAllocationForTensor(interpreter, 4, &result, 0));
    assert_done(TfLiteInterpreterAllocateTensors(interpreter));
    assert_int_equal(input(interpreter)->allocation_type, kTfLiteCustom);
    assert_done(TfLiteInterpreterInvoke(interpreter));
    assert_memory_equal(y, ((float[]){5, 7, 9, 1}), sizeof y);

    source.data = x;
    assert_done(TfLiteInterpreterSetCustomAllocationForTensor(interpreter, 0, &source, 0));
    assert_done(TfLiteInterpreterInvoke(interpreter));
    assert_memory_equal(y, ((float[]){3, 5, 7, 9}), sizeof y);

    assert_done(TfLiteInterpreterResizeInputTensor(interpreter, 0, INTS(5)));
    assert_int_not_equal(TfLiteInterpreterAllocateTensors(interpreter), kTfLiteOk);
    TfLiteInterpreterDelete(interpreter);
}

static void a_run_can_be_cancelled(void **state) {
    (void)state;
    TfLiteInterpreter *interpreter = open_ready("loop");
    assert_int_not_equal(run_until_cancelled(interpreter), kTfLiteOk);
    assert_done(TfLiteInterpreterCancel(interpreter));
    run_on(interpreter, REALS(3));
    assert_holds(output(interpreter), REALS(3));
    TfLiteInterpreterDelete(interpreter);
}

static void the_xnnpack_delegate_is_accepted(void **state) {
    (void)state;
    TfLiteXNNPackDelegateOptions chosen = TfLiteXNNPackDelegateOptionsDefault();
    assert_int_equal(chosen.num_threads, 0);
    chosen.num_threads = 2;
    TfLiteDelegate *delegate = TfLiteXNNPackDelegateCreate(&chosen);
    assert_int_equal(TfLiteXNNPackDelegateGetOptions(delegate)->num_threads, 2);
    TfLiteInterpreterOptions *options = make_options(1);
    TfLiteInterpreterOptionsAddDelegate(options, delegate);
    TfLiteInterpreter *interpreter = open_with("affine", TfLiteInterpreterOptionsCopy(options));
    TfLiteInterpreterOptionsDelete(options);
    assert_done(TfLiteInterpreterAllocateTensors(interpreter));
    run_on(interpreter, REALS(1, 2, 3, 4));
    assert_holds(output(interpreter), REALS(3, 5, 7, 9));
    TfLiteInterpreterDelete(interpreter);
    TfLiteXNNPackDelegateDelete(delegate);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tensors_are_described_before_allocation),
        cmocka_unit_test(a_model_runs_from_memory_without_options),
        cmocka_unit_test(what_is_no_model_is_refused),
        cmocka_unit_test(tensors_go_by_their_index),
        cmocka_unit_test(quantisation_is_in_the_struct),
        cmocka_unit_test(a_static_input_takes_any_shape),
        cmocka_unit_test(shapes_that_clash_show_on_allocation),
        cmocka_unit_test(an_output_takes_its_shape_from_the_data),
        cmocka_unit_test(outputs_may_be_inputs_constants_or_repeats),
        cmocka_unit_test(signatures_go_by_name),
        cmocka_unit_test(variable_tensors_persist_until_reset),
        cmocka_unit_test(resource_variables_outlast_resets_and_resizes),
        cmocka_unit_test(runs_use_the_hosts_buffers),
        cmocka_unit_test(a_run_can_be_cancelled),
        cmocka_unit_test(the_xnnpack_delegate_is_accepted),
    };
    print_message("Library version %s\n", TfLiteVersion());
    return cmocka_run_group_tests(tests, NULL, NULL) + run_operator_tests();
}
