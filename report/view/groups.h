/* The groups that --by splits rows into. Without a split there is one. */
#pragma once

#include "report/query/selection.h"

/* Whatever it is not split by is NO_ID or NULL. */
struct group {
    const char *host, *core, *program;
    uint32_t run, process, thread, cpu;
    const char *process_name, *thread_name; /* in a diff, in place of `process` and `thread` */
    bool idle;                              /* with BY_THREAD or BY_IDLE */
};

struct groups {
    unsigned by; /* enum split */
    VEC(struct group) all;
    uint32_t *of_context;
    struct interner keys, names;
};

void groups_build(struct groups *groups, const struct selection *selection, unsigned by);
/* The group of a context that need not be the selection's. It is added if it is new. */
uint32_t groups_find(struct groups *groups, const struct selection *selection,
                     const struct profile_context *context);
void groups_free(struct groups *groups);
/* As --by=host names it. */
const char *run_host(const struct profile_run *run);
/* For people: "1234 make -j8". */
char *group_label(const struct group *group, const struct selection *selection) NEVER_NULL;
/* The same with a compiler's whole command line, and not just its source file. */
char *group_whole_label(const struct group *group, const struct selection *selection) NEVER_NULL;
