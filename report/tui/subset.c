#include "report/tui/subset.h"

/* A whole bottom-up tree can be as many times larger as stacks are deep, so the callers of what is
 * under this fraction of the samples are left out. */
#define LEAST_INVERTED 10000

static void add_recent(struct subset *subset, const weight_vec *of_sums)
{
    const struct selection *selection = &subset->selection;
    vec_extend(&subset->recent, subset->graph.entries.len);
    AUTO(map_free) struct map entries = {0};
    for (uint32_t id = 0; of_sums->len && id < subset->graph.entries.len; id++) {
        const struct graph_entry *entry = &subset->graph.entries.at[id];
        map_set(&entries, function_key(entry->group, entry->function), id);
    }
    vec_each (cell, &selection->cells) {
        if (cell->sum >= of_sums->len)
            continue;
        uint32_t id =
            map_get(&entries, function_key(subset->graph.groups.of_context[cell->context],
                                           selection_leaf(selection, cell->stack)->function));
        subset->recent.at[id] = sum_of(subset->recent.at[id], of_sums->at[cell->sum]);
        subset->recent_total = sum_of(subset->recent_total, of_sums->at[cell->sum]);
    }
}

void subset_build(struct subset *subset, const struct feed *feed, const struct query *query,
                  const struct view_options *options)
{
    subset_free(subset);
    struct selection *selection = &subset->selection;
    selection_build(selection, loader_profile(feed->loader), query);
    /* A recording that has only begun has no events yet. */
    if (!selection->events.len)
        vec_push(&selection->events, (struct profile_event){.is = {"", "", ""}});
    subset->whole = table_whole(selection, options, 0);
    callgraph_build(&subset->graph, selection, selection_split(selection));
    add_recent(subset, &feed->recent);
}

void subset_free(struct subset *subset)
{
    selection_free(&subset->selection);

    callgraph_free(&subset->graph);
    vec_free(&subset->recent);
    for (size_t i = 0; i < COUNT_OF(subset->trees); i++) {
        calltree_free(&subset->trees[i].tree);
        free(subset->trees[i].keys);
    }
    *subset = (struct subset){0};
}

static void put_idle_last(struct calltree *tree, const struct groups *groups)
{
    uint32_t firsts[] = {NO_ID, NO_ID}, *ends[] = {&firsts[false], &firsts[true]};
    for (uint32_t root = tree->root; root != NO_ID; root = tree->nodes.at[root].sibling) {
        bool idle = groups->all.at[tree->nodes.at[root].group].idle;
        *ends[idle] = root;
        ends[idle] = &tree->nodes.at[root].sibling;
    }
    *ends[true] = NO_ID;
    *ends[false] = firsts[true];
    tree->root = firsts[false];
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
    put_idle_last(tree, &subset->graph.groups);
    keyed->keys = must_calloc(tree->nodes.len, sizeof *keyed->keys);
    for (size_t id = 0; id < tree->nodes.len; id++) {
        const struct call_node *node = &tree->nodes.at[id];
        uint64_t above = node->parent == NO_ID ? 0 : keyed->keys[node->parent];
        keyed->keys[id] = map_hash(above + 1 + function_key(node->group, node->label));
    }
    return keyed;
}

uint64_t subset_find(const struct subset *subset, uint32_t thread, bool idle, uint32_t function)
{
    const struct groups *groups = &subset->graph.groups;
    AUTO_FREE bool *wanted = must_calloc(groups->all.len, sizeof *wanted);
    vec_each (context, &subset->selection.contexts)
        wanted[groups->of_context[context - subset->selection.contexts.at]] |=
            thread == NO_ID ? context->idle == idle : context->thread == thread;
    const struct graph_entry *best = NULL;
    vec_each (entry, &subset->graph.entries)
        if (entry->function == function && wanted[entry->group] &&
            (!best || entry->total->weight > best->total->weight))
            best = entry;
    return best ? function_key(best->group, function) : NO_KEY;
}
