/* The stacks of a profile as a tree of functions. */
#pragma once

#include "report/view/groups.h"

struct call_node {
    uint32_t parent;   /* comes before it; NO_ID for a root */
    uint32_t function; /* NO_ID for a root, which stands for a group */
    uint32_t group;
    uint32_t child, sibling; /* heaviest first; NO_ID at the end. Roots are siblings too. */
};

struct calltree {
    size_t events;
    VEC(struct call_node) nodes;
    VEC(struct amount) self, total; /* node * events + event */
    uint32_t root;                  /* the heaviest, or NO_ID */
};

enum calltree_merge {
    MERGE_RECURSION, /* a function that calls itself is one node */
    MERGE_NAMESAKES, /* functions of one name are one */
};

void calltree_build(struct calltree *tree, const struct profile *profile,
                    const struct groups *groups, enum calltree_merge merge);
/* Bottom-up: a root's children are where samples fell, and a node's children are its callers. Nodes
 * that reach `least[event]` in no event's weight get no children. */
void calltree_invert(struct calltree *inverted, const struct calltree *tree, const uint64_t *least);
void calltree_free(struct calltree *tree);

static inline struct amount *calltree_self(const struct calltree *tree, uint32_t node)
{
    return &tree->self.at[node * tree->events];
}

static inline struct amount *calltree_total(const struct calltree *tree, uint32_t node)
{
    return &tree->total.at[node * tree->events];
}
