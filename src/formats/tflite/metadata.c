/* TFLITE_METADATA: a FlatBuffer of its own that describes the main graph's inputs and outputs. */
#include "base/sizes.h"
#include "formats/tflite/reader.h"

#include <math.h>

enum { ENTRY_NAME, ENTRY_BUFFER };
enum { METADATA_SUBGRAPHS = 3 };
enum { DESCRIBED_INPUTS = 2, DESCRIBED_OUTPUTS };
enum { PORT_PROCESS_UNITS = 4, PORT_FILES = 6 };
enum { UNIT_OPTIONS, NORMALIZATION_TAG = 1 };
enum { NORMALIZATION_MEAN, NORMALIZATION_STD };
enum { FILE_NAME, FILE_TYPE = 2 };
enum { AXIS_LABELS = 2, VALUE_LABELS };

static fr_status read_normalization(struct reader *reader, struct flat_table options,
                                    fr_annotations *annotations) {
    struct flat_vector means = flat_vector(options, NORMALIZATION_MEAN, sizeof(float));
    struct flat_vector stds = flat_vector(options, NORMALIZATION_STD, sizeof(float));
    size_t count = MAX(means.count, stds.count);
    if (count == 0 || (means.count != stds.count && MIN(means.count, stds.count) != 1))
        return FR_OK;
    float *mean = REGION_NEW(reader->cx, &reader->module->region, float, 2 * count);
    if (!mean)
        return FR_ERROR_MEMORY;
    float *std = mean + count;
    for (size_t i = 0; i < count; i++) {
        mean[i] = flat_float_at(means, i % means.count);
        std[i] = flat_float_at(stds, i % stds.count);
        if (!isfinite(mean[i]) || !isnormal(std[i]))
            return FR_OK;
    }
    *annotations = (fr_annotations){.normalization_count = count, .mean = mean, .std = std};
    return FR_OK;
}

static fr_status read_port(struct reader *reader, struct flat_table port, struct value *value) {
    fr_annotations annotations = {0};
    struct flat_vector units = flat_tables(port, PORT_PROCESS_UNITS);
    for (size_t i = 0; i < units.count && !annotations.normalization_count; i++) {
        struct flat_table unit = flat_table_at(units, i);
        TRY(read_normalization(reader, flat_union(unit, UNIT_OPTIONS, NORMALIZATION_TAG),
                               &annotations));
    }
    struct flat_vector files = flat_tables(port, PORT_FILES);
    for (size_t i = 0; i < files.count && !annotations.label_file; i++) {
        struct flat_table file = flat_table_at(files, i);
        uint8_t type = flat_byte(file, FILE_TYPE, 0);
        struct flat_vector name = flat_string(file, FILE_NAME);
        if ((type != AXIS_LABELS && type != VALUE_LABELS) || name.count == 0)
            continue;
        annotations.label_file = tflite_text(reader, name);
        if (!annotations.label_file)
            return FR_ERROR_MEMORY;
    }
    if (port.file->fault || (!annotations.normalization_count && !annotations.label_file))
        return FR_OK;
    value->annotations =
        region_copy(reader->cx, &reader->module->region, &annotations, sizeof annotations);
    return value->annotations ? FR_OK : FR_ERROR_MEMORY;
}

static fr_status read_ports(struct reader *reader, struct flat_vector ports, struct values values) {
    for (size_t i = 0; i < values.count && ports.count == values.count; i++)
        TRY(read_port(reader, flat_table_at(ports, i), values.items[i]));
    return FR_OK;
}

/* A model runs without its metadata, so what is damaged or does not fit the graph is left out. */
static fr_status read_descriptions(struct reader *reader, struct flat_vector bytes) {
    if (!flat_has_identifier(bytes.data, bytes.count, "M001"))
        return FR_OK;
    struct flat_file file;
    struct flat_table root = flat_open(&file, bytes.data, bytes.count);
    struct flat_table described = flat_table_at(flat_tables(root, METADATA_SUBGRAPHS), 0);
    const struct graph *graph = &reader->module->graphs[0];
    TRY(read_ports(reader, flat_tables(described, DESCRIBED_INPUTS),
                   (struct values){graph->inputs, graph->input_count}));
    return read_ports(reader, flat_tables(described, DESCRIBED_OUTPUTS),
                      (struct values){graph->outputs, graph->output_count});
}

fr_status tflite_read_metadata(struct reader *reader, struct flat_vector entries) {
    struct flat_vector bytes = {0};
    for (size_t i = 0; i < entries.count; i++) {
        struct flat_table entry = flat_table_at(entries, i);
        uint32_t buffer = flat_index(entry, ENTRY_BUFFER);
        if (flat_string_is(flat_string(entry, ENTRY_NAME), "TFLITE_METADATA") &&
            buffer < reader->buffer_count && !bytes.data)
            bytes = reader->buffers[buffer].bytes;
    }
    return read_descriptions(reader, bytes);
}
