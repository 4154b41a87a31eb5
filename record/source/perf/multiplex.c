#include "record/source/perf/multiplex.h"

#include "events/open/open.h"
#include "libsample/base/clock.h"

#include <linux/perf_event.h>
#include <sys/param.h>

#define WORTH_A_WARNING (10 * NS_PER_MS)

double multiplex_missed(const struct planned_event *event, const struct cpulist *cpus,
                        uint64_t running, uint64_t due)
{
    uint32_t type = event->variants.at[0].attr->type;
    if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT ||
        running + WORTH_A_WARNING > due)
        return 0;
    vec_each (cpu, cpus)
        if (!event->is_package && !event_variant_on(event, *cpu))
            return 0;
    return 1 - (double)running / (double)due;
}

char *multiplex_warning(const char *name, double missed)
{
    if (missed >= 1)
        return must_asprintf("%s never got a counter: %s", name, event_counter_shortage());
    /* The share is rounded, so that repeated runs and rotated files give the same warning. */
    return missed < 0.1 ? NULL
                        : must_asprintf("%s had a counter for only about %d%% of the time, so its "
                                        "total is too low: %s",
                                        name, MAX(10, (int)(10.5 - 10 * missed) * 10),
                                        event_counter_shortage());
}
