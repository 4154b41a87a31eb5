/* --format=json: one object, whose rows are one to a line. */
#include "report/out/data/json.h"

#include "libsample/base/text.h"
#include "libsample/format/tallies.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>

#define set json_object_set_new_nocheck

enum {
    SCHEMA = 1,
    FLAGS = JSON_REAL_PRECISION(15)
};

json_t *rows_text(const char *untrusted)
{
    AUTO_FREE char *valid = text_utf8(untrusted);
    return json_string_nocheck(valid);
}

json_t *rows_count(uint64_t number)
{
    return json_integer(number > INT64_MAX ? INT64_MAX : (json_int_t)number);
}

json_t *json_of_cell(const struct table *table, const struct table_column *column,
                     const struct table_cell *cell)
{
    if (cell->null)
        return json_null();
    switch (column->type) {
    case COLUMN_ADDRESS:
        return json_sprintf("0x%" PRIx64, cell->number);
    case COLUMN_AMOUNT:
    case COLUMN_COUNT:
    case COLUMN_DURATION:
        return rows_count(cell->number);
    case COLUMN_PERCENT:
    case COLUMN_REAL:
        return json_real(round(cell->real * 1e4) / 1e4);
    case COLUMN_BOOL:
        return json_boolean(cell->number);
    case COLUMN_PARTS:
        return json_array();
    default:
        return rows_text(table_cell_string(table, cell));
    }
}

static json_t *member(json_t *object, const char *key, json_t *(*create)(void))
{
    if (!json_object_get(object, key))
        set(object, key, create());
    return json_object_get(object, key);
}

static json_t *with_cells(json_t *object, const struct table *table, const struct table_row *row)
{
    for (size_t id = row->first; id < row->last; id++) {
        const struct table_column *column = &table->columns.at[table->column_of.at[id]];
        json_t *value = json_of_cell(table, column, &table->cells.at[id]);
        if (column->event)
            json_array_append_new(member(object, column->key, json_array), value);
        else
            set(column->within ? member(object, column->within, json_object) : object, column->key,
                value);
    }
    return object;
}

static void print_facts(FILE *out, const struct table *table)
{
    json_t *facts = json_object();
    vec_each (row, &table->rows) {
        if (row->kind == ROW_FACTS)
            with_cells(facts, table, row);
        else if (row->kind == ROW_COST)
            set(facts, row->text, with_cells(json_object(), table, row));
        else if (row->kind == ROW_TOTAL && !json_object_get(facts, "total"))
            set(facts, "total", with_cells(json_object(), table, row));
        else if (row->kind == ROW_TOTAL)
            json_array_append_new(member(facts, "totals", json_array),
                                  with_cells(json_object(), table, row));
    }
    fputs(json_object_size(facts) ? ", " : "", out);
    json_dumpf(facts, out, FLAGS | JSON_EMBED);
    json_decref(facts);
}

static void print_table(FILE *out, const struct table *table)
{
    print_facts(out, table);
    fprintf(out, ",\n \"%s\": [", table->key ?: "rows");
    const char *between = "\n  ";
    vec_each (row, &table->rows) {
        if (row->kind != ROW_MAIN)
            continue;
        json_t *object = with_cells(json_object(), table, row);
        for (const struct table_row *part = row + 1;
             part <= vec_last(&table->rows) && part->kind == ROW_PART; part++)
            json_array_append_new(json_object_get(object, part->text),
                                  with_cells(json_object(), table, part));
        fputs(between, out);
        json_dumpf(object, out, FLAGS);
        json_decref(object);
        between = ",\n  ";
    }
    putc(']', out);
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

static json_t *object_of_run(const struct profile_run *run)
{
    json_t *object = json_object();
    set(object, "run", rows_count(run->number));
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
        if (tally_name(kind))
            set(object, tally_name(kind), rows_count(run->tallies[kind]));
    return object;
}

static json_t *head_of(const struct report *report)
{
    const struct selection *selection = report->selection, *old = report->old;
    json_t *head = json_object(), *warnings = json_array();
    set(head, "schema", json_integer(SCHEMA));
    set(head, "complete", json_boolean(selection->complete && (!old || old->complete)));
    set(head, "lost", rows_count(sum_of(selection->lost, old ? old->lost : 0)));
    uint64_t paused =
        sum_of(selection->tallies[TALLY_PAUSED_NS], old ? old->tallies[TALLY_PAUSED_NS] : 0);
    if (paused)
        set(head, "paused_ns", rows_count(paused));
    size_t shown = warnings_shown(selection->warnings.len, selection->profile->options);
    json_t *more = shown < selection->warnings.len ? json_array() : NULL;
    for (size_t i = 0; i < selection->warnings.len; i++)
        json_array_append_new(i < shown ? warnings : more,
                              rows_text(selection->warnings.at[i].text));
    set(head, "warnings", warnings);
    if (more)
        set(head, "more_warnings", more);
    set(head, "events", events_of(selection));
    if (selection_has_stacks(selection))
        set(head, "whole_stacks_percent", json_real(selection_whole_stacks(selection)));
    if (!report->table) {
        json_t *runs = json_array();
        vec_each (run, &selection->shown_runs)
            json_array_append_new(runs, object_of_run(run));
        set(head, "runs", runs);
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
    print_table(out, report->table ?: &(struct table){0});
    if (report->table && report->table->sequel)
        print_table(out, report->table->sequel);
    fputs("}\n", out);
    return true;
}
