#include "report/tui/screens/nodes.h"

uint64_t node_function(const struct node_view *view, uint32_t node)
{
    if (node == NO_ID || node_at(view, node)->label == NO_ID)
        return NO_KEY;
    return function_key(node_at(view, node)->group, node_at(view, node)->label);
}

char *node_name(const struct node_view *view, const struct browser *browser, uint32_t node)
{
    const struct subset *subset = &browser->subset;
    const struct groups *groups = &subset->graph.groups;
    const struct call_node *at = node_at(view, node);
    if (at->label != NO_ID)
        return must_strdup(function_name(browser, at->label));
    const struct group *group = &groups->all.at[at->group];
    if (subset->selection.by)
        return group_label(group, &subset->selection);
    return must_strdup(!groups->by   ? "all"
                       : group->idle ? "threads that only idled"
                                     : "threads that did work");
}

static int heavier_first(const void *left, const void *right, void *view)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return COMPARE(node_total(view, b).weight, node_total(view, a).weight) ?: COMPARE(a, b);
}

/* Returns the amount of the stacks that hold a match. */
static struct amount find_matches(struct node_view *view, const struct browser *browser,
                                  const char *search)
{
    const struct calltree *tree = &view->keyed->tree;
    size_t functions = browser->subset.selection.functions.len;
    AUTO_FREE bool *wanted = must_calloc(functions, sizeof *wanted);
    vec_each (entry, &browser->subset.graph.entries)
        wanted[entry->function] = function_matches(browser, entry->function, search);
    AUTO_FREE bool *within = must_calloc(tree->nodes.len, sizeof *within);
    struct amount sum = {0};
    for (uint32_t id = 0; id < tree->nodes.len; id++) {
        const struct call_node *node = &tree->nodes.at[id];
        if (node->parent == NO_ID)
            continue;
        within[id] = within[node->parent] || wanted[node->label];
        if (within[id] && !within[node->parent]) {
            vec_push(&view->matches, id);
            amount_add(&sum, node_total(view, id));
        }
    }
    vec_sort_with(&view->matches, heavier_first, view);
    return sum;
}

/* Bottom-up, the function's own samples come before those of what it calls. */
static uint32_t find_function(const struct node_view *view, uint64_t function, bool inverted)
{
    uint32_t best = NO_ID;
    for (uint32_t id = 0; id < view->keyed->tree.nodes.len; id++) {
        if (node_function(view, id) != function)
            continue;
        if (inverted && node_at(view, id)->depth == 1)
            return id;
        if (best == NO_ID || node_total(view, id).weight > node_total(view, best).weight)
            best = id;
    }
    return best;
}

uint32_t nodes_build(struct node_view *view, struct browser *browser, struct screen *screen,
                     bool inverted)
{
    view->keyed = subset_tree(&browser->subset, inverted);
    view->matches.len = 0;
    if (*screen->search) {
        struct amount sum = find_matches(view, browser, screen->search);
        /* A bottom-up tree lacks the callers of its lightest nodes, so the sum could be short. */
        if (inverted || !view->matches.len)
            snprintf(screen->found, sizeof screen->found, "%zu found, n next", view->matches.len);
        else
            snprintf(screen->found, sizeof screen->found, "%zu found, in %.2f%% of stacks, n next",
                     view->matches.len, amount_percent(sum, browser->subset.whole));
    }
    if (screen->searched && view->matches.len)
        return view->matches.at[view->match = 0];
    return !screen->opened && screen->subject != NO_KEY
               ? find_function(view, screen->subject, inverted)
               : NO_ID;
}

uint32_t nodes_next_match(struct node_view *view)
{
    if (!view->matches.len)
        return NO_ID;
    view->match = (view->match + 1) % view->matches.len;
    return view->matches.at[view->match];
}
