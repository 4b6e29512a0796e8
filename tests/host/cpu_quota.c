/* Frugal: the quota of mock control groups. */
#include "os/cpus.h"
#include "support/child.h"
#include "support/files.h"

#include <string.h>

#define GROUPS "proc/self/cgroup"
#define NONE SIZE_MAX

/* A path, its content, and so on. */
#define QUOTA(...) quota_of((const char *[]){__VA_ARGS__, NULL})

static size_t quota_of(const char *const *files) {
    struct path root = make_temporary_directory();
    for (; *files; files += 2)
        write_file(join_path(root.text, files[0]).text, files[1], strlen(files[1]));
    size_t quota = cpu_quota(root.text);
    remove_tree(root.text);
    return quota;
}

static size_t version_2(const char *setting) {
    return QUOTA(GROUPS, "0::/app\n", "sys/fs/cgroup/app/cpu.max", setting);
}

static size_t version_1(const char *quota, const char *period) {
    return QUOTA(GROUPS, "5:cpuset:/other\n4:cpu,cpuacct:/app\n0::/app\n",
                 "sys/fs/cgroup/cpu,cpuacct/app/cpu.cfs_quota_us", quota,
                 "sys/fs/cgroup/cpu,cpuacct/app/cpu.cfs_period_us", period);
}

static void a_quota_is_rounded_up(void) {
    assert_int_equal(version_2("50000 100000\n"), 1);
    assert_int_equal(version_2("150000 100000\n"), 2);
    assert_int_equal(version_2("400000 100000\n"), 4);
    assert_int_equal(version_2("max 100000\n"), NONE);
    assert_int_equal(version_1("50000\n", "100000\n"), 1);
    assert_int_equal(version_1("150000\n", "100000\n"), 2);
    assert_int_equal(version_1("-1\n", "100000\n"), NONE);
}

static void the_tightest_ancestor_counts(void) {
    assert_int_equal(QUOTA(GROUPS, "0::/a/b/c\n", "sys/fs/cgroup/a/b/c/cpu.max", "max 100000\n",
                           "sys/fs/cgroup/a/b/cpu.max", "500000 100000\n",
                           "sys/fs/cgroup/a/cpu.max", "300000 100000\n", "sys/fs/cgroup/z/cpu.max",
                           "100000 100000\n"),
                     3);
}

static void a_containers_group_is_the_root_of_its_mount(void) {
    assert_int_equal(QUOTA(GROUPS, "0::/\n", "sys/fs/cgroup/cpu.max", "200000 100000\n"), 2);
    assert_int_equal(QUOTA(GROUPS, "3:cpu:/docker/1f:2e\n", "sys/fs/cgroup/cpu/cpu.cfs_quota_us",
                           "300\n", "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100\n"),
                     3);
}

static void garbage_is_no_quota(void) {
    const char *settings[] = {"", "plenty", "100000", "100000 0", "0 100000", "-5 100000"};
    for (size_t i = 0; i < LENGTH(settings); i++)
        assert_int_equal(version_2(settings[i]), NONE);
    assert_true(version_2("99999999999999999999999999 100000") > 1000);
    assert_int_equal(version_1("50000", ""), NONE);
    assert_int_equal(QUOTA(GROUPS, "garbage\n:\n\n1:cpu"), NONE);
    assert_int_equal(QUOTA("no groups", ""), NONE);

    char endless[9000] = "0::/";
    memset(endless + 4, 'x', sizeof endless - 5);
    assert_int_equal(QUOTA(GROUPS, endless, "sys/fs/cgroup/cpu.max", "200000 100000\n"), 2);
}

int main(int argc, char **argv) {
    static const struct child_test tests[] = {
        CHILD_TEST(a_quota_is_rounded_up),
        CHILD_TEST(the_tightest_ancestor_counts),
        CHILD_TEST(a_containers_group_is_the_root_of_its_mount),
        CHILD_TEST(garbage_is_no_quota),
    };
    return run_child_tests(argc, argv, tests, LENGTH(tests));
}
