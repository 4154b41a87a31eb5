/* The pipelines and pools of a selection, before their time is added up. */
#pragma once

#include "libsample/base/intern.h"
#include "report/view/processes.h"
#include "report/view/stages.h"

typedef VEC(uint32_t) id_vec;

struct planned_stage {
    enum stage_kind kind;
    id_vec members;    /* threads for STAGE_THREADS; else nodes */
    bool is_feeder;    /* it is the parent of a pool, without its descendants */
    uint32_t workers;  /* at once */
    uint64_t lifetime; /* of an average worker */
    uint64_t vacant;   /* the part of that in which no process had the worker's place */
    uint32_t function; /* what its threads run, or NO_ID */
};

struct stage_plan {
    VEC(struct planned_stage) stages;
    uint64_t elapsed;
};

enum pipe_side {
    PIPE_READ,
    PIPE_WRITE,
    PIPE_UNKNOWN
};

struct stage_planner {
    const struct selection *wall;
    struct process_tree tree;
    struct profile_call *calls; /* for each cell */
    struct map sides;           /* (node, pipe) -> enum pipe_side, for stages of pipelines */
    VEC(struct stage_plan) plans;
};

/* Whether a system call takes data in or puts it out. */
enum pipe_side call_side(const char *name);

/* Each adds to `plans`. */
void plan_pipelines(struct stage_planner *planner);
void plan_process_pools(struct stage_planner *planner);
void plan_thread_pools(struct stage_planner *planner);

static inline uint32_t cell_node(const struct stage_planner *planner,
                                 const struct profile_cell *cell)
{
    return planner->tree.node_of[planner->wall->contexts.at[cell->context].process];
}
