#include "model.h"

#include "kernel.h"
#include "tensor.h"

#include <stdlib.h>
#include <string.h>

const char *TfLiteVersion(void) {
    return "2.19.0+ferrule." FR_VERSION;
}

const char *TfLiteExtensionApisVersion(void) {
    return TfLiteVersion();
}

int TfLiteSchemaVersion(void) {
    return 3;
}

struct source {
    bool is_file;
    const void *data; /* or the path */
    size_t bytes;
};

static fr_status read_source(struct source source, fr_model **model, fr_error *error) {
    fr_core_options options = {.size = sizeof options, .threads = MOST_THREADS};
    fr_core *core = NULL;
    fr_status status = fr_core_create(&options, &core, error);
    if (status == FR_OK)
        status = source.is_file
                     ? fr_model_read_file(core, source.data, model, error)
                     : fr_model_read_memory(core, source.data, source.bytes, model, error);
    fr_core_release(core);
    return status;
}

static TfLiteModel *create_model(struct source source, struct reporter reporter) {
    TfLiteModel *model = calloc(1, sizeof *model);
    if (!model) {
        report(&reporter, "out of memory");
        return NULL;
    }
    fr_error error;
    if (report_status(&reporter, read_source(source, &model->original, &error), &error)) {
        free(model);
        return NULL;
    }
    while (fr_model_signature(model->original, model->signature_count))
        model->signature_count++;
    return model_retain(model);
}

TfLiteModel *TfLiteModelCreate(const void *data, size_t bytes) {
    return TfLiteModelCreateWithErrorReporter(data, bytes, NULL, NULL);
}

TfLiteModel *TfLiteModelCreateWithErrorReporter(const void *data, size_t bytes,
                                                TfLiteReporterFunction *reporter, void *user_data) {
    return create_model((struct source){false, data, bytes},
                        (struct reporter){reporter, user_data});
}

TfLiteModel *TfLiteModelCreateFromFile(const char *path) {
    return TfLiteModelCreateFromFileWithErrorReporter(path, NULL, NULL);
}

TfLiteModel *TfLiteModelCreateFromFileWithErrorReporter(const char *path,
                                                        TfLiteReporterFunction *reporter,
                                                        void *user_data) {
    return create_model((struct source){true, path, 0}, (struct reporter){reporter, user_data});
}

TfLiteModel *model_retain(const TfLiteModel *model) {
    TfLiteModel *retained = (TfLiteModel *)model;
    atomic_fetch_add(&retained->references, 1);
    return retained;
}

static void release_shaped(const TfLiteModel *model, fr_model *shaped) {
    if (shaped != model->original)
        fr_model_release(shaped);
}

static void free_variant(const TfLiteModel *model, struct variant *variant) {
    fr_compiled_model_release(variant->compiled);
    release_shaped(model, variant->model);
    free(variant);
}

void model_drop_variant(const TfLiteModel *model, struct variant *variant) {
    if (variant && !variant->is_shared)
        free_variant(model, variant);
}

void TfLiteModelDelete(TfLiteModel *model) {
    if (!model || atomic_fetch_sub(&model->references, 1) > 1)
        return;
    for (size_t slot = 0; slot < SHARED_VARIANTS && model->variants[slot]; slot++)
        free_variant(model, model->variants[slot]);
    fr_model_release(model->original);
    free(model);
}

static bool same_input_shapes(const fr_model *a, const fr_model *b) {
    const fr_signature *signature = NULL;
    for (size_t index = 0; (signature = fr_model_signature(a, index)); index++) {
        const fr_signature *other = fr_model_signature(b, index);
        for (size_t i = 0; i < signature->input_count; i++) {
            const fr_shape *shape = &signature->inputs[i]->shape;
            const fr_shape *other_shape = &other->inputs[i]->shape;
            if (!shape_fits(shape, other_shape) || !shape_fits(other_shape, shape))
                return false;
        }
    }
    return true;
}

static struct variant *find_variant(TfLiteModel *model, const fr_model *shaped) {
    for (size_t slot = 0; slot < SHARED_VARIANTS; slot++) {
        struct variant *variant = atomic_load(&model->variants[slot]);
        if (variant && same_input_shapes(variant->model, shaped))
            return variant;
    }
    return NULL;
}

/* Gives the variant to use: `fresh`, or an equal one that another thread has shared first. */
static struct variant *share_variant(TfLiteModel *model, struct variant *fresh) {
    fresh->is_shared = true;
    for (size_t slot = 0; slot < SHARED_VARIANTS; slot++) {
        struct variant *present = NULL;
        if (atomic_compare_exchange_strong(&model->variants[slot], &present, fresh))
            return fresh;
        if (same_input_shapes(present->model, fresh->model)) {
            free_variant(model, fresh);
            return present;
        }
    }
    fresh->is_shared = false;
    return fresh;
}

/* The model's own copy of a custom operator's name, which outlives every interpreter, or NULL. */
static const char *lasting_name(const TfLiteModel *model, const char *name) {
    const fr_node *node = NULL;
    for (size_t index = 0; (node = fr_model_node(model->original, index)); index++)
        if (node->unsupported && strcmp(node->source_type, name) == 0)
            return node->source_type;
    return NULL;
}

static TfLiteStatus compile(const TfLiteModel *model, const TfLiteInterpreterOptions *options,
                            struct variant *variant) {
    fr_custom_operator *operators = calloc(options->operator_count + 1, sizeof *operators);
    const fr_custom_operator **list =
        calloc(options->operator_count + 1, sizeof(const fr_custom_operator *));
    fr_compile_options chosen = {.size = sizeof chosen, .threads = 1, .custom_operators = list};
    fr_error error = {FR_ERROR_MEMORY, "out of memory"};
    fr_status status = FR_ERROR_MEMORY;
    if (operators && list) {
        for (size_t i = 0; i < options->operator_count; i++) {
            const struct registered *registered = &options->operators[i];
            const char *name = lasting_name(model, registered->name);
            if (name && options_operator(options, name) == registered) {
                operators[i] = kernel_operator(name);
                list[chosen.custom_operator_count++] = &operators[i];
            }
        }
        status = fr_model_compile(variant->model, &chosen, &variant->compiled, &error);
    }
    free(operators);
    free(list);
    return report_status(&options->reporter, status, &error);
}

TfLiteStatus model_variant(TfLiteModel *model, fr_model *shaped,
                           const TfLiteInterpreterOptions *options, struct variant **variant) {
    *variant = find_variant(model, shaped);
    struct variant *fresh = *variant ? NULL : malloc(sizeof *fresh);
    if (!fresh) {
        release_shaped(model, shaped);
        return *variant ? kTfLiteOk : REFUSE(&options->reporter, "out of memory");
    }
    *fresh = (struct variant){.model = shaped};
    TfLiteStatus status = compile(model, options, fresh);
    if (status == kTfLiteOk)
        *variant = share_variant(model, fresh);
    else
        free_variant(model, fresh);
    return status;
}
