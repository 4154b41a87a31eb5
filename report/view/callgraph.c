#include "report/view/callgraph.h"

#include "report/query/selection.h"
#include "report/view/walk.h"

/* A call from one entry to another; one from NO_ID stands for an outermost frame. */
struct call {
    uint32_t caller, callee;
    uint32_t open; /* times that it is on the stack being walked */
};

struct callgraph_builder {
    struct visitor visitor;
    const struct selection *selection;
    struct callgraph *graph;
    size_t events;
    uint32_t *entry_of; /* function -> its latest entry plus one; groups are walked one by one */
    VEC(uint32_t) open; /* for each entry */
    VEC(struct call) calls;
    struct map calls_by_ends;
    VEC(struct amount) of_entries; /* self, then total */
    VEC(struct amount) of_calls;
};

static uint32_t find_entry(struct callgraph_builder *builder, uint32_t function)
{
    struct callgraph *graph = builder->graph;
    uint32_t *known = &builder->entry_of[function];
    if (!*known || graph->entries.at[*known - 1].group != builder->visitor.group) {
        vec_push(&graph->entries, (struct graph_entry){builder->visitor.group, function});
        vec_push(&builder->open, 0);
        vec_extend(&builder->of_entries, graph->entries.len * 2 * builder->events);
        *known = (uint32_t)graph->entries.len;
    }
    return *known - 1;
}

static uint32_t enter(struct visitor *visitor, uint32_t outer, uint32_t frame)
{
    struct callgraph_builder *builder = CONTAINER_OF(visitor, struct callgraph_builder, visitor);
    uint32_t caller = outer == NO_ID ? NO_ID : builder->calls.at[outer].callee;
    uint32_t callee = find_entry(builder, builder->selection->frames.at[frame].function);
    uint32_t call =
        map_intern(&builder->calls_by_ends, map_pair(caller, callee), (uint32_t)builder->calls.len);
    if (call == builder->calls.len) {
        vec_push(&builder->calls, (struct call){caller, callee});
        vec_extend(&builder->of_calls, builder->calls.len * builder->events);
    }
    builder->calls.at[call].open++;
    builder->open.at[callee]++;
    return call;
}

/* Only the outermost appearance on a stack adds to a total. */
static void leave(struct visitor *visitor, uint32_t call, struct amount self, struct amount total)
{
    struct callgraph_builder *builder = CONTAINER_OF(visitor, struct callgraph_builder, visitor);
    size_t events = builder->events;
    size_t entry = builder->calls.at[call].callee;
    struct amount *amounts = &builder->of_entries.at[entry * 2 * events + visitor->event];
    amount_add(amounts, self);
    if (--builder->open.at[entry] == 0)
        amount_add(amounts + events, total);
    if (--builder->calls.at[call].open == 0)
        amount_add(&builder->of_calls.at[call * events + visitor->event], total);
}

static int compare_arcs(const void *left, const void *right, void *events)
{
    const struct arc *a = left, *b = right;
    return amounts_order(a->amount, b->amount, *(size_t *)events) ?: COMPARE(a->entry, b->entry);
}

static struct arc *make_room(struct arcs *arcs, struct arc *next)
{
    arcs->at = next;
    next += arcs->len;
    arcs->len = 0;
    return next;
}

static void lay_out(struct callgraph_builder *builder)
{
    struct callgraph *graph = builder->graph;
    size_t events = builder->events;
    size_t calls_from = builder->of_entries.len;
    vec_each (amount, &builder->of_calls)
        vec_push(&builder->of_entries, *amount);
    graph->amounts = builder->of_entries.at;

    vec_each (call, &builder->calls)
        if (call->caller != NO_ID) {
            graph->entries.at[call->caller].callees.len++;
            graph->entries.at[call->callee].callers.len++;
        }
    struct arc *next = graph->arcs = must_calloc(2 * builder->calls.len + 1, sizeof *next);
    vec_each (entry, &graph->entries) {
        entry->self = graph->amounts + (size_t)(entry - graph->entries.at) * 2 * events;
        entry->total = entry->self + events;
        next = make_room(&entry->callees, make_room(&entry->callers, next));
    }
    vec_each (call, &builder->calls) {
        if (call->caller == NO_ID)
            continue;
        struct amount *amount =
            graph->amounts + calls_from + (size_t)(call - builder->calls.at) * events;
        struct arcs *down = &graph->entries.at[call->caller].callees;
        struct arcs *up = &graph->entries.at[call->callee].callers;
        down->at[down->len++] = (struct arc){call->callee, amount};
        up->at[up->len++] = (struct arc){call->caller, amount};
    }
    vec_each (entry, &graph->entries) {
        qsort_r(entry->callers.at, entry->callers.len, sizeof *next, compare_arcs, &events);
        qsort_r(entry->callees.at, entry->callees.len, sizeof *next, compare_arcs, &events);
    }
}

void callgraph_build(struct callgraph *graph, const struct selection *selection, unsigned by)
{
    *graph = (struct callgraph){0};
    groups_build(&graph->groups, selection, by);
    AUTO_FREE uint32_t *entry_of = must_calloc(selection->functions.len + 1, sizeof *entry_of);
    struct callgraph_builder builder = {
        {enter, leave}, selection, graph, selection->events.len, entry_of};
    walk_stacks(selection, &graph->groups, &builder.visitor);
    map_free(&builder.calls_by_ends);
    lay_out(&builder);
    vec_free(&builder.open);
    vec_free(&builder.calls);
    vec_free(&builder.of_calls);
}

void callgraph_free(struct callgraph *graph)
{
    groups_free(&graph->groups);
    vec_free(&graph->entries);
    free(graph->amounts);
    free(graph->arcs);
    *graph = (struct callgraph){0};
}
