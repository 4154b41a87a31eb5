/* The source of stacks that the kernel does not give. It looks at the threads that were asleep at
 * the attach. While another source tells it of switches, it also looks at every wait that lasts a
 * few milliseconds. It reads /proc and the thread's memory, and never stops the thread. */
#include "libsample/base/clock.h"
#include "libsample/base/file.h"
#include "libsample/base/privilege.h"
#include "libsample/proc/memory.h"
#include "libsample/proc/syscalls.h"
#include "record/source/source.h"
#include "record/target/timetable.h"

#include <errno.h>
#include <sys/param.h>

/* With the delay until its switch is noticed, a wait is seen within about 8 ms. */
#define LOOK_AFTER (3 * NS_PER_MS)
#define SHORTEST_REST (2 * NS_PER_MS)
#define LONGEST_REST (50 * NS_PER_MS)
#define PAUSED_REST (10 * NS_PER_MS)

/* A thread that was last seen to block, and has not been looked at since. */
struct candidate {
    struct task_id task;
    uint64_t since; /* 0 if it was asleep at the attach */
};

typedef VEC(struct candidate) candidate_vec;

struct sleeper_source {
    struct source source;
    struct source_set *sources;
    struct worker worker;
    bool has_warned;
    atomic_bool enabled;
    _Atomic uint64_t watermark; /* NEVER between looks */
    uint8_t *stack;

    pthread_mutex_t lock; /* guards the rest */
    candidate_vec candidates;
    struct map by_tid;
    bool is_idle; /* no step is scheduled */
};

static struct sleeper_source *self_of(struct source *source)
{
    return CONTAINER_OF(source, struct sleeper_source, source);
}

static void remove_candidate(struct sleeper_source *self, uint32_t row)
{
    pid_t tid = self->candidates.at[row].task.tid;
    self->candidates.at[row] = *vec_last(&self->candidates);
    map_set(&self->by_tid, self->candidates.at[row].task.tid, row);
    map_remove(&self->by_tid, tid);
    self->candidates.len--;
}

/* The rings are read one after another, so a thread's switches can come in the wrong order. */
static void note_switch(struct source *source, struct task_id task, uint64_t time, bool blocks)
{
    struct sleeper_source *self = self_of(source);
    pthread_mutex_lock(&self->lock);
    uint32_t row = map_get(&self->by_tid, task.tid);
    bool is_news = row == NO_ID || self->candidates.at[row].since <= time;
    if (is_news && row != NO_ID)
        remove_candidate(self, row);
    if (is_news && blocks) {
        map_set(&self->by_tid, task.tid, (uint32_t)self->candidates.len);
        vec_push(&self->candidates, (struct candidate){.task = task, .since = time});
        if (self->is_idle)
            worker_schedule(&self->worker, SHORTEST_REST);
        self->is_idle = false;
    }
    pthread_mutex_unlock(&self->lock);
}

/* How often the thread has blocked; 0 if that is not known. */
static uint64_t times_blocked(struct task_id task)
{
    struct proc_status status;
    return proc_status(task.tid, &status) ? status.times_blocked : 0;
}

static void warn_of_denial(struct sleeper_source *self, struct candidate denied)
{
    if (self->has_warned)
        return;
    self->has_warned = true;
    bool has_stack = self->sources->waits_have_stacks && denied.since;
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

static void look_at(struct sleeper_source *self, struct candidate candidate)
{
    struct task_id task = candidate.task;
    uint64_t blocked = times_blocked(task);
    struct proc_syscall call, later;
    if (!proc_syscall(task, &call)) {
        if (blocked && (errno == EACCES || errno == EPERM))
            warn_of_denial(self, candidate);
        return;
    }
    /* A 32-bit program has other call numbers and registers than ours. */
    bool is_64bit = (call.sp | call.pc) > UINT32_MAX;
    if (is_64bit != (sizeof(void *) == 8))
        return;
    struct timed_event look = {.type = TIMED_SLEEPER,
                               .mode = MODE_USER,
                               .time = clock_now(),
                               .pid = (uint32_t)task.pid,
                               .tid = (uint32_t)task.tid,
                               .cpu = NO_ID};
    size_t size = proc_read(task.tid, call.sp, self->stack, self->sources->options->stack_size);
    look.sample =
        (struct timed_sample){.ip = call.pc,
                              .sp = call.sp,
                              .wants_unwinding = true,
                              .is_64bit = is_64bit,
                              .user = {.stack = self->stack, .valid = size, .requested = size},
                              .wait_kind = wait_kind_of_syscall(call.number)};
    SOURCES_CALL(self->sources, note_sleeper, task, look.time, call.pc);
    /* A thread that is asleep now, and has not blocked again, has not run since the first read. */
    if (proc_syscall(task, &later) && later.sp == call.sp && later.pc == call.pc &&
        times_blocked(task) == blocked)
        queue_put(&self->sources->queue, &look);
}

static void take_due(struct sleeper_source *self, uint64_t now, candidate_vec *due)
{
    pthread_mutex_lock(&self->lock);
    for (uint32_t row = (uint32_t)self->candidates.len; row--;)
        if (self->candidates.at[row].since + LOOK_AFTER <= now) {
            vec_push(due, self->candidates.at[row]);
            remove_candidate(self, row);
        }
    pthread_mutex_unlock(&self->lock);
}

static void step(struct worker *worker, void *context)
{
    struct sleeper_source *self = context;
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    candidate_vec due = {0};
    bool enabled = self->enabled;
    if (enabled)
        take_due(self, clock_now(), &due);
    vec_each (candidate, &due) {
        self->watermark = clock_now();
        look_at(self, *candidate);
    }
    self->watermark = NEVER;
    vec_free(&due);
    /* Unless very many threads wait, this takes no more than a third of a CPU. */
    uint64_t rest = 2 * (clock_read(CLOCK_THREAD_CPUTIME_ID) - began);
    pthread_mutex_lock(&self->lock);
    self->is_idle = !self->candidates.len;
    if (!self->is_idle)
        worker_schedule(worker,
                        enabled ? MIN(MAX(rest, SHORTEST_REST), LONGEST_REST) : PAUSED_REST);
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
    self->stack = must_malloc(self->sources->options->stack_size);
    if (!target->command.pid)
        vec_each (task, &target->tasks)
            note_switch(source, *task, 0, true);
    struct worker_job job = {.name = "oprec-sleepers", .step = step, .context = self};
    return worker_start(&self->worker, job, error);
}

static void enable(struct source *source, bool enabled)
{
    self_of(source)->enabled = enabled;
}

static void stop(struct source *source)
{
    worker_stop(&self_of(source)->worker);
}

static void close_source(struct source *source)
{
    struct sleeper_source *self = self_of(source);
    worker_close(&self->worker);
    vec_free(&self->candidates);
    map_free(&self->by_tid);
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
                                          .note_switch = note_switch};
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
