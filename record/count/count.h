/* oprec --count: totals of events, without samples. */
#pragma once

struct options;

/* Counts, prints, and returns oprec's exit status. */
int count_run(const struct options *options);
