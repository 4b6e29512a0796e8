/* What the graph, the passes and the runtime know of an operator. The operators are in ops/. */
#ifndef FR_GRAPH_OPERATOR_H
#define FR_GRAPH_OPERATOR_H

#include "graph/tensor.h"
#include "pool/team.h"

/* One application of an operator. */
struct op_call {
    const void *attributes;
    size_t input_count;
    struct tensor *const *inputs; /* read-only; an optional input that is left out is NULL */
    size_t output_count;
    struct tensor *const *outputs;
    struct team *team; /* for `compute` */
    void *scratch;     /* for `compute`: `scratch_bytes` of it, aligned to a cache line */
};

/* An optional input, or NULL if it is left out. */
static inline const struct tensor *optional_input(const struct op_call *call, size_t index) {
    return index < call->input_count ? call->inputs[index] : NULL;
}

/* Whether there is nothing to compute, since every output is empty. */
static inline bool op_call_is_empty(const struct op_call *call) {
    for (size_t i = 0; i < call->output_count; i++)
        if (tensor_count(call->outputs[i]))
            return false;
    return true;
}

enum { ANY_COUNT = INT32_MAX };
#define INPUT_BIT(index) (1u << (index))

enum op_flags {
    /* Output 0 has the bytes of input 0, so a run copies nothing. */
    OP_VIEW = 1 << 0,
    /* The result depends on the inputs' shapes and not on their elements. */
    OP_READS_ONLY_SHAPES = 1 << 1,
    /* It reads or changes something besides its operands: it is never folded, dropped or moved. */
    OP_SIDE_EFFECTS = 1 << 2,
    /* It works on the numbers that quantised tensors stand for, or only moves elements, so it
     * gives the same result if all its uint8 operands are stored as int8 instead. */
    OP_ANY_SIGNEDNESS = 1 << 3,
};

struct op {
    const char *name;
    /* For a family of operators: the name of the member that the attributes choose. Optional. */
    const char *(*member_name)(const void *attributes);
    size_t attribute_bytes; /* attributes are plain data without pointers */
    size_t min_inputs;      /* these first ones are never left out */
    size_t max_inputs;      /* with ANY_COUNT, none is left out */
    size_t min_outputs;
    size_t max_outputs;
    unsigned flags;
    /* INPUT_BITs of the inputs whose elements `infer` reads. */
    unsigned shape_inputs;

    /* Checks the attributes and the operands' types and quantisation, which never change after a
     * node is made. It must not look at shapes or data. Optional. */
    fr_status (*check)(struct context *cx, const struct op_call *call);

    /* The shape rule: checks the inputs' shapes and sets those of the outputs. Every input has a
     * known rank, or else it is not called. Before a run, dimensions may be unknown and
     * `shape_inputs` may lack data; it then sets what it can, and the outputs start with unknown
     * rank. In a run all is known, and it must check whatever `compute` and kernels rely on. */
    fr_status (*infer)(struct context *cx, const struct op_call *call);

    /* The plain reference. It folds constants, is the REFERENCE device and judges the kernels. It
     * allocates nothing, and fails only on bad data, such as an index out of range. It is not
     * called when every output is empty. NULL for the operators that the runtime itself runs. */
    fr_status (*compute)(struct context *cx, const struct op_call *call);

    /* Both optional, and called only with known shapes. */
    size_t (*scratch_bytes)(const struct op_call *call);
    uint64_t (*operations)(const struct op_call *call);
};

#endif
