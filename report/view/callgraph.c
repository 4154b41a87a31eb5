#include "report/view/callgraph.h"

#include "report/view/walk.h"

/* A call from one entry to another; one from NO_ID stands for an outermost frame. */
struct call {
    uint32_t caller, callee;
};

/* The rows of its walk are calls. */
struct callgraph_builder {
    struct totaller totaller;
    const struct selection *selection;
    struct callgraph *graph;
    uint32_t *entry_of; /* function -> its latest entry plus one; groups are walked one by one */
    VEC(uint32_t) open; /* for each entry, how often it is on the stack being walked */
    VEC(struct call) calls;
    struct map calls_by_ends;
};

static uint32_t find_entry(struct callgraph_builder *builder, uint32_t frame)
{
    struct callgraph *graph = builder->graph;
    uint32_t function = builder->selection->frames.at[frame].function;
    uint32_t *known = &builder->entry_of[function];
    if (!*known || graph->entries.at[*known - 1].group != builder->totaller.group) {
        vec_push(&graph->entries, (struct graph_entry){builder->totaller.group, function});
        vec_push(&builder->open, 0);
        vec_extend(&graph->of_entries, graph->entries.len * 2 * builder->selection->events.len);
        *known = (uint32_t)graph->entries.len;
    }
    return *known - 1;
}

static uint32_t find_call(struct totaller *totaller, uint32_t frame)
{
    struct callgraph_builder *builder = CONTAINER_OF(totaller, struct callgraph_builder, totaller);
    uint32_t caller =
        totaller->frames.len ? find_entry(builder, *vec_last(&totaller->frames)) : NO_ID;
    uint32_t callee = find_entry(builder, frame);
    uint32_t call =
        map_intern(&builder->calls_by_ends, map_pair(caller, callee), (uint32_t)builder->calls.len);
    if (call == builder->calls.len) {
        vec_push(&builder->calls, (struct call){caller, callee});
        vec_extend(&builder->graph->of_calls, builder->calls.len * builder->selection->events.len);
    }
    builder->open.at[callee]++;
    return call;
}

/* Only an entry's outermost appearance on a stack adds to its total. */
static void add_call(struct totaller *totaller, uint32_t call, uint32_t frame, struct amount self,
                     struct amount total)
{
    (void)frame;
    struct callgraph_builder *builder = CONTAINER_OF(totaller, struct callgraph_builder, totaller);
    size_t events = builder->selection->events.len, entry = builder->calls.at[call].callee;
    struct amount *amounts = &builder->graph->of_entries.at[entry * 2 * events + totaller->event];
    amount_add(amounts, self);
    if (--builder->open.at[entry] == 0)
        amount_add(amounts + events, total);
    amount_add(&builder->graph->of_calls.at[call * events + totaller->event], total);
}

static int compare_arcs(const void *left, const void *right, void *events)
{
    const struct arc *a = left, *b = right;
    return amounts_order(a->amount, b->amount, *(size_t *)events) ?: COMPARE(a->entry, b->entry);
}

void callgraph_build(struct callgraph *graph, const struct selection *selection, unsigned by)
{
    *graph = (struct callgraph){0};
    groups_build(&graph->groups, selection, by);
    AUTO_FREE uint32_t *entry_of = must_calloc(selection->functions.len + 1, sizeof *entry_of);
    struct callgraph_builder builder = {{find_call, add_call}, selection, graph, entry_of};
    walk_totals(selection, &graph->groups, &builder.totaller);
    map_free(&builder.calls_by_ends);
    size_t events = selection->events.len;
    for (size_t id = 0; id < builder.calls.len; id++) {
        struct call call = builder.calls.at[id];
        struct amount *amount = &graph->of_calls.at[id * events];
        if (call.caller == NO_ID)
            continue;
        vec_push(&graph->entries.at[call.caller].callees, (struct arc){call.callee, amount});
        vec_push(&graph->entries.at[call.callee].callers, (struct arc){call.caller, amount});
    }
    vec_each (entry, &graph->entries) {
        entry->self = &graph->of_entries.at[(size_t)(entry - graph->entries.at) * 2 * events];
        entry->total = entry->self + events;
        vec_sort_with(&entry->callers, compare_arcs, &events);
        vec_sort_with(&entry->callees, compare_arcs, &events);
    }
    vec_free(&builder.open);
    vec_free(&builder.calls);
}

void callgraph_free(struct callgraph *graph)
{
    vec_each (entry, &graph->entries) {
        vec_free(&entry->callers);
        vec_free(&entry->callees);
    }
    groups_free(&graph->groups);
    vec_free(&graph->entries);
    vec_free(&graph->of_entries);
    vec_free(&graph->of_calls);
}
