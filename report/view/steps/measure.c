/* Gives each step its cost, its CPU time and its part of the critical path. */
#include "report/view/processes.h"

#include "libsample/base/intern.h"
#include "libsample/base/text.h"

enum {
    MOST_PROGRAMS = 5,
    PASS_DISCOUNT = 50, /* a compiler's passes matter this much less than the compile step */
};

static void charge(struct step_cost *cost, const struct profile_cell *cell)
{
    cost->own = sum_of(cost->own, cell->amount.weight);
}

static struct process_node *node_of_cell(const struct process_tree *tree,
                                         const struct selection *selection,
                                         const struct profile_cell *cell)
{
    return &tree->nodes.at[tree->node_of[selection->contexts.at[cell->context].process]];
}

static void measure_costs(struct process_tree *tree, const struct selection *selection)
{
    const struct profile_event *event = selection_main(selection);
    tree->has_cpu = event_is_all_wall(event) || starts_with(event->is.name, "cpu-clock") ||
                    starts_with(event->is.name, "task-clock");
    vec_each (cell, &selection->cells) {
        if (cell_event(selection, cell) != selection->main_event)
            continue;
        charge(&node_of_cell(tree, selection, cell)->cost, cell);
        if (tree->has_cpu && cell->wait == NO_ID)
            charge(&node_of_cell(tree, selection, cell)->cpu, cell);
    }
}

static void measure_path(struct process_tree *tree, const struct selection *selection)
{
    AUTO_FREE struct selection *path = must_malloc(sizeof *path);
    struct query query = selection->query;
    query.event = selection->profile->elapsed;
    selection_build(path, selection->profile, &query);
    if (path->path_rests_on)
        tree->path_rests_on = must_strdup(path->path_rests_on);
    vec_each (cell, &path->cells)
        charge(&node_of_cell(tree, path, cell)->path, cell);
    selection_free(path);
}

static int last_to_end_first(const void *left, const void *right, void *nodes)
{
    const struct process_node *a = (struct process_node *)nodes + *(const uint32_t *)left;
    const struct process_node *b = (struct process_node *)nodes + *(const uint32_t *)right;
    return COMPARE(a->parent + 1, b->parent + 1) ?: COMPARE(b->end, a->end) ?: COMPARE(b, a);
}

/* Without waits, only starts and ends are known. The chain runs back from a step's end through the
 * child that ended last, then the one that ended last before that one started, and so on. */
static void mark_last_chain(struct process_tree *tree)
{
    struct process_node *nodes = tree->nodes.at;
    AUTO_FREE uint32_t *order = sorted_ids(tree->nodes.len, last_to_end_first, nodes);
    uint64_t until = 0;
    for (size_t i = 0; i < tree->nodes.len; i++) {
        struct process_node *node = &nodes[order[i]];
        if (node->parent == NO_ID) {
            node->on_path = !node->unfinished;
            continue;
        }
        if (nodes[order[i - 1]].parent != node->parent)
            until = nodes[node->parent].end;
        node->on_path = nodes[node->parent].on_path && !node->unfinished && node->end <= until;
        until = node->on_path ? node->forked : until;
    }
}

static void add_up(struct step_cost *cost, struct step_cost *parent)
{
    cost->total = sum_of(cost->total, cost->own);
    parent->total = sum_of(parent->total, cost->total);
}

/* Living long does not make a daemon matter. */
static double share_of(const struct process_tree *tree, const struct process_node *node,
                       const struct profile_event *event)
{
    double share = event->is_wall ? percent_of(node->cpu.total, tree->elapsed)
                                  : percent_of(node->cost.total, event->total.weight);
    uint64_t time = MAX(node->unfinished ? 0 : node->elapsed, node->path.total);
    return MAX(share, percent_of(time, tree->elapsed));
}

void process_tree_measure(struct process_tree *tree, const struct selection *selection)
{
    measure_costs(tree, selection);
    tree->has_path = selection->profile->elapsed != NO_ID;
    if (tree->has_path)
        measure_path(tree, selection);
    else
        mark_last_chain(tree);
    struct process_node outside = {0};
    for (size_t id = tree->nodes.len; id--;) {
        struct process_node *node = &tree->nodes.at[id];
        struct process_node *parent =
            node->parent == NO_ID ? &outside : &tree->nodes.at[node->parent];
        add_up(&node->cost, &parent->cost);
        add_up(&node->cpu, &parent->cpu);
        add_up(&node->path, &parent->path);
        node->on_path |= node->path.total > 0;
        double share = share_of(tree, node, selection_main(selection));
        if (parent->step && parent->step->sources == 1)
            share /= PASS_DISCOUNT;
        node->share = MAX(node->share, share);
        parent->share = MAX(parent->share, node->share);
    }
}

struct program_time {
    const char *name;
    uint64_t time;
};

static int longest_first(const void *left, const void *right)
{
    const struct program_time *a = left, *b = right;
    return COMPARE(b->time, a->time) ?: strcmp(a->name, b->name);
}

char *process_tree_programs(const struct process_tree *tree)
{
    AUTO(interner_free) struct interner names = {0};
    AUTO_VEC VEC(struct program_time) programs = {0};
    uint64_t whole = 0;
    vec_each (node, &tree->nodes) {
        uint32_t id = intern_string(&names, node->step->program);
        vec_extend(&programs, id + 1);
        programs.at[id] =
            (struct program_time){node->step->program, sum_of(programs.at[id].time, node->cpu.own)};
        whole = sum_of(whole, node->cpu.own);
    }
    vec_sort(&programs, longest_first);
    struct buffer list = {0};
    for (size_t i = 0; i < MIN(programs.len, MOST_PROGRAMS); i++)
        if (percent_of(programs.at[i].time, whole) >= LEAST_STEP_PERCENT)
            buffer_printf(&list, "%s%s %.0f%%", i ? ", " : "", programs.at[i].name,
                          percent_of(programs.at[i].time, whole));
    return list.len ? buffer_text(&list) : NULL;
}
