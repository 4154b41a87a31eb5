/* The inside of the tracer, shared by the files that make it up.
 *
 * Each traced thread is sent a signal whenever it has used a period of CPU time. The signal stops
 * it, and the tracer takes a sample and lets it go on without the signal. Such a signal comes on
 * the way back to user mode, so it cuts no system call short and favours no code.
 *
 * The tracer has one of two roles. As the timer source it follows the whole target, and each thread
 * has a POSIX timer. Beside the perf source it follows only interpreters, each of whose threads has
 * a perf clock, and its samples stand in for that source's. */
#pragma once

#include "libsample/base/clock.h"
#include "libsample/base/intern.h"
#include "libsample/proc/memory.h"
#include "record/source/source.h"
#include "record/source/tracer/cpu/registers.h"

#include <sys/ptrace.h>

/* What a program's files say about it. */
enum trait {
    TRAIT_BLOCKS_SIGNALS = 1, /* it may block, or wait for, all of them */
    TRAIT_TRACES = 2,         /* it is a debugger, or the like */
    TRAIT_CHECKS_LEAKS = 4,   /* LeakSanitizer traces the program as it exits */
    TRAIT_CAPABLE = 8,        /* its file gives it capabilities */
};

struct mapped_range {
    uint64_t start, end, offset, inode;
};

struct traced_process {
    pid_t pid;
    uint32_t threads;
    unsigned traits;
    VEC(struct mapped_range) code;        /* in order of address */
    struct mapped_range stack;            /* of its first thread */
    uint64_t began;                       /* the time of its exec, or 0 */
    uint64_t mappings_read, mappings_due; /* how often, and when next */
    bool generates_code;
    uint64_t library_kb; /* as last seen before they were due */
    bool swaps_code;     /* it has put one file where another was */
    bool has_interpreter;
    uint64_t space; /* see walk_space; 0 until a sample needs it */

    uint64_t gate;       /* code that leads straight to a system call; or 0 */
    bool gate_returns;   /* that call is rt_sigreturn */
    bool ignores_for_us; /* we have had it ignore our signal */
    bool keeps_signal;   /* we have tried that, and may not */
    bool is_new;         /* since its exec, no thread has done chores */
    VEC(int) spent_timers;
    pid_vec unarmed; /* threads whose timers any other of its threads may make */
};

enum chore_kind {
    CHORE_IGNORE_SIGNAL,
    CHORE_RESTORE_SIGNAL,
    CHORE_DELETE_TIMER,
    CHORE_CREATE_TIMER,
    CHORE_START_TIMER,
};

/* A system call that a thread makes for us. */
struct chore {
    enum chore_kind kind;
    int about; /* the timer to delete, or the thread whose timer it is */
};

typedef VEC(struct chore) chore_vec;

enum tracee_phase {
    PHASE_RUNNING,
    PHASE_HELD_COMMAND, /* our own child, before its exec */
    PHASE_NEWBORN,
    PHASE_VFORKED, /* it gets no timer before its exec */
    PHASE_IN_EXEC,
};

/* The system call in which a round last found a thread asleep. */
struct known_sleep {
    struct proc_syscall call;
    uint64_t since;  /* it began no later; 0 if none is known */
    uint64_t blocks; /* how often the thread had blocked, other than for us */
    bool was_redone;
};

enum {
    LOCKSTEP_SAMPLES = 32
};

/* The ticks of a thread's latest samples, counted from the first of those. */
struct lockstep {
    uint64_t began, blocks;
    uint32_t count, ticks[LOCKSTEP_SAMPLES];
};

struct tracee {
    struct task_id task;
    uint32_t inner_tid;
    struct traced_process *process;
    pid_t creator;
    bool holds_creator; /* that stays stopped until this thread has made its calls for us */
    char name[64];

    enum tracee_phase phase;
    bool is_wanted;       /* we interrupt it, as we have something to do at its next stop */
    bool is_leaving;      /* we let go of it at that stop */
    bool is_sandboxed;    /* it has a seccomp filter that we lack, and makes no calls for us */
    uint64_t waits_until; /* it stays stopped until others have been let go, or this time */
    struct loan *loan;    /* each of these three is NULL unless it is under way */
    struct redo *redo;
    struct second_exec *second_exec;
    struct known_sleep sleep;
    bool has_run, has_ended; /* as the rounds have found */

    int timer, clock; /* its POSIX timer's id, or our descriptor of its perf clock; or -1 */
    int signal;       /* that either sends */
    uint64_t period, wanted_period;
    uint64_t samples, last_sampled;
    bool is_sampled_early; /* ahead of its signal, which is still pending */
    uint64_t usual_hold;   /* at a sample, in ns */
    struct lockstep lockstep;

    uint64_t stops, held; /* how often we have held it, and for how long */
    uint64_t stopped_at;
    uint64_t ran_before; /* its CPU time when we began to trace it */
};

struct known_file {
    unsigned traits;
    bool is_examined, is_searched;
    uint64_t gate; /* the offset of its code that returns from a signal; or 0 */
};

/* A first stop that has come before the news of the birth. */
struct early_stop {
    pid_t tid;
    int status;
    uint64_t time;
};

typedef VEC(struct task_id) task_vec;

struct tracer {
    struct source source;
    struct source_set *sources;
    bool stands_in; /* its role */
    uint64_t period, tick;
    bool keeps_period;         /* the user chose it */
    bool has_user, has_kernel; /* the modes that are sampled */
    bool signals_cut_calls;    /* this kernel's CPU timers can interrupt a system call */
    uint64_t replaced_period;  /* roughly that of the samples that stand-ins replace */
    char *requested_event;
    struct proc_status own;
    bool is_privileged; /* being traced by us costs a set-uid program nothing */
    int magic;          /* in the signals of our timers */

    struct worker worker;
    int children; /* a signalfd for SIGCHLD */
    _Atomic uint64_t watermark;
    atomic_bool is_enabled;

    pthread_mutex_t request_lock; /* guards: */
    task_vec requested;           /* by note_interpreter */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    pid_t thread; /* the tracer's own, once it has begun */
    struct error failure;
    uint64_t ends_from; /* when it was told to stop; or 0 */
    bool is_letting_go, is_hurried, is_done;

    VEC(struct tracee *) tracees;
    struct map by_tid;
    VEC(struct early_stop) early_stops;
    size_t next_in_round;
    uint64_t next_round, busy_since;
    pid_t newest_pids[2]; /* on the machine, at the last two rounds */
    size_t clocks, clocks_most;
    struct interner files; /* that have been looked into */
    VEC(struct known_file) known_files;
    struct interner excuses; /* that the user has been given */
    bool has_seen_mark, has_seen_lockstep;
    uint8_t *stack;
    uint64_t cpu_of_ended, cpu_at_switch, cpu_measured;
};

static inline uint64_t signal_bit(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

/* How often the thread has blocked of its own accord. The kernel counts our stops too. */
static inline uint64_t own_blocks(const struct tracee *tracee, const struct proc_status *status)
{
    return status->times_blocked - tracee->stops;
}

/* plan.c */
/* Each sets the period. The first refuses what timers cannot do, and declares the events. */
MUST_CHECK bool plan_timers(struct tracer *tracer, struct error *error);
bool plan_stand_ins(struct tracer *tracer);

/* stops.c */
/* Attends to every stop and exit that is there. */
void stops_serve(struct tracer *tracer);
void stops_take(struct tracer *tracer, struct tracee *tracee, int status);
/* Does what is due at a stop that is ours alone. Then resumes the thread, or lets go of it. */
void stops_attend(struct tracer *tracer, struct tracee *tracee);
/* Asks a thread that is not stopped for such a stop. */
void stops_want(struct tracee *tracee);

/* tracees.c */
struct tracee *tracees_find(const struct tracer *tracer, pid_t tid);
/* Traces a thread that exists already. Fails with errno set, which is 0 if it is traced already or
 * is better left alone. */
bool tracees_seize(struct tracer *tracer, struct task_id task);
/* Returns the new thread, or NULL if it is gone. `creator` may be NULL. */
struct tracee *tracees_add_child(struct tracer *tracer, struct tracee *creator, pid_t tid);
/* Returns the thread that has called exec, which may have taken over the id of `leader`. */
struct tracee *tracees_take_over(struct tracer *tracer, struct tracee *leader);
void tracees_exec(struct tracer *tracer, struct tracee *tracee);
/* Forgets a thread that has exited, or that we have let go of. */
void tracees_remove(struct tracer *tracer, struct tracee *tracee);
/* Tells the user, once, that a program is not sampled because it does `what`. */
void tracees_excuse(struct tracer *tracer, const struct tracee *tracee, const char *what);
/* Says so, and lets go of the thread's whole process. */
void tracees_release(struct tracer *tracer, const struct tracee *one, const char *what);
/* Does that if its traits ask for it. */
void tracees_heed_traits(struct tracer *tracer, struct tracee *tracee);
/* The CPU time that all threads have used while they were traced. */
uint64_t tracees_cpu_time(const struct tracer *tracer);
/* Stamps an event of the thread with the present time, and posts it. */
void tracees_post(struct tracer *tracer, const struct tracee *tracee, struct timed_event event);

/* debuggers.c */
/* At a debugger's exec: lets go of the processes that it names, and holds it meanwhile. */
void debuggers_make_way(struct tracer *tracer, struct tracee *debugger, const char *line);
/* Is part of each round. */
void debuggers_attend(struct tracer *tracer);

/* rounds.c */
/* Looks at the next few threads in /proc. */
void rounds_make(struct tracer *tracer);
/* Reads a thread's status, and notes its name and its sleep. False if it is gone. */
bool rounds_examine(struct tracer *tracer, struct tracee *tracee, struct proc_status *status);
/* Has the thread that it disturbs least stop to do the process's chores. False if none may. */
bool rounds_ask_any(struct tracer *tracer, const struct traced_process *process);

/* mappings.c */
/* Reads the mappings, and tells the stream of those that are new at this time. False if we may not
 * read them. */
bool mappings_read(struct tracer *tracer, struct tracee *tracee, uint64_t time);
/* Whether it is time to read them again. */
bool mappings_are_stale(const struct tracer *tracer, struct tracee *tracee);
bool mappings_have_code(const struct traced_process *process, uint64_t address);

/* programs.c */
unsigned programs_traits(struct tracer *tracer, const struct tracee *tracee,
                         const struct proc_mapping *mapping);
/* Sets the process's gate. */
void programs_find_gate(struct tracer *tracer, struct tracee *tracee, const struct proc_maps *maps);

/* privileged.c */
/* At the end of an exec: whether it has to be made again without us. If so, prepares for that. */
bool privileged_begin(struct tracer *tracer, struct tracee *tracee);
/* At each stop in a system call from then on. Returns true when it is time to let go. */
bool privileged_step(struct tracee *tracee);

/* timers.c */
/* Adds what a stopped thread has to do so that its process has the timers that it should. */
void timers_plan(struct tracer *tracer, struct tracee *tracee, chore_vec *chores);
/* Whether the thread may still make calls for us. If not, has us let go of it. */
bool timers_may_call(struct tracer *tracer, struct tracee *tracee);
/* The call for a chore, whose data it writes at `scratch`, in TIMERS_SCRATCH bytes. */
struct system_call timers_call(struct tracer *tracer, struct tracee *worker, struct chore chore,
                               uint64_t scratch);
void timers_take_result(struct tracer *tracer, struct tracee *worker, struct chore chore,
                        uint64_t scratch, int64_t result);
int timers_harmless_signal(const struct proc_status *status);
uint64_t timers_first_period(const struct tracer *tracer, const struct tracee *tracee);
/* Closes the thread's clock, or leaves its timer to be deleted. */
void timers_release(struct tracer *tracer, struct tracee *tracee);
/* Whether the signal is ours. If it is also current, sets the CPU time that it stands for. */
bool timers_own(struct tracer *tracer, struct tracee *tracee, int signal, uint64_t *weight);
/* At another signal's stop: the CPU time that ours stands for, if that is pending too; or 0. */
uint64_t timers_pending(const struct tracer *tracer, struct tracee *tracee);

enum {
    TIMERS_SCRATCH = 80
};

/* clocks.c */
/* Gives a thread its perf clock, or else changes the signal of that. It needs no stop. */
void clocks_open(struct tracer *tracer, struct tracee *tracee, const struct proc_status *status);
void clocks_close(struct tracer *tracer, struct tracee *tracee);
/* As timers_own. */
bool clocks_own(struct tracee *tracee, const siginfo_t *info, uint64_t *weight);
/* How many of the perf source's samples the thread's next stand-in may replace. */
uint32_t clocks_replace(const struct tracer *tracer, const struct tracee *tracee);

/* loan.c */
/* Has a stopped thread make the calls, once it is resumed. Takes the chores over. */
void loan_begin(struct tracee *tracee, chore_vec chores);
/* At each stop in a system call from then on. Returns true when the thread is itself again. */
bool loan_step(struct tracer *tracer, struct tracee *tracee);
void loan_free(struct tracee *tracee);

/* redo.c */
enum disturbance {
    DISTURBS_NOTHING,
    DISTURBS_TIMEOUT,
    DISTURBS_TRANSFER,
};

/* What it would cost to interrupt a thread that sleeps in this call. */
enum disturbance redo_cost(int64_t number);
/* If a call was cut short only because the thread is traced, has it go on with that call. `signal`
 * is the one that stopped the thread, or 0 for a stop of our own. */
void redo_consider(struct tracer *tracer, struct tracee *tracee, int signal);
/* At each stop in a system call from then on. */
void redo_step(struct tracer *tracer, struct tracee *tracee);
/* At any other stop but that of a timer. */
void redo_cancel(struct tracee *tracee);
/* Whether it is time to interrupt the call, and so to end it as its timeout would. Takes NULL. */
bool redo_is_overdue(const struct redo *redo);
/* What it would cost to let go of the thread now. */
enum disturbance redo_holds(const struct tracee *tracee);

/* lockstep.c */
/* Takes note of a sample, and warns once if the thread keeps step with the ticks. */
void lockstep_check(struct tracer *tracer, struct tracee *tracee);

/* sample.c */
enum {
    DEEPEST_COPY = 256 << 10
};

struct held_sample {
    struct timed_event event;
    uint64_t registers[REGISTER_WORDS], chain[127];
    bool has_mappings;
};

/* Takes what must be taken while the thread is held. False if there is nothing to put. */
bool sample_take(struct tracer *tracer, struct tracee *tracee, uint64_t weight,
                 struct held_sample *sample);
/* Does the rest. */
void sample_put(struct tracer *tracer, pid_t tid, struct held_sample *sample);
/* With --wall, posts the totals of a thread that is stopped or has exited. */
void sample_totals(struct tracer *tracer, struct tracee *tracee, bool is_last);
