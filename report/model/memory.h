/* The memory of a profile: what each site held over time.
 *
 * Five events are derived from it, in bytes. They have ordinary sums, so a view that shows cells
 * needs nothing from here. But a peak depends on which processes and which time are asked for, so
 * each selection reads the amounts of those sums afresh, with memory_read.
 *
 *   peak       What was live when the picked sites together held the most. That of resident pages
 *              counts what is unexplained too, and so is the peak of the real RSS.
 *   end        What was live as the time ended. If that is the end of the run, it also has what
 *              processes left at their exits.
 *   allocated  What was allocated within the time.
 *
 * So the `end` of the time from T to T + 1 is what was live at the moment T. Of several runs, a
 * peak or an end is that of the run where it is highest, while what they allocated adds up.
 *
 * The resident events have a sum with the stack [unexplained], for what their samples leave of
 * each process's anonymous RSS. It counts as one sample. */
#pragma once

#include "report/model/timed.h"

enum memory_event {
    HEAP_PEAK,
    HEAP_END,
    HEAP_ALLOCATED,
    RESIDENT_PEAK,
    RESIDENT_END,
    MEMORY_EVENTS
};

enum memory_track {
    TRACK_HEAP,
    TRACK_RESIDENT,
    TRACK_RSS, /* a site is a process, and its stack is [unexplained] */
    TRACKS
};

/* An estimate from samples. In a change, the numbers wrap around to stand for a decrease. */
struct held {
    uint64_t bytes, samples;
    uint64_t variance; /* of `bytes`, in KiB squared; see held_error */
    uint64_t calls;    /* only of what was allocated */
};

/* What one track has under one stack, as finely as the profile tells tasks and spans apart. The
 * members up to `stack` are its key. */
struct held_site {
    uint32_t track;
    uint32_t process, thread, span; /* `thread` and `span` are NO_ID unless they are kept */
    uint32_t holder; /* numbers the run's processes, or programs, whatever their names */
    uint32_t wanted; /* it passes tgid: and tid:; if not, it has no stack */
    uint32_t whole, stack;
    uint32_t sums[MEMORY_EVENTS]; /* NO_ID where it has none */
    struct held live;             /* after all that has been read */
};

enum change_kind {
    CHANGE_LIVE,      /* it adds to what the site holds */
    CHANGE_LEFT,      /* so much of the site's decrease was left at an exit, and not freed */
    CHANGE_ALLOCATED, /* so much was allocated, whether or not it was still held */
};

struct site_change {
    uint64_t time;
    uint32_t site, kind;
    struct held by;
};

/* Where there are too many changes, those between some moments are merged. In each stretch of
 * time, the moments that are kept are the last one and the highest of each curve. */
struct run_memory {
    VEC(struct held_site) sites;
    VEC(struct site_change) changes; /* in order of time */
    uint32_t holders;
    bool has[TRACKS]; /* the run recorded it */
    uint64_t step_ns; /* the length of those stretches; 0 while nothing is merged */
};

struct profile_memory {
    uint32_t events[MEMORY_EVENTS]; /* the profile's, or NO_ID for those not asked for */
    bool recorded[TRACKS];          /* by a selected run, whether or not it was asked for */
    VEC(struct run_memory) runs;    /* numbered as the profile's; empty if no event was asked for */
};

/* Totals that hold from `time`, in ns since the run started, until the next point. */
struct memory_point {
    uint64_t time;
    uint64_t bytes[TRACKS];
    uint64_t unexplained; /* what the resident samples leave of the RSS */
};

typedef VEC(struct memory_point) memory_curve;

/* What was picked of one run. It is all zeros if the run has no memory within the time. */
struct run_reading {
    bool *picked;                      /* for each site */
    struct time_range time;            /* that was asked for, cut to the run's own */
    memory_curve curve;                /* it starts at `time.from` */
    struct memory_point peaks[TRACKS]; /* the first highest of each */
    struct memory_point end;           /* as the `end` events count; its time is `time.to` */
    uint64_t totals[MEMORY_EVENTS];
    /* The bytes of RSS that processes were giving back as they exited. How much of that the last
     * look saw is chance, so the resident pages at the end are only known to within it. */
    uint64_t end_doubt;
    bool has_rss; /* RSS was picked; it never is for a part of a process, such as a thread */
};

struct memory_reading {
    VEC(struct run_reading) runs;    /* as in struct profile_memory */
    uint32_t highest[MEMORY_EVENTS]; /* the run with the largest total of each; NO_ID if none has
                                        any reading */
    VEC(struct held) sums;           /* for each of the profile's sums, unless `runs` is empty */
};

struct memory_question {
    struct time_range time;
    unsigned by; /* with BY_RUN or BY_HOST, each run or host has its own peak and end */
    /* Sets picked[i] for the run's sites; they start as true. NULL picks all. */
    void (*pick)(void *context, const struct run_memory *run, bool *picked);
    void *context;
};

struct profile;

const char *memory_event_name(enum memory_event event);
void memory_read(struct memory_reading *reading, const struct profile *profile,
                 const struct memory_question *question);
void memory_reading_free(struct memory_reading *reading);
/* The curve of the picked sites: a point at `time.from`, and one for each later step. */
memory_curve memory_trace(const struct run_memory *run, const bool *picked, struct time_range time);
/* Whether `a` is above `b` in the sense of that track's peak. */
bool memory_is_higher(const struct memory_point *a, const struct memory_point *b,
                      enum memory_track track);
/* Divides the reading's time into `count` equal columns, each with the highest of every total in
 * it. A column's time is that of its own highest point on `track`. */
void memory_columns(const struct run_reading *reading, enum memory_track track,
                    struct memory_point *columns, size_t count);

static inline enum memory_track memory_track_of(enum memory_event event)
{
    return event < RESIDENT_PEAK ? TRACK_HEAP : TRACK_RESIDENT;
}

static inline void held_add(struct held *to, struct held more)
{
    to->bytes += more.bytes;
    to->samples += more.samples;
    to->variance += more.variance;
    to->calls += more.calls;
}

static inline struct held held_negated(struct held held)
{
    return (struct held){-held.bytes, -held.samples, -held.variance, -held.calls};
}

/* The standard error of `bytes`, in bytes. */
uint64_t held_error(struct held held);
