/* A diff under --by. */
#include "report/view/diff/diff.h"

/* Pids differ from run to run, so a task is known by its names. */
static struct group by_name(struct group group, const struct selection *selection)
{
    if (group.process != NO_ID)
        group.process_name = selection->processes.at[group.process].name;
    if (group.thread != NO_ID)
        group.thread_name = selection->threads.at[group.thread].name;
    group.process = group.thread = NO_ID;
    group.idle = false;
    return group;
}

/* Returns the group of each context. Those that have no cells of the event get none. */
static uint32_t *match_groups(struct groups *groups, struct interner *labels,
                              const struct selection *selection, uint32_t event)
{
    AUTO(groups_free) struct groups own;
    groups_build(&own, selection, groups->by);
    uint32_t *group_of = no_ids(selection->contexts.len);
    vec_each (cell, &selection->cells) {
        if (group_of[cell->context] != NO_ID || cell_event(selection, cell) != event)
            continue;
        struct group group = by_name(own.all.at[own.of_context[cell->context]], selection);
        AUTO_FREE char *label = group_label(&group, selection);
        group_of[cell->context] = intern_string(labels, label);
        if (group_of[cell->context] == groups->all.len)
            vec_push(&groups->all, group);
    }
    return group_of;
}

/* A copy that shares all but its cells. */
static struct selection part_of(const struct selection *selection, const uint32_t *group_of,
                                uint32_t group)
{
    struct selection part = *selection;
    memset(&part.cells, 0, sizeof part.cells);
    vec_each (cell, &selection->cells)
        if (group_of[cell->context] == group)
            vec_push(&part.cells, *cell);
    return part;
}

static int compare_rows(const void *left, const void *right, void *options)
{
    const struct diff_row *a = left, *b = right;
    return diff_rows_order(a, b, options) ?: COMPARE(a->group, b->group) ?: strcmp(a->image, b->image);
}

void diff_split_build(struct diff_split *split, struct groups *groups, const struct diff *whole,
                      const struct selection *old, const struct selection *new,
                      const struct view_options *options)
{
    groups->by = new->by;
    *split =
        (struct diff_split){.matched = {whole->old_event, whole->new_event, .gated = whole->gated,
                                        .limit = whole->limit, .total = {"", ""}}};
    struct diff *part = &split->matched;
    match_functions(part, old, new);
    AUTO(interner_free) struct interner labels = {0};
    AUTO_FREE uint32_t *of_new = match_groups(groups, &labels, new, whole->new_event);
    AUTO_FREE uint32_t *of_old = match_groups(groups, &labels, old, whole->old_event);
    size_t count = groups->all.len;
    AUTO_FREE struct wall_sides *wall = must_calloc(1, sizeof *wall);
    bool has_wall = wall_sides_build(wall, whole, old, new);
    AUTO_FREE uint32_t *of_new_wall =
        has_wall ? match_groups(groups, &labels, &wall->new, 0) : NULL;
    AUTO_FREE uint32_t *of_old_wall =
        has_wall ? match_groups(groups, &labels, &wall->old, 0) : NULL;
    for (uint32_t id = 0; id < count; id++) {
        struct diff_share share = {count, whole->total.old, groups->all.at[id].host};
        struct selection before = part_of(old, of_old, id), after = part_of(new, of_new, id);
        diff_measure(part, &before, &after, options->inclusive, &share);
        if (has_wall) {
            vec_free(&before.cells);
            vec_free(&after.cells);
            before = part_of(&wall->old, of_old_wall, id);
            after = part_of(&wall->new, of_new_wall, id);
            diff_confirm(part, whole, &before, &after, options->inclusive, &share);
        }
        vec_free(&before.cells);
        vec_free(&after.cells);
        part->total.group = id;
        vec_push(&split->totals, part->total);
        vec_each (row, &part->rows) {
            row->group = id;
            if (row->old > 0 || row->new > 0)
                vec_push(&split->rows, *row);
        }
    }
    wall_sides_free(wall);
    vec_sort_with(&split->totals, compare_rows, (void *)options);
    vec_sort_with(&split->rows, compare_rows, (void *)options);
}

void diff_split_free(struct diff_split *split)
{
    vec_free(&split->totals);
    vec_free(&split->rows);
    diff_free(&split->matched);
}
