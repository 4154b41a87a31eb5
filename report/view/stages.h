/* Pipelines and pools: how each stage spent its time, and which one held the others up. */
#pragma once

#include "report/query/selection.h"

enum stage_kind {
    STAGE_COMMAND,   /* of a pipeline: a process, with those that it started */
    STAGE_PROCESSES, /* the workers of a pool, or the process that feeds them */
    STAGE_THREADS,   /* threads of one process that do the same work */
};

struct stage {
    uint32_t process;  /* the one that ran most */
    uint32_t pipeline; /* numbers the pipelines and pools from 0, longest first */
    const char *name;
    /* In ns, for an average worker. What is left of `lifetime` went to other waits. */
    uint64_t lifetime, running, ready, starved, backed_up;
    uint64_t own; /* running, ready, and the waits that are known not to be for another stage */
    bool is_bottleneck;
    enum stage_kind kind;
    uint32_t workers;      /* how many processes or threads worked at once */
    uint64_t elapsed;      /* of its whole pipeline */
    VEC(uint32_t) threads; /* all that it has */
};

/* The stages of each pipeline are together, in the order in which they started. */
typedef VEC(struct stage) stage_vec;

/* `wall` is a selection of wall time, from a profile with KEEP_THREAD and KEEP_CALLS. Unnamed
 * threads are told apart by their functions only with KEEP_OWNERS or KEEP_FOREIGN. */
stage_vec stages_find(const struct selection *wall);
void stages_free(stage_vec *stages);
