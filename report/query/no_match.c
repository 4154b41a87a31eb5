/* When the filters leave nothing: which one is the cause, and what the recordings do hold. */
#include "report/query/selection.h"

#include "libsample/base/text.h"

#include <errno.h>

/* As it was typed, and a blank; nothing if there are no items. */
static void add_items(struct buffer *text, const char *name, char mark, const string_vec *items)
{
    if (items->len)
        buffer_printf(text, "%s%c", name, mark);
    vec_each (item, items)
        buffer_printf(text, "%s%c", *item, item == vec_last(items) ? ' ' : ',');
}

static bool names_memory(const struct spec *spec)
{
    bool named =
        items_match(&spec->items, "heap", true) || items_match(&spec->items, "resident", true);
    for (int event = 0; event < MEMORY_EVENTS; event++)
        named |= items_match(&spec->items, memory_event_name(event), true);
    return named;
}

static bool offers(const struct spec *spec, enum memory_event event)
{
    const char *name = memory_event_name(event);
    return intern_find(&spec->offered, name, strlen(name)) != NO_ID;
}

static bool explain_spec(const struct spec *spec, enum spec_kind kind, struct error *error)
{
    static const char *const holds[SPEC_KINDS] = {
        "images",     "images", "images", "images", "events", "counts", "unit masks", "process ids",
        "thread ids", "CPUs",   "names",  "runs",   "hosts",  "labels", "spans"};
    AUTO(buffer_free) struct buffer text = {0};
    add_items(&text, spec_name(kind), ':', spec->words);
    buffer_printf(&text, "matches nothing%s; the recording holds these %s: ",
                  kind == SPEC_IMAGE ? ", and names no recording" : "", holds[kind]);
    spec_list_offered(spec, &text);
    if (kind == SPEC_EVENT && items_match(&spec->items, "wall", true))
        buffer_printf(&text, ". For wall time, record with 'oprec --wall'");
    else if (kind == SPEC_EVENT && items_match(&spec->items, "elapsed", true))
        buffer_printf(&text, ". For elapsed time, record with 'oprec --wall'");
    else if (kind == SPEC_EVENT && names_memory(spec) && offers(spec, RESIDENT_PEAK) &&
             !offers(spec, HEAP_PEAK))
        buffer_printf(&text, ". The heap is seen only where oprec starts a program that is linked "
                             "dynamically with glibc");
    else if (kind == SPEC_EVENT && names_memory(spec))
        buffer_printf(&text, ". For memory, record with 'oprec --memory'");
    if (kind == SPEC_SPAN && !spec->offered.items.len)
        buffer_printf(&text, ". Mark spans with <oprec.h>, or record with 'oprec --span=FUNCTION'");
    return error_set(error, ENOENT, "%s", buffer_text(&text));
}

static bool explain_time(const struct selection *selection, struct error *error)
{
    uint64_t from = UINT64_MAX, to = 0;
    vec_each (run, &selection->runs) {
        from = MIN(run->from, from);
        to = MAX(run->to, to);
    }
    return error_set(error, ENOENT,
                     "--time matches nothing%s; the recording holds the time from %s to %s",
                     selection->query.time.from < to ? ", as no sample was taken then" : "",
                     text_duration(from).text, text_duration(to).text);
}

struct hot_function {
    uint64_t samples;
    const struct profile_function *function;
};

static int hottest_first(const void *a, const void *b)
{
    return COMPARE(((const struct hot_function *)b)->samples,
                   ((const struct hot_function *)a)->samples);
}

static void add_filters(struct buffer *text, const struct selection *selection)
{
    const struct query *query = &selection->query;
    for (int kind = 0; kind < SPEC_KINDS; kind++)
        add_items(text, spec_name(kind), ':', selection->specs.of[kind].words);
    add_items(text, "--include-symbols", '=', &query->include_symbols);
    add_items(text, "--exclude-symbols", '=', &query->exclude_symbols);
    if (query->focus)
        buffer_printf(text, "--focus=%s ", query->focus);
    if (query->ignore)
        buffer_printf(text, "--ignore=%s ", query->ignore);
    if (query->exclude_dependent)
        buffer_printf(text, "--exclude-dependent ");
    if (query->time.from || query->time.to != UINT64_MAX)
        buffer_printf(text, "--time ");
}

typedef VEC(struct hot_function) hot_vec;

/* The functions in which samples are shown without -i and -e; or else those in which they fell. */
static hot_vec find_hot(const struct selection *selection)
{
    struct query query = selection->query;
    query.include_symbols = query.exclude_symbols = (string_vec){0};
    query.named = NULL;
    AUTO(selection_free) struct selection wider;
    selection_build(&wider, selection->profile, &query);
    hot_vec hot = {0};
    vec_each (function, &selection->functions)
        vec_push(&hot, (struct hot_function){0, function});
    if (!hot.at)
        return hot;
    vec_each (cell, &wider.cells)
        hot.at[selection_leaf(&wider, cell->stack)->function].samples += cell->amount.samples;
    vec_each (sum, &selection->profile->sums)
        if (!wider.cells.len)
            hot.at[profile_leaf(selection->profile, sum->stack)->function].samples +=
                sum->amount.samples;
    vec_sort(&hot, hottest_first);
    while (hot.len && !vec_last(&hot)->samples)
        hot.len--;
    return hot;
}

static bool explain_filters(const struct selection *selection, struct error *error)
{
    AUTO_VEC hot_vec hot = find_hot(selection);
    struct spec symbols = {0}, images = {0};
    AUTO(short_names_free) struct short_names names = {SHORT_NAME_WIDTH};
    vec_each (entry, &hot) {
        spec_offer(&symbols, short_name(&names, entry->function->label, entry->function->copy, 0));
        spec_offer(&images, selection->images.at[entry->function->image].name);
    }

    AUTO(buffer_free) struct buffer text = {0};
    add_filters(&text, selection);
    buffer_printf(&text, "matches nothing");
    if (selection->query.focus && !selection_has_stacks(selection))
        buffer_printf(&text,
                      ", and without call stacks no callers are known: record with 'oprec -g'");
    else if (selection->query.focus && !selection->query.inlines)
        buffer_printf(&text, " (for an inlined function, add --inline)");
    else if (selection->query.include_symbols.len && !(selection->query.mode & MODE_ROWS_LISTED) &&
             selection_has_stacks(selection))
        buffer_printf(&text, " (for a function that only calls others, use --focus)");
    if (hot.len) {
        buffer_printf(&text, "; the recording holds these images: ");
        spec_list_offered(&images, &text);
        buffer_printf(&text, "; and these symbols: ");
        spec_list_offered(&symbols, &text);
    } else {
        buffer_printf(&text, "; leave one out, or see 'oprep --by=run,thread,cpu'");
    }
    interner_free(&symbols.offered);
    interner_free(&images.offered);
    return error_set(error, ENOENT, "%s", buffer_text(&text));
}

static bool shows_a_function(const struct selection *selection)
{
    vec_each (function, &selection->functions)
        if (query_lists(&selection->query, function))
            return true;
    return false;
}

bool selection_check(const struct selection *selection, struct error *error)
{
    const struct profile *profile = selection->profile;
    if (profile->keep & ONLY_WALL && profile->wall == NO_ID)
        return error_set(error, ENODATA,
                         "the recording has no waits with a clock; record with 'oprec --wall'");
    if (profile->keep & ONLY_MEMORY && selection->shown_runs.len && !profile->memory.runs.len)
        return error_set(error, ENODATA,
                         "the recording has no memory; record with 'oprec --memory COMMAND'");
    const struct spec *named = &profile->specs.of[SPEC_EVENT];
    if (profile->keep & ONLY_MEMORY && profile->memory.runs.len && spec_given(named) &&
        !named->matched)
        return explain_spec(named, SPEC_EVENT, error);
    /* A word that names no image may be a misspelt file, whose spans these are not. */
    const struct spec *image = &selection->specs.of[SPEC_IMAGE];
    if (profile->keep & KEEP_SPANS && !selection->cells.len &&
        (!spec_given(image) || image->matched))
        vec_each (shown, &selection->shows_span)
            if (*shown)
                return true;
    if (selection->branches.len)
        return true;
    if (selection->cells.len)
        return shows_a_function(selection) || explain_filters(selection, error);

    /* In the order in which they apply: each sees only what those before it passed. */
    static const enum spec_kind order[] = {
        SPEC_RUN, SPEC_HOST, SPEC_LABEL, SPEC_EVENT, SPEC_COUNT, SPEC_UNIT_MASK, SPEC_TGID,
        SPEC_TID, SPEC_CPU,  SPEC_SPAN,  SPEC_COMM,  SPEC_IMAGE, SPEC_LIB_IMAGE};
    bool recorded = false, selected = !selection->runs.len;
    vec_each (event, &selection->events)
        recorded |= event->recorded.samples > 0;
    vec_each (run, &selection->shown_runs)
        selected |= run->events.len > 0;
    if ((recorded || profile->memory.runs.len) && !profile->time_matched)
        return explain_time(selection, error);
    if (!recorded && selected)
        return true;
    bool filtered = recorded;
    bool is_loaded = true; /* the loader applies those before span: */
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        is_loaded &= order[i] != SPEC_SPAN;
        const struct spec *spec = &(is_loaded ? &profile->specs : &selection->specs)->of[order[i]];
        filtered |= spec_given(spec);
        if (spec_given(spec) && !spec->matched)
            return explain_spec(spec, order[i], error);
    }
    return !filtered || explain_filters(selection, error);
}
