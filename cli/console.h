/* What the tool writes: results on stdout, and errors and progress on stderr. */
#ifndef CLI_CONSOLE_H
#define CLI_CONSOLE_H

#include "common.h"

#include <jansson.h>
#include <stdio.h>

/* Writes text that came from a file or a file's name, with control characters as \xNN. */
void print_text(FILE *stream, const char *text);

/* Writes "ferrule: subject: message" on stderr. `subject` may be NULL. */
void report(const char *subject, const char *message);

/* Flushes stdout, and tells whether it still takes output. If not, it reports why, unless the
 * reader has simply gone. */
enum output_state { OUTPUT_OPEN, OUTPUT_CLOSED, OUTPUT_FAILED };
enum output_state flush_output(void);

bool is_utf8(const char *text, size_t length);

/* A JSON string, with U+FFFD for each byte that is not UTF-8, or null for NULL. */
json_t *text_json(const char *text);

/* A JSON number, or null for what JSON cannot hold. */
json_t *number_json(double number);
json_t *count_json(uint64_t count);
json_t *milliseconds_json(double ms); /* to the microsecond */

/* An array of dimensions with -1 for the dynamic ones, or null if the rank is dynamic. */
json_t *shape_json(const fr_shape *shape);

/* Prints a value on one line. */
void print_json(const json_t *value);

static inline const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

struct short_text {
    char text[192];
};
struct short_text shape_text(const fr_shape *shape); /* "[1, ?, 3]" */
struct short_text bytes_text(size_t bytes);          /* "3.4 MB" */

/* A bar on stderr, drawn only on a terminal and once the work has proved to be long. */
struct progress {
    bool enabled;
    bool visible;
    double next_draw_ms;
};
struct progress progress_start(void);
void progress_update(struct progress *progress, const char *activity, double fraction);
void progress_clear(struct progress *progress); /* before other output; an update redraws it */

#endif
