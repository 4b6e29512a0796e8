/* Waiting for jobs, and refusing a wait that could never end. */
#include "base/sizes.h"
#include "pool/group.h"

/* How soon to look again at an idle job that a short call has claimed; its end wakes nobody. */
enum { CLAIM_RETRY_NS = 100000 };

enum goal { ALL_IDLE, ANY_IDLE, ANY_BEGUN, DESERTED };

/* Lies on the waiting thread's stack. */
struct waiter {
    struct job_group *group;
    struct job *const *jobs;
    size_t count;
    enum goal goal;
    int64_t deadline;
    size_t found; /* the index of the job that met the goal */
    os_thread thread;
    bool stuck;
    struct waiter *next;
};

static bool thread_is_stuck(const struct pool *pool, os_thread thread) {
    for (const struct waiter *waiter = pool->schedule.waiters; waiter; waiter = waiter->next)
        if (waiter->stuck && os_thread_equal(waiter->thread, thread))
            return true;
    return false;
}

static bool job_is_stuck(const struct pool *pool, const struct job *job) {
    bool has_holder = job->stage == JOB_HELD || job->stage == JOB_RUNNING;
    return (has_holder && thread_is_stuck(pool, job->holder)) ||
           (job->finishing && thread_is_stuck(pool, job->finisher));
}

static bool waits_for_any(const struct waiter *waiter) {
    return waiter->goal == ANY_IDLE || waiter->goal == ANY_BEGUN;
}

static bool notifier_is_stuck(const struct pool *pool, const struct job_group *group) {
    for (const struct worker *worker = pool->schedule.workers; worker; worker = worker->next)
        if (worker->notifying == group && thread_is_stuck(pool, worker->thread))
            return true;
    return false;
}

static bool depends_on_stuck(const struct pool *pool, const struct waiter *waiter) {
    if (waiter->goal == DESERTED && notifier_is_stuck(pool, waiter->group))
        return true;
    bool any = waits_for_any(waiter);
    for (size_t i = 0; i < waiter->count; i++) {
        bool stuck = job_is_stuck(pool, waiter->jobs[i]);
        if (any ? !stuck && !job_is_lost(waiter->jobs[i]) : stuck)
            return !any;
    }
    return any;
}

/* Supposes that no wait without a time-out ever ends, and clears those that depend on no other. */
static bool could_never_end(struct pool *pool, struct waiter *self) {
    for (struct waiter *waiter = pool->schedule.waiters; waiter; waiter = waiter->next)
        waiter->stuck = waiter == self || waiter->deadline == OS_NEVER;
    for (bool cleared = true; cleared && self->stuck;) {
        cleared = false;
        for (struct waiter *waiter = self; waiter && self->stuck; waiter = waiter->next) {
            if (waiter->stuck && !depends_on_stuck(pool, waiter)) {
                waiter->stuck = false;
                cleared = true;
            }
        }
    }
    return self->stuck;
}

static fr_status fail_forked(struct context *cx) {
    return FAIL(cx, FR_ERROR_FORKED, "the work was in flight when this process was forked");
}

/* These two give FR_ERROR_TIMEOUT, without a message, while the wait should go on. */
static fr_status check_all(struct context *cx, const struct waiter *waiter) {
    bool lost = false;
    for (size_t i = 0; i < waiter->count; i++) {
        if (!job_is_idle(waiter->jobs[i]))
            return FR_ERROR_TIMEOUT;
        lost |= job_is_lost(waiter->jobs[i]);
    }
    if (waiter->goal == DESERTED)
        return waiter->group->visitors > 1 ? FR_ERROR_TIMEOUT : FR_OK;
    return lost ? fail_forked(cx) : FR_OK;
}

static fr_status check_any(struct context *cx, struct waiter *waiter, bool *retry_soon) {
    size_t lost = 0;
    for (size_t i = 0; i < waiter->count; i++) {
        struct job *job = waiter->jobs[i];
        if (job_is_lost(job)) {
            lost++;
        } else if (job_is_idle(job)) {
            waiter->found = i;
            fr_status status = waiter->goal == ANY_BEGUN ? job_begin_locked(cx, job) : FR_OK;
            if (status != FR_ERROR_BUSY)
                return status;
            *retry_soon = true;
        }
    }
    return lost == waiter->count ? fail_forked(cx) : FR_ERROR_TIMEOUT;
}

/* Sleeps once. A worker that sleeps here leaves its place to another. */
static fr_status doze(struct context *cx, struct waiter *waiter, int64_t deadline) {
    struct pool *pool = waiter->group->pool;
    struct schedule *schedule = &pool->schedule;
    struct worker *worker = pool_current_worker(pool);
    enum worker_state state = worker ? worker->state : WORKER_IN_HOST;
    waiter->next = schedule->waiters;
    schedule->waiters = waiter;
    if (worker)
        worker_set_state(pool, worker, WORKER_BLOCKED);

    fr_status status = FR_OK;
    if (could_never_end(pool, waiter)) {
        status = FAIL(cx, FR_ERROR_DEADLOCK,
                      "the wait could never end: what it waits for needs this thread to return");
    } else if (schedule->first_queued && !pool_has_free_worker(pool)) {
        status = FAIL(cx, FR_ERROR_THREAD, "cannot start a thread for the work that is waited for");
    } else {
        pool_dispatch(pool);
        condition_wait(&waiter->group->changed, &schedule->lock, deadline);
    }

    if (worker)
        worker_set_state(pool, worker, state);
    struct waiter **link = &schedule->waiters;
    while (*link != waiter)
        link = &(*link)->next;
    *link = waiter->next;
    return status;
}

/* With the lock held. */
static fr_status await(struct context *cx, struct waiter *waiter) {
    struct job_group *group = waiter->group;
    waiter->thread = os_thread_self();
    group->visitors++;
    fr_status status = FR_OK;
    for (;;) {
        bool retry_soon = false;
        status = waits_for_any(waiter) ? check_any(cx, waiter, &retry_soon) : check_all(cx, waiter);
        if (status != FR_ERROR_TIMEOUT)
            break;
        if (waiter->deadline != OS_NEVER && os_now() >= waiter->deadline) {
            status = FAIL(cx, FR_ERROR_TIMEOUT, "the wait timed out");
            break;
        }
        if (group->first_parked) {
            if (!group_finish_parked(group))
                return fail_forked(cx);
            continue;
        }
        int64_t retry = retry_soon ? os_deadline(CLAIM_RETRY_NS) : OS_NEVER;
        status = doze(cx, waiter, MIN(waiter->deadline, retry));
        if (status != FR_OK)
            break;
    }
    group->visitors--;
    if (group->life == GROUP_CLOSING)
        condition_wake_all(&group->changed);
    return status;
}

static struct waiter whole_group(struct job_group *group, enum goal goal, int64_t timeout_ns) {
    return (struct waiter){group, group->jobs, group->count, goal,
                           .deadline = os_deadline(timeout_ns)};
}

fr_status job_wait(struct context *cx, struct job *job, int64_t timeout_ns) {
    struct job_group *group = job->group;
    struct waiter waiter = {group, &job, 1, ALL_IDLE, .deadline = os_deadline(timeout_ns)};
    group_lock(group);
    fr_status status = await(cx, &waiter);
    if (status == FR_OK && job->last_result.status != FR_OK)
        status = FAIL(cx, job->last_result.status, "%s", job->last_result.message);
    group_unlock(group);
    return status;
}

fr_status group_wait_all(struct context *cx, struct job_group *group, int64_t timeout_ns) {
    struct waiter waiter = whole_group(group, ALL_IDLE, timeout_ns);
    group_lock(group);
    fr_status status = await(cx, &waiter);
    group_unlock(group);
    return status;
}

fr_status group_wait_any(struct context *cx, struct job_group *group, int64_t timeout_ns,
                         bool begin, size_t *index) {
    struct waiter waiter = whole_group(group, begin ? ANY_BEGUN : ANY_IDLE, timeout_ns);
    group_lock(group);
    fr_status status = await(cx, &waiter);
    group_unlock(group);
    *index = waiter.found;
    if (status == FR_ERROR_TIMEOUT && timeout_ns == 0)
        return FAIL(cx, FR_ERROR_BUSY, "every request of the queue is busy");
    return status;
}

void group_close(struct job_group *group) {
    struct context silent = {0};
    struct waiter waiter = whole_group(group, DESERTED, FR_FOREVER);
    group_lock(group);
    group->life = GROUP_CLOSING;
    group_cancel_locked(group);
    condition_wake_all(&group->changed);
    /* One by one at first, so that a job that cannot be waited for does not excuse the others. */
    for (size_t i = 0; i < group->count; i++)
        await(&silent, &(struct waiter){group, &group->jobs[i], 1, ALL_IDLE, .deadline = OS_NEVER});
    await(&silent, &waiter);
    group->life = GROUP_ORPHANED;
    group_unlock(group);
}
