/* Stacks as a tree of named frames. It is under --tree, folded output, jsonl and both pictures. */
#pragma once

#include "report/model/dense_map.h"
#include "report/view/groups.h"

struct call_node {
    uint32_t parent; /* comes before it; NO_ID for a root */
    uint32_t label;  /* its function, or whatever the builder names frames by; NO_ID for a root */
    uint32_t group, depth;
    uint32_t child, sibling; /* set by calltree_link; NO_ID at the end. Roots are siblings too. */
};

/* Start from zeros, and set `events`. */
struct calltree {
    size_t events;
    VEC(struct call_node) nodes;
    VEC(struct amount) self, total; /* node * events + event */
    uint32_t root;                  /* the first, or NO_ID */
    struct dense_map children;      /* of a node plus one, by label; 0 has the roots, by group */
};

/* Enters the stacks of one profile into a tree. Frames that have one label and one caller are one
 * node. Embed one, and find yourself again with CONTAINER_OF. */
struct stack_placer {
    const struct selection *selection;
    uint32_t (*label)(struct stack_placer *placer, uint32_t stack); /* NULL: its leaf's function */
    bool merge_recursion;     /* a frame that calls itself is one node */
    struct dense_map node_of; /* (stack, the node above it) -> node */
    VEC(uint32_t) path;
};

/* Each of these three finds a node, or else adds it. */
uint32_t calltree_root(struct calltree *tree, uint32_t group);
uint32_t calltree_child(struct calltree *tree, uint32_t parent, uint32_t label);
/* The leaf of the stack, when its outermost frame hangs under `top`. */
uint32_t calltree_place(struct calltree *tree, struct stack_placer *placer, uint32_t top,
                        uint32_t stack);
void stack_placer_free(struct stack_placer *placer);
/* Works out the totals, once all nodes have their own amounts. */
void calltree_sum(struct calltree *tree);
/* Orders siblings by `rank[label]`, or heaviest first if `rank` is NULL. */
void calltree_link(struct calltree *tree, const uint32_t *rank);
/* The next node in depth-first order, or NO_ID. */
uint32_t calltree_next(const struct calltree *tree, uint32_t node);

/* Places and sums the cells of the placer's profile, under a root for each group, and frees the
 * placer. The tree is left to be linked. */
void calltree_build(struct calltree *tree, struct stack_placer *placer,
                    const struct groups *groups);
/* Turns the tree bottom-up, and leaves it to be linked: a root's children are where samples fell,
 * and a node's children are its callers. Nodes that reach `least[event]` in no event's weight get
 * no children. */
void calltree_invert(struct calltree *inverted, const uint64_t *least);
void calltree_free(struct calltree *tree);

static inline struct amount *calltree_self(const struct calltree *tree, uint32_t node)
{
    return &tree->self.at[node * tree->events];
}

static inline struct amount *calltree_total(const struct calltree *tree, uint32_t node)
{
    return &tree->total.at[node * tree->events];
}
