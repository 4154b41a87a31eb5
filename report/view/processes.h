/* The tree of processes: which step of a build or a script took the time. */
#pragma once

#include "report/query/selection.h"

/* One process, with all the programs that it ran; or several like it, under one parent. */
struct process_node {
    uint32_t process; /* its last program; in a group, that of the costliest member */
    uint32_t count;
    uint32_t parent, first_child, last_child, next_sibling; /* nodes, or NO_ID */
    uint32_t depth;
    uint64_t start, end; /* ns since its run started; from the first member to the last */
    uint64_t busy;       /* the sum of its members' lengths */
    bool unfinished;     /* it was not seen to end, so `end` is the end of the recording */
};

struct process_tree {
    const struct selection *selection;
    VEC(struct process_node) nodes; /* a parent comes before its children */
    VEC(struct amount) amounts;
    VEC(uint32_t) order; /* the nodes to show: depth first, and siblings in order of starting */
};

/* Needs KEEP_PROCESS. With `grouped`, like commands are one node, except for any that stands out.
 */
void process_tree_build(struct process_tree *tree, const struct selection *selection, bool grouped,
                        double threshold);
void process_tree_free(struct process_tree *tree);

/* One amount for each event: the node's own, or with those of its descendants. */
static inline struct amount *process_amounts(const struct process_tree *tree, uint32_t node,
                                             bool total)
{
    return tree->amounts.at + (2 * (size_t)node + total) * tree->selection->events.len;
}
