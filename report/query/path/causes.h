/* What the files that find the cause of a wait share. */
#pragma once

#include "report/query/path/walker.h"

/* A thread that hands work to another and blocks does so about this close to the other's start. */
#define HANDOFF (200 * NS_PER_US)
/* Without a waker, a wait includes the wait for a CPU after it, and the end of an exit. So its
 * cause may be this long before its end, or else a tenth of its length. */
#define LATEST (30 * NS_PER_MS)

enum {
    NEIGHBOURS = 8, /* how many turns or exits are looked at, on either side of a time */
    GENERATIONS = 8,
};

/* What can end a wait. */
enum nature {
    NATURE_UNREAD,
    NATURE_ALONE,   /* it is the thread's own: a wait for a CPU, or a collector's pause */
    NATURE_DISK,    /* no thread, unless a waker shows that the file was a named pipe */
    NATURE_TIMER,   /* it is a sleep for a time */
    NATURE_SIGNAL,  /* it is a sleep until a signal */
    NATURE_CHILD,   /* a child's exit or exec */
    NATURE_JOIN,    /* the exit of another thread */
    NATURE_THREAD,  /* another thread, as a rule of the same program */
    NATURE_IDLE,    /* the same, and it is a wait for work */
    NATURE_GIL,     /* the same, even if it timed out, for the thread then waits again */
    NATURE_PIPE,    /* a related process */
    NATURE_LOCAL,   /* a process on this host, whose wake-ups can come in an interrupt */
    NATURE_REMOTE,  /* another host; a signal may cut it short */
    NATURE_UNKNOWN, /* anything */
};

enum waking {
    WAKING_UNREAD,
    WAKING_BY_TIMER,
    WAKING_BY_SIGNAL,
    WAKING_OTHER,
};

enum habit {
    HABIT_UNREAD,
    HABIT_TICKS, /* the thread does little but look for work whenever a timeout runs out */
    HABIT_OTHER,
};

/* How well a turn on a CPU explains the end of a wait. */
enum evidence {
    EVIDENCE_NONE,
    EVIDENCE_RECENT,  /* it ended shortly before */
    EVIDENCE_RUNNING, /* it was going on */
    EVIDENCE_TICK,    /* as the next, but a timer or the outside had begun it */
    EVIDENCE_HANDOFF, /* it ended in a wait at just that time */
};

#define STAYS ((struct cause){NO_ID})

/* A wait, and the time at which the path has reached it. */
struct question {
    uint32_t thread, program;
    const struct past_wait *wait;
    uint64_t time;
    uint64_t earliest; /* at which something can have happened, and yet have ended it only then */
    uint64_t latest;   /* at which an exit can seem to have, as the wait is misplaced */
    bool is_birth;     /* the wait stands for the time before the thread existed */
};

static inline struct cause go_to(const struct question *asked, uint32_t thread, uint64_t time)
{
    return (struct cause){thread, MAX(MIN(time, asked->time), asked->wait->from)};
}

static inline bool are_alike(const struct profile *profile, const struct past_wait *a,
                             const struct past_wait *b)
{
    return profile->sums.at[a->sum].stack == profile->sums.at[b->sum].stack;
}

static inline bool needs_another(enum nature nature)
{
    return nature == NATURE_CHILD || nature == NATURE_JOIN || nature == NATURE_THREAD ||
           nature == NATURE_IDLE || nature == NATURE_GIL || nature == NATURE_PIPE;
}

enum nature nature_of(struct walker *walker, const struct past_wait *wait);
/* Whether the wait is that of a thread of Go's that has no goroutine to run. */
bool lacks_goroutine(const struct walker *walker, const struct past_wait *wait);
enum habit habit_of(struct walker *walker, uint32_t thread);
/* How one of the profile's wakers woke its thread. */
enum waking waking_of(struct walker *walker, uint32_t waker);

/* Whether a thread of the program can be at the other end of what the wait is on. */
bool may_be_peers(const struct walker *walker, const struct question *asked, uint32_t program);
/* Whether the thread is in a wait at this time that the path has left already. */
static inline bool is_left(const struct walker *walker, uint32_t thread, uint64_t time)
{
    const struct past_wait *left = walker->left_waits[thread];
    return left && left->from < time && time <= left->to;
}

/* The thread of the program, or with NO_ID of the run, that most plausibly ended the wait. */
struct cause find_runner(struct walker *walker, const struct question *asked, uint32_t program,
                         enum evidence least);
/* Whether the thread was on a CPU at about that time. */
bool ran_near(const struct walker *walker, uint32_t thread, uint64_t time);

/* Each finds an exit that can have ended the wait. The first is for a wait that only a child can
 * end, and the last for a sleep or timeout between two looks at a child. */
struct cause exit_of_awaited_child(struct walker *walker, const struct question *asked);
struct cause exit_of_child(struct walker *walker, const struct question *asked);
struct cause exit_of_relative(struct walker *walker, const struct question *asked);
struct cause exit_of_thread(const struct walker *walker, const struct question *asked);
struct cause exit_of_polled_child(struct walker *walker, const struct question *asked);
