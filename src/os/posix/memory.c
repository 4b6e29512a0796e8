/* Large blocks are mapped by themselves: they go back to the system when they are freed, and huge
 * pages make them several times quicker to fill. */
#include "os/memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20 };

static bool is_mapped(size_t bytes) {
#ifdef FR_SANITIZE /* which guards only the C library's blocks */
    (void)bytes;
    return false;
#else
    return bytes >= HUGE_PAGE;
#endif
}

static void *allocate(void *user_data, size_t bytes, size_t alignment) {
    (void)user_data;
    if (!is_mapped(bytes)) {
        void *block = NULL;
        return posix_memalign(&block, alignment, bytes) == 0 ? block : NULL;
    }
    char *room =
        mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return NULL;
    size_t before = -(uintptr_t)room % HUGE_PAGE;
    char *block = room + before;
    if (before)
        munmap(room, before);
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t kept = (bytes + page - 1) / page * page;
    munmap(block + kept, HUGE_PAGE - before);
    madvise(block, kept, MADV_HUGEPAGE);
    return block;
}

static void release(void *user_data, void *block, size_t bytes) {
    (void)user_data;
    if (is_mapped(bytes))
        munmap(block, bytes);
    else
        free(block);
}

fr_allocator system_allocator(void) {
    return (fr_allocator){allocate, release, NULL};
}
