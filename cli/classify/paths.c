#include "classify/paths.h"

#include "classify/image.h"
#include "console.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

static void add_path(struct paths *paths, const char *path) {
    paths->items = grow(paths->items, paths->count, sizeof *paths->items);
    paths->items[paths->count++] = format_text("%s", path);
}

static bool has_image_extension(const char *name) {
    static const char *const extensions[] = {".jpg", ".jpeg", ".png", ".bmp"};
    const char *extension = strrchr(name, '.');
    for (size_t i = 0; extension && i < COUNT_OF(extensions); i++)
        if (strcasecmp(extension, extensions[i]) == 0)
            return true;
    return false;
}

/* A file with an image's name is listed whatever its state, so that its fault is reported. */
static bool is_image(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        return has_image_extension(path);
    return S_ISREG(status.st_mode) && (has_image_extension(path) || looks_like_image(path));
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

/* Links to folders are not followed, so the depth is bounded by the longest path. */
static bool list_folder(const char *folder, struct paths *paths) {
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, alphasort);
    if (count < 0) {
        report(folder, strerror(errno));
        return false;
    }
    const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
    bool ok = true;
    for (int i = 0; i < count; i++) {
        char *path = format_text("%s%s%s", folder, separator, entries[i]->d_name);
        struct stat status;
        if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
            ok &= list_folder(path, paths);
        else if (is_image(path))
            add_path(paths, path);
        free(path);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

bool list_images(const struct text_list *arguments, struct paths *paths) {
    *paths = (struct paths){0};
    bool ok = true;
    for (size_t i = 0; i < arguments->count; i++) {
        const char *argument = arguments->items[i];
        size_t before = paths->count;
        struct stat status;
        if (stat(argument, &status) != 0 || !S_ISDIR(status.st_mode)) {
            add_path(paths, argument);
        } else if (!list_folder(argument, paths)) {
            ok = false;
        } else if (paths->count == before) {
            report(argument, "the folder holds no images");
            ok = false;
        }
    }
    return ok;
}

void paths_free(struct paths *paths) {
    for (size_t i = 0; i < paths->count; i++)
        free(paths->items[i]);
    free(paths->items);
}
