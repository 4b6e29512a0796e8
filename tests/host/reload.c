/* No global state: a large model can be loaded again and again, from any thread. */
#include "support/fixture.h"

struct loads {
    fr_core *shared_core;
    uint64_t expected;
};

/* One thread of each pair uses the shared core, and the other a core of its own. */
static void load_use_and_free(void *argument, size_t index) {
    const struct loads *loads = argument;
    fr_core *own = index ? make_core(2) : NULL;
    fr_request *request = request_for(own ? own : loads->shared_core, "resnet50");
    fr_core_release(own);
    assert_int_equal(run_seeded(request, 0), loads->expected);
    fr_request_release(request);
}

static void resnet50_is_loaded_used_and_freed_50_times(void) {
    struct loads loads = {make_core(2), expected_digest("resnet50", 0)};
    size_t empty = fr_core_memory(loads.shared_core);
    run_on_threads(2, load_use_and_free, &loads);
    struct holdings before = count_holdings();
    for (size_t pair = 1; pair < 25; pair++)
        run_on_threads(2, load_use_and_free, &loads);
    assert_int_equal(fr_core_memory(loads.shared_core), empty);
    assert_holdings_flat(&before);
    fr_core_release(loads.shared_core);
}

int main(int argc, char **argv) {
    static const struct child_test tests[] = {
        CHILD_TEST(resnet50_is_loaded_used_and_freed_50_times),
    };
    return run_child_tests(argc, argv, tests, LENGTH(tests));
}
