/* The inside of a stream, shared by the files that make it up. */
#pragma once

#include "libsample/stream/branches.h"
#include "libsample/stream/ledger.h"
#include "libsample/stream/regions.h"
#include "libsample/stream/resolve.h"
#include "libsample/stream/stream.h"

/* A sample that waits to learn its process's executable after an exec, or its name after a fork. */
struct early_sample {
    struct thread *thread;
    struct record record; /* a SAMPLE or a WAIT */
};

/* A coroutine that has open spans. */
struct coroutine {
    uint64_t key, address;
    uint64_t stack_low, stack_high;   /* at its last probe */
    struct thread *thread;            /* that runs it, or else that last did */
    uint64_t waited;                  /* in all, until it was last seen to get or leave a thread */
    uint64_t moved_at, thread_waited; /* the time of that, and the thread's own total then */
    struct span_stack spans;
};

enum {
    HOLDS_KEPT = 64,
    WINDOW = 32 /* flat samples that are converted together */
};

struct stream {
    struct stream_config config;
    struct tasks tasks;
    struct frames frames;
    struct resolver resolver;
    struct branch_counts branches;
    struct regions regions;
    struct call_table calls;
    struct ledger ledger;
    struct timed_event window[WINDOW];

    uint64_t now;          /* the time that conversion has reached */
    uint64_t resumed;      /* when the last pause ended */
    uint64_t paused_since; /* the pause has been tallied up to this time; 0 if it does not count */
    uint64_t lacks_until;  /* samples and wake-ups may be missing up to this time */
    uint64_t last_exit;    /* of any thread */
    uint64_t last_stray_wake; /* by a recorded thread, of a thread whose id we could not place */
    struct map tid_by_global; /* for the ids in tracepoints, within a PID namespace */
    bool has_global_tids;     /* those ids are known to differ from ours */
    int64_t clock_excess;     /* the wall clock's periods, less the time between switches */
    struct {
        uint64_t until; /* by when the sources have surely obeyed it */
        bool pauses;
    } request; /* a task's last one, to pause or resume */
    bool paused, sparse;
    bool has_probes; /* some spans are probed calls */
    bool warned_of_stripping, warned_of_unseen_heap, has_had_gap;
    unsigned gaps; /* that have begun and not ended */
    uint32_t expected_pid;
    char *expected_command;
    VEC(struct early_sample) early;
    struct map throttled_at; /* the low bits of the time, by event */
    uint64_t losses_announced, losses_by_counters, losses_counted; /* in rings */
    uint64_t part_samples;                                         /* with switches and sleepers */
    uint64_t replaced_weight, stand_in_time; /* of all samples that gave way, and all stand-ins */
    uint64_t next_prefault, next_naming;
    uint64_t last_span; /* its id */
    VEC(struct coroutine *) coroutines;
    struct map coroutine_by_key;
    coroutine_finder *find_coroutine;
    struct map tid_by_call; /* the threads of open probed calls, by their place on a stack */
    struct timed_hold holds[HOLDS_KEPT]; /* the latest, in a ring */
    size_t hold_count;
    struct stream_totals totals;
    uint64_t tallies_put[TALLY_KINDS];
};

/* Brings the stream's time up to the event's. */
static inline void stream_reach(struct stream *stream, const struct timed_event *event)
{
    if (!stream->tasks.origin && event->type == TIMED_SAMPLE)
        stream->tasks.origin = event->time;
    if (event->time > stream->now)
        stream->now = event->time;
}

/* stream.c */
void stream_map(struct stream *stream, const struct catalog_mapping *mapping, bool is_data);

/* adopt.c */
/* In a gap no mapping is believed, as a lost one may have replaced it. */
void gap_begin(struct stream *stream);
/* After the last gap, the living processes are read from /proc again. */
void gap_end(struct stream *stream);

/* samples.c */
void samples_convert(struct stream *stream, const struct timed_event *event);
/* The same for up to WINDOW samples without callers, of known tasks and events. */
void samples_convert_flat(struct stream *stream, const struct timed_event *events, size_t count);
/* Leaves the sample's frames in the resolver. */
enum amendment samples_resolve(struct stream *stream, struct thread *thread,
                               const struct timed_event *event);
/* The row of the resolver's stack, which is the thread's. */
uint32_t samples_stack(struct stream *stream, struct thread *thread);
/* Puts a sample of the event, and counts it. */
void samples_add(struct stream *stream, struct thread *thread, const struct timed_event *event,
                 uint32_t stack);
/* Puts a SAMPLE or a WAIT, and fills in its thread. */
void samples_emit(struct stream *stream, struct thread *thread, struct record *record);
/* Puts the early samples that need wait no longer, and all those of `process`, if not NULL. */
void samples_release_early(struct stream *stream, const struct process *process);
void samples_release_all(struct stream *stream);

/* allocations.c */
void allocations_convert(struct stream *stream, const struct timed_event *event);
/* Warns if a process that is ending has taken much memory without the library for its heap. */
void allocations_check_seen(struct stream *stream, const struct process *process);

/* stand_in.c */
void stand_in_convert(struct stream *stream, const struct timed_event *event);
/* Whether the sample is left out for a stand-in. Ask only while the thread is `replaceable`. */
bool stand_in_replaces(struct stream *stream, struct thread *thread,
                       const struct timed_event *event);

/* offcpu.c */
/* Keeps the resolver's stack as the place where the thread is about to wait. */
void offcpu_keep_stack(struct stream *stream, struct thread *thread);
void offcpu_begin(struct stream *stream, struct thread *thread, enum wait_kind kind);
void offcpu_wake(struct stream *stream, const struct timed_event *event);
void offcpu_exit(struct stream *stream, uint32_t tid);
void offcpu_sleeper(struct stream *stream, const struct timed_event *event);
void offcpu_call(struct stream *stream, const struct timed_event *event);
/* Forgets the stack and the call of the thread's last wait. */
void offcpu_forget(struct thread *thread);
void offcpu_switch(struct stream *stream, const struct timed_event *event);
/* Puts the thread's wait, if it is in one, up to this time, and ends it. It keeps the stack. */
void offcpu_end(struct stream *stream, struct thread *thread, uint64_t time);
/* Puts a whole wait whose time and length are estimates. It has the kept stack, if there is one. */
void offcpu_put_estimate(struct stream *stream, struct thread *thread, enum wait_kind kind,
                         uint64_t time, uint64_t length);
/* Accounts for every wait that is still going on. While the part goes on too, a polled wait counts
 * only as far as it was seen. */
void offcpu_flush(struct stream *stream, bool part_goes_on);

/* holds.c */
void holds_note(struct stream *stream, const struct timed_event *event);
/* Notes the holds since the thread's last poll. Call it before the new totals are added. */
void holds_take_poll(const struct stream *stream, struct poll_account *account);
/* Whether the thread may be in a hold, which shows only when it is released. */
bool holds_may_have(const struct stream *stream, const struct thread *thread);
/* How much of a wait for a CPU the thread was throttled. Ask once for each wait. */
uint64_t holds_share(const struct stream *stream, struct thread *thread,
                     const struct record_wait *wait);

/* polls.c */
void polls_convert(struct stream *stream, const struct timed_event *event);
/* Puts the waits that fell between polls, as if each were like the one that was just looked at. */
void polls_take_look(struct stream *stream, struct thread *thread);
/* Puts the time that the thread was preempted for, under the sample that has just been put. */
void polls_take_sample(struct stream *stream, struct thread *thread);
/* The last time at which the thread was known to be in its wait. */
uint64_t polls_last_seen(const struct thread *thread);
/* Ends the wait that the last poll saw, as the thread has made a mark since. */
void polls_take_mark(struct stream *stream, struct thread *thread);

/* oncpu.c */
/* Puts the running time that a clock of user mode has left out. */
void oncpu_settle(struct stream *stream, struct thread *thread, bool is_last);
void oncpu_switch(struct stream *stream, struct thread *thread, bool out);
/* How much of the end of the thread's wait, which ends now, it spent on being switched in. */
uint64_t oncpu_switch_cost(const struct stream *stream, const struct thread *thread);
/* The weight of the thread's sample of the wall clock, which was taken now. */
uint64_t oncpu_weigh(struct stream *stream, struct thread *thread, uint64_t period);

/* coroutines.c */
/* Notes that the thread runs the call's coroutine, and returns that. */
struct coroutine *coroutines_enter(struct stream *stream, struct thread *thread,
                                   const struct probed_call *call);
/* Notes from a sample's registers which coroutine the thread runs. */
void coroutines_follow(struct stream *stream, struct thread *thread,
                       const struct unwind_sample *user);
/* All the time so far in which it did not run. */
uint64_t coroutine_waited(const struct stream *stream, const struct coroutine *coroutine);
/* Frees it. The last of the stream's coroutines takes its place. */
void coroutines_remove(struct stream *stream, struct coroutine *coroutine);

/* spans.c */
void marks_convert(struct stream *stream, const struct timed_event *event);
/* Notes which of the thread's probed calls its sample is in. */
void marks_check_calls(struct stream *stream, struct thread *thread,
                       const struct timed_sample *sample);
/* Scripts mark spans by giving their thread a name that starts with @. False for any other name. */
bool marks_from_name(struct stream *stream, struct thread *thread, const char *text, uint64_t time);
/* A task has asked that the recording pause or resume. */
void marks_note_request(struct stream *stream, bool pauses, uint64_t time);
/* Call it when the sources have paused or resumed. */
void marks_follow_pause(struct stream *stream);
/* Puts a new process in the span that its creator is in. */
void marks_inherit(struct stream *stream, const struct timed_event *fork);
/* Puts as unfinished the open spans of threads that have ended, or of all threads. */
void marks_abandon(struct stream *stream, bool all);
/* Puts the spans that are still open, so that the part names every span that it refers to. */
void marks_end_part(struct stream *stream);
/* The id of the thread's innermost span, or else of an open one that its process was forked in. */
uint64_t marks_innermost_span(const struct stream *stream, const struct thread *thread);
