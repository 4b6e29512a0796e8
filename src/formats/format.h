/* The model formats. A reader only translates: it fills a module with Ferrule's operators. */
#ifndef FR_FORMATS_FORMAT_H
#define FR_FORMATS_FORMAT_H

#include "graph/graph.h"

struct format {
    const char *name;
    bool (*recognizes)(const uint8_t *data, size_t bytes);
    /* `data` is aligned to a cache line and outlives the module, whose constants may point into
     * it. The caller verifies the module afterwards, and frees it on failure. */
    fr_status (*read)(struct context *cx, const uint8_t *data, size_t bytes, struct module *module);
};

extern const struct format format_tflite;

/* Finds the format of a model file from its content. */
fr_status format_recognize(struct context *cx, const uint8_t *data, size_t bytes,
                           const struct format **format);

#endif
