#include "report/tui/subset.h"

/* A whole bottom-up tree can be as many times larger as stacks are deep, so the callers of what is
 * under this fraction of the samples are left out. */
#define LEAST_INVERTED 10000

bool choice_has_thread(const struct choice *choice, const struct selection *selection,
                       uint32_t thread)
{
    return (choice->process == NO_ID || selection->threads.at[thread].process == choice->process) &&
           (choice->thread == NO_ID || thread == choice->thread);
}

bool choice_drop_time(struct choice *choice)
{
    bool had = choice->to;
    if (choice->span != NO_ID)
        choice->process = choice->thread = choice->span = NO_ID;
    choice->from = choice->to = 0;
    return had;
}

static bool is_left_idle(const struct selection *all, const struct profile_context *context,
                         const struct choice *choice)
{
    return context->idle && all->events.at[context->event].is_wall && !choice->with_idle &&
           choice->process == NO_ID;
}

static bool is_chosen(const struct selection *all, const struct profile_cell *cell,
                      const struct choice *choice)
{
    const struct profile_context *context = &all->contexts.at[cell->context];
    return context->event == choice->event && choice_has_thread(choice, all, context->thread) &&
           !is_left_idle(all, context, choice);
}

/* For each cell, its part within the chosen time. */
static struct amount *sum_intervals(const struct selection *all, const struct intervals *intervals,
                                    const struct choice *choice)
{
    struct amount *amounts = must_calloc(all->cells.len, sizeof *amounts);
    vec_each (row, &intervals->all) {
        struct loaded_sample part;
        if (interval_clip(row, choice->from, choice->to, &part) && interval_cell(row, all))
            amount_add(&amounts[all->cell_of.at[row->sum]], part.amount);
    }
    return amounts;
}

static void narrow(struct subset *subset, const struct intervals *intervals,
                   const struct choice *choice)
{
    struct selection *selection = &subset->selection;
    const struct selection *all = subset->all;
    *selection = *all;
    memset(&selection->events, 0, sizeof selection->events);
    memset(&selection->contexts, 0, sizeof selection->contexts);
    memset(&selection->cells, 0, sizeof selection->cells);
    memset(&selection->cell_of, 0, sizeof selection->cell_of);
    selection->warnings = selection->details = (string_vec){0};
    selection->main_event = 0;

    /* A recording that has only begun has no events yet. */
    struct profile_event event = {.is = {"", "", ""}};
    if (choice->event < all->events.len)
        event = all->events.at[choice->event];
    event.total = (struct amount){0};
    vec_each (context, &all->contexts) {
        vec_push(&selection->contexts, *context);
        vec_last(&selection->contexts)->event = 0;
    }
    AUTO_FREE struct amount *in_time = choice->to ? sum_intervals(all, intervals, choice) : NULL;
    vec_each (cell, &all->cells) {
        struct amount amount = in_time ? in_time[cell - all->cells.at] : cell->amount;
        subset->lacks_idle |=
            event.is_wall && is_left_idle(all, &all->contexts.at[cell->context], choice);
        if (amount.samples && is_chosen(all, cell, choice)) {
            vec_push(&selection->cells, (struct profile_cell){cell->context, cell->stack, amount});
            amount_add(&event.total, amount);
        }
    }
    vec_push(&selection->events, event);
}

static void add_recent(struct subset *subset, const weight_vec *of_sums,
                       const struct choice *choice)
{
    const struct selection *all = subset->all;
    vec_extend(&subset->recent, subset->graph.entries.len);
    AUTO(map_free) struct map entries = {0};
    for (uint32_t id = 0; of_sums->len && id < subset->graph.entries.len; id++) {
        const struct graph_entry *entry = &subset->graph.entries.at[id];
        map_set(&entries, function_key(entry->group, entry->function), id);
    }
    for (size_t sum = 0; sum < of_sums->len; sum++) {
        if (!of_sums->at[sum] || all->cell_of.at[sum] == NO_ID)
            continue;
        const struct profile_cell *cell = &all->cells.at[all->cell_of.at[sum]];
        if (!is_chosen(all, cell, choice))
            continue;
        uint32_t id = map_get(&entries, function_key(subset->graph.groups.of_context[cell->context],
                                                     selection_leaf(all, cell->stack)->function));
        if (id == NO_ID)
            continue;
        subset->recent.at[id] = sum_of(subset->recent.at[id], of_sums->at[sum]);
        subset->recent_total = sum_of(subset->recent_total, of_sums->at[sum]);
    }
}

void subset_build(struct subset *subset, const struct feed *feed, const struct choice *choice,
                  const struct view_options *options)
{
    subset_free(subset);
    subset->all = loader_profile(feed->loader);
    narrow(subset, &feed->intervals, choice);
    subset->whole = table_whole(&subset->selection, options, 0);
    callgraph_build(&subset->graph, &subset->selection);
    add_recent(subset, &feed->recent, choice);
}

void subset_free(struct subset *subset)
{
    vec_free(&subset->selection.events);
    vec_free(&subset->selection.contexts);
    vec_free(&subset->selection.cells);

    callgraph_free(&subset->graph);
    vec_free(&subset->recent);
    for (size_t i = 0; i < COUNT_OF(subset->trees); i++) {
        calltree_free(&subset->trees[i].tree);
        free(subset->trees[i].keys);
    }
    *subset = (struct subset){0};
}

const struct keyed_tree *subset_tree(struct subset *subset, bool inverted)
{
    struct keyed_tree *keyed = &subset->trees[inverted];
    if (keyed->keys)
        return keyed;
    struct calltree *tree = &keyed->tree;
    calltree_build(tree, &(struct stack_placer){&subset->selection, .merge_recursion = true},
                   &subset->graph.groups);
    if (inverted)
        calltree_invert(tree, &(uint64_t){subset_event(subset)->total.weight / LEAST_INVERTED});
    calltree_link(tree, NULL);
    keyed->keys = must_calloc(tree->nodes.len, sizeof *keyed->keys);
    for (size_t id = 0; id < tree->nodes.len; id++) {
        const struct call_node *node = &tree->nodes.at[id];
        uint64_t above = node->parent == NO_ID ? 0 : keyed->keys[node->parent];
        keyed->keys[id] = map_hash(above + 1 + function_key(node->group, node->label));
    }
    return keyed;
}

uint64_t subset_find(const struct subset *subset, uint32_t thread, uint32_t function)
{
    uint32_t group = NO_ID;
    for (size_t i = 0; thread != NO_ID && i < subset->selection.contexts.len; i++)
        if (subset->selection.contexts.at[i].thread == thread)
            group = subset->graph.groups.of_context[i];
    const struct graph_entry *best = NULL;
    vec_each (entry, &subset->graph.entries)
        if (entry->function == function && (group == NO_ID || entry->group == group) &&
            (!best || entry->total->weight > best->total->weight))
            best = entry;
    return best ? function_key(best->group, function) : NO_KEY;
}
