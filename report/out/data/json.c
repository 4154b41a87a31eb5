/* --format=json: one object, whose rows are printed as they are made, one to a line. */
#include "report/out/data/rows.h"

#include "libsample/base/text.h"

#include <jansson.h>
#include <math.h>

#define set json_object_set_new_nocheck

enum {
    SCHEMA = 1,
    FLAGS = JSON_REAL_PRECISION(15)
};

struct json_printer {
    struct row_sink sink;
    FILE *out;
    size_t rows;
};

static void put(struct row_sink *sink, json_t *row)
{
    struct json_printer *printer = CONTAINER_OF(sink, struct json_printer, sink);
    fputs(printer->rows++ ? ",\n  " : "\n  ", printer->out);
    json_dumpf(row, printer->out, FLAGS);
}

static json_t *events_of(const struct selection *selection)
{
    json_t *events = json_array();
    vec_each (event, &selection->events) {
        json_t *object = json_object();
        set(object, "name", rows_text(event->is.name));
        set(object, "requested", rows_text(event->is.requested));
        set(object, "unit", rows_text(event->is.unit));
        set(object, "samples", rows_count(event->total.samples));
        set(object, "weight", rows_count(event->total.weight));
        set(object, "period", rows_count(event->rates_differ ? 0 : event->is.period));
        set(object, "frequency", rows_count(event->rates_differ ? 0 : event->is.frequency));
        set(object, "fallback", json_boolean(event->is.flags & EVENT_FALLBACK));
        set(object, "stacks", json_boolean(event->is.flags & EVENT_STACKS));
        json_array_append_new(events, object);
    }
    return events;
}

static json_t *object_of_pairs(const pair_vec *pairs)
{
    json_t *object = json_object();
    vec_each (pair, pairs) {
        AUTO_FREE char *key = text_utf8(pair->key);
        set(object, key, rows_text(pair->value));
    }
    return object;
}

static json_t *object_of_run(const struct profile_run *run, size_t number)
{
    static const char *const tallies[TALLY_KINDS] = {
        [TALLY_LOST] = "lost",
        [TALLY_SHED] = "shed",
        [TALLY_THROTTLES] = "throttles",
        [TALLY_THROTTLED_NS] = "throttled_ns",
        [TALLY_CPU_NS] = "cpu_ns",
        [TALLY_KERNEL_NS] = "kernel_ns",
        [TALLY_COVERED_NS] = "covered_ns",
        [TALLY_COMMANDS_MISSED] = "commands_missed",
        [TALLY_MALFORMED] = "malformed",
        [TALLY_PREEMPTED_NS] = "preempted_ns",
        [TALLY_SKIPPED] = "skipped",
    };
    json_t *object = json_object();
    set(object, "run", rows_count(number));
    set(object, "file", rows_text(run->input));
    set(object, "started_ns", rows_count(run->started));
    set(object, "from_ns", rows_count(run->from));
    set(object, "to_ns", rows_count(run->to));
    set(object, "finished", json_boolean(run->ended));
    bool exited = run->ended && run->end.reason == END_EXITED;
    set(object, "status", exited ? rows_count(run->end.status) : json_null());
    set(object, "samples", rows_count(run->samples));
    set(object, "meta", object_of_pairs(&run->meta));
    set(object, "labels", object_of_pairs(&run->labels));
    for (int kind = 0; kind < TALLY_KINDS; kind++)
        if (tallies[kind])
            set(object, tallies[kind], rows_count(run->tallies[kind]));
    return object;
}

static json_t *head_of(const struct report *report)
{
    const struct selection *selection = report->selection, *old = report->old;
    json_t *head = json_object(), *warnings = json_array();
    set(head, "schema", json_integer(SCHEMA));
    set(head, "complete", json_boolean(selection->complete && (!old || old->complete)));
    set(head, "lost", rows_count(sum_of(selection->lost, old ? old->lost : 0)));
    vec_each (warning, &selection->warnings)
        json_array_append_new(warnings, rows_text(*warning));
    set(head, "warnings", warnings);
    set(head, "events", events_of(selection));
    if (selection_has_stacks(selection))
        set(head, "whole_stacks_percent", json_real(selection_whole_stacks(selection)));
    if (!report->rows) {
        json_t *runs = json_array();
        for (size_t id = 0; id < selection->runs.len; id++)
            if (selection->runs.at[id].selected)
                json_array_append_new(runs, object_of_run(&selection->runs.at[id], id + 1));
        set(head, "runs", runs);
    }
    if (report->diff) {
        set(head, "event", rows_text(selection->events.at[report->diff->new_event].is.name));
        set(head, "old_runs", rows_count(report->diff->old_runs));
        set(head, "new_runs", rows_count(report->diff->new_runs));
        set(head, "noise", json_string(report->diff->between_runs ? "runs" : "sampling"));
        set(head, "unsure", json_boolean(diff_is_unsure(report->diff)));
        set(head, "detectable_percent", json_real(round(1e4 * report->diff->detectable) / 100));
        set(head, "runs_needed", rows_count(report->diff->runs_needed));
        set(head, "total", rows_change(&report->diff->total));
        set(json_object_get(head, "total"), "unsure", json_boolean(report->diff->total.unsure));
    }
    return head;
}

bool json_write(const struct report *report, struct error *error)
{
    (void)error;
    FILE *out = report->out;

    json_t *head = head_of(report);
    putc('{', out);
    json_dumpf(head, out, FLAGS | JSON_EMBED);
    json_decref(head);
    fputs(",\n \"rows\": [", out);
    struct json_printer printer = {{put, .nested = true}, out};
    if (report->rows)
        report->rows(report, &printer.sink);
    fputs("]}\n", out);
    return true;
}
