/* ferrule info: what a model holds, what it costs, and all that Ferrule cannot run in it. */
#include "commands.h"
#include "console.h"
#include "numbers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The operators of the file that have one type and, if they are unsupported, one reason. */
struct tally {
    const fr_node *first;
    size_t count;
    uint64_t operations;
};

struct tallies {
    size_t count;
    struct tally *items;
};

struct summary {
    struct tallies operators;
    struct tallies unsupported;
    uint64_t operations;
    size_t file_bytes;
    size_t weight_bytes;
    size_t request_bytes;
    bool is_compiled;
    bool is_prepared;
    fr_error problem; /* why it is not */
};

/* ---- Gathering ------------------------------------------------------------------------------- */

static const char *operator_name(const fr_node *node) {
    return node->source_type && *node->source_type ? node->source_type : node->type;
}

/* `places` maps each key to its tally's index. */
static struct tally *find_tally(struct tallies *tallies, json_t *places, const char *key,
                                const fr_node *node) {
    const json_t *place = json_object_get(places, key);
    if (place)
        return &tallies->items[json_integer_value(place)];
    json_object_set_new_nocheck(places, key, count_json(tallies->count));
    tallies->items = grow(tallies->items, tallies->count, sizeof *tallies->items);
    tallies->items[tallies->count] = (struct tally){.first = node};
    return &tallies->items[tallies->count++];
}

static int compare_tallies(const void *a, const void *b) {
    const struct tally *first = a, *second = b;
    if (first->operations != second->operations)
        return first->operations < second->operations ? 1 : -1;
    return strcmp(operator_name(first->first), operator_name(second->first));
}

static void tally_nodes(const fr_model *model, struct summary *summary) {
    json_t *types = json_object(), *reasons = json_object();
    const fr_node *node, *last = NULL;
    for (size_t i = 0; (node = fr_model_node(model, i)); i++, last = node) {
        /* One operator of the file may have become several nodes in a row. */
        bool is_new = !last || node->source_index < 0 || node->graph != last->graph ||
                      node->source_index != last->source_index;
        struct tally *tally = find_tally(&summary->operators, types, operator_name(node), node);
        tally->count += is_new;
        tally->operations += node->operations;
        summary->operations += node->operations;
        if (node->unsupported) {
            char *key = format_text("%s\n%s", operator_name(node), node->unsupported);
            find_tally(&summary->unsupported, reasons, key, node)->count++;
            free(key);
        }
    }
    json_decref(types);
    json_decref(reasons);
    if (summary->operators.items)
        qsort(summary->operators.items, summary->operators.count, sizeof(struct tally),
              compare_tallies);
}

static void measure_memory(struct session *session, struct summary *summary) {
    summary->file_bytes = fr_core_memory(session->core);
    summary->is_compiled = session_compile(session, FR_HINT_LATENCY, &summary->problem);
    if (!summary->is_compiled)
        return;
    summary->is_prepared = !fr_request_prepare(session->request, &summary->problem);
    size_t with_request = fr_core_memory(session->core);
    fr_request_release(session->request);
    session->request = NULL;
    summary->request_bytes = with_request - fr_core_memory(session->core);
    summary->weight_bytes = fr_core_memory(session->core) - summary->file_bytes;
}

/* What keeps the model from running, other than its unsupported operators. */
static const char *problem(const struct summary *summary) {
    return summary->is_prepared || summary->unsupported.count ? NULL : summary->problem.message;
}

static const fr_step *step_at(const struct session *session, size_t index) {
    return session->compiled ? fr_compiled_model_step(session->compiled, index) : NULL;
}

static const fr_variable *variable_at(const struct session *session, size_t index) {
    return session->compiled ? fr_compiled_model_variable(session->compiled, index) : NULL;
}

/* ---- As JSON --------------------------------------------------------------------------------- */

static json_t *floats_json(const float *numbers, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, number_json(numbers[i]));
    return list;
}

static json_t *texts_json(const char *const *texts, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, text_json(texts[i]));
    return list;
}

static json_t *quantization_json(const fr_quantization *quantization) {
    json_t *zero_points = json_array();
    for (int32_t i = 0; i < quantization->count; i++)
        json_array_append_new(zero_points, json_integer(quantization->zero_points[i]));
    json_t *scales = floats_json(quantization->scales, (size_t)quantization->count);
    return json_pack("{so so si}", "scales", scales, "zero_points", zero_points, "axis",
                     quantization->axis);
}

static json_t *value_json(const char *name, const fr_value *value) {
    json_t *object = json_pack("{so ss so so}", "name", text_json(name), "type",
                               fr_type_name(value->type), "shape", shape_json(&value->shape),
                               "default_shape", shape_json(&value->default_shape));
    if (value->quantization.count)
        json_object_set_new(object, "quantization", quantization_json(&value->quantization));
    const fr_annotations *notes = value->annotations;
    if (notes && notes->normalization_count) {
        json_object_set_new(object, "mean", floats_json(notes->mean, notes->normalization_count));
        json_object_set_new(object, "std", floats_json(notes->std, notes->normalization_count));
    }
    if (notes && notes->label_file)
        json_object_set_new(object, "label_file", text_json(notes->label_file));
    return object;
}

static void add_signature(json_t *object, const fr_signature *signature) {
    json_t *inputs = json_array(), *outputs = json_array();
    for (size_t i = 0; i < signature->input_count; i++)
        json_array_append_new(inputs, value_json(signature->input_names[i], signature->inputs[i]));
    for (size_t i = 0; i < signature->output_count; i++)
        json_array_append_new(outputs,
                              value_json(signature->output_names[i], signature->outputs[i]));
    json_object_set_new(object, "inputs", inputs);
    json_object_set_new(object, "outputs", outputs);
}

static json_t *signatures_json(const fr_model *model) {
    json_t *list = json_array();
    const fr_signature *signature;
    for (size_t i = 0; (signature = fr_model_signature(model, i)); i++) {
        if (!*signature->name)
            continue;
        json_t *object = json_pack("{so}", "name", text_json(signature->name));
        add_signature(object, signature);
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *variables_json(const struct session *session) {
    json_t *list = json_array();
    const fr_variable *variable;
    for (size_t i = 0; (variable = variable_at(session, i)); i++)
        json_array_append_new(list, value_json(variable->value->name, variable->value));
    return list;
}

static json_t *tallies_json(const struct tallies *tallies, bool with_reasons) {
    json_t *list = json_array();
    for (size_t i = 0; i < tallies->count; i++) {
        const struct tally *tally = &tallies->items[i];
        json_t *object = json_pack("{so so}", "type", text_json(operator_name(tally->first)),
                                   "count", count_json(tally->count));
        if (with_reasons) {
            json_object_set_new(object, "first_node", text_json(tally->first->name));
            json_object_set_new(object, "reason", text_json(tally->first->unsupported));
        } else {
            json_object_set_new(object, "operations", count_json(tally->operations));
        }
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *plan_json(const struct session *session) {
    json_t *list = json_array();
    const fr_step *step;
    for (size_t i = 0; (step = step_at(session, i)); i++) {
        json_t *object = json_pack("{so so ss so}", "kernel", text_json(step->kernel), "graph",
                                   count_json(step->graph), "type", fr_type_name(step->type),
                                   "shape", shape_json(&step->shape));
        json_object_set_new(object, "operators", texts_json(step->node_types, step->node_count));
        json_object_set_new(object, "nodes", texts_json(step->node_names, step->node_count));
        json_array_append_new(list, object);
    }
    return list;
}

static void print_as_json(const struct session *session, const struct summary *summary) {
    json_t *memory = json_pack("{so}", "model", count_json(summary->file_bytes));
    if (summary->is_compiled)
        json_object_set_new(memory, "compiled", count_json(summary->weight_bytes));
    if (summary->is_prepared)
        json_object_set_new(memory, "request", count_json(summary->request_bytes));

    json_t *result = json_pack("{so ss}", "model", text_json(session->options->model), "format",
                               fr_model_format(session->model));
    add_signature(result, fr_model_signature(session->model, 0));
    json_object_set_new(result, "signatures", signatures_json(session->model));
    json_object_set_new(result, "variables", variables_json(session));
    json_object_set_new(result, "operators", tallies_json(&summary->operators, false));
    json_object_set_new(result, "operations", count_json(summary->operations));
    json_object_set_new(result, "memory_bytes", memory);
    json_object_set_new(result, "unsupported", tallies_json(&summary->unsupported, true));
    json_object_set_new(result, "problem", text_json(problem(summary)));
    if (session->options->plan)
        json_object_set_new(result, "plan", plan_json(session));
    print_json(result);
    json_decref(result);
}

/* ---- As text --------------------------------------------------------------------------------- */

static void print_padded(const char *text, int width) {
    print_text(stdout, text);
    printf("%*s", MAX(width - (int)strlen(text), 0), "");
}

static void print_floats(const char *name, const float *numbers, size_t count) {
    printf(", %s", name);
    for (size_t i = 0; i < count; i++)
        printf("%c%g", i ? ',' : ' ', numbers[i]);
}

static void print_value(size_t index, const char *name, const fr_value *value) {
    printf("  %zu  ", index);
    print_text(stdout, name);
    printf("  %s %s", fr_type_name(value->type), shape_text(&value->shape).text);
    if (element_count(&value->shape) == SIZE_MAX &&
        element_count(&value->default_shape) != SIZE_MAX)
        printf(", by default %s", shape_text(&value->default_shape).text);
    const fr_quantization *quantization = &value->quantization;
    if (quantization->count == 1)
        printf(", scale %g, zero point %d", quantization->scales[0], quantization->zero_points[0]);
    else if (quantization->count)
        printf(", quantised along axis %d", quantization->axis);
    const fr_annotations *notes = value->annotations;
    if (notes && notes->normalization_count) {
        print_floats("mean", notes->mean, notes->normalization_count);
        print_floats("std", notes->std, notes->normalization_count);
    }
    if (notes && notes->label_file) {
        printf(", labels in ");
        print_text(stdout, notes->label_file);
    }
    putchar('\n');
}

static void print_values(const char *title, const fr_signature *signature, size_t count,
                         const char *const *names, const fr_value *const *values) {
    printf("\n%s%s", title, *signature->name ? " of signature " : "");
    print_text(stdout, signature->name);
    puts(count ? "" : "\n  none");
    for (size_t i = 0; i < count; i++)
        print_value(i, names[i], values[i]);
}

static void print_interface(const struct session *session) {
    const fr_signature *entry;
    for (size_t i = 0; (entry = fr_model_signature(session->model, i)); i++) {
        print_values("Inputs", entry, entry->input_count, entry->input_names, entry->inputs);
        print_values("Outputs", entry, entry->output_count, entry->output_names, entry->outputs);
    }
    const fr_variable *variable;
    for (size_t i = 0; (variable = variable_at(session, i)); i++) {
        if (i == 0)
            puts("\nState");
        print_value(i, variable->value->name, variable->value);
    }
}

static void print_operators(const struct summary *summary) {
    printf("\n%-33s %6s %15s\n", "Operators", "count", "operations");
    size_t total = 0;
    for (size_t i = 0; i < summary->operators.count; i++) {
        const struct tally *tally = &summary->operators.items[i];
        printf("  ");
        print_padded(operator_name(tally->first), 31);
        printf(" %6zu %15" PRIu64, tally->count, tally->operations);
        if (tally->operations)
            printf(" %5.1f%%", 100 * (double)tally->operations / (double)summary->operations);
        putchar('\n');
        total += tally->count;
    }
    printf("  %-31s %6zu %15" PRIu64 "\n", "total", total, summary->operations);
}

static void print_memory(const struct summary *summary) {
    printf("\nMemory\n  %9s  the model as read, needed only until it is compiled\n",
           bytes_text(summary->file_bytes).text);
    if (summary->is_compiled)
        printf("  %9s  the compiled model, shared by all requests\n",
               bytes_text(summary->weight_bytes).text);
    if (summary->is_prepared)
        printf("  %9s  each request\n", bytes_text(summary->request_bytes).text);
}

static void print_unsupported(const struct summary *summary) {
    puts(summary->unsupported.count ? "\nUnsupported" : "\nEvery operator is supported.");
    for (size_t i = 0; i < summary->unsupported.count; i++) {
        const struct tally *tally = &summary->unsupported.items[i];
        printf("  ");
        print_text(stdout, operator_name(tally->first));
        printf(", %zu node%s, first '", tally->count, plural(tally->count));
        print_text(stdout, tally->first->name);
        printf("'\n      ");
        print_text(stdout, tally->first->unsupported);
        putchar('\n');
    }
    if (problem(summary)) {
        printf("But it cannot run as it is: ");
        print_text(stdout, problem(summary));
        putchar('\n');
    }
}

static void print_plan(const struct session *session) {
    const fr_step *step;
    for (size_t i = 0, graph = SIZE_MAX; (step = step_at(session, i)); i++, graph = step->graph) {
        if (step->graph != graph)
            printf("\nPlan of graph %zu\n", step->graph);
        printf("  %3zu  %-22s %-8s %-20s", i, step->kernel, fr_type_name(step->type),
               shape_text(&step->shape).text);
        for (size_t node = 0; node < step->node_count; node++) {
            printf(node ? " + " : " ");
            print_text(stdout, step->node_types[node]);
        }
        putchar('\n');
    }
}

static void print_as_text(const struct session *session, const struct summary *summary) {
    print_text(stdout, session->options->model);
    printf(" (%s)\n", fr_model_format(session->model));
    print_interface(session);
    print_operators(summary);
    print_memory(summary);
    if (session->options->plan)
        print_plan(session);
    print_unsupported(summary);
}

bool info_command(struct session *session, fr_error *error) {
    struct summary summary = {0};
    tally_nodes(session->model, &summary);
    measure_memory(session, &summary);
    (session->options->json ? print_as_json : print_as_text)(session, &summary);
    free(summary.operators.items);
    free(summary.unsupported.items);
    return summary.is_compiled || !session->options->plan ||
           FAIL(error, "there is no plan: %s", summary.problem.message);
}
