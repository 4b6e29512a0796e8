/* The parallel-for of src/pool/team.c: an owner posts loops on a board, and helpers come and go
 * as they please. Each statement is one atomic operation of the C code.
 *
 * It checks that each piece runs once, that no two threads share a lane, that no helper is inside
 * once the loop has returned, and that the sleeping owner is woken. */
#define HELPERS 2
#define LANES (HELPERS + 1)
#define PIECES 4
#define LOOPS 2

/* The gate: one word in C. */
byte seats, inside;
bool owner_asleep;
#define GATE (seats * 8 + inside * 2 + owner_asleep)

byte next[LANES];
#define SHARE_START(share) (PIECES * (share) / LANES)

bool in_futex;
bool posted; /* the board's fields and the loop's argument are valid */
bool lane_used[LANES];
byte runs[PIECES];

inline take_pieces(lane) {
    i = 0;
    do
    :: i == LANES -> break
    :: else ->
        atomic {
            assert(posted);
            share = (lane + i) % LANES;
            piece = next[share];
            next[share] = (piece < SHARE_START(share + 1) -> piece + 1 : piece)
        };
        if
        :: piece >= SHARE_START(share + 1) -> d_step { i++; piece = 0; share = 0 }
        :: else ->
            d_step { assert(posted); runs[piece]++; piece = 0; share = 0 };
            if
            :: lane != 0 -> break /* needed elsewhere */
            :: true
            fi
        fi
    od;
    i = 0
}

active proctype owner() {
    byte loop, i, share, piece, gate;
    for (loop : 1 .. LOOPS) {
        atomic {
            for (i : 0 .. LANES - 1) { next[i] = SHARE_START(i); lane_used[i] = false };
            for (i : 0 .. PIECES - 1) { runs[i] = 0 };
            posted = true
        };
        d_step { seats = LANES - 1; inside = 0; owner_asleep = false };
        take_pieces(0);

        /* wait_for_helpers */
        atomic { gate = GATE; seats = 0 };
        if
        :: gate = GATE /* while it spins */
        :: true
        fi;
        do
        :: gate % 8 / 2 == 0 -> break
        :: else ->
            d_step { owner_asleep = true; gate = GATE };
            atomic { in_futex = inside && GATE == gate; !in_futex }
        od;
        atomic {
            gate = 0;
            posted = false;
            for (i : 0 .. PIECES - 1) { assert(runs[i] == 1) }
        }
    }
}

active [HELPERS] proctype helper() {
    byte lane, i, share, piece;
    bool wakes;
end:
    do
    :: d_step {
            seats -> lane = seats; seats--; inside++;
            assert(!lane_used[lane]); lane_used[lane] = true
        };
        take_pieces(lane);
        atomic { wakes = owner_asleep && inside == 1; seats = 0; inside--; lane = 0 };
        d_step { in_futex = in_futex && !wakes; wakes = false }
    od
}
