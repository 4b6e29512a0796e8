#include "formats/tflite/flexbuffer.h"

#include <string.h>

/* A type byte holds one of these above two bits that give the width of what an offset leads to. */
enum { INT = 1, UINT, FLOAT, INDIRECT_INT = 6, INDIRECT_UINT, INDIRECT_FLOAT, MAP, BOOL = 26 };

/* Positions wrap when they are damaged, and every load checks its own. */
struct cursor {
    struct flat_vector bytes;
    bool is_damaged;
};

static uint64_t load(struct cursor *cursor, uint64_t position, uint64_t width) {
    uint64_t value = 0;
    if (width == 0 || width > sizeof value || position > cursor->bytes.count ||
        width > cursor->bytes.count - position)
        cursor->is_damaged = true;
    else
        memcpy(&value, cursor->bytes.data + position, width);
    return value;
}

static uint64_t follow(struct cursor *cursor, uint64_t position, uint64_t width) {
    return position - load(cursor, position, width);
}

static uint64_t target_width(uint64_t type_byte) {
    return 1U << (type_byte & 3);
}

static bool load_number(struct cursor *cursor, uint64_t position, uint64_t width,
                        uint64_t type_byte, double *number) {
    uint64_t type = type_byte >> 2;
    if (type >= INDIRECT_INT && type <= INDIRECT_FLOAT) {
        position = follow(cursor, position, width);
        width = target_width(type_byte);
        type -= INDIRECT_INT - INT;
    }
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } value = {load(cursor, position, width)};
    if (cursor->is_damaged)
        return false;
    uint64_t sign = (uint64_t)1 << (8 * width - 1);
    if (type == INT)
        *number = (double)(int64_t)((value.bits ^ sign) - sign);
    else if (type == UINT || type == BOOL)
        *number = (double)value.bits;
    else if (type == FLOAT && width >= sizeof(float))
        *number = width == sizeof(float) ? value.narrow : value.wide;
    else
        return false;
    return true;
}

static bool key_is(const struct cursor *cursor, uint64_t position, const char *key) {
    size_t bytes = strlen(key) + 1;
    return position <= cursor->bytes.count && bytes <= cursor->bytes.count - position &&
           memcmp(cursor->bytes.data + position, key, bytes) == 0;
}

bool flex_number(struct flat_vector map, const char *key, double *number) {
    /* It ends with the root, the root's type and the root's width. */
    struct cursor cursor = {map, false};
    uint64_t end = map.count;
    uint64_t root_width = load(&cursor, end - 1, 1);
    uint64_t root_type = load(&cursor, end - 2, 1);
    uint64_t values = follow(&cursor, end - 2 - root_width, root_width);
    /* Before the values stand the keys' offset, the keys' width and the count; after them, types.
     */
    uint64_t width = target_width(root_type);
    uint64_t keys = follow(&cursor, values - 3 * width, width);
    uint64_t key_width = load(&cursor, values - 2 * width, width);
    uint64_t count = load(&cursor, values - width, width);
    if (root_type >> 2 != MAP || count > map.count || !flat_spend(map.file, (size_t)count))
        return false;
    for (uint64_t i = 0; i < count && !cursor.is_damaged; i++) {
        if (key_is(&cursor, follow(&cursor, keys + i * key_width, key_width), key))
            return load_number(&cursor, values + i * width, width,
                               load(&cursor, values + count * width + i, 1), number);
    }
    return false;
}
