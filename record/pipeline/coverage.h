/* Compares the samples with the CPU time that the target used, and explains any gap. */
#pragma once

#include "libsample/stream/stream.h"
#include "record/source/source.h"

/* Why a run may have given no samples, and what to change. `was_on`: sampling was ever enabled. */
char *coverage_of_nothing(const struct declaration *declared, const struct source_totals *measured,
                          bool was_on) NEVER_NULL;
/* A warning if so many stack copies must have slowed a target that used `cpu_ns`, or NULL. */
char *coverage_of_slowdown(uint64_t stack_copies, uint64_t cpu_ns);
/* The CPU time that the samples of the first event, a clock or cycles, stand for. */
uint64_t coverage_time(const struct declaration *declared, const struct stream_totals *totals,
                       const struct source_totals *measured);
/* Brings the stream's tallies of CPU time, coverage and loss up to what was measured. */
void coverage_tally(struct stream *stream, const struct declaration *declared,
                    const struct source_totals *measured);
void totals_add(struct stream_totals *sum, const struct stream_totals *more);
/* Such an event has no samples of its own. */
static inline bool event_is_memory(const struct source_event *event)
{
    return event->record.flags & (EVENT_HEAP | EVENT_RESIDENT);
}

/* The share of CPU time that samples cover; negative if that is not known. */
double coverage_share(const struct stream_totals *totals);
