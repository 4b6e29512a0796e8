/* The FlexBuffers maps in which custom operators keep their options. */
#ifndef FR_FORMATS_TFLITE_FLEXBUFFER_H
#define FR_FORMATS_TFLITE_FLEXBUFFER_H

#include "formats/tflite/flatbuffer.h"

/* Finds the number or bool that has that key. False if there is none, or the map is damaged. */
bool flex_number(struct flat_vector map, const char *key, double *number);

#endif
