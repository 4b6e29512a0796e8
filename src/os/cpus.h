/* How many processors the host may keep busy. */
#ifndef FR_OS_CPUS_H
#define FR_OS_CPUS_H

#include <stddef.h>

/* The lesser of the calling thread's affinity and the process's quota, and at least 1. */
size_t cpu_budget(void);

/* The tightest quota, rounded up, of the process's control groups and their ancestors; SIZE_MAX if
 * there is none. `root` is where /proc and /sys are found: "" for the real ones. */
size_t cpu_quota(const char *root);

#endif
