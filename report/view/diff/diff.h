/* Two profiles compared by absolute weight per run. docs/diff.md gives the method. */
#pragma once

#include "libsample/base/intern.h"
#include "report/view/diff/statistics.h"
#include "report/view/groups.h"
#include "report/view/header.h"
#include "report/view/options.h"

struct diff_row {
    const char *symbol, *image; /* "" in the total */
    double old, new;            /* mean weight per run */
    double change, low, high;   /* new - old, and its confidence interval */
    bool significant;
    bool unsure;     /* the runs cannot tell if it moves the total by the diff's `limit` */
    bool open_ended; /* `high` is too large to be worth showing */
    bool in_kernel;
    bool only_on_path; /* in elapsed time: its wall time did not grow by the diff's `limit` */
    uint32_t group;    /* in a diff_split */
    const char *name;  /* `symbol` without the file or line that tells it from a namesake */
    const char *image_name;
    bool is_whole; /* it is all of an image, whose names one side lacks */
};

typedef VEC(struct diff_row) diff_row_vec;

/* What whole runs cost, whatever the event and the filters. */
enum cost_kind {
    COST_ELAPSED,
    COST_CPU,
    COST_PEAK_RSS,
    COST_KINDS
};

struct diff {
    uint32_t old_event, new_event; /* the event compared, as each profile numbers it */
    size_t old_runs, new_runs;
    bool between_runs; /* intervals come from run-to-run variation, not sampling noise alone */
    bool in_turns;     /* the sides ran in turns, so each pair of runs is compared too */
    bool drifts;       /* they did not, and the total drifts by more than its noise */
    bool gated;        /* --fail-above was given */
    bool stacks;       /* both sides have them */
    /* As fractions of the old total: the change that the runs should rule out, and the smallest
     * that they could have found. */
    double limit, detectable;
    size_t runs_needed;  /* on each side, to rule out `limit` */
    string_vec warnings; /* from matching the functions */
    /* A side that lacks one has 0, and the row then has no change. `name` is its key in JSON. */
    struct diff_row costs[COST_KINDS];
    struct diff_row total;
    diff_row_vec rows; /* by --sort; then significant ones first, and by size of change */
    /* Each function's row, or NO_ID: for matching the functions of the two profiles. */
    uint32_t *row_of_old, *row_of_new;
    struct interner names;
};

/* Both profiles need KEEP_RUN and KEEP_SQUARES. Compares one event, and fails if they have none in
 * common. `limit` is --fail-above, or negative. */
MUST_CHECK bool diff_build(struct diff *diff, const struct selection *old,
                           const struct selection *new, const struct view_options *options,
                           double limit, struct error *error);
/* Compares the waits too. Returns false if a side has none, or if they are a part of `diff`. */
bool diff_build_waits(struct diff *waits, const struct diff *diff, const struct selection *old,
                      const struct selection *new);
void diff_free(struct diff *diff);
/* "slower", "fewer" and the like. */
const char *diff_change_word(const struct profile_event *event, double change);
/* Whether the row is significant, or reaches `threshold` percent of either total. */
bool diff_row_shown(const struct diff *diff, const struct diff_row *row, double threshold);

/* A diff for each group of --by. Processes and threads are matched by their names. */
struct diff_split {
    diff_row_vec totals, rows; /* both in the order of a diff's rows */
    struct diff matched;
};

/* Fills in `groups`, which start as zeros. */
void diff_split_build(struct diff_split *split, struct groups *groups, const struct diff *whole,
                      const struct selection *old, const struct selection *new,
                      const struct view_options *options);
void diff_split_free(struct diff_split *split);

/* Where a diff is one of several that split a whole one. */
struct diff_share {
    size_t parts;
    double whole;     /* the old total of them all */
    const char *host; /* only its runs count; or NULL */
};

/* Works out the rows that match_functions has made. `share` is NULL for a whole diff. */
void diff_measure(struct diff *diff, const struct selection *old, const struct selection *new,
                  bool inclusive, const struct diff_share *share);
/* Gives a row whose means are set its verdict. `least` is the change that a significant row must
 * have, and `most` the one that it is worth being unsure of. A gate cares only about growth. */
void diff_row_judge(struct diff_row *row, struct change_bounds bounds, double least, double most,
                    bool gated);
/* Works out `costs`, once the total has been. */
void diff_measure_costs(struct diff *diff, const struct selection *old,
                        const struct selection *new);

/* A run that was stopped lasted as long as its recorder was told to, whatever its work. */
static inline bool run_has_length(const struct profile_run *run)
{
    return run->ended && run->end.reason == END_EXITED;
}

/* Adds a line for each cost, unless neither side has any. */
void diff_describe_costs(header_vec *lines, const struct diff *diff);
int diff_rows_order(const struct diff_row *a, const struct diff_row *b,
                    const struct view_options *options);

/* Where the sides were loaded with `pairs_elapsed` and have wall time, makes their queries pick
 * either that or elapsed time. The old side is first. */
void diff_pick_event(const struct profile *profiles[2], struct query *queries[2]);

/* All zeros is empty. */
struct wall_sides {
    struct selection old, new;
};

/* Selects the wall time of what the sides pick, unless the diff is not of elapsed time. */
bool wall_sides_build(struct wall_sides *wall, const struct diff *diff, const struct selection *old,
                      const struct selection *new);
void wall_sides_free(struct wall_sides *wall);
/* After diff_measure: leaves a row significant only if its wall time, which `old` and `new` have,
 * or the total of `whole` changed in the same way. */
void diff_confirm(struct diff *diff, const struct diff *whole, const struct selection *old,
                  const struct selection *new, bool inclusive, const struct diff_share *share);

/* Decides which functions of the two profiles are the same one, across rebuilds and moves. Gives
 * the diff one named, empty row for each distinct function, and fills in `row_of_old` and
 * `row_of_new`. */
void match_functions(struct diff *diff, const struct selection *old, const struct selection *new);

/* Makes -i and -e mean the same on both sides: a name for a row, or for a function on either side,
 * stands for the whole row. The old and the new selection must have been made without them. Gives
 * the `named` of each side's query, for the caller to free. */
void diff_name_rows(const struct query *query, const struct selection *sides[2], uint8_t *named[2]);

/* Gives the new profile the warnings of both sides, each naming its side, and those of the
 * comparison itself. Fails if the filters cannot mean the same on both sides. */
MUST_CHECK bool diff_check_sides(const struct diff *diff, const struct selection *old,
                                 struct selection *new, struct error *error);

struct gate_options {
    double percent;               /* --fail-above; negative if not given */
    bool total_only, scope_given; /* --gate */
    bool fail_if_unsure;
};

enum gate_result {
    GATE_PASSED,
    GATE_SLOWER,
    GATE_UNSURE,
    GATE_INCOMPARABLE,
};

/* Whether the runs are too few or too noisy to rule out a change of the total by `limit`. */
bool diff_is_unsure(const struct diff *diff);
/* Sets `why`, for the caller to free, unless it passes. A doubt that does not fail the gate becomes
 * a warning of the new profile. */
enum gate_result gate_check(const struct diff *diff, const struct selection *old,
                            struct selection *new, const struct gate_options *gate, char **why);
