#include "record/source/spans/spans.h"

#include "libsample/base/clock.h"
#include "record/pipeline/converter.h"
#include "record/source/spans/programs.h"
#include "record/source/spans/uprobes.h"

#include <errno.h>
#include <sys/eventfd.h>

enum {
    BUSY_POLL_MS = 1, /* while there is a ring to read */
    IDLE_POLL_MS = 100,
    BATCH_BYTES = 256 << 10,
    /* With this much waiting for the converter, marks stay in their rings, which count what they
     * have no room for. */
    BACKLOG_BYTES = 80 << 20,
};

struct span_source {
    struct source source;
    struct programs programs;
    struct uprobes uprobes;
    struct converter *converter;
    struct batch batch;
    pthread_t thread;
    bool running;
    int wake; /* an eventfd */
    atomic_bool stopping;
};

static struct span_source *self_of(struct source *source)
{
    return CONTAINER_OF(source, struct span_source, source);
}

static void hand_in(struct span_source *self, string_vec *warnings, bool is_last)
{
    if (!self->converter)
        return buffer_free(&self->batch.records);
    vec_each (warning, warnings)
        converter_warn(self->converter, *warning);
    warnings->len = 0;
    self->batch.can_wait = !self->batch.records.len;
    queue_put(&self->converter->queue, &self->batch, is_last);
}

static void *read_spans(void *argument)
{
    struct span_source *self = argument;
    pthread_setname_np(pthread_self(), "oprec-spans");
    uint64_t next_batch = 0, watermark = 0, looked = 0;
    for (bool is_last = false; !is_last;) {
        is_last = self->stopping;
        bool is_busy = self->programs.open.len || self->uprobes.rings.len;
        /* A program that offers its ring after this moment can have no earlier marks. */
        looked = clock_now();
        int period = self->converter ? queue_period_ms(&self->converter->queue) : IDLE_POLL_MS;
        int patience = is_last ? 0 : is_busy ? BUSY_POLL_MS : period;
        if (!programs_accept(&self->programs, self->wake, patience))
            looked += (uint64_t)patience * NS_PER_MS;
        bool is_due = is_last || clock_now() >= next_batch;
        if (is_last || !self->converter || self->converter->queue.bytes < BACKLOG_BYTES) {
            watermark = programs_read(&self->programs, is_due, is_last, &self->batch.records);
            watermark = looked < watermark ? looked : watermark;
            uprobes_read(&self->uprobes, &self->batch.records);
        } else {
            watermark = looked - NS_PER_S > watermark ? looked - NS_PER_S : watermark;
        }
        if (is_last)
            uprobes_warn(&self->uprobes, &self->programs.warnings);
        if (is_due || self->batch.records.len >= BATCH_BYTES) {
            self->batch.watermark = is_last ? UINT64_MAX : watermark;
            hand_in(self, &self->programs.warnings, is_last);
            next_batch = clock_now() + (uint64_t)period * NS_PER_MS;
        }
    }
    return NULL;
}

static bool start(struct source *source, struct converter *converter, struct error *error)
{
    struct span_source *self = self_of(source);
    self->converter = converter;
    if (converter)
        self->batch.producer = queue_add_producer(&converter->queue);
    self->running = !(errno = pthread_create(&self->thread, NULL, read_spans, self));
    return self->running || error_errno(error, "cannot start a thread (see ulimit -u)");
}

/* The probes stay on in a pause, so that the end of a span that began before it is seen. */
static void enable(struct source *source, bool enabled)
{
    (void)source, (void)enabled;
}

static void stop(struct source *source)
{
    struct span_source *self = self_of(source);
    self->stopping = true;
    eventfd_write(self->wake, 1);
    if (self->running)
        pthread_join(self->thread, NULL);
    self->running = false;
}

static void read_totals(struct source *source, struct source_totals *totals)
{
    (void)source, (void)totals;
}

static void close_source(struct source *source)
{
    struct span_source *self = self_of(source);
    stop(source);
    programs_close(&self->programs);
    uprobes_close(&self->uprobes);
    auto_close(&self->wake);
    free(self);
}

struct source *span_source_open(struct target *target, struct setup *setup, struct error *error)
{
    static const struct source_ops ops = {.start = start,
                                          .enable = enable,
                                          .stop = stop,
                                          .read_totals = read_totals,
                                          .close = close_source};
    (void)setup;
    struct span_source *self = must_calloc(1, sizeof *self);
    self->source.ops = &ops;
    self->wake = eventfd(0, EFD_CLOEXEC);
    if (!uprobes_open(&self->uprobes, target, error) ||
        (self->wake < 0 && !error_errno(error, "cannot make an eventfd"))) {
        close_source(&self->source);
        return NULL;
    }
    programs_open(&self->programs, target);
    return &self->source;
}
