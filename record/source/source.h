/* A source is something that a recording listens to. It declares its events when it is opened, and
 * yields timed events while the run lasts: through the queue, or through a feed of its own.
 * docs/architecture.md tells how to add one. */
#pragma once

#include "record/source/queue.h"
#include "record/target/target.h"
#include "record/target/worker.h"

struct merge;
struct sample_hook;
struct still_thread;

/* What the user asks to have recorded. */
struct source_options {
    string_vec spans; /* each --span */
    bool callgraph, off_cpu, wall, branches, data, memory;
    bool frame_pointers; /* --unwind=fp */
    bool by_cpu;         /* --separate-cpu */
    uint32_t stack_size;
    bool stack_size_given;
    uint64_t threads;     /* 0: as the machine needs */
    uint64_t buffer_size; /* 0: oprec chooses */
};

struct source_event {
    struct record_event record;
    bool is_clock;  /* its weights are CPU time */
    bool is_cycles; /* its weights are in proportion to CPU time */
};

/* What the sources say of a run before it starts. It goes into the recording's header. */
struct declaration {
    VEC(struct source_event) events; /* a sample names its event by the row here */
    uint32_t off_cpu_event;          /* or NO_ID */
    uint32_t wall_clock;   /* the row of the clock of --wall, if switches are recorded; or NO_ID */
    uint32_t kernel_depth; /* the limit on call chains, or 0 */
    const char *unwind;    /* "cfi", "fp", or NULL without stacks */
    bool has_wakers;
    char *fallback; /* in a few words, how the default event differs from cycles; or NULL */
    const char *fallback_detail;
    char *remark;        /* what oprec says once about the way of sampling, or NULL */
    char *kernel_denial; /* why the first event was denied kernel mode, or NULL */
    string_vec notices;  /* where the run is not what was asked for */
};

/* Totals since the run began. What is not known is 0. */
struct source_totals {
    struct cpu_time cpu;  /* used by the target while the sources were enabled */
    uint64_t clock_ns;    /* the same without the exits, which come after events have ended */
    double first_missed;  /* the share of that time in which the first event had no counter */
    uint64_t first_count; /* of the first event */
    uint64_t lost;        /* records, by the kernel's count */
    bool rings_filled;    /* if not, that count is only of ticks that a late timer skipped */
    uint64_t stack_copies;
    uint64_t tallies[TALLY_KINDS]; /* those from TALLY_PEAK_RSS to TALLY_WRITTEN_BYTES */
    uint32_t cpus_allowed;
    double cpu_quota; /* in CPUs */
};

/* One round of the converter, in which it asks each source how far it may go. */
struct pass {
    uint64_t now;
    uint64_t watermark; /* no source has an event still to give that is stamped up to this time */
    uint64_t patience;  /* events are to be converted at least this often, in ns */
    uint64_t wait;      /* ns until the source wants to be asked again, if that is sooner */
};

/* A source's own state is a struct that has this as a member. */
struct source {
    const struct source_ops *ops;
};

/* All but `close` may be NULL. */
struct source_ops {
    /* The main thread calls these. A source starts paused, unless timetable_starts_on_exec. */
    bool (*start)(struct source *source, struct error *error);
    /* Resumes or pauses. The same value can come several times over. */
    void (*enable)(struct source *source, bool enabled);
    /* Is called at least once a second, and soon after timetable_request_tick. */
    void (*tick)(struct source *source);
    /* Stops for good, and puts its last events. It can be called again, or without `start`. */
    void (*stop)(struct source *source);
    /* Fills in the totals that it knows. Sources are asked in the order of their list. */
    void (*read_totals)(struct source *source, struct source_totals *totals);
    void (*close)(struct source *source);

    /* The converter's threads call this, perhaps several at once. It may lower the pass's last
     * three members, and should be quick. */
    void (*collect)(struct source *source, struct pass *pass);
    /* The thread that converts calls this next, for the source to add its feeds. */
    void (*feed)(struct source *source, struct merge *merge, uint64_t converted_until);

    /* Other sources call these, from their own threads, ahead of the events' turn. */
    /* A thread has been switched out or in. */
    void (*note_switch)(struct source *source, struct task_id task, bool blocks);
    /* A thread has blocked, and the sample of that lacks only its system call. */
    void (*note_call)(struct source *source, struct task_id task);
    /* A thread has made a new process. */
    void (*note_fork)(struct source *source, pid_t pid, struct task_id creator);
    /* A process has mapped the code of a file. */
    void (*note_code)(struct source *source, pid_t pid, const char *path);
    /* A process has an interpreter that must be read while its threads are held. With a `tid`,
     * that thread has had a sample that was not. */
    void (*note_interpreter)(struct source *source, struct task_id task);
    /* A thread is asleep or held, and its sample is about to be put. */
    void (*note_still)(struct source *source, const struct still_thread *thread);
    /* The same for a sleeping thread, once it is known not to have woken meanwhile. A source that
     * holds the thread at times takes those holds out of the poll's blocks. */
    void (*note_look)(struct source *source, const struct timed_event *look,
                      struct timed_poll *poll);
    /* A thread has walked its own interpreter for its allocation of this time, and sent one of the
     * walk's messages. The bytes may change at any time. */
    void (*note_walk)(struct source *source, uint32_t tid, uint64_t time, struct bytes message);
};

/* The sources of one run, and what they share. */
struct source_set {
    const struct source_options *options;
    struct target *target;
    VEC(struct source *) all;
    struct declaration declared;
    struct queue queue;
    struct worker converter; /* a source may have it watch descriptors */
    size_t helpers;          /* how many of its threads stand by while one converts */

    /* A source sets these when it is opened. */
    struct sample_hook *hook;    /* or NULL */
    int bpf_program;             /* to run at each sample, or 0 */
    int own_library;             /* a descriptor of what the command is made to load, or 0 */
    bool reads_interpreters;     /* should any turn up */
    bool has_stand_ins;          /* for the first event's samples of those interpreters */
    bool waits_have_stacks;      /* a sample is taken as each wait begins */
    atomic_bool waits_need_look; /* that sample lacks the wait's kind, or an interpreter's frames */
};

/* Returns NULL on failure. */
typedef struct source *source_open_function(struct source_set *sources, struct error *error);
/* The CPU time that the target uses, which is what the samples should add up to. */
source_open_function cpu_time_source_open;
/* The target's peak memory, faults, reads and writes, and the kernel's part of its CPU time. */
source_open_function usage_source_open;
/* What holds the target back: the CPUs that it may use, its cgroup's quota, and a hypervisor. */
source_open_function limits_source_open;
/* The kernel's samples, and its records of tasks and mappings. */
source_open_function perf_source_open;
/* In place of that: samples by CPU timers, and the tasks and mappings that a tracer sees. */
source_open_function timer_source_open;
/* Beside the perf source: the samples of interpreters' threads, where BPF cannot read them. */
source_open_function stand_in_source_open;
/* The spans that programs mark through <oprec.h>, and the calls of --span. */
source_open_function span_source_open;
/* Interpreters' frames, which are read at the instant of the other sources' samples. */
source_open_function instant_source_open;
/* With --memory: the blocks that a library in the command's processes samples. */
source_open_function heap_source_open;
/* With --off-cpu: the calls of sleeping threads, and their stacks where the kernel gave none. */
source_open_function sleeper_source_open;
/* With --memory: each process's anonymous RSS, and samples of its pages where perf is allowed. */
source_open_function resident_source_open;

/* Declares the event whose samples are waits. */
void declare_off_cpu(struct declaration *declared);

/* Opens the sources of a list that ends in NULL. Close them whether or not this succeeds. */
MUST_CHECK bool sources_open(struct source_set *sources, const struct source_options *options,
                             struct target *target, source_open_function *const *list,
                             struct error *error);
MUST_CHECK bool sources_start(struct source_set *sources, struct error *error);
void sources_close(struct source_set *sources);

/* Calls an operation of each source that has it. */
#define SOURCES_CALL(sources, operation, ...)                                                      \
    ({                                                                                             \
        vec_each (each_source, &(sources)->all)                                                    \
            if ((*each_source)->ops->operation)                                                    \
                (*each_source)->ops->operation(*each_source, ##__VA_ARGS__);                       \
    })
