/* Jobs that run side by side and are handed over in order. */
#ifndef CLI_CLASSIFY_ORDERED_H
#define CLI_CLASSIFY_ORDERED_H

#include "common.h"

struct ordered_work {
    void *user_data;
    /* Makes the next job, or gives NULL at the end. One call is made at a time. It may block, and
     * earlier jobs are delivered meanwhile. */
    void *(*next)(void *user_data);
    void (*process)(void *user_data, void *job); /* on several threads at once */
    /* Takes each job in turn, one at a time, and frees it. False asks that no more be made. */
    bool (*deliver)(void *user_data, void *job);
};

/* Works on the calling thread and on as many of `threads - 1` others as can be started. */
void work_in_order(const struct ordered_work *work, size_t threads);

#endif
