#include "child.h"

#include "process.h"

#include <errno.h>
#include <fnmatch.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SKIPPED = 77, QUICK_WATCHDOG_SECONDS = 120, FULL_WATCHDOG_SECONDS = 900 };

static bool full_length;

/* cmocka catches these to go on with the next test. A child gets the original actions back, so that
 * a crash kills it and the sanitizers can report. */
static const int crash_signals[] = {SIGFPE, SIGILL, SIGSEGV, SIGBUS, SIGSYS};
static struct sigaction crash_actions[LENGTH(crash_signals)];

size_t rounds(size_t quick, size_t full) {
    return full_length ? full : quick;
}

void skip_because(const char *reason) {
    (void)fprintf(stderr, "skipped: %s\n", reason);
    _exit(SKIPPED);
}

pid_t start_child(void (*function)(void *argument), void *argument) {
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        function(argument);
        _exit(0);
    }
    return child;
}

static int reap(pid_t child) {
    int outcome = 0;
    while (waitpid(child, &outcome, 0) < 0)
        assert_int_equal(errno, EINTR);
    return outcome;
}

static void assert_outcome(int outcome, int status) {
    if (WIFSIGNALED(outcome))
        fail_msg("the child was killed: %s", strsignal(WTERMSIG(outcome)));
    assert_int_equal(WEXITSTATUS(outcome), status);
}

void assert_child_exits(pid_t child, int status) {
    assert_outcome(reap(child), status);
}

static _Noreturn void become_test(const struct child_test *test, const int output[2]) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(output[1], STDOUT_FILENO);
    dup2(output[1], STDERR_FILENO);
    close(output[0]);
    close(output[1]);
    for (size_t i = 0; i < LENGTH(crash_signals); i++)
        sigaction(crash_signals[i], &crash_actions[i], NULL);
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    test->run();
    exit(0);
}

/* Copies a child's output to stderr until the pipe closes, or gives false at the deadline. */
static bool relay_output(int from, int64_t deadline, size_t *total) {
    for (int64_t left; (left = deadline - now()) > 0;) {
        struct pollfd readable = {.fd = from, .events = POLLIN};
        if (poll(&readable, 1, (int)(left / MILLISECOND) + 1) <= 0)
            continue;
        char text[4096];
        ssize_t bytes = read(from, text, sizeof text);
        if (bytes <= 0)
            return true;
        *total += fwrite(text, 1, (size_t)bytes, stderr);
    }
    return false;
}

static void run_in_child(void **state) {
    int output[2];
    assert_int_equal(pipe(output), 0);
    (void)fflush(NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0)
        become_test(*state, output);
    close(output[1]);

    size_t seconds = rounds(QUICK_WATCHDOG_SECONDS, FULL_WATCHDOG_SECONDS);
    size_t output_bytes = 0;
    bool ended = relay_output(output[0], now() + (int64_t)seconds * SECOND, &output_bytes);
    close(output[0]);
    if (!ended)
        kill(-child, SIGKILL);
    int outcome = reap(child);

    if (!ended)
        fail_msg("the test hung: the watchdog ended it after %zu s", seconds);
    if (WIFEXITED(outcome) && WEXITSTATUS(outcome) == SKIPPED)
        skip();
    assert_outcome(outcome, 0);
    if (output_bytes)
        fail_msg("the test wrote %zu bytes to stdout or stderr", output_bytes);
}

int run_child_tests(int argc, char **argv, const struct child_test *tests, size_t count) {
    const char *pattern = "*";
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--full") == 0)
            full_length = true;
        else
            pattern = argv[i];
    }
    for (size_t i = 0; i < LENGTH(crash_signals); i++)
        sigaction(crash_signals[i], NULL, &crash_actions[i]);

    struct CMUnitTest *units = calloc(count, sizeof *units);
    if (!units)
        return 1;
    size_t chosen = 0;
    for (size_t i = 0; i < count; i++) {
        if (fnmatch(pattern, tests[i].name, 0) == 0)
            units[chosen++] = (struct CMUnitTest){.name = tests[i].name,
                                                  .test_func = run_in_child,
                                                  .initial_state = (void *)&tests[i]};
    }
    int failures = _cmocka_run_group_tests(argv[0], units, chosen, NULL, NULL);
    free(units);
    return failures || !chosen;
}
