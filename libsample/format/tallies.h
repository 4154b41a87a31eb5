/* How the totals of a run are named and joined. */
#pragma once

#include "libsample/format/record.h"

/* Its key in JSON, or NULL if it is not shown there. */
static inline const char *tally_name(enum tally_kind kind)
{
    static const char *const names[TALLY_KINDS] = {
        [TALLY_LOST] = "lost",
        [TALLY_SHED] = "shed",
        [TALLY_THROTTLES] = "throttles",
        [TALLY_THROTTLED_NS] = "throttled_ns",
        [TALLY_CPU_NS] = "cpu_ns",
        [TALLY_KERNEL_NS] = "kernel_ns",
        [TALLY_COVERED_NS] = "covered_ns",
        [TALLY_COMMANDS_MISSED] = "commands_missed",
        [TALLY_MALFORMED] = "malformed",
        [TALLY_PREEMPTED_NS] = "preempted_ns",
        [TALLY_SKIPPED] = "skipped",
        [TALLY_PAUSED_NS] = "paused_ns",
        [TALLY_PEAK_RSS] = "peak_rss_bytes",
        [TALLY_QUOTA_PERIODS] = "quota_periods",
        [TALLY_QUOTA_NS] = "quota_ns",
        [TALLY_STOLEN_NS] = "stolen_ns",
        [TALLY_MINOR_FAULTS] = "minor_faults",
        [TALLY_MAJOR_FAULTS] = "major_faults",
        [TALLY_READS] = "reads",
        [TALLY_READ_BYTES] = "read_bytes",
        [TALLY_WRITES] = "writes",
        [TALLY_WRITTEN_BYTES] = "written_bytes",
        [TALLY_MEMORY_DROPPED] = "memory_dropped",
    };
    return names[kind];
}

/* The total of two parts or runs. A peak is the larger one, and a sum stops at the largest number.
 */
static inline uint64_t tally_join(enum tally_kind kind, uint64_t a, uint64_t b)
{
    if (kind == TALLY_PEAK_RSS)
        return a > b ? a : b;
    return a + b < a ? UINT64_MAX : a + b;
}

static inline void tallies_join(uint64_t all[TALLY_KINDS], const uint64_t more[TALLY_KINDS])
{
    for (enum tally_kind kind = 0; kind < TALLY_KINDS; kind++)
        all[kind] = tally_join(kind, all[kind], more[kind]);
}

/* Whether TALLY_COVERED_NS is known. Samples of an event that is not a measure of time cover none.
 */
static inline bool tallies_have_coverage(const uint64_t tallies[TALLY_KINDS], uint64_t samples)
{
    return tallies[TALLY_CPU_NS] && (tallies[TALLY_COVERED_NS] || !samples);
}
