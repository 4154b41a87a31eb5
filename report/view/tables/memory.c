/* --memory: what each of the program's own functions holds. */
#include "report/view/memory/words.h"
#include "report/view/tables/columns.h"

#include <math.h>

enum {
    USUAL_THRESHOLD = 1,
    MOST_POINTS = 500, /* of the curve in JSON */
};

enum measure {
    AT_PEAK,
    AT_END,
    ALLOCATED,
    MEASURES
};

struct memory_row {
    const struct account *account;
    struct held held[MEASURES];
    /* The line that has most, by the measure that matters most. */
    struct profile_frame place;
    struct amount at_place[MEASURES];
    const struct growth *growth;
    /* For a function without a name: the library's function that it calls with most, or NULL. */
    const char *callee;
};

static enum measure measure_of(enum memory_event event)
{
    return event == HEAP_ALLOCATED                      ? ALLOCATED
           : event == HEAP_END || event == RESIDENT_END ? AT_END
                                                        : AT_PEAK;
}

/* The rows go by the peak, unless event: names only something else. */
static enum measure leading_measure(const struct selection *selection)
{
    enum measure leading = MEASURES;
    for (int event = 0; event < MEMORY_EVENTS; event++)
        if (memory_event_is_named(selection, event))
            leading = MIN(leading, measure_of(event));
    return leading == MEASURES ? AT_PEAK : leading;
}

static size_t rank_of(enum measure measure, enum measure leading)
{
    return measure == leading ? 0 : measure + (measure < leading);
}

static struct row *row_of(struct table *table, const struct account *account,
                          const struct profile_cell *cell)
{
    const struct selection *selection = account->selection;
    uint32_t group = groups_find(&table->groups, selection, &selection->contexts.at[cell->context]);
    uint32_t function = selection_leaf(selection, cell->stack)->function;
    struct row *row = table_find(table, group, NO_ID, function, account->track);
    row_set_function(row, selection, function);
    ((struct memory_row *)row->item)->account = account;
    return row;
}

/* The outermost named function of another binary below the cell's own, or NO_ID. */
static uint32_t named_callee(const struct selection *selection, const struct profile_cell *cell)
{
    const struct profile *profile = selection->profile;
    const struct profile_frame *own = selection_leaf(selection, cell->stack);
    uint32_t callee = NO_ID;
    for (uint32_t at = profile->sums.at[cell->sum].stack; at != NO_ID;
         at = profile->stacks.at[at].parent) {
        const struct profile_frame *frame = profile_leaf(profile, at);
        if (frame->function == own->function)
            return callee;
        if (frame->image != own->image && profile->functions.at[frame->function].named)
            callee = frame->function;
    }
    return NO_ID;
}

static void add_account(struct table *table, const struct account *account)
{
    const struct selection *selection = account->selection;
    enum measure leading = leading_measure(selection);
    AUTO(map_free) struct map lines = {0};
    AUTO_VEC VEC(struct amount) of_line = {0}; /* MEASURES for each */
    vec_each (cell, &selection->cells) {
        enum memory_event event = selection->events.at[cell_event(selection, cell)].memory;
        if (memory_track_of(event) != account->track ||
            !query_lists(&selection->query, leaf_function(selection, cell->stack)))
            continue;
        struct row *row = row_of(table, account, cell);
        struct memory_row *item = row->item;
        size_t rank = rank_of(measure_of(event), leading);
        held_add(&item->held[measure_of(event)], cell_held(selection, cell));
        amount_add(&row->amounts[rank], cell->amount);

        const struct profile_frame *leaf = selection_leaf(selection, cell->stack);
        uint32_t callee =
            selection->functions.at[leaf->function].named ? NO_ID : named_callee(selection, cell);
        uint32_t line = map_intern(
            &lines, map_pair(table_row_id(table, row), callee == NO_ID ? leaf->line : ~callee),
            (uint32_t)of_line.len);
        vec_extend(&of_line, (size_t)line + MEASURES);
        amount_add(&of_line.at[line + rank], cell->amount);
        if (amounts_order(&of_line.at[line], item->at_place, MEASURES) < 0) {
            memcpy(item->at_place, &of_line.at[line], sizeof item->at_place);
            item->place = *leaf;
            item->callee = callee == NO_ID ? NULL : selection->functions.at[callee].name;
        }
    }
    vec_each (growth, &account->growing) {
        const struct profile_cell *cell = &selection->cells.at[growth->cell];
        if (query_lists(&selection->query, leaf_function(selection, cell->stack))) {
            struct memory_row *item = row_of(table, account, cell)->item;
            item->growth = item->growth ?: growth;
        }
    }
}

/* What is left at the end is judged by the peak, as a large share of little is still little. */
static void mark_small(struct table *table, const struct account *account)
{
    uint64_t peak = account_total(account, account->peak).bytes;
    uint64_t wholes[] = {peak, peak, account_total(account, HEAP_ALLOCATED).bytes};
    if (leading_measure(table->selection) == AT_END)
        wholes[AT_END] = account_total(account, account->end).bytes;
    vec_each (row, &table->offered) {
        const struct memory_row *item = row->item;
        if (item->account != account)
            continue;
        row->small = true;
        for (int measure = 0; measure < MEASURES; measure++)
            row->small &= percent_of(item->held[measure].bytes, wholes[measure]) < table->threshold;
    }
}

/* People are given two standard errors, which hold 95% of estimates. */
static const char *estimate_text(struct table *table, struct held held)
{
    double percent = ceil(2 * percent_of(held_error(held), held.bytes));
    const char *sign = plus_or_minus(table);
    const char *error = percent ? table_printf(table, "%s%.0f%%", sign, MIN(percent, 200)) : "";
    return table_printf(table, "%s %s%*s", held.bytes ? text_size(held.bytes).text : "0", error,
                        printed_width(sign) + 4 - printed_width(error), "");
}

/* To two digits. */
static uint64_t rounded(uint64_t count)
{
    uint64_t unit = 1;
    while (count / unit >= 100)
        unit *= 10;
    return sum_of(count, unit / 2) / unit * unit;
}

static void put_measures(struct table *table, const struct held *held, enum memory_track track)
{
    static const struct {
        const char *key, *error, *title;
    } columns[] = {{"peak_bytes", "peak_error_bytes", "at the peak"},
                   {"end_bytes", "end_error_bytes", "still live"},
                   {"allocated_bytes", "allocated_error_bytes", "allocated"}};
    bool people = table->audience == FOR_PEOPLE;
    for (int measure = 0; measure < MEASURES; measure++) {
        bool known = measure != ALLOCATED || track == TRACK_HEAP;
        if (people && !known)
            return;
        struct table_cell *cell = table_put(table, columns[measure].key, columns[measure].title,
                                            COLUMN_AMOUNT, .unit = UNIT_BYTES);
        *cell = number_if(known, held[measure].bytes);
        cell->text = people ? estimate_text(table, held[measure]) : NULL;
    }
    struct table_cell *calls = table_put(table, "calls", "calls", COLUMN_COUNT, .optional = 1);
    *calls = number_if(track == TRACK_HEAP, held[ALLOCATED].calls);
    if (people && held[ALLOCATED].variance)
        calls->text = table_printf(table, "~%s", text_grouped(rounded(calls->number)).text);
    for (int measure = 0; measure < MEASURES; measure++)
        *table_put(table, columns[measure].error, NULL, COLUMN_AMOUNT) =
            number_if(measure != ALLOCATED || track == TRACK_HEAP, held_error(held[measure]));
}

static const char *place_text(struct table *table, const struct memory_row *item, const char *image)
{
    const char *file = item->place.file ?: "";
    if (*file)
        return table_printf(
            table, "%s:%u",
            shows_paths(table) ? file : profile_short_path(table->selection->profile, file),
            item->place.line);
    if (item->callee)
        return table_printf(table, "%.*s", (int)strcspn(item->callee, "(<"), item->callee);
    return *image == '[' ? "" : image;
}

static void put_row(struct table *table, const struct row *row)
{
    const struct memory_row *item = row->item;
    const struct account *account = item->account ?: &(struct account){TRACK_HEAP};
    const char *file = item->place.file ?: "";
    table_add_row(table, ROW_MAIN, row);
    struct table_cell *name = table_put(table, "symbol", "function", COLUMN_NAME);
    *name = (struct table_cell){.number = row->function, row->function == NO_ID ? "" : NULL};
    if (item->growth)
        *name = (struct table_cell){.number = row->function, .after = " (grows)", .tone = TONE_BAD};
    else if (!(table->selection->by & (BY_RUN | BY_HOST)) &&
             account_untouched(account, item->held[AT_PEAK].bytes))
        name->after = " (partly untouched)";
    table_put(table, "image", NULL, COLUMN_PATH)->text = image_text(table, row->image);
    put_group(table, row->group);
    put_measures(table, item->held, account->track);
    table_put(table, "kind", "kind", COLUMN_TEXT, .if_varied = true)->text = account_kind(account);
    table_put(table, "file", NULL, COLUMN_TEXT)->text = file;
    table_put(table, "line", NULL, COLUMN_COUNT)->number = item->place.line;
    *table_put(table, "growth_bytes_per_second", NULL, COLUMN_AMOUNT) =
        number_if(item->growth, item->growth ? growth_per_second(item->growth) : 0);
    table_put(table, NULL, "mostly at", COLUMN_PATH, .optional = 2)->text =
        place_text(table, item, image_text(table, row->image));
}

static void put_totals(struct table *table, enum memory_track track)
{
    const struct memory_reading *memory = &table->selection->memory;
    struct account all = {track, track == TRACK_HEAP ? HEAP_PEAK : RESIDENT_PEAK,
                          track == TRACK_HEAP ? HEAP_END : RESIDENT_END, table->selection};
    if (memory->highest[all.peak] == NO_ID)
        return;
    all.at_peak = &memory->runs.at[memory->highest[all.peak]];
    table_add_row(table, ROW_COST, NULL)->text = account_kind(&all);
    put_measures(table,
                 (struct held[]){account_total(&all, all.peak), account_total(&all, all.end),
                                 account_total(&all, HEAP_ALLOCATED)},
                 track);
    table_put(table, "peak_ns", NULL, COLUMN_DURATION)->number = all.at_peak->peaks[track].time;
    *table_put(table, "unexplained_bytes", NULL, COLUMN_AMOUNT) =
        number_if(all.at_peak->has_rss, account_unexplained(&all));
}

static void put_curve(struct table *curve, const struct run_reading *reading,
                      const struct run_memory *run, enum memory_track track)
{
    struct memory_point columns[MOST_POINTS];
    const struct memory_point *points = reading->curve.at;
    if (reading->curve.len > MOST_POINTS) {
        memory_columns(reading, track, columns, MOST_POINTS);
        points = columns;
    }
    for (const struct memory_point *point = points;
         point < points + MIN(reading->curve.len, MOST_POINTS); point++) {
        table_add_row(curve, ROW_MAIN, NULL);
        table_put(curve, "time_ns", NULL, COLUMN_DURATION)->number = point->time;
        *table_put(curve, "heap_bytes", NULL, COLUMN_AMOUNT) =
            number_if(run->has[TRACK_HEAP], point->bytes[TRACK_HEAP]);
        *table_put(curve, "resident_bytes", NULL, COLUMN_AMOUNT) =
            number_if(run->has[TRACK_RESIDENT], point->bytes[TRACK_RESIDENT]);
        *table_put(curve, "rss_bytes", NULL, COLUMN_AMOUNT) =
            number_if(reading->has_rss, point->bytes[TRACK_RSS]);
    }
}

static void put_facts(struct table *table, const struct accounts *accounts)
{
    const struct selection *selection = table->selection;
    const struct account *first = accounts->of;
    uint32_t run = first->selection->memory.highest[first->peak];
    const struct run_reading *reading = &selection->memory.runs.at[run];
    table_add_row(table, ROW_FACTS, NULL);
    table_put(table, "shown", NULL, COLUMN_TEXT)->text =
        accounts->count > 1 ? "both" : account_kind(first);
    table_put(table, "peak_run", NULL, COLUMN_COUNT)->number = run + 1;
    table_put(table, "dropped", NULL, COLUMN_COUNT)->number =
        selection->tallies[TALLY_MEMORY_DROPPED];
    put_totals(table, TRACK_HEAP);
    put_totals(table, TRACK_RESIDENT);
    if (reading->has_rss) {
        table_add_row(table, ROW_COST, NULL)->text = "rss";
        table_put(table, "peak_bytes", NULL, COLUMN_AMOUNT)->number =
            reading->peaks[TRACK_RSS].bytes[TRACK_RSS];
        table_put(table, "end_bytes", NULL, COLUMN_AMOUNT)->number = reading->end.bytes[TRACK_RSS];
        table_put(table, "peak_ns", NULL, COLUMN_DURATION)->number = reading->peaks[TRACK_RSS].time;
    }
    put_curve(table_add_sequel(table, "curve"), reading, &selection->profile->memory.runs.at[run],
              first->track);
}

static void add_doubt(struct table *table)
{
    const struct row *first = table->offered.at;
    const struct memory_row *item = first->item;
    if (!item->account || item->account->track != TRACK_HEAP || item->callee)
        return;
    const struct profile_function *function = &table->selection->functions.at[first->function];
    if (function->named || *function->name == '[')
        return;
    vec_push(&table->notes, "");
    vec_push(&table->notes,
             table_printf(table, "%s has no name, and may be only a wrapper of malloc.",
                          function->name));
}

void view_memory(struct table *table)
{
    AUTO(accounts_free) struct accounts accounts;
    accounts_build(&accounts, table->selection);
    table_begin(table, table->selection->by, ORDER_AMOUNTS, sizeof(struct memory_row));
    table->threshold = table_threshold(table, USUAL_THRESHOLD);
    for (size_t i = 0; i < accounts.count; i++) {
        add_account(table, &accounts.of[i]);
        mark_small(table, &accounts.of[i]);
    }
    table_arrange(table);
    vec_each (row, &table->offered)
        put_row(table, row);
    if (!accounts.count)
        return;
    if (table->audience == FOR_JSON) {
        /* The blank row has no place among the totals. */
        table->rows.len = table->is_blank ? 0 : table->rows.len;
        table->is_blank = false;
        put_facts(table, &accounts);
    } else if (table->audience == FOR_PEOPLE) {
        memory_add_opening(table, &accounts);
        add_doubt(table);
        memory_add_notes(table, &accounts, ((struct memory_row *)table->offered.at->item)->account);
    }
}
