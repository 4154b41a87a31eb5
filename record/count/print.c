/* count_report_print: text, CSV and JSON. */
#include "record/count/report.h"

#include "libsample/base/buffer.h"
#include "libsample/base/text.h"

#include <inttypes.h>
#include <jansson.h>

static double percent_counted(const struct count_stats *stats)
{
    return stats->plain.enabled ? 100 * (double)stats->plain.running / (double)stats->plain.enabled
                                : 0;
}

static bool is_cpu(const struct count_row *row)
{
    return row->part && row->part->cpu.number >= 0;
}

static bool is_thread(const struct count_row *row)
{
    return row->part && !is_cpu(row);
}

static struct short_text amount_text(const struct planned_event *event,
                                     const struct count_stats *stats)
{
    struct short_text amount = text_grouped(stats->count);
    if (!stats->counted)
        snprintf(amount.text, sizeof amount.text, event->problem ? "unavailable" : "not counted");
    else if (event->is_clock)
        snprintf(amount.text, sizeof amount.text, "%.2f ms", (double)stats->count / 1e6);
    else if (event->scale_unit)
        snprintf(amount.text, sizeof amount.text, "%.2f %s", (double)stats->count * event->scale,
                 event->scale_unit);
    return amount;
}

static void add_spread(struct buffer *line, const struct count_report *report,
                       const struct count_stats *stats)
{
    if (report->runs > 1 && stats->count)
        buffer_printf(line, "  +-%6.2f%%", 100 * stats->stddev / (double)stats->count);
    else if (report->runs > 1)
        buffer_printf(line, "%11s", "");
}

static void end_line(FILE *out, struct buffer *line)
{
    while (line->len && *vec_last(line) == ' ')
        line->len--;
    text_print(out, buffer_text(line));
    fputc('\n', out);
    line->len = 0;
}

static void print_text_row(FILE *out, const struct count_report *report,
                           const struct count_row *row, int width)
{
    AUTO(buffer_free) struct buffer line = {0};
    if (is_cpu(row))
        buffer_printf(&line, "CPU %d", row->part->cpu.number);
    else if (is_thread(row))
        buffer_printf(&line, "Thread %d (%s)", row->part->tid, row->part->name);
    else if (report->rows.len > 1)
        buffer_printf(&line, "Total");
    if (line.len)
        end_line(out, &line);
    for (size_t i = 0; i < report->plan->events.len; i++) {
        const struct planned_event *event = &report->plan->events.at[i];
        const struct count_cell *cell = &row->cells[i];
        if (event->problem && (row->part || report->time))
            continue;
        buffer_printf(&line, "  %-*s %18s", width, event->name,
                      amount_text(event, &cell->stats).text);
        add_spread(&line, report, &cell->stats);
        if (cell->stats.counted)
            buffer_printf(&line, "  %7.2f%%", percent_counted(&cell->stats));
        if (cell->ratio_unit)
            buffer_printf(&line, "  %.*f%s%s", cell->ratio < 1000 ? 2 : 0, cell->ratio,
                          *cell->ratio_unit == '%' ? "" : " ", cell->ratio_unit);
        end_line(out, &line);
    }
}

static void print_text(FILE *out, const struct count_report *report, bool first)
{
    int width = (int)strlen("elapsed");
    vec_each (event, &report->plan->events)
        if ((int)strlen(event->name) > width)
            width = (int)strlen(event->name);
    fputs(first ? "" : "\n", out);
    if (report->time)
        fprintf(out, "Interval ending at %.3f s\n", (double)report->time / 1e9);
    else if (report->runs > 1)
        fprintf(out, "Mean of %zu runs\n", report->runs);
    else if (!first)
        fputs("Whole run\n", out);
    fprintf(out, "  %-*s %18s%s  %8s\n", width, "event", "count",
            report->runs > 1 ? "     stddev" : "", "counted");
    for (size_t i = 1; i <= report->rows.len; i++)
        print_text_row(out, report, &report->rows.at[i % report->rows.len], width);

    AUTO(buffer_free) struct buffer line = {0};
    buffer_printf(&line, "  %-*s %16.6f s", width, "elapsed", (double)report->elapsed.count / 1e9);
    add_spread(&line, report, &report->elapsed);
    end_line(out, &line);
}

static void print_csv_line(FILE *out, const struct count_report *report,
                           const struct count_row *row, const char *name, const char *unit,
                           const struct count_cell *cell)
{
    const struct count_stats *stats = &cell->stats;
    text_print_csv(out, name);
    fputc(',', out);
    if (stats->counted)
        fprintf(out, "%" PRIu64, stats->count);
    fprintf(out, ",%s,%.2f,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",", unit, percent_counted(stats),
            stats->plain.raw, stats->plain.enabled, stats->plain.running);
    if (report->runs > 1 && stats->counted)
        fprintf(out, "%.2f", stats->stddev);
    fputc(',', out);
    if (cell->ratio_unit)
        fprintf(out, "%.4f", cell->ratio);
    fputc(',', out);
    text_print_csv(out, cell->ratio_unit ?: "");
    fprintf(out, ",%" PRIu64 ",", report->elapsed.count);
    if (report->time)
        fprintf(out, "%" PRIu64, report->time);
    fputc(',', out);
    if (is_cpu(row))
        fprintf(out, "%d", row->part->cpu.number);
    fputc(',', out);
    if (is_thread(row))
        fprintf(out, "%d", row->part->tid);
    fputc(',', out);
    text_print_csv(out, is_thread(row) ? row->part->name : "");
    fputc('\n', out);
}

static void print_csv(FILE *out, const struct count_report *report, bool first)
{
    if (first)
        fputs("event,count,unit,percent_counted,raw,enabled_ns,running_ns,stddev,ratio,ratio_unit,"
              "elapsed_ns,time_ns,cpu,tid,thread\n",
              out);
    vec_each (row, &report->rows)
        for (size_t i = 0; i < report->plan->events.len; i++)
            print_csv_line(out, report, row, report->plan->events.at[i].name,
                           report->plan->events.at[i].unit, &row->cells[i]);
}

static json_t *json_text(const char *text)
{
    AUTO_FREE char *valid = text_utf8(text);
    return json_string(valid);
}

static void set_number(json_t *object, const char *key, uint64_t number)
{
    json_object_set_new(object, key, json_integer((json_int_t)number));
}

static void set_cell(json_t *object, const struct count_report *report,
                     const struct count_cell *cell)
{
    const struct count_stats *stats = &cell->stats;
    json_object_set_new(object, "count",
                        stats->counted ? json_integer((json_int_t)stats->count) : json_null());
    set_number(object, "raw", stats->plain.raw);
    set_number(object, "enabled_ns", stats->plain.enabled);
    set_number(object, "running_ns", stats->plain.running);
    if (report->runs > 1 && stats->counted) {
        json_object_set_new(object, "stddev", json_real(stats->stddev));
        set_number(object, "min", stats->least);
        set_number(object, "max", stats->most);
    }
    if (cell->ratio_unit) {
        json_object_set_new(object, "ratio", json_real(cell->ratio));
        json_object_set_new(object, "ratio_unit", json_text(cell->ratio_unit));
    }
}

static json_t *json_parts(const struct count_report *report, size_t event,
                          bool (*wanted)(const struct count_row *))
{
    json_t *parts = json_array();
    vec_each (row, &report->rows) {
        if (!wanted(row))
            continue;
        json_t *part = is_cpu(row)
                           ? json_pack("{si}", "cpu", row->part->cpu.number)
                           : json_pack("{si si}", "tid", row->part->tid, "pid", row->part->pid);
        if (is_thread(row))
            json_object_set_new(part, "name", json_text(row->part->name));
        set_cell(part, report, &row->cells[event]);
        json_array_append_new(parts, part);
    }
    return parts;
}

static json_t *json_event(const struct count_report *report, size_t row)
{
    const struct planned_event *event = &report->plan->events.at[row];
    json_t *object = json_object();
    json_object_set_new(object, "name", json_text(event->name));
    json_object_set_new(object, "requested", json_text(event->requested));
    json_object_set_new(object, "unit", json_text(event->unit));
    set_cell(object, report, &report->rows.at[0].cells[row]);
    if (event->scale_unit) {
        json_object_set_new(object, "scale", json_real(event->scale));
        json_object_set_new(object, "scale_unit", json_text(event->scale_unit));
    }
    if (report->options->separate_cpu)
        json_object_set_new(object, "cpus", json_parts(report, row, is_cpu));
    if (report->options->separate_thread)
        json_object_set_new(object, "threads", json_parts(report, row, is_thread));
    return object;
}

static void print_json(FILE *out, const struct count_report *report)
{
    json_t *top = json_pack("{si}", "schema", 1);
    if (report->time)
        set_number(top, "time_ns", report->time);
    set_number(top, "elapsed_ns", report->elapsed.count);
    set_number(top, "runs", report->runs);
    if (report->runs > 1)
        json_object_set_new(top, "elapsed_stddev", json_real(report->elapsed.stddev));
    json_t *events = json_array(), *warnings = json_array();
    for (size_t row = 0; row < report->plan->events.len; row++)
        json_array_append_new(events, json_event(report, row));
    vec_each (warning, &report->warnings->items)
        json_array_append_new(warnings, json_text(warning->bytes));
    json_object_set_new(top, "events", events);
    json_object_set_new(top, "warnings", warnings);
    json_dumpf(top, out, JSON_REAL_PRECISION(12));
    fputc('\n', out);
    json_decref(top);
}

void count_report_print(FILE *out, const struct count_report *report, bool first)
{
    if (report->options->format == FORMAT_JSON)
        print_json(out, report);
    else if (report->options->format == FORMAT_CSV)
        print_csv(out, report, first);
    else
        print_text(out, report, first);
}
