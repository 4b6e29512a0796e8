#include "os/cpus.h"

#include "base/sizes.h"
#include "os/file.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { PATH_BYTES = 1024 };

/* Gives 0 for anything but a positive number, such as "max" or "-1". */
static size_t parse_count(const char **text) {
    size_t count = 0;
    for (*text += strspn(*text, " "); **text >= '0' && **text <= '9'; ++*text)
        count = size_add(size_multiply(count, 10), (size_t)(**text - '0'));
    return count;
}

static void read_setting(const char *folder, const char *name, char *text, size_t capacity) {
    char path[PATH_BYTES + 32];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    file_read_text(path, text, capacity);
}

static size_t group_quota(const char *folder, bool unified) {
    char text[64];
    const char *cursor = text;
    read_setting(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", text, sizeof text);
    size_t quota = parse_count(&cursor);
    if (quota && !unified) {
        read_setting(folder, "cpu.cfs_period_us", text, sizeof text);
        cursor = text;
    }
    size_t period = parse_count(&cursor);
    return quota && period ? divide_up(quota, period) : SIZE_MAX;
}

/* In a container the group's path may not exist, and the mount's root is then the group itself. */
static size_t hierarchy_quota(const char *root, const char *controllers, const char *group) {
    char folder[PATH_BYTES];
    size_t mount_length =
        (size_t)snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s", root, controllers);
    if (mount_length >= sizeof folder)
        return SIZE_MAX;
    snprintf(folder + mount_length, sizeof folder - mount_length, "%s", group);
    size_t quota = SIZE_MAX;
    for (char *end = folder + strlen(folder); end; end = strrchr(folder + mount_length, '/')) {
        *end = '\0';
        size_t own = group_quota(folder, controllers[0] == '\0');
        quota = MIN(quota, own);
    }
    return quota;
}

static bool lists_cpu(const char *controllers) {
    for (const char *name = controllers; *name; name += strspn(name, ",")) {
        size_t length = strcspn(name, ",");
        if (length == 3 && memcmp(name, "cpu", 3) == 0)
            return true;
        name += length;
    }
    return false;
}

size_t cpu_quota(const char *root) {
    char lines[4096];
    read_setting(root, "proc/self/cgroup", lines, sizeof lines);
    size_t quota = SIZE_MAX;
    char *rest = NULL;
    /* Each line is "number:controllers:path", without controllers in version 2. */
    for (char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *controllers = strchr(line, ':');
        char *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group)
            continue;
        *group++ = '\0';
        if (controllers[0] == '\0' || lists_cpu(controllers)) {
            size_t own = hierarchy_quota(root, controllers, group);
            quota = MIN(quota, own);
        }
    }
    return quota;
}

size_t cpu_budget(void) {
    cpu_set_t allowed[8]; /* the kernel refuses a set that is smaller than its own */
    long cpus = sched_getaffinity(0, sizeof allowed, allowed) == 0
                    ? CPU_COUNT_S(sizeof allowed, allowed)
                    : sysconf(_SC_NPROCESSORS_ONLN);
    size_t quota = cpu_quota("");
    return MIN((size_t)MAX(cpus, 1), quota);
}
