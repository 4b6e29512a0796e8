/* src/os/lock.c, on a futex that may also return early, used as the pool uses it: one thread owes
 * wake-ups to sleepers one at a time, and then wakes all that are left.
 *
 * It checks mutual exclusion, and that no wake-up is lost, which would be a deadlock here. */
#define SLEEPERS 2
#define FREE 0
#define HELD 1
#define CONTENDED 2

/* The two futex words. */
#define LOCK 0
#define SEQUENCE 1
#define AWAKE 2
byte word[2];
byte sleeps_on[SLEEPERS + 1] = AWAKE;

byte waiters, inside;
byte asleep, wakeups, roused;
bool stopping;

inline os_wait(which, expected) {
    atomic {
        if
        :: word[which] == expected -> sleeps_on[_pid] = which
        :: word[which] != expected
        :: !returned_early -> returned_early = true
        fi;
        sleeps_on[_pid] == AWAKE
    }
}

inline os_wake_one(which) {
    atomic {
        if
        :: sleeps_on[0] == which -> sleeps_on[0] = AWAKE
        :: sleeps_on[1] == which -> sleeps_on[1] = AWAKE
        :: sleeps_on[2] == which -> sleeps_on[2] = AWAKE
        :: else
        fi
    }
}

inline lock_acquire() {
    if
    :: atomic { word[LOCK] == FREE -> word[LOCK] = HELD }
    :: true ->
        do
        :: atomic { word[LOCK] == FREE -> word[LOCK] = CONTENDED }; break
        :: atomic { word[LOCK] != FREE -> word[LOCK] = CONTENDED }; os_wait(LOCK, CONTENDED)
        od
    fi;
    atomic { inside++; assert(inside == 1) }
}

inline lock_release() {
    if
    :: atomic { word[LOCK] == CONTENDED -> inside--; word[LOCK] = FREE }; os_wake_one(LOCK)
    :: atomic { word[LOCK] == HELD -> inside--; word[LOCK] = FREE }
    fi
}

active [SLEEPERS] proctype sleeper() {
    bool returned_early;
    byte sequence;
    lock_acquire();
    asleep++;
    do
    :: stopping -> break
    :: else ->
        d_step { sequence = word[SEQUENCE]; waiters++ };
        lock_release();
        os_wait(SEQUENCE, sequence);
        lock_acquire();
        d_step { sequence = 0; waiters-- };
        if
        :: wakeups -> d_step { wakeups--; roused++ }; break
        :: else
        fi
    od;
    lock_release()
}

active proctype waker() {
    bool returned_early;
    byte owed;
    do
    :: owed < 2 && asleep ->
        lock_acquire();
        d_step { asleep--; wakeups++; owed++; assert(waiters); word[SEQUENCE]++ };
        os_wake_one(SEQUENCE);
        lock_release()
    :: break
    od;
    roused == owed;

    lock_acquire();
    stopping = true;
    if
    :: waiters ->
        word[SEQUENCE]++;
        atomic { os_wake_one(SEQUENCE); os_wake_one(SEQUENCE) }
    :: else
    fi;
    lock_release()
}
