/* The CPU device: gives each node the fastest kernel that can take it. */
#include "devices/device.h"

fr_status isa_select(struct context *cx, const char *cap, const struct isa **isa) {
    (void)cx;
    (void)cap;
    *isa = NULL;
    return FR_OK;
}

const char *isa_name(const struct isa *isa) {
    (void)isa;
    return "portable";
}

static fr_status lower(const struct lowering *lowering, struct step *step) {
    (void)lowering;
    (void)step;
    return FR_OK;
}

const struct device device_cpu = {.name = "CPU", .lower = lower};
