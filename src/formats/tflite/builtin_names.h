#ifndef FR_FORMATS_TFLITE_BUILTIN_NAMES_H
#define FR_FORMATS_TFLITE_BUILTIN_NAMES_H

#include <stdint.h>

/* The schema's name for a builtin operator, or NULL past the last. */
const char *tflite_builtin_name(int32_t number);

#endif
