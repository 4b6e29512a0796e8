/* What the parts of the TFLite reader share. Enumerators such as MODEL_VERSION are the slots of a
 * table in the format's schema. */
#ifndef FR_FORMATS_TFLITE_READER_H
#define FR_FORMATS_TFLITE_READER_H

#include "formats/emit.h"
#include "formats/tflite/flatbuffer.h"

struct operator_code {
    const char *name;
    const struct builtin *builtin; /* NULL if Ferrule lacks it */
    const char *why_lacking;
    bool is_custom;
};

struct file_buffer {
    struct flat_vector bytes;
    void *aligned; /* a copy, once one has been needed */
};

struct reader {
    struct context *cx; /* its `error` is never NULL */
    struct module *module;
    struct region scratch; /* lasts until the model has been read */
    struct flat_file file;
    size_t code_count;
    struct operator_code *codes;
    size_t buffer_count;
    struct file_buffer *buffers;
    struct flat_vector subgraphs;
    size_t expansion_allowance; /* bytes that compressed weights may still grow to */

    /* The graphs that something leads to, in the order found. The rest stay empty. */
    size_t wanted_count;
    uint32_t *wanted;
    bool *is_wanted;
};

struct file_tensor {
    struct value *value;
    struct flat_table table;
    const char *unsupported; /* what Ferrule lacks for it; its type is then FR_TYPE_NONE */
    bool is_defined;         /* it has a value at this point of the graph */
};

struct subgraph {
    struct reader *reader;
    struct graph *graph;
    struct flat_table table;
    size_t tensor_count;
    struct file_tensor *tensors;
};

enum { SUBGRAPH_TENSORS, SUBGRAPH_INPUTS, SUBGRAPH_OUTPUTS, SUBGRAPH_OPERATORS, SUBGRAPH_NAME };

/* model.c */

/* A copy in the module, or NULL if there is no memory. An absent string is empty. */
const char *tflite_text(struct reader *reader, struct flat_vector string);

/* A byte vector at `slot`, or else the bytes beyond the FlatBuffer whose offset and size are at
 * `offset_slot` and the next. */
struct flat_vector tflite_bytes(struct flat_table table, size_t slot, size_t offset_slot);

/* Has a subgraph read, if it has not been. */
fr_status tflite_want_graph(struct reader *reader, int64_t index);

/* tensors.c */

fr_status tflite_read_tensors(struct subgraph *subgraph);
fr_status tflite_find_tensor(struct subgraph *subgraph, int32_t index, struct file_tensor **tensor);

/* The shape that the file declares, with FR_DYNAMIC for what may change. */
fr_shape tflite_declared_shape(const struct file_tensor *tensor);

/* FR_TYPE_NONE for a type that Ferrule lacks. */
fr_type tflite_type(uint8_t code);

/* weights.c */

/* Gives a tensor, whose shape is set, the elements that a buffer stores in `bits` bits each. */
fr_status tflite_read_weights(struct reader *reader, struct file_buffer *buffer, unsigned bits,
                              struct flat_table sparsity, struct tensor *tensor);

/* subgraph.c */

fr_status tflite_read_graph(struct reader *reader, size_t index);

/* builtins.c */

fr_status tflite_read_operator_code(struct reader *reader, struct flat_table table,
                                    struct operator_code *code);

/* signatures.c */

fr_status tflite_want_signature_graphs(struct reader *reader, struct flat_vector definitions);
fr_status tflite_read_signatures(struct reader *reader, struct flat_vector definitions);

/* metadata.c */

fr_status tflite_read_metadata(struct reader *reader, struct flat_vector entries);

#endif
