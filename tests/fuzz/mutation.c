/* Everything in the file is named by its position. Position 0 is "absent": it reads as zero, as
 * does anything past the end, and takes no writes. */
#include "mutation.h"

#include "exercise.h"

#include <stdbool.h>
#include <string.h>

/* Slots of the schema's tables. */
enum { MODEL_CODES = 1, MODEL_GRAPHS, MODEL_BUFFERS = 4 };
enum { GRAPH_TENSORS, GRAPH_INPUTS, GRAPH_OUTPUTS, GRAPH_OPERATORS };
enum { TENSOR_SHAPE, TENSOR_TYPE, TENSOR_BUFFER, TENSOR_QUANTIZATION = 4, TENSOR_IS_VARIABLE };
enum { TENSOR_SPARSITY = 6, TENSOR_SIGNATURE, TENSOR_HAS_RANK };
enum { OPERATOR_INPUTS = 1, OPERATOR_OUTPUTS, OPERATOR_OPTIONS = 4, OPERATOR_CUSTOM_OPTIONS };
enum { QUANTIZATION_SCALES = 2, QUANTIZATION_ZERO_POINTS, QUANTIZATION_AXIS = 6 };
enum { CODE_BYTE, CODE_NUMBER = 3 };

struct file {
    uint8_t *data;
    size_t bytes, capacity;
    uint64_t random;
    size_t model, graph; /* the tables */
};

static uint32_t below(struct file *f, size_t limit) {
    f->random = f->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return limit ? (uint32_t)((f->random >> 32) % limit) : 0;
}

static uint32_t get(const struct file *f, size_t at, size_t size) {
    uint32_t number = 0;
    if (at && at < f->bytes - size + 1)
        memcpy(&number, f->data + at, size);
    return number;
}

static void set(struct file *f, size_t at, size_t size, uint64_t number) {
    if (at && at < f->bytes - size + 1)
        memcpy(f->data + at, &number, size);
}

static size_t field(const struct file *f, size_t table, size_t slot) {
    size_t slots = table - (size_t)(int32_t)get(f, table, 4);
    size_t offset = 4 + 2 * slot < get(f, slots, 2) ? get(f, slots + 4 + 2 * slot, 2) : 0;
    return table && offset ? table + offset : 0;
}

static size_t follow(const struct file *f, size_t at) {
    return at ? at + get(f, at, 4) : 0;
}

static size_t child(const struct file *f, size_t table, size_t slot) {
    return follow(f, field(f, table, slot));
}

static size_t element(const struct file *f, size_t vector, size_t index, size_t size) {
    return index < get(f, vector, 4) ? vector + 4 + index * size : 0;
}

static size_t any_element(struct file *f, size_t vector, size_t size) {
    return element(f, vector, below(f, get(f, vector, 4)), size);
}

static size_t any_child(struct file *f, size_t table, size_t slot) {
    return follow(f, any_element(f, child(f, table, slot), 4));
}

/* Points a field at a new vector, before the choices, that repeats the old one's elements. */
static void set_length(struct file *f, size_t at, size_t size, size_t length) {
    uint8_t choices[CHOICE_COUNT];
    size_t old = follow(f, at);
    size_t old_bytes = get(f, old, 4) * size;
    size_t fresh = (f->bytes - sizeof choices + 15) / 16 * 16 + 12;
    if (length <= get(f, old, 4))
        set(f, old, 4, length);
    if (!at || length <= get(f, old, 4) || length > f->capacity ||
        fresh + 4 + length * size + sizeof choices > f->capacity)
        return;
    memcpy(choices, f->data + f->bytes - sizeof choices, sizeof choices);
    f->bytes = fresh + 4 + length * size + sizeof choices;
    for (size_t i = 0; i < length * size; i++)
        set(f, fresh + 4 + i, 1, old_bytes ? get(f, old + 4 + i % old_bytes, 1) : i % size == 0);
    set(f, fresh, 4, length);
    set(f, at, 4, fresh - at);
    memcpy(f->data + f->bytes - sizeof choices, choices, sizeof choices);
}

/* ---- Numbers and lists ----------------------------------------------------------------------- */

static int64_t other_number(struct file *f, int32_t number, size_t size) {
    /* As float32: the least, tiny, 1, huge, infinite and no number. */
    static const int32_t reals[] = {1, 0x00800000, 0x3F800000, 0x7F7FFFFF, 0x7F800000, 0x7FC00000};
    uint64_t highest = (UINT64_C(1) << (8 * size - 1)) - 1;
    switch (below(f, 10)) {
    case 0:
    case 1: return (int64_t)number + below(f, 5) - 2;
    case 2: return (int64_t)(highest + below(f, 4) - 1);
    case 3: return reals[below(f, sizeof reals / sizeof reals[0])];
    case 4: return ((INT64_C(1) << below(f, 8 * size - 1)) - below(f, 2)) * (below(f, 4) ? 1 : -1);
    case 5: return below(f, 70);
    default: return (int64_t)below(f, 8) - 2;
    }
}

static void change_number(struct file *f, size_t at, size_t size) {
    set(f, at, size, (uint64_t)other_number(f, (int32_t)get(f, at, size < 4 ? size : 4), size));
}

static void change_length(struct file *f, size_t at, size_t size) {
    uint32_t length = get(f, follow(f, at), 4);
    set_length(f, at, size, below(f, 3) ? length + below(f, 3) - 1 : below(f, 10));
}

static void change_list(struct file *f, size_t at, size_t size) {
    if (below(f, 4) && get(f, follow(f, at), 4))
        change_number(f, any_element(f, follow(f, at), size), size);
    else
        change_length(f, at, size);
}

/* ---- Tensors --------------------------------------------------------------------------------- */

static size_t element_bytes(const struct file *f, size_t tensor) {
    static const uint8_t sizes[] = {4, 2, 4, 1, 8, 1, 1, 2, 8, 1, 8, 8, 8, 4, 4, 4, 2, 1, 2};
    return sizes[get(f, field(f, tensor, TENSOR_TYPE), 1) % sizeof sizes];
}

static size_t data_field(const struct file *f, size_t tensor) {
    size_t index = get(f, field(f, tensor, TENSOR_BUFFER), 4);
    return field(f, follow(f, element(f, child(f, f->model, MODEL_BUFFERS), index, 4)), 0);
}

/* Makes the data, the scales and the signature agree with a changed shape or type. */
static void mend_tensor(struct file *f, size_t tensor) {
    size_t shape = child(f, tensor, TENSOR_SHAPE);
    size_t rank = get(f, shape, 4) % 16;
    size_t bytes = element_bytes(f, tensor);
    if (get(f, child(f, tensor, TENSOR_SIGNATURE), 4))
        set_length(f, field(f, tensor, TENSOR_SIGNATURE), 4, rank);
    for (size_t axis = 0; axis < rank; axis++) {
        uint32_t length = get(f, element(f, shape, axis, 4), 4);
        size_t declared = element(f, child(f, tensor, TENSOR_SIGNATURE), axis, 4);
        if (get(f, declared, 4) != UINT32_MAX)
            set(f, declared, 4, length);
        bytes *= length;
    }
    if (!field(f, tensor, TENSOR_SPARSITY))
        set_length(f, data_field(f, tensor), 1, bytes);
    size_t quantization = child(f, tensor, TENSOR_QUANTIZATION);
    if (get(f, child(f, quantization, QUANTIZATION_SCALES), 4) > 1) {
        size_t axis = get(f, field(f, quantization, QUANTIZATION_AXIS), 4);
        size_t channels = get(f, element(f, shape, axis, 4), 4);
        set_length(f, field(f, quantization, QUANTIZATION_SCALES), 4, channels);
        set_length(f, field(f, quantization, QUANTIZATION_ZERO_POINTS), 8, channels);
    }
}

/* Types and dimensions that must agree can only change together. */
static void change_alike(struct file *f, size_t like, bool is_type) {
    size_t tensors = child(f, f->graph, GRAPH_TENSORS);
    size_t size = is_type ? 1 : 4;
    uint32_t old = get(
        f, is_type ? field(f, like, TENSOR_TYPE) : any_element(f, child(f, like, TENSOR_SHAPE), 4),
        size);
    int64_t number = is_type ? below(f, 19) : other_number(f, (int32_t)old, size);
    for (size_t i = 0; i < get(f, tensors, 4) && i < 64; i++) {
        size_t tensor = follow(f, element(f, tensors, i, 4));
        for (size_t axis = 0; axis < 8; axis++) {
            size_t at = is_type ? field(f, tensor, TENSOR_TYPE)
                                : element(f, child(f, tensor, TENSOR_SHAPE), axis, 4);
            if (at && get(f, at, size) == old && (is_type || below(f, 8)))
                set(f, at, size, (uint64_t)number);
        }
        mend_tensor(f, tensor);
    }
}

static void change_quantization(struct file *f, size_t tensor) {
    size_t table = child(f, tensor, TENSOR_QUANTIZATION);
    switch (below(f, 5)) {
    case 0: change_list(f, field(f, table, QUANTIZATION_SCALES), 4); break;
    case 1: change_list(f, field(f, table, QUANTIZATION_ZERO_POINTS), 8); break;
    case 2: /* the exponent */
        set(f, any_element(f, child(f, table, QUANTIZATION_SCALES), 4) + 3, 1, below(f, 128));
        break;
    case 3:
        set_length(f, field(f, table, QUANTIZATION_SCALES), 4, 0);
        set_length(f, field(f, table, QUANTIZATION_ZERO_POINTS), 8, 0);
        break;
    default:
        set(f, field(f, table, QUANTIZATION_AXIS), 4, below(f, 4));
        set_length(f, field(f, table, QUANTIZATION_SCALES), 4, 2);
        mend_tensor(f, tensor);
    }
}

static void change_sparsity(struct file *f, size_t table) {
    size_t level = any_child(f, table, 2);
    if (below(f, 3) == 0)
        change_list(f, field(f, table, below(f, 2)), 4);
    else if (below(f, 3) == 0)
        change_number(f, field(f, level, below(f, 2)), 1);
    else
        change_list(f, field(f, child(f, level, 3 + 2 * below(f, 2)), 0), 1 << below(f, 3));
}

/* A constant becomes an input, whose values only a run sees, or an input a dynamic one. */
static void make_unknown(struct file *f, size_t index, size_t tensor) {
    size_t inputs = field(f, f->graph, GRAPH_INPUTS);
    if (!data_field(f, tensor)) {
        set(f, any_element(f, child(f, tensor, TENSOR_SIGNATURE), 4), 4, UINT32_MAX);
        return;
    }
    size_t count = get(f, follow(f, inputs), 4);
    set(f, field(f, tensor, TENSOR_BUFFER), 4, 0);
    set_length(f, inputs, 4, count + 1);
    set(f, element(f, follow(f, inputs), count, 4), 4, index);
}

static void change_tensor(struct file *f) {
    size_t tensors = child(f, f->graph, GRAPH_TENSORS);
    size_t index = below(f, get(f, tensors, 4));
    size_t tensor = follow(f, element(f, tensors, index, 4));
    size_t size = element_bytes(f, tensor);
    size_t data = follow(f, data_field(f, tensor));
    uint32_t kind = below(f, 16);
    if (field(f, tensor, TENSOR_SPARSITY) && kind < 8) {
        change_sparsity(f, child(f, tensor, TENSOR_SPARSITY));
    } else if (data && kind < 4) {
        change_number(f, element(f, data, below(f, get(f, data, 4) / size) * size, 1), size);
    } else if (kind < 8) {
        change_list(f, field(f, tensor, TENSOR_SHAPE), 4);
        mend_tensor(f, tensor);
    } else if (kind < 11) {
        change_alike(f, tensor, kind == 10);
    } else if (kind == 11) {
        set(f, field(f, tensor, TENSOR_TYPE), 1, below(f, 19));
        mend_tensor(f, tensor);
    } else if (kind < 14 && field(f, tensor, TENSOR_QUANTIZATION)) {
        change_quantization(f, tensor);
    } else if (kind < 15) {
        make_unknown(f, index, tensor);
    } else {
        set(f, field(f, tensor, below(f, 2) ? TENSOR_IS_VARIABLE : TENSOR_HAS_RANK), 1,
            below(f, 2));
    }
}

/* ---- Operators and the whole ----------------------------------------------------------------- */

static void change_indices(struct file *f, size_t at) {
    size_t tensors = get(f, child(f, f->graph, GRAPH_TENSORS), 4);
    if (below(f, 3))
        set(f, any_element(f, follow(f, at), 4), 4, below(f, tensors + 1) - 1);
    else
        change_length(f, at, 4);
}

static void change_operator(struct file *f) {
    size_t table = any_child(f, f->graph, GRAPH_OPERATORS);
    size_t options = child(f, table, OPERATOR_OPTIONS);
    size_t option = 0;
    for (int tries = 0; tries < 16 && !option; tries++)
        option = field(f, options, below(f, 8));
    if (field(f, table, OPERATOR_CUSTOM_OPTIONS) && below(f, 3))
        change_list(f, field(f, table, OPERATOR_CUSTOM_OPTIONS), 1);
    else if (option && below(f, 3))
        change_number(f, option, option % 4 || below(f, 4) == 0 ? 1 : 4);
    else
        change_indices(f, field(f, table, below(f, 4) ? OPERATOR_INPUTS : OPERATOR_OUTPUTS));
}

size_t mutate_model(uint8_t *file, size_t bytes, size_t capacity, unsigned seed) {
    struct file f = {file, bytes, capacity, seed, 0, 0};
    memcpy(&f.model, file, 4);
    f.graph = any_child(&f, f.model, MODEL_GRAPHS);
    uint32_t kind = below(&f, 32);
    if (kind < 16) {
        change_tensor(&f);
    } else if (kind < 23) {
        change_operator(&f);
    } else if (kind < 28) {
        file[bytes - 1 - below(&f, CHOICE_COUNT)] = (uint8_t)below(&f, 256);
    } else if (kind == 28) {
        change_indices(&f, field(&f, f.graph, GRAPH_INPUTS + below(&f, 2)));
    } else if (kind == 29) {
        size_t code = any_child(&f, f.model, MODEL_CODES);
        set(&f, field(&f, code, CODE_BYTE), 1, 0);
        set(&f, field(&f, code, CODE_NUMBER), 4, below(&f, 162));
    } else {
        change_number(&f, (size_t)4 * below(&f, bytes / 4), 4);
    }
    return f.bytes;
}
