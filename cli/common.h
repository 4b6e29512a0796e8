/* Errors, memory and time, as every part of the tool uses them. */
#ifndef CLI_COMMON_H
#define CLI_COMMON_H

#include <ferrule.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))

/* A function that can fail returns false and leaves the cause in an fr_error. */
#define FAIL(error, ...) (set_message(error, __VA_ARGS__), false)
/* Puts "subject: " before the cause. */
#define FAIL_IN(error, subject) FAIL(error, "%s: %s", subject, (error)->message)

/* The arguments may point into the old message. */
PRINTF_LIKE(2) void set_message(fr_error *error, const char *format, ...);

/* These end the tool when memory runs out, so they are not for blocks whose size an input sets. */
void *allocate(size_t count, size_t size); /* zeroed */
PRINTF_LIKE(1) char *format_text(const char *format, ...);
/* Makes room for one more element in an array that has only ever grown through this call. */
void *grow(void *array, size_t count, size_t size);

double milliseconds_now(void);

#endif
