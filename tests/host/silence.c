/* Silent. The runner fails any test that writes to stdout or stderr, and test_libraries.py shows
 * that `open` is the library's only way to a file, and that it has none to a socket or process. */
#include "tour.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct {
    atomic_int models, system_files;
    bool hides_system_files;
} opened;

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* Takes the place of the C library's, for Ferrule too. */
FR_API int open(const char *file, int oflag, ...) {
    assert_int_equal(oflag & (O_ACCMODE | O_CREAT | O_TRUNC | O_CLOEXEC), O_RDONLY | O_CLOEXEC);
    if (strcmp(file, "/proc/self/cgroup") == 0 || starts_with(file, "/sys/fs/cgroup/")) {
        opened.system_files++;
        if (opened.hides_system_files) {
            errno = EACCES;
            return -1;
        }
    } else {
        assert_string_equal(file, model_path("conv_f32").text);
        opened.models++;
    }
    return (int)syscall(SYS_openat, AT_FDCWD, file, oflag);
}

static void only_the_model_and_the_cpu_quota_are_opened(void) {
    size_t descriptors = count_descriptors();
    take_tour(&(struct tour){.model = "conv_f32", .core.threads = 2});
    assert_int_equal(opened.models, 1);
    assert_int_equal(opened.system_files, 0);
    take_tour(&(struct tour){.model = "conv_f32"});
    assert_true(opened.system_files > 0);
    assert_int_equal(count_descriptors(), descriptors);
}

static void it_works_without_proc_sys_or_an_environment(void) {
    opened.hides_system_files = true;
    assert_int_equal(clearenv(), 0);
    uint64_t digest = take_tour(&(struct tour){.model = "conv_f32"});
    assert_true(opened.system_files > 0);
    assert_int_equal(digest, expected_digest("conv_f32", 0));
}

static void succeed_and_fail(void) {
    take_tour(&(struct tour){.model = "conv_f32", .core.threads = 2});
    fr_core *core = make_core(1);
    fr_model *model = NULL;
    assert_fails(fr_model_read_memory(core, "no model", 8, &model, &failure), FR_ERROR_MODEL, "");
    fr_request *request = request_for(core, "conv_f32");
    assert_fails(fr_request_select(request, 1, &failure), FR_ERROR_ARGUMENT, "");
    assert_ok(fr_request_set_time_limit(request, 1, &failure));
    assert_fails(fr_request_run(request, &failure), FR_ERROR_DEADLINE, "");
    fr_request_release(request);
    fr_core_release(core);
}

static void good_and_failing_calls_write_nothing(void) {
    succeed_and_fail();
}

/* A write would now be fatal. */
static void the_standard_streams_may_be_broken_pipes(void) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_true(dup(STDERR_FILENO) >= 0); /* so that the watchdog goes on watching */
    close(ends[0]);
    dup2(ends[1], STDOUT_FILENO);
    dup2(ends[1], STDERR_FILENO);
    succeed_and_fail();
}

static void the_standard_streams_may_be_closed(void) {
    assert_true(dup(STDERR_FILENO) >= 0);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        close(stream);
    succeed_and_fail();
    assert_int_equal(fcntl(STDIN_FILENO, F_GETFD), -1);
}

int main(int argc, char **argv) {
    static const struct child_test tests[] = {
        CHILD_TEST(only_the_model_and_the_cpu_quota_are_opened),
        CHILD_TEST(it_works_without_proc_sys_or_an_environment),
        CHILD_TEST(good_and_failing_calls_write_nothing),
        CHILD_TEST(the_standard_streams_may_be_broken_pipes),
        CHILD_TEST(the_standard_streams_may_be_closed),
    };
    return run_child_tests(argc, argv, tests, LENGTH(tests));
}
