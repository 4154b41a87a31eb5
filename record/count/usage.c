#include "record/count/usage.h"

#include "events/open/open.h"
#include "libsample/base/clock.h"

#include <linux/perf_event.h>

/* Returns false for an event that rusage does not know. */
static bool count_of(const struct planned_event *event, const struct rusage *usage, uint64_t *count)
{
    const struct perf_event_attr *attr = event->variants.at[0].attr;
    if (attr->type != PERF_TYPE_SOFTWARE || !event->user || !event->kernel)
        return false;
    switch (attr->config) {
    case PERF_COUNT_SW_CPU_CLOCK:
    case PERF_COUNT_SW_TASK_CLOCK:
        *count = clock_ns_of(usage->ru_utime) + clock_ns_of(usage->ru_stime);
        return true;
    case PERF_COUNT_SW_CONTEXT_SWITCHES:
        *count = (uint64_t)(usage->ru_nvcsw + usage->ru_nivcsw);
        return true;
    case PERF_COUNT_SW_PAGE_FAULTS:
        *count = (uint64_t)(usage->ru_minflt + usage->ru_majflt);
        return true;
    case PERF_COUNT_SW_PAGE_FAULTS_MIN:
        *count = (uint64_t)usage->ru_minflt;
        return true;
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
        *count = (uint64_t)usage->ru_majflt;
        return true;
    default:
        return false;
    }
}

static const char *what_needs_perf(const struct count_options *options)
{
    const struct target_options *target = options->target;
    const struct timetable_options *timetable = &target->timetable;
    if (timetable->delay || timetable->duration || timetable->paused || timetable->interval)
        return "counting a part of a run";
    if (options->separate_thread || options->separate_cpu || target->cpus.len)
        return "counting by thread or CPU";
    return target->pids.len || target->tids.len ? "counting a running process" : NULL;
}

bool usage_plan(const struct count_options *options, struct event_plan *plan, struct error *error)
{
    char *known = "task-clock,context-switches,page-faults";
    const string_vec all = {.at = &known, .len = 1}, *lists = &options->target->events.lists;
    /* No event is opened, so none is replaced, and it does not matter which do not open. */
    struct event_request request = {
        .lists = lists->len ? lists : &all, .counting = true, .no_fallback = true, .dry_run = true};
    if (what_needs_perf(options))
        return target_needs_perf(what_needs_perf(options), error);
    if (!event_plan_make(&request, plan, error))
        return false;
    vec_each (event, &plan->events) {
        free(event->problem);
        event->problem = NULL;
        AUTO_FREE char *what = must_asprintf("event '%s'", event->requested);
        if (!count_of(event, &(struct rusage){0}, &(uint64_t){0}))
            return target_needs_perf(what, error);
        if (options->target->dry_run)
            printf("%s: from rusage\n", event->name);
    }
    return true;
}

void usage_tabulate(const struct event_plan *plan, const struct rusage *usage,
                    struct count_table *table)
{
    uint64_t ran = clock_ns_of(usage->ru_utime) + clock_ns_of(usage->ru_stime) ?: 1, count;
    for (size_t row = 0; row < table->events; row++)
        if (count_of(&plan->events.at[row], usage, &count))
            sum_add(&table->totals[row],
                    (struct counter_value){.raw = count, .enabled = ran, .running = ran});
}

char *usage_warning(const struct count_options *options)
{
    AUTO_FREE char *denial = options->target->events.lists.len ? NULL : event_denial();
    return must_asprintf(
        "counted by rusage, for the command and the children that it waited for%s%s",
        denial ? ". Other events need perf events, but " : "", denial ?: "");
}
