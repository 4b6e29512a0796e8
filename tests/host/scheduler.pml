/* The scheduler and the queue: src/pool/pool.c, job.c and wait.c, function by function, for one
 * group of JOBS jobs on a pool of fewer threads. The queue may have `notify`.
 *
 * The host starts each job, and then waits and releases, releases at once, or leaves the release
 * to a callback. Job 0 may run until it is cancelled. A callback may start its job again, wait for
 * another job, or block until the queue is empty. A worker may help with loops for ever.
 *
 * It checks that nothing hangs, that each start gets one callback, that the group is disposed of
 * once, that all workers exit, and that nothing is touched after it is freed. */
#define MOST_WORKERS (JOBS + 3)
#define HOST 0
#define ALL_JOBS ((1 << JOBS) - 1)

#define ASLEEP 0
#define SEEKING 1
#define RUNNING 2
#define IN_HOST 3
#define AWAY 4
#define BLOCKED 5

mtype = { IDLE, DEFERRED, QUEUED, STARTED, PARKED };  /* a job's stage */
mtype = { OPEN, CLOSING, ORPHANED, DISPOSED };        /* the group's life */
mtype = { WORK, RETIRED, CHANGED };                   /* the conditions */
mtype = { WAITS, RELEASES, LEAVES_IT, HAS_HOG };      /* the host's plans */

/* Threads, by number. A worker's number is free again once it has been joined. */
bool exists[MOST_WORKERS + 1], exited[MOST_WORKERS + 1];
mtype sleeps_on[MOST_WORKERS + 1];
byte state[MOST_WORKERS + 1];
bool seen_in_host[MOST_WORKERS + 1];
byte waits_for[MOST_WORKERS + 1]; /* a waiter's jobs, a bit each */

/* struct schedule, and the hint */
bool locked, watching, stopping, needed_elsewhere, pool_freed;
byte queue[JOBS], queued;
byte worker_count, workers_in[6], wakeups, last_exited;
byte watcher; /* while it sleeps */
bool round_is_due = true;

/* struct job and struct job_group */
mtype stage[JOBS] = IDLE;
bool stop[JOBS], finishing[JOBS];
byte finisher[JOBS];
mtype life = OPEN;
byte visitors;

mtype plan;
byte threads;
bool notifies;
byte owed[JOBS]; /* callbacks */
bool restarted;

/* Scratch, each used within one step. */
hidden byte i, j, stuck, cleared, sorted[JOBS];

#define JOB_CAN_START \
    (queued && workers_in[RUNNING] + workers_in[IN_HOST] < threads + stop[queue[0]])
#define QUEUE_NEEDS_WORKER (JOB_CAN_START || (queued && !watching))
#define ANY_JOB(test) (test(0) || test(1) || test(JOBS - 1))
#define IS_BUSY(job) (stage[job] != IDLE || finishing[job])
#define IS_PARKED(job) (stage[job] == PARKED)
#define IS_AWAITED(job) ((jobs >> (job) & 1) && IS_BUSY(job))
#define IS_STOPPED_IN_QUEUE(job) (stage[job] == QUEUED && stop[job])
#define IS_DISPOSABLE (life == ORPHANED && !visitors && !ANY_JOB(IS_BUSY))

/* The watcher's timer is left out while a round would change nothing, so that a hang shows as a
 * deadlock rather than as rounds without end. */
#define ROUND_MATTERS \
    (!queued || JOB_CAN_START || workers_in[IN_HOST] || \
     (ANY_JOB(IS_STOPPED_IN_QUEUE) && !stop[queue[0]]))

/* What a thread does with the lock is atomic in this model, but for what the others do without it:
 * a cancellation, or a look at the hint. Neither can tell where in such a section it falls. */
inline pool_lock() { !locked; assert(!pool_freed); locked = true }
inline publish_hints() { needed_elsewhere = QUEUE_NEEDS_WORKER || stopping }
inline pool_unlock() { publish_hints(); locked = false }
inline group_lock() { pool_lock(); assert(life != DISPOSED) }

inline condition_wait(condition) {
    locked = false;
    sleeps_on[me] = condition;
    !locked && !sleeps_on[me];
    pool_lock()
}

inline wake_all(condition) {
    d_step {
        for (i : 0 .. MOST_WORKERS) { sleeps_on[i] = (sleeps_on[i] == condition -> 0 : sleeps_on[i]) };
        skip
    }
}

inline wake_one_worker() {
    if
    :: sleeps_on[1] == WORK -> sleeps_on[1] = 0
    :: sleeps_on[2] == WORK -> sleeps_on[2] = 0
    :: sleeps_on[3] == WORK -> sleeps_on[3] = 0
    :: sleeps_on[4] == WORK -> sleeps_on[4] = 0
    :: sleeps_on[5] == WORK -> sleeps_on[5] = 0
    :: sleeps_on[MOST_WORKERS] == WORK -> sleeps_on[MOST_WORKERS] = 0
    :: else
    fi
}

inline set_state(worker, new_state) {
    workers_in[state[worker]]--;
    workers_in[new_state]++;
    state[worker] = new_state;
    seen_in_host[worker] = false
}

inline pool_rouse() {
    if
    :: workers_in[ASLEEP] -> workers_in[ASLEEP]--; wakeups++; wake_one_worker()
    :: else ->
        d_step { i = 1; do :: exists[i] -> i++ :: else -> break od; exists[i] = true };
        worker_count++;
        run work(i)
    fi;
    workers_in[SEEKING]++
}

inline pool_dispatch() {
    if
    :: !workers_in[SEEKING] && QUEUE_NEEDS_WORKER -> pool_rouse()
    :: else
    fi;
    publish_hints()
}

inline ensure_free_worker() {
    if
    :: worker_count == workers_in[BLOCKED] -> pool_rouse()
    :: else
    fi
}

inline join(worker) { exited[worker]; exited[worker] = false; exists[worker] = false }

/* The group holds the last reference to the pool. */
inline dispose() {
    atomic {
        pool_lock();
        assert(life == ORPHANED);
        life = DISPOSED;
        stopping = true;
        publish_hints();
        wake_all(WORK);
        do
        :: worker_count > (me != HOST) -> condition_wait(RETIRED)
        :: else -> break
        od;
        pool_unlock()
    };
    atomic {
        if
        :: last_exited -> join(last_exited)
        :: else
        fi;
        pool_freed = true
    }
}

inline enqueue(job) { stage[job] = QUEUED; queue[queued] = job; queued++ }

/* job_begin and job_submit */
inline start(job) {
    atomic {
        group_lock();
        if
        :: life == OPEN ->
            owed[job]++;
            stop[job] = false;
            ensure_free_worker();
            if
            :: finishing[job] -> stage[job] = DEFERRED
            :: else -> enqueue(job); pool_dispatch()
            fi
        :: else
        fi;
        pool_unlock()
    }
}

/* The halves of finish, before and after the callback. */
inline begin_finishing(job) {
    finishing[job] = true;
    finisher[job] = me;
    stage[job] = IDLE;
    assert(owed[job] == 1);
    owed[job]--
}

inline end_finishing(job) {
    finishing[job] = false;
    finisher[job] = 0;
    if
    :: stage[job] == DEFERRED -> enqueue(job)
    :: else
    fi;
    wake_all(CHANGED)
}

/* Leaves the bit of each stuck thread in `stuck`. */
inline could_never_end() {
    d_step {
        stuck = 0;
        for (i : 0 .. MOST_WORKERS) { stuck = stuck | (waits_for[i] != 0) << i };
        do
        :: cleared = stuck;
           stuck = 0;
           for (i : 0 .. MOST_WORKERS) {
               for (j : 0 .. JOBS - 1) {
                   stuck = stuck |
                       ((waits_for[i] >> j & 1) && finishing[j] && (cleared >> finisher[j] & 1)) << i
               }
           };
           if
           :: stuck == cleared -> break
           :: else
           fi
        od;
        skip
    }
}

/* With doze and group_finish_parked. Callbacks that it dispatches do nothing. */
inline await(which, until_deserted) {
    jobs = which;
    visitors++;
    do
    :: !ANY_JOB(IS_AWAITED) && !(until_deserted && visitors > 1) -> break
    :: else ->
        if
        :: ANY_JOB(IS_PARKED) ->
            do :: !IS_PARKED(parked) -> parked++ :: else -> break od;
            begin_finishing(parked);
            end_finishing(parked);
            parked = 0;
            pool_dispatch()
        :: else ->
            waits_for[me] = jobs;
            could_never_end();
            if
            :: stuck >> me & 1 -> assert(me != HOST); waits_for[me] = 0; break
            :: else
            fi;
            if
            :: me != HOST -> saved = state[me]; set_state(me, BLOCKED)
            :: else
            fi;
            if
            :: queued -> ensure_free_worker()
            :: else
            fi;
            pool_dispatch();
            condition_wait(CHANGED);
            if
            :: me != HOST -> set_state(me, saved); saved = 0
            :: else
            fi;
            waits_for[me] = 0
        fi
    od;
    jobs = 0;
    visitors--;
    if
    :: life == CLOSING -> wake_all(CHANGED)
    :: else
    fi
}

inline wait(which) { atomic { group_lock(); await(which, false); pool_unlock() } }

inline group_close() {
    atomic {
        group_lock();
        life = CLOSING;
        for (each : 0 .. JOBS - 1) { stop[each] = true };
        wake_all(CHANGED);
        for (each : 0 .. JOBS) { await((each < JOBS -> 1 << each : ALL_JOBS), each == JOBS) };
        each = 0;
        life = ORPHANED;
        disposes = IS_DISPOSABLE;
        pool_unlock()
    }
}

inline watch_queue() {
    d_step {
        j = 0;
        for (i : 0 .. queued - 1) { sorted[j] = queue[i]; j = j + stop[queue[i]] };
        for (i : 0 .. queued - 1) { if :: !stop[queue[i]] -> sorted[j] = queue[i]; j++ :: else fi };
        for (i : 0 .. queued - 1) { queue[i] = sorted[i] };
        for (i : 1 .. MOST_WORKERS) {
            if
            :: seen_in_host[i] -> set_state(i, AWAY)
            :: else
            fi;
            seen_in_host[i] = state[i] == IN_HOST
        };
        skip
    }
}

inline rest() {
    watches = !watching;
    set_state(me, ASLEEP);
    do
    :: if
       :: watches -> watching = queued > 0; watches = watching
       :: else
       fi;
       if
       :: watches && round_is_due -> round_is_due = false; watch_queue()
       :: else
       fi;
       if
       :: stopping || (watches && JOB_CAN_START) -> set_state(me, SEEKING); break
       :: else
       fi;
       publish_hints();
       watcher = (watches -> me : watcher);
       condition_wait(WORK);
       watcher = (watches -> 0 : watcher);
       if
       :: wakeups -> wakeups--; state[me] = SEEKING; break
       :: else
       fi
    od;
    watching = watching && !watches;
    watches = false
}

inline call_back() {
    if
    :: plan == LEAVES_IT && job == JOBS - 1 -> group_close(); assert(!disposes)
    :: else ->
        if
        :: true
        :: atomic { !restarted && plan != HAS_HOG -> restarted = true }; start(job)
        :: plan != HAS_HOG -> wait(1 << ((job + 1) % JOBS))
        :: plan != HAS_HOG -> queued == 0
        fi
    fi
}

active proctype clock() {
end:
    do
    :: atomic { !locked && watcher && ROUND_MATTERS -> round_is_due = true; sleeps_on[watcher] = 0 }
    od
}

proctype work(byte me) {
    byte job, jobs, each, parked, saved, previous;
    bool has_spun, watches, disposes, parks;
    atomic { pool_lock(); state[me] = SEEKING; goto look };

run_job:
    stop[job] || plan != HAS_HOG || job != 0;
    atomic {
        group_lock();
        set_state(me, IN_HOST);
        parks = notifies && life != ORPHANED;
        if
        :: parks -> stage[job] = PARKED; wake_all(CHANGED); visitors++
        :: else -> begin_finishing(job)
        fi;
        pool_unlock()
    };
    if
    :: !parks -> call_back()
    :: else
    fi;
    atomic {
        group_lock();
        if
        :: parks -> visitors--; wake_all(CHANGED)
        :: else -> end_finishing(job)
        fi;
        job = 0;
        parks = false;
        if
        :: IS_DISPOSABLE -> pool_unlock()
        :: else -> set_state(me, SEEKING); goto look
        fi
    };
    dispose();
    goto gone;

help_teams:
    if
    :: true
    :: true -> needed_elsewhere
    fi;
    atomic {
        pool_lock();
        has_spun = true;
look:
        if
        :: stopping
        :: !stopping && JOB_CAN_START ->
            d_step {
                job = queue[0];
                for (i : 1 .. queued - 1) { queue[i - 1] = queue[i] };
                queued--;
                queue[queued] = 0
            };
            stage[job] = STARTED;
            has_spun = false;
            set_state(me, RUNNING);
            pool_dispatch();
            pool_unlock();
            goto run_job
        :: !stopping && !JOB_CAN_START && !has_spun -> pool_unlock(); goto help_teams
        :: !stopping && !JOB_CAN_START -> /* it does not spin while no thread is spare */
            if
            :: workers_in[ASLEEP] > threads && !QUEUE_NEEDS_WORKER
            :: else -> has_spun = false; rest(); goto look
            fi
        fi;

        /* retire */
        worker_count--;
        workers_in[state[me]]--;
        state[me] = 0;
        previous = last_exited;
        last_exited = me;
        wake_all(RETIRED);
        pool_unlock()
    };
    if
    :: previous -> atomic { join(previous) }
    :: else
    fi;
    exited[me] = true;
gone:
    skip
}

init {
    byte me = HOST, jobs, each, parked, saved;
    bool disposes;
    select(threads : 1 .. JOBS - 1);
    if
    :: notifies = true
    :: true
    fi;
    if
    :: plan = WAITS
    :: plan = RELEASES
    :: plan = HAS_HOG
    :: !notifies -> plan = LEAVES_IT
    fi;
    for (each : 0 .. JOBS - 1) { start(each) };
    if
    :: plan == WAITS -> wait(ALL_JOBS)
    :: plan == HAS_HOG -> stop[1] = true; wait(1 << 1)
    :: else
    fi;
    if
    :: plan != LEAVES_IT -> group_close(); assert(disposes); dispose()
    :: else
    fi;

    _nr_pr == 2;
    assert(pool_freed);
    for (each : 0 .. JOBS - 1) { assert(owed[each] == 0) }
}
