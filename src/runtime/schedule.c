/* Decides when each task runs, cuts the tasks into segments, and finds how long each value lives.
 */
#include "base/heap.h"
#include "base/sizes.h"
#include "ops/control.h"
#include "runtime/program.h"

#include <stdalign.h>

struct value_notes {
    bool is_early; /* its elements are known once the shapes are */
    size_t root;   /* the value whose memory it uses */
    size_t last_task;
};

static bool has_early_inputs(const struct step *step, const struct value_notes *notes) {
    const struct node *node = step->nodes[0];
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !notes[node->inputs[i]->index].is_early)
            return node->op->flags & OP_READS_ONLY_SHAPES;
    return true;
}

static bool shapes_need_data(const struct step *step, const struct value_notes *notes) {
    for (size_t n = 0; n < step->node_count; n++) {
        const struct node *node = step->nodes[n];
        for (size_t i = 0; i < MIN(node->input_count, (size_t)32); i++)
            if ((node->op->shape_inputs & INPUT_BIT(i)) && node->inputs[i] &&
                !notes[node->inputs[i]->index].is_early)
                return true;
    }
    return false;
}

static void choose_action(const struct routine *routine, struct task *task,
                          const struct value_notes *notes) {
    const struct node *node = task_last_node(task);
    for (size_t i = 0; i < node->output_count; i++)
        task->writes_output |= routine->values[node->outputs[i]->index].storage == STORAGE_OUTPUT;
    if (!node->op->compute) {
        task->action = ACTION_CONTROL;
        task->sizes_own_outputs =
            node->op != &op_assign_variable &&
            !(node->op == &op_read_variable && shape_known(&node->outputs[0]->tensor.shape));
    } else if (task->writes_output || task->step.node_count > 1) {
        task->action = ACTION_KERNEL;
    } else if (!(node->op->flags & OP_SIDE_EFFECTS) && has_early_inputs(&task->step, notes)) {
        task->action = ACTION_EARLY;
    } else {
        task->action = node->op->flags & OP_VIEW ? ACTION_VIEW : ACTION_KERNEL;
    }
}

static void place_outputs(struct routine *routine, size_t index, struct value_notes *notes) {
    const struct task *task = &routine->tasks[index];
    const struct node *node = task_last_node(task);
    for (size_t i = 0; i < node->output_count; i++) {
        size_t value = node->outputs[i]->index;
        struct value_facts *facts = &routine->values[value];
        facts->segment = routine->segment_count - 1;
        notes[value].is_early = task->action == ACTION_EARLY;
        notes[value].last_task = index;
        if (task->action == ACTION_VIEW)
            notes[value].root = notes[node->inputs[0]->index].root;
        else if (task->action == ACTION_EARLY || task->sizes_own_outputs)
            facts->storage = STORAGE_OWN;
        else if (facts->storage != STORAGE_OUTPUT)
            facts->storage = STORAGE_ARENA;
    }
    routine->most_outputs = MAX(routine->most_outputs, node->output_count);
}

static void note_reads(struct routine *routine, size_t index, struct value_notes *notes) {
    struct task *task = &routine->tasks[index];
    task->first_node = routine->node_count;
    for (size_t n = 0; n < task->step.node_count; n++) {
        const struct node *node = task->step.nodes[n];
        routine->node_count++;
        routine->operand_count += node->input_count + node->output_count;
        for (size_t i = 0; i < node->input_count; i++)
            if (node->inputs[i])
                notes[notes[node->inputs[i]->index].root].last_task = index;
    }
    task->plan_offset = routine->plan_bytes;
    routine->plan_bytes += round_up(task->step.kernel->plan_bytes, alignof(max_align_t));
}

static void schedule_tasks(struct routine *routine, struct value_notes *notes) {
    bool segment_is_open = false;
    for (size_t i = 0; i < routine->task_count; i++) {
        struct task *task = &routine->tasks[i];
        choose_action(routine, task, notes);
        bool reads_data = shapes_need_data(&task->step, notes);
        if (!segment_is_open || reads_data)
            routine->segments[routine->segment_count++] = (struct segment){i, i, reads_data};
        routine->segments[routine->segment_count - 1].end++;
        segment_is_open = !task->sizes_own_outputs;
        task->first_expired = NO_VALUE;
        note_reads(routine, i, notes);
        place_outputs(routine, i, notes);
    }
}

/* A value that a later segment reads keeps its place in its own segment's arena. */
static void list_expiries(struct routine *routine, const struct value_notes *notes) {
    for (size_t value = 0; value < routine->graph->value_count; value++) {
        struct value_facts *facts = &routine->values[value];
        size_t last_task = notes[value].last_task;
        if (facts->storage == STORAGE_ARENA && last_task < routine->segments[facts->segment].end) {
            facts->next_expired = routine->tasks[last_task].first_expired;
            routine->tasks[last_task].first_expired = value;
        }
    }
}

fr_status routine_schedule(struct context *cx, struct region *region, struct routine *routine) {
    const struct graph *graph = routine->graph;
    routine->values = REGION_NEW(cx, region, struct value_facts, graph->value_count);
    routine->segments = REGION_NEW(cx, region, struct segment, routine->task_count);
    if (!routine->values || !routine->segments)
        return FR_ERROR_MEMORY;
    struct value_notes *notes = heap_allocate_zeroed(cx, graph->value_count, sizeof *notes);
    if (!notes)
        return FR_ERROR_MEMORY;
    for (const struct value *value = graph->values; value; value = value->next)
        notes[value->index] = (struct value_notes){value_is_constant(value), value->index, 0};
    for (size_t i = 0; i < graph->output_count; i++)
        routine->values[graph->outputs[i]->index] =
            (struct value_facts){.storage = STORAGE_OUTPUT, .output = i};
    schedule_tasks(routine, notes);
    list_expiries(routine, notes);
    heap_free(cx, notes);
    return FR_OK;
}
