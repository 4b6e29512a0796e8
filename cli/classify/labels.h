/* The names of a classifier's classes. */
#ifndef CLI_CLASSIFY_LABELS_H
#define CLI_CLASSIFY_LABELS_H

#include "files.h"
#include "options.h"

struct labels {
    struct bytes text;
    size_t count; /* 0 if there are none */
    const char **names;
};

/* Reads --labels, or else the file that the output's metadata names. Free them in any case. */
bool labels_read(const struct options *options, const fr_value *output, size_t classes,
                 struct labels *labels, fr_error *error);
void labels_free(struct labels *labels);

#endif
