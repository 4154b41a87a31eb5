/* The source of spans. Its thread sleeps until a program offers a ring, and from then on reads the
 * marks every millisecond. When oprec only counts, it follows the programs' wishes to pause. */
#include "libsample/base/clock.h"
#include "record/source/spans/programs.h"
#include "record/source/spans/uprobes.h"

#include <sys/param.h>

#define READ_EVERY NS_PER_MS
#define TIDY_EVERY (100 * NS_PER_MS)
/* With this much waiting for the converter, marks stay in their rings, which count what they have
 * no room for. They then hold the converter up for LONGEST_HOLD at most. */
#define BACKLOG_BYTES (80 << 20)
#define LONGEST_HOLD NS_PER_S
#define BUSY_PATIENCE (20 * NS_PER_MS) /* so that the marks in the queue stay few */

struct span_source {
    struct source source;
    struct queue *queue;
    struct programs programs;
    struct uprobes uprobes;
    struct worker worker;
    uint64_t next_tidy;
    _Atomic uint64_t watermark;
    atomic_bool is_idle; /* it has nothing to read and needs no watermark */
};

static struct span_source *self_of(struct source *source)
{
    return CONTAINER_OF(source, struct span_source, source);
}

static void read_spans(struct span_source *self, bool is_last)
{
    self->is_idle = false;
    /* A program that offers its ring after this moment can have no earlier marks. */
    uint64_t now = clock_now(), watermark = now - MIN(now, LONGEST_HOLD);
    bool expects_offer = programs_accept(&self->programs), tidies = now >= self->next_tidy;
    if (tidies)
        self->next_tidy = now + TIDY_EVERY;
    if (is_last || self->queue->bytes < BACKLOG_BYTES) {
        watermark = programs_read(&self->programs, tidies, is_last, self->queue);
        uprobes_read(&self->uprobes, self->queue);
    }
    vec_each (warning, &self->programs.warnings)
        queue_warn(self->queue, *warning);
    self->programs.warnings.len = 0;
    if (is_last)
        uprobes_warn(&self->uprobes, self->queue);
    self->watermark = MIN(now, watermark);
    self->is_idle = !expects_offer && !self->programs.open.len && !self->uprobes.rings.len;
}

static void step(struct worker *worker, void *context)
{
    struct span_source *self = context;
    read_spans(self, false);
    if (!self->is_idle)
        worker_schedule(worker, READ_EVERY);
}

static void collect(struct source *source, struct pass *pass)
{
    struct span_source *self = self_of(source);
    /* The thread stops being idle before it accepts a call, so these are tested in this order. */
    if (!programs_are_calling(&self->programs) && self->is_idle)
        return;
    uint64_t watermark = self->watermark;
    pass->watermark = MIN(pass->watermark, watermark);
    pass->patience = MIN(pass->patience, BUSY_PATIENCE);
}

static bool start(struct source *source, struct error *error)
{
    struct span_source *self = self_of(source);
    struct worker_job job = {.name = "oprec-spans", .step = step, .context = self};
    return worker_start(&self->worker, job, error);
}

static void stop(struct source *source)
{
    struct span_source *self = self_of(source);
    if (!self->worker.threads.len)
        return;
    worker_stop(&self->worker);
    read_spans(self, true);
}

static void close_source(struct source *source)
{
    struct span_source *self = self_of(source);
    worker_close(&self->worker);
    programs_close(&self->programs);
    uprobes_close(&self->uprobes);
    free(self);
}

/* It has no `enable`. The probes stay on in a pause, to see the end of a span that began before. */
struct source *span_source_open(struct source_set *sources, struct error *error)
{
    static const struct source_ops ops = {
        .start = start, .stop = stop, .close = close_source, .collect = collect};
    struct span_source *self = must_malloc(sizeof *self);
    *self = (struct span_source){.source.ops = &ops, .queue = &sources->queue};
    programs_open(&self->programs, sources->target);
    if (!uprobes_open(&self->uprobes, sources, error) || !worker_open(&self->worker, error)) {
        close_source(&self->source);
        return NULL;
    }
    worker_watch(&self->worker, self->programs.calls);
    return &self->source;
}
