/* An interpreter: a request, and the tensors through which the host sees it. */
#ifndef FR_TFLITE_INTERPRETER_H
#define FR_TFLITE_INTERPRETER_H

#include "model.h"
#include "tensor.h"

/* An input or output. Its memory is ours or the host's, and outlasts a change of request. */
struct port {
    TfLiteTensor tensor;
    const fr_value *value; /* of the original model */
    void *buffer;
    size_t capacity;
    TfLiteCustomAllocation custom;
    void *bound;  /* the data that the request was last given */
    bool is_late; /* an output whose shape only a run tells; it is copied, not bound */
};

/* What the signatures of one graph share. */
struct subgraph {
    size_t signature; /* the first of them */
    size_t input_count;
    size_t output_count;
    struct port *ports; /* the inputs, then the outputs */
    bool is_allocated;
};

struct named_port {
    const char *name;
    struct port *port;
    char fallback[28]; /* such as "input3", for a tensor without a name */
};

struct TfLiteSignatureRunner {
    TfLiteInterpreter *interpreter;
    const char *key;
    struct subgraph *subgraph;
    struct named_port *names; /* the inputs in the order of their names, then the outputs */
};

struct engine {
    struct variant *variant;
    fr_request *request;
    size_t signature;       /* the one that is selected */
    struct engine *retired; /* earlier ones that a cancellation may still be touching */
};

/* A tensor of the main graph that is neither an input nor an output. */
struct inner_tensor {
    TfLiteTensor tensor;
    int index;
    size_t variable; /* its number in the request, if it is one */
    struct inner_tensor *next;
};

struct TfLiteInterpreter {
    atomic_size_t references; /* the host's, and one for each call in progress */
    atomic_int users;         /* the number of copies in progress, or -1 for any other call */
    atomic_int cancellers;

    TfLiteModel *model;
    TfLiteInterpreterOptions options;
    const fr_node *unresolved;                /* a custom operator that the host has not supplied */
    struct subgraph *subgraphs;               /* one for each signature, though some go unused */
    TfLiteSignatureRunner *runners;           /* likewise */
    int *indices;                             /* of the main graph's ports */
    _Atomic(struct engine *) engine;          /* NULL until it is needed */
    _Atomic(struct inner_tensor *) variables; /* set with the first engine */
    _Atomic(struct inner_tensor *) described; /* other inner tensors, as they are asked for */
};

#define REPORTER(interpreter) (&(interpreter)->options.reporter)

enum access { EXCLUSIVE, SHARED };

/* Never waits: if a call that is in progress stands in the way, this reports it and fails. */
bool interpreter_enter(TfLiteInterpreter *interpreter, enum access access);

/* Gives `status`. The interpreter may be gone afterwards. */
TfLiteStatus interpreter_leave(TfLiteInterpreter *interpreter, TfLiteStatus status);

/* Describes a value as one of this interpreter's tensors; NULL for want of memory. */
struct inner_tensor *describe_inner(TfLiteInterpreter *interpreter, const fr_value *value);
void free_inner(struct inner_tensor *first);

/* signature.c: the runner's names. Fails only for want of memory. */
bool runner_name_ports(TfLiteSignatureRunner *runner, const fr_signature *signature);

/* engine.c. These need exclusive access, but for engine_cancel. */
TfLiteStatus engine_select(TfLiteInterpreter *interpreter, const struct subgraph *subgraph);
TfLiteStatus engine_reset_variables(TfLiteInterpreter *interpreter);
TfLiteStatus engine_set_threads(TfLiteInterpreter *interpreter, struct engine *engine);
void engine_cancel(TfLiteInterpreter *interpreter);
void engine_free(TfLiteInterpreter *interpreter, struct engine *engine);

/* Gives the interpreter an engine that takes the subgraph's present input shapes, with the
 * variables of the one that it had. */
TfLiteStatus engine_fit(TfLiteInterpreter *interpreter, const struct subgraph *subgraph);

/* execution.c. Each is a whole call, from entering to leaving. */
TfLiteStatus resize_input(TfLiteInterpreter *interpreter, struct subgraph *subgraph,
                          struct port *port, const int *dims, int32_t rank, bool strict);
TfLiteStatus allocate_tensors(TfLiteInterpreter *interpreter, struct subgraph *subgraph);
TfLiteStatus invoke(TfLiteInterpreter *interpreter, struct subgraph *subgraph);

#endif
