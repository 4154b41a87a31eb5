/* oprec --count: totals of events, without samples. */
#pragma once

#include "record/count/options.h"

/* Counts, prints, and returns oprec's exit status. */
int count_run(const struct count_options *options);
