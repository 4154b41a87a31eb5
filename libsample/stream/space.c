#include "libsample/stream/space.h"

#include "libsample/base/alloc.h"

#include <search.h>

/* The tree's mappings are disjoint, so "overlaps" can serve as "equals". */
static int compare(const void *left, const void *right)
{
    const struct mapping *a = left, *b = right;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

static void insert(const struct mapping *mapping, void *space)
{
    if (mapping->start < mapping->end)
        tsearch(xmemdup(mapping, sizeof *mapping), &((struct space *)space)->tree, compare);
}

void space_map(struct space *space, struct mapping mapping, uint64_t version)
{
    if (mapping.start >= mapping.end)
        return;
    for (struct mapping **found; (found = tfind(&mapping, &space->tree, compare));) {
        AUTO_FREE struct mapping *old = *found;
        tdelete(old, &space->tree, compare);
        insert(&(struct mapping){old->start, mapping.start, old->offset, old->image}, space);
        insert(&(struct mapping){mapping.end, old->end, old->offset + (mapping.end - old->start),
                                 old->image},
               space);
    }
    insert(&mapping, space);
    space->version = version;
}

const struct mapping *space_find(const struct space *space, uint64_t address)
{
    if (address == UINT64_MAX)
        return NULL;
    struct mapping **found = tfind(&(struct mapping){address, address + 1}, &space->tree, compare);
    return found ? *found : NULL;
}

struct visitor {
    void (*visit)(const struct mapping *, void *);
    void *context;
};

static void visit_node(const void *node, VISIT stage, void *closure)
{
    const struct visitor *visitor = closure;
    if (stage == postorder || stage == leaf)
        visitor->visit(*(struct mapping *const *)node, visitor->context);
}

void space_each(const struct space *space, void (*visit)(const struct mapping *, void *),
                void *context)
{
    twalk_r(space->tree, visit_node, &(struct visitor){visit, context});
}

struct space space_copy(const struct space *space)
{
    struct space copy = {NULL, space->version};
    space_each(space, insert, &copy);
    return copy;
}

void space_free(struct space *space)
{
    tdestroy(space->tree, free);
    *space = (struct space){0};
}
