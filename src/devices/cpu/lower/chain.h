/* A depthwise convolution as one step with the pointwise ones around it. What passes between them
 * then stays in the cache of the thread that made it, and threads meet less often. */
#ifndef FR_DEVICES_CPU_LOWER_CHAIN_H
#define FR_DEVICES_CPU_LOWER_CHAIN_H

#include "devices/device.h"

enum { EXPAND, DEPTHWISE, PROJECT, LINK_COUNT };

/* One of the steps that were joined. Without a kernel, the chain lacks that link. */
struct link {
    const struct kernel *kernel;
    const void *parameters;
    size_t first_node;
    size_t node_count;
};

struct chain {
    struct link links[LINK_COUNT];
    size_t element_bytes;
};

/* By `enum arithmetic`, for float and int8. Their parameters are a `struct chain`. */
extern const struct kernel chain_kernels[];

#endif
