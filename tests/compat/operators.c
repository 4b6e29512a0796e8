/* Custom operators, in the models "custom", which is Hook(2 x) + 1, and "custom_ports". */
#include "client.h"

#include <string.h>

static struct { int inits, frees, prepares; } calls;

static TfLiteTensor *operand(TfLiteContext *context, const TfLiteIntArray *indices, int position) {
    return &context->tensors[indices->data[position]];
}

static TfLiteIntArray *vector_of(int length) {
    TfLiteIntArray *dims = TfLiteIntArrayCreate(1);
    dims->data[0] = length;
    return dims;
}

static TfLiteInterpreter *open_hooked(const char *name, TfLiteRegistration registration) {
    TfLiteInterpreterOptions *options = make_options(1);
    TfLiteInterpreterOptionsAddCustomOp(options, "Hook", &registration, 1, 1);
    return open_with(name, options);
}

/* Mirror gives its input and then that backwards, by way of a temporary tensor. */
static void *init_mirror(TfLiteContext *context, const char *options, size_t length) {
    assert_int_equal(length, 3);
    assert_memory_equal(options, "abc", 3);
    calls.inits++;
    int *temporary = malloc(sizeof *temporary);
    assert_done(context->AddTensors(context, 1, temporary));
    return temporary;
}

static void free_mirror(TfLiteContext *context, void *temporary) {
    (void)context;
    calls.frees++;
    free(temporary);
}

static TfLiteStatus prepare_mirror(TfLiteContext *context, TfLiteNode *node) {
    calls.prepares++;
    const TfLiteTensor *x = operand(context, node->inputs, 0);
    TF_LITE_ENSURE_MSG(context, x->dims->data[0] < 7, "%d is 100%% too long", x->dims->data[0]);
    TfLiteIntArrayFree(node->temporaries);
    node->temporaries = vector_of(*(int *)node->user_data);
    TfLiteTensor *backwards = operand(context, node->temporaries, 0);
    backwards->type = kTfLiteFloat32;
    backwards->allocation_type = kTfLiteArenaRw;
    TF_LITE_ENSURE_STATUS(context->ResizeTensor(context, backwards, TfLiteIntArrayCopy(x->dims)));
    return context->ResizeTensor(context, operand(context, node->outputs, 0),
                                 vector_of(2 * x->dims->data[0]));
}

static TfLiteStatus invoke_mirror(TfLiteContext *context, TfLiteNode *node) {
    const TfLiteTensor *x = operand(context, node->inputs, 0);
    TF_LITE_ENSURE_MSG(context, x->data.f[0] >= 0, "the first element is negative");
    float *backwards = operand(context, node->temporaries, 0)->data.f;
    float *y = operand(context, node->outputs, 0)->data.f;
    int count = x->dims->data[0];
    for (int i = 0; i < count; i++)
        backwards[i] = x->data.f[count - 1 - i];
    memcpy(y, x->data.f, x->bytes);
    memcpy(y + count, backwards, x->bytes);
    return kTfLiteOk;
}

static TfLiteInterpreter *open_mirror(void) {
    return open_hooked("custom", (TfLiteRegistration){.init = init_mirror,
                                                      .free = free_mirror,
                                                      .prepare = prepare_mirror,
                                                      .invoke = invoke_mirror});
}

static void an_operator_is_prepared_on_allocation(void **state) {
    (void)state;
    memset(&calls, 0, sizeof calls);
    TfLiteInterpreter *interpreter = open_mirror();
    assert_done(TfLiteInterpreterAllocateTensors(interpreter));
    assert_dims(output(interpreter), INTS(8));
    int prepares = calls.prepares;
    run_on(interpreter, REALS(0, 0, 0, 0));
    run_on(interpreter, REALS(1, 2, 3, 4));
    assert_holds(output(interpreter), REALS(3, 5, 7, 9, 9, 7, 5, 3));
    assert_int_equal(calls.prepares, prepares);

    resize(interpreter, INTS(2));
    assert_dims(output(interpreter), INTS(4));
    run_on(interpreter, REALS(1, 2));
    assert_holds(output(interpreter), REALS(3, 5, 5, 3));
    TfLiteInterpreterDelete(interpreter);
    assert_true(calls.inits == 1 && calls.frees == 1);
}

static void an_operators_failures_reach_the_reporter(void **state) {
    (void)state;
    TfLiteInterpreter *interpreter = open_mirror();
    assert_done(TfLiteInterpreterResizeInputTensor(interpreter, 0, INTS(7)));
    assert_int_not_equal(TfLiteInterpreterAllocateTensors(interpreter), kTfLiteOk);
    assert_reported("7 is 100% too long");
    resize(interpreter, INTS(1));
    put(input(interpreter), REALS(-1));
    assert_refused(TfLiteInterpreterInvoke(interpreter));
    assert_reported("the first element is negative");
    run_on(interpreter, REALS(1));
    assert_holds(output(interpreter), REALS(3, 3));
    TfLiteInterpreterDelete(interpreter);
}

static void a_missing_operator_fails_allocation(void **state) {
    (void)state;
    TfLiteInterpreter *interpreter = open_with("custom", make_options(1));
    assert_int_equal(TfLiteInterpreterAllocateTensors(interpreter), kTfLiteUnresolvedOps);
    assert_reported("Hook");
    TfLiteInterpreterDelete(interpreter);
}

static TfLiteStatus prepare_ports(TfLiteContext *context, TfLiteNode *node) {
    assert_true(node->inputs->size == 3 && node->outputs->size == 2);
    assert_int_equal(node->inputs->data[1], kTfLiteOptionalTensor);
    const TfLiteTensor *x = operand(context, node->inputs, 0);
    const TfLiteTensor *y = operand(context, node->outputs, 0);
    assert_true(x->type == kTfLiteInt8 && x->params.scale == 0.5F && x->params.zero_point == -3);
    assert_true(y->type == kTfLiteInt8 && y->params.scale == 0.25F && y->params.zero_point == 5);
    assert_int_not_equal(x->allocation_type, kTfLiteMmapRo);
    const TfLiteTensor *constant = operand(context, node->inputs, 2);
    assert_int_equal(constant->allocation_type, kTfLiteMmapRo);
    assert_holds(constant, REALS(7));
    return kTfLiteOk;
}

static TfLiteStatus invoke_ports(TfLiteContext *context, TfLiteNode *node) {
    memset(operand(context, node->outputs, 0)->data.int8, 9, 4);
    return TfLiteTensorCopyFromBuffer(operand(context, node->outputs, 1), (int32_t[]){-1, 1}, 8);
}

static void an_operator_sees_its_operands(void **state) {
    (void)state;
    TfLiteInterpreter *interpreter = open_hooked(
        "custom_ports", (TfLiteRegistration){.prepare = prepare_ports, .invoke = invoke_ports});
    assert_done(TfLiteInterpreterAllocateTensors(interpreter));
    assert_done(TfLiteInterpreterInvoke(interpreter));
    assert_memory_equal(output(interpreter)->data.int8, "\t\t\t\t", 4);
    assert_memory_equal(TfLiteInterpreterGetOutputTensor(interpreter, 1)->data.i32,
                        ((int32_t[]){-1, 1}), 8);
    TfLiteInterpreterDelete(interpreter);
}

/* Above keeps the elements that are above its user data, so its output is dynamic. */
static void *init_above(void *user_data, TfLiteOpaqueContext *context, const char *options,
                        size_t length) {
    (void)context;
    assert_memory_equal(options, "abc", length);
    return user_data;
}

static TfLiteStatus prepare_above(TfLiteOpaqueContext *context, TfLiteOpaqueNode *node) {
    TF_LITE_OPAQUE_ENSURE_EQ(context, TfLiteOpaqueNodeNumberOfInputs(node), 1);
    TF_LITE_OPAQUE_ENSURE_EQ(context, TfLiteOpaqueNodeNumberOfOutputs(node), 1);
    TfLiteOpaqueTensorSetAllocationTypeToDynamic(TfLiteOpaqueNodeGetOutput(context, node, 0));
    return kTfLiteOk;
}

static TfLiteStatus invoke_above(void *user_data, TfLiteOpaqueContext *context,
                                 TfLiteOpaqueNode *node) {
    assert_ptr_equal(TfLiteOpaqueNodeGetUserData(node), user_data);
    const TfLiteOpaqueTensor *x = TfLiteOpaqueNodeGetInput(context, node, 0);
    float values[4];
    TF_LITE_ENSURE_STATUS(TfLiteOpaqueTensorCopyToBuffer(x, values, sizeof values));
    int kept = 0;
    for (size_t i = 0; i < LENGTH(values); i++)
        if (values[i] > *(float *)user_data)
            values[kept++] = values[i];
    TfLiteOpaqueTensor *y = TfLiteOpaqueNodeGetOutput(context, node, 0);
    TF_LITE_ENSURE_STATUS(TfLiteOpaqueContextResizeTensor(context, y, vector_of(kept)));
    return TfLiteOpaqueTensorCopyFromBuffer(y, values, TfLiteOpaqueTensorByteSize(y));
}

static void interpreters_of_one_model_have_their_own_operators(void **state) {
    (void)state;
    TfLiteModel *model = load_model("custom");
    float bounds[] = {3, 7};
    TfLiteOperator *operators[2];
    TfLiteInterpreter *interpreters[2];
    for (size_t i = 0; i < LENGTH(bounds); i++) {
        operators[i] = TfLiteOperatorCreateWithData(kTfLiteBuiltinCustom, "Hook", 1, &bounds[i]);
        assert_done(TfLiteOperatorSetInitWithData(operators[i], init_above));
        TfLiteOperatorSetPrepare(operators[i], prepare_above);
        assert_done(TfLiteOperatorSetInvokeWithData(operators[i], invoke_above));
        TfLiteInterpreterOptions *options = make_options(1);
        TfLiteInterpreterOptionsAddOperator(options, operators[i]);
        interpreters[i] = TfLiteInterpreterCreate(model, options);
        TfLiteInterpreterOptionsDelete(options);
        assert_done(TfLiteInterpreterAllocateTensors(interpreters[i]));
        run_on(interpreters[i], REALS(1, 2, 3, 4));
    }
    assert_holds(output(interpreters[0]), REALS(5, 7, 9));
    assert_holds(output(interpreters[1]), REALS(9));
    run_on(interpreters[1], REALS(5, 1, 6, 7));
    assert_holds(output(interpreters[1]), REALS(11, 13, 15));
    for (size_t i = 0; i < LENGTH(bounds); i++) {
        TfLiteInterpreterDelete(interpreters[i]);
        TfLiteOperatorDelete(operators[i]);
    }
    TfLiteModelDelete(model);
}

int run_operator_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_operator_is_prepared_on_allocation),
        cmocka_unit_test(an_operators_failures_reach_the_reporter),
        cmocka_unit_test(a_missing_operator_fails_allocation),
        cmocka_unit_test(an_operator_sees_its_operands),
        cmocka_unit_test(interpreters_of_one_model_have_their_own_operators),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
