/* A diff of elapsed time. The critical path can move between threads that are about as slow, so a
 * function can join or leave it with no change of its own. Its wall time tells the two apart. */
#include "report/view/diff/diff.h"

/* Whether the length of each run is that of a command's work, all of which was recorded. */
static bool times_commands(const struct profile *profile)
{
    vec_each (run, &profile->runs)
        if (run->selected && (!run_has_length(run) || run->tallies[TALLY_PAUSED_NS] ||
                              strcmp(pairs_get(&run->meta, "mode"), "system-wide") == 0))
            return false;
    return true;
}

static bool suits_elapsed(const struct profile *profile, const struct query *query)
{
    const string_vec *specs = query->operands->specs;
    return specs[SPEC_EVENT].len ||
           (!query->latency && (specs[SPEC_SPAN].len || times_commands(profile)));
}

void diff_pick_event(const struct profile *profiles[2], struct query *queries[2])
{
    bool elapsed = true;
    for (int side = 0; side < 2; side++)
        elapsed &= profiles[side]->elapsed != NO_ID && suits_elapsed(profiles[side], queries[side]);
    for (int side = 0; side < 2; side++)
        if (profiles[side]->elapsed != NO_ID && profiles[!side]->wall != NO_ID)
            queries[side]->event = elapsed ? profiles[side]->elapsed : profiles[side]->wall;
}

bool wall_sides_build(struct wall_sides *wall, const struct diff *diff, const struct selection *old,
                      const struct selection *new)
{
    if (!new->events.at[diff->new_event].is_elapsed)
        return false;
    struct query before = old->query, after = new->query;
    before.event = old->profile->wall;
    after.event = new->profile->wall;
    selection_build(&wall->old, old->profile, &before);
    selection_build(&wall->new, new->profile, &after);
    return true;
}

void wall_sides_free(struct wall_sides *wall)
{
    selection_free(&wall->old);
    selection_free(&wall->new);
}

static bool agrees(const struct diff_row *row, const struct diff_row *other)
{
    return other->significant && (other->change > 0) == (row->change > 0);
}

static void confirm(struct diff_row *row, const struct diff_row *in_wall, const struct diff *whole)
{
    row->only_on_path = !agrees(row, in_wall) || in_wall->change <= whole->limit * in_wall->old;
    row->significant &= agrees(row, in_wall) || agrees(row, &whole->total);
}

void diff_confirm(struct diff *diff, const struct diff *whole, const struct selection *old,
                  const struct selection *new, bool inclusive, const struct diff_share *share)
{
    struct diff wall = *diff;
    AUTO_FREE struct diff_row *rows = must_calloc(diff->rows.len + 1, sizeof *rows);
    wall.rows.at = rows;
    wall.old_event = wall.new_event = 0;
    diff_measure(&wall, old, new, inclusive, share);
    for (size_t id = 0; id < diff->rows.len; id++)
        confirm(&diff->rows.at[id], &rows[id], whole);
    if (diff != whole)
        confirm(&diff->total, &wall.total, whole);
}
