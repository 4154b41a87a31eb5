/* Timed events in, a recording's records out. The stream follows tasks and their mappings, unwinds
 * stacks and resolves addresses to frames. Live recording and perf.data both pass through here.
 *
 * The caller puts RUN, META, EVENT and END into the sink itself; the stream puts the rest. */
#pragma once

#include "libsample/format/record.h"

#include <sys/types.h>

struct catalog;
struct map;
struct merge;
struct process;
struct resolver;
struct stream;
struct timed_event;

struct stream_config {
    struct sink *sink;
    struct catalog *catalog; /* stays the caller's, and feeds the same sink */
    uint32_t machine;        /* ELF e_machine of the recorded system */
    bool live;               /* the tasks are on this machine now: /proc may be asked */
    uint64_t origin;         /* the kernel's time at the run's start; 0: that of the first record */
    uint32_t kernel_depth;   /* the kernel's limit on call chains, or 0 if unknown */
    uint32_t off_cpu_event;  /* the row of the off-cpu event, or NO_ID */
    bool own_tasks;          /* events follow tasks: all of them matter, and one may have two */
    struct merge *merge;     /* where the events come from; stays the caller's */
    struct sample_hook *hook; /* or NULL; stays the caller's */
    bool starts_paused;
    bool starts_late; /* that first pause was asked for, and is not just the time to set up */
    bool is_traced;   /* the events are a tracer's, which says itself what it could not follow */
    /* Called, unless NULL, when a task asks through its name that recording pause or resume. */
    void (*request_pause)(bool paused);
    bool data_addresses; /* samples have them, so mappings of data are followed */
    /* Whether the samples of the event in row `wall_clock` are to add up to each thread's time on a
     * CPU. It must be a clock, and switches must be recorded. */
    bool has_wall_clock;
    uint32_t wall_clock;
    uint64_t kernel_period; /* that clock's period if it leaves the kernel out; or 0 */
    bool looks_at_waits;    /* some waits get a stack from a look, and lend it to the others */
    bool has_wakers;        /* each wake-up by a recorded thread has an event */
    bool counts_cycles;     /* the weights of the first event are not in ns */
};

/* Running totals, over all parts. */
struct stream_totals {
    uint64_t samples;
    uint64_t first_weight; /* of the first event, less the idle task's */
    uint64_t first_idle_weight;
    uint64_t peak_heap,
        peak_rss; /* the sampled heap, and anonymous RSS, of all processes at once */
    uint64_t cuts[CUT_KINDS];
    uint64_t tallies[TALLY_KINDS];
};

enum amendment {
    AMEND_NEEDLESS, /* none of the frames is an interpreter's, as would hold for the same again */
    AMEND_DONE,
    AMEND_MISSING, /* an interpreter's frames belong among them, and could not be had */
};

/* Lets a source add an interpreter's frames to samples. Embed one, and use CONTAINER_OF. */
struct sample_hook {
    /* May change the frames that the resolver has just listed. */
    enum amendment (*amend)(struct sample_hook *hook, struct resolver *resolver,
                            const struct timed_event *event);
    /* A second chance for a wait's stack that had AMEND_MISSING. The resolver lists that stack
     * again, and the event is a later look at the thread. Returns whether it is now complete. */
    bool (*amend_wait)(struct sample_hook *hook, struct resolver *resolver,
                       const struct timed_event *look);
    /* The last chance to put warnings about the part's samples. Frame rows and the catalog's
     * handles change after it. */
    void (*end_part)(struct sample_hook *hook, uint64_t samples, struct sink *sink);
};

struct stream *stream_new(const struct stream_config *config);
void stream_free(struct stream *stream);

/* Learns of a thread that existed before the first event. */
void stream_adopt_thread(struct stream *stream, uint32_t pid, uint32_t tid, const char *name,
                         bool blocked);
/* Reads a running process's threads, mappings and command line from /proc. Sleeping threads whose
 * tids are in `followed` start out as blocked. Returns false if we may not read its mappings. */
bool stream_adopt_process(struct stream *stream, pid_t pid, const struct map *followed);
/* The command line of the process's next exec, which may be over before we could look. Where all
 * tasks are recorded, only that program and its descendants may make marks. */
void stream_expect_command(struct stream *stream, uint32_t pid, const char *line);

/* Converts the events stamped up to `time`: no earlier one can still come. */
void stream_advance(struct stream *stream, uint64_t time);
/* The time that conversion has reached. */
uint64_t stream_time(const struct stream *stream);
/* How long events may wait to be converted, because a runtime's memory has to be read for them.
 * UINT64_MAX if there is no such limit. */
uint64_t stream_patience(const struct stream *stream);
/* Puts the symbols that were hit, and the tallies that grew, since the last call. */
void stream_flush(struct stream *stream);
/* The last flush of a part. */
void stream_end_part(struct stream *stream);
/* Converts all that is held, and ends the last part. Returns the last record's time since the
 * origin. */
uint64_t stream_finish(struct stream *stream);

/* Whether the part's tables are so large that it is time to start another. */
bool stream_is_full(const struct stream *stream);
/* Forgets what was defined. Call it after stream_end_part, when the sink starts another part. */
void stream_restart(struct stream *stream);

/* Adds to a tally, for the next flush to put. */
void stream_tally(struct stream *stream, enum tally_kind kind, uint64_t amount);
/* The kernel's own count of what its rings have dropped so far. It announces a loss only ahead of
 * a later record, so the last one may show only here. None is counted twice. */
void stream_lost_at_least(struct stream *stream, uint64_t records);
const struct stream_totals *stream_totals(const struct stream *stream);
