/* The source of interpreters' frames. It yields no events. Each runtime's walk runs at the instant
 * of a sample, in BPF or while another source holds the thread, and this source adds the frames as
 * the stream converts the samples. It does next to nothing until an interpreter turns up. */
#include "libsample/base/file.h"
#include "libsample/runtime/runtime.h"
#include "record/source/instant/frames.h"
#include "record/source/source.h"
#include "record/target/runtimes.h"
#include "record/target/timetable.h"

#include <elf.h>
#include <errno.h>
#include <sys/param.h>

#define COLLECT_EVERY (20 * NS_PER_MS)
#define REMIND_EVERY (50 * NS_PER_MS)

/* A flat sample needs only the running function, but hidden frames may precede it. */
#define FLAT_DEPTH 4

struct instant_source {
    struct source source;
    struct sample_hook hook;
    struct source_set *sources;
    VEC(struct runtime_frames *) followed;
    struct bpf_walks *bpf;  /* or NULL */
    struct error bpf_needs; /* what BPF would take, if it is not used */
    atomic_bool bpf_works;  /* as far as we know */
    struct worker worker;   /* for BPF, once an interpreter has turned up */
    atomic_bool has_thread;

    pthread_mutex_t lock; /* guards all captures, and: */
    bool is_loaded;
    pid_vec newcomers; /* the processes that BPF has yet to learn of */

    /* These are for the thread that converts. */
    uint64_t next_expiry;
    struct map noticed;  /* the processes of this part that had a sample in an interpreter */
    struct map denied;   /* for each process of this part that was missed, proc_is_denied */
    struct map reminded; /* for each thread that was missed, when the tracer was last told */
};

static struct instant_source *self_of(struct source *source)
{
    return CONTAINER_OF(source, struct instant_source, source);
}

static uint64_t key_of(const struct process *process)
{
    return map_pair(process->pid, (uint32_t)map_hash(process->began));
}

/* If we are late, threads may have begun long waits before their frames could be read. */
static void look_at_waits(struct instant_source *self, pid_t pid)
{
    AUTO_VEC pid_vec tids = {0};
    if (self->sources->options->off_cpu)
        proc_threads(pid, &tids);
    vec_each (tid, &tids)
        SOURCES_CALL(self->sources, note_switch, (struct task_id){.pid = pid, .tid = *tid}, true);
}

/* Without BPF, the tracer holds the threads, and the sleepers' source looks at their waits. */
static void read_from_outside(struct instant_source *self, pid_t pid)
{
    if (!atomic_exchange(&self->sources->waits_need_look, true))
        timetable_request_tick();
    SOURCES_CALL(self->sources, note_interpreter, (struct task_id){.pid = pid});
    look_at_waits(self, pid);
}

/* Any thread may call it, with a process that probably has the interpreter. */
static void welcome(struct instant_source *self, struct runtime_frames *frames, pid_t pid)
{
    uint64_t space = walk_space_of(pid);
    frames->is_present = true;
    pthread_mutex_lock(&self->lock);
    captures_doubt(&frames->captures, space);
    bool by_bpf = self->bpf_works;
    if (by_bpf)
        vec_push(&self->newcomers, pid);
    pthread_mutex_unlock(&self->lock);
    if (!by_bpf)
        read_from_outside(self, pid);
    else if (self->has_thread)
        worker_schedule(&self->worker, 0);
    else
        timetable_request_tick();
}

static void note_code(struct source *source, pid_t pid, const char *path)
{
    vec_each (frames, &self_of(source)->followed)
        if ((*frames)->is_read && (*frames)->captures.interpreter->is_named(path))
            welcome(self_of(source), *frames, pid);
}

static bool is_denied(struct instant_source *self, const struct process *process)
{
    if (map_get(&self->denied, key_of(process)) == NO_ID)
        map_set(&self->denied, key_of(process), proc_is_denied((pid_t)process->pid));
    return map_get(&self->denied, key_of(process));
}

static enum frames_gap gap_of(struct instant_source *self, const struct process *process,
                              const struct timed_event *event)
{
    const struct source_set *sources = self->sources;
    if (is_denied(self, process))
        return GAP_DENIED;
    if (self->bpf_works || sources->target->uses_timers || event->type != TIMED_SAMPLE)
        return GAP_UNREAD;
    if (event->sample.event || !sources->has_stand_ins)
        return GAP_EVENT;
    return event->mode == MODE_KERNEL ? GAP_KERNEL : GAP_UNTRACED;
}

static void count_gap(struct instant_source *self, struct runtime_frames *frames,
                      const struct process *process, const struct timed_event *event)
{
    enum frames_gap gap = frames->gap == GAP_UNREAD ? gap_of(self, process, event) : frames->gap;
    frames->missed[gap]++;
    uint32_t moment = (uint32_t)(event->time / REMIND_EVERY);
    if (gap != GAP_UNTRACED || map_get(&self->reminded, event->tid) == moment)
        return;
    map_set(&self->reminded, event->tid, moment);
    SOURCES_CALL(self->sources, note_interpreter,
                 (struct task_id){.pid = (pid_t)event->pid, .tid = (pid_t)event->tid});
}

static enum amendment add_frames(struct instant_source *self, struct runtime_frames *frames,
                                 struct resolver *resolver, const struct timed_event *event)
{
    if (!frames->is_present)
        return AMEND_NEEDLESS;
    pthread_mutex_lock(&self->lock);
    enum amendment result = runtime_frames_add(frames, resolver, event);
    pthread_mutex_unlock(&self->lock);
    return result;
}

static enum amendment amend(struct sample_hook *hook, struct resolver *resolver,
                            const struct timed_event *event)
{
    struct instant_source *self = CONTAINER_OF(hook, struct instant_source, hook);
    const struct process *process = resolver->process;
    /* Without BPF, a wait gets its frames from a look, or from a like wait. */
    bool is_made_up = event->type == TIMED_SAMPLE && !self->bpf_works &&
                      event->sample.event == self->sources->declared.off_cpu_event;
    enum amendment worst = AMEND_NEEDLESS;
    vec_each (entry, &self->followed) {
        struct runtime_frames *frames = *entry;
        enum interpreter_support leaf = runtime_frames_notice(frames, resolver);
        /* This finds an interpreter that is embedded, or whose process we have missed. */
        if (leaf == INTERPRETER_KNOWN && frames->is_read &&
            map_get(&self->noticed, key_of(process)) == NO_ID) {
            map_set(&self->noticed, key_of(process), 0);
            welcome(self, frames, (pid_t)process->pid);
        }
        enum amendment result = add_frames(self, frames, resolver, event);
        bool is_page = event->type == TIMED_ALLOCATION && event->sample.is_page;
        if (result == AMEND_MISSING && !is_made_up && !is_page)
            count_gap(self, frames, process, event);
        worst = MAX(worst, MAX(result, leaf == INTERPRETER_ABSENT ? AMEND_NEEDLESS : AMEND_DONE));
    }
    return worst;
}

static bool amend_wait(struct sample_hook *hook, struct resolver *resolver,
                       const struct timed_event *look)
{
    struct instant_source *self = CONTAINER_OF(hook, struct instant_source, hook);
    bool is_complete = true;
    resolver->first_unwound = DEPTH_MAX; /* its stack pointers are of some later sample */
    vec_each (frames, &self->followed)
        is_complete &= add_frames(self, *frames, resolver, look) != AMEND_MISSING;
    return is_complete;
}

static void end_part(struct sample_hook *hook, uint64_t samples, struct sink *sink)
{
    struct instant_source *self = CONTAINER_OF(hook, struct instant_source, hook);
    pthread_mutex_lock(&self->lock);
    vec_each (frames, &self->followed)
        runtime_frames_end_part(*frames, samples, self->bpf_needs.text, sink);
    pthread_mutex_unlock(&self->lock);
    map_free(&self->noticed);
    map_free(&self->denied);
    map_free(&self->reminded);
}

static void note_still(struct source *source, const struct still_thread *thread)
{
    struct instant_source *self = self_of(source);
    vec_each (frames, &self->followed) {
        if (!(*frames)->is_present)
            continue;
        struct captures *captures = &(*frames)->captures;
        uint64_t space = thread->space ?: walk_space_of(thread->task.pid);
        pthread_mutex_lock(&self->lock);
        if (self->is_loaded)
            bpf_walks_collect(self->bpf); /* its earlier stacks must come first */
        const struct walk_plan *plan = captures_locate(captures, thread->task.pid, space);
        if (plan)
            captures->interpreter->read_still(captures, plan, thread);
        pthread_mutex_unlock(&self->lock);
    }
}

static void note_walk(struct source *source, uint32_t tid, uint64_t time, struct bytes message)
{
    struct instant_source *self = self_of(source);
    pthread_mutex_lock(&self->lock);
    vec_each (frames, &self->followed)
        runtime_frames_take_own(*frames, tid, time, message);
    pthread_mutex_unlock(&self->lock);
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

/* Only one thread calls it, and so it needs no lock while the kernel checks the program. */
static void load_walks(struct instant_source *self)
{
    struct error needs = {0};
    int fd = bpf_walks_load(self->bpf, &needs);
    pthread_mutex_lock(&self->lock);
    self->bpf_works = self->is_loaded = fd >= 0;
    self->bpf_needs = needs;
    vec_each (frames, &self->followed)
        (*frames)->bpf = self->is_loaded ? self->bpf : NULL;
    pthread_mutex_unlock(&self->lock);
    if (fd >= 0)
        worker_watch(&self->worker, fd);
}

static void step(struct worker *worker, void *context)
{
    struct instant_source *self = context;
    pthread_mutex_lock(&self->lock);
    pid_vec newcomers = self->newcomers;
    self->newcomers = (pid_vec){0};
    pthread_mutex_unlock(&self->lock);
    if (newcomers.len && self->bpf_works && !self->is_loaded)
        load_walks(self);
    if (self->is_loaded) {
        worker_schedule(worker, COLLECT_EVERY);
        pthread_mutex_lock(&self->lock);
        vec_each (pid, &newcomers)
            bpf_walks_introduce(self->bpf, *pid);
        bpf_walks_serve(self->bpf);
        bpf_walks_collect(self->bpf);
        pthread_mutex_unlock(&self->lock);
        vec_each (pid, &newcomers)
            look_at_waits(self, *pid);
    } else {
        vec_each (pid, &newcomers)
            read_from_outside(self, *pid);
    }
    vec_free(&newcomers);
}

/* What is known before the run need not wait for a mapping or a sample to tell of it. */
static void expect(struct instant_source *self, struct runtime_frames *frames, enum runtime_id id)
{
    const struct target *target = self->sources->target;
    frames->is_present = runtimes_command_is(target->options, id);
    vec_each (task, &target->tasks) {
        if (target->command.pid || task->pid != task->tid)
            continue;
        pthread_mutex_lock(&self->lock);
        bool has_it = captures_locate(&frames->captures, task->pid, walk_space_of(task->pid));
        pthread_mutex_unlock(&self->lock);
        if (has_it)
            welcome(self, frames, task->pid);
    }
}

static bool start_thread(struct instant_source *self, bool loads_first, struct error *error)
{
    struct worker_job job = {
        .name = "oprec-walks", .step = step, .context = self, .runs_ahead = true};
    if (!worker_open(&self->worker, error))
        return false;
    if (loads_first)
        load_walks(self);
    self->has_thread = true;
    return worker_start(&self->worker, job, error);
}

static bool needs_thread(const struct instant_source *self)
{
    bool is_present = false;
    vec_each (frames, &self->followed)
        is_present |= (*frames)->is_present;
    return is_present && self->bpf && !self->worker.is_open;
}

static void tick(struct source *source)
{
    struct error error;
    if (needs_thread(self_of(source)) && !start_thread(self_of(source), false, &error))
        queue_warn(&self_of(source)->sources->queue, must_strdup(error.text));
}

static bool start(struct source *source, struct error *error)
{
    struct instant_source *self = self_of(source);
    vec_each (frames, &self->followed)
        for (enum runtime_id id = 0; id < RUNTIMES; id++)
            if ((*frames)->is_read && runtimes[id].interpreter == (*frames)->captures.interpreter)
                expect(self, *frames, id);
    return !needs_thread(self) || start_thread(self, true, error);
}

static void stop(struct source *source)
{
    worker_stop(&self_of(source)->worker);
}

static void close_source(struct source *source)
{
    struct instant_source *self = self_of(source);
    worker_close(&self->worker);
    bpf_walks_close(self->bpf);
    vec_each (frames, &self->followed) {
        captures_free(&(*frames)->captures);
        interleaver_clear(&(*frames)->interleaver);
        free(*frames);
    }
    vec_free(&self->followed);
    vec_free(&self->newcomers);
    map_free(&self->noticed);
    map_free(&self->denied);
    map_free(&self->reminded);
    free(self);
}

static bool can_read(const struct target *target, const struct interpreter *interpreter,
                     struct error *obstacle)
{
    if (unwind_host_machine() != EM_X86_64 && unwind_host_machine() != EM_AARCH64)
        return error_set(obstacle, ENOSYS, "oprec reads them only on x86-64 and arm64. %s",
                         interpreter->other_machines);
    if (!file_has_proc())
        return error_set(obstacle, ENOENT, "/proc is not mounted");
    return !target->cpu_wide ||
           error_set(obstacle, EINVAL, "whole CPUs were recorded. Use a command, or --pid");
}

struct source *instant_source_open(struct source_set *sources, struct error *error)
{
    (void)error;
    static const struct source_ops ops = {.start = start,
                                          .tick = tick,
                                          .stop = stop,
                                          .close = close_source,
                                          .feed = feed,
                                          .note_code = note_code,
                                          .note_still = note_still,
                                          .note_walk = note_walk};
    const struct target *target = sources->target;
    struct instant_source *self = must_malloc(sizeof *self);
    *self = (struct instant_source){
        .source.ops = &ops,
        .hook = {.amend = amend, .amend_wait = amend_wait, .end_part = end_part},
        .sources = sources,
        .lock = PTHREAD_MUTEX_INITIALIZER};
    struct captures *read[RUNTIMES] = {0};
    for (enum runtime_id id = 0; id < RUNTIMES; id++) {
        if (!runtimes[id].interpreter || !(runtimes_allowed(target->options) >> id & 1))
            continue;
        struct runtime_frames *frames = must_calloc(1, sizeof *frames);
        frames->captures = captures_new(runtimes[id].interpreter,
                                        sources->options->callgraph ? WALK_DEPTH_MAX : FLAT_DEPTH);
        frames->id = id;
        frames->interleaver = interleaver_new(&frames->captures);
        frames->is_read = can_read(target, runtimes[id].interpreter, &frames->obstacle);
        vec_push(&self->followed, frames);
        read[id] = frames->is_read ? &frames->captures : NULL;
        sources->reads_interpreters |= frames->is_read;
        sources->hook = &self->hook;
    }
    if (sources->reads_interpreters && !target->uses_timers)
        self->bpf = bpf_walks_open(read, target->cpus.len, &self->bpf_needs);
    self->bpf_works = self->bpf;
    sources->bpf_program = self->bpf ? bpf_walks_program(self->bpf) : 0;
    return &self->source;
}
