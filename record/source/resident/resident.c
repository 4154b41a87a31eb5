/* The source of resident memory. It works in rounds on a thread of its own, as the converter can be
 * busy for longer than a program lives. */
#include "libsample/base/clock.h"
#include "libsample/base/file.h"
#include "record/source/resident/faults.h"
#include "record/source/resident/pages.h"
#include "record/source/resident/sizes.h"
#include "record/source/source.h"

#include <errno.h>

#define SHORTEST_ROUND NS_PER_MS
#define LONGEST_ROUND (10 * NS_PER_MS)

enum {
    ROUNDS_IN_AGE = 1024
};

struct noted_fork {
    pid_t pid;
    struct task_id creator;
};

struct resident_source {
    struct source source;
    struct source_set *sources;
    struct worker worker;
    struct sizes sizes;
    bool has_pages;
    struct faults faults;
    struct pages pages;
    struct page_witness witness;
    struct task_id witnessed;
    bool has_asked;
    int pagemap;                 /* of that thread, once it has been asked for; or -1 */
    uint64_t lost;               /* records that have been reported as such */
    _Atomic uint64_t done_until; /* no event is still to be put up to this time */

    pthread_mutex_t lock; /* guards the switching of the samplers, and: */
    VEC(struct noted_fork) forks;
};

static struct resident_source *self_of(struct source *source)
{
    return CONTAINER_OF(source, struct resident_source, source);
}

static void note_fork(struct source *source, pid_t pid, struct task_id creator)
{
    struct resident_source *self = self_of(source);
    pthread_mutex_lock(&self->lock);
    vec_push(&self->forks, (struct noted_fork){pid, creator});
    pthread_mutex_unlock(&self->lock);
}

static void forget_pagemap(struct resident_source *self)
{
    auto_close(&self->pagemap);
    self->pagemap = -1;
}

static bool turn_to(struct page_witness *witness, pid_t pid, uint64_t *rss)
{
    struct resident_source *self = CONTAINER_OF(witness, struct resident_source, witness);
    const struct sized_process *process = sizes_find(&self->sizes, pid);
    forget_pagemap(self);
    if (!process)
        return false;
    self->witnessed = process->task;
    self->has_asked = false;
    *rss = process->rss;
    return true;
}

static enum page_state ask(struct page_witness *witness, uint64_t address)
{
    struct resident_source *self = CONTAINER_OF(witness, struct resident_source, witness);
    if (!self->has_asked)
        self->pagemap = proc_open(self->witnessed, "pagemap");
    self->has_asked = true;
    return proc_page_state(self->pagemap, address);
}

static bool read_rss(struct page_witness *witness, uint64_t *rss)
{
    return proc_anonymous_rss(CONTAINER_OF(witness, struct resident_source, witness)->witnessed,
                              rss);
}

static void count_losses(struct resident_source *self)
{
    uint64_t lost = faults_lost(&self->faults);
    if (lost > self->lost)
        queue_post(
            &self->sources->queue,
            &(struct timed_event){.type = TIMED_LOST, .lost = {lost - self->lost, LOSS_MEMORY}});
    self->lost = lost;
}

static void take_faults(struct resident_source *self)
{
    uint64_t announced = self->faults.announced_lost;
    for (struct timed_event event; faults_take(&self->faults, &event);) {
        bool is_fork = event.type == TIMED_FORK && event.pid != event.parent.pid;
        if (is_fork)
            sizes_fork(&self->sizes, (pid_t)event.pid,
                       (struct task_id){(pid_t)event.parent.pid, (pid_t)event.parent.tid},
                       event.time);
        if (event.type == TIMED_SAMPLE && event.sample.event == NO_ID) {
            pages_take_fault(&self->pages, &event);
        } else if (event.type == TIMED_SAMPLE) {
            sizes_adopt(&self->sizes, (pid_t)event.pid, false); /* in case its fork was lost */
            pages_take_stack(&self->pages, &event);
        } else if (event.type == TIMED_FORK || event.type == TIMED_NAME ||
                   event.type == TIMED_EXIT) {
            pages_take_change(&self->pages, &event);
        }
    }
    if (announced != self->faults.announced_lost)
        count_losses(self);
}

static void make_round(struct resident_source *self)
{
    faults_gather(&self->faults);
    pthread_mutex_lock(&self->lock);
    uint64_t now = clock_now();
    vec_each (fork, &self->forks)
        sizes_fork(&self->sizes, fork->pid, fork->creator, now);
    self->forks.len = 0;
    self->pages.is_paused = !self->faults.samplers.sampling;
    pthread_mutex_unlock(&self->lock);
    take_faults(self);
    sizes_read(&self->sizes, now);
    pages_end_round(&self->pages, &self->witness, now);
    forget_pagemap(self);
    self->done_until = now;
}

static void step(struct worker *worker, void *context)
{
    struct resident_source *self = context;
    make_round(self);
    pthread_mutex_lock(&self->lock);
    faults_adapt(&self->faults, self->done_until, self->done_until >= self->pages.next_thinning);
    pthread_mutex_unlock(&self->lock);
    uint64_t wait =
        self->faults.samplers.thin ? 0 : (self->done_until - self->sizes.began) / ROUNDS_IN_AGE;
    worker_schedule(worker, MIN(MAX(wait, SHORTEST_ROUND), LONGEST_ROUND));
}

static bool start(struct source *source, struct error *error)
{
    struct resident_source *self = self_of(source);
    const struct target *target = self->sources->target;
    self->done_until = self->pages.began = self->sizes.began = clock_now();
    if (!target->command.pid)
        samplers_switch(&self->faults.samplers, ANY_CPU, true);
    vec_each (reader, &self->faults.readers)
        worker_watch(&self->worker, reader->ring.fd);
    if (target->command.pid)
        sizes_adopt(&self->sizes, target->command.pid, true);
    vec_each (task, &target->tasks)
        sizes_adopt(&self->sizes, task->pid, false);
    struct worker_job job = {
        .name = "oprec-resident", .step = step, .context = self, .runs_ahead = true};
    return worker_start(&self->worker, job, error);
}

static void enable(struct source *source, bool enabled)
{
    struct resident_source *self = self_of(source);
    pthread_mutex_lock(&self->lock);
    if (enabled != self->faults.samplers.sampling) {
        self->faults.samplers.sampling = enabled;
        samplers_switch(&self->faults.samplers, ANY_CPU, true);
    }
    pthread_mutex_unlock(&self->lock);
}

static void collect(struct source *source, struct pass *pass)
{
    pass->watermark = MIN(pass->watermark, self_of(source)->done_until);
}

static void stop(struct source *source)
{
    struct resident_source *self = self_of(source);
    if (!self->worker.threads.len)
        return;
    worker_stop(&self->worker);
    samplers_switch(&self->faults.samplers, ANY_CPU, false);
    self->sizes.next_reading = self->sizes.put_at = self->pages.next_scan = 0;
    make_round(self);
    if (self->has_pages)
        count_losses(self);
}

static void close_source(struct source *source)
{
    struct resident_source *self = self_of(source);
    worker_close(&self->worker);
    faults_free(&self->faults);
    pages_free(&self->pages);
    sizes_free(&self->sizes);
    vec_free(&self->forks);
    free(self);
}

static bool open_pages(struct resident_source *self, struct error *error)
{
    struct declaration *declared = &self->sources->declared;
    self->pages = (struct pages){.queue = &self->sources->queue,
                                 .event = (uint32_t)declared->events.len,
                                 .page_size = (uint64_t)getpagesize()};
    if (!file_has_proc())
        return error_set(error, ENOENT, "/proc is not mounted");
    if (!faults_open(&self->faults, self->sources, self->pages.event, error))
        return false;
    struct record_event record = {.name = "resident",
                                  .requested = "resident",
                                  .unit = "bytes",
                                  .flags = EVENT_RESIDENT | EVENT_STACKS | EVENT_USER,
                                  .period = PAGES_INTERVAL};
    if (!self->faults.setup.configs.at[0].attr.exclude_kernel)
        record.flags |= EVENT_KERNEL;
    vec_push(&declared->events, (struct source_event){.record = record});
    return self->has_pages = true;
}

/* A run needs the heap or the pages. The heap's source has refused a command that has neither. */
static bool choose_way(struct resident_source *self, struct error *error)
{
    struct declaration *declared = &self->sources->declared;
    bool has_heap = false;
    vec_each (event, &declared->events)
        has_heap |= event->record.flags & EVENT_HEAP;
    if (self->sources->target->uses_timers)
        return has_heap ||
               target_needs_perf("--memory can follow the heap only of a command that oprec "
                                 "starts. The memory of a running process",
                                 error);
    if (open_pages(self, error))
        return true;
    faults_free(&self->faults);
    self->faults = (struct faults){0};
    if (!has_heap)
        return error_prefix(error, "--memory cannot sample resident pages");
    string_vec_printf(&declared->notices, "only the heap was sampled, and not resident pages: %s",
                      error->text);
    return true;
}

struct source *resident_source_open(struct source_set *sources, struct error *error)
{
    static const struct source_ops unneeded = {.close = close_source};
    static const struct source_ops ops = {.start = start,
                                          .enable = enable,
                                          .stop = stop,
                                          .close = close_source,
                                          .collect = collect,
                                          .note_fork = note_fork};
    struct resident_source *self = must_malloc(sizeof *self);
    *self = (struct resident_source){.source.ops = sources->options->memory ? &ops : &unneeded,
                                     .sources = sources,
                                     .sizes.queue = &sources->queue,
                                     .witness = {turn_to, ask, read_rss},
                                     .pagemap = -1,
                                     .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!sources->options->memory || (worker_open(&self->worker, error) && choose_way(self, error)))
        return &self->source;
    close_source(&self->source);
    return NULL;
}
