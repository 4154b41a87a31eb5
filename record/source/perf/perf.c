/* The perf source. It starts the events and the threads that read their rings, tells the stream of
 * the processes that exist already, and follows CPUs as they come online. */
#include "libsample/base/privilege.h"
#include "libsample/base/text.h"
#include "record/pipeline/converter.h"
#include "record/source/perf/drain.h"
#include "record/source/perf/samplers.h"
#include "record/target/timetable.h"

#include <errno.h>
#include <sys/param.h>

enum {
    CPUS_CHECKED_PER_TICK = 8
};

struct perf_source {
    struct source source;
    struct samplers samplers;
    struct drain drain;
    struct converter *converter;
    struct cpulist abandoned; /* came online, but could not be opened */
    size_t ticks;
    bool was_sparse; /* since this file began */
};

static struct perf_source *self_of(struct source *source)
{
    return CONTAINER_OF(source, struct perf_source, source);
}

/* Passes on the ids and rings that were made since the last call. */
static void announce(struct perf_source *self)
{
    struct samplers *samplers = &self->samplers;
    vec_each (id, &samplers->new_ids)
        converter_post(self->converter, (struct control){CONTROL_ID, .id = *id});
    vec_free(&samplers->new_ids);
    while (self->drain.rings < samplers->cpus.len)
        drain_add_ring(&self->drain, &samplers->cpus.at[self->drain.rings].ring);
    if (samplers->tasks_refused)
        converter_warn(
            self->converter,
            must_asprintf("%d threads of child processes may not be traced, and were not sampled. "
                          "That takes %s",
                          (int)samplers->tasks_refused, PRIVILEGE(SYS_PTRACE)));
    samplers->tasks_refused = 0;
}

static void adopt_processes(struct converter *converter, struct target *target)
{
    pid_vec pids = {0};
    if (target->cpu_wide)
        proc_processes(&pids);
    target_scan(target);
    vec_each (task, &target->tasks)
        vec_push(&pids, task->pid);

    AUTO(map_free) struct map adopted = {0};
    int hidden = 0;
    for (uint32_t i = 0; i < pids.len; i++)
        if (map_intern(&adopted, pids.at[i], i) == i)
            hidden += !stream_adopt_process(converter->stream, pids.at[i], &target->seen);
    vec_free(&pids);
    if (hidden)
        converter_warn(converter,
                       must_asprintf("%d running process%s may not be inspected, which "
                                     "leaves code there without names. That takes %s",
                                     hidden, hidden == 1 ? "" : "es", PRIVILEGE(SYS_PTRACE)));
}

/* The sleepers' source looks at each long wait while the kernel's switches do not tell all. */
static void set_observing(struct perf_source *self)
{
    const struct samplers *samplers = &self->samplers;
    const struct setup *setup = samplers->setup;
    self->converter->queue.observing =
        samplers->target->options->off_cpu &&
        (!setup->switches_have_stacks || setup->switches_need_look || samplers->sparse);
}

static bool start(struct source *source, struct converter *converter, struct error *error)
{
    struct perf_source *self = self_of(source);
    const struct setup *setup = self->samplers.setup;
    struct target *target = self->samplers.target;
    self->converter = converter;
    vec_each (config, &setup->configs) {
        if (config->role == ROLE_WAKERS)
            perf_queue_add_waking(converter->records, &config->attr, setup->woken_offset);
        else
            perf_queue_add_attr(converter->records, &config->attr, config->event);
    }
    if (!drain_start(&self->drain, &converter->queue, setup->stack_size,
                     setup_threads(setup, target->options, target->cpus.len), error))
        return false;
    set_observing(self);
    announce(self);
    if (!target->command.pid || target->cpu_wide) {
        /* Changes are reported from before we look at /proc, so that none falls in between. */
        samplers_switch(&self->samplers, ANY_CPU, true);
        adopt_processes(converter, target);
    }
    return true;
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
    converter_warn(
        self->converter,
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
    /* A task's events wait on every CPU that is present, so looking once a second is enough. */
    bool is_due = cpu_wide || turn % 10 == 9;
    vec_each (sampled, &self->samplers.cpus)
        is_due |= !sampled->samplers.len;
    AUTO(cpulist_free) struct cpulist online = {0};
    struct error ignored;
    if (!is_due || !cpulist_read(&online, CPUS_ONLINE, &ignored))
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
    uint64_t rate = 0;
    vec_each (reader, &self->drain.readers)
        rate = MAX(rate, reader->switch_rate);
    struct samplers *samplers = &self->samplers;
    bool sparse = rate > (samplers->sparse ? FREQUENT_SWITCHES / 2 : FREQUENT_SWITCHES);
    if (sparse == samplers->sparse)
        return;
    samplers->sparse = sparse;
    if (!sparse)
        samplers_switch(samplers, ANY_CPU, true);
    set_observing(self);
    converter_post(self->converter, (struct control){sparse ? CONTROL_SPARSE : CONTROL_DENSE});
    if (sparse)
        samplers_switch(samplers, ANY_CPU, true);
    self->was_sparse |= sparse;
}

static void tick(struct source *source)
{
    follow_cpus(self_of(source));
    if (self_of(source)->samplers.setup->switches_have_stacks)
        follow_switch_rate(self_of(source));
}

static void stop(struct source *source)
{
    samplers_switch(&self_of(source)->samplers, ANY_CPU, false);
    drain_stop(&self_of(source)->drain);
}

static void read_totals(struct source *source, struct source_totals *totals)
{
    struct perf_source *self = self_of(source);
    const struct setup *setup = self->samplers.setup;
    if (self->was_sparse)
        converter_warn(
            self->converter,
            must_asprintf("threads switched so often that only long waits and 1 in %d of the "
                          "others got a stack, and none a waker. Total times are exact",
                          SPARSE_PERIOD));
    self->was_sparse = self->samplers.sparse;
    totals->lost += samplers_read(&self->samplers, NO_ID).lost;
    for (uint32_t row = 0; row < setup->events.len; row++) {
        struct sampler_reading reading = samplers_read(&self->samplers, row);
        totals->lost += reading.lost;
        if (row == setup->off_cpu_event)
            continue;
        /* A task's event on one CPU counts as enabled while the task runs on any. */
        const struct target *target = self->samplers.target;
        const struct planned_event *event = &setup->plan.events.at[row];
        double missed = coverage_missed(event, &target->cpus, reading.time_running,
                                        target->cpu_wide ? reading.time_enabled : totals->clock_ns);
        char *warning = coverage_of_counter(event->name, missed);
        if (warning)
            converter_warn(self->converter, warning);
        if (!row) {
            totals->first_count = reading.count;
            totals->first_missed = missed;
        }
    }
}

static void close_source(struct source *source)
{
    struct perf_source *self = self_of(source);
    drain_stop(&self->drain);
    samplers_free(&self->samplers);
    cpulist_free(&self->abandoned);
    free(self);
}

struct source *perf_source_open(struct target *target, struct setup *setup, struct error *error)
{
    static const struct source_ops ops = {start, enable, tick, stop, read_totals, close_source};
    const struct options *options = target->options;
    struct perf_source *self = must_malloc(sizeof *self);
    *self = (struct perf_source){{&ops},
                                 {setup, target, setup_ring_size(setup, options, target->cpus.len),
                                  timetable_starts_on_exec(options)}};
    if (!samplers_attach(&self->samplers, error)) {
        close_source(&self->source);
        return NULL;
    }
    vec_each (sampled, &self->samplers.cpus)
        map_set(&setup->ring_fds, sampled->ring.cpu.number, sampled->ring.fd);
    if (self->samplers.ring_size < options->buffer_size)
        vec_push(&setup->notices,
                 must_asprintf("buffers were cut to %s per CPU to fit the locked-memory limit. "
                               "Raise ulimit -l or kernel.perf_event_mlock_kb",
                               text_size(self->samplers.ring_size).text));
    return &self->source;
}
