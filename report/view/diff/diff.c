#include "report/view/diff/diff.h"

#include "libsample/base/buffer.h"
#include "report/view/diff/statistics.h"
#include "report/view/walk.h"

#include <errno.h>
#include <math.h>

#define ALPHA 0.05
#define LEAST_SHARE 0.01 /* of the old total, that a significant row must move */
/* Without a gate, the change of the total that the runs should rule out. */
#define USUAL_LIMIT 0.1

struct tally {
    double samples, weight;
    double in_run;        /* the weight in the run being read */
    double logs, squares; /* the sums of the logarithms of the runs before, and of their squares */
    uint32_t run;
};

/* One side's tallies: one for each row, and the total last. */
struct diff_input {
    size_t runs;
    double unit; /* see struct measure */
    struct tally *tallies;
};

static void end_run(struct tally *tally, double unit)
{
    double logarithm = log1p(tally->in_run / unit);
    tally->logs += logarithm;
    tally->squares += logarithm * logarithm;
    tally->in_run = 0;
}

static void tally_add(struct tally *tally, uint32_t run, struct amount amount, double unit)
{
    if (tally->run != run)
        end_run(tally, unit);
    tally->run = run;
    tally->samples += (double)amount.samples;
    tally->weight += (double)amount.weight;
    tally->in_run += (double)amount.weight;
}

struct side_reader {
    struct totaller totaller;
    const struct selection *selection;
    const uint32_t *row_of;
    size_t rows;
    uint32_t event;
    bool inclusive;
    struct diff_input side;
};

static uint32_t row_of_frame(struct totaller *totaller, uint32_t frame)
{
    const struct side_reader *reader = CONTAINER_OF(totaller, struct side_reader, totaller);
    return reader->row_of[reader->selection->frames.at[frame].function];
}

/* The walk takes the runs one by one, each as a group. */
static void add_to_row(struct totaller *totaller, uint32_t row, uint32_t frame, struct amount self,
                       struct amount total)
{
    (void)frame;
    struct side_reader *reader = CONTAINER_OF(totaller, struct side_reader, totaller);
    struct diff_input *side = &reader->side;
    if (totaller->event != reader->event)
        return;
    tally_add(&side->tallies[row], totaller->group, reader->inclusive ? total : self, side->unit);
    tally_add(&side->tallies[reader->rows], totaller->group, self, side->unit);
}

static size_t count_runs(const struct selection *selection, uint32_t event, const char *host)
{
    size_t all = 0, on_host = 0;
    vec_each (run, &selection->runs)
        vec_each (recorded, &run->events) {
            all += *recorded == event;
            on_host += *recorded == event && host && strcmp(run_host(run), host) == 0;
        }
    return on_host ?: all;
}

static struct diff_input side_of(const struct selection *selection, uint32_t event,
                                 const uint32_t *row_of, size_t rows, double unit, bool inclusive,
                                 const char *host)
{
    struct diff_input side = {count_runs(selection, event, host), unit,
                              must_calloc(rows + 1, sizeof *side.tallies)};
    AUTO(groups_free) struct groups runs;
    groups_build(&runs, selection, BY_RUN);
    struct side_reader reader = {
        {row_of_frame, add_to_row}, selection, row_of, rows, event, inclusive, side};
    walk_totals(selection, &runs, &reader.totaller);
    /* Among totals, -i and -e pick rows. */
    AUTO_FREE bool *listed = must_calloc(rows + 1, sizeof *listed);
    for (size_t id = 0; inclusive && id < selection->functions.len; id++)
        listed[row_of[id]] |= query_lists(&selection->query, &selection->functions.at[id]);
    for (size_t row = 0; row <= rows; row++) {
        if (inclusive && row < rows && !listed[row])
            side.tallies[row] = (struct tally){0};
        end_run(&side.tallies[row], unit);
    }
    return side;
}

static double sample_weight_of(const struct profile_event *event)
{
    return event->recorded.samples
               ? (double)event->recorded.weight / (double)event->recorded.samples
               : (double)event->is.period;
}

static struct measure measure_of(const struct diff_input *side, size_t row,
                                 const struct profile_event *event)
{
    const struct tally *tally = &side->tallies[row];
    double runs = (double)side->runs;
    struct measure measure = {side->runs, tally->weight / runs, tally->logs / runs,
                              .unit = side->unit};
    if (side->runs > 1)
        measure.log_variance =
            fmax(0, tally->squares - tally->logs * measure.log_mean) / (runs - 1);
    measure.sample_weight =
        tally->samples > 0 ? tally->weight / tally->samples : sample_weight_of(event);
    return measure;
}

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
    AUTO(buffer_free) struct buffer text = {0};
    add_events(&text, old);
    buffer_printf(&text, " and the new has ");
    add_events(&text, new);
    return error_set(error, EINVAL,
                     "cannot compare different events: the old recording has %s. Record both with "
                     "the same --events and privileges, or pick one that both have with event:NAME",
                     buffer_text(&text));
}

/* `least` is the change that a significant row must have, and `most` the one that it is worth
 * being unsure of. A gate cares only about growth. */
static void judge(struct diff_row *row, struct change_bounds bounds, double least, double most,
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

static void judge_all(struct diff *diff, const struct diff_input *before,
                      const struct diff_input *after, const struct profile_event *old,
                      const struct profile_event *new, const struct diff_share *share)
{
    size_t count = diff->rows.len, tested = 0;
    double whole = share ? share->whole : before->tallies[count].weight / (double)before->runs;
    double alpha = share ? ALPHA / (double)share->parts : ALPHA;
    for (size_t id = 0; id <= count; id++) {
        struct diff_row *row = id < count ? &diff->rows.at[id] : &diff->total;
        row->old = before->tallies[id].weight / (double)before->runs;
        row->new = after->tallies[id].weight / (double)after->runs;
        double larger = fmax(row->old, row->new);
        tested += id < count && larger > 0 && larger >= LEAST_SHARE * whole;
    }
    /* Bonferroni's correction, for the rows that are large enough to be significant at all. The
     * total matters most, so it has at least a fifth of the error rate to itself. */
    struct confidence of_total = {alpha / fmin(5, (double)tested + 1)};
    struct confidence of_row = {tested ? (alpha - of_total.alpha) / (double)tested : alpha};
    for (size_t id = 0; id <= count; id++) {
        struct measure a = measure_of(before, id, old), b = measure_of(after, id, new);
        struct change_bounds bounds = confidence_bounds(id < count ? &of_row : &of_total, &a, &b);
        judge(id < count ? &diff->rows.at[id] : &diff->total, bounds, LEAST_SHARE * whole,
              diff->limit * whole, diff->gated);
        if (id == count) {
            diff->detectable = fmax(LEAST_SHARE, bounds.margin / fmax(whole, a.unit));
            diff->runs_needed = confidence_runs_needed(&of_total, &a, &b, diff->limit);
        }
    }
}

void diff_measure(struct diff *diff, const struct selection *old, const struct selection *new,
                  bool inclusive, const struct diff_share *share)
{
    const char *host = share ? share->host : NULL;
    const struct profile_event *a = &old->events.at[diff->old_event],
                               *b = &new->events.at[diff->new_event];
    double unit = fmax(1, fmax(sample_weight_of(a), sample_weight_of(b)));
    struct diff_input before =
        side_of(old, diff->old_event, diff->row_of_old, diff->rows.len, unit, inclusive, host);
    struct diff_input after =
        side_of(new, diff->new_event, diff->row_of_new, diff->rows.len, unit, inclusive, host);
    diff->old_runs = before.runs;
    diff->new_runs = after.runs;
    diff->between_runs = before.runs > 1 && after.runs > 1;
    judge_all(diff, &before, &after, a, b, share);
    free(before.tallies);
    free(after.tallies);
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
    *diff = (struct diff){.total = {"", ""},
                          .gated = limit >= 0,
                          .limit = limit < 0 ? USUAL_LIMIT : fmax(LEAST_SHARE, limit / 100)};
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
    sort_rows(diff, options, old->functions.len, new->functions.len);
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

bool diff_row_shown(const struct diff *diff, const struct diff_row *row, double threshold)
{
    return row->significant || 100 * row->old >= threshold * diff->total.old ||
           100 * row->new >= threshold * diff->total.new;
}
