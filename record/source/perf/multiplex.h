/* Hardware events take turns when there are too few counters for them. */
#pragma once

#include "events/open/plan.h"

/* The share of `due` ns in which a hardware event had no counter, having had one for `running` ns.
 * It is 0 for other events, and for those that only some of `cpus` have. */
double multiplex_missed(const struct planned_event *event, const struct cpulist *cpus,
                        uint64_t running, uint64_t due);
/* A warning if that share matters, or NULL. */
char *multiplex_warning(const char *name, double missed);
