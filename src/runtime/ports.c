/* A graph's inputs and outputs, as the host sets, binds and views them. */
#include "runtime/frame.h"

#include <string.h>

fr_status check_shape_for(struct context *cx, const struct tensor *declared,
                          const fr_shape *shape) {
    struct tensor tensor = *declared;
    tensor.shape = *shape;
    if (shape->rank <= FR_MAX_RANK && !shape_known(shape))
        return FAIL(cx, FR_ERROR_SHAPE, "shape %s is not definite", shape_text(shape).text);
    TRY(tensor_check(cx, &tensor));
    if (!shape_compatible(shape, &declared->shape))
        return FAIL(cx, FR_ERROR_SHAPE, "got shape %s, expected %s", shape_text(shape).text,
                    shape_text(&declared->shape).text);
    return FR_OK;
}

fr_status check_tensor_for(struct context *cx, const struct tensor *declared,
                           const fr_tensor *tensor, size_t *bytes) {
    if (tensor->type != declared->type)
        return FAIL(cx, FR_ERROR_ARGUMENT, "got %s, expected %s", fr_type_name(tensor->type),
                    fr_type_name(declared->type));
    TRY(check_shape_for(cx, declared, &tensor->shape));
    const fr_shape *shape = &tensor->shape;
    *bytes = (size_t)shape_product(shape, 0, shape->rank) * fr_type_size(tensor->type);
    if (*bytes > (tensor->data ? tensor->bytes : 0))
        return FAIL(cx, FR_ERROR_ARGUMENT, "got a buffer of %zu bytes, but %s %s takes %zu",
                    tensor->data ? tensor->bytes : 0, fr_type_name(tensor->type),
                    shape_text(shape).text, *bytes);
    return FR_OK;
}

size_t frame_input_count(const struct frame *frame) {
    return frame->routine->graph->input_count;
}

static const struct value *input_value(const struct frame *frame, size_t index) {
    return frame->routine->graph->inputs[index];
}

static const struct value *output_value(const struct frame *frame, size_t index) {
    return frame->routine->graph->outputs[index];
}

static fr_status check_index(struct context *cx, const char *what, size_t index, size_t count) {
    if (index >= count)
        return FAIL(cx, FR_ERROR_ARGUMENT, "there is no %s %zu: the model has %zu", what, index,
                    count);
    return FR_OK;
}

static fr_status check_input_index(struct context *cx, const struct frame *frame, size_t index) {
    return check_index(cx, "input", index, frame->routine->graph->input_count);
}

static fr_status check_output_index(struct context *cx, const struct frame *frame, size_t index) {
    return check_index(cx, "output", index, frame->routine->graph->output_count);
}

static fr_status at_input(struct context *cx, fr_status status, const struct frame *frame,
                          size_t index) {
    return locate_error(cx, status, "input %zu '%.100s'", index, input_value(frame, index)->name);
}

static fr_status check_input(struct context *cx, const struct frame *frame, size_t index,
                             const fr_tensor *tensor, size_t *bytes) {
    TRY(check_input_index(cx, frame, index));
    const struct tensor *declared = &input_value(frame, index)->tensor;
    return at_input(cx, check_tensor_for(cx, declared, tensor, bytes), frame, index);
}

static bool usable_in_place(const struct port *port, const struct tensor *tensor) {
    return port->is_bound && port->host && port->host_bytes >= tensor_bytes(tensor) &&
           (uintptr_t)port->host % fr_type_size(tensor->type) == 0;
}

void frame_feed(struct frame *frame, size_t index, const fr_shape *shape, void *data) {
    struct tensor *tensor = &frame->tensors[input_value(frame, index)->index];
    if (!shape_equal(&tensor->shape, shape)) {
        tensor->shape = *shape;
        frame->planned = 0;
    }
    tensor->data = data;
}

static void set_input_shape(struct frame *frame, size_t index, const fr_shape *shape) {
    struct port *port = &frame->inputs[index];
    port->is_filled &= shape_equal(&port->shape, shape);
    port->shape = *shape;
    frame_feed(frame, index, shape, NULL);
}

fr_status frame_set_input(struct context *cx, struct frame *frame, size_t index,
                          const fr_tensor *tensor) {
    size_t bytes = 0;
    TRY(check_input(cx, frame, index, tensor, &bytes));
    struct port *port = &frame->inputs[index];
    TRY(buffer_reserve(cx, &port->own, bytes));
    if (bytes)
        memmove(port->own.data, tensor->data, bytes);
    set_input_shape(frame, index, &tensor->shape);
    port->is_bound = false;
    port->is_filled = true;
    return FR_OK;
}

fr_status frame_resize_input(struct context *cx, struct frame *frame, size_t index,
                             const fr_shape *shape) {
    TRY(check_input_index(cx, frame, index));
    TRY(at_input(cx, check_shape_for(cx, &input_value(frame, index)->tensor, shape), frame, index));
    set_input_shape(frame, index, shape);
    frame->inputs[index].is_bound = false;
    return FR_OK;
}

static void bind(struct port *port, const fr_tensor *tensor) {
    port->is_bound = tensor != NULL;
    port->host = tensor ? tensor->data : NULL;
    port->host_bytes = port->host ? tensor->bytes : 0;
}

fr_status frame_bind_input(struct context *cx, struct frame *frame, size_t index,
                           const fr_tensor *tensor) {
    size_t bytes = 0;
    TRY(tensor ? check_input(cx, frame, index, tensor, &bytes)
               : check_input_index(cx, frame, index));
    if (tensor)
        set_input_shape(frame, index, &tensor->shape);
    bind(&frame->inputs[index], tensor);
    return FR_OK;
}

fr_status frame_bind_output(struct context *cx, struct frame *frame, size_t index,
                            const fr_tensor *tensor) {
    TRY(check_output_index(cx, frame, index));
    if (tensor && !tensor->data && tensor->bytes)
        return FAIL(cx, FR_ERROR_ARGUMENT, "output %zu is given %zu bytes at NULL", index,
                    tensor->bytes);
    bind(&frame->outputs[index], tensor);
    return FR_OK;
}

/* Points an input at the host's buffer, or at its own, which it first fills if need be. */
static fr_status feed_from_port(struct context *cx, struct frame *frame, size_t index) {
    struct port *port = &frame->inputs[index];
    if (!port->is_bound && port->is_filled) {
        frame_feed(frame, index, &port->shape, port->own.data);
        return FR_OK;
    }
    struct tensor tensor = input_value(frame, index)->tensor;
    if (!port->is_bound)
        TRY(at_input(cx, check_shape_for(cx, &tensor, &port->shape), frame, index));
    tensor.shape = port->shape;
    if (usable_in_place(port, &tensor)) {
        tensor.data = port->host;
    } else {
        TRY(buffer_reserve(cx, &port->own, tensor_bytes(&tensor)));
        tensor.data = port->own.data;
        if (port->is_bound && port->host)
            memcpy(tensor.data, port->host, tensor_bytes(&tensor));
        else if (!port->is_filled)
            tensor_clear(&tensor);
        port->is_filled = true;
    }
    frame_feed(frame, index, &tensor.shape, tensor.data);
    return FR_OK;
}

fr_status frame_input(struct context *cx, struct frame *frame, size_t index, fr_tensor *view) {
    TRY(check_input_index(cx, frame, index));
    TRY(feed_from_port(cx, frame, index));
    *view = tensor_view(&frame->tensors[input_value(frame, index)->index]);
    if (frame->inputs[index].is_bound)
        view->data = frame->inputs[index].host;
    return FR_OK;
}

fr_status frame_place_output(struct context *cx, struct frame *frame, size_t index) {
    struct port *port = &frame->outputs[index];
    struct tensor *tensor = &frame->tensors[output_value(frame, index)->index];
    if (usable_in_place(port, tensor)) {
        tensor->data = port->host;
        return FR_OK;
    }
    size_t bytes = tensor_bytes(tensor);
    if (!port->own.data || port->own.capacity < bytes) {
        TRY(buffer_reserve(cx, &port->own, bytes));
        memset(port->own.data, 0, bytes); /* the host may look before a run has written it */
    }
    tensor->data = port->own.data;
    return FR_OK;
}

static bool output_is_planned(const struct frame *frame, size_t index) {
    return frame->routine->values[output_value(frame, index)->index].segment < frame->planned;
}

fr_tensor frame_describe_output(const struct frame *frame, size_t index) {
    const struct value *value = output_value(frame, index);
    if (!output_is_planned(frame, index))
        return (fr_tensor){NULL, 0, value->tensor.type,
                           shape_without_symbols(&value->tensor.shape)};
    return (fr_tensor){NULL, 0, value->tensor.type, frame->tensors[value->index].shape};
}

fr_status frame_output(struct context *cx, struct frame *frame, size_t index, fr_tensor *view) {
    TRY(check_output_index(cx, frame, index));
    *view = frame_describe_output(frame, index);
    if (!output_is_planned(frame, index))
        return FR_OK;
    TRY(frame_place_output(cx, frame, index));
    *view = tensor_view(&frame->tensors[output_value(frame, index)->index]);
    const struct port *port = &frame->outputs[index];
    if (port->is_bound && port->host_bytes >= view->bytes)
        view->data = port->host;
    return FR_OK;
}

static fr_status feed_inputs(struct context *cx, struct frame *frame) {
    for (size_t i = 0; i < frame->routine->graph->input_count; i++)
        TRY(feed_from_port(cx, frame, i));
    return FR_OK;
}

fr_status frame_prepare(struct context *cx, struct frame *frame) {
    const struct routine *routine = frame->routine;
    TRY(feed_inputs(cx, frame));
    bool is_sized = true;
    for (size_t i = 0; is_sized && i < routine->segment_count; i++) {
        if (routine->segments[i].reads_data)
            break;
        TRY(frame_plan_segment(cx, frame, i));
        const struct task *last = &routine->tasks[routine->segments[i].end - 1];
        TRY(locate_at_origin(cx, custom_preview(cx, frame, last, &is_sized),
                             &last->step.nodes[0]->origin));
    }
    for (size_t i = 0; i < routine->graph->output_count; i++)
        if (output_is_planned(frame, i))
            TRY(frame_place_output(cx, frame, i));
    return FR_OK;
}

/* Copies a bound output that could not be written in place. */
static fr_status deliver(struct context *cx, const struct frame *frame, size_t index) {
    const struct port *port = &frame->outputs[index];
    const struct value *value = output_value(frame, index);
    const struct tensor *tensor = &frame->tensors[value->index];
    size_t bytes = tensor_bytes(tensor);
    if (bytes > port->host_bytes)
        return FAIL(cx, FR_ERROR_CAPACITY,
                    "output %zu '%.100s' is %s %s and takes %zu bytes, but its buffer has %zu",
                    index, value->name, fr_type_name(tensor->type), shape_text(&tensor->shape).text,
                    bytes, port->host_bytes);
    if (bytes && tensor->data != port->host)
        memcpy(port->host, tensor->data, bytes);
    return FR_OK;
}

fr_status frame_run(struct context *cx, struct frame *frame) {
    TRY(feed_inputs(cx, frame));
    TRY(frame_execute(cx, frame));
    for (size_t i = 0; i < frame->routine->graph->output_count; i++)
        if (frame->outputs[i].is_bound)
            TRY(deliver(cx, frame, i));
    return FR_OK;
}
