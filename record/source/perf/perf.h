/* What the perf source offers to a source that has the target open events of its own. */
#pragma once

#include "record/source/perf/setup.h"

const struct setup *perf_setup(const struct perf_source *perf);
/* Takes the samples of a disabled event that was opened on this CPU with one of the setup's
 * configs, and sets its id. The descriptor stays the caller's. Any thread may call it. */
MUST_CHECK bool perf_join(struct perf_source *perf, int fd, struct cpu cpu, struct event_id *id);
