/* Finds the translation of an operator code. */
#include "base/sizes.h"
#include "formats/tflite/builtin_names.h"
#include "formats/tflite/translate.h"

#include <inttypes.h>
#include <string.h>

extern const struct builtin_family tflite_arrays;
extern const struct builtin_family tflite_audio;
extern const struct builtin_family tflite_control;
extern const struct builtin_family tflite_detection;
extern const struct builtin_family tflite_mediapipe;
extern const struct builtin_family tflite_recurrent;
extern const struct builtin_family tflite_elementwise;
extern const struct builtin_family tflite_indexing;
extern const struct builtin_family tflite_linear;
extern const struct builtin_family tflite_lookups;
extern const struct builtin_family tflite_movement;
extern const struct builtin_family tflite_normalization;
extern const struct builtin_family tflite_spatial;

static const struct builtin_family *const families[] = {
    &tflite_arrays,    &tflite_audio,     &tflite_control,     &tflite_detection,
    &tflite_mediapipe, &tflite_recurrent, &tflite_elementwise, &tflite_indexing,
    &tflite_linear,    &tflite_lookups,   &tflite_movement,    &tflite_normalization,
    &tflite_spatial,
};

enum { CODE_BYTE, CODE_CUSTOM_NAME, CODE_VERSION, CODE_NUMBER };
enum { CUSTOM = 32 };

static const struct builtin *find_builtin(const char *name) {
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (size_t j = 0; j < families[i]->count; j++) {
            if (strcmp(families[i]->builtins[j].name, name) == 0)
                return &families[i]->builtins[j];
        }
    }
    return NULL;
}

/* A custom operator may be called "ADD", and is not the builtin for that. */
static bool is_builtin_name(const char *name) {
    for (int32_t number = 0; tflite_builtin_name(number); number++) {
        if (strcmp(tflite_builtin_name(number), name) == 0)
            return true;
    }
    return false;
}

static const char *why_lacking(struct reader *reader, const char *name, bool is_custom) {
    struct region *region = &reader->module->region;
    if (is_custom && strncmp(name, "Flex", 4) == 0)
        return region_format(
            reader->cx, region,
            "%.100s is a Flex operator, which needs all of TensorFlow: convert the "
            "model with TFLITE_BUILTINS alone, or supply it as a custom operator",
            name);
    if (is_custom && strcmp(name, "edgetpu-custom-op") == 0)
        return "edgetpu-custom-op runs only on an Edge TPU: use the model as it was before the "
               "Edge TPU compiler";
    return region_format(reader->cx, region,
                         "Ferrule lacks the %s operator %.100s: convert the model without it, or "
                         "supply it as a custom operator",
                         is_custom ? "custom" : "TFLite", name);
}

fr_status tflite_read_operator_code(struct reader *reader, struct flat_table table,
                                    struct operator_code *code) {
    /* Old files have only the byte, and new ones put 127 in it for any higher number. */
    int32_t number = MAX((int8_t)flat_byte(table, CODE_BYTE, 0), flat_int(table, CODE_NUMBER, 0));
    struct flat_vector custom_name = flat_string(table, CODE_CUSTOM_NAME);
    bool is_custom = number == CUSTOM;
    if (is_custom)
        code->name = tflite_text(reader, custom_name);
    else if (tflite_builtin_name(number))
        code->name = tflite_builtin_name(number);
    else
        code->name = region_format(reader->cx, &reader->module->region, "BUILTIN_%" PRId32, number);
    if (!code->name)
        return FR_ERROR_MEMORY;

    code->builtin = find_builtin(code->name);
    if (code->builtin && !(is_custom && is_builtin_name(code->name)))
        return FR_OK;
    code->builtin = NULL;
    code->is_custom = is_custom;
    code->why_lacking = why_lacking(reader, code->name, is_custom);
    return code->why_lacking ? FR_OK : FR_ERROR_MEMORY;
}
