#include "report/view/diff/side.h"

#include "libsample/format/waits.h"
#include "report/view/walk.h"

#include <math.h>

/* The walk adds up whole numbers, so a side's variance is dealt out in this many parts. */
#define VARIANCE_PARTS 0x1p52
/* Where no second run shows how much, waits are taken to vary by at most this part of their sum. */
#define LONE_WAIT 0.25

enum {
    FEW_STACKS = 10,
    LEAST_PERIOD = 1000, /* in ns or cycles */
};

static int by_start(const void *left, const void *right, void *context)
{
    const struct profile_run *runs = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return COMPARE(runs[a].started, runs[b].started) ?: COMPARE(a, b);
}

static void find_runs(struct diff_side *side, const char *host)
{
    const run_vec *runs = &side->selection->runs;
    vec_each (run, runs)
        vec_each (recorded, &run->events)
            if (*recorded == side->event && (!host || strcmp(run_host(run), host) == 0))
                vec_push(&side->runs, (uint32_t)(run - runs->at));
    vec_sort_with(&side->runs, by_start, runs->at);
}

void side_open(struct diff_side *side, const struct selection *selection, uint32_t event,
               const char *host)
{
    *side = (struct diff_side){selection, event};
    find_runs(side, host);
    if (!side->runs.len)
        find_runs(side, NULL);
    side->weights = must_calloc(side->runs.len + 1, sizeof *side->weights);
}

/* The weight of the sample that a given part of the weight most likely came in. It is more than the
 * mean where weights differ, as they do while the kernel is finding a counter's period. */
static double typical_weight(double squares, double weight)
{
    return weight > 0 ? squares / weight : 0;
}

static double find_sample_weight(const struct diff_side *side)
{
    const struct profile *profile = side->selection->profile;
    const struct profile_event *event = &side->selection->events.at[side->event];
    double squares = 0, weight = 0;
    for (size_t id = 0; id < profile->contexts.len; id++) {
        const struct profile_context *context = &profile->contexts.at[id];
        if (context->wait == NO_ID &&
            (event->is_wall ? context->in_wall : context->event == side->event)) {
            squares += profile->totals.at[id].squares;
            weight += (double)profile->totals.at[id].recorded.weight;
        }
    }
    return typical_weight(squares, weight) ?: (double)event->is.period;
}

/* The interval grows under load, and a sampled byte's variance is at most the interval. */
static double memory_sample_weight(const struct diff_side *side)
{
    const struct selection *selection = side->selection;
    double most = (double)selection->events.at[side->event].is.period;
    vec_each (cell, &selection->cells)
        if (cell_event(selection, cell) == side->event)
            most = fmax(most, pow((double)held_error(cell_held(selection, cell)), 2) /
                                  fmax(1, (double)cell->amount.weight));
    return most;
}

static int by_size(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The counts of folded text may be nanoseconds or cycles. A real profile has stacks that were
 * sampled just once, so if even its small counts are large, they are what one sample weighs. */
static double folded_sample_weight(const struct profile *profile)
{
    AUTO_VEC VEC(uint64_t) counts = {0};
    vec_each (sum, &profile->sums)
        vec_push(&counts, sum->amount.weight);
    vec_sort(&counts, by_size);
    uint64_t small = counts.len < FEW_STACKS ? 0 : counts.at[counts.len / FEW_STACKS - 1];
    return small < LEAST_PERIOD ? 1 : (double)small;
}

/* What falls by chance is taken as Poisson: samples, and the times that a thread had no CPU. */
static double variance_of_cell(const struct diff_side *side, const struct profile_cell *cell,
                               bool repeated)
{
    const struct profile *profile = side->selection->profile;
    double weight = (double)cell->amount.weight;
    if (cell_event(side->selection, cell) != side->event)
        return 0;
    if (side->selection->events.at[side->event].is_memory)
        return pow((double)held_error(cell_held(side->selection, cell)), 2);
    double count = fmax(1, (double)cell->amount.samples);
    if (wait_is_ready(cell->wait))
        return weight * weight / count;
    if (cell->wait != NO_ID)
        return repeated ? 0 : weight * weight * fmin(1 / count, LONE_WAIT * LONE_WAIT);
    if (!side->sample_weight || side->selection->events.at[side->event].is.flags & EVENT_COUNTED)
        return weight * side->sample_weight;
    const struct context_totals *all = &profile->totals.at[profile->sums.at[cell->sum].context];
    return weight * typical_weight(all->squares, (double)all->recorded.weight);
}

struct side_reader {
    struct totaller totaller;
    struct diff_side *side;
    const uint32_t *row_of;
    bool inclusive;
    struct groups runs;
    uint32_t *place_of; /* each run's in the side's `runs` */
    double part;        /* the variance that an amount's `samples` count in */
};

static uint32_t row_of_frame(struct totaller *totaller, uint32_t frame)
{
    const struct side_reader *reader = CONTAINER_OF(totaller, struct side_reader, totaller);
    return reader->row_of[reader->side->selection->frames.at[frame].function];
}

static void add_amount(const struct side_reader *reader, struct side_row *row, struct amount amount)
{
    uint32_t run = reader->place_of[reader->runs.all.at[reader->totaller.group].run];
    if (!amount.weight || run == NO_ID)
        return;
    if (!row->in_runs.len || vec_last(&row->in_runs)->run != run)
        vec_push(&row->in_runs, (struct run_weight){run});
    vec_last(&row->in_runs)->weight += (double)amount.weight;
    row->weight += (double)amount.weight;
    row->variance += (double)amount.samples * reader->part;
}

/* The walk takes the runs one by one, each as a group. */
static void add_to_row(struct totaller *totaller, uint32_t row, uint32_t frame, struct amount self,
                       struct amount total)
{
    (void)frame;
    struct side_reader *reader = CONTAINER_OF(totaller, struct side_reader, totaller);
    if (totaller->event != reader->side->event)
        return;
    add_amount(reader, &reader->side->rows.at[row], reader->inclusive ? total : self);
    add_amount(reader, vec_last(&reader->side->rows), self);
}

/* Among totals, -i and -e pick rows. */
static void drop_unlisted(struct diff_side *side, const uint32_t *row_of, size_t rows)
{
    const struct selection *selection = side->selection;
    AUTO_FREE bool *listed = must_calloc(rows + 1, sizeof *listed);
    for (size_t id = 0; id < selection->functions.len; id++)
        listed[row_of[id]] |= query_lists(&selection->query, &selection->functions.at[id]);
    for (size_t row = 0; row < rows; row++)
        if (!listed[row]) {
            vec_free(&side->rows.at[row].in_runs);
            side->rows.at[row] = (struct side_row){0};
        }
}

/* What is unexplained is the RSS less the samples, and so has all their error. */
static void doubt_remainder(struct diff_side *side, const uint32_t *row_of)
{
    const function_vec *functions = &side->selection->functions;
    for (size_t id = 0; id < functions->len; id++)
        if (strcmp(functions->at[id].name, "[unexplained]") == 0)
            side->rows.at[row_of[id]].variance = vec_last(&side->rows)->variance;
}

/* Whether the total is the kernel's RSS, which has no error of sampling. */
static bool total_is_rss(const struct diff_side *side)
{
    const struct selection *selection = side->selection;
    const struct profile_event *event = &selection->events.at[side->event];
    bool is_rss = event->is_memory && memory_track_of(event->memory) == TRACK_RESIDENT &&
                  !selection->by && !query_picks_code(&selection->query);
    vec_each (run, &side->runs)
        is_rss = is_rss && selection->memory.runs.at[*run].has_rss;
    return is_rss;
}

/* No number of runs makes this doubt less, as all may have been looked at in the same moment. */
static void doubt_end(struct diff_side *side)
{
    double doubt = 0;
    vec_each (run, &side->runs)
        doubt += (double)side->selection->memory.runs.at[*run].end_doubt;
    vec_each (row, &side->rows)
        row->variance += doubt * doubt;
}

void side_read(struct diff_side *side, const uint32_t *row_of, size_t rows, bool inclusive,
               bool repeated)
{
    vec_extend(&side->rows, rows + 1);
    const struct profile_event *event = &side->selection->events.at[side->event];
    if (event->is_memory)
        side->sample_weight = memory_sample_weight(side);
    else if (event->is.flags & EVENT_COUNTED)
        side->sample_weight = repeated ? 1 : folded_sample_weight(side->selection->profile);
    else if (!repeated || !event_counts_each(event))
        side->sample_weight = find_sample_weight(side);

    struct side_reader reader = {{row_of_frame, add_to_row}, side, row_of, inclusive};
    reader.place_of = no_ids(side->selection->runs.len);
    vec_each (run, &side->runs)
        reader.place_of[*run] = (uint32_t)(run - side->runs.at);
    vec_each (cell, &side->selection->cells)
        reader.part += variance_of_cell(side, cell, repeated) / VARIANCE_PARTS;
    /* In this copy, a cell has its variance in place of its number of samples. */
    struct selection copy = *side->selection;
    copy.cells.at = must_memdup(copy.cells.at, copy.cells.len * sizeof *copy.cells.at);
    vec_each (cell, &copy.cells)
        cell->amount.samples =
            (uint64_t)(variance_of_cell(side, cell, repeated) / (reader.part ?: 1));

    groups_build(&reader.runs, &copy, BY_RUN);
    walk_totals(&copy, &reader.runs, &reader.totaller);
    if (event->is_memory)
        doubt_remainder(side, row_of);
    if (repeated && total_is_rss(side))
        vec_last(&side->rows)->variance = 0;
    if (event->is_memory && event->memory == RESIDENT_END)
        doubt_end(side);
    if (inclusive)
        drop_unlisted(side, row_of, rows);
    groups_free(&reader.runs);
    free(copy.cells.at);
    free(reader.place_of);
}

static uint64_t start_of(const struct diff_side *side, size_t place)
{
    return side->selection->runs.at[side->runs.at[place]].started;
}

static bool all_before(const struct diff_side *first, const struct diff_side *second)
{
    return start_of(first, 0) && start_of(first, first->runs.len - 1) < start_of(second, 0);
}

struct run_order sides_order(const struct diff_side *old, const struct diff_side *new)
{
    double runs = (double)(old->runs.len + new->runs.len);
    if (old->runs.len < 2 || new->runs.len < 2)
        return (struct run_order){0};
    if (all_before(old, new) || all_before(new, old))
        return (struct run_order){.lag = all_before(old, new) ? runs / 2 : -runs / 2};
    struct run_order order = {.in_turns = old->runs.len == new->runs.len};
    uint64_t last = 0;
    for (size_t place = 0; order.in_turns && place < old->runs.len; place++) {
        uint64_t a = start_of(old, place), b = start_of(new, place);
        order.in_turns = MIN(a, b) > last;
        order.lag += COMPARE(b, a) / runs;
        last = MAX(a, b);
    }
    return order.in_turns ? order : (struct run_order){0};
}

struct measure side_measure(const struct diff_side *side, size_t row, bool in_turns)
{
    const struct side_row *sums = &side->rows.at[row];
    memset(side->weights, 0, side->runs.len * sizeof *side->weights);
    vec_each (in_run, &sums->in_runs)
        side->weights[in_run->run] = in_run->weight;
    /* Samples of time come at even steps, so their number in all is exact, and only a row's share
     * of them is chance. Sides recorded apart keep the rest, as an allowance for drift. */
    const struct profile_event *event = &side->selection->events.at[side->event];
    double recorded = (double)event->recorded.weight;
    double others =
        in_turns && !event->is_memory ? fmax(0, 1 - sums->weight / fmax(1, recorded)) : 1;
    /* One more sample is assumed, so that a count of 0 is not taken as sure. */
    double variance = sums->variance * others + side->sample_weight * side->sample_weight;
    double runs = (double)side->runs.len;
    return (struct measure){side->runs.len, side->weights, sums->weight / runs,
                            variance / (runs * runs)};
}

void side_free(struct diff_side *side)
{
    vec_each (row, &side->rows)
        vec_free(&row->in_runs);
    vec_free(&side->rows);
    vec_free(&side->runs);
    free(side->weights);
}
