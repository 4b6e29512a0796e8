/* A host's plug-in, which uses Ferrule from its constructor and its destructor. */
#include "ferrule.h"

#include <stdlib.h>

static fr_request *request;

static void require(fr_status status) {
    if (status != FR_OK)
        abort();
}

__attribute__((constructor)) static void load(void) {
    fr_core_options options = {.size = sizeof options, .threads = 4};
    fr_core *core = NULL;
    fr_model *model = NULL;
    fr_compiled_model *compiled = NULL;
    require(fr_core_create(&options, &core, NULL));
    require(fr_model_read_file(core, PLUGIN_MODEL, &model, NULL));
    require(fr_model_compile(model, NULL, &compiled, NULL));
    require(fr_request_create(compiled, &request, NULL));
    fr_compiled_model_release(compiled);
    fr_model_release(model);
    fr_core_release(core);
    require(fr_request_run(request, NULL));
    require(fr_request_start(request, NULL, NULL, NULL));
}

__attribute__((destructor)) static void unload(void) {
    require(fr_request_wait(request, FR_FOREVER, NULL));
    require(fr_request_run(request, NULL));
    fr_request_release(request);
}
