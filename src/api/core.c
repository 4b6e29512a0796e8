#include "api/handles.h"
#include "base/limits.h"
#include "base/sizes.h"
#include "os/cpus.h"
#include "os/library.h"
#include "os/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *fr_version(void) {
    return FR_VERSION;
}

fr_status read_options(struct context *cx, const void *given, void *options, size_t size) {
    memset(options, 0, size);
    if (!given)
        return FR_OK;
    size_t given_size = *(const size_t *)given;
    if (given_size < sizeof(size_t) || given_size > 4096)
        return FAIL(cx, FR_ERROR_ARGUMENT, "the options' `size` is %zu; set it to their sizeof",
                    given_size);
    for (size_t i = size; i < given_size; i++)
        if (((const char *)given)[i])
            return FAIL(cx, FR_ERROR_UNSUPPORTED, "an option is set that Ferrule %s does not know",
                        FR_VERSION);
    memcpy(options, given, MIN(size, given_size));
    return FR_OK;
}

void core_log(struct context *cx, const fr_core *core, fr_log_level level, const char *format,
              ...) {
    if (!core->log)
        return;
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    context_leave(cx);
    core->log(core->log_user_data, level, message);
    context_resume(cx);
}

void core_leave_pool(struct context *cx, const fr_core *core, struct team *team) {
    pool_leave(team);
    if (team->short_handed)
        core_log(cx, core, FR_LOG_WARNING, "a worker could not be started; using fewer threads");
}

static fr_status create(struct context *cx, const fr_core_options *given, fr_core **core) {
    fr_core_options options;
    TRY(read_options(cx, given, &options, sizeof options));
    if (!options.allocator.allocate != !options.allocator.free)
        return FAIL(cx, FR_ERROR_ARGUMENT, "the allocator needs both of its functions");
    if (options.threads > LIMIT_THREADS)
        return FAIL(cx, FR_ERROR_LIMIT, "%zu threads are past the limit of %d", options.threads,
                    LIMIT_THREADS);
    size_t threads = options.threads ? options.threads : cpu_budget();
    const struct isa *isa = NULL;
    TRY(isa_select(cx, options.max_isa, &isa));

    heap_init(cx->heap, options.allocator.allocate ? options.allocator : system_allocator(),
              options.memory_limit);
    fr_core *created = heap_allocate_zeroed(cx, 1, sizeof *created);
    if (!created)
        return FR_ERROR_MEMORY;
    created->threads = MIN(threads, (size_t)LIMIT_THREADS);
    fr_status status = pool_create(cx, created->threads, &created->pool);
    if (status != FR_OK) {
        heap_free(cx, created);
        return status;
    }
    atomic_init(&created->references, 1);
    created->heap = *cx->heap;
    created->isa = isa;
    created->log = options.log;
    created->log_user_data = options.log_user_data;
    created->pin = library_pin();
    *core = created;
    return FR_OK;
}

fr_status fr_core_create(const fr_core_options *options, fr_core **core, fr_error *error) {
    REQUIRE(error, core);
    *core = NULL;
    struct heap heap = {0};
    struct context cx = context_enter(&heap, error);
    return leave(&cx, create(&cx, options, core));
}

void fr_core_release(fr_core *core) {
    if (!core || !drop(&core->references))
        return;
    struct context cx = context_enter(&core->heap, NULL);
    void *pin = pool_destroy(&cx, core->pool, core->pin);
    heap_free(&cx, core);
    context_leave(&cx);
    library_unpin(pin);
}

size_t fr_core_threads(const fr_core *core) {
    return core ? core->threads : 0;
}

const char *fr_core_isa(const fr_core *core) {
    return core ? isa_name(core->isa) : NULL;
}

const char *fr_core_device(const fr_core *core, size_t index) {
    const struct device *device = core ? device_at(index) : NULL;
    return device ? device->name : NULL;
}

size_t fr_core_memory(const fr_core *core) {
    return core ? atomic_load(&core->heap.used) : 0;
}
