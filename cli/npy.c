#include "npy.h"

#include "files.h"
#include "numbers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"
#define FILE_LIMIT ((size_t)1 << (SIZE_MAX > UINT32_MAX ? 34 : 30))
enum { MAGIC_BYTES = sizeof MAGIC - 1, VERSION_BYTES = 2, DATA_ALIGNMENT = 64 };

static const char native_order = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>' : '<';

/* NumPy has no bfloat16, and saves that of ml_dtypes as two raw bytes. */
static const char *const type_codes[] = {
    [FR_FLOAT32] = "f4", [FR_FLOAT16] = "f2",   [FR_BFLOAT16] = "V2", [FR_FLOAT64] = "f8",
    [FR_INT8] = "i1",    [FR_INT16] = "i2",     [FR_INT32] = "i4",    [FR_INT64] = "i8",
    [FR_UINT8] = "u1",   [FR_UINT16] = "u2",    [FR_UINT32] = "u4",   [FR_UINT64] = "u8",
    [FR_BOOL] = "b1",    [FR_COMPLEX64] = "c8",
};

struct header {
    fr_type type;
    fr_shape shape;
    bool is_swapped;
    bool is_column_major;
};

/* The header is a Python dictionary. This gives the text after a key, or "". */
static const char *find_entry(const char *dictionary, const char *key) {
    const char *entry = strstr(dictionary, key);
    if (!entry)
        return "";
    entry += strlen(key);
    return entry + strspn(entry, "'\": ");
}

static bool parse_type(const char *text, struct header *header, fr_error *error) {
    if (*text == '[')
        return FAIL(error, "the array has named fields; save a plain array of numbers");
    size_t length = strcspn(text, "'\"");
    if (length < 2 || !strchr("<>|=", *text))
        return FAIL(error, "the .npy header is damaged: it has no type");
    header->is_swapped = strchr("<>", *text) && *text != native_order;
    for (fr_type type = FR_FLOAT32; type < COUNT_OF(type_codes); type++)
        if (length == 3 && strncmp(text + 1, type_codes[type], 2) == 0)
            header->type = type;
    const char *kind = text[1] == 'O'          ? "Python objects"
                       : strchr("SU", text[1]) ? "text"
                                               : "a type that models do not take";
    return header->type != FR_TYPE_NONE ||
           FAIL(error, "the array holds %s ('%.*s')", kind, (int)MIN(length, 16), text);
}

static bool parse_shape(const char *text, fr_shape *shape, fr_error *error) {
    if (*text++ != '(')
        return FAIL(error, "the .npy header is damaged: it has no shape");
    /* Python 2 wrote an L after long integers. */
    while (*(text += strspn(text, "L, ")) != ')') {
        char *end;
        long long size = strtoll(text, &end, 10);
        if (end == text || size < 0)
            return FAIL(error, "the .npy header is damaged: its shape is not a list of sizes");
        if (shape->rank == FR_MAX_RANK)
            return FAIL(error, "the array has more than the limit of %d dimensions", FR_MAX_RANK);
        shape->dims[shape->rank++] = size;
        text = end;
    }
    return true;
}

static bool parse_header(const struct bytes *file, struct header *header, size_t *data_start,
                         fr_error *error) {
    if (file->size >= 2 && memcmp(file->data, "PK", 2) == 0)
        return FAIL(error, "this is an archive, such as .npz; save each array with numpy.save");
    size_t start = MAGIC_BYTES + VERSION_BYTES;
    if (file->size < start || memcmp(file->data, MAGIC, MAGIC_BYTES) != 0)
        return FAIL(error, "not a .npy file; save the array with numpy.save");
    int version = file->data[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return FAIL(error, "version %d of the .npy format is not supported", version);

    size_t length = 0, length_bytes = version == 1 ? 2 : 4;
    for (size_t i = 0; i < length_bytes && start + i < file->size; i++)
        length |= (size_t)file->data[start + i] << 8 * i;
    start += length_bytes;
    if (start > file->size || length == 0 || length > file->size - start)
        return FAIL(error, "the file is cut short in its header");
    char *dictionary = (char *)file->data + start;
    dictionary[length - 1] = '\0'; /* in place of its line break */
    *data_start = start + length;

    const char *order = find_entry(dictionary, "fortran_order");
    header->is_column_major = strncmp(order, "True", 4) == 0;
    if (!header->is_column_major && strncmp(order, "False", 5) != 0)
        return FAIL(error, "the .npy header is damaged: it has no element order");
    return parse_type(find_entry(dictionary, "descr"), header, error) &&
           parse_shape(find_entry(dictionary, "shape"), &header->shape, error);
}

static void swap_bytes(const fr_tensor *tensor) {
    size_t size = tensor->type == FR_COMPLEX64 ? sizeof(float) : fr_type_size(tensor->type);
    unsigned char *data = tensor->data;
    for (size_t start = 0; start < tensor->bytes; start += size) {
        for (size_t low = start, high = start + size - 1; low < high; low++, high--) {
            unsigned char byte = data[low];
            data[low] = data[high];
            data[high] = byte;
        }
    }
}

static bool make_row_major(fr_tensor *tensor, fr_error *error) {
    char *rows = malloc(tensor->bytes + 1);
    if (!rows)
        return FAIL(error, "out of memory");
    const fr_shape *shape = &tensor->shape;
    size_t size = fr_type_size(tensor->type);
    for (size_t target = 0; target < tensor->bytes / size; target++) {
        size_t rest = target, source = 0;
        for (int32_t axis = shape->rank - 1; axis >= 0; axis--) {
            size_t extent = (size_t)shape->dims[axis];
            source = source * extent + rest % extent;
            rest /= extent;
        }
        memcpy(rows + target * size, (char *)tensor->data + source * size, size);
    }
    free(tensor->data);
    tensor->data = rows;
    return true;
}

/* Turns the file, which `tensor` already owns, into its array. */
static bool unpack(const struct bytes *file, fr_tensor *tensor, fr_error *error) {
    struct header header = {0};
    size_t start, needed;
    if (!parse_header(file, &header, &start, error))
        return false;
    size_t present = file->size - start;
    if (__builtin_mul_overflow(element_count(&header.shape), fr_type_size(header.type), &needed) ||
        needed > present)
        return FAIL(error, "the file is cut short: %zu bytes are too few for its shape", present);
    if (needed < present)
        return FAIL(error, "%zu bytes follow the array; a file must hold one", present - needed);

    memmove(file->data, file->data + start, needed);
    *tensor = (fr_tensor){file->data, needed, header.type, header.shape};
    if (header.is_swapped)
        swap_bytes(tensor);
    return !header.is_column_major || make_row_major(tensor, error);
}

bool npy_read(const char *path, fr_tensor *tensor, fr_error *error) {
    struct bytes file;
    bool ok = read_file(path, FILE_LIMIT, &file, error);
    *tensor = (fr_tensor){.data = file.data};
    return ok && unpack(&file, tensor, error);
}

void npy_write(FILE *stream, const fr_tensor *tensor) {
    size_t size = fr_type_size(tensor->type);
    char dictionary[64 + 24 * FR_MAX_RANK];
    int length = sprintf(dictionary, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                         size == 1 ? '|' : native_order, type_codes[tensor->type]);
    for (int32_t axis = 0; axis < tensor->shape.rank; axis++)
        length += sprintf(dictionary + length, "%" PRId64 ", ", tensor->shape.dims[axis]);
    length += sprintf(dictionary + length, ")}");

    int start = MAGIC_BYTES + VERSION_BYTES + 2;
    int padded = ((start + length) / DATA_ALIGNMENT + 1) * DATA_ALIGNMENT - start;
    fprintf(stream, "%s%c%c%c%c%-*s\n", MAGIC, 1, 0, padded & 0xff, padded >> 8, padded - 1,
            dictionary);
    size_t count = element_count(&tensor->shape);
    if (count)
        fwrite(tensor->data, size, count, stream);
}
