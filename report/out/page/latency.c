/* The waits and spans of a recording, as the page's description has them. */
#include "report/out/page/payload.h"

#include "libsample/format/waits.h"
#include "report/view/waits.h"

#include <jansson.h>

enum {
    MOST_SPANS = 50000,
    MOST_WAKERS = 3,
};

static json_t *durations_json(const struct durations *durations)
{
    return json_pack("[fffff]", (double)durations->count, (double)durations->total,
                     (double)durations->median, (double)durations->p99, (double)durations->longest);
}

static json_t *function_json(const struct report *report, uint32_t function)
{
    if (function == NO_ID)
        return json_text("");
    return json_text(report->print->whole_names
                         ? report->selection->functions.at[function].name
                         : selection_short_name(report->selection, report->names, function));
}

static json_t *wakers_json(const struct report *report, const struct wait_row *row)
{
    json_t *wakers = json_array();
    for (size_t i = 0; i < row->wakers.len && i < MOST_WAKERS; i++) {
        const struct waker_row *waker = &row->wakers.at[i];
        json_array_append_new(wakers, json_pack("[oo]", function_json(report, waker->function),
                                                json_text(waker->thread ?: "outside")));
    }
    return wakers;
}

static json_t *waits_json(const struct payload *payload)
{
    const struct report *report = payload->report;
    AUTO(wait_table_free) struct wait_table table;
    wait_table_build(&table, report->selection, false);
    bool wakers = waits_have_wakers(report->selection);
    json_t *rows = json_array();
    vec_each (row, &table.rows)
        json_array_append_new(
            rows, json_pack("{ss sI sb so so}", "kind", wait_kind_name(row->kind), "symbol",
                            (json_int_t)payload->flame.symbol_of[row->function], "idle", row->idle,
                            "durations", durations_json(&row->durations), "wakers",
                            wakers ? wakers_json(report, row) : json_array()));
    return rows;
}

static json_t *idle_threads_json(const struct selection *selection)
{
    AUTO_FREE bool *seen = must_calloc(selection->threads.len + 1, sizeof *seen);
    json_t *threads = json_array();
    vec_each (context, &selection->contexts) {
        if (!context->idle || seen[context->thread])
            continue;
        seen[context->thread] = true;
        json_array_append_new(threads, json_integer(context->thread));
    }
    return threads;
}

static json_t *span_rows_json(struct selection *selection)
{
    AUTO(span_table_free) struct span_table table = {0};
    if (selection->profile->spans.len)
        span_table_build(&table, selection);
    json_t *rows = json_array();
    vec_each (row, &table.rows)
        json_array_append_new(rows, json_pack("{so so}", "name", json_text(row->name), "durations",
                                              durations_json(&row->durations)));
    return rows;
}

static int longest_first(const void *left, const void *right)
{
    const struct profile_span *a = left, *b = right;
    return COMPARE(b->length, a->length) ?: COMPARE(a->time, b->time);
}

/* Where there are too many spans for a page, it is the slow ones that the reader is after. */
static void add_spans(json_t *all, const struct selection *selection)
{
    VEC(struct profile_span) shown = {0};
    vec_each (span, &selection->profile->spans) {
        if (selection->shows_span.at[span - selection->profile->spans.at] && span->length &&
            span->thread != NO_ID)
            vec_push(&shown, *span);
    }
    vec_sort(&shown, longest_first);
    AUTO(interner_free) struct interner ids = {0};
    json_t *spans = json_array(), *names = json_array();
    for (size_t i = 0; i < shown.len && i < MOST_SPANS; i++) {
        const struct profile_span *span = &shown.at[i];
        uint32_t name = intern_string(&ids, span->name);
        if (name == json_array_size(names))
            json_array_append_new(names, json_text(span->name));
        json_array_append_new(spans,
                              json_pack("[IIIIIi]", (json_int_t)name, (json_int_t)span->thread,
                                        (json_int_t)span->depth, (json_int_t)span->time,
                                        (json_int_t)span->length, span->state != SPAN_FINISHED));
    }
    json_object_set_new(all, "spans", spans);
    json_object_set_new(all, "spanNames", names);
    json_object_set_new(all, "spanCount", json_integer((json_int_t)shown.len));
    vec_free(&shown);
}

void payload_add_latency(const struct payload *payload, json_t *all)
{
    struct selection *selection = payload->report->selection;
    json_object_set_new(all, "waits", waits_json(payload));
    json_object_set_new(all, "idleThreads", idle_threads_json(selection));
    json_object_set_new(all, "spanRows", span_rows_json(selection));
    add_spans(all, selection);
}
