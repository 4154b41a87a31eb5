/* The rows of --branches and --data, for JSON and CSV. */
#include "report/out/data/rows.h"
#include "report/view/accesses.h"
#include "report/view/branches.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>

#define set json_object_set_new_nocheck

static json_t *real_if(bool known, double number)
{
    return known ? json_real(round(number * 1e4) / 1e4) : json_null();
}

static void set_place(json_t *object, const char *side, const struct selection *selection,
                      uint32_t id)
{
    const struct profile_frame *frame = &selection->frames.at[id];
    static const char *const keys[] = {"symbol", "image", "address", "file", "line"};
    json_t *values[] = {rows_text(selection->functions.at[frame->function].name),
                        rows_text(selection->images.at[frame->image].is.path),
                        json_sprintf("0x%" PRIx64, frame->address), rows_text(frame->file),
                        rows_count(frame->line)};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        AUTO_FREE char *key = must_asprintf("%s_%s", side, keys[i]);
        set(object, key, values[i]);
    }
}

void rows_of_branches(const struct report *report, struct row_sink *sink)
{
    const struct selection *selection = report->selection;
    branches_check_recorded(report->selection);
    AUTO(branch_table_free) struct branch_table table;
    branch_table_build(&table, selection);
    vec_each (row, &table.rows) {
        double percent = table.total ? 100.0 * (double)row->count / (double)table.total : 0;
        if (percent < report->view->threshold)
            break;
        const struct profile_frame *from = &selection->frames.at[row->from];
        double taken = jump_taken_percent(branch_table_jump(&table, from->image, from->address));
        json_t *object = json_object();
        set_place(object, "from", selection, row->from);
        set_place(object, "to", selection, row->to);
        set(object, "count", rows_count(row->count));
        set(object, "percent", real_if(true, percent));
        set(object, "taken_percent", real_if(taken >= 0, taken));
        set(object, "mispredicted",
            row->mispredicted || row->predicted ? rows_count(row->mispredicted) : json_null());
        sink->put(sink, object);
        json_decref(object);
    }
}

static void set_access_amounts(json_t *object, const struct selection *selection,
                               const struct amount *amounts)
{
    json_t *samples = json_array(), *weight = json_array(), *percent = json_array();
    for (size_t event = 0; event < selection->events.len; event++) {
        json_array_append_new(samples, rows_count(amounts[event].samples));
        json_array_append_new(weight, rows_count(amounts[event].weight));
        json_array_append_new(
            percent,
            real_if(true, amount_percent(amounts[event], selection->events.at[event].total)));
    }
    set(object, "samples", samples);
    set(object, "weight", weight);
    set(object, "percent", percent);
}

void rows_of_accesses(const struct report *report, struct row_sink *sink)
{
    const struct selection *selection = report->selection;
    AUTO(access_table_free) struct access_table table;
    access_table_build(&table, report->selection, report->view->level == LEVEL_FUNCTION,
                       report->view->threshold);
    vec_each (row, &table.rows) {
        json_t *object = json_object();
        set(object, "symbol", rows_text(row->name));
        set(object, "image",
            rows_text(row->image == NO_ID ? "" : selection->images.at[row->image].is.path));
        if (row->function != NO_ID) {
            const struct profile_function *function = &selection->functions.at[row->function];
            set(object, "function", rows_text(function->name));
            set(object, "function_image", rows_text(selection->images.at[function->image].is.path));
        }
        set_access_amounts(object, selection, row->amounts);
        if (table.has_latency)
            set(object, "latency",
                real_if(row->timed, (double)row->latency / (double)(row->timed ?: 1)));
        json_t *levels = sink->nested && table.has_levels ? json_object() : object;
        for (enum memory_level level = 0; table.has_levels && level < LEVEL_KINDS; level++)
            set(levels, memory_level_name(level), rows_count(row->levels[level]));
        if (levels != object)
            set(object, "levels", levels);
        sink->put(sink, object);
        json_decref(object);
    }
}
