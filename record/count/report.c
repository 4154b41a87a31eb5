#include "record/count/sheet.h"

#include "record/count/ratios.h"

static const struct sum *sums_of(struct count_table *run, const struct count_part *part)
{
    if (!part)
        return run->totals;
    const struct count_parts *parts = part->cpu.number >= 0 ? &run->cpus : &run->threads;
    uint32_t row = map_get(&parts->by_number,
                           (uint32_t)(part->cpu.number >= 0 ? part->cpu.number : part->tid));
    return row == NO_ID ? NULL : parts->rows.at[row].sums;
}

static void add_row(struct sheet *sheet, struct count_table *runs, const struct count_part *part)
{
    struct sheet_row row = {part, xcalloc(runs->events, sizeof *row.cells)};
    AUTO_FREE struct sum *series = xcalloc(sheet->runs, sizeof *series);
    for (size_t event = 0; event < runs->events; event++) {
        for (size_t run = 0; run < sheet->runs; run++) {
            const struct sum *sums = sums_of(&runs[run], part);
            series[run] = sums ? sums[event] : (struct sum){0};
            /* A run that kept off this CPU lowers the CPU's mean. */
            if (part && sheet->runs > 1 && !series[run].plain.enabled &&
                runs[run].totals[event].covered)
                series[run].idle = true;
        }
        row.cells[event].figure = figure_of(series, sheet->runs);
    }
    ratios_fill(sheet, row.cells);
    vec_push(&sheet->rows, row);
}

void sheet_fill(struct sheet *sheet, struct count_table *runs, size_t count)
{
    sheet->runs = count;
    AUTO_FREE struct sum *times = xcalloc(count, sizeof *times);
    for (size_t run = 0; run < count; run++)
        sum_add(&times[run], (struct reading){runs[run].elapsed, 1, 1});
    sheet->elapsed = figure_of(times, count);

    count_table_sort(runs);
    add_row(sheet, runs, NULL);
    if (sheet->options->separate_cpu)
        vec_each (part, &runs->cpus.rows)
            add_row(sheet, runs, part);
    if (sheet->options->separate_thread)
        vec_each (part, &runs->threads.rows)
            add_row(sheet, runs, part);
}

void sheet_free(struct sheet *sheet)
{
    vec_each (row, &sheet->rows)
        free(row->cells);
    vec_free(&sheet->rows);
}
