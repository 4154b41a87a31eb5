#include "report/out/page/payload.h"

#include "libsample/base/text.h"
#include "report/symbols/mine.h"
#include "report/view/header.h"
#include "report/view/memory/accounts.h"
#include "report/view/wording.h"

#include <jansson.h>

enum {
    MOST_LINE_BYTES = 400 /* of a source line: generated code can have megabytes on one */
};

json_t *page_text(const char *text)
{
    AUTO_FREE char *safe = text_printable(text);
    return json_string_nocheck(safe);
}

static void add_facts(json_t *facts, const struct selection *selection, const char *prefix)
{
    AUTO(header_free) header_vec lines = {0};
    header_build(&lines, selection, true);
    vec_each (line, &lines) {
        AUTO_FREE char *title = must_asprintf("%s%s", prefix, line->title);
        json_array_append_new(facts, json_pack("[oo]", page_text(title), page_text(line->text)));
    }
}

/* Each symbol's whole name and then its other forms. The first of those is "" if it is the whole
 * name, and the others are left out if they are no shorter. */
static json_t *names_json(const struct flame *flame)
{
    json_t *all = json_array();
    vec_each (symbol, &flame->symbols) {
        json_t *forms = json_pack("[o]", page_text(symbol->whole_name));
        for (size_t form = 0; form < NAME_FORMS; form++) {
            const char *name = symbol->names[form];
            bool same = !strcmp(name, form ? symbol->names[form - 1] : symbol->whole_name);
            if (!same || !form)
                json_array_append_new(forms, page_text(same ? "" : name));
        }
        json_array_append_new(all, forms);
    }
    return all;
}

/* How the page opens. */
static json_t *switches_json(const struct report *report)
{
    const struct selection *selection = report->selection;
    const struct query *query = &selection->query;
    uint32_t event = report->diff ? 0 : accounts_first_event(selection);
    /* Without that switch, nearly all of a heap is malloc's. */
    bool mine = query->mine || (event != NO_ID && !spec_given(&selection->specs.of[SPEC_EVENT]));
    bool on_waits =
        event == NO_ID && waits_prevail(selection) && selection_main(selection)->is_wall;
    return json_pack("{sI sb sb sb sb ss}", "event",
                     (json_int_t)(event == NO_ID ? selection->main_event : event), "inlines",
                     query->inlines, "mine", mine && !report->diff, "inverted",
                     report->view->invert, "inclusive", report->view->inclusive, "table",
                     on_waits ? "waits" : "symbols");
}

/* NULL for an event that the page does not work out from the changes of memory. */
static json_t *memory_json(const struct report *report, const struct profile_event *event)
{
    static const char *const measures[] = {[HEAP_PEAK] = "peak",
                                           [HEAP_END] = "end",
                                           [HEAP_ALLOCATED] = "allocated",
                                           [RESIDENT_PEAK] = "peak",
                                           [RESIDENT_END] = "end"};
    if (!event->is_memory || report->diff)
        return NULL;
    return json_pack("{si ss}", "track", (int)memory_track_of(event->memory), "measure",
                     measures[event->memory]);
}

static json_t *events_json(const struct report *report)
{
    json_t *events = json_array();
    for (size_t i = 0; i < report->selection->events.len; i++) {
        const struct record_event *event = &report->selection->events.at[i].is;
        if (report->diff && i != report->diff->new_event)
            continue;
        json_array_append_new(
            events, json_pack("{so so sb sb so*}", "name", page_text(event->name), "unit",
                              page_text(event->unit), "stacks", event->flags & EVENT_STACKS, "wall",
                              report->selection->events.at[i].is_wall, "memory",
                              memory_json(report, &report->selection->events.at[i])));
    }
    return events;
}

static json_t *threads_json(const struct selection *selection)
{
    json_t *threads = json_array();
    vec_each (thread, &selection->threads) {
        const struct profile_process *process = &selection->processes.at[thread->process];
        json_array_append_new(
            threads, json_pack("{so sI sI so sb sb}", "name", page_text(thread->name), "tid",
                               (json_int_t)thread->tid, "run", (json_int_t)process->run + 1,
                               "command", page_text(process->command), "first",
                               thread->tid == process->pid, "idle", thread->idle));
    }
    return threads;
}

static json_t *wakers_json(const struct report *report)
{
    const struct selection *selection = report->selection;
    json_t *wakers = json_array();
    vec_each (waker, &selection->wakers) {
        json_t *thread = NULL, *name = NULL;
        if (waker->thread != NO_ID)
            thread = page_text(selection->threads.at[waker->thread].name);
        if (waker->function != NO_ID)
            name =
                page_text(shown_name(selection, report->print, report->names, waker->function, 0));
        json_array_append_new(wakers, json_pack("{so* so* ss}", "thread", thread, "name", name,
                                                "gap", waker_gap_words(waker->gap)));
    }
    return wakers;
}

static json_t *calls_json(const struct payload *payload)
{
    json_t *calls = json_array();
    vec_each (item, &payload->calls.items) {
        const struct profile_call *call = (const void *)item->bytes;
        json_array_append_new(calls,
                              json_pack("[oo]", page_text(call->name), page_text(call->target)));
    }
    return calls;
}

/* The table that --waits prints, which the page shows until the reader narrows the selection. */
static json_t *waits_json(const struct payload *payload)
{
    enum {
        KIND,
        FUNCTION,
        TOTAL,
        COUNT,
        MEDIAN,
        P99,
        LONGEST
    }; /* its columns */
    const struct report *report = payload->report;
    struct query query = report->selection->query;
    query.event = report->selection->profile->wall;
    AUTO(selection_free) struct selection wall;
    selection_build(&wall, report->selection->profile, &query);
    wall.by = 0;
    AUTO(table_free)
    struct table table = {&wall, &(struct view_options){0}, report->print, report->names};
    table_build(&table, view_waits);
    json_t *rows = json_array(), *notes = NULL;
    vec_each (row, &table.rows) {
        if (row->kind == ROW_REMARK) {
            AUTO_FREE char *words =
                table_cell_text(&table, FUNCTION, table_cell(&table, row, FUNCTION), 0);
            uint64_t total = table_cell(&table, row, TOTAL)->number;
            json_array_append_new(notes, json_pack("[fo]", (double)total, page_text(words)));
        } else if (row->kind == ROW_MAIN) {
            const struct table_cell *cells = &table.cells.at[row->first];
            json_array_append_new(
                rows,
                json_pack("{ss si sb so s[fffff]}", "kind", cells[KIND].text, "symbol",
                          (int)payload_waiter(payload, row->function), "idle", row->idle, "notes",
                          notes = json_array(), "durations", (double)cells[COUNT].number,
                          (double)cells[TOTAL].number, (double)cells[MEDIAN].number,
                          (double)cells[P99].number, (double)cells[LONGEST].number));
        }
    }
    return rows;
}

static json_t *kinds_json(void)
{
    json_t *kinds = json_array();
    for (enum flame_kind kind = 0; kind < FLAME_KINDS; kind++) {
        struct flame_style style = flame_style(kind);
        json_array_append_new(kinds, json_pack("{ss sf sf sf sf}", "label", style.label, "hue",
                                               style.hue, "spread", style.spread, "saturation",
                                               style.saturation, "lightness", style.lightness));
    }
    return kinds;
}

static json_t *texts_json(const struct interner *texts)
{
    json_t *all = json_array();
    vec_each (text, &texts->items)
        json_array_append_new(all, page_text(text->bytes));
    return all;
}

static json_t *change_json(const struct diff_row *row, size_t symbol)
{
    return json_pack("{sI sf sf sf sf sb sb sb}", "symbol", (json_int_t)symbol, "old", row->old,
                     "new", row->new, "low", row->low, "high", row->high, "significant",
                     row->significant, "unsure", row->unsure, "openEnded", row->open_ended);
}

static void note_symbols(uint32_t *symbol_of_row, const struct selection *selection,
                         const uint32_t *row_of, const uint32_t *symbol_row_of)
{
    for (size_t id = 0; id < selection->functions.len; id++) {
        if (row_of[id] != NO_ID)
            symbol_of_row[row_of[id]] = symbol_row_of[id] + 1;
    }
}

/* The flame's symbols are the rows of `report->diff`, and those of `diff` are among them. */
static json_t *changes_json(const struct report *report, const struct diff *diff)
{
    AUTO_FREE uint32_t *symbols = must_calloc(diff->rows.len + 1, sizeof *symbols);
    note_symbols(symbols, report->old, diff->row_of_old, report->diff->row_of_old);
    note_symbols(symbols, report->selection, diff->row_of_new, report->diff->row_of_new);
    json_t *rows = json_array();
    for (size_t i = 0; i < diff->rows.len; i++)
        json_array_append_new(rows, change_json(&diff->rows.at[i], symbols[i]));
    return rows;
}

static json_t *costs_json(const struct diff *diff)
{
    AUTO(header_free) header_vec lines = {0};
    diff_describe_costs(&lines, diff);
    json_t *costs = json_array();
    for (size_t i = 0; i < lines.len; i++)
        json_array_append_new(costs, json_pack("{ss ss so}", "title", lines.at[i].title, "text",
                                               lines.at[i].text, "change",
                                               change_json(&diff->costs[i], 0)));
    return costs;
}

static json_t *comparison_json(const struct payload *payload)
{
    const struct report *report = payload->report;
    const struct diff *diff = payload->self_diff;
    return json_pack("{sI sI sb so so so so*}", "oldRuns", (json_int_t)diff->old_runs, "newRuns",
                     (json_int_t)diff->new_runs, "betweenRuns", diff->between_runs, "costs",
                     costs_json(diff), "total", change_json(&diff->total, 0), "rows",
                     changes_json(report, diff), "inclusiveRows",
                     diff->stacks ? changes_json(report, report->diff) : NULL);
}

/* The lines around the places from `place` up to `end`, each as its number, place and text. */
static json_t *lines_json(const struct source_file *file, const struct excerpt_place *place,
                          const struct excerpt_place *end)
{
    AUTO_VEC listing_row_vec rows = {0};
    for (const struct excerpt_place *next = place; next < end; next++)
        listing_show_line(&rows, file, place->file, next->line);
    json_t *lines = json_array();
    vec_each (row, &rows) {
        if (row->kind != LISTING_LINE)
            continue;
        json_int_t id = place < end && place->line == row->line ? place++->id : 0;
        AUTO_FREE char *text = source_text(row->text ?: "", 0, MOST_LINE_BYTES);
        json_array_append_new(lines,
                              json_pack("[IIo]", (json_int_t)row->line, id, page_text(text)));
    }
    return lines;
}

/* There is one for each symbol and file. A file that is missing or has changed is noted there, and
 * makes no warning about the profile: few people have the source of every library. */
static json_t *excerpts_json(const struct payload *payload)
{
    const struct selection *selection = payload->report->selection;
    AUTO(source_files_free)
    struct source_files files = {payload->report->annotate,
                                 selection->profile->options->symbols.root};
    json_t *all = json_array();
    const struct excerpt_place *first = payload->places.at;
    vec_each (last, &payload->places) {
        if (last < vec_last(&payload->places) && last[1].symbol == last->symbol &&
            !strcmp(last[1].file, last->file))
            continue;
        const struct source_file *file = source_files_get(&files, first->file);
        AUTO_FREE char *note = source_file_doubt(file, first->file, selection, first->image);
        json_array_append_new(
            all,
            json_pack("{sI sb so so so}", "symbol", (json_int_t)first->symbol, "system",
                      mine_owner(selection->symbols, first->image, "", first->file) != OWNER_USER,
                      "path", page_text(first->file), "note", page_text(note ?: ""), "lines",
                      lines_json(file, first, last + 1)));
        first = last + 1;
    }
    return all;
}

char *payload_description(const struct payload *payload)
{
    const struct report *report = payload->report;
    json_set_alloc_funcs(must_malloc, free);
    AUTO_FREE char *title = picture_title(report);
    json_t *facts = json_array(), *warnings = json_array();
    if (report->old)
        add_facts(facts, report->old, "Old: ");
    add_facts(facts, report->selection, report->old ? "New: " : "");
    AUTO(string_vec_free) string_vec shown = selection_shown_warnings(report->selection);
    vec_each (warning, &shown)
        json_array_append_new(warnings, page_text(*warning));
    json_t *all = json_pack(
        "{so so so sf sI sb}", "title", page_text(title), "facts", facts, "warnings", warnings,
        "stepNs", (double)report->selection->profile->timed.step_ns, "spanCount",
        (json_int_t)payload->spans, "hasWakers", waits_have_wakers(report->selection));
    bool has_waits = !report->diff && report->selection->profile->wall != NO_ID;
    json_object_set_new(all, "images", texts_json(&payload->images));
    json_object_set_new(all, "calls", calls_json(payload));
    json_object_set_new(all, "spanNames", texts_json(&payload->span_names));
    json_object_set_new(all, "kinds", kinds_json());
    json_object_set_new(all, "wakers", wakers_json(report));
    json_object_set_new(all, "waits", has_waits ? waits_json(payload) : json_array());
    json_object_set_new(all, "switches", switches_json(report));
    json_object_set_new(all, "names", names_json(&payload->flame));
    json_object_set_new(all, "events", events_json(report));
    json_object_set_new(all, "memoryRuns", payload_memory_runs(payload));
    json_object_set_new(all, "threads", threads_json(report->selection));
    json_object_set_new(all, "excerpts", excerpts_json(payload));
    if (report->old)
        json_object_set_new(all, "comparison", comparison_json(payload));
    else if (report->selection->cells.len)
        json_object_set_new(all, "why", payload_diagnosis(payload) ?: json_null());
    char *text = json_dumps(all, JSON_COMPACT);
    json_decref(all);
    return text;
}
