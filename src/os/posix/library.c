#include "os/library.h"

#include <dlfcn.h>
#include <stddef.h>
#include <sys/auxv.h>

void *library_pin(void) {
    static const char anchor = 0;
    Dl_info library;
    Dl_info program;
    if (!dladdr(&anchor, &library))
        return NULL;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number */
    if (dladdr((void *)getauxval(AT_PHDR), &program) && program.dli_fbase == library.dli_fbase)
        return NULL;
    return dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

void library_unpin(void *pin) {
    if (pin)
        dlclose(pin);
}
