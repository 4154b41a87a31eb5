/* The perf source. It declares and starts the events, hands their rings to the converter, and
 * follows CPUs as they come online. */
#include "libsample/base/clock.h"
#include "libsample/base/privilege.h"
#include "libsample/base/text.h"
#include "record/source/perf/drain.h"
#include "record/source/perf/multiplex.h"
#include "record/source/perf/samplers.h"
#include "record/target/timetable.h"

#include <errno.h>
#include <sys/param.h>

/* The stream mends a stack that an untouched page cuts short only for the samples after it has seen
 * one. So samples with stacks wait for this many periods at most, unless that is less than: */
#define STACK_WAIT_PERIODS 8
#define SHORTEST_STACK_WAIT (8 * NS_PER_MS)

enum {
    CPUS_CHECKED_PER_TICK = 8,
    HELPERS = 2, /* one can empty the rings while the other waits for /proc */
};

struct perf_source {
    struct source source;
    struct source_set *sources;
    struct setup setup;
    struct samplers samplers;
    struct drain drain;
    struct cpulist abandoned; /* came online, but could not be opened */
    size_t ticks;
    bool was_sparse; /* since this file began */
    size_t cpus_announced;

    pthread_mutex_t lock;     /* guards: */
    VEC(struct event_id) ids; /* that the decoder has yet to learn */
};

static struct perf_source *self_of(struct source *source)
{
    return CONTAINER_OF(source, struct perf_source, source);
}

/* Passes on the ids and rings that were made since the last call. */
static void announce(struct perf_source *self)
{
    struct samplers *samplers = &self->samplers;
    pthread_mutex_lock(&self->lock);
    vec_each (id, &samplers->new_ids)
        vec_push(&self->ids, *id);
    vec_free(&samplers->new_ids);
    while (self->cpus_announced < samplers->cpus.len) {
        const struct sampled_cpu *added = &samplers->cpus.at[self->cpus_announced++];
        drain_add_ring(&self->drain, added->ring, false);
        drain_add_ring(&self->drain, added->side_band, true);
    }
    pthread_mutex_unlock(&self->lock);
    if (samplers->tasks_refused)
        queue_warn(
            &self->sources->queue,
            must_asprintf("%d threads of child processes may not be traced, and were not sampled. "
                          "That takes %s",
                          (int)samplers->tasks_refused, PRIVILEGE(SYS_PTRACE)));
    samplers->tasks_refused = 0;
}

static bool start(struct source *source, struct error *error)
{
    struct perf_source *self = self_of(source);
    struct source_set *sources = self->sources;
    struct target *target = sources->target;
    struct samplers *samplers = &self->samplers;
    samplers->ring_size = setup_ring_size(&self->setup, sources, target->cpus.len);
    samplers->bpf_program = sources->bpf_program;
    if (!samplers_attach(samplers, error))
        return false;
    if (samplers->ring_size < sources->options->buffer_size)
        vec_push(&sources->declared.notices,
                 must_asprintf("buffers were cut to %s per CPU to fit the locked-memory limit. "
                               "Raise ulimit -l or kernel.perf_event_mlock_kb",
                               text_size(samplers->ring_size).text));
    announce(self);
    if (!target->command.pid || target->cpu_wide) {
        /* Changes are reported from before /proc is read, so that none falls in between. */
        samplers_switch(samplers, ANY_CPU, true);
        target_scan(target);
    }
    return true;
}

static void collect(struct source *source, struct pass *pass)
{
    struct perf_source *self = self_of(source);
    drain_collect(&self->drain, pass);
    uint64_t period = NS_PER_S / self->sources->target->options->events.frequency;
    if (self->setup.by_tables)
        pass->patience = MIN(pass->patience, MAX(STACK_WAIT_PERIODS * period, SHORTEST_STACK_WAIT));
}

static void feed(struct source *source, struct merge *merge, uint64_t converted_until)
{
    (void)converted_until;
    struct perf_source *self = self_of(source);
    pthread_mutex_lock(&self->lock);
    vec_each (id, &self->ids)
        decoder_add_id(&self->drain.context.decoder, id->id, id->config);
    vec_free(&self->ids);
    pthread_mutex_unlock(&self->lock);
    drain_feed(&self->drain, merge);
}

static void enable(struct source *source, bool enabled)
{
    self_of(source)->samplers.sampling = enabled;
    samplers_switch(&self_of(source)->samplers, ANY_CPU, true);
}

static void add_cpu(struct perf_source *self, struct cpu cpu)
{
    struct error error;
    bool ok = samplers_reopen(&self->samplers, cpu, &error);
    if (!ok && error.code == ENODEV)
        return; /* not quite up yet, or gone again */
    announce(self);
    if (ok)
        samplers_switch(&self->samplers, cpu, true);
    else
        cpulist_add(&self->abandoned, cpu);
    queue_warn(
        &self->sources->queue,
        ok ? must_asprintf("CPU %d came online during the recording. It was sampled after a short "
                           "gap, and programs started in that gap may lack names. For a full "
                           "account, bring it online first",
                           cpu.number)
           : must_asprintf("CPU %d came online during the recording and was not sampled: %s",
                           cpu.number, error.text));
}

static void follow_cpus(struct perf_source *self)
{
    bool cpu_wide = self->samplers.target->cpu_wide;
    size_t turn = self->ticks++;
    AUTO(cpulist_free) struct cpulist online = {0};
    struct error ignored;
    if (!cpulist_read(&online, CPUS_ONLINE, &ignored))
        return;
    /* Asking whether a whole CPU's event lives interrupts it, so large machines take turns. */
    size_t turns = cpu_wide ? (online.len + CPUS_CHECKED_PER_TICK - 1) / CPUS_CHECKED_PER_TICK : 1;
    for (size_t i = 0; i < online.len; i++)
        if (i % turns == turn % turns && !cpulist_has(&self->abandoned, online.at[i]) &&
            !samplers_cover(&self->samplers, online.at[i]))
            add_cpu(self, online.at[i]);
}

/* While switches are very frequent, only some get a stack. The stream is told so for all the time
 * in which that holds, and long waits are read from /proc meanwhile. */
static void follow_switch_rate(struct perf_source *self)
{
    uint64_t rate = drain_switch_rate(&self->drain);
    struct samplers *samplers = &self->samplers;
    bool sparse = rate > (samplers->sparse ? FEWER_SWITCHES : FREQUENT_SWITCHES);
    if (sparse == samplers->sparse)
        return;
    samplers->sparse = sparse;
    if (!sparse)
        samplers_switch(samplers, ANY_CPU, true);
    self->drain.is_sparse = sparse;
    queue_post(&self->sources->queue,
               &(struct timed_event){.type = sparse ? TIMED_SPARSE : TIMED_DENSE});
    if (sparse)
        samplers_switch(samplers, ANY_CPU, true);
    self->was_sparse |= sparse;
}

static void tick(struct source *source)
{
    follow_cpus(self_of(source));
    if (self_of(source)->sources->waits_have_stacks)
        follow_switch_rate(self_of(source));
}

static void stop(struct source *source)
{
    samplers_switch(&self_of(source)->samplers, ANY_CPU, false);
}

static void read_totals(struct source *source, struct source_totals *totals)
{
    struct perf_source *self = self_of(source);
    const struct declaration *declared = &self->sources->declared;
    if (self->was_sparse)
        queue_warn(
            &self->sources->queue,
            must_asprintf("while threads switched very often, only long waits and 1 in %d of the "
                          "others got a stack, and none a waker. Each thread's total is exact",
                          SPARSE_PERIOD));
    self->was_sparse = self->samplers.sparse;
    totals->lost += samplers_read(&self->samplers, NO_ID).lost;
    if (declared->off_cpu_event != NO_ID)
        totals->lost += samplers_read(&self->samplers, declared->off_cpu_event).lost;
    for (uint32_t i = 0; i < self->setup.plan.events.len; i++) {
        uint32_t row = self->setup.first_event + i;
        struct sampler_reading reading = samplers_read(&self->samplers, row);
        totals->lost += reading.lost;
        /* A task's event on one CPU counts as enabled while the task runs on any. */
        const struct target *target = self->samplers.target;
        const struct planned_event *event = &self->setup.plan.events.at[i];
        double missed =
            multiplex_missed(event, &target->cpus, reading.time_running,
                             target->cpu_wide ? reading.time_enabled : totals->clock_ns);
        char *warning = multiplex_warning(event->name, missed);
        if (warning)
            queue_warn(&self->sources->queue, warning);
        if (!row) {
            totals->first_count = reading.count;
            totals->first_missed = missed;
        }
    }
    drain_read_totals(&self->drain, totals);
}

static void close_source(struct source *source)
{
    struct perf_source *self = self_of(source);
    drain_free(&self->drain);
    samplers_free(&self->samplers);
    setup_free(&self->setup);
    vec_free(&self->ids);
    cpulist_free(&self->abandoned);
    free(self);
}

struct source *perf_source_open(struct source_set *sources, struct error *error)
{
    static const struct source_ops ops = {.start = start,
                                          .enable = enable,
                                          .tick = tick,
                                          .stop = stop,
                                          .read_totals = read_totals,
                                          .close = close_source,
                                          .collect = collect,
                                          .feed = feed};
    struct perf_source *self = must_malloc(sizeof *self);
    *self = (struct perf_source){
        .source.ops = &ops,
        .sources = sources,
        .samplers = {.setup = &self->setup,
                     .target = sources->target,
                     .sampling = timetable_starts_on_exec(sources->target->options)},
        .lock = PTHREAD_MUTEX_INITIALIZER};
    drain_init(&self->drain, sources);
    if (!setup_make(&self->setup, sources, error)) {
        close_source(&self->source);
        return NULL;
    }
    struct reader_context *context = &self->drain.context;
    context->stack_size = self->setup.stack_size;
    context->after_stack = self->setup.after_stack;
    vec_each (config, &self->setup.configs) {
        bool unmaps = config->role == ROLE_UNMAPS;
        decoder_add_attr(&context->decoder, &config->attr, config->event,
                         unmaps ? 0 : config->field_offset);
        vec_last(&context->decoder.layouts)->unmap_offset = unmaps ? config->field_offset : 0;
    }
    sources->helpers = sources->options->threads ?: HELPERS;
    return &self->source;
}
