/* Each function's callers and callees. Recursion counts a sample once in each total and arc. */
#pragma once

#include "report/view/rows.h"

/* All amounts are arrays with one item for each event. */
struct arc {
    uint32_t entry;        /* the other end */
    struct amount *amount; /* the samples whose stacks have this call */
};

struct arcs {
    struct arc *at; /* heaviest first */
    size_t len, cap;
};

struct graph_entry {
    uint32_t group, function;
    struct amount *self, *total;
    struct arcs callers, callees;
};

struct callgraph {
    struct groups groups;
    VEC(struct graph_entry) entries; /* in no order */
    VEC(struct amount) of_entries, of_calls;
};

/* `by` is of enum split. */
void callgraph_build(struct callgraph *graph, const struct selection *selection, unsigned by);
void callgraph_free(struct callgraph *graph);
