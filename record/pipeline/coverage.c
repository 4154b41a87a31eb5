#include "record/pipeline/coverage.h"

#include "libsample/base/clock.h"
#include "libsample/base/text.h"
#include "libsample/format/advice.h"
#include "libsample/format/tallies.h"

#include <sys/param.h>

#define WORTH_A_WARNING (10 * NS_PER_MS)
/* A sample with a stack copy holds its thread up for this long, as measured on x86. */
#define STACK_COPY_NS 3000

static bool counts(const struct source_event *event, uint32_t mode)
{
    return event->record.flags & mode;
}

char *coverage_of_nothing(const struct declaration *declared, const struct source_totals *measured,
                          bool was_on)
{
    const struct source_event *first = declared->events.at;
    if (!was_on)
        return must_strdup("no samples: the run ended before sampling was turned on. Shorten "
                           "--delay, or after --paused send SIGUSR2");
    if (measured->first_missed >= 1)
        return must_asprintf("no samples: %s never got a counter", first->record.name);
    if (first->record.flags & EVENT_TIMER && measured->cpu.total > 5 * first->record.period)
        return must_strdup("no samples: timers could not follow what ran. That takes perf events");
    if (first->is_clock || first->is_cycles)
        return must_strdup(advice_on_no_samples);
    if (measured->first_count)
        return must_asprintf("no samples: %s happened %s times, too few for a sample to be taken. "
                             "Give it a smaller count, as in NAME/period=1/",
                             first->record.name, text_grouped(measured->first_count).text);
    return must_asprintf(
        "no samples: %s never happened in the target. Check that the program causes it%s",
        first->record.name,
        counts(first, EVENT_KERNEL) ? "" : " in user mode, which is all that was measured");
}

char *coverage_of_slowdown(uint64_t stack_copies, uint64_t cpu_ns)
{
    /* The estimate is capped: copies that seem to fill the time are cheaper than we assume. */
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
uint64_t coverage_time(const struct declaration *declared, const struct stream_totals *totals,
                       const struct source_totals *measured)
{
    const struct source_event *event = declared->events.at;
    const struct cpu_time *cpu = &measured->cpu;
    if (event->is_clock)
        return totals->first_weight;
    uint64_t in_modes = !counts(event, EVENT_KERNEL) ? cpu->total - cpu->kernel
                        : !counts(event, EVENT_USER) ? cpu->kernel
                                                     : cpu->total;
    size_t sampled_events = declared->events.len - (declared->off_cpu_event != NO_ID);
    vec_each (other, &declared->events)
        sampled_events -= event_is_memory(other);
    uint64_t throttled = totals->tallies[TALLY_THROTTLED_NS] / sampled_events;
    double counted = (double)in_modes * (1 - measured->first_missed) - (double)throttled;
    uint64_t weight = totals->first_weight + totals->first_idle_weight;
    return weight && counted > 0
               ? (uint64_t)(counted * (double)weight / (double)MAX(weight, measured->first_count))
               : 0;
}

void coverage_tally(struct stream *stream, const struct declaration *declared,
                    const struct source_totals *measured)
{
    /* Some kernels also count the ticks that a late timer skipped. */
    if (measured->rings_filled)
        stream_lost_at_least(stream,
                             measured->lost - stream_totals(stream)->tallies[TALLY_SKIPPED]);
    else
        raise_tally(stream, TALLY_SKIPPED, measured->lost);

    for (enum tally_kind kind = TALLY_PEAK_RSS + 1; kind <= TALLY_WRITTEN_BYTES; kind++)
        raise_tally(stream, kind, measured->tallies[kind]);

    const struct source_event *first = declared->events.at;
    bool knows_modes = first->is_clock ||
                       (counts(first, EVENT_USER) && counts(first, EVENT_KERNEL)) ||
                       measured->cpu.kernel;
    bool knows_coverage = (first->is_clock || first->is_cycles) && knows_modes;
    /* Without samples, no reader could tell that the coverage is unknown rather than none. */
    if (!knows_coverage && !stream_totals(stream)->samples)
        return;
    const uint64_t *tallies = stream_totals(stream)->tallies;
    /* No part of a file's CPU time exceeds it, even if that part fell short in the file before. */
    uint64_t in_file = measured->cpu.total - MIN(measured->cpu.total, tallies[TALLY_CPU_NS]);
    if (knows_coverage)
        raise_tally(stream, TALLY_COVERED_NS,
                    MIN(tallies[TALLY_COVERED_NS] + in_file,
                        coverage_time(declared, stream_totals(stream), measured)));
    raise_tally(stream, TALLY_CPU_NS, measured->cpu.total);
    raise_tally(stream, TALLY_KERNEL_NS,
                MIN(tallies[TALLY_KERNEL_NS] + in_file, measured->cpu.kernel));
}

void totals_add(struct stream_totals *sum, const struct stream_totals *more)
{
    sum->samples += more->samples;
    sum->first_weight += more->first_weight;
    sum->peak_heap = MAX(sum->peak_heap, more->peak_heap);
    sum->peak_rss = MAX(sum->peak_rss, more->peak_rss);
    for (int kind = 0; kind < CUT_KINDS; kind++)
        sum->cuts[kind] += more->cuts[kind];
    tallies_join(sum->tallies, more->tallies);
}

double coverage_share(const struct stream_totals *totals)
{
    const uint64_t *tallies = totals->tallies;
    return tallies_have_coverage(tallies, totals->samples)
               ? (double)tallies[TALLY_COVERED_NS] / (double)tallies[TALLY_CPU_NS]
               : -1;
}
