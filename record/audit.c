#include "record/audit.h"

#include "events/open.h"
#include "libsample/base/clock.h"
#include "libsample/base/text.h"
#include "libsample/format/advice.h"

#define WORTH_A_WARNING (10 * NS_PER_MS)

static void raise_tally(struct stream *stream, enum tally_kind kind, uint64_t level)
{
    uint64_t reached = stream_totals(stream)->tallies[kind];
    if (level > reached)
        stream_tally(stream, kind, level - reached);
}

static uint64_t covered_time(const struct planned_event *event, uint64_t weight,
                             const struct gauges *gauges)
{
    const struct cpu_time *cpu = &gauges->cpu;
    if (event->is_clock)
        return weight;
    /* The share of counted cycles that samples stand for, of the time in the modes counted. */
    uint64_t counted = !event->kernel ? cpu->total - cpu->kernel
                       : !event->user ? cpu->kernel
                                      : cpu->total;
    uint64_t cycles = gauges->counters.first_count;
    return weight >= cycles ? (weight ? counted : 0)
                            : (uint64_t)((double)counted * (double)weight / (double)cycles);
}

void audit_tally(struct stream *stream, const struct setup *setup, const struct gauges *gauges,
                 bool rings_filled)
{
    /* Some kernels also count the ticks that a late timer skipped. */
    if (rings_filled)
        stream_lost_at_least(stream,
                             gauges->counters.lost - stream_totals(stream)->tallies[TALLY_SKIPPED]);
    else
        raise_tally(stream, TALLY_SKIPPED, gauges->counters.lost);

    const struct planned_event *first = setup->plan.events.at;
    bool knows_modes = first->is_clock || (first->user && first->kernel) || gauges->cpu.kernel;
    if (!(first->is_clock || first->is_cycles) || !knows_modes)
        return;
    uint64_t covered = covered_time(first, stream_totals(stream)->first_weight, gauges);
    raise_tally(stream, TALLY_CPU_NS, gauges->cpu.total);
    raise_tally(stream, TALLY_KERNEL_NS, gauges->cpu.kernel);
    raise_tally(stream, TALLY_COVERED_NS,
                covered < gauges->cpu.total ? covered : gauges->cpu.total);
}

static void combine(struct stream_totals *into, const struct stream_totals *other, uint64_t sign)
{
    into->samples += sign * other->samples;
    into->first_weight += sign * other->first_weight;
    for (int kind = 0; kind < CUT_KINDS; kind++)
        into->cuts[kind] += sign * other->cuts[kind];
    for (int kind = 0; kind < TALLY_KINDS; kind++)
        into->tallies[kind] += sign * other->tallies[kind];
}

struct stream_totals audit_since(const struct stream_totals *now,
                                 const struct stream_totals *before)
{
    struct stream_totals since = *now;
    combine(&since, before, -1);
    return since;
}

void audit_add(struct stream_totals *sum, const struct stream_totals *more)
{
    combine(sum, more, 1);
}

double audit_coverage(const struct stream_totals *totals)
{
    const uint64_t *tallies = totals->tallies;
    return tallies[TALLY_CPU_NS] ? (double)tallies[TALLY_COVERED_NS] / (double)tallies[TALLY_CPU_NS]
                                 : -1;
}

static char *cause_of_gap(const struct stream_totals *totals, const struct planned_event *event,
                          uint64_t gap)
{
    const uint64_t *tallies = totals->tallies;
    uint64_t missing = tallies[TALLY_LOST] + tallies[TALLY_SHED];
    if (missing * 20 > totals->samples || tallies[TALLY_THROTTLED_NS] * 2 > gap)
        return xstrdup("Samples were lost or throttled; record with a lower -F");
    if (!event->user)
        return xstrdup("User mode was left out; ask for the event in both modes");
    if (event->kernel || (tallies[TALLY_KERNEL_NS] && tallies[TALLY_KERNEL_NS] * 4 < gap))
        return xstrdup("A task gets no sample until it has run for a whole period, so short-lived "
                       "ones are missed, as is time that a "
                       "hypervisor takes. Record with a higher -F, or --system-wide");
    AUTO_FREE char *amount = tallies[TALLY_KERNEL_NS]
                                 ? xasprintf(" (%s)", text_duration(tallies[TALLY_KERNEL_NS]).text)
                                 : xstrdup("");
    AUTO_FREE char *remedy =
        event->lost_kernel ? event_kernel_denial() : xstrdup("ask for the event in both modes");
    return xasprintf("Kernel time%s was not sampled: %s", amount, remedy);
}

void audit_warn(const struct stream_totals *totals, const struct setup *setup, string_vec *warnings)
{
    const uint64_t *tallies = totals->tallies;
    advice_on_losses(tallies, totals->samples, warnings);
    double coverage = audit_coverage(totals);
    uint64_t gap = tallies[TALLY_CPU_NS] - tallies[TALLY_COVERED_NS];
    if (coverage >= 0 && coverage < 0.9 && gap > WORTH_A_WARNING) {
        AUTO_FREE char *cause = cause_of_gap(totals, setup->plan.events.at, gap);
        vec_push(
            warnings,
            xasprintf("samples cover only %.0f%% of the %s of CPU time used; %s went unsampled. %s",
                      100 * coverage, text_duration(tallies[TALLY_CPU_NS]).text,
                      text_duration(gap).text, cause));
    }
    if (tallies[TALLY_PREEMPTED_NS] > WORTH_A_WARNING &&
        tallies[TALLY_PREEMPTED_NS] * 10 > tallies[TALLY_CPU_NS])
        vec_push(warnings, xasprintf("threads also spent %s waiting for a free CPU, which is "
                                     "neither CPU time nor off-cpu time. "
                                     "Record on a quieter machine",
                                     text_duration(tallies[TALLY_PREEMPTED_NS]).text));
}
