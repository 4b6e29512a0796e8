#ifndef FR_OS_FILE_H
#define FR_OS_FILE_H

#include "base/heap.h"

/* Reads a whole file, or a pipe, into an empty buffer, which the caller frees also on failure. */
fr_status file_read(struct context *cx, const char *path, struct buffer *content, size_t *bytes);

/* Reads the start of a file as a string, which is empty if the file cannot be read. */
void file_read_text(const char *path, char *text, size_t capacity);

#endif
