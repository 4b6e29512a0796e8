/* Takes any bytes through reading, compiling and running, as a careful host would. */
#ifndef FR_TESTS_FUZZ_EXERCISE_H
#define FR_TESTS_FUZZ_EXERCISE_H

#include <stddef.h>
#include <stdint.h>

/* A model file may have anything after it, so its last bytes choose what is done with it. */
enum choice {
    CHOICE_ISA,
    CHOICE_SIGNATURE,
    CHOICE_BINDING,
    CHOICE_DATA,
    CHOICE_SEED,
    CHOICE_RESIZE, /* whether and how an input is resized */
    CHOICE_INPUT,
    CHOICE_AXIS,
    CHOICE_LENGTH,
    CHOICE_COUNT
};

/* Aborts if Ferrule breaks a promise. Refusing the model, or failing a run, breaks none. */
void exercise(const uint8_t *file, size_t bytes);

#endif
