/* Changes to a TFLite file that leave its FlatBuffer whole, so that they reach the operators. */
#ifndef FR_TESTS_FUZZ_MUTATION_H
#define FR_TESTS_FUZZ_MUTATION_H

#include <stddef.h>
#include <stdint.h>

/* Takes any 64 bytes or more, and gives their new number. */
size_t mutate_model(uint8_t *file, size_t bytes, size_t capacity, unsigned seed);

#endif
