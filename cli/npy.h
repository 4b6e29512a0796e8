/* NumPy's .npy files. */
#ifndef CLI_NPY_H
#define CLI_NPY_H

#include "common.h"

#include <stdio.h>

/* Reads versions 1 to 3, in either element order and byte order. Free `tensor->data` afterwards. */
bool npy_read(const char *path, fr_tensor *tensor, fr_error *error);

void npy_write(FILE *stream, const fr_tensor *tensor);

#endif
