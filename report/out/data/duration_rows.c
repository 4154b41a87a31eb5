/* The rows of --processes, --waits and --spans, for JSON and CSV. */
#include "libsample/format/waits.h"
#include "report/out/data/rows.h"
#include "report/view/processes.h"
#include "report/view/waits.h"

#include <jansson.h>

#define set json_object_set_new_nocheck

static void emit(struct row_sink *sink, json_t *object)
{
    sink->put(sink, object);
    json_decref(object);
}

static json_t *count_if(bool known, uint64_t number)
{
    return known ? rows_count(number) : json_null();
}

static json_t *weights_of(const struct process_tree *tree, uint32_t node, bool total)
{
    json_t *weights = json_array();
    for (size_t event = 0; event < tree->selection->events.len; event++)
        json_array_append_new(weights,
                              rows_count(process_amounts(tree, node, total)[event].weight));
    return weights;
}

void rows_of_processes(const struct report *report, struct row_sink *sink)
{
    AUTO(process_tree_free) struct process_tree tree;
    process_tree_build(&tree, report->selection, false, report->view->threshold);
    vec_each (id, &tree.order) {
        const struct process_node *node = &tree.nodes.at[*id];
        const struct profile_process *process = &report->selection->processes.at[node->process];
        json_t *object = json_object();
        set(object, "run", rows_count(process->run + 1));
        set(object, "pid", rows_count(process->pid));
        set(object, "parent", count_if(process->parent, process->parent));
        set(object, "depth", rows_count(node->depth));
        set(object, "command", rows_text(process->command));
        set(object, "start_ns", rows_count(node->start));
        set(object, "end_ns", count_if(!node->unfinished, node->end));
        set(object, "weight", weights_of(&tree, *id, false));
        set(object, "total_weight", weights_of(&tree, *id, true));
        emit(sink, object);
    }
}

static void set_durations(json_t *object, const struct durations *durations)
{
    set(object, "count", rows_count(durations->count));
    set(object, "total_ns", rows_count(durations->total));
    set(object, "p50_ns", count_if(durations->count, durations->median));
    set(object, "p99_ns", count_if(durations->count, durations->p99));
    set(object, "max_ns", count_if(durations->count, durations->longest));
}

static const char *waker_name(const struct selection *selection, const struct waker_row *waker)
{
    return waker->unrecorded          ? "[unknown]"
           : !waker->thread           ? "outside"
           : waker->function == NO_ID ? "[unknown]"
                                      : selection->functions.at[waker->function].name;
}

static json_t *array_of_wakers(const struct selection *selection, const struct wait_row *row)
{
    json_t *wakers = json_array();
    vec_each (waker, &row->wakers) {
        json_t *object = json_object();
        set(object, "symbol", rows_text(waker_name(selection, waker)));
        set(object, "thread", rows_text(waker->thread ?: ""));
        set(object, "total_ns", rows_count(waker->total));
        json_array_append_new(wakers, object);
    }
    return wakers;
}

static bool is_small(const struct report *report, uint64_t part, uint64_t whole)
{
    return 100.0 * (double)part < report->view->threshold * (double)whole;
}

void rows_of_waits(const struct report *report, struct row_sink *sink)
{
    const struct selection *selection = report->selection;
    AUTO(wait_table_free) struct wait_table table;
    wait_table_build(&table, selection, false);
    vec_each (row, &table.rows) {
        if (is_small(report, row->durations.total,
                     row->idle ? table.idle_total : table.total - table.idle_total))
            continue;
        json_t *object = json_object();
        set(object, "kind", json_string(wait_kind_name(row->kind)));
        set(object, "symbol", rows_text(selection->functions.at[row->function].name));
        set_durations(object, &row->durations);
        set(object, "idle", json_boolean(row->idle));
        if (sink->nested) {
            set(object, "wakers", array_of_wakers(selection, row));
        } else { /* CSV has room for the first only */
            const struct waker_row *first = row->wakers.len ? row->wakers.at : NULL;
            set(object, "waker", rows_text(first ? waker_name(selection, first) : ""));
            set(object, "waker_thread", rows_text(first && first->thread ? first->thread : ""));
        }
        emit(sink, object);
    }
}

void rows_of_spans(const struct report *report, struct row_sink *sink)
{
    AUTO(span_table_free) struct span_table table;
    span_table_build(&table, report->selection);
    uint64_t whole = 0;
    vec_each (row, &table.rows)
        whole = sum_of(whole, row->durations.total);
    vec_each (row, &table.rows) {
        if (is_small(report, row->durations.total, whole))
            continue;
        json_t *object = json_object();
        set(object, "name", rows_text(row->name));
        set_durations(object, &row->durations);
        set(object, "unfinished", rows_count(row->unfinished));
        if (row->has_waits || !sink->nested) {
            set(object, "cpu_ns", count_if(row->has_waits, row->durations.total - row->waited));
            set(object, "wait_ns", count_if(row->has_waits, row->waited));
        }
        emit(sink, object);
    }
}
