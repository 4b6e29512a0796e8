#include "classify/ordered.h"

#include <pthread.h>
#include <stdlib.h>

/* How far the threads may get ahead of one slow job. */
enum { WINDOW = 1024 };

struct line {
    const struct ordered_work *work;

    pthread_mutex_t source_mutex; /* is taken before the other */
    size_t made;
    bool is_exhausted;

    pthread_mutex_t mutex;
    pthread_cond_t advanced;
    size_t delivered;
    bool is_stopped;
    void *finished[WINDOW];
};

static bool wait_for_room(struct line *line) {
    pthread_mutex_lock(&line->mutex);
    while (line->made - line->delivered == WINDOW)
        pthread_cond_wait(&line->advanced, &line->mutex);
    bool goes_on = !line->is_stopped;
    pthread_mutex_unlock(&line->mutex);
    return goes_on;
}

static void *take_job(struct line *line, size_t *number) {
    pthread_mutex_lock(&line->source_mutex);
    void *job = NULL;
    if (!line->is_exhausted && wait_for_room(line))
        job = line->work->next(line->work->user_data);
    line->is_exhausted = !job;
    *number = line->made++;
    pthread_mutex_unlock(&line->source_mutex);
    return job;
}

/* Whoever finishes the oldest job delivers it, and those that were waiting behind it. */
static void finish_job(struct line *line, size_t number, void *job) {
    pthread_mutex_lock(&line->mutex);
    line->finished[number % WINDOW] = job;
    while ((job = line->finished[line->delivered % WINDOW])) {
        line->finished[line->delivered++ % WINDOW] = NULL;
        line->is_stopped |= !line->work->deliver(line->work->user_data, job);
    }
    pthread_cond_signal(&line->advanced);
    pthread_mutex_unlock(&line->mutex);
}

static void *serve(void *argument) {
    struct line *line = argument;
    size_t number;
    for (void *job; (job = take_job(line, &number));) {
        line->work->process(line->work->user_data, job);
        finish_job(line, number, job);
    }
    return NULL;
}

void work_in_order(const struct ordered_work *work, size_t threads) {
    struct line line = {.work = work,
                        .source_mutex = PTHREAD_MUTEX_INITIALIZER,
                        .mutex = PTHREAD_MUTEX_INITIALIZER,
                        .advanced = PTHREAD_COND_INITIALIZER};
    pthread_t *helpers = allocate(threads, sizeof *helpers);
    size_t started = 0;
    while (started + 1 < threads && pthread_create(&helpers[started], NULL, serve, &line) == 0)
        started++;
    serve(&line);
    while (started)
        pthread_join(helpers[--started], NULL);
    free(helpers);
}
