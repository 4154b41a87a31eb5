/* The source of the calls and stacks that the kernel does not give. About once a millisecond it
 * polls the threads that have blocked of late, and looks at those that it finds in a new wait. It
 * reads /proc and the thread's memory, and never stops the thread. Where there are no records of
 * switches, its polls are also what the stream makes the waits from. */
#include "libsample/base/clock.h"
#include "libsample/base/file.h"
#include "libsample/base/privilege.h"
#include "libsample/proc/memory.h"
#include "libsample/proc/targets.h"
#include "libsample/runtime/instant/interpreter.h"
#include "record/source/source.h"
#include "record/target/timetable.h"

#include <errno.h>
#include <sys/param.h>

#define USUAL_REST NS_PER_MS
#define LONGEST_REST (50 * NS_PER_MS)
#define LONGEST_CALLS_REST (500 * NS_PER_MS)
#define PAUSED_REST (10 * NS_PER_MS)
/* A thread that has not blocked for this long is left until a switch brings it back. */
#define QUIET (20 * NS_PER_MS)
/* Without switches, it is polled less and less often, down to these. */
#define SLOWEST_ASLEEP (250 * NS_PER_MS)
#define SLOWEST_RUNNING (4 * NS_PER_MS)
#define LONG_WAIT (2 * NS_PER_MS)
/* A tracer holds a thread for less than this. */
#define LONGEST_HOLD (50 * NS_PER_MS)
/* A socket is asked for its timeout once a wait for it has lasted this long. */
#define LONG_SOCKET_WAIT (4 * NS_PER_MS)
/* Without switches, a thread is polled often again from this long before its call's deadline. */
#define NEAR_DEADLINE (5 * NS_PER_MS)

enum {
    CALLS_REST =
        30, /* if only calls are wanted: a rest, over the CPU time of the polls before it */
    EXTRAS_SHARE = 100, /* each of the source's budgets is one part in so many of a CPU */
    BACK_OFF = 16,      /* the time since a thread last blocked, over the time between its polls */
    LOOKS_MAX = 3,
    DEEP_COPY = 96 << 10, /* a call such as select can have large arrays above it */
    LATE_POLLS = 5,       /* in case we were held up until it had become quiet */
};

struct candidate {
    struct task_id task;
    uint32_t inner_tid;  /* 0 until it is needed */
    uint32_t late_polls; /* since it became quiet */
    uint64_t active;     /* when it was last known to block */
    uint64_t due;        /* when it is to be polled next */
    uint64_t seen_turns; /* its turns on a CPU, plus 1, in the last wait that was looked at */
    uint64_t still_turns;
    uint64_t still_since; /* since when it has had no further turn, as far as we know */
    uint64_t deadline;    /* of the call that was last seen, or 0 */
    struct socket_wait {
        uint64_t since; /* 0 unless that call waits for a socket whose timeout is yet to be read */
        int fd, option;
    } socket;
    bool wants_stack; /* and not only the call */
    bool has_stack;   /* the last look took it */
};

struct candidate_set {
    VEC(struct candidate) all;
    struct map by_tid;
};

struct sleeper_source {
    struct source source;
    struct source_set *sources;
    struct worker worker;
    bool has_warned, was_enabled;
    atomic_bool enabled;
    _Atomic uint64_t watermark; /* NEVER between looks */
    uint8_t *stack;
    size_t stack_size;
    struct candidate_set polled;
    struct target_finder targets;
    struct budget for_timeouts;    /* of sockets */
    struct budget for_brief_calls; /* of threads that are polled for their long waits' stacks */

    pthread_mutex_t lock; /* guards the rest */
    struct candidate_set noted;
    bool is_idle;         /* no step is scheduled soon */
    uint64_t rests_until; /* unless stacks are wanted; else 0 */
};

/* A thread's files in /proc, which are opened before a look. */
struct look_files {
    int schedule, syscall;
};

enum sighting {
    SEEN_GONE,
    SEEN_RUNNING,
    SEEN_WAKING,
    SEEN_SAME_WAIT,
    SEEN_NEW_WAIT,
};

static struct sleeper_source *self_of(struct source *source)
{
    return CONTAINER_OF(source, struct sleeper_source, source);
}

static struct candidate *candidate_of(struct candidate_set *candidates, struct task_id task)
{
    uint32_t row = map_intern(&candidates->by_tid, task.tid, (uint32_t)candidates->all.len);
    if (row == candidates->all.len)
        vec_push(&candidates->all, (struct candidate){.task = task});
    return &candidates->all.at[row];
}

static void remove_candidate(struct candidate_set *candidates, uint32_t row)
{
    pid_t tid = candidates->all.at[row].task.tid;
    candidates->all.at[row] = *vec_last(&candidates->all);
    map_set(&candidates->by_tid, candidates->all.at[row].task.tid, row);
    map_remove(&candidates->by_tid, tid);
    candidates->all.len--;
}

static void candidates_free(struct candidate_set *candidates)
{
    vec_free(&candidates->all);
    map_free(&candidates->by_tid);
}

static void note(struct sleeper_source *self, struct task_id task, bool wants_stack)
{
    pthread_mutex_lock(&self->lock);
    candidate_of(&self->noted, task)->wants_stack |= wants_stack;
    bool cuts_rest = wants_stack && self->rests_until;
    if (cuts_rest)
        self->rests_until = 0;
    if (self->is_idle || cuts_rest) {
        uint64_t now = clock_now();
        worker_schedule(&self->worker, MAX(now + USUAL_REST / 2, self->rests_until) - now);
    }
    self->is_idle = false;
    pthread_mutex_unlock(&self->lock);
}

static void note_switch(struct source *source, struct task_id task, bool blocks)
{
    if (blocks)
        note(self_of(source), task, true);
}

static void note_call(struct source *source, struct task_id task)
{
    note(self_of(source), task, false);
}

static void warn_of_denial(struct sleeper_source *self)
{
    if (self->has_warned)
        return;
    self->has_warned = true;
    bool has_stack = self->sources->waits_have_stacks && self->sources->target->command.pid;
    AUTO_FREE char *scope = file_text("/proc/sys/kernel/yama/ptrace_scope");
    bool is_yama = scope && *scope == '1' && !self->sources->target->command.pid;
    queue_warn(&self->sources->queue,
               must_asprintf(
                   "some waits %s, as oprec may not read those threads. %s%s",
                   has_stack ? "lack their kind or some frames" : "have no stacks",
                   is_yama ? "Start the program under oprec, or set kernel.yama.ptrace_scope to 0"
                           : "That needs ",
                   is_yama ? "" : PRIVILEGE(SYS_PTRACE)));
}

static bool has_been_still(struct candidate *candidate, uint64_t turns, uint64_t time)
{
    if (!candidate->still_since || candidate->still_turns != turns)
        candidate->still_since = clock_now();
    candidate->still_turns = turns;
    return clock_now() >= candidate->still_since + time;
}

/* A 32-bit program has other call numbers and registers than ours. */
static bool has_our_abi(const struct proc_syscall *call)
{
    return ((call->sp | call->pc) > UINT32_MAX) == (sizeof(void *) == 8);
}

static struct timed_event event_of(enum timed_type type, struct task_id task, uint64_t time)
{
    return (struct timed_event){.type = type,
                                .mode = MODE_USER,
                                .time = time,
                                .pid = (uint32_t)task.pid,
                                .tid = (uint32_t)task.tid,
                                .cpu = NO_ID};
}

/* Copies the stack, and has any interpreter read. The thread may wake meanwhile. */
static struct timed_event look_at(struct sleeper_source *self, const struct candidate *candidate,
                                  const struct proc_syscall *call, bool wants_stack)
{
    struct task_id task = candidate->task;
    struct timed_event look = event_of(TIMED_SLEEPER, task, clock_now());
    if (!wants_stack || !has_our_abi(call))
        return look;
    size_t size = proc_read(task.tid, call->sp, self->stack, self->stack_size);
    look.sample =
        (struct timed_sample){.ip = call->pc,
                              .sp = call->sp,
                              .wants_unwinding = true,
                              .is_64bit = sizeof(void *) == 8,
                              .user = {.stack = self->stack, .valid = size, .requested = size},
                              .wait_kind = wait_kind_of_sleeper(task, call->number)};
    SOURCES_CALL(
        self->sources, note_still,
        &(struct still_thread){
            .task = task, .inner_tid = candidate->inner_tid, .time = look.time, .ip = call->pc});
    return look;
}

/* A kernel that does not count turns shows that a thread has run only by its new place. */
static bool has_stayed(struct look_files files, const struct proc_syscall *call, uint64_t turns,
                       struct proc_schedule *totals)
{
    struct proc_syscall later;
    if (proc_read_schedule(files.schedule, totals) && totals->turns)
        return totals->turns == turns;
    return proc_read_syscall(files.syscall, &later) && later.sp == call->sp && later.pc == call->pc;
}

/* If the kernel takes the stacks, only those of long waits can be missing. */
static bool needs_every_wait(const struct sleeper_source *self)
{
    return !self->sources->waits_have_stacks || self->sources->waits_need_look;
}

static void put_poll(struct sleeper_source *self, struct task_id task, uint64_t time,
                     struct timed_poll poll)
{
    if (self->sources->target->uses_timers)
        queue_put(&self->sources->queue, &(struct timed_event){.type = TIMED_POLL,
                                                               .time = time,
                                                               .pid = (uint32_t)task.pid,
                                                               .tid = (uint32_t)task.tid,
                                                               .poll = poll});
}

/* An inode names one socket for good, so its address can be sought after the thread has woken. */
static void put_call(struct sleeper_source *self, struct candidate *candidate, uint64_t time,
                     const struct proc_syscall *call, const struct call_target *target)
{
    struct task_id task = candidate->task;
    AUTO_FREE char *address =
        target->inode ? sockets_name(&self->targets.sockets, task.tid, target->fd, target->inode)
                      : NULL;
    struct timed_event event = event_of(TIMED_CALL, task, time);
    event.call = (struct seen_call){.is = *call,
                                    .target = (target->inode ? address : target->text) ?: "",
                                    .timeout = target->timeout,
                                    .lacks_target = target->inode && !address};
    queue_put(&self->sources->queue, &event);

    enum syscall_target form = syscall_entry(call->number)->target;
    bool is_for_socket = (form == TARGET_RECEIVER || form == TARGET_SENDER) &&
                         sockets_may_copy(&self->targets.sockets, target->inode);
    candidate->socket =
        (struct socket_wait){is_for_socket && time >= self->for_timeouts.paid_until ? time : 0,
                             target->fd, form == TARGET_RECEIVER ? SO_RCVTIMEO : SO_SNDTIMEO};
    candidate->deadline =
        target->timeout.length ? time + target->timeout.length : target->timeout.deadline;
}

static void put_socket_timeout(struct sleeper_source *self, struct candidate *candidate,
                               uint64_t now)
{
    struct socket_wait wait = candidate->socket;
    if (!wait.since || now < wait.since + LONG_SOCKET_WAIT)
        return;
    candidate->socket.since = 0;
    if (!budget_begin(&self->for_timeouts))
        return;
    uint64_t length = socket_timeout(candidate->task.pid, wait.fd, wait.option);
    budget_end(&self->for_timeouts, EXTRAS_SHARE);
    struct proc_schedule totals;
    if (!length || !proc_schedule(candidate->task, &totals) ||
        candidate->seen_turns != totals.turns + 1)
        return;
    struct timed_event event = event_of(TIMED_CALL, candidate->task, now);
    event.call = (struct seen_call){.target = "", .timeout.length = length, .adds_timeout = true};
    queue_put(&self->sources->queue, &event);
    candidate->deadline = wait.since + length;
}

/* Goes by errno, after the thread's call could not be read. */
static enum sighting missed(struct sleeper_source *self, const struct candidate *candidate)
{
    int failure = errno;
    struct proc_status later;
    if (candidate->wants_stack && (failure == EACCES || failure == EPERM) &&
        proc_status(candidate->task.tid, &later) && later.has_memory)
        warn_of_denial(self);
    return failure == EAGAIN ? SEEN_RUNNING : SEEN_GONE;
}

/* As little as may be is read between the two counts of turns, as the wait may be short. */
static enum sighting try_look(struct sleeper_source *self, struct candidate *candidate,
                              struct look_files files, const struct proc_status *status,
                              bool wants_stack)
{
    struct task_id task = candidate->task;
    struct proc_schedule before, totals;
    struct proc_syscall call;
    proc_read_schedule(files.schedule, &before);
    if (!proc_read_syscall(files.syscall, &call))
        return missed(self, candidate);
    struct timed_event look = look_at(self, candidate, &call, wants_stack);
    call.number = has_our_abi(&call) ? syscall_resumed(call.number, look.sample.wait_kind) : -1;
    AUTO(call_target_free) struct call_target target = targets_find(&self->targets, task, &call);
    if (!has_stayed(files, &call, before.turns, &totals))
        return SEEN_WAKING;
    candidate->seen_turns = totals.turns + 1;
    candidate->has_stack = wants_stack;
    if (!wants_stack) {
        put_call(self, candidate, look.time, &call, &target);
        return SEEN_NEW_WAIT;
    }
    struct timed_poll poll = {.ran = totals.ran,
                              .queued = totals.queued,
                              .blocks = status->times_blocked,
                              .preemptions = status->times_preempted,
                              .is_asleep = true};
    SOURCES_CALL(self->sources, note_look, &look, &poll);
    put_poll(self, task, look.time, poll);
    put_call(self, candidate, look.time, &call, &target);
    queue_put(&self->sources->queue, &look);
    return SEEN_NEW_WAIT;
}

static enum sighting poll_thread(struct sleeper_source *self, struct candidate *candidate)
{
    struct task_id task = candidate->task;
    bool makes_waits = self->sources->target->uses_timers;
    uint64_t now = clock_now();
    AUTO_CLOSE int schedule = proc_open(task, "schedstat");
    struct proc_schedule totals;
    proc_read_schedule(schedule, &totals);
    bool is_same = totals.turns && candidate->seen_turns == totals.turns + 1;
    if (is_same && (candidate->has_stack || !candidate->wants_stack)) {
        put_poll(self, task, now, (struct timed_poll){.is_unchanged = true});
        put_socket_timeout(self, candidate, now);
        return SEEN_SAME_WAIT;
    }
    candidate->socket.since = candidate->deadline = 0;
    struct proc_status status = {.state = 'S', .inner_tid = candidate->inner_tid};
    if ((makes_waits || (candidate->wants_stack && !status.inner_tid)) &&
        !proc_status(task.tid, &status))
        return SEEN_GONE;
    candidate->inner_tid = status.inner_tid;
    /* The tracer may have let go of it. */
    if (status.state == 'Z' || (makes_waits && !status.tracer))
        return SEEN_GONE;
    /* Job control stops a traced thread in the same state as a sample does. */
    uint64_t least = status.state == 't' ? LONGEST_HOLD : needs_every_wait(self) ? 0 : LONG_WAIT;
    if (status.state == 'R')
        return SEEN_RUNNING;
    bool wants_stack = candidate->wants_stack && has_been_still(candidate, totals.turns, least);
    bool is_early = candidate->wants_stack && !wants_stack;
    if (is_early && (makes_waits || is_same || !budget_begin(&self->for_brief_calls)))
        return SEEN_RUNNING;
    AUTO_CLOSE int syscall = proc_open(task, "syscall");
    /* A wait that ends under the look is most likely followed by another like it. */
    enum sighting seen = syscall < 0 ? missed(self, candidate) : SEEN_WAKING;
    for (int look = 0; look < LOOKS_MAX && seen == SEEN_WAKING; look++)
        seen =
            try_look(self, candidate, (struct look_files){schedule, syscall}, &status, wants_stack);
    if (is_early)
        budget_end(&self->for_brief_calls, EXTRAS_SHARE);
    return seen == SEEN_WAKING || (is_early && seen == SEEN_NEW_WAIT) ? SEEN_RUNNING : seen;
}

/* Returns false if the thread need not be polled again. */
static bool attend(struct sleeper_source *self, struct candidate *candidate, uint64_t now)
{
    self->watermark = clock_now();
    enum sighting seen = poll_thread(self, candidate);
    if (!self->sources->target->uses_timers && seen != SEEN_GONE && candidate->socket.since)
        return true;
    /* A thread whose call is known is noted again when it next blocks. */
    if (!candidate->wants_stack && seen != SEEN_RUNNING)
        return false;
    if (!self->sources->target->uses_timers)
        return seen != SEEN_GONE &&
               (now < candidate->active + QUIET ||
                (seen == SEEN_RUNNING && ++candidate->late_polls < LATE_POLLS));
    if (candidate->deadline && now + NEAR_DEADLINE >= candidate->deadline) {
        candidate->active = now;
        candidate->deadline = 0;
    } else if (seen == SEEN_NEW_WAIT) {
        candidate->active = now;
    }
    uint64_t slowest = seen == SEEN_RUNNING ? SLOWEST_RUNNING : SLOWEST_ASLEEP;
    candidate->due = now + MIN((now - candidate->active) / BACK_OFF, slowest);
    if (candidate->deadline)
        candidate->due = MIN(candidate->due, candidate->deadline - NEAR_DEADLINE);
    return seen != SEEN_GONE;
}

static void take_noted(struct sleeper_source *self, uint64_t now)
{
    pthread_mutex_lock(&self->lock);
    vec_each (noted, &self->noted.all) {
        struct candidate *candidate = candidate_of(&self->polled, noted->task);
        if (!candidate->active || !self->sources->target->uses_timers)
            candidate->active = now;
        candidate->task = noted->task;
        candidate->wants_stack = noted->wants_stack;
        candidate->due = candidate->late_polls = 0;
    }
    candidates_free(&self->noted);
    pthread_mutex_unlock(&self->lock);
}

static void step(struct worker *worker, void *context)
{
    struct sleeper_source *self = context;
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID), now = clock_now(), next = NEVER;
    bool enabled = self->enabled, wants_stacks = false;
    take_noted(self, now);
    for (uint32_t row = (uint32_t)self->polled.all.len; enabled && row--;) {
        struct candidate *candidate = &self->polled.all.at[row];
        wants_stacks |= candidate->wants_stack;
        if (!self->was_enabled)
            candidate->due = candidate->seen_turns = 0;
        if (candidate->due <= now && !attend(self, candidate, now))
            remove_candidate(&self->polled, row);
        else
            next = MIN(next, candidate->due);
    }
    self->watermark = NEVER;
    self->was_enabled = enabled;
    /* The rests vary, so as not to keep step with a loop. Unless very many threads wait, the polls
     * take no more than a third of a CPU. */
    uint64_t used = clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
    pthread_mutex_lock(&self->lock);
    vec_each (noted, &self->noted.all)
        wants_stacks |= noted->wants_stack;
    uint64_t rest = MAX(USUAL_REST / 2 + map_hash(now) % USUAL_REST,
                        wants_stacks ? MIN(2 * used, LONGEST_REST)
                                     : MIN(CALLS_REST * used, LONGEST_CALLS_REST));
    self->is_idle = enabled && !self->noted.all.len && next > now + 2 * rest;
    self->rests_until = wants_stacks ? 0 : clock_now() + rest;
    if (!self->is_idle)
        worker_schedule(worker, enabled ? rest : PAUSED_REST);
    else if (next != NEVER)
        worker_schedule(worker, next - now);
    pthread_mutex_unlock(&self->lock);
}

static void collect(struct source *source, struct pass *pass)
{
    uint64_t watermark = self_of(source)->watermark;
    pass->watermark = MIN(pass->watermark, watermark);
}

static bool start(struct source *source, struct error *error)
{
    struct sleeper_source *self = self_of(source);
    const struct target *target = self->sources->target;
    const struct source_options *options = self->sources->options;
    self->stack_size = options->stack_size_given ? options->stack_size : DEEP_COPY;
    self->stack = must_malloc(self->stack_size);
    if (!target->command.pid)
        vec_each (task, &target->tasks)
            note_switch(source, *task, true);
    struct worker_job job = {.name = "oprec-sleepers", .step = step, .context = self};
    return worker_start(&self->worker, job, error);
}

static void enable(struct source *source, bool enabled)
{
    struct sleeper_source *self = self_of(source);
    if (atomic_exchange(&self->enabled, enabled) != enabled)
        worker_schedule(&self->worker, enabled ? USUAL_REST : 0);
}

static void stop(struct source *source)
{
    worker_stop(&self_of(source)->worker);
}

static void close_source(struct source *source)
{
    struct sleeper_source *self = self_of(source);
    worker_close(&self->worker);
    candidates_free(&self->polled);
    candidates_free(&self->noted);
    sockets_free(&self->targets.sockets);
    free(self->stack);
    free(self);
}

struct source *sleeper_source_open(struct source_set *sources, struct error *error)
{
    static const struct source_ops unneeded = {.close = close_source};
    static const struct source_ops ops = {.start = start,
                                          .enable = enable,
                                          .stop = stop,
                                          .close = close_source,
                                          .collect = collect,
                                          .note_switch = note_switch,
                                          .note_call = note_call};
    bool is_needed = sources->options->off_cpu && !sources->target->cpu_wide;
    struct sleeper_source *self = must_malloc(sizeof *self);
    *self = (struct sleeper_source){.source.ops = is_needed ? &ops : &unneeded,
                                    .sources = sources,
                                    .enabled = timetable_starts_on_exec(sources->target->options),
                                    .watermark = NEVER,
                                    .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!is_needed || worker_open(&self->worker, error))
        return &self->source;
    close_source(&self->source);
    return NULL;
}
