#include "report/view/diff/diff.h"

#include "libsample/base/buffer.h"
#include "report/view/diff/side.h"

#include <errno.h>
#include <math.h>

/* A bound of this many times the larger total says only that the runs set none. */
#define FAR_BOUND 2
/* Without a gate, the change of the total that the runs should rule out. */
#define USUAL_LIMIT 0.1

static void add_events(struct buffer *text, const struct selection *selection)
{
    vec_each (event, &selection->events)
        buffer_printf(text, "%s%s", event == selection->events.at ? "" : ", ", event->is.name);
    if (!selection->events.len)
        buffer_printf(text, "no events");
}

/* The first event that both sides have and that has samples; or else, the first that both have. */
static bool pair_events(struct diff *diff, const struct selection *old, const struct selection *new,
                        struct error *error)
{
    bool paired = false;
    vec_each (b, &new->events)
        vec_each (a, &old->events) {
            bool sampled = a->total.samples || b->total.samples;
            if (strcmp(a->is.name, b->is.name) != 0 || strcmp(a->is.unit, b->is.unit) != 0 ||
                a->is.unit_mask != b->is.unit_mask || (paired && !sampled))
                continue;
            diff->old_event = (uint32_t)(a - old->events.at);
            diff->new_event = (uint32_t)(b - new->events.at);
            diff->stacks = a->is.flags & b->is.flags & EVENT_STACKS;
            if (sampled)
                return true;
            paired = true;
        }
    if (paired && !old->cells.len && !new->cells.len)
        return true;
    if (old->events.len && new->events.len &&
        (old->profile->wall == NO_ID) != (new->profile->wall == NO_ID))
        return error_set(error, EINVAL,
                         "only the %s recording has waits. Record both with --wall, or add "
                         "event:%s to compare their work alone",
                         old->profile->wall == NO_ID ? "new" : "old",
                         selection_main(old->profile->wall == NO_ID ? old : new)->is.name);
    AUTO(buffer_free) struct buffer text = {0};
    add_events(&text, old);
    buffer_printf(&text, " and the new has ");
    add_events(&text, new);
    return error_set(error, EINVAL,
                     "cannot compare different events: the old recording has %s. Record both with "
                     "the same --events and privileges",
                     buffer_text(&text));
}

void diff_row_judge(struct diff_row *row, struct change_bounds bounds, double least, double most,
                    bool gated)
{
    row->change = row->new - row->old;
    row->low = bounds.low;
    row->high = bounds.high;
    row->significant = (row->low > 0 || row->high < 0) && fabs(row->change) >= least;
    if (gated)
        row->unsure = row->high > most && !(row->significant && row->change > most);
    else
        row->unsure = !row->significant && fmax(row->high, -row->low) > most;
}

struct diff_order {
    const struct diff_row *rows;
    const struct view_options *options;
};

static int order_by(enum sort_key key, const struct diff_row *a, const struct diff_row *b)
{
    if (key == SORT_IMAGE)
        return strcmp(basename(a->image), basename(b->image));
    if (key == SORT_SYMBOL)
        return strcmp(a->symbol, b->symbol);
    return key == SORT_SAMPLE ? COMPARE(b->new, a->new) : 0;
}

int diff_rows_order(const struct diff_row *a, const struct diff_row *b,
                    const struct view_options *options)
{
    int order = 0;
    vec_each (key, &options->sort)
        order = order ? order : order_by(*key, a, b);
    order = order ?: COMPARE(b->significant, a->significant) ?: COMPARE(fabs(b->change), fabs(a->change)) ?: order_by(SORT_SAMPLE, a, b) ?: order_by(SORT_SYMBOL, a, b);
    return options->reverse_sort ? -COMPARE(order, 0) : order;
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct diff_order *ordering = context;
    const struct diff_row *a = &ordering->rows[*(const uint32_t *)left];
    const struct diff_row *b = &ordering->rows[*(const uint32_t *)right];
    return diff_rows_order(a, b, ordering->options) ?: COMPARE(a, b);
}

/* Drops the rows that have no weight, such as those of mere callers. */
static void sort_rows(struct diff *diff, const struct view_options *options, size_t old_functions,
                      size_t new_functions)
{
    size_t count = diff->rows.len;
    AUTO_FREE struct diff_row *rows = diff->rows.at;
    AUTO_FREE uint32_t *order =
        sorted_ids(count, compare_rows, &(struct diff_order){rows, options});
    AUTO_FREE uint32_t *moved = must_calloc(count + 1, sizeof *moved);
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

/* The share of the old total that a significant row must move. */
static double least_share(const struct diff *diff)
{
    return fmin(LEAST_SHARE, diff->limit);
}

static void judge_all(struct diff *diff, const struct diff_side *before,
                      const struct diff_side *after, const struct diff_share *share)
{
    size_t count = diff->rows.len, tested = 0;
    double whole = share ? share->whole : before->rows.at[count].weight / (double)diff->old_runs;
    double alpha = share ? ALPHA / (double)share->parts : ALPHA;
    double least = least_share(diff) * whole;
    for (size_t id = 0; id <= count; id++) {
        struct diff_row *row = id < count ? &diff->rows.at[id] : &diff->total;
        row->old = before->rows.at[id].weight / (double)diff->old_runs;
        row->new = after->rows.at[id].weight / (double)diff->new_runs;
        double larger = fmax(row->old, row->new);
        tested += id < count && larger > 0 && larger >= least;
    }
    /* Bonferroni's correction, for the rows that are large enough to be significant at all. The
     * total matters most, so it has at least a fifth of the error rate to itself. */
    struct confidence of_total = {alpha / fmin(5, (double)tested + 1)};
    struct confidence of_row = {tested ? (alpha - of_total.alpha) / (double)tested : alpha};
    struct comparison sides = {.order = sides_order(before, after),
                               .slight = LEAST_SHARE * whole,
                               .unit = fmax(1, fmax(before->sample_weight, after->sample_weight))};
    diff->in_turns = sides.order.in_turns;
    sides.old = side_measure(before, count, diff->in_turns);
    sides.new = side_measure(after, count, diff->in_turns);
    sides.drift = comparison_slope(&sides);
    double far = FAR_BOUND * fmax(whole, diff->total.new);
    for (size_t id = 0; id <= count; id++) {
        struct diff_row *row = id < count ? &diff->rows.at[id] : &diff->total;
        if (id < count && row->old == 0 && row->new == 0)
            continue;
        sides.old = side_measure(before, id, diff->in_turns);
        sides.new = side_measure(after, id, diff->in_turns);
        struct change_bounds bounds = confidence_bounds(id < count ? &of_row : &of_total, &sides);
        diff_row_judge(row, bounds, least, diff->limit * whole, diff->gated);
        row->open_ended = bounds.high > far;
        if (id == count) {
            diff->detectable = fmax(least_share(diff), bounds.margin / fmax(whole, sides.unit));
            diff->drifts = bounds.drifts;
            diff->runs_needed = confidence_runs_needed(&of_total, &sides, diff->limit);
        }
    }
}

void diff_measure(struct diff *diff, const struct selection *old, const struct selection *new,
                  bool inclusive, const struct diff_share *share)
{
    const char *host = share ? share->host : NULL;
    AUTO(side_free) struct diff_side before, after;
    side_open(&before, old, diff->old_event, host);
    side_open(&after, new, diff->new_event, host);
    diff->old_runs = before.runs.len;
    diff->new_runs = after.runs.len;
    diff->between_runs = before.runs.len > 1 && after.runs.len > 1;
    side_read(&before, diff->row_of_old, diff->rows.len, inclusive, diff->between_runs);
    side_read(&after, diff->row_of_new, diff->rows.len, inclusive, diff->between_runs);
    judge_all(diff, &before, &after, share);
}

/* Wall time that was recorded in user mode has the kernel's time, but not its callers. */
static bool lacks_kernel_callers(const struct selection *selection, uint32_t event)
{
    bool lacks = false;
    vec_each (run, &selection->shown_runs)
        lacks |= !(run->first_event_flags & EVENT_KERNEL);
    return lacks && selection->events.at[event].is_wall;
}

bool diff_build(struct diff *diff, const struct selection *old, const struct selection *new,
                const struct view_options *options, double limit, struct error *error)
{
    *diff = (struct diff){
        .total = {"", ""}, .gated = limit >= 0, .limit = limit < 0 ? USUAL_LIMIT : limit / 100};
    if (!pair_events(diff, old, new, error))
        return false;
    if (options->inclusive && !diff->stacks)
        return error_set(
            error, ENODATA,
            "--inclusive needs call stacks on both sides; record both with 'oprec -g'");
    if ((options->inclusive || new->hides) &&
        lacks_kernel_callers(old, diff->old_event) != lacks_kernel_callers(new, diff->new_event))
        return error_set(error, ENODATA,
                         "only one side has the callers of its kernel time, which --inclusive, "
                         "--mine and --hide need; record both with the same privileges");
    match_functions(diff, old, new);
    diff_measure(diff, old, new, options->inclusive, NULL);
    AUTO_FREE struct wall_sides *wall = must_calloc(1, sizeof *wall);
    if (wall_sides_build(wall, diff, old, new))
        diff_confirm(diff, diff, &wall->old, &wall->new, options->inclusive,
                     &(struct diff_share){1, diff->total.old});
    wall_sides_free(wall);
    diff_measure_costs(diff, old, new);
    sort_rows(diff, options, old->functions.len, new->functions.len);
    return true;
}

static uint32_t find_waits(const struct selection *selection)
{
    vec_each (event, &selection->events)
        if (strcmp(event->is.name, "off-cpu") == 0)
            return (uint32_t)(event - selection->events.at);
    return NO_ID;
}

bool diff_build_waits(struct diff *waits, const struct diff *diff, const struct selection *old,
                      const struct selection *new)
{
    *waits = (struct diff){find_waits(old), find_waits(new), .total = {"", ""},
                           .gated = diff->gated, .limit = diff->limit};
    if (waits->old_event == NO_ID || waits->new_event == NO_ID ||
        waits->new_event == diff->new_event || new->events.at[diff->new_event].is_wall ||
        new->events.at[diff->new_event].is_memory)
        return false;
    match_functions(waits, old, new);
    diff_measure(waits, old, new, false, NULL);
    return true;
}

void diff_free(struct diff *diff)
{
    vec_free(&diff->rows);
    free(diff->row_of_old);
    free(diff->row_of_new);
    interner_free(&diff->names);
    string_vec_free(&diff->warnings);
    *diff = (struct diff){0};
}

const char *diff_change_word(const struct profile_event *event, double change)
{
    if (event->is_memory)
        return change > 0 ? "larger" : "smaller";
    if (strcmp(event->is.unit, "events") == 0)
        return change > 0 ? "more" : "fewer";
    return change > 0 ? "slower" : "faster";
}

bool diff_row_shown(const struct diff *diff, const struct diff_row *row, double threshold)
{
    return row->significant || 100 * row->old >= threshold * diff->total.old ||
           100 * row->new >= threshold * diff->total.new;
}
