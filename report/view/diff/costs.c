/* A diff's elapsed time, CPU time and peak RSS. */
#include "report/view/diff/diff.h"

#include "libsample/base/text.h"
#include "report/view/diff/side.h"

#include <math.h>

/* These figures are exact, so only further runs show how they vary. A run is taken to deviate by
 * the first of these parts where there are none, and by at least the second where there are. */
#define LONE_RUN 0.1
#define STEADIEST_RUN 0.001

static const struct {
    const char *key, *title;
    struct short_text (*text)(uint64_t);
    const char *up, *down;
} kinds[COST_KINDS] = {
    [COST_ELAPSED] = {"elapsed", "Elapsed time", text_duration, "slower", "faster"},
    [COST_CPU] = {"cpu_time", "CPU time", text_duration, "more", "less"},
    [COST_PEAK_RSS] = {"peak_rss", "Peak RSS", text_size, "more", "less"},
};

/* 0 if it is not known. */
static uint64_t cost_of(const struct profile_run *run, enum cost_kind kind)
{
    if (kind == COST_ELAPSED)
        return run_has_length(run) ? run->to - run->from : 0;
    return run->tallies[kind == COST_CPU ? TALLY_CPU_NS : TALLY_PEAK_RSS];
}

/* Whether the total is all of the elapsed time. */
static bool is_all_elapsed(const struct diff_side *side)
{
    const struct selection *selection = side->selection;
    const struct profile_event *event = &selection->events.at[side->event];
    return event->is_elapsed && event->total.weight == event->recorded.weight;
}

/* Its mean is 0 unless every run has the cost. */
static struct measure measure_of(const struct diff_side *side, enum cost_kind kind, bool repeated)
{
    struct measure measure = {side->runs.len, side->weights};
    for (size_t place = 0; place < side->runs.len; place++) {
        side->weights[place] =
            (double)cost_of(&side->selection->runs.at[side->runs.at[place]], kind);
        if (side->weights[place] == 0)
            return (struct measure){0};
        measure.mean += side->weights[place] / (double)measure.runs;
    }
    measure.chance = pow(measure.mean * (repeated ? STEADIEST_RUN : LONE_RUN), 2) /
                     fmax(1, (double)measure.runs);
    return measure;
}

void diff_measure_costs(struct diff *diff, const struct selection *old, const struct selection *new)
{
    AUTO(side_free) struct diff_side before, after;
    side_open(&before, old, diff->old_event, NULL);
    side_open(&after, new, diff->new_event, NULL);
    struct confidence confidence = {ALPHA / 5}; /* the least that the total has */
    for (enum cost_kind kind = 0; kind < COST_KINDS; kind++) {
        struct comparison sides = {measure_of(&before, kind, diff->between_runs),
                                   measure_of(&after, kind, diff->between_runs),
                                   sides_order(&before, &after), .unit = 1};
        struct diff_row *row = &diff->costs[kind];
        *row = (struct diff_row){kinds[kind].title, "",
                                 sides.old.mean,    sides.new.mean,
                                 .unsure = true,    .name = kinds[kind].key};
        if (row->old == 0 || row->new == 0)
            continue;
        if (kind == COST_ELAPSED && is_all_elapsed(&before) && is_all_elapsed(&after)) {
            *row = diff->total; /* so that the gate's verdict is the only one */
            row->symbol = kinds[kind].title;
            row->name = kinds[kind].key;
            continue;
        }
        sides.slight = LEAST_SHARE * sides.old.mean;
        sides.drift = comparison_slope(&sides);
        struct change_bounds bounds = confidence_bounds(&confidence, &sides);
        diff_row_judge(row, bounds, fmin(LEAST_SHARE, diff->limit) * sides.old.mean,
                       diff->limit * sides.old.mean, diff->gated);
    }
}

static char *cost_text(const struct diff_row *row, enum cost_kind kind)
{
    static const struct short_text unknown = {"unknown"};
    struct short_text old = row->old > 0 ? kinds[kind].text((uint64_t)row->old) : unknown;
    struct short_text new = row->new > 0 ? kinds[kind].text((uint64_t)row->new) : unknown;
    if (row->old == 0 && row->new == 0)
        return must_strdup(unknown.text);
    if (row->old == 0 || row->new == 0)
        return must_asprintf("%s before, %s now", old.text, new.text);
    return must_asprintf("%s before, %s now, %+.1f%%: %s", old.text, new.text,
                         100 * row->change / row->old,
                         row->significant ? row->change > 0 ? kinds[kind].up : kinds[kind].down
                         : row->unsure    ? "unsure"
                                          : "no significant change");
}

void diff_describe_costs(header_vec *lines, const struct diff *diff)
{
    bool any = false;
    for (enum cost_kind kind = 0; kind < COST_KINDS; kind++)
        any |= diff->costs[kind].old > 0 || diff->costs[kind].new > 0;
    for (enum cost_kind kind = 0; any && kind < COST_KINDS; kind++)
        vec_push(lines,
                 (struct header_line){kinds[kind].title, cost_text(&diff->costs[kind], kind)});
}
