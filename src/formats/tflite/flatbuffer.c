#include "formats/tflite/flatbuffer.h"

#include "base/limits.h"
#include "base/sizes.h"

#include <inttypes.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "weights are used as the file has them");

enum { WORD = 4, VTABLE_HEADER = 4, TABLE_COST = 32, SMALL_FILE = 1 << 16 };

static bool fault(struct flat_file *file, enum flat_fault kind, uint64_t position) {
    if (file->fault == FLAT_INTACT) {
        file->fault = kind;
        file->fault_position = position;
    }
    return false;
}

static bool within(struct flat_file *file, uint64_t position, uint64_t bytes) {
    if (position <= file->bytes && bytes <= file->bytes - position)
        return true;
    return fault(file, FLAT_PAST_END,
                 bytes > UINT64_MAX - position ? UINT64_MAX : position + bytes);
}

/* Builders pad each object to a whole word, so a file without that padding has been cut short. */
static bool object_within(struct flat_file *file, uint64_t position, uint64_t bytes) {
    return within(file, 0, (position + bytes + WORD - 1) / WORD * WORD);
}

static bool load(struct flat_file *file, uint64_t position, void *value, size_t bytes) {
    if (!within(file, position, bytes))
        return false;
    memcpy(value, file->data + position, bytes);
    return true;
}

bool flat_spend(struct flat_file *file, size_t bytes) {
    if (bytes > file->allowance)
        return fault(file, FLAT_OVERSPENT, 0);
    file->allowance -= bytes;
    return file->fault == FLAT_INTACT;
}

/* Where the offset at `position` leads, or 0. */
static uint64_t follow(struct flat_file *file, size_t position) {
    uint32_t offset = 0;
    if (!load(file, position, &offset, sizeof offset))
        return 0;
    return offset ? (uint64_t)position + offset : fault(file, FLAT_MALFORMED, position);
}

static struct flat_table table_at(struct flat_file *file, uint64_t position) {
    struct flat_table absent = {.file = file};
    int32_t distance = 0;
    if (!position || !flat_spend(file, TABLE_COST) ||
        !load(file, position, &distance, sizeof distance))
        return absent;
    int64_t vtable = (int64_t)position - distance;
    uint16_t sizes[2] = {0}; /* of the vtable and of the table */
    if (vtable >= 0 && !load(file, (uint64_t)vtable, sizes, sizeof sizes))
        return absent;
    if (sizes[0] < VTABLE_HEADER) {
        fault(file, FLAT_MALFORMED, position);
        return absent;
    }
    if (!within(file, (uint64_t)vtable, sizes[0]) || !object_within(file, position, sizes[1]))
        return absent;
    return (struct flat_table){file, (size_t)position, (size_t)vtable,
                               (sizes[0] - VTABLE_HEADER) / sizeof(uint16_t)};
}

struct flat_table flat_open(struct flat_file *file, const uint8_t *data, size_t bytes) {
    size_t allowance = size_multiply(MAX(bytes, SMALL_FILE), LIMIT_SHARING);
    *file = (struct flat_file){.data = data, .bytes = bytes, .allowance = allowance};
    return table_at(file, follow(file, 0));
}

bool flat_has_identifier(const uint8_t *data, size_t bytes, const char identifier[4]) {
    return bytes >= WORD + WORD && memcmp(data + WORD, identifier, WORD) == 0;
}

fr_status flat_check(struct context *cx, const struct flat_file *file, fr_status status) {
    switch (file->fault) {
    case FLAT_PAST_END:
        return FAIL(cx, FR_ERROR_MODEL,
                    "the model is truncated or damaged: it has %zu bytes, but needs %" PRIu64
                    " or more",
                    file->bytes, file->fault_position);
    case FLAT_MALFORMED:
        return FAIL(cx, FR_ERROR_MODEL, "the model is damaged at byte %" PRIu64,
                    file->fault_position);
    case FLAT_OVERSPENT:
        return FAIL(cx, FR_ERROR_LIMIT,
                    "the model refers to its own parts so often that they come to more than %d "
                    "times its size, which is the limit",
                    LIMIT_SHARING);
    default: return status;
    }
}

/* Where a field is, or 0. */
static size_t field(struct flat_table table, size_t slot) {
    uint16_t offset = 0;
    if (slot < table.slot_count)
        memcpy(&offset, table.file->data + table.vtable + VTABLE_HEADER + slot * sizeof offset,
               sizeof offset);
    return offset ? table.position + offset : 0;
}

static void load_field(struct flat_table table, size_t slot, void *value, size_t bytes) {
    size_t position = field(table, slot);
    if (position)
        load(table.file, position, value, bytes);
}

static uint64_t follow_field(struct flat_table table, size_t slot) {
    size_t position = field(table, slot);
    return position ? follow(table.file, position) : 0;
}

uint8_t flat_byte(struct flat_table table, size_t slot, uint8_t fallback) {
    load_field(table, slot, &fallback, sizeof fallback);
    return fallback;
}

int32_t flat_int(struct flat_table table, size_t slot, int32_t fallback) {
    load_field(table, slot, &fallback, sizeof fallback);
    return fallback;
}

bool flat_bool(struct flat_table table, size_t slot) {
    return flat_byte(table, slot, 0) != 0;
}

uint32_t flat_index(struct flat_table table, size_t slot) {
    return (uint32_t)flat_int(table, slot, 0);
}

uint64_t flat_size(struct flat_table table, size_t slot) {
    uint64_t value = 0;
    load_field(table, slot, &value, sizeof value);
    return value;
}

float flat_float(struct flat_table table, size_t slot) {
    float value = 0;
    load_field(table, slot, &value, sizeof value);
    return value;
}

struct flat_table flat_table(struct flat_table table, size_t slot) {
    return table_at(table.file, follow_field(table, slot));
}

struct flat_table flat_union(struct flat_table table, size_t slot, uint8_t tag) {
    struct flat_table member = flat_table(table, slot + 1);
    return tag && flat_byte(table, slot, 0) == tag ? member : table_at(table.file, 0);
}

static struct flat_vector unpaid_vector(struct flat_table table, size_t slot, size_t element_bytes,
                                        size_t terminator_bytes) {
    struct flat_file *file = table.file;
    uint64_t position = follow_field(table, slot);
    uint32_t count = 0;
    if (!position || !load(file, position, &count, sizeof count) ||
        !object_within(file, position + WORD, (uint64_t)count * element_bytes + terminator_bytes))
        return (struct flat_vector){.file = file};
    return (struct flat_vector){file, file->data + position + WORD, count};
}

static struct flat_vector paid(struct flat_vector vector, size_t element_bytes) {
    return flat_spend(vector.file, vector.count * element_bytes)
               ? vector
               : (struct flat_vector){.file = vector.file};
}

struct flat_vector flat_vector(struct flat_table table, size_t slot, size_t element_bytes) {
    return paid(unpaid_vector(table, slot, element_bytes, 0), element_bytes);
}

struct flat_vector flat_tables(struct flat_table table, size_t slot) {
    return flat_vector(table, slot, WORD);
}

struct flat_vector flat_string(struct flat_table table, size_t slot) {
    return paid(unpaid_vector(table, slot, 1, 1), 1);
}

struct flat_vector flat_bytes(struct flat_table table, size_t slot) {
    return unpaid_vector(table, slot, 1, 0);
}

struct flat_vector flat_range(struct flat_file *file, uint64_t position, uint64_t bytes) {
    if (!within(file, position, bytes))
        return (struct flat_vector){.file = file};
    return (struct flat_vector){file, file->data + position, (size_t)bytes};
}

struct flat_table flat_table_at(struct flat_vector vector, size_t index) {
    struct flat_file *file = vector.file;
    if (index >= vector.count)
        return table_at(file, 0);
    return table_at(file, follow(file, (size_t)(vector.data - file->data) + index * WORD));
}

static void load_element(struct flat_vector vector, size_t index, void *value, size_t bytes) {
    if (index < vector.count)
        memcpy(value, vector.data + index * bytes, bytes);
}

int32_t flat_int_at(struct flat_vector vector, size_t index) {
    int32_t value = 0;
    load_element(vector, index, &value, sizeof value);
    return value;
}

int64_t flat_long_at(struct flat_vector vector, size_t index) {
    int64_t value = 0;
    load_element(vector, index, &value, sizeof value);
    return value;
}

float flat_float_at(struct flat_vector vector, size_t index) {
    float value = 0;
    load_element(vector, index, &value, sizeof value);
    return value;
}

bool flat_string_is(struct flat_vector string, const char *text) {
    return string.data && string.count == strlen(text) &&
           memcmp(string.data, text, string.count) == 0;
}
