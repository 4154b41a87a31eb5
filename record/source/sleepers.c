/* The source of stacks that the kernel does not give. It looks at the threads that were asleep at
 * the attach. While the perf source asks for it, it also looks at every wait that lasts a few
 * milliseconds. It reads /proc and the thread's memory, and never stops the thread. */
#include "libsample/base/clock.h"
#include "libsample/base/file.h"
#include "libsample/base/privilege.h"
#include "libsample/perf/encode.h"
#include "libsample/proc/memory.h"
#include "record/pipeline/converter.h"
#include "record/source/python/python.h"
#include "record/target/timetable.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/uio.h>

/* With the delay of the rings' readers, a wait is seen within about 8 ms. */
#define LOOK_AFTER (3 * NS_PER_MS)
#define PAUSE_US 2000
#define IDLE_US 10000

/* A thread that was last seen to block, and has not been looked at since. */
struct candidate {
    struct task_id task;
    uint64_t since; /* 0 if it was asleep at the attach */
};

typedef VEC(struct candidate) candidate_vec;

struct sleeper_source {
    struct source source;
    struct observer observer;
    const struct target *target;
    struct converter *converter;
    bool is_needed, started, has_warned;
    atomic_bool enabled, stopping;
    pthread_t thread;
    struct batch batch;
    uint8_t *stack;

    pthread_mutex_t lock; /* guards the rest */
    candidate_vec candidates;
    struct map by_tid;
};

static void remove_candidate(struct sleeper_source *self, uint32_t row)
{
    pid_t tid = self->candidates.at[row].task.tid;
    self->candidates.at[row] = *vec_last(&self->candidates);
    map_set(&self->by_tid, self->candidates.at[row].task.tid, row);
    map_remove(&self->by_tid, tid);
    self->candidates.len--;
}

/* The rings are read one after another, so a thread's switches can come in the wrong order. */
static void note_switch(struct sleeper_source *self, struct candidate seen, bool blocks)
{
    uint32_t row = map_get(&self->by_tid, seen.task.tid);
    if (row != NO_ID && self->candidates.at[row].since > seen.since)
        return;
    if (row != NO_ID)
        remove_candidate(self, row);
    if (blocks) {
        map_set(&self->by_tid, seen.task.tid, (uint32_t)self->candidates.len);
        vec_push(&self->candidates, seen);
    }
}

static void observe(struct observer *observer, struct cursor records)
{
    struct sleeper_source *self = CONTAINER_OF(observer, struct sleeper_source, observer);
    pthread_mutex_lock(&self->lock);
    while (records.left && !records.failed) {
        struct perf_event_header header;
        cursor_copy(&records, &header, sizeof header);
        struct cursor body = cursor_slice(&records, (uint64_t)header.size - sizeof header);
        if (header.type != PERF_RECORD_SWITCH)
            continue;
        struct candidate seen;
        seen.task.pid = (pid_t)cursor_u32(&body);
        seen.task.tid = (pid_t)cursor_u32(&body);
        seen.since = cursor_u64(&body);
        note_switch(self, seen,
                    (header.misc & PERF_RECORD_MISC_SWITCH_OUT) &&
                        !(header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT));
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
    bool has_stack = self->converter->setup->switches_have_stacks && denied.since;
    AUTO_FREE char *scope = file_text("/proc/sys/kernel/yama/ptrace_scope");
    bool is_yama = scope && *scope == '1' && !self->target->command.pid;
    converter_warn(
        self->converter,
        must_asprintf("some waits %s, as oprec may not read those threads. %s%s",
                      has_stack ? "lack their kind or some frames" : "have no stacks",
                      is_yama
                          ? "Start the program under oprec, or set kernel.yama.ptrace_scope to 0"
                          : "That needs ",
                      is_yama ? "" : PRIVILEGE(SYS_PTRACE)));
}

static void look_at(struct sleeper_source *self, struct candidate candidate)
{
    struct task_id task = candidate.task;
    uint64_t blocked = times_blocked(task);
    struct proc_syscall before, after;
    if (!proc_syscall(task, &before))
        return (errno == EACCES || errno == EPERM) && blocked ? warn_of_denial(self, candidate)
                                                              : (void)0;
    struct sleeper sleeper = {clock_now(),   (uint32_t)task.pid, (uint32_t)task.tid,
                              before.number, before.sp,          before.pc};
    if (sizeof(void *) > 4 && (before.sp | before.pc) <= UINT32_MAX)
        return;
    sleeper.stack = (struct bytes){self->stack, proc_read(task.tid, before.sp, self->stack,
                                                          self->target->options->stack_size)};
    python_note_sleeper(self->converter->setup->python, task, sleeper.time, sleeper.pc);
    if (proc_syscall(task, &after) && times_blocked(task) == blocked)
        perf_encode_sleeper(&self->batch.records, &sleeper);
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

static void *run(void *argument)
{
    struct sleeper_source *self = argument;
    pthread_setname_np(pthread_self(), "oprec-sleepers");
    struct queue *queue = &self->converter->queue;
    candidate_vec due = {0};
    uint64_t last_batch = 0;
    for (bool last = false; !last; due.len = 0) {
        last = self->stopping;
        uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
        if (!last && self->enabled)
            take_due(self, clock_now(), &due);
        vec_each (candidate, &due)
            look_at(self, *candidate);
        uint64_t now = clock_now(), period = (uint64_t)queue_period_ms(queue) * NS_PER_MS / 2;
        if (last || now - last_batch >= period) {
            self->batch.watermark = last ? UINT64_MAX : (last_batch = now);
            self->batch.can_wait = true;
            queue_put(queue, &self->batch, last);
        }
        /* However many threads wait, this takes no more than about a third of a CPU. */
        uint64_t rest_us = 2 * (clock_read(CLOCK_THREAD_CPUTIME_ID) - began) / NS_PER_US;
        if (!last)
            usleep((useconds_t)MIN(MAX(rest_us, queue->observing ? PAUSE_US : IDLE_US),
                                   period / NS_PER_US));
    }
    vec_free(&due);
    return NULL;
}

static void set_observer(struct queue *queue, struct observer *observer)
{
    pthread_mutex_lock(&queue->lock);
    queue->observer = observer;
    pthread_mutex_unlock(&queue->lock);
}

static bool start(struct source *source, struct converter *converter, struct error *error)
{
    struct sleeper_source *self = CONTAINER_OF(source, struct sleeper_source, source);
    if (!self->is_needed)
        return true;
    self->converter = converter;
    self->stack = must_malloc(self->target->options->stack_size);
    self->batch.producer = queue_add_producer(&converter->queue);
    if (!self->target->command.pid)
        vec_each (task, &self->target->tasks)
            note_switch(self, (struct candidate){*task}, true);
    set_observer(&converter->queue, &self->observer);
    self->started = !(errno = pthread_create(&self->thread, NULL, run, self));
    return self->started || error_errno(error, "cannot start a thread (see ulimit -u)");
}

static void enable(struct source *source, bool enabled)
{
    CONTAINER_OF(source, struct sleeper_source, source)->enabled = enabled;
}

static void stop(struct source *source)
{
    struct sleeper_source *self = CONTAINER_OF(source, struct sleeper_source, source);
    self->stopping = true;
    if (self->converter)
        set_observer(&self->converter->queue, NULL);
    if (self->started)
        pthread_join(self->thread, NULL);
    self->started = false;
}

static void close_source(struct source *source)
{
    struct sleeper_source *self = CONTAINER_OF(source, struct sleeper_source, source);
    stop(source);
    vec_free(&self->candidates);
    map_free(&self->by_tid);
    free(self->stack);
    free(self);
}

struct source *sleeper_source_open(struct target *target, struct setup *setup, struct error *error)
{
    (void)setup, (void)error;
    static const struct source_ops ops = {start, enable, .stop = stop, .close = close_source};
    struct sleeper_source *self = must_malloc(sizeof *self);
    *self = (struct sleeper_source){{&ops},
                                    {observe},
                                    target,
                                    .is_needed = target->options->off_cpu && !target->cpu_wide,

                                    .enabled = timetable_starts_on_exec(target->options),
                                    .lock = PTHREAD_MUTEX_INITIALIZER};
    return &self->source;
}
