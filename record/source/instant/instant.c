/* The source of interpreters' frames. It yields no events. It has a reader run each runtime's walk
 * at the other sources' samples, and adds the frames as the stream converts those. */
#include "libsample/base/file.h"
#include "libsample/base/linkage.h"
#include "libsample/runtime/runtime.h"
#include "record/source/instant/frames.h"
#include "record/target/runtimes.h"

#include <elf.h>
#include <errno.h>
#include <sys/param.h>

#define COLLECT_EVERY (20 * NS_PER_MS)

/* A flat sample needs only the running function, but hidden frames may precede it. */
#define FLAT_DEPTH 4

struct instant_source {
    struct source source;
    struct sample_hook hook;
    struct source_set *sources;
    VEC(struct runtime_frames *) followed;
    struct walk_reader *reader; /* or NULL */
    struct error bpf_needs;     /* what BPF would take, if the reader is another */
    struct worker worker;
    pthread_mutex_t lock; /* guards the reader and all captures */

    /* These are for the thread that converts. */
    uint64_t next_expiry;
    struct map substituted; /* for each pid with counters of the reader's, a hash of its start */
    struct map denied;      /* for each process of this part that was missed, proc_is_denied */
};

static struct instant_source *self_of(struct source *source)
{
    return CONTAINER_OF(source, struct instant_source, source);
}

static uint32_t start_of(const struct process *process)
{
    return (uint32_t)(map_hash(process->began) >> 33);
}

static bool is_substituted(const struct instant_source *self, const struct process *process)
{
    return map_get(&self->substituted, process->pid) == start_of(process);
}

/* A reader's own counter takes over the first event's samples in user mode. Its first sample covers
 * time that has been sampled already, and only marks the change. */
static enum sample_origin classify(struct sample_hook *hook, const struct process *process,
                                   const struct timed_event *event)
{
    struct instant_source *self = CONTAINER_OF(hook, struct instant_source, hook);
    if (event->sample.event != 0)
        return SAMPLE_ORDINARY;
    pthread_mutex_lock(&self->lock);
    bool is_own = self->reader->ops->owns(self->reader, event->sample.counter);
    pthread_mutex_unlock(&self->lock);
    bool is_taken_over = event->mode == MODE_USER && is_substituted(self, process);
    if (!is_own)
        return is_taken_over ? SAMPLE_SUPERSEDED : SAMPLE_ORDINARY;
    map_set(&self->substituted, process->pid, start_of(process));
    return is_taken_over ? SAMPLE_SUBSTITUTE : SAMPLE_SUPERSEDED;
}

static bool is_denied(struct instant_source *self, const struct process *process)
{
    uint64_t key = map_pair(process->pid, start_of(process));
    if (map_get(&self->denied, key) == NO_ID)
        map_set(&self->denied, key, proc_is_denied((pid_t)process->pid));
    return map_get(&self->denied, key);
}

static enum frames_gap gap_of(struct instant_source *self, const struct process *process,
                              const struct timed_event *event)
{
    if (!self->reader->is_limited || event->type == TIMED_SLEEPER)
        return is_denied(self, process) ? GAP_DENIED : GAP_UNREAD;
    if (event->sample.event)
        return event->sample.event == self->sources->declared.off_cpu_event ? GAP_SHORT_WAIT
                                                                            : GAP_LATER_EVENT;
    if (!is_substituted(self, process))
        return GAP_NO_LIBRARY;
    return event->mode == MODE_KERNEL ? GAP_KERNEL : GAP_UNREAD;
}

static enum amendment add_frames(struct instant_source *self, struct runtime_frames *frames,
                                 struct resolver *resolver, const struct timed_event *event)
{
    if (!frames->reader)
        return runtime_frames_add(frames, resolver, event);
    pthread_mutex_lock(&self->lock);
    enum amendment result = runtime_frames_add(frames, resolver, event);
    pthread_mutex_unlock(&self->lock);
    return result;
}

static enum amendment amend(struct sample_hook *hook, struct resolver *resolver,
                            const struct timed_event *event)
{
    struct instant_source *self = CONTAINER_OF(hook, struct instant_source, hook);
    enum amendment worst = AMEND_NEEDLESS;
    vec_each (frames, &self->followed) {
        enum amendment result = add_frames(self, *frames, resolver, event);
        if (result == AMEND_MISSING)
            (*frames)->missed[gap_of(self, resolver->process, event)]++;
        worst = MAX(worst, result);
    }
    return worst;
}

static bool amend_wait(struct sample_hook *hook, struct resolver *resolver,
                       const struct timed_event *look)
{
    struct instant_source *self = CONTAINER_OF(hook, struct instant_source, hook);
    bool is_complete = true;
    vec_each (frames, &self->followed) {
        if (!(*frames)->reader)
            continue;
        uint64_t *short_waits = &(*frames)->missed[GAP_SHORT_WAIT];
        bool is_added = add_frames(self, *frames, resolver, look) != AMEND_MISSING;
        /* The switch that was counted as missed may lie in an earlier part. */
        *short_waits -= is_added && *short_waits;
        is_complete &= is_added;
    }
    return is_complete;
}

static void end_part(struct sample_hook *hook, uint64_t samples, struct sink *sink)
{
    struct instant_source *self = CONTAINER_OF(hook, struct instant_source, hook);
    vec_each (frames, &self->followed)
        runtime_frames_end_part(*frames, samples, self->bpf_needs.text, sink);
    map_free(&self->denied);
}

static void note_sleeper(struct source *source, struct task_id task, uint64_t time, uint64_t ip)
{
    struct instant_source *self = self_of(source);
    pthread_mutex_lock(&self->lock);
    vec_each (frames, &self->followed) {
        struct captures *captures = &(*frames)->captures;
        struct walk_plan plan;
        if (!(*frames)->reader || !captures_locate(captures, task.pid, &plan))
            continue;
        self->reader->ops->collect(self->reader); /* its earlier stacks must come first */
        captures->interpreter->read_sleeper(
            captures, &plan, (struct sleeping_thread){.task = task, .time = time, .ip = ip});
    }
    pthread_mutex_unlock(&self->lock);
}

static void collect(struct source *source, struct pass *pass)
{
    uint64_t lag = self_of(source)->reader->lag;
    pass->watermark = MIN(pass->watermark, pass->now - lag);
}

static void feed(struct source *source, struct merge *merge, uint64_t converted_until)
{
    (void)merge;
    struct instant_source *self = self_of(source);
    if (converted_until < self->next_expiry)
        return;
    self->next_expiry = converted_until + NS_PER_S;
    pthread_mutex_lock(&self->lock);
    vec_each (frames, &self->followed)
        captures_expire(&(*frames)->captures, converted_until);
    pthread_mutex_unlock(&self->lock);
}

static void step(struct worker *worker, void *context)
{
    struct instant_source *self = context;
    pthread_mutex_lock(&self->lock);
    self->reader->ops->serve(self->reader);
    self->reader->ops->collect(self->reader);
    pthread_mutex_unlock(&self->lock);
    worker_schedule(worker, COLLECT_EVERY);
}

static bool start(struct source *source, struct error *error)
{
    struct instant_source *self = self_of(source);
    struct worker_job job = {
        .name = "oprec-walks", .step = step, .context = self, .runs_ahead = true};
    worker_watch(&self->worker, self->reader->fd);
    return worker_start(&self->worker, job, error);
}

static void enable(struct source *source, bool enabled)
{
    struct instant_source *self = self_of(source);
    if (!self->reader->ops->enable)
        return;
    pthread_mutex_lock(&self->lock);
    self->reader->ops->enable(self->reader, enabled);
    pthread_mutex_unlock(&self->lock);
}

static void stop(struct source *source)
{
    enable(source, false);
    worker_stop(&self_of(source)->worker);
}

static void close_source(struct source *source)
{
    struct instant_source *self = self_of(source);
    worker_close(&self->worker);
    if (self->reader)
        self->reader->ops->close(self->reader);
    vec_each (frames, &self->followed) {
        captures_free(&(*frames)->captures);
        interleaver_clear(&(*frames)->interleaver);
        free(*frames);
    }
    vec_free(&self->followed);
    map_free(&self->substituted);
    map_free(&self->denied);
    free(self);
}

static bool is_running(const struct target *target, struct captures *captures)
{
    AUTO(map_free) struct map seen = {0};
    struct walk_plan unused;
    for (uint32_t i = 0; i < target->tasks.len; i++)
        if (map_intern(&seen, target->tasks.at[i].pid, i) == i &&
            captures_locate(captures, target->tasks.at[i].pid, &unused))
            return true;
    return false;
}

/* Whether to look for a reader of this runtime. If not, its obstacle says why. */
static bool wants_reader(const struct target *target, enum runtime_id id,
                         struct runtime_frames *frames)
{
    struct error *obstacle = &frames->obstacle;
    if (unwind_host_machine() != EM_X86_64)
        return error_set(obstacle, ENOSYS, "oprec reads them only on x86-64. %s",
                         runtimes[id].interpreter->other_machines);
    if (!file_has_proc())
        return error_set(obstacle, ENOENT, "/proc is not mounted");
    if (target->cpu_wide)
        return error_set(obstacle, EINVAL, "whole CPUs were recorded. Use a command, or --pid");
    return runtimes_include(target->options, id) ||
           (!target->command.pid && is_running(target, &frames->captures)) ||
           error_set(obstacle, EINVAL, "another program started it. Record with --runtimes=%s",
                     runtimes[id].name);
}

static struct walk_reader *open_without_bpf(struct instant_source *self, enum runtime_id id,
                                            struct runtime_frames *frames)
{
    struct source_set *sources = self->sources;
    bool has_library = id == RUNTIME_PYTHON && sources->perf;
    struct error library_needs;
    if (!has_library)
        error_format(&frames->obstacle, EPERM, "that takes %s", self->bpf_needs.text);
    else if (!sources->target->command.pid)
        error_format(&frames->obstacle, EPERM, "attaching takes %s%s", self->bpf_needs.text,
                     is_linked_statically() ? "" : "; or let oprec start it");
    else if (!(self->reader = python_preload_open(sources, &frames->captures, &library_needs)))
        error_format(&frames->obstacle, ENOSYS, "BPF takes %s; and the way without it takes %s",
                     self->bpf_needs.text, library_needs.text);
    sources->waits_need_look |= self->reader != NULL;
    return has_library ? self->reader : NULL;
}

/* `wanted` has the captures of each runtime that is to be read, by its id. */
static void open_reader(struct instant_source *self, struct captures *const *wanted)
{
    struct walk_reader *bpf = self->reader =
        bpf_reader_open(self->sources, wanted, &self->bpf_needs);
    for (enum runtime_id id = 0; id < RUNTIMES; id++) {
        if (!wanted[id])
            continue;
        struct runtime_frames *frames = CONTAINER_OF(wanted[id], struct runtime_frames, captures);
        frames->reader = bpf ?: open_without_bpf(self, id, frames);
        frames->interleaver.by_name = !frames->reader;
    }
}

struct source *instant_source_open(struct source_set *sources, struct error *error)
{
    static const struct source_ops without_reader = {.close = close_source};
    static const struct source_ops ops = {.start = start,
                                          .enable = enable,
                                          .stop = stop,
                                          .close = close_source,
                                          .collect = collect,
                                          .feed = feed,
                                          .note_sleeper = note_sleeper};
    struct instant_source *self = must_malloc(sizeof *self);
    *self = (struct instant_source){
        .source.ops = &without_reader,
        .hook = {.amend = amend, .amend_wait = amend_wait, .end_part = end_part},
        .sources = sources,
        .lock = PTHREAD_MUTEX_INITIALIZER};
    struct captures *wanted[RUNTIMES] = {0};
    bool is_any_wanted = false;
    for (enum runtime_id id = 0; id < RUNTIMES; id++) {
        if (!runtimes[id].interpreter || !(runtimes_allowed(sources->target->options) >> id & 1))
            continue;
        struct runtime_frames *frames = must_calloc(1, sizeof *frames);
        frames->captures = captures_new(runtimes[id].interpreter,
                                        sources->options->callgraph ? WALK_DEPTH_MAX : FLAT_DEPTH);
        frames->interleaver = (struct interleaver){.captures = &frames->captures, .by_name = true};
        vec_push(&self->followed, frames);
        wanted[id] = wants_reader(sources->target, id, frames) ? &frames->captures : NULL;
        is_any_wanted |= wanted[id] != NULL;
        sources->hook = &self->hook;
    }
    if (is_any_wanted)
        open_reader(self, wanted);
    if (!self->reader)
        return &self->source;
    self->source.ops = &ops;
    self->hook.classify = self->reader->ops->owns ? classify : NULL;
    if (worker_open(&self->worker, error))
        return &self->source;
    close_source(&self->source);
    return NULL;
}
