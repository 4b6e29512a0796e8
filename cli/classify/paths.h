/* The images that the command line names. */
#ifndef CLI_CLASSIFY_PATHS_H
#define CLI_CLASSIFY_PATHS_H

#include "options.h"

struct paths {
    size_t count;
    char **items;
};

/* Puts in each folder's place the images in it and below it, sorted by name. A folder that cannot
 * be read, or holds no image, is reported; the rest are still listed, but the result is false. */
bool list_images(const struct text_list *arguments, struct paths *paths);
void paths_free(struct paths *paths);

#endif
