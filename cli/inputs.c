#include "inputs.h"

#include "console.h"
#include "npy.h"
#include "numbers.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool fail_with_inputs(const fr_signature *signature, fr_error *error) {
    set_message(error, "%s; the model takes%s", error->message,
                signature->input_count ? "" : " no inputs");
    for (size_t i = 0; i < signature->input_count; i++)
        set_message(error, "%s%s '%s' (%s %s)", error->message, i ? "," : "",
                    signature->input_names[i], fr_type_name(signature->inputs[i]->type),
                    shape_text(&signature->inputs[i]->shape).text);
    return false;
}

static const char *after_name(const char *argument, const char *name) {
    size_t length = strlen(name);
    return strncmp(argument, name, length) == 0 && argument[length] == '=' ? argument + length + 1
                                                                           : NULL;
}

/* For NAME=FILE, gives FILE and the input's index. An input answers to the signature's name for it
 * and to its own. Names and paths may both hold '='. */
static const char *named_file(const fr_signature *signature, const char *argument, size_t *index) {
    const char *path;
    for (*index = 0; *index < signature->input_count; ++*index)
        if ((path = after_name(argument, signature->input_names[*index])))
            return path;
    for (*index = 0; *index < signature->input_count; ++*index)
        if ((path = after_name(argument, signature->inputs[*index]->name)))
            return path;
    return NULL;
}

/* Named files take their inputs first, and the others take those that are left, in order. */
static bool assign_files(const fr_signature *signature, const struct text_list *arguments,
                         const char **paths, fr_error *error) {
    size_t index, next = 0;
    for (size_t i = 0; i < arguments->count; i++) {
        const char *path = named_file(signature, arguments->items[i], &index);
        if (path && paths[index])
            return FAIL(error, "input '%s' is given twice", signature->input_names[index]);
        if (path)
            paths[index] = path;
    }
    for (size_t i = 0; i < arguments->count; i++) {
        const char *argument = arguments->items[i], *equals = strchr(argument, '=');
        if (named_file(signature, argument, &index))
            continue;
        if (equals && access(argument, F_OK) != 0)
            return FAIL(error, "there is no input '%.*s' and no file '%s'",
                        (int)(equals - argument), argument, argument);
        while (next < signature->input_count && paths[next])
            next++;
        if (next == signature->input_count)
            return FAIL(error, "no input is left for %s", argument);
        paths[next] = argument;
    }
    return true;
}

static bool check_type(const fr_signature *signature, size_t index, fr_type given,
                       fr_error *error) {
    const fr_value *input = signature->inputs[index];
    const fr_quantization *quantization = &input->quantization;
    if (given == input->type)
        return true;
    set_message(error, "input '%s' takes %s, but the file holds %s", signature->input_names[index],
                fr_type_name(input->type), fr_type_name(given));
    if (quantization->count == 1)
        return FAIL(error, "%s; quantise it with scale %.9g and zero point %d", error->message,
                    quantization->scales[0], quantization->zero_points[0]);
    return FAIL(error, "%s; convert it with astype('%s')", error->message,
                fr_type_name(input->type));
}

static bool set_from_file(const fr_signature *signature, fr_request *request, size_t index,
                          const char *path, fr_error *error) {
    fr_tensor tensor;
    bool ok = npy_read(path, &tensor, error) && check_type(signature, index, tensor.type, error) &&
              !fr_request_set_input(request, index, &tensor, error);
    free(tensor.data);
    return ok || FAIL_IN(error, path);
}

/* Plain integers other than bytes stay zero, because they may be indices or sizes. */
static bool set_at_random(const fr_value *input, fr_request *request, size_t index,
                          fr_error *error) {
    bool is_signal = is_float(input->type) || input->quantization.count || input->type == FR_UINT8;
    fr_tensor view;
    if (fr_request_input(request, index, &view, error))
        return false;
    struct range range = is_float(input->type) ? (struct range){-1, 1} : value_range(input);
    size_t count = is_signal && view.data ? element_count(&view.shape) : 0;
    uint32_t state = (uint32_t)index;
    for (size_t i = 0; i < count; i++) {
        state = state * 1664525 + 1013904223;
        store_number(input, view.data, i, range.low + (range.high - range.low) * state * 0x1p-32);
    }
    return true;
}

bool set_inputs(const struct session *session, fr_request *request, bool makes_up_the_rest,
                fr_error *error) {
    const fr_signature *signature =
        fr_compiled_model_signature(session->compiled, session->signature);
    const char **paths = allocate(signature->input_count, sizeof *paths);
    bool ok = assign_files(signature, &session->options->inputs, paths, error);
    for (size_t i = 0; ok && !makes_up_the_rest && i < signature->input_count; i++)
        ok = paths[i] || FAIL(error, "no --input gives '%s'", signature->input_names[i]);
    ok = ok || fail_with_inputs(signature, error);
    for (size_t i = 0; ok && i < signature->input_count; i++)
        ok = paths[i] ? set_from_file(signature, request, i, paths[i], error)
                      : set_at_random(signature->inputs[i], request, i, error);
    free(paths);
    return ok;
}
