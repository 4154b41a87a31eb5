/* Each function's callers and callees. Recursion counts a sample once in each total and arc. */
#pragma once

#include "report/view/table.h"

/* All amounts are arrays with one item for each event. */
struct arc {
    uint32_t entry;        /* the other end */
    struct amount *amount; /* the samples whose stacks have this call */
};

struct arcs {
    struct arc *at; /* heaviest first */
    size_t len;
};

struct graph_entry {
    uint32_t group, function;
    struct amount *self, *total;
    struct arcs callers, callees;
};

struct callgraph {
    struct groups groups;
    VEC(struct graph_entry) entries; /* in no order; see callgraph_rows */
    struct amount *amounts;
    struct arc *arcs;
};

/* Splits by the profile's `by`. */
void callgraph_build(struct callgraph *graph, const struct selection *selection);
/* An entry as a row: `amounts` is self, and `parent` the entry. */
struct row callgraph_row(const struct callgraph *graph, const struct selection *selection,
                         uint32_t id);
/* The entries that the options show, in their order. */
void callgraph_rows(const struct callgraph *graph, const struct selection *selection,
                    const struct view_options *options, row_vec *rows);
void callgraph_free(struct callgraph *graph);
