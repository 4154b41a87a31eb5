/* The ratios between events that are worth showing. */
#include "record/count/report.h"

static const struct {
    const char *event, *base, *unit;
    double factor;
} ratios[] = {
    {"cycles", "clock", "GHz", 1},
    {"instructions", "cycles", "instructions per cycle", 1},
    {"stalled-cycles-frontend", "cycles", "% of cycles", 100},
    {"stalled-cycles-backend", "cycles", "% of cycles", 100},
    {"branch-misses", "branches", "% of branches", 100},
    {"cache-misses", "cache-references", "% of cache references", 100},
    {"L1-dcache-load-misses", "L1-dcache-loads", "% of L1-dcache loads", 100},
    {"L1-dcache-store-misses", "L1-dcache-stores", "% of L1-dcache stores", 100},
    {"L1-icache-load-misses", "L1-icache-loads", "% of L1-icache loads", 100},
    {"LLC-load-misses", "LLC-loads", "% of LLC loads", 100},
    {"LLC-store-misses", "LLC-stores", "% of LLC stores", 100},
    {"dTLB-load-misses", "dTLB-loads", "% of dTLB loads", 100},
    {"dTLB-store-misses", "dTLB-stores", "% of dTLB stores", 100},
    {"iTLB-load-misses", "iTLB-loads", "% of iTLB loads", 100},
    {"branch-load-misses", "branch-loads", "% of branch loads", 100},
    {NULL, "clock", "per CPU second", 1e9},
};

/* Both halves of a ratio must have seen the same modes on the same cores. A clock sees all. */
static bool comparable(const struct planned_event *event, const struct planned_event *base)
{
    const char *pmu = event->variants.at[0].pmu, *base_pmu = base->variants.at[0].pmu;
    return base->is_clock || (event->user == base->user && event->kernel == base->kernel &&
                              event->variants.len == base->variants.len &&
                              (!pmu || !base_pmu || strcmp(pmu, base_pmu) == 0));
}

static bool has_role(const struct planned_event *event, const char *role)
{
    return event->role && strcmp(event->role, role) == 0;
}

static void fill_cell(const struct event_plan *plan, struct count_cell *cells, size_t row)
{
    const struct planned_event *event = &plan->events.at[row];
    for (size_t i = 0; i < COUNT_OF(ratios); i++) {
        if (ratios[i].event && !has_role(event, ratios[i].event))
            continue;
        for (size_t other = 0; other < plan->events.len; other++) {
            const struct planned_event *base = &plan->events.at[other];
            if (!has_role(base, ratios[i].base) || !comparable(event, base) ||
                !cells[other].stats.count)
                continue;
            cells[row].ratio_unit = ratios[i].unit;
            cells[row].ratio = ratios[i].factor * (double)cells[row].stats.count /
                               (double)cells[other].stats.count;
            return;
        }
    }
}

void ratios_fill(const struct count_report *report, struct count_cell *cells)
{
    bool whole_cpus = report->options->target->system_wide && !report->options->target->cgroup;
    for (size_t row = 0; row < report->plan->events.len; row++) {
        const struct planned_event *event = &report->plan->events.at[row];
        if (!cells[row].stats.counted || event->scale_unit)
            continue;
        if (!event->is_clock) {
            fill_cell(report->plan, cells, row);
        } else if (report->elapsed.count) {
            cells[row].ratio_unit = whole_cpus ? "CPUs, busy or idle" : "CPUs used";
            cells[row].ratio = (double)cells[row].stats.count / (double)report->elapsed.count;
        }
    }
}
