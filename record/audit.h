/* Sets the samples against what the target really did, and puts any gap into words. */
#pragma once

#include "libsample/stream/stream.h"
#include "record/meter.h"
#include "record/samplers.h"

/* The kernel's own totals since the run began. */
struct gauges {
    struct cpu_time cpu;
    struct counter_totals counters;
};

/* Brings the stream's tallies of CPU time, coverage and loss up to the gauges. */
void audit_tally(struct stream *stream, const struct setup *setup, const struct gauges *gauges,
                 bool rings_filled);
/* What was added to `now` since `before`. */
struct stream_totals audit_since(const struct stream_totals *now,
                                 const struct stream_totals *before);
void audit_add(struct stream_totals *sum, const struct stream_totals *more);
/* The share of CPU time that samples cover; negative if that is not known. */
double audit_coverage(const struct stream_totals *totals);
/* Appends warnings of losses, throttling and CPU time without samples. */
void audit_warn(const struct stream_totals *totals, const struct setup *setup,
                string_vec *warnings);
