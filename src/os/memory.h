#ifndef FR_OS_MEMORY_H
#define FR_OS_MEMORY_H

#include "ferrule.h"

/* The allocator of a core whose host gives none. */
fr_allocator system_allocator(void);

#endif
