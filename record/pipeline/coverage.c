#include "record/pipeline/coverage.h"

#include "events/open/open.h"
#include "libsample/base/clock.h"
#include "libsample/base/text.h"
#include "libsample/format/advice.h"

#include <sys/param.h>

#define WORTH_A_WARNING (10 * NS_PER_MS)
#define STACK_COPY_NS                                                                              \
    3000 /* for which a sample with a copy holds its thread up, as measured on x86 */

double coverage_missed(const struct planned_event *event, const struct cpulist *cpus,
                       uint64_t running, uint64_t due)
{
    uint32_t type = event->variants.at[0].attr->type;
    if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT ||
        running + WORTH_A_WARNING > due)
        return 0;
    vec_each (cpu, cpus)
        if (!event->is_package && !event_variant_on(event, *cpu))
            return 0;
    return 1 - (double)running / (double)due;
}

char *coverage_of_counter(const char *name, double missed)
{
    if (missed >= 1)
        return must_asprintf("%s never got a counter: %s", name, event_counter_shortage());
    /* The share is rounded, so that repeated runs and rotated files give the same warning. */
    return missed < 0.1 ? NULL
                        : must_asprintf("%s had a counter for only about %d%% of the time, so its "
                                        "total is too low: %s",
                                        name, MAX(10, (int)(10.5 - 10 * missed) * 10),
                                        event_counter_shortage());
}

char *coverage_of_nothing(const struct setup *setup, const struct source_totals *measured,
                          bool was_on)
{
    const struct planned_event *first = setup->plan.events.at;
    if (!was_on)
        return must_strdup("no samples: the run ended before sampling was turned on. Shorten "
                           "--delay, or after --paused send SIGUSR2");
    if (measured->first_missed >= 1)
        return must_asprintf("no samples: %s never got a counter", first->name);
    if (first->is_clock || first->is_cycles)
        return must_strdup(advice_on_no_samples);
    if (measured->first_count)
        return must_asprintf("no samples: %s happened %s times, too few for a sample to be taken. "
                             "Give it a smaller count, as in NAME/period=1/",
                             first->name, text_grouped(measured->first_count).text);
    return must_asprintf(
        "no samples: %s never happened in the target. Check that the program causes it%s",
        first->name, first->kernel ? "" : " in user mode, which is all that was measured");
}

char *coverage_of_slowdown(uint64_t stack_copies, uint64_t cpu_ns)
{
    /* Where copies seem to fill the time, they are cheaper than we assume, so the estimate stops.
     */
    uint64_t cost = MIN(stack_copies * STACK_COPY_NS, cpu_ns / 2);
    if (cost < WORTH_A_WARNING || cost < cpu_ns / 8)
        return NULL;
    return must_asprintf("copying %s stacks added roughly %d%% or more to the target's CPU time. "
                         "For truer times, use a "
                         "lower -F or a larger count, and no --wall or --off-cpu",
                         text_grouped(stack_copies).text,
                         (int)(10.0 * (double)cost / (double)(cpu_ns - cost) + 0.5) * 10);
}

static void raise_tally(struct stream *stream, enum tally_kind kind, uint64_t level)
{
    uint64_t reached = stream_totals(stream)->tallies[kind];
    if (level > reached)
        stream_tally(stream, kind, level - reached);
}

/* For cycles: the time in the modes counted, less that without a counter or throttled, in which
 * cycles are not counted either, times the share of the counted cycles that samples stand for. */
uint64_t coverage_time(const struct setup *setup, const struct stream_totals *totals,
                       const struct source_totals *measured)
{
    const struct planned_event *event = setup->plan.events.at;
    const struct cpu_time *cpu = &measured->cpu;
    if (event->is_clock)
        return totals->first_weight;
    uint64_t in_modes = !event->kernel ? cpu->total - cpu->kernel
                        : !event->user ? cpu->kernel
                                       : cpu->total;
    uint64_t throttled = totals->tallies[TALLY_THROTTLED_NS] / setup->plan.events.len;
    double counted = (double)in_modes * (1 - measured->first_missed) - (double)throttled;
    uint64_t weight = totals->first_weight + totals->first_idle_weight;
    return weight && counted > 0
               ? (uint64_t)(counted * (double)weight / (double)MAX(weight, measured->first_count))
               : 0;
}

void coverage_tally(struct stream *stream, const struct setup *setup,
                    const struct source_totals *measured, bool rings_filled)
{
    /* Some kernels also count the ticks that a late timer skipped. */
    if (rings_filled)
        stream_lost_at_least(stream,
                             measured->lost - stream_totals(stream)->tallies[TALLY_SKIPPED]);
    else
        raise_tally(stream, TALLY_SKIPPED, measured->lost);

    const struct planned_event *first = setup->plan.events.at;
    bool knows_modes = first->is_clock || (first->user && first->kernel) || measured->cpu.kernel;
    if (!(first->is_clock || first->is_cycles) || !knows_modes)
        return;
    const uint64_t *tallies = stream_totals(stream)->tallies;
    /* No file covers more time than it has, even if the file before it fell short. */
    uint64_t most = tallies[TALLY_COVERED_NS] + measured->cpu.total -
                    MIN(measured->cpu.total, tallies[TALLY_CPU_NS]);
    raise_tally(stream, TALLY_COVERED_NS,
                MIN(most, coverage_time(setup, stream_totals(stream), measured)));
    raise_tally(stream, TALLY_CPU_NS, measured->cpu.total);
    raise_tally(stream, TALLY_KERNEL_NS, measured->cpu.kernel);
}

void totals_add(struct stream_totals *sum, const struct stream_totals *more)
{
    sum->samples += more->samples;
    sum->first_weight += more->first_weight;
    for (int kind = 0; kind < CUT_KINDS; kind++)
        sum->cuts[kind] += more->cuts[kind];
    for (int kind = 0; kind < TALLY_KINDS; kind++)
        sum->tallies[kind] += more->tallies[kind];
}

double coverage_share(const struct stream_totals *totals)
{
    const uint64_t *tallies = totals->tallies;
    return tallies[TALLY_CPU_NS] ? (double)tallies[TALLY_COVERED_NS] / (double)tallies[TALLY_CPU_NS]
                                 : -1;
}
