/* Translating one TFLite operator. To add some, write a file with a `struct builtin_family` and
 * give it a row in builtins.c.
 *
 * A translator writes every output, through the calls of formats/emit.h. If it or an operator's
 * check fails with FR_ERROR_UNSUPPORTED, what it emitted is replaced with one op_foreign node. It
 * must hold for any dimensions of the activations, and where their rank is unknown. */
#ifndef FR_FORMATS_TFLITE_TRANSLATE_H
#define FR_FORMATS_TFLITE_TRANSLATE_H

#include "formats/tflite/reader.h"
#include "ops/elementwise.h"
#include "ops/window.h"

struct translation {
    struct emitter *e;
    struct subgraph *subgraph;
    struct flat_table table;   /* the operator */
    struct flat_table options; /* its builtin options */
    struct flat_vector custom_options;
    int variant; /* from its row */
    size_t input_count;
    struct value **inputs; /* an optional input that is left out is NULL */
    struct file_tensor **input_tensors;
    size_t output_count;
    struct value **outputs;
    struct file_tensor **output_tensors;
    struct value *tanh_output; /* see fused_clamp */
};

enum { ANY_OUTPUTS = -1 };

struct builtin {
    const char *name; /* as the schema spells it, or a custom operator's */
    void (*translate)(struct translation *t);
    unsigned required_inputs; /* these first ones are never NULL */
    int outputs;              /* their exact number, or ANY_OUTPUTS */
    unsigned options_tag;     /* in BuiltinOptions, or OPTIONS_2(tag in BuiltinOptions2), or 0 */
    int variant;              /* for a translator that serves several rows */
};
#define OPTIONS_2(tag) (256u + (tag))

struct builtin_family {
    const struct builtin *builtins;
    size_t count;
};

/* An optional input, or NULL if it is left out. */
static inline struct value *optional_operand(const struct translation *t, size_t index) {
    return index < t->input_count ? t->inputs[index] : NULL;
}

/* All of them. It is a failure if an input is left out, and there are then none. */
struct values all_inputs(struct translation *t);

static inline struct values all_outputs(const struct translation *t) {
    return (struct values){t->outputs, t->output_count};
}

/* An input's rank, and a dimension of it that may count from the last: as the shape rules know
 * them, or else as the file declares them. The dimension may be FR_DYNAMIC. */
int32_t operand_rank(const struct translation *t, size_t index);
int64_t operand_dimension(const struct translation *t, size_t index, int32_t axis);

/* The tensors that hold the quantisation of results within the operator. */
struct flat_vector operator_intermediates(const struct translation *t);

/* Keeps `value` in an input that is a variable tensor, for later nodes and runs to read. */
void update_operand(struct translation *t, size_t index, struct value *value);

enum activation {
    ACTIVATION_NONE,
    ACTIVATION_RELU,
    ACTIVATION_RELU_N1_TO_1,
    ACTIVATION_RELU6,
    ACTIVATION_TANH,
};

/* The operator of a fused activation function. */
struct unary_attributes activation_function(struct translation *t, int32_t activation);

/* The bounds of the fused activation at that slot of the options. Call it before using
 * `outputs[0]`: for tanh it puts another value there, and a node is added after the translator. */
struct clamp fused_clamp(struct translation *t, size_t slot);

/* A window of two dimensions from the slots that convolutions and pools start with: padding,
 * stride_w and stride_h. */
struct window planar_window(struct translation *t);

/* Whether float data meets quantised weights. */
bool is_hybrid(const struct value *x, const struct value *weights);

/* Gives the weights in a type that the products take with `x`. */
struct value *weights_for(struct translation *t, struct value *x, struct value *weights);

/* The int32 vector at that slot of the options, as a constant. */
struct value *option_integers(struct translation *t, size_t slot);

#endif
