#include "report/page/flame.h"

#include "libsample/base/intern.h"

struct builder {
    struct flame *flame;
    struct map children; /* (node, symbol) to node */
    struct interner names;
    struct map by_name; /* (name, whether it is a group) to symbol */
    VEC(uint32_t) path;
};

/* One profile being added. */
struct side {
    const struct profile *profile;
    const uint32_t *row_of; /* in a diff */
    uint32_t event;         /* in a diff */
    bool old;
    uint32_t *symbol_of;
    struct map node_of; /* (the node above the stack, stack) to node */
};

static enum flame_kind function_kind(const struct profile *profile,
                                     const struct profile_function *function)
{
    if (function->inlined)
        return FLAME_INLINED;
    switch (profile->images.at[function->image].is.kind) {
    case IMAGE_KERNEL:
    case IMAGE_MODULE:
        return FLAME_KERNEL;
    case IMAGE_JIT:
        return FLAME_JIT;
    case IMAGE_UNMAPPED:
    case IMAGE_TRUNCATED:
    case IMAGE_DAMAGED:
        return FLAME_UNKNOWN;
    default:
        return FLAME_USER;
    }
}

static uint32_t add_symbol(struct flame *flame, struct flame_symbol symbol)
{
    vec_push(&flame->symbols, symbol);
    return (uint32_t)flame->symbols.len - 1;
}

static uint64_t name_key(struct builder *builder, struct flame_symbol symbol)
{
    return map_pair(intern_string(&builder->names, symbol.name), symbol.kind == FLAME_GROUP);
}

static uint32_t symbol_by_name(struct builder *builder, struct flame_symbol symbol)
{
    uint32_t fresh = (uint32_t)builder->flame->symbols.len;
    uint32_t id = map_intern(&builder->by_name, name_key(builder, symbol), fresh);
    return id == fresh ? add_symbol(builder->flame, symbol) : id;
}

/* A diff has rows only for functions with samples of their own; others are matched by name. */
static uint32_t function_symbol(struct builder *builder, struct side *side, uint32_t id)
{
    if (side->symbol_of[id] != NO_ID)
        return side->symbol_of[id];
    const struct profile_function *function = &side->profile->functions.at[id];
    struct flame_symbol symbol = {function->name, side->profile->images.at[function->image].is.path,
                                  function_kind(side->profile, function)};
    if (!side->row_of)
        return side->symbol_of[id] = add_symbol(builder->flame, symbol);
    if (side->row_of[id] == NO_ID)
        return side->symbol_of[id] = symbol_by_name(builder, symbol);
    builder->flame->symbols.at[side->row_of[id] + 1].kind = symbol.kind;
    return side->symbol_of[id] = side->row_of[id] + 1;
}

static uint32_t child_node(struct builder *builder, uint32_t parent, uint32_t symbol)
{
    struct flame *flame = builder->flame;
    uint32_t fresh = (uint32_t)flame->nodes.len;
    uint32_t node = map_intern(&builder->children, map_pair(parent, symbol), fresh);
    if (node == fresh)
        vec_push(&flame->nodes,
                 (struct flame_node){parent, symbol, flame->nodes.at[parent].depth + 1});
    return node;
}

static uint32_t group_node(struct builder *builder, uint32_t parent, const char *name)
{
    return child_node(builder, parent,
                      symbol_by_name(builder, (struct flame_symbol){name, "", FLAME_GROUP}));
}

/* Stacks hang under their process, and flat samples under their image too. In a diff they do not:
 * the two programs may well have different names. */
static uint32_t top_node(struct builder *builder, const struct side *side,
                         const struct profile_cell *cell)
{
    if (side->row_of)
        return 0;
    const struct profile *profile = side->profile;
    const struct profile_context *context = &profile->contexts.at[cell->context];
    uint32_t node = group_node(builder, 0, profile->processes.at[context->process].name);
    if (profile->events.at[context->event].is.flags & EVENT_STACKS)
        return node;
    return group_node(builder, node,
                      profile->images.at[profile_leaf(profile, cell->stack)->image].name);
}

static uint32_t cell_node(struct builder *builder, struct side *side,
                          const struct profile_cell *cell)
{
    const struct profile *profile = side->profile;
    uint32_t top = top_node(builder, side, cell);
    uint32_t node = top;
    for (uint32_t stack = cell->stack; stack != NO_ID; stack = profile->stacks.at[stack].parent) {
        uint32_t known = map_get(&side->node_of, map_pair(top, stack));
        if (known != NO_ID) {
            node = known;
            break;
        }
        vec_push(&builder->path, stack);
    }
    while (builder->path.len) {
        uint32_t stack = builder->path.at[--builder->path.len];
        uint32_t function = profile_leaf(profile, stack)->function;
        node = child_node(builder, node, function_symbol(builder, side, function));
        map_set(&side->node_of, map_pair(top, stack), node);
    }
    return node;
}

static uint32_t *no_ids(size_t count)
{
    return memset(xcalloc(count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}

/* Returns each function's symbol. */
static uint32_t *add_side(struct builder *builder, struct side side)
{
    side.symbol_of = no_ids(side.profile->functions.len);
    vec_each (cell, &side.profile->cells) {
        if (side.row_of && side.profile->contexts.at[cell->context].event != side.event)
            continue;
        vec_push(&builder->flame->cells,
                 (struct flame_cell){cell, cell_node(builder, &side, cell), side.old});
    }
    map_free(&side.node_of);
    return side.symbol_of;
}

static int by_name_descending(const void *left, const void *right, void *flame)
{
    const struct flame_symbol *symbols = ((const struct flame *)flame)->symbols.at;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = strcmp(symbols[b].name, symbols[a].name);
    return order ? order : COMPARE(b, a);
}

/* Gives each node its first child and next sibling, in order of name. */
static void link_by_name(struct flame *flame, uint32_t *child, uint32_t *sibling)
{
    size_t count = flame->symbols.len;
    AUTO_FREE uint32_t *order = no_ids(count);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, by_name_descending, flame);

    /* Until a node is linked, `sibling` chains the nodes of its symbol. */
    AUTO_FREE uint32_t *of_symbol = no_ids(count);
    for (uint32_t node = 1; node < flame->nodes.len; node++) {
        sibling[node] = of_symbol[flame->nodes.at[node].symbol];
        of_symbol[flame->nodes.at[node].symbol] = node;
    }
    for (size_t i = 0; i < count; i++) {
        for (uint32_t node = of_symbol[order[i]], next; node != NO_ID; node = next) {
            next = sibling[node];
            sibling[node] = child[flame->nodes.at[node].parent];
            child[flame->nodes.at[node].parent] = node;
        }
    }
}

static void renumber_in_preorder(struct flame *flame)
{
    size_t count = flame->nodes.len;
    AUTO_FREE uint32_t *child = no_ids(count);
    AUTO_FREE uint32_t *sibling = no_ids(count);
    AUTO_FREE uint32_t *place = no_ids(count);
    AUTO_FREE struct flame_node *was = xmemdup(flame->nodes.at, count * sizeof *was);
    link_by_name(flame, child, sibling);

    place[0] = 0;
    for (uint32_t next = 1, node = 0; next < count; next++) {
        if (child[node] != NO_ID) {
            node = child[node];
        } else {
            while (sibling[node] == NO_ID)
                node = was[node].parent;
            node = sibling[node];
        }
        place[node] = next;
        flame->nodes.at[next] = was[node];
        flame->nodes.at[next].parent = place[was[node].parent];
    }
    vec_each (cell, &flame->cells)
        cell->node = place[cell->node];
}

void flame_build(struct flame *flame, const struct picture *picture)
{
    *flame = (struct flame){0};
    struct builder builder = {flame};
    add_symbol(flame, (struct flame_symbol){"all", "", FLAME_GROUP});
    vec_push(&flame->nodes, (struct flame_node){.parent = NO_ID});

    const struct diff *diff = picture->diff;
    struct side side = {picture->profile};
    if (diff) {
        vec_each (row, &diff->rows) {
            struct flame_symbol symbol = {row->symbol, row->image, FLAME_USER};
            map_intern(&builder.by_name, name_key(&builder, symbol), add_symbol(flame, symbol));
        }
        free(add_side(&builder,
                      (struct side){picture->old, diff->row_of_old, diff->old_event, true}));
        side.row_of = diff->row_of_new;
        side.event = diff->new_event;
    }
    flame->symbol_of = add_side(&builder, side);

    map_free(&builder.children);
    map_free(&builder.by_name);
    interner_free(&builder.names);
    vec_free(&builder.path);
    renumber_in_preorder(flame);
}

void flame_free(struct flame *flame)
{
    vec_free(&flame->symbols);
    vec_free(&flame->nodes);
    vec_free(&flame->cells);
    free(flame->symbol_of);
}
