/* The steps of a diagnosis, shared by the files of this folder. Time is cut into shares, each with
 * a cause and a site. Shares that one change would mend form a group, and large groups are the
 * findings. */
#pragma once

#include "report/query/overheads.h"
#include "report/view/stages.h"
#include "report/view/why/why.h"

#include "libsample/base/clock.h"
#include "libsample/base/text.h"
#include "libsample/format/waits.h"

enum {
    LEAST_PERCENT = 5, /* of a finding, at its lower limit of confidence */
    NEARLY_ALL_PERCENT = 90,
};

#define LEAST_NS (10 * NS_PER_MS)

/* The values before CAUSE_KERNEL are those of enum overhead. */
enum cause {
    CAUSE_CODE = OVERHEAD_NONE,
    CAUSE_ALLOCATOR = OVERHEAD_ALLOCATOR,
    CAUSE_COLLECTOR = OVERHEAD_COLLECTOR,
    CAUSE_COMPILER = OVERHEAD_COMPILER,
    CAUSE_EXCEPTIONS = OVERHEAD_EXCEPTIONS,
    CAUSE_IMPORTS = OVERHEAD_IMPORTS,
    CAUSE_LOADER = OVERHEAD_LOADER,
    CAUSE_FAULTS = OVERHEAD_FAULTS,
    CAUSE_SPINNING = OVERHEAD_SPINNING,
    CAUSE_PROFILER = OVERHEAD_PROFILER,
    CAUSE_KERNEL = OVERHEAD_KINDS,
    CAUSE_TINY_IO,
    CAUSE_SERIAL,
    CAUSE_STAGE,
    CAUSE_SPAWNING,
    CAUSE_WAIT, /* plus an enum wait_kind */
    CAUSES = CAUSE_WAIT + WAIT_KINDS
};

/* What the user would change: a function of theirs, a step, or all the small steps of a program. */
struct site {
    uint32_t function; /* NO_ID unless it is a function */
    uint32_t process;  /* one that it is in */
    bool is_program;
    uint64_t weights[CAUSES];
    uint64_t alone; /* of its running time */
};

/* A cell of the selection that is explained. */
struct share {
    const struct profile_cell *cell; /* NULL for kernel time that has no samples */
    /* The user's line; and the line of the function that it counts for, which that may be inlined
     * in or called from. Both are NULL if they are not known. */
    const struct profile_frame *frame, *host;
    const struct profile_frame
        *starter; /* the user's line, in another process, that waits for it */
    struct profile_call call;
    uint32_t process, thread, site;
    enum cause cause;
    /* Time in which others queued behind a lock's holder has two shares: one of the lock, and this
     * echo with the holder's own cause and line. It is the number of the first plus one, or 0. */
    uint32_t echo_of;
    bool in_kernel;
    bool inferred; /* it has no callers, and takes after its thread's other shares */
    struct amount amount;
    uint64_t waits;            /* how many it stands for */
    uint64_t timed_out, alone; /* parts of its weight; in the second, no other thread worked */
};

struct share_group {
    enum cause cause;
    uint32_t site; /* NO_ID if it is of many; with CAUSE_STAGE, the stage that is the bottleneck */
    VEC(const struct share *) shares;
    uint64_t weight;
};

typedef VEC(struct share_group) share_group_vec;

struct diagnosis {
    struct why *why;
    const struct query *asked;
    const struct profile *profile;
    /* The stacks of these two hold only the user's frames, and those of waits end in the waiter. */
    struct selection path; /* or, if the recording has no waits, all the samples of its event */
    struct selection wall; /* it is empty unless `has_path` */
    bool has_path, is_filtered;
    uint64_t whole; /* the weight that percentages are of */
    uint64_t busy;  /* what a finding must be a large part of: for a server, less than `whole` */
    double ns_per_weight; /* 0 if unknown */
    double cpus;          /* how many the target may use; 0 if unknown */
    bool is_confined;     /* that is fewer than the machine has */
    struct short_names names;
    struct map step_names; /* process -> one of the strings of `why` */

    VEC(struct share) shares; /* those of the path's cells come first, in their order */
    VEC(struct site) sites;
    bool has_steps;       /* no one process has nearly all the time */
    size_t brief_threads; /* how many, if CAUSE_SPAWNING is of threads and not of processes */
    stage_vec stages;
    double most_at_once; /* threads that worked side by side; 0 if they never did for long */
    bool is_crowded;     /* its threads queued for the CPUs behind each other */
    uint64_t wake_ups;   /* how many, if its waiting for a CPU is only their delay; else 0 */
    bool ready_apart;    /* the waiting for a CPU is too long to count as part of the work */
    bool serves;         /* it waits for requests, and that is no fault */
};

struct ranked {
    const void *item; /* the first that came with the key */
    uint64_t key, weight;
};

/* Sums weights by key, to find the heaviest. All zeros is empty. */
struct ranking {
    struct map by_key;
    VEC(struct ranked) all;
};

void ranking_add(struct ranking *ranking, uint64_t key, const void *item, uint64_t weight);
/* Sorts `all`, and returns the first of it, which is zeros if there is none. Nothing more may be
 * added. */
struct ranked ranking_finish(struct ranking *ranking);
void ranking_free(struct ranking *ranking);

/* Whether every run was ended from outside, and not by its command finishing. */
bool was_stopped(const struct selection *selection);

/* These are in the order in which they are taken. */
void shares_find(struct diagnosis *diagnosis); /* it takes the next two */
void queues_blame(struct diagnosis *diagnosis);
void shares_infer(struct diagnosis *diagnosis);
void overlap_measure(struct diagnosis *diagnosis);
/* If the program hangs, adds where its threads are stuck. */
bool server_add_stuck(struct diagnosis *diagnosis);
void server_add_stalls(struct diagnosis *diagnosis);
void sites_find(struct diagnosis *diagnosis);
/* A part of sites_find. `in_function` says of each share whether its site is to be a function. */
void spawning_mark(struct diagnosis *diagnosis, const bool *in_function);
share_group_vec groups_of_shares(struct diagnosis *diagnosis);
struct finding finding_of_group(struct diagnosis *diagnosis, const struct share_group *group);
const char *next_command(struct diagnosis *diagnosis, const struct finding *finding);
void memory_diagnose(struct diagnosis *diagnosis);
void verdict_add(struct diagnosis *diagnosis);

/* Puts what a thread did, in the share with this number, down to the wait of those that queued
 * behind it. `queued` is a cell of the wall. It may move the shares. */
void charge_to_waiter(struct diagnosis *diagnosis, uint32_t id, const struct profile_cell *queued);
/* Whether so many threads started under CPU timers that setting those up took much of the run. */
bool spawning_was_slowed(const struct diagnosis *diagnosis);
/* The largest finding that is the allocator or page faults, or NULL. */
const struct finding *allocating_finding(const struct why *why);
/* NULL if there is none. */
const struct share *heaviest_share(const struct diagnosis *diagnosis);
/* Whether this much is large enough for a finding, and rests on enough samples. Measured time has
 * no samples. */
bool is_significant(const struct diagnosis *diagnosis, uint64_t measured, struct amount sampled);
/* A finding of this weight at this line, which may be NULL. It has no words yet. */
struct finding finding_at(const struct diagnosis *diagnosis, const struct profile_frame *frame,
                          uint64_t weight);
/* "parse (lex.c:12)"; the step if the frame is NULL or has no name. */
const char *place_words(struct diagnosis *diagnosis, const struct profile_frame *frame,
                        uint32_t process);
/* "fdatasync on a.db"; "" if the call is not known. */
const char *call_words(struct diagnosis *diagnosis, struct profile_call call);
/* The innermost functions of a stack: "flush < commit < main". */
const char *stack_words(struct diagnosis *diagnosis, const struct selection *selection,
                        uint32_t stack);
/* The same for a share of a program whose own code has no names, by its libraries' functions. Sets
 * `innermost` to the first of those, or to NULL. */
const char *library_words(struct diagnosis *diagnosis, const struct share *share,
                          const struct profile_frame **innermost);
/* "on a lock" */
const char *wait_words(enum wait_kind kind);
const char *function_words(struct diagnosis *diagnosis, uint32_t function);
const char *step_words(struct diagnosis *diagnosis, uint32_t process);
/* What a group's shares and the run's totals show of its cause. */
const char *evidence_of_group(struct diagnosis *diagnosis, const struct share_group *group,
                              const struct share *typical);

#define why_printf(diagnosis, ...) intern_printf(&(diagnosis)->why->strings, __VA_ARGS__)

static inline const struct profile_context *context_of(const struct selection *wall,
                                                       const struct timed *entry)
{
    return &wall->contexts.at[wall->cells.at[entry->sum].context];
}

static inline bool cause_is_wait(enum cause cause)
{
    return cause >= CAUSE_WAIT;
}

static inline bool cause_is_ready(enum cause cause)
{
    return cause_is_wait(cause) && wait_is_ready((enum wait_kind)(cause - CAUSE_WAIT));
}

static inline bool waits_for_requests(enum cause cause, struct profile_call call)
{
    return cause == CAUSE_WAIT + WAIT_POLL || cause == CAUSE_WAIT + WAIT_IDLE ||
           (cause == CAUSE_WAIT + WAIT_IO && starts_with(call.name, "accept"));
}

/* Whether a language's runtime ran with none of the user's code on the stack. */
static inline bool is_of_runtime(const struct diagnosis *diagnosis, const struct share *share)
{
    return share->cell &&
           diagnosis->path.stacks.at[share->cell->stack].frame == diagnosis->profile->runtime_frame;
}

/* Markers such as [runtime], and code that is known only by its address, have none. */
static inline bool frame_has_name(const struct profile *profile, const struct profile_frame *frame)
{
    return frame && profile->functions.at[frame->function].named &&
           *profile->functions.at[frame->function].name != '[';
}
