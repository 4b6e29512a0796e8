/* The request behind an interpreter. It is replaced when an input outgrows the compiled shapes. */
#include "interpreter.h"

#include <stdlib.h>

void engine_free(TfLiteInterpreter *interpreter, struct engine *engine) {
    while (engine) {
        struct engine *retired = engine->retired;
        fr_request_release(engine->request);
        model_drop_variant(interpreter->model, engine->variant);
        free(engine);
        engine = retired;
    }
}

void engine_cancel(TfLiteInterpreter *interpreter) {
    atomic_fetch_add(&interpreter->cancellers, 1);
    const struct engine *engine = atomic_load(&interpreter->engine);
    if (engine)
        fr_request_cancel(engine->request);
    atomic_fetch_sub(&interpreter->cancellers, 1);
}

TfLiteStatus engine_select(TfLiteInterpreter *interpreter, const struct subgraph *subgraph) {
    struct engine *engine = interpreter->engine;
    if (engine->signature == subgraph->signature)
        return kTfLiteOk;
    fr_error error;
    fr_status status = fr_request_select(engine->request, subgraph->signature, &error);
    if (status == FR_OK)
        engine->signature = subgraph->signature;
    return report_status(REPORTER(interpreter), status, &error);
}

TfLiteStatus engine_set_threads(TfLiteInterpreter *interpreter, struct engine *engine) {
    int threads = options_threads(&interpreter->options);
    fr_error error;
    fr_status status = fr_request_set_threads(
        engine->request, threads < MOST_THREADS ? (size_t)threads : MOST_THREADS, &error);
    return report_status(REPORTER(interpreter), status, &error);
}

/* ---- Variables ------------------------------------------------------------------------------- */

static TfLiteStatus describe_variables(TfLiteInterpreter *interpreter,
                                       const fr_compiled_model *compiled) {
    struct inner_tensor *first = NULL;
    struct inner_tensor **end = &first;
    const fr_variable *variable = NULL;
    for (size_t index = 0; (variable = fr_compiled_model_variable(compiled, index)); index++) {
        if (variable->is_resource || variable->value->source_index < 0)
            continue;
        *end = describe_inner(interpreter, variable->value);
        if (!*end) {
            free_inner(first);
            return kTfLiteError;
        }
        (*end)->variable = index;
        (*end)->tensor.is_variable = true;
        (*end)->tensor.allocation_type = kTfLiteArenaRwPersistent;
        end = &(*end)->next;
    }
    interpreter->variables = first;
    return kTfLiteOk;
}

static void view_variables(TfLiteInterpreter *interpreter) {
    const struct engine *engine = interpreter->engine;
    for (struct inner_tensor *each = interpreter->variables; each; each = each->next) {
        fr_tensor view;
        bool is_there = fr_request_variable(engine->request, each->variable, &view, NULL) == FR_OK;
        each->tensor.data.data = is_there ? view.data : NULL;
        if (is_there)
            tensor_set_shape(&each->tensor, &view.shape);
    }
}

TfLiteStatus engine_reset_variables(TfLiteInterpreter *interpreter) {
    const struct engine *engine = interpreter->engine;
    fr_error error;
    fr_status status = FR_OK;
    for (struct inner_tensor *each = interpreter->variables; each && !status; each = each->next)
        status = fr_request_reset_variable(engine->request, each->variable, &error);
    view_variables(interpreter);
    return report_status(REPORTER(interpreter), status, &error);
}

static fr_status carry_variables(const struct engine *from, struct engine *to, fr_error *error) {
    fr_status status = FR_OK;
    for (size_t i = 0; !status && fr_compiled_model_variable(from->variant->compiled, i); i++) {
        fr_tensor view;
        status = fr_request_variable(from->request, i, &view, error);
        if (status == FR_OK)
            status = fr_request_set_variable(to->request, i, &view, error);
    }
    return status;
}

/* ---- Replacement ----------------------------------------------------------------------------- */

/* A dimension that the host has changed once becomes dynamic, so that further sizes need no further
 * compilation and interpreters with different sizes share one. */
static fr_shape widen(const fr_shape *pattern, fr_shape shape) {
    if (shape_fits(&shape, pattern))
        return *pattern;
    for (int axis = 0; shape.rank == pattern->rank && axis < shape.rank; axis++)
        if (shape.dims[axis] != pattern->dims[axis])
            shape.dims[axis] = FR_DYNAMIC;
    return shape;
}

static bool takes_inputs(const fr_model *model, const struct subgraph *subgraph) {
    const fr_signature *signature = fr_model_signature(model, subgraph->signature);
    for (size_t i = 0; i < subgraph->input_count; i++) {
        fr_shape shape = tensor_shape(&subgraph->ports[i].tensor);
        if (!shape_fits(&shape, &signature->inputs[i]->shape))
            return false;
    }
    return true;
}

static TfLiteStatus widen_model(TfLiteInterpreter *interpreter, const struct subgraph *subgraph,
                                fr_model **model) {
    const fr_signature *signature = fr_model_signature(*model, subgraph->signature);
    fr_shape *shapes = calloc(subgraph->input_count + 1, sizeof *shapes);
    if (!shapes)
        return REFUSE(REPORTER(interpreter), "out of memory");
    for (size_t i = 0; i < subgraph->input_count; i++)
        shapes[i] = widen(&signature->inputs[i]->shape, tensor_shape(&subgraph->ports[i].tensor));
    fr_error error;
    fr_status status =
        fr_model_reshape(*model, subgraph->signature, shapes, subgraph->input_count, model, &error);
    free(shapes);
    return report_status(REPORTER(interpreter), status, &error);
}

static TfLiteStatus start_engine(TfLiteInterpreter *interpreter, const struct subgraph *subgraph,
                                 fr_model *model, struct engine *engine) {
    if (!takes_inputs(model, subgraph))
        TF_LITE_ENSURE_STATUS(widen_model(interpreter, subgraph, &model));
    TF_LITE_ENSURE_STATUS(
        model_variant(interpreter->model, model, &interpreter->options, &engine->variant));
    const struct engine *old = interpreter->engine;
    fr_error error;
    fr_status status = fr_request_create(engine->variant->compiled, &engine->request, &error);
    if (status == FR_OK)
        status = fr_request_set_user_data(engine->request, &interpreter->options, &error);
    if (status == FR_OK && old)
        status = carry_variables(old, engine, &error);
    TF_LITE_ENSURE_STATUS(report_status(REPORTER(interpreter), status, &error));
    TF_LITE_ENSURE_STATUS(engine_set_threads(interpreter, engine));
    return old ? kTfLiteOk : describe_variables(interpreter, engine->variant->compiled);
}

static void replace_engine(TfLiteInterpreter *interpreter, struct engine *engine) {
    engine->retired = atomic_exchange(&interpreter->engine, engine);
    /* Waiting for a canceller could last for ever in a forked child. */
    if (atomic_load(&interpreter->cancellers) == 0) {
        engine_free(interpreter, engine->retired);
        engine->retired = NULL;
    }
    for (size_t index = 0; index < interpreter->model->signature_count; index++) {
        struct subgraph *subgraph = &interpreter->subgraphs[index];
        for (size_t i = 0; i < subgraph->input_count + subgraph->output_count; i++)
            subgraph->ports[i].bound = NULL;
    }
    view_variables(interpreter);
}

TfLiteStatus engine_fit(TfLiteInterpreter *interpreter, const struct subgraph *subgraph) {
    const struct engine *old = interpreter->engine;
    fr_model *model = old ? old->variant->model : interpreter->model->original;
    if (old && takes_inputs(model, subgraph))
        return kTfLiteOk;
    struct engine *engine = calloc(1, sizeof *engine);
    if (!engine)
        return REFUSE(REPORTER(interpreter), "out of memory");
    TfLiteStatus status = start_engine(interpreter, subgraph, model, engine);
    if (status == kTfLiteOk)
        replace_engine(interpreter, engine);
    else
        engine_free(interpreter, engine);
    return status;
}
