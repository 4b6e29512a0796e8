/* What job.c and wait.c share. */
#ifndef FR_POOL_GROUP_H
#define FR_POOL_GROUP_H

#include "pool/state.h"

/* Takes the pool's lock and gives the process's epoch. */
unsigned group_lock(struct job_group *group);

/* Lets go of it, and disposes of an orphaned group that nobody needs any more. */
void group_unlock(struct job_group *group);

/* The rest need the lock. */

static inline bool job_is_idle(const struct job *job) {
    return job->stage == JOB_IDLE && !job->finishing;
}

bool group_is_idle(const struct job_group *group);

fr_status job_begin_locked(struct context *cx, struct job *job);
void group_cancel_locked(struct job_group *group);

/* Lets go of the lock meanwhile. Gives false if the callback forked and this is the child. */
bool group_finish_parked(struct job_group *group);

/* Whether some worker is not waiting for jobs, if need be after starting one. */
bool pool_has_free_worker(struct pool *pool);

#endif
