/* The thread's floating-point control. The library rounds to nearest, traps nothing and flushes
 * subnormal numbers to zero, whatever the host has chosen for itself. */
#ifndef FR_BASE_FLOAT_MODE_H
#define FR_BASE_FLOAT_MODE_H

#include <stdint.h>

typedef uint32_t float_mode;

#if defined(__x86_64__)

#define FLOAT_MODE_LIBRARY 0x9fc0u /* MXCSR: every exception masked, FTZ and DAZ */

static inline float_mode float_mode_current(void) {
    float_mode mode;
    __asm__ volatile("stmxcsr %0" : "=m"(mode) : : "memory");
    return mode;
}

static inline void float_mode_set(float_mode mode) {
    __asm__ volatile("ldmxcsr %0" : : "m"(mode) : "memory");
}

/* The x87 unit's control. The library never computes there, but fegetround reads it, so a worker
 * takes it over from the host's thread for the sake of callbacks. */
static inline float_mode legacy_float_mode_current(void) {
    uint16_t control;
    __asm__ volatile("fnstcw %0" : "=m"(control));
    return control;
}

static inline void legacy_float_mode_set(float_mode mode) {
    uint16_t control = (uint16_t)mode;
    if (control != legacy_float_mode_current())
        __asm__ volatile("fnclex; fldcw %0" : : "m"(control)); /* an old flag must not trap */
}

#else
#error "Ferrule has no floating-point control for this processor"
#endif

static inline float_mode float_mode_swap(float_mode mode) {
    float_mode previous = float_mode_current();
    float_mode_set(mode);
    return previous;
}

#endif
