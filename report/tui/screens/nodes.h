/* What the trees and the flame graph share: naming nodes, and finding them. */
#pragma once

#include "report/tui/screen.h"

/* All zeros is empty. */
struct node_view {
    const struct keyed_tree *keyed;
    VEC(uint32_t) matches; /* the outermost nodes that match the search, heaviest first */
    size_t match;          /* the one that was last gone to */
};

/* Takes up the subset's tree and applies the screen's search. Returns the node that the cursor
 * should move to, because the screen is new or the search has changed; or else NO_ID. */
uint32_t nodes_build(struct node_view *view, struct browser *browser, struct screen *screen,
                     bool inverted);
/* NO_ID if nothing matches. */
uint32_t nodes_next_match(struct node_view *view);

static inline const struct call_node *node_at(const struct node_view *view, uint32_t node)
{
    return &view->keyed->tree.nodes.at[node];
}

static inline struct amount node_total(const struct node_view *view, uint32_t node)
{
    return *calltree_total(&view->keyed->tree, node);
}

/* NO_KEY for a root, or for NO_ID. */
uint64_t node_function(const struct node_view *view, uint32_t node);
/* A root is named after its group. */
char *node_name(const struct node_view *view, const struct browser *browser,
                uint32_t node) NEVER_NULL;
