/* Bounds-checked access to a FlatBuffer, in place and at any alignment.
 *
 * No call fails. What is absent or damaged reads as its default, and the first fault is kept for
 * flat_check. Offsets may be shared, so every visit is paid for from an allowance in proportion to
 * the file: that keeps the time and memory of whoever reads it linear. */
#ifndef FR_FORMATS_TFLITE_FLATBUFFER_H
#define FR_FORMATS_TFLITE_FLATBUFFER_H

#include "base/context.h"

enum flat_fault { FLAT_INTACT, FLAT_PAST_END, FLAT_MALFORMED, FLAT_OVERSPENT };

struct flat_file {
    const uint8_t *data;
    size_t bytes;
    size_t allowance;
    enum flat_fault fault;
    uint64_t fault_position;
};

struct flat_table {
    struct flat_file *file;
    size_t position; /* 0 if it is absent */
    size_t vtable;
    size_t slot_count;
};

struct flat_vector {
    struct flat_file *file;
    const uint8_t *data; /* NULL if it is absent */
    size_t count;
};

/* Sets up `file` and gives its root. */
struct flat_table flat_open(struct flat_file *file, const uint8_t *data, size_t bytes);
bool flat_has_identifier(const uint8_t *data, size_t bytes, const char identifier[4]);

/* Gives `status`, unless the file has shown a fault: that is the cause of whatever followed. */
fr_status flat_check(struct context *cx, const struct flat_file *file, fr_status status);

/* Pays for work on that many bytes. False once the file has a fault. */
bool flat_spend(struct flat_file *file, size_t bytes);

/* Fields of a table. A union takes two slots: a byte with its tag, and then a table. */
uint8_t flat_byte(struct flat_table table, size_t slot, uint8_t fallback);
int32_t flat_int(struct flat_table table, size_t slot, int32_t fallback);
bool flat_bool(struct flat_table table, size_t slot);
uint32_t flat_index(struct flat_table table, size_t slot);
uint64_t flat_size(struct flat_table table, size_t slot);
float flat_float(struct flat_table table, size_t slot);
struct flat_table flat_table(struct flat_table table, size_t slot);
struct flat_table flat_union(struct flat_table table, size_t slot, uint8_t tag);
struct flat_vector flat_vector(struct flat_table table, size_t slot, size_t element_bytes);
struct flat_vector flat_tables(struct flat_table table, size_t slot);
struct flat_vector flat_string(struct flat_table table, size_t slot);

/* Bytes that are used in place, and so cost nothing: a field's, or any of the file's. */
struct flat_vector flat_bytes(struct flat_table table, size_t slot);
struct flat_vector flat_range(struct flat_file *file, uint64_t position, uint64_t bytes);

/* Elements of a vector. Past its end they are absent or 0. */
struct flat_table flat_table_at(struct flat_vector vector, size_t index);
int32_t flat_int_at(struct flat_vector vector, size_t index);
int64_t flat_long_at(struct flat_vector vector, size_t index);
float flat_float_at(struct flat_vector vector, size_t index);

bool flat_string_is(struct flat_vector string, const char *text);

#endif
