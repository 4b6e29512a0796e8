/* libFuzzer's entry points. */
#include "exercise.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *file, size_t bytes);
size_t LLVMFuzzerCustomMutator(uint8_t *file, size_t bytes, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t bytes, size_t capacity);

int LLVMFuzzerTestOneInput(const uint8_t *file, size_t bytes) {
    exercise(file, bytes);
    return 0;
}

static uint32_t below(uint64_t *state, size_t limit) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)((*state >> 32) % limit);
}

static uint32_t other_number(uint64_t *state, uint32_t number) {
    /* The ends of the integers, then as float32: the least, 1, huge, infinite and no number. */
    static const uint32_t edges[] = {0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 0x80000001, 0x00800000,
                                     0x3F800000, 0x7F7FFFFF, 0xFF800000, 0x7FC00000};
    switch (below(state, 6)) {
    case 0: return number + below(state, 5) - 2;
    case 1: return edges[below(state, sizeof edges / sizeof edges[0])];
    case 2: return (UINT32_C(1) << below(state, 31)) - below(state, 2);
    case 3: return below(state, 210); /* such as an operator's code */
    default: return below(state, 12) - 2;
    }
}

/* Dimensions, indices and options are small, and most other words of a file are not. */
static uint8_t *choose_word(uint64_t *state, uint8_t *file, size_t bytes) {
    uint8_t *word = NULL;
    for (uint32_t tries = 1 + 3 * below(state, 3); tries > 0; tries--) {
        word = file + (size_t)4 * below(state, bytes / 4);
        uint32_t number = 0;
        memcpy(&number, word, sizeof number);
        if (number + 2 < 12)
            break;
    }
    return word;
}

/* A FlatBuffer is full of offsets, so a file seldom gets past the reader once bytes have moved.
 * Most changes here leave every byte in its place. */
size_t LLVMFuzzerCustomMutator(uint8_t *file, size_t bytes, size_t capacity, unsigned seed) {
    uint64_t state = seed;
    uint32_t kind = below(&state, 32);
    if (kind == 0 || bytes < 64)
        return LLVMFuzzerMutate(file, bytes, capacity);
    uint8_t *word = choose_word(&state, file, bytes);
    if (kind < 6) {
        file[bytes - 1 - below(&state, CHOICE_COUNT)] = (uint8_t)below(&state, 256);
    } else if (kind < 9) {
        LLVMFuzzerMutate(file + below(&state, bytes - 8), 8, 8);
    } else if (kind < 14) {
        file[below(&state, bytes)] = (uint8_t)below(&state, 20); /* a type, a flag or a mode */
    } else {
        uint32_t old = 0;
        memcpy(&old, word, sizeof old);
        uint32_t number = other_number(&state, old);
        memcpy(word, &number, sizeof number);
        /* Dimensions that must agree can only change together. */
        for (size_t at = 0; kind < 18 && old > 1 && at + 4 <= bytes; at += 4)
            if (memcmp(file + at, &old, sizeof old) == 0 && below(&state, 4))
                memcpy(file + at, &number, sizeof number);
    }
    return bytes;
}
