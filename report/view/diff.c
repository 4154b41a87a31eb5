#include "report/view/diff.h"

#include "libsample/base/buffer.h"
#include "report/view/match.h"
#include "report/view/statistics.h"

#include <errno.h>
#include <math.h>

#define ALPHA 0.05
#define LEAST_SHARE 0.01 /* of the old total, that a significant row must move */

struct tally {
    double samples, weight;
    double in_run;  /* the weight in the run being read */
    double squares; /* of the weights in the runs before */
    uint32_t run;
};

/* One side's tallies: one for each row, and the total last. */
struct side {
    size_t runs;
    struct tally *tallies;
};

static int by_run(const void *left, const void *right, void *context)
{
    const struct profile *profile = context;
    return COMPARE(profile->contexts.at[profile->cells.at[*(const uint32_t *)left].context].run,
                   profile->contexts.at[profile->cells.at[*(const uint32_t *)right].context].run);
}

static void tally_add(struct tally *tally, uint32_t run, struct amount amount)
{
    if (tally->run != run) {
        tally->squares += tally->in_run * tally->in_run;
        tally->in_run = 0;
        tally->run = run;
    }
    tally->samples += (double)amount.samples;
    tally->weight += (double)amount.weight;
    tally->in_run += (double)amount.weight;
}

static struct side side_of(const struct profile *profile, uint32_t event, const uint32_t *row_of,
                           size_t rows)
{
    struct side side = {0, xcalloc(rows + 1, sizeof *side.tallies)};
    vec_each (run, &profile->runs)
        vec_each (recorded, &run->events)
            side.runs += *recorded == event;

    AUTO_FREE uint32_t *order = xcalloc(profile->cells.len + 1, sizeof *order);
    for (uint32_t id = 0; id < profile->cells.len; id++)
        order[id] = id;
    qsort_r(order, profile->cells.len, sizeof *order, by_run, (void *)profile);
    for (size_t i = 0; i < profile->cells.len; i++) {
        const struct profile_cell *cell = &profile->cells.at[order[i]];
        const struct profile_context *context = &profile->contexts.at[cell->context];
        if (context->event != event)
            continue;
        uint32_t row = row_of[profile_leaf(profile, cell->stack)->function];
        tally_add(&side.tallies[row], context->run, cell->amount);
        tally_add(&side.tallies[rows], context->run, cell->amount);
    }
    return side;
}

static struct measure measure_of(const struct side *side, size_t row,
                                 const struct profile_event *event)
{
    const struct tally *tally = &side->tallies[row];
    double runs = (double)side->runs;
    struct measure measure = {side->runs, tally->weight / runs};
    double squares = tally->squares + tally->in_run * tally->in_run;
    if (side->runs > 1)
        measure.variance = fmax(0, squares - tally->weight * measure.mean) / (runs - 1);
    if (tally->samples > 0)
        measure.sample_weight = tally->weight / tally->samples;
    else if (event->recorded.samples)
        measure.sample_weight = (double)event->recorded.weight / (double)event->recorded.samples;
    else
        measure.sample_weight = (double)event->is.period;
    return measure;
}

static void add_events(struct buffer *text, const struct profile *profile)
{
    vec_each (event, &profile->events)
        buffer_printf(text, "%s%s", event == profile->events.at ? "" : ", ", event->is.name);
    if (!profile->events.len)
        buffer_printf(text, "no events");
}

static bool pair_events(struct diff *diff, const struct profile *old, const struct profile *new,
                        struct error *error)
{
    for (diff->old_event = 0; new->events.len && diff->old_event < old->events.len;
         diff->old_event++) {
        const struct record_event *a = &old->events.at[diff->old_event].is,
                                  *b = &new->events.at[0].is;
        if (strcmp(a->name, b->name) == 0 && strcmp(a->unit, b->unit) == 0 &&
            a->unit_mask == b->unit_mask)
            return true;
    }
    AUTO(buffer_free) struct buffer text = {0};
    add_events(&text, old);
    buffer_printf(&text, " and the new has ");
    add_events(&text, new);
    return error_set(error, EINVAL,
                     "cannot compare different events: the old recording has %s. Record both with "
                     "the same --events and privileges, or pick one that both have with event:NAME",
                     buffer_text(&text));
}

static void judge(struct diff_row *row, double margin, double least)
{
    row->change = row->new - row->old;
    row->low = row->change - margin;
    row->high = row->change + margin;
    row->significant = fabs(row->change) > margin && fabs(row->change) >= least;
}

struct ordering {
    const struct diff_row *rows;
    const struct request *request;
};

static int order_by(enum sort_key key, const struct diff_row *a, const struct diff_row *b)
{
    switch (key) {
    case SORT_SAMPLE:
        return COMPARE(b->new, a->new);
    case SORT_IMAGE:
        return strcmp(basename(a->image), basename(b->image));
    case SORT_SYMBOL:
        return strcmp(a->symbol, b->symbol);
    default:
        return 0;
    }
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct ordering *ordering = context;
    const struct diff_row *a = &ordering->rows[*(const uint32_t *)left];
    const struct diff_row *b = &ordering->rows[*(const uint32_t *)right];
    int order = 0;
    vec_each (key, &ordering->request->sort)
        order = order ? order : order_by(*key, a, b);
    if (!order)
        order = COMPARE(b->significant, a->significant);
    if (!order)
        order = COMPARE(fabs(b->change), fabs(a->change));
    if (!order)
        order = order_by(SORT_SAMPLE, a, b) ?: order_by(SORT_SYMBOL, a, b);
    return (ordering->request->reverse_sort ? -COMPARE(order, 0) : order) ?: COMPARE(a, b);
}

/* Drops the rows of functions that are only callers. */
static void sort_rows(struct diff *diff, const struct request *request, size_t old_functions,
                      size_t new_functions)
{
    size_t count = diff->rows.len;
    AUTO_FREE struct diff_row *rows = diff->rows.at;
    AUTO_FREE uint32_t *order = xcalloc(count + 1, sizeof *order);
    AUTO_FREE uint32_t *moved = xcalloc(count + 1, sizeof *moved);
    for (uint32_t id = 0; id < count; id++)
        order[id] = id;
    qsort_r(order, count, sizeof *order, compare_rows, &(struct ordering){rows, request});
    memset(&diff->rows, 0, sizeof diff->rows);
    for (size_t i = 0; i < count; i++) {
        const struct diff_row *row = &rows[order[i]];
        bool empty = row->old == 0 && row->new == 0;
        moved[order[i]] = empty ? NO_ID : (uint32_t)diff->rows.len;
        if (!empty)
            vec_push(&diff->rows, *row);
    }
    for (size_t id = 0; id < old_functions; id++)
        diff->row_of_old[id] = moved[diff->row_of_old[id]];
    for (size_t id = 0; id < new_functions; id++)
        diff->row_of_new[id] = moved[diff->row_of_new[id]];
}

bool diff_build(struct diff *diff, const struct profile *old, const struct profile *new,
                const struct request *request, struct error *error)
{
    *diff = (struct diff){.total = {"", ""}};
    if (!pair_events(diff, old, new, error))
        return false;
    match_functions(diff, old, new);
    size_t count = diff->rows.len;
    struct side before = side_of(old, diff->old_event, diff->row_of_old, count);
    struct side after = side_of(new, diff->new_event, diff->row_of_new, count);
    diff->old_runs = before.runs;
    diff->new_runs = after.runs;
    diff->between_runs = before.runs > 1 && after.runs > 1;

    /* Bonferroni's correction, for the rows that are large enough to be significant at all. */
    double least = LEAST_SHARE * before.tallies[count].weight / (double)before.runs;
    size_t tested = 1;
    for (size_t id = 0; id <= count; id++) {
        struct diff_row *row = id < count ? &diff->rows.at[id] : &diff->total;
        row->old = before.tallies[id].weight / (double)before.runs;
        row->new = after.tallies[id].weight / (double)after.runs;
        double larger = fmax(row->old, row->new);
        tested += id < count && larger > 0 && larger >= least;
    }
    struct confidence confidence = {ALPHA / (double)tested};
    for (size_t id = 0; id <= count; id++) {
        struct measure a = measure_of(&before, id, &old->events.at[diff->old_event]);
        struct measure b = measure_of(&after, id, &new->events.at[diff->new_event]);
        judge(id < count ? &diff->rows.at[id] : &diff->total,
              confidence_margin(&confidence, &a, &b), least);
    }
    free(before.tallies);
    free(after.tallies);
    sort_rows(diff, request, old->functions.len, new->functions.len);
    return true;
}

void diff_free(struct diff *diff)
{
    vec_free(&diff->rows);
    free(diff->row_of_old);
    free(diff->row_of_new);
    interner_free(&diff->names);
    *diff = (struct diff){0};
}

bool diff_row_shown(const struct diff *diff, const struct diff_row *row, double threshold)
{
    return row->significant || 100 * row->old >= threshold * diff->total.old ||
           100 * row->new >= threshold * diff->total.new;
}
