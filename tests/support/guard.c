#include "guard.h"

#include "child.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t page_bytes(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void protect_inside(const struct guarded *buffer, int protection) {
    size_t page = page_bytes();
    char *inside = (char *)buffer->mapping + page;
    assert_int_equal(mprotect(inside, buffer->mapping_bytes - 2 * page, protection), 0);
}

struct guarded guarded_allocate(size_t bytes, enum guard_side side) {
    size_t page = page_bytes();
    size_t inside = (bytes + page - 1) / page * page;
    char *mapping = mmap(NULL, inside + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(mapping, MAP_FAILED);
    size_t offset = page + (side == GUARD_AFTER ? inside - bytes : 0);
    struct guarded buffer = {mapping + offset, mapping, inside + 2 * page};
    protect_inside(&buffer, PROT_READ | PROT_WRITE);
    return buffer;
}

struct guarded guarded_copy(const void *data, size_t bytes, enum guard_side side) {
    struct guarded buffer = guarded_allocate(bytes, side);
    memcpy(buffer.data, data, bytes);
    protect_inside(&buffer, PROT_READ);
    return buffer;
}

void guarded_free(struct guarded *buffer) {
    assert_int_equal(munmap(buffer->mapping, buffer->mapping_bytes), 0);
    *buffer = (struct guarded){0};
}
