/* Choosing an instruction set. */
#include "devices/cpu/isa.h"

#include "devices/device.h"

#include <cpuid.h>
#include <string.h>

/* Each needs all that those before it need. */
static const struct isa *const isas[] = {&isa_portable, &isa_avx2, &isa_avx512, &isa_avx512vnni};

static bool has_all(unsigned bits, unsigned wanted) {
    return (bits & wanted) == wanted;
}

/* How many of `isas` the processor and the operating system support. */
static size_t supported_count(void) {
    enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xe6 };
    unsigned a = 0;
    unsigned b = 0;
    unsigned c = 0;
    unsigned d = 0;
    __cpuid(1, a, b, c, d);
    if (!has_all(c, bit_OSXSAVE | bit_AVX | bit_FMA))
        return 1;
    unsigned saved = 0;
    __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    __cpuid_count(7, 0, a, b, c, d);
    if (!has_all(saved, SAVES_YMM) || !has_all(b, bit_AVX2))
        return 1;
    if (!has_all(saved, SAVES_ZMM) ||
        !has_all(b, bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL))
        return 2;
    return has_all(c, bit_AVX512VNNI) ? 4 : 3;
}

fr_status isa_select(struct context *cx, const char *cap, const struct isa **isa) {
    size_t supported = supported_count();
    *isa = isas[supported - 1];
    for (size_t i = 0; cap && i < COUNT_OF(isas); i++) {
        if (strcmp(cap, isas[i]->name) == 0) {
            *isa = i < supported ? isas[i] : *isa;
            return FR_OK;
        }
    }
    if (cap)
        return FAIL(cx, FR_ERROR_ARGUMENT,
                    "there is no instruction set '%.100s'; there are portable, avx2, avx512 and "
                    "avx512vnni",
                    cap);
    return FR_OK;
}

const char *isa_name(const struct isa *isa) {
    return isa->name;
}
