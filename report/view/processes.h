/* The tree of processes: which step of a build or a script took the time. */
#pragma once

#include "report/query/selection.h"

/* One process, with all the programs that it ran; or several like it, under one parent. */
struct process_node {
    uint32_t process; /* its last program; in a group, that of the costliest member */
    uint32_t count;
    uint32_t parent; /* a node, or NO_ID */
    uint32_t depth;
    uint64_t start, end; /* ns since its run started; from the first member to the last */
    uint64_t busy;       /* the sum of its members' lengths */
    uint64_t cost;       /* the weight of the main event, with that of its descendants */
    bool unfinished;     /* it was not seen to end, so `end` is the end of the recording */
};

struct process_tree {
    VEC(struct process_node) nodes; /* in order of starting */
    uint32_t *node_of;              /* each of the selection's processes */
};

/* Needs KEEP_PROCESS. With `grouped`, like commands are one node, except for any that stands out.
 */
void process_tree_build(struct process_tree *tree, const struct selection *selection, bool grouped);
void process_tree_free(struct process_tree *tree);
