/* Counts without perf events: what the kernel's rusage says of a command once it has ended. */
#pragma once

#include "record/count/options.h"
#include "record/count/table.h"
#include "record/target/target.h"

/* Plans the events, or refuses what rusage cannot tell. */
MUST_CHECK bool usage_plan(const struct count_options *options, struct event_plan *plan,
                           struct error *error);
void usage_tabulate(const struct event_plan *plan, const struct rusage *usage,
                    struct count_table *table);
/* What to tell the user of this way of counting. */
char *usage_warning(const struct count_options *options) NEVER_NULL;
