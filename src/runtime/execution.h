/* All that one request changes as it runs a program: tensors, working memory and variables. One
 * thread uses it at a time. */
#ifndef FR_RUNTIME_EXECUTION_H
#define FR_RUNTIME_EXECUTION_H

#include "runtime/program.h"

struct execution;

/* `team` must outlive it, and be in a pool whenever it runs. */
fr_status execution_create(struct context *cx, const struct program *program, struct team *team,
                           struct execution **execution);
void execution_free(struct context *cx, struct execution *execution);
void execution_trim(struct context *cx, struct execution *execution);
void execution_free_custom_states(struct context *cx, struct execution *execution);

/* What custom operators get as `request_data`. */
void execution_set_user_data(struct execution *execution, void *user_data);

/* The tensors of one graph. The calls on it behave as the fr_request calls of the same names. */
struct frame;
struct frame *execution_frame(struct execution *execution, size_t graph);

size_t frame_input_count(const struct frame *frame);
fr_status frame_set_input(struct context *cx, struct frame *frame, size_t index,
                          const fr_tensor *tensor);
fr_status frame_resize_input(struct context *cx, struct frame *frame, size_t index,
                             const fr_shape *shape);
fr_status frame_bind_input(struct context *cx, struct frame *frame, size_t index,
                           const fr_tensor *tensor);
fr_status frame_bind_output(struct context *cx, struct frame *frame, size_t index,
                            const fr_tensor *tensor);
fr_status frame_input(struct context *cx, struct frame *frame, size_t index, fr_tensor *view);
fr_status frame_output(struct context *cx, struct frame *frame, size_t index, fr_tensor *view);
fr_status frame_prepare(struct context *cx, struct frame *frame);
fr_status frame_run(struct context *cx, struct frame *frame);

/* The type and shape of an output, as far as they are known, without data. */
fr_tensor frame_describe_output(const struct frame *frame, size_t index);

fr_status execution_variable(struct context *cx, struct execution *execution, size_t index,
                             fr_tensor *view);
fr_status execution_set_variable(struct context *cx, struct execution *execution, size_t index,
                                 const fr_tensor *tensor);
fr_status execution_reset_variable(struct context *cx, struct execution *execution, size_t index);

#endif
