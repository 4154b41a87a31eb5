/* The Python source. It yields no samples: it has a reader capture Python's frames at each of the
 * perf source's samples, and adds them as the stream converts those. Where Python runs and no
 * reader can, it says why. */
#include "record/source/python/python.h"

#include "libsample/base/clock.h"
#include "libsample/base/file.h"
#include "libsample/base/linkage.h"
#include "libsample/base/privilege.h"
#include "libsample/stream/stream.h"
#include "record/pipeline/converter.h"
#include "record/source/python/merge.h"
#include "record/source/python/process.h"
#include "record/source/python/reader.h"
#include "record/target/runtimes.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

#ifdef __x86_64__
#define IS_X86_64 true
#else
#define IS_X86_64 false
#endif

enum {
    COLLECT_EVERY_MS = 20,
    WORTH_A_WARNING = 20, /* samples, which must also be this share of all: */
    WORTH_A_WARNING_PERCENT = 3,
};

/* Why a sample in the interpreter has no Python frames. From GAP_SHORT_WAIT on, BPF would have read
 * them. */
enum python_gap {
    GAP_UNREAD,
    GAP_DENIED,
    GAP_SHORT_WAIT,
    GAP_LATER_EVENT,
    GAP_KERNEL,
    GAP_NO_LIBRARY,
    GAP_KINDS
};

static const char *const gap_causes[GAP_KINDS] = {
    [GAP_UNREAD] = "they were of a tracepoint, or came as a process started, or too fast",
    [GAP_DENIED] = "oprec may not inspect that process",
    [GAP_SHORT_WAIT] = "most are waits of under about 10 ms, or waits for a CPU",
    [GAP_LATER_EVENT] = "most are of an event other than the first",
    [GAP_KERNEL] = "most are in the kernel",
    [GAP_NO_LIBRARY] = "most are of a Python that was starting, or that another program started",
};

/* The samples of one part. */
struct python_counts {
    uint64_t all, unknown_version;
    uint64_t missed[GAP_KINDS];
};

struct python_source {
    struct source source;
    struct sample_hook hook;
    bool is_wanted;
    struct python_reader *reader; /* or NULL, and then: */
    struct error obstacle;
    struct error bpf_needs; /* what BPF would take, if the reader is another */
    uint32_t off_cpu_event;
    pthread_t thread;
    int stop_fd; /* -1 unless the thread runs */

    pthread_mutex_t lock; /* guards the reader, and these two */
    struct captures captures;
    uint64_t converted; /* the time of the latest sample */

    struct python_finder finder; /* for the thread that reads sleepers */
    struct python_merger merger;
    struct map substituted; /* for each pid with counters of the reader's, a hash of its start */
    struct map denied;      /* for each process of this part that was missed, proc_is_denied */
    struct python_counts counts;
};

static struct python_source *self_of(struct source *source)
{
    return CONTAINER_OF(source, struct python_source, source);
}

static uint32_t start_of(const struct process *process)
{
    return (uint32_t)(map_hash(process->began) >> 33);
}

/* A reader's own counter takes over the first event's samples in user mode. Its first sample covers
 * time that has been sampled already, and only marks the change. */
static enum sample_origin classify(struct sample_hook *hook, const struct process *process,
                                   const struct timed_event *event)
{
    struct python_source *self = CONTAINER_OF(hook, struct python_source, hook);
    if (!self->reader || !self->reader->ops->owns || event->sample.event != 0)
        return SAMPLE_ORDINARY;
    pthread_mutex_lock(&self->lock);
    bool is_own = self->reader->ops->owns(self->reader, event->sample.counter);
    pthread_mutex_unlock(&self->lock);
    uint32_t start = start_of(process);
    bool has_changed = map_get(&self->substituted, process->pid) == start;
    if (!is_own)
        return has_changed && event->mode == MODE_USER ? SAMPLE_SUPERSEDED : SAMPLE_ORDINARY;
    map_set(&self->substituted, process->pid, start);
    return has_changed && event->mode == MODE_USER ? SAMPLE_SUBSTITUTE : SAMPLE_SUPERSEDED;
}

static bool is_flat(const struct timed_event *event)
{
    return !event->sample.has_chain && !event->sample.wants_unwinding;
}

static bool add_python(struct python_source *self, struct resolver *resolver,
                       const struct timed_event *event, uint32_t interpreter)
{
    const struct python_stack *stack = NULL;
    for (int attempt = 0; attempt < 2 && !stack; attempt++) {
        if (attempt)
            self->reader->ops->collect(self->reader);
        stack = captures_take(&self->captures, event->tid, event->time, event->sample.ip,
                              self->reader->late);
    }
    return stack && merge_frames(&self->merger, resolver, interpreter, &self->captures, stack,
                                 is_flat(event));
}

/* Returns false if the stack is in the interpreter, and Python's frames could not be added. */
static bool merge(struct python_source *self, struct resolver *resolver,
                  const struct timed_event *event)
{
    uint32_t interpreter = merge_interpreter(&self->merger, resolver, is_flat(event));
    pthread_mutex_lock(&self->lock);
    self->converted = event->time;
    bool is_complete = interpreter == NO_ID || add_python(self, resolver, event, interpreter);
    pthread_mutex_unlock(&self->lock);
    return is_complete;
}

static bool is_denied(struct python_source *self, const struct process *process)
{
    uint64_t key = map_pair(process->pid, start_of(process));
    if (map_get(&self->denied, key) == NO_ID)
        map_set(&self->denied, key, proc_is_denied((pid_t)process->pid));
    return map_get(&self->denied, key);
}

static enum python_gap gap_of(struct python_source *self, const struct process *process,
                              const struct timed_event *event)
{
    if (!self->reader->is_limited || event->type == TIMED_SLEEPER)
        return is_denied(self, process) ? GAP_DENIED : GAP_UNREAD;
    if (event->sample.event)
        return event->sample.event == self->off_cpu_event ? GAP_SHORT_WAIT : GAP_LATER_EVENT;
    if (map_get(&self->substituted, process->pid) != start_of(process))
        return GAP_NO_LIBRARY;
    return event->mode == MODE_KERNEL ? GAP_KERNEL : GAP_UNREAD;
}

static bool amend(struct sample_hook *hook, struct resolver *resolver,
                  const struct timed_event *event)
{
    struct python_source *self = CONTAINER_OF(hook, struct python_source, hook);
    if (event->type == TIMED_WAKE)
        return true; /* it comes from a tracepoint, at which nothing is read */
    enum python_support leaf = merge_support(&self->merger, resolver, 0);
    self->counts.all++;
    self->counts.unknown_version += leaf == PYTHON_UNKNOWN_VERSION;
    if (!self->reader) {
        self->counts.missed[GAP_UNREAD] += leaf == PYTHON_KNOWN;
        return true;
    }
    bool is_complete = merge(self, resolver, event);
    if (!is_complete)
        self->counts.missed[gap_of(self, resolver->process, event)]++;
    return is_complete;
}

static bool amend_wait(struct sample_hook *hook, struct resolver *resolver,
                       const struct timed_event *look)
{
    struct python_source *self = CONTAINER_OF(hook, struct python_source, hook);
    bool is_complete = merge(self, resolver, look);
    /* The switch that was counted as missed may lie in an earlier part. */
    if (is_complete && self->counts.missed[GAP_SHORT_WAIT])
        self->counts.missed[GAP_SHORT_WAIT]--;
    return is_complete;
}

void python_note_sleeper(struct source *source, struct task_id task, uint64_t time, uint64_t ip)
{
    struct python_source *self = self_of(source);
    struct python_interpreter interpreter;
    if (!self->reader || !python_locate(&self->finder, task.pid, &interpreter))
        return;
    interpreter.depth = PYTHON_DEPTH_MAX;
    struct python_process process = python_process_of(task.tid);
    struct python_sleeper sleeper = {time, ip, (uint32_t)task.tid,
                                     python_inner_tid(task.pid, task.tid)};
    pthread_mutex_lock(&self->lock);
    self->reader->ops->collect(self->reader); /* its earlier stacks must come first */
    python_read_sleeper(&process.memory, &interpreter, &sleeper, &self->captures);
    pthread_mutex_unlock(&self->lock);
}

static bool matters(uint64_t samples, uint64_t all)
{
    return samples >= WORTH_A_WARNING && samples * 100 >= all * WORTH_A_WARNING_PERCENT;
}

static void end_part(struct sample_hook *hook, struct sink *sink)
{
    struct python_source *self = CONTAINER_OF(hook, struct python_source, hook);
    const struct python_counts *counts = &self->counts;
    uint64_t missed = 0;
    enum python_gap commonest = GAP_UNREAD;
    for (enum python_gap gap = 0; gap < GAP_KINDS; gap++) {
        missed += counts->missed[gap];
        commonest = counts->missed[gap] > counts->missed[commonest] ? gap : commonest;
    }
    AUTO_FREE char *remedy =
        commonest >= GAP_SHORT_WAIT
            ? must_asprintf(". Only BPF can read those, and it takes %s", self->bpf_needs.text)
        : commonest == GAP_DENIED ? must_asprintf(". That takes %s", PRIVILEGE(SYS_PTRACE))
                                  : NULL;
    AUTO_FREE char *text = NULL;
    if (matters(counts->unknown_version, counts->all))
        text = must_asprintf("Python's functions are not named: oprec knows the releases of 64-bit "
                             "CPython 3.%d to 3.%d. Use one of those",
                             PYTHON_OLDEST, PYTHON_NEWEST);
    else if (matters(missed, counts->all) && !self->reader)
        text = must_asprintf("Python's functions are not named: %s", self->obstacle.text);
    else if (matters(missed, counts->all))
        text =
            must_asprintf("%d%% of samples show the interpreter in place of Python's "
                          "functions: %s%s",
                          (int)(missed * 100 / counts->all), gap_causes[commonest], remedy ?: "");
    if (text)
        SINK_PUT(sink, RECORD_WARNING, .warning = {text});
    self->counts = (struct python_counts){0};
    map_free(&self->denied);
    merge_clear(&self->merger);
}

static void *run(void *argument)
{
    struct python_source *self = argument;
    struct python_reader *reader = self->reader;
    pthread_setname_np(pthread_self(), "oprec-python");
    /* If we may, we run ahead of the process that waits to be known. */
    setpriority(PRIO_PROCESS, 0, -10);
    struct pollfd fds[] = {{self->stop_fd, POLLIN}, {reader->fd, POLLIN}};
    for (uint64_t expired = 0; !fds[0].revents;) {
        poll(fds, COUNT_OF(fds), COLLECT_EVERY_MS);
        pthread_mutex_lock(&self->lock);
        reader->ops->serve(reader);
        reader->ops->collect(reader);
        if (self->converted > expired + NS_PER_S)
            captures_expire(&self->captures, expired = self->converted);
        pthread_mutex_unlock(&self->lock);
    }
    return NULL;
}

static bool start(struct source *source, struct converter *converter, struct error *error)
{
    struct python_source *self = self_of(source);
    if (self->is_wanted)
        stream_set_hook(converter->stream, &self->hook);
    if (!self->reader)
        return true;
    self->reader->converter = converter;
    self->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (self->stop_fd >= 0 && !(errno = pthread_create(&self->thread, NULL, run, self)))
        return true;
    error_format_errno(error, "cannot start a thread (see ulimit -u)");
    auto_close(&self->stop_fd);
    self->stop_fd = -1;
    return false;
}

static void enable(struct source *source, bool enabled)
{
    struct python_source *self = self_of(source);
    if (!self->reader || !self->reader->ops->enable)
        return;
    pthread_mutex_lock(&self->lock);
    self->reader->ops->enable(self->reader, enabled);
    pthread_mutex_unlock(&self->lock);
}

static void stop(struct source *source)
{
    struct python_source *self = self_of(source);
    enable(source, false);
    if (self->stop_fd < 0)
        return;
    eventfd_write(self->stop_fd, 1);
    pthread_join(self->thread, NULL);
    close(self->stop_fd);
    self->stop_fd = -1;
}

static void close_source(struct source *source)
{
    struct python_source *self = self_of(source);
    stop(source);
    if (self->reader)
        self->reader->ops->close(self->reader);
    captures_free(&self->captures);
    python_finder_free(&self->finder);
    merge_clear(&self->merger);
    map_free(&self->substituted);
    map_free(&self->denied);
    free(self);
}

static bool runs_python(const struct target *target)
{
    AUTO(python_finder_free) struct python_finder finder = {0};
    AUTO(map_free) struct map seen = {0};
    struct python_interpreter unused;
    for (uint32_t i = 0; i < target->tasks.len; i++)
        if (map_intern(&seen, target->tasks.at[i].pid, i) == i &&
            python_locate(&finder, target->tasks.at[i].pid, &unused))
            return true;
    return false;
}

static bool open_reader(struct python_source *self, struct target *target, struct setup *setup)
{
    const struct options *options = target->options;
    struct error *obstacle = &self->obstacle;
    if (!IS_X86_64)
        return error_set(obstacle, ENOSYS,
                         "oprec reads them only on x86-64. From Python 3.13, "
                         "PYTHONPERFSUPPORT=1 in its environment names them in stacks");
    if (!file_has_proc())
        return error_set(obstacle, ENOENT, "/proc is not mounted");
    if (target->cpu_wide)
        return error_set(obstacle, EINVAL, "whole CPUs were recorded. Use a command, or --pid");
    if (!runtimes_include(options, PREPARE_PYTHON) && (target->command.pid || !runs_python(target)))
        return error_set(obstacle, EINVAL,
                         "another program started it. Record with --runtimes=python");
    if ((self->reader = python_bpf_open(target, setup, &self->captures, &self->bpf_needs)))
        return true;
    if (!target->command.pid)
        return error_set(obstacle, EPERM, "attaching takes %s%s", self->bpf_needs.text,
                         is_linked_statically() ? "" : "; or let oprec start it");
    struct error preload_needs;
    if (!(self->reader = python_preload_open(target, setup, &self->captures, &preload_needs)))
        return error_set(obstacle, ENOSYS, "BPF takes %s; and the way without it takes %s",
                         self->bpf_needs.text, preload_needs.text);
    setup->switches_need_look = true;
    return true;
}

struct source *python_source_open(struct target *target, struct setup *setup, struct error *error)
{
    (void)error;
    static const struct source_ops ops = {
        .start = start, .enable = enable, .stop = stop, .close = close_source};
    unsigned runtimes = target->options->runtimes;
    struct python_source *self = must_malloc(sizeof *self);
    *self = (struct python_source){{&ops},
                                   {classify, amend, amend_wait, end_part},
                                   .off_cpu_event = setup->off_cpu_event,
                                   .is_wanted = !runtimes || runtimes & PREPARE_PYTHON,
                                   .stop_fd = -1,
                                   .lock = PTHREAD_MUTEX_INITIALIZER};
    self->merger.by_name = !self->is_wanted || !open_reader(self, target, setup);
    return &self->source;
}
