/* The source of resident memory. It works in rounds on a thread of its own, as the converter can be
 * busy for longer than a program lives. */
#include "libsample/base/clock.h"
#include "record/source/resident/sizes.h"
#include "record/source/source.h"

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
    _Atomic uint64_t done_until; /* no event is still to be put up to this time */

    pthread_mutex_t lock; /* guards: */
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

static void make_round(struct worker *worker, void *context)
{
    struct resident_source *self = context;
    pthread_mutex_lock(&self->lock);
    uint64_t now = clock_now();
    vec_each (fork, &self->forks)
        sizes_fork(&self->sizes, fork->pid, fork->creator, now);
    self->forks.len = 0;
    pthread_mutex_unlock(&self->lock);
    sizes_read(&self->sizes, now);
    self->done_until = now;
    uint64_t wait = (now - self->sizes.began) / ROUNDS_IN_AGE;
    worker_schedule(worker, MIN(MAX(wait, SHORTEST_ROUND), LONGEST_ROUND));
}

static bool start(struct source *source, struct error *error)
{
    struct resident_source *self = self_of(source);
    const struct target *target = self->sources->target;
    self->done_until = self->sizes.began = clock_now();
    if (target->command.pid)
        sizes_adopt(&self->sizes, target->command.pid, true);
    vec_each (task, &target->tasks)
        if (!sizes_find(&self->sizes, task->pid))
            sizes_adopt(&self->sizes, task->pid, false);
    struct worker_job job = {
        .name = "oprec-resident", .step = make_round, .context = self, .runs_ahead = true};
    return worker_start(&self->worker, job, error);
}

static void collect(struct source *source, struct pass *pass)
{
    pass->watermark = MIN(pass->watermark, self_of(source)->done_until);
}

static void stop(struct source *source)
{
    worker_stop(&self_of(source)->worker);
}

static void close_source(struct source *source)
{
    struct resident_source *self = self_of(source);
    worker_close(&self->worker);
    sizes_free(&self->sizes);
    vec_free(&self->forks);
    free(self);
}

struct source *resident_source_open(struct source_set *sources, struct error *error)
{
    static const struct source_ops unneeded = {.close = close_source};
    static const struct source_ops ops = {.start = start,
                                          .stop = stop,
                                          .close = close_source,
                                          .collect = collect,
                                          .note_fork = note_fork};
    struct resident_source *self = must_malloc(sizeof *self);
    *self = (struct resident_source){.source.ops = sources->options->memory ? &ops : &unneeded,
                                     .sources = sources,
                                     .sizes.queue = &sources->queue,
                                     .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!sources->options->memory || worker_open(&self->worker, error))
        return &self->source;
    close_source(&self->source);
    return NULL;
}
