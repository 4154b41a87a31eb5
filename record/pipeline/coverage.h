/* Compares the samples with the CPU time that the target used, and explains any gap. */
#pragma once

#include "libsample/stream/stream.h"
#include "record/source/perf/setup.h"
#include "record/source/source.h"

/* The share of `due` ns in which a hardware event had no counter, having had one for `running` ns.
 * It is 0 for other events, and for those that only some of `cpus` have. */
double coverage_missed(const struct planned_event *event, const struct cpulist *cpus,
                       uint64_t running, uint64_t due);
/* A warning if that share matters, or NULL. */
char *coverage_of_counter(const char *name, double missed);
/* Why a run may have given no samples, and what to change. `was_on`: sampling was ever enabled. */
char *coverage_of_nothing(const struct setup *setup, const struct source_totals *measured,
                          bool was_on) NEVER_NULL;
/* A warning if so many stack copies must have slowed a target that used `cpu_ns`, or NULL. */
char *coverage_of_slowdown(uint64_t stack_copies, uint64_t cpu_ns);
/* The CPU time that the samples of the first event, a clock or cycles, stand for. */
uint64_t coverage_time(const struct setup *setup, const struct stream_totals *totals,
                       const struct source_totals *measured);
/* Brings the stream's tallies of CPU time, coverage and loss up to what was measured. */
void coverage_tally(struct stream *stream, const struct setup *setup,
                    const struct source_totals *measured, bool rings_filled);
void totals_add(struct stream_totals *sum, const struct stream_totals *more);
/* The share of CPU time that samples cover; negative if that is not known. */
double coverage_share(const struct stream_totals *totals);
