#include "report/out/data/rows.h"

#include "libsample/base/text.h"
#include "report/view/callgraph.h"
#include "report/view/tree_table.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>

#define set json_object_set_new_nocheck

struct emitter {
    struct row_sink *sink;
    const struct selection *selection;
    const struct report *report;
    const struct groups *groups;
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

static json_t *rounded(double number)
{
    return json_real(round(number * 1e4) / 1e4);
}

static void emit(const struct emitter *emitter, json_t *object)
{
    emitter->sink->put(emitter->sink, object);
    json_decref(object);
}

static void set_group(json_t *object, const struct emitter *emitter, uint32_t id)
{
    const struct selection *selection = emitter->selection;
    const struct group *group = &emitter->groups->all.at[id];
    if (group->host)
        set(object, "host", rows_text(group->host));
    if (group->run != NO_ID)
        set(object, "run", rows_count(group->run + 1));
    if (group->process != NO_ID) {
        const struct profile_process *process = &selection->processes.at[group->process];
        set(object, "pid", rows_count(process->pid));
        set(object, "process", rows_text(process->name));
        set(object, "command", rows_text(process->command));
    }
    if (group->thread != NO_ID) {
        set(object, "tid", rows_count(selection->threads.at[group->thread].tid));
        set(object, "thread", rows_text(selection->threads.at[group->thread].name));
    }
    if (emitter->groups->by == BY_IDLE)
        set(object, "idle", json_boolean(group->idle));
    if (group->core)
        set(object, "core", rows_text(group->core));
    if (emitter->groups->by & BY_CPU)
        set(object, "cpu", group->cpu == NO_ID ? json_null() : rows_count(group->cpu));
}

static void set_function(json_t *object, const struct emitter *emitter, const struct row *row)
{
    static const struct profile_function pruned = {"[pruned]", .file = ""};
    const struct selection *selection = emitter->selection;
    const struct report *report = emitter->report;
    const struct profile_function *function =
        row->function == NO_ID ? &pruned : &selection->functions.at[row->function];
    struct profile_frame place = {
        .address = function->address, .file = function->file, .line = function->line};
    if (row->frame != NO_ID)
        place = selection->frames.at[row->frame];

    set(object, "symbol", rows_text(function->name));
    set(object, "image",
        rows_text(row->image == NO_ID ? "" : selection->images.at[row->image].is.path));
    if (report->selection->query.inlines)
        set(object, "inlined", json_boolean(function->inlined));
    if (report->print->show_address || report->view->level == LEVEL_ADDRESS)
        set(object, "address", json_sprintf("0x%" PRIx64, place.address));
    if (report->selection->profile->options->debug_info || report->view->level == LEVEL_LINE) {
        set(object, "file", rows_text(place.file));
        set(object, "line", rows_count(place.line));
    }
}

static void set_amounts(json_t *object, const struct emitter *emitter, const struct amount *amounts,
                        bool total)
{
    json_t *samples = json_array(), *weight = json_array(), *percent = json_array();
    for (size_t event = 0; event < emitter->selection->events.len; event++) {
        struct amount whole = table_whole(emitter->selection, emitter->report->view, event);
        json_array_append_new(samples, rows_count(amounts[event].samples));
        json_array_append_new(weight, rows_count(amounts[event].weight));
        json_array_append_new(percent, rounded(amount_percent(amounts[event], whole)));
    }
    set(object, total ? "total_samples" : "samples", samples);
    set(object, total ? "total_weight" : "weight", weight);
    set(object, total ? "total_percent" : "percent", percent);
}

static json_t *object_of(const struct emitter *emitter, const struct row *row)
{
    json_t *object = json_object();
    if (emitter->report->view->level != LEVEL_IMAGE)
        set_function(object, emitter, row);
    else if (row->image != NO_ID)
        set(object, "image", rows_text(emitter->selection->images.at[row->image].is.path));
    else
        set(object, "image",
            rows_text(selection_application(emitter->selection, row->application, true)));
    set_group(object, emitter, row->group);
    set_amounts(object, emitter, row->amounts, false);
    return object;
}

void rows_of_table(const struct report *report, struct row_sink *sink)
{
    struct emitter emitter = {sink, report->selection, report};

    AUTO(table_free) struct table table;
    table_build(&table, emitter.selection, report->view, false);
    emitter.groups = &table.groups;
    vec_each (row, &table.rows) {
        if (report->view->level == LEVEL_ADDRESS && row->parent == NO_ID)
            continue;
        json_t *object = object_of(&emitter, row);
        if (report->view->inclusive)
            set_amounts(object, &emitter, row_figures(row, report->selection, report->view), true);
        emit(&emitter, object);
    }
}

static json_t *array_of_arcs(const struct emitter *emitter, const struct callgraph *graph,
                             struct arcs arcs)
{
    json_t *array = json_array();
    vec_each (arc, &arcs) {
        struct row row = callgraph_row(graph, emitter->selection, arc->entry);
        json_t *object = json_object();
        set_function(object, emitter, &row);
        set_amounts(object, emitter, arc->amount, false);
        json_array_append_new(array, object);
    }
    return array;
}

void rows_of_callgraph(const struct report *report, struct row_sink *sink)
{
    struct emitter emitter = {sink, report->selection, report};

    AUTO(callgraph_free) struct callgraph graph;
    callgraph_build(&graph, emitter.selection);
    emitter.groups = &graph.groups;
    row_vec rows = {0};
    callgraph_rows(&graph, emitter.selection, emitter.report->view, &rows);
    vec_each (row, &rows) {
        const struct graph_entry *entry = &graph.entries.at[row->parent];
        json_t *object = object_of(&emitter, row);
        set_amounts(object, &emitter, entry->total, true);
        if (sink->nested) {
            set(object, "callers", array_of_arcs(&emitter, &graph, entry->callers));
            set(object, "callees", array_of_arcs(&emitter, &graph, entry->callees));
        }
        emit(&emitter, object);
    }
    vec_free(&rows);
}

void rows_of_tree(const struct report *report, struct row_sink *sink)
{
    struct emitter emitter = {sink, report->selection, report};

    AUTO(tree_table_free) struct tree_table table;
    tree_table_build(&table, emitter.selection, emitter.report->view);
    emitter.groups = &table.groups;
    vec_each (item, &table.rows) {
        const struct row *row = &item->row;
        json_t *object = object_of(&emitter, row);
        set_amounts(object, &emitter, row->amounts + emitter.selection->events.len, true);
        set(object, "depth", rows_count(item->depth));
        set(object, "parent", row->parent == NO_ID ? json_null() : rows_count(row->parent));
        emit(&emitter, object);
    }
}

json_t *rows_change(const struct diff_row *row)
{
    json_t *object = json_object();
    set(object, "symbol", rows_text(*row->symbol ? row->symbol : "[total]"));
    set(object, "image", rows_text(row->image));
    set(object, "old", rounded(row->old));
    set(object, "new", rounded(row->new));
    set(object, "change", rounded(row->change));
    set(object, "low", rounded(row->low));
    set(object, "high", rounded(row->high));
    set(object, "significant", json_boolean(row->significant));
    set(object, "change_percent",
        row->old > 0 ? rounded(100 * row->change / row->old) : json_null());

    return object;
}

void rows_of_diff(const struct report *report, struct row_sink *sink)
{
    struct emitter emitter = {sink, report->selection, report};
    if (!sink->nested)
        emit(&emitter, rows_change(&report->diff->total));
    vec_each (row, &report->diff->rows) {
        if (!diff_row_shown(report->diff, row, report->view->threshold))
            continue;
        json_t *object = rows_change(row);
        if (sink->nested)
            set(object, "unsure", json_boolean(row->unsure));
        emit(&emitter, object);
    }
}
