/* What the tracer will sample, and how often. */
#include "record/source/tracer/tracer.h"

#include "events/open/open.h"
#include "libsample/base/file.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/utsname.h>

/* A stop holds a thread for some 0.1 ms, so these are as often as it is stopped unless the user
 * asks for more. The second is a prime, so as not to keep step with timers. */
#define TIMER_PERIOD (NS_PER_S / 250)
#define STAND_IN_PERIOD (NS_PER_S / 113)
#define SHORTEST_PERIOD (100 * NS_PER_US)

enum {
    CYCLES_PER_NS = 3 /* roughly */
};

static bool is_at_least(unsigned major, unsigned minor)
{
    struct utsname names = {0};
    uname(&names);
    char *rest;
    unsigned long own = strtoul(names.release, &rest, 10);
    return own > major || (own == major && strtoul(rest + (*rest == '.'), NULL, 10) >= minor);
}

/* Since these releases, CPU timers expire on the way back to user mode. gVisor claims to be 4.4. */
static bool timers_cut_calls(void)
{
    return !is_at_least(5, host_cpu.loses_first_argument ? 16 : 10);
}

static uint64_t period_of(uint64_t count, uint64_t frequency, bool is_clock)
{
    return !count ? NS_PER_S / frequency : is_clock ? count : count / CYCLES_PER_NS;
}

static const char *what_needs_perf(const struct source_set *sources)
{
    const struct source_options *options = sources->options;
    struct proc_schedule own;
    if (!host_cpu.words)
        return "on this architecture, sampling";
    if (!file_has_proc())
        return "without /proc, sampling";
    if (options->off_cpu && !(proc_schedule(main_thread(getpid()), &own) && own.turns))
        return "on this kernel, which has no /proc/PID/schedstat, recording waits";
    return options->branches                    ? "--branches"
           : options->data                      ? "--data"
           : options->spans.len                 ? "--span"
           : options->by_cpu                    ? "--separate-cpu"
           : sources->target->options->cpus.len ? "--cpu"
                                                : NULL;
}

/* Timers are a clock, and stand in for cycles as the perf source's clock does. */
static bool take_event(struct tracer *tracer, struct record_event *record, struct error *error)
{
    const struct event_options *asked = &tracer->sources->target->options->events;
    AUTO(event_plan_free) struct event_plan plan = {0};
    struct event_request request = {
        .lists = &asked->lists, .frequency = asked->frequency, .dry_run = true};
    if (!event_plan_make(&request, &plan, error))
        return false;
    const struct planned_event *event = plan.events.at;
    bool is_cycles = event->is_cycles || event->replaced;
    AUTO_FREE char *what = must_asprintf("event '%s'", event->requested);
    if (is_cycles ? asked->no_fallback : !event->is_clock)
        return target_needs_perf(what, error);
    if (plan.events.len > 1)
        return target_needs_perf("sampling more than one event", error);
    tracer->has_user = event->user;
    tracer->has_kernel = event->kernel || event->lost_kernel;
    tracer->keeps_period |= event->frequency != asked->frequency;
    if (tracer->keeps_period)
        tracer->period = period_of(event->period, event->frequency, event->is_clock);
    record->requested = tracer->requested_event = must_strdup(event->requested);
    record->flags = is_cycles ? EVENT_FALLBACK : 0;
    return true;
}

static void declare(struct tracer *tracer, struct record_event record)
{
    const struct source_options *options = tracer->sources->options;
    struct declaration *declared = &tracer->sources->declared;
    record.name = !tracer->has_kernel ? "cpu-clock:u"
                  : tracer->has_user  ? "cpu-clock"
                                      : "cpu-clock:k";
    record.flags |= EVENT_TIMER | (tracer->has_user ? EVENT_USER : 0) |
                    (tracer->has_kernel ? EVENT_KERNEL : 0) |
                    (options->callgraph ? EVENT_STACKS : 0);
    record.period = tracer->period;
    record.frequency = NS_PER_S / tracer->period;
    vec_push(&declared->events, (struct source_event){.record = record, .is_clock = true});
    declared->unwind = options->callgraph ? "cfi" : NULL;
    if (options->off_cpu)
        declare_off_cpu(declared);
    declared->fallback = must_strdup("by CPU timers");
    AUTO_FREE char *denial = event_denial();
    if (denial && tracer->sources->target->options->events.sampler == SAMPLER_AUTO)
        declared->remark =
            must_asprintf("perf events would give more samples at less cost, but %s", denial);
    declared->fallback_detail = declared->remark;
    if (tracer->signals_cut_calls)
        vec_push(&declared->notices, must_strdup("on this kernel or sandbox, tracing may cut a "
                                                 "system call short, although oprec resumes most"));
}

bool plan_timers(struct tracer *tracer, struct error *error)
{
    const struct target_options *options = tracer->sources->target->options;
    const char *what = what_needs_perf(tracer->sources);
    if (what)
        return target_needs_perf(what, error);
    tracer->has_user = tracer->has_kernel = true;
    tracer->signals_cut_calls = timers_cut_calls();
    tracer->keeps_period = options->events.frequency_given;
    tracer->period = tracer->keeps_period ? NS_PER_S / options->events.frequency : TIMER_PERIOD;
    struct record_event record = {.requested = "cpu-clock", .unit = "ns"};
    if (options->events.lists.len && !take_event(tracer, &record, error))
        return false;

    /* The kernel looks at CPU timers only at its ticks. */
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    tracer->tick = tracer->signals_cut_calls && clock_ns(tick) < SHORTEST_PERIOD
                       ? NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK)
                       : clock_ns(tick);
    if (tracer->keeps_period && tracer->period < tracer->tick / 10 * 9)
        vec_push(&tracer->sources->declared.notices,
                 must_asprintf("CPU timers give at most %d samples a second on this kernel",
                               (int)(NS_PER_S / tracer->tick)));
    tracer->period = MAX(tracer->period, tracer->tick);
    declare(tracer, record);
    if (options->dry_run || (options->verbose && tracer->sources->target->run == 1))
        fprintf(options->dry_run ? stdout : stderr,
                "%s: a CPU timer in each thread, every %ju ns\n",
                tracer->sources->declared.events.at[0].record.name, (uintmax_t)tracer->period);
    return true;
}

bool plan_stand_ins(struct tracer *tracer)
{
    const struct source_set *sources = tracer->sources;
    const struct event_options *asked = &sources->target->options->events;
    const struct source_event *first = sources->declared.events.at;
    if (!sources->reads_interpreters || !(first->is_clock || first->is_cycles) ||
        !(first->record.flags & EVENT_USER) || first->record.flags & (EVENT_BRANCHES | EVENT_DATA))
        return false;
    uint64_t own =
        MAX(period_of(first->record.period, first->record.frequency, first->is_clock), 1);
    tracer->has_user = true;
    tracer->keeps_period = asked->frequency_given || !first->record.frequency ||
                           first->record.frequency > asked->frequency;
    tracer->period = MAX(own, tracer->keeps_period ? SHORTEST_PERIOD : STAND_IN_PERIOD);
    tracer->replaced_period = own;
    return true;
}
