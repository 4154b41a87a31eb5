/* Processes and threads as they fork, exec, map and exit, and their rows in the recording. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/base/intern.h"
#include "libsample/catalog/catalog.h"
#include "libsample/stream/calls.h"
#include "libsample/stream/source.h"
#include "libsample/stream/space.h"

enum {
    TASK_NAME_SIZE = 64
};

/* Stands for the ids of all tasks outside our PID namespace. The recording shows it as 0. */
#define OUTSIDE_ID (NO_ID - 1)

/* One program in one process. */
struct process {
    uint32_t pid;
    uint32_t row; /* or NO_ID */
    uint32_t exe; /* the catalog's handle, or NO_ID */
    uint32_t living_threads;
    struct outer_span {
        uint64_t id;
        uint32_t tid;
        uint64_t coroutine; /* its key, or 0 */
    } outer_span;           /* in which it was forked, and whose that is */
    uint32_t parent;        /* a pid, or 0 */
    uint64_t began, ended;
    uint64_t start;          /* as `began`, but including the time from a fork to its exec */
    VEC(uint32_t) open_rows; /* those that have no EXIT yet */
    char name[TASK_NAME_SIZE];
    struct map row_by_name;      /* the rows of its earlier names */
    struct space space;          /* of code */
    struct space binaries, data; /* only for data addresses: see regions.c */
    char *command;
    uint32_t input, output;         /* as in struct record_command; a fork's are not known */
    const struct process *ancestor; /* the one that ran exec, until its command line is read */
    struct holder *holder;          /* its sampled memory, or NULL; see ledger.h */
    bool command_put;
    bool ran_exec;
    bool of_command; /* it is the command that the recorder started, or descends from it */
    bool in_exec;    /* its executable has yet to be mapped */
    bool loading;    /* every sample since its exec was in the kernel's ELF loader */
    bool over;
    bool unlisted; /* gets a row only if it has samples */
};

/* A frame in a stack that was interned. */
struct stack_step {
    uint32_t frame, stack;
};

typedef VEC(struct stack_step) step_vec;
typedef VEC(struct catalog_place) place_vec;

/* Classes of length. The second is the first that is always read from /proc in time. */
enum {
    LIKE_WAITS = 18,
    LONG_WAITS = 14
};

/* What a wait lends to others of about its length. */
struct like_wait {
    uint32_t stack;    /* the row plus 1, or 0 */
    uint8_t kind, cut; /* enum wait_kind and enum stack_cut */
    uint32_t call;
    uint32_t timeout; /* its length in ns if it timed out, or 0 */
};

/* What polls have shown of a thread, and has yet to be put as waits. */
struct poll_account {
    uint64_t time, waited; /* at the last poll; `time` is 0 before the first */
    struct timed_poll last;
    int64_t blocked, waits;     /* ns, and how many waits they were */
    uint64_t waking, preempted; /* ns in the queue for a CPU, after a wait and otherwise */
    uint64_t held;              /* how much of those two can have been throttling */
    uint64_t seen_until;        /* the last time that it was known to be in the wait */
    uint64_t head_start; /* how long before that poll the wait that it saw is taken to have begun */
    bool is_closing;     /* the poll that is being taken is the thread's last */
};

struct open_span {
    uint64_t id, parent, key, began;
    uint64_t waited;                /* the thread's total when it began */
    size_t name;                    /* its offset in the thread's `span_names` */
    uint64_t depth, return_address; /* of a probed call; or 0 */
    bool seems_left;                /* the last sample did not have that call on its stack */
    bool by_name;                   /* it was marked through the thread's name, and has no key */
    bool may_loop;                  /* the next hit of its entry is no new call */
};

/* The open spans of a thread or of a coroutine. */
struct span_stack {
    VEC(struct open_span) open; /* outermost first */
    struct buffer names;
};

static inline void span_stack_free(struct span_stack *spans)
{
    vec_free(&spans->open);
    buffer_free(&spans->names);
}

struct thread {
    uint32_t tid;
    uint32_t row;         /* or NO_ID */
    uint32_t process_row; /* that `row` belongs to */
    struct map rows;      /* by process row and name */
    struct process *process;
    char name[TASK_NAME_SIZE];
    bool over, renamed;
    uint64_t began, ended; /* `began` is 0 if we did not see it start */
    uint64_t samples;
    struct map prefaulted; /* stack pages, by number */
    step_vec last_stack;   /* outermost first */
    struct map counters;   /* the one id that we accept for each CPU and event */
    uint64_t last_counter;
    uint32_t sampled_stack;   /* the row, plus 1, of its last sample's */
    uint32_t replaceable;     /* how many more of its samples give way to a stand-in */
    uint64_t stand_in_period; /* in ns; 0 if it has none */

    uint64_t running_since; /* 0 while it is not known to run */
    uint64_t ran, weighed;  /* its time on a CPU until then, and what its samples make of that */

    bool waiting;
    bool wait_continued; /* a piece of this wait has been put */
    enum wait_kind wait_kind;
    uint64_t wait_began, since; /* the wait has been put up to `since` */
    uint64_t waited;            /* in all */
    uint64_t waited_until;      /* the end of the last wait that was put */
    place_vec wait_stack;       /* leaf first */
    bool wait_lacks_frames;     /* the hook could not add an interpreter's frames to that stack */
    struct like_wait like_waits[2][LIKE_WAITS]; /* the last of each class; blocked, then runnable */
    struct poll_account polls;
    struct thread_call call;

    uint32_t global_tid;  /* in the initial PID namespace; 0 until a tracepoint has shown it */
    uint64_t woken_early; /* when it was last woken while it was not known to wait */

    struct map sites; /* the ledger's; it is kept while it has any, even after its exit */

    struct span_stack spans;
    struct map waits_owed; /* by the hash of a span's name: microseconds that had no room in one */
    struct coroutine *coroutine; /* the one with open spans that it was last seen to run; or NULL */
};

struct tasks {
    struct sink *sink;
    struct catalog *catalog;
    bool every_process; /* give a row even to those that have no sample */
    bool live;
    uint64_t origin;   /* the source's time at the run's start */
    bool in_namespace; /* some tasks are outside our PID namespace */
    struct interner names;
    VEC(struct process *) processes;
    VEC(struct thread *) threads;
    struct map process_by_pid, thread_by_tid;
    uint32_t process_rows, thread_rows;
    uint64_t space_versions;
    size_t threads_after_sweep;
    uint64_t commands_missed;
};

static inline uint64_t tasks_run_time(const struct tasks *tasks, uint64_t time)
{
    return time > tasks->origin ? time - tasks->origin : 0;
}

static inline bool tasks_has_row(const struct thread *thread)
{
    return thread->row != NO_ID && thread->process_row == thread->process->row;
}

/* Both return NULL for an unknown id. A task is kept a while after its exit, for late samples. */
struct process *tasks_find_process(const struct tasks *tasks, uint32_t pid);
struct thread *tasks_find_thread(const struct tasks *tasks, uint32_t tid);
/* Makes the process if need be. */
struct process *tasks_process(struct tasks *tasks, uint32_t pid);
/* Makes the thread, and its process, if need be. */
struct thread *tasks_thread(struct tasks *tasks, uint32_t pid, uint32_t tid);
/* The one thread that stands for all tasks outside our PID namespace. */
struct thread *tasks_outside(struct tasks *tasks);
/* The first call in a part puts the records that define it. */
uint32_t tasks_thread_row(struct tasks *tasks, struct thread *thread);

void tasks_fork(struct tasks *tasks, const struct timed_event *event);
void tasks_exit(struct tasks *tasks, const struct timed_event *event);
void tasks_exec(struct tasks *tasks, const struct timed_event *event);
void tasks_command(struct tasks *tasks, const struct timed_event *event);
/* Whether a name that the thread takes now would be the one that it was started for. */
bool tasks_is_starting(const struct thread *thread, uint64_t now);
void tasks_rename(struct tasks *tasks, struct thread *thread, const char *name, uint64_t now);
void tasks_map(struct tasks *tasks, const struct catalog_mapping *mapping);
void tasks_forget_mappings(struct process *process);

/* Puts command lines, and forgets the tasks that ended well before `now` (UINT64_MAX: all that
 * have ended). Pointers to those die. */
void tasks_sweep(struct tasks *tasks, uint64_t now);
bool tasks_need_sweep(const struct tasks *tasks);
/* Forgets rows, and tells the catalog which images are still mapped. */
void tasks_restart(struct tasks *tasks);
void tasks_free(struct tasks *tasks);
