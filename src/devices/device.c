#include "devices/device.h"

static const struct device *const devices[] = {&device_cpu, &device_reference};

const struct device *device_at(size_t index) {
    return index < COUNT_OF(devices) ? devices[index] : NULL;
}

/* strcasecmp would follow the host's locale. */
static bool spells(const char *text, const char *upper_case) {
    for (; *upper_case; text++, upper_case++)
        if (*text != *upper_case && *text != *upper_case - 'A' + 'a')
            return false;
    return *text == '\0';
}

fr_status device_find(struct context *cx, const char *name, const struct device **device) {
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        *device = devices[i];
        if (!name || spells(name, devices[i]->name))
            return FR_OK;
    }
    return FAIL(cx, FR_ERROR_ARGUMENT, "there is no device '%.100s'; there are CPU and REFERENCE",
                name);
}
