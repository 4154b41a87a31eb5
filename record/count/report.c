#include "record/count/report.h"

static const struct sum *sums_of(struct count_table *run, const struct count_part *part)
{
    if (!part)
        return run->totals;
    const struct count_part *same = count_table_find(run, part->cpu, part->tid);
    return same ? same->sums : NULL;
}

static void add_row(struct count_report *report, struct count_table *runs,
                    const struct count_part *part)
{
    struct count_row row = {part, must_calloc(runs->events, sizeof *row.cells)};
    AUTO_FREE struct sum *series = must_calloc(report->runs, sizeof *series);
    for (size_t event = 0; event < runs->events; event++) {
        for (size_t run = 0; run < report->runs; run++) {
            const struct sum *sums = sums_of(&runs[run], part);
            series[run] = sums ? sums[event] : (struct sum){0};
            /* A run that kept off this CPU lowers the CPU's mean. */
            if (part && report->runs > 1 && !series[run].plain.enabled &&
                runs[run].totals[event].covered)
                series[run].idle = true;
        }
        row.cells[event].stats = count_stats_of(series, report->runs);
    }
    ratios_fill(report, row.cells);
    vec_push(&report->rows, row);
}

void count_report_fill(struct count_report *report, struct count_table *runs, size_t count)
{
    report->runs = count;
    AUTO_FREE struct sum *times = must_calloc(count, sizeof *times);
    for (size_t run = 0; run < count; run++)
        sum_add(&times[run], (struct counter_value){runs[run].elapsed, 1, 1});
    report->elapsed = count_stats_of(times, count);

    count_table_sort(runs);
    add_row(report, runs, NULL);
    vec_each (part, &runs->parts)
        if (part->cpu.number >= 0 ? report->options->separate_cpu
                                  : report->options->separate_thread)
            add_row(report, runs, part);
}

void count_report_free(struct count_report *report)
{
    vec_each (row, &report->rows)
        free(row->cells);
    vec_free(&report->rows);
}
