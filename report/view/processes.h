/* The tree of processes: which step of a build or a script took the time. */
#pragma once

#include "report/view/steps.h"

/* Unless all is asked for, a step with less is not worth a row of its own in a long table. */
#define LEAST_STEP_PERCENT 1.0

/* What a step spent itself, and the same with its descendants. */
struct step_cost {
    uint64_t own, total;
};

/* One program of one process; or several like it, under one parent. A program that a process
 * executes is a child of the one that it replaces. */
struct process_node {
    uint32_t process;              /* in a group, that of the largest member */
    const struct step_title *step; /* of that process */
    uint32_t count;
    uint32_t parent; /* a node, or NO_ID */
    uint32_t depth;
    uint32_t order;      /* in which the nodes started */
    uint64_t forked;     /* ns since its run started, as are the next two */
    uint64_t start, end; /* from the first member to the last */
    uint64_t elapsed;    /* for how long any member lived; of wall time, within --time */
    bool unfinished;     /* it was not seen to end, so `end` is the end of the recording */
    bool is_fork;        /* it goes on running its parent's command */

    /* process_tree_measure sets these. */
    struct step_cost cost; /* the weight of the main event */
    struct step_cost cpu, path;
    bool on_path;
    double share; /* the largest percentage that it or a descendant has of any of those */
};

struct process_tree {
    VEC(struct process_node) nodes; /* a parent comes before its children */
    uint32_t *node_of;              /* each of the selection's processes */
    VEC(struct step_title) steps;
    uint64_t elapsed; /* of the shown runs, within --time */
    bool has_cpu;
    bool has_path;       /* if not, `on_path` marks the chain of steps that ended last */
    char *path_rests_on; /* as in a selection */
};

/* Needs KEEP_PROCESS. Its nodes are in order of starting. */
void process_tree_build(struct process_tree *tree, const struct selection *selection);
/* Finds each step's costs. The critical path needs KEEP_ELAPSED. */
void process_tree_measure(struct process_tree *tree, const struct selection *selection);
/* The programs that took most of the CPU time, as in "cc1 78%, sh 14%"; or NULL. The tree must be
 * measured and not folded. The caller frees the text. */
char *process_tree_programs(const struct process_tree *tree);
/* Makes one node of like commands under one parent, except for those that matter by themselves.
 * If `threshold` is not negative, those are the ones with that percentage. */
void process_tree_fold(struct process_tree *tree, const struct selection *selection,
                       double threshold);
void process_tree_free(struct process_tree *tree);

/* The part of a node's life that its `elapsed` counts. */
struct time_range process_node_time(const struct process_node *node,
                                    const struct selection *selection);

static inline bool event_is_all_wall(const struct profile_event *event)
{
    return event->is_wall && !event->is_elapsed;
}

/* Whether a filter has dropped some of the event's samples. */
static inline bool event_is_filtered(const struct profile_event *event)
{
    return event->total.samples < event->recorded.samples;
}
