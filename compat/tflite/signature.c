/* Signature runners. Each is a part of its interpreter, so deleting one has nothing to do. */
#include "interpreter.h"

#include "tensorflow/lite/c/c_api_experimental.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *name_of(const struct named_port *named) {
    return named->name[0] ? named->name : named->fallback;
}

/* Shell sort, since qsort may allocate. */
static void sort_by_name(struct named_port *names, size_t count) {
    for (size_t gap = count; gap > 1;) {
        gap = gap < 5 ? 1 : gap * 5 / 11;
        for (size_t i = gap; i < count; i++) {
            struct named_port moved = names[i];
            size_t at = i;
            for (; at >= gap && strcmp(name_of(&names[at - gap]), name_of(&moved)) > 0; at -= gap)
                names[at] = names[at - gap];
            names[at] = moved;
        }
    }
}

static void name_ports(struct named_port *names, struct port *ports, const char *const *given,
                       size_t count, const char *kind) {
    for (size_t i = 0; i < count; i++) {
        names[i] = (struct named_port){.name = given[i], .port = &ports[i]};
        snprintf(names[i].fallback, sizeof names[i].fallback, "%s%zu", kind, i);
    }
    sort_by_name(names, count);
}

bool runner_name_ports(TfLiteSignatureRunner *runner, const fr_signature *signature) {
    size_t inputs = signature->input_count;
    struct port *ports = runner->subgraph->ports;
    runner->names = calloc(inputs + signature->output_count + 1, sizeof *runner->names);
    if (!runner->names)
        return false;
    name_ports(runner->names, ports, signature->input_names, inputs, "input");
    name_ports(runner->names + inputs, ports + inputs, signature->output_names,
               signature->output_count, "output");
    return true;
}

/* Ferrule lists the main graph first even where the file has no signature for it. */
static size_t first_keyed(const TfLiteInterpreter *interpreter) {
    return interpreter->runners[0].key[0] ? 0 : 1;
}

int32_t TfLiteInterpreterGetSignatureCount(const TfLiteInterpreter *interpreter) {
    return interpreter ? (int32_t)(interpreter->model->signature_count - first_keyed(interpreter))
                       : 0;
}

const char *TfLiteInterpreterGetSignatureKey(const TfLiteInterpreter *interpreter,
                                             int32_t position) {
    if (position < 0 || position >= TfLiteInterpreterGetSignatureCount(interpreter))
        return NULL;
    return interpreter->runners[first_keyed(interpreter) + (size_t)position].key;
}

TfLiteSignatureRunner *TfLiteInterpreterGetSignatureRunner(const TfLiteInterpreter *interpreter,
                                                           const char *key) {
    if (!interpreter)
        return NULL;
    if (!key)
        return &interpreter->runners[0];
    for (size_t i = first_keyed(interpreter); i < interpreter->model->signature_count; i++)
        if (strcmp(interpreter->runners[i].key, key) == 0)
            return &interpreter->runners[i];
    report(REPORTER(interpreter), "the model has no signature '%s'", key);
    return NULL;
}

void TfLiteSignatureRunnerDelete(TfLiteSignatureRunner *runner) {
    (void)runner;
}

size_t TfLiteSignatureRunnerGetInputCount(const TfLiteSignatureRunner *runner) {
    return runner ? runner->subgraph->input_count : 0;
}

size_t TfLiteSignatureRunnerGetOutputCount(const TfLiteSignatureRunner *runner) {
    return runner ? runner->subgraph->output_count : 0;
}

const char *TfLiteSignatureRunnerGetInputName(const TfLiteSignatureRunner *runner,
                                              int32_t position) {
    if (position < 0 || (size_t)position >= TfLiteSignatureRunnerGetInputCount(runner))
        return NULL;
    return name_of(&runner->names[position]);
}

const char *TfLiteSignatureRunnerGetOutputName(const TfLiteSignatureRunner *runner,
                                               int32_t position) {
    if (position < 0 || (size_t)position >= TfLiteSignatureRunnerGetOutputCount(runner))
        return NULL;
    return name_of(&runner->names[runner->subgraph->input_count + (size_t)position]);
}

static struct port *port_named(const TfLiteSignatureRunner *runner, bool is_output,
                               const char *name) {
    if (!runner || !name)
        return NULL;
    const struct subgraph *subgraph = runner->subgraph;
    const struct named_port *names = runner->names + (is_output ? subgraph->input_count : 0);
    for (size_t i = 0; i < (is_output ? subgraph->output_count : subgraph->input_count); i++)
        if (strcmp(name_of(&names[i]), name) == 0)
            return names[i].port;
    report(REPORTER(runner->interpreter), "signature '%s' has no %s '%s'", runner->key,
           is_output ? "output" : "input", name);
    return NULL;
}

TfLiteTensor *TfLiteSignatureRunnerGetInputTensor(TfLiteSignatureRunner *runner, const char *name) {
    struct port *port = port_named(runner, false, name);
    return port ? &port->tensor : NULL;
}

const TfLiteTensor *TfLiteSignatureRunnerGetOutputTensor(const TfLiteSignatureRunner *runner,
                                                         const char *name) {
    struct port *port = port_named(runner, true, name);
    return port ? &port->tensor : NULL;
}

TfLiteStatus TfLiteSignatureRunnerResizeInputTensor(TfLiteSignatureRunner *runner, const char *name,
                                                    const int *dims, int32_t rank) {
    struct port *port = port_named(runner, false, name);
    return port ? resize_input(runner->interpreter, runner->subgraph, port, dims, rank, true)
                : kTfLiteError;
}

TfLiteStatus TfLiteSignatureRunnerAllocateTensors(TfLiteSignatureRunner *runner) {
    return runner ? allocate_tensors(runner->interpreter, runner->subgraph) : kTfLiteError;
}

TfLiteStatus TfLiteSignatureRunnerInvoke(TfLiteSignatureRunner *runner) {
    return runner ? invoke(runner->interpreter, runner->subgraph) : kTfLiteError;
}

TfLiteStatus TfLiteSignatureRunnerCancel(TfLiteSignatureRunner *runner) {
    return runner ? TfLiteInterpreterCancel(runner->interpreter) : kTfLiteError;
}
