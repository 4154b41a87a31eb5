#include "report/out/page/flame.h"

#include "libsample/base/intern.h"

struct flame_builder {
    struct flame *flame;
    struct interner names;
    struct map by_name; /* (name, whether it is a group) to symbol */
};

/* One profile being added. */
struct flame_side {
    const struct selection *selection;
    struct flame_builder *builder;
    const uint32_t *row_of; /* in a diff */
    uint32_t event;         /* in a diff */
    bool leaves_only;       /* in a diff, unless both sides have stacks */
    uint32_t *symbol_of;
    struct dense_map node_of; /* from a stack and the node above it */
    VEC(uint32_t) path;
};

static enum flame_kind frame_kind(const struct selection *selection,
                                  const struct profile_frame *frame)
{
    const struct profile_function *function = &selection->functions.at[frame->function];
    uint32_t image = selection->images.at[function->image].is.kind;
    if (frame->wait)
        return FLAME_WAIT + frame->wait - 1;
    if (image == IMAGE_KERNEL || image == IMAGE_MODULE)
        return FLAME_KERNEL;
    if (image == IMAGE_UNMAPPED || image == IMAGE_TRUNCATED || image == IMAGE_DAMAGED)
        return FLAME_UNKNOWN;
    if (frame->foreign)
        return FLAME_LIBRARY;
    if (function->inlined)
        return FLAME_INLINED;
    return image == IMAGE_JIT ? FLAME_JIT : FLAME_OWN;
}

static uint32_t add_symbol(struct flame *flame, struct flame_symbol symbol)
{
    vec_push(&flame->symbols, symbol);
    return (uint32_t)flame->symbols.len - 1;
}

static uint64_t name_key(struct flame_builder *builder, struct flame_symbol symbol)
{
    return map_pair(intern_string(&builder->names, symbol.whole_name), symbol.kind == FLAME_GROUP);
}

static uint32_t symbol_by_name(struct flame_builder *builder, struct flame_symbol symbol)
{
    uint32_t fresh = (uint32_t)builder->flame->symbols.len;
    uint32_t id = map_intern(&builder->by_name, name_key(builder, symbol), fresh);
    return id == fresh ? add_symbol(builder->flame, symbol) : id;
}

/* A diff has rows only for functions with samples of their own; others are matched by name. */
static uint32_t frame_symbol(struct flame_side *side, const struct profile_frame *frame)
{
    uint32_t id = frame->function;
    struct flame_builder *builder = side->builder;
    if (side->symbol_of[id] != NO_ID)
        return side->symbol_of[id];
    const struct profile_function *function = &side->selection->functions.at[id];
    struct flame_symbol symbol = {
        function->name, side->selection->images.at[function->image].is.path,
        frame_kind(side->selection, frame), side->row_of ? NO_ID : id, function->inlined};
    if (!side->row_of)
        return side->symbol_of[id] = add_symbol(builder->flame, symbol);
    if (side->row_of[id] == NO_ID)
        return side->symbol_of[id] = symbol_by_name(builder, symbol);
    return side->symbol_of[id] = side->row_of[id] + 1;
}

static uint32_t group_node(struct flame_builder *builder, uint32_t parent, const char *name)
{
    return calltree_child(
        &builder->flame->tree, parent,
        symbol_by_name(builder, (struct flame_symbol){name, "", FLAME_GROUP, NO_ID}));
}

/* Stacks hang under their process, and flat samples under their image too. In a diff they do not:
 * the two programs may well have different names. */
static uint32_t top_node(struct flame_builder *builder, const struct flame_side *side,
                         const struct profile_cell *cell)
{
    if (side->row_of)
        return 0;
    const struct selection *selection = side->selection;
    const struct profile_context *context = &selection->contexts.at[cell->context];
    uint32_t node = group_node(builder, 0, selection->processes.at[context->process].name);
    if (selection->events.at[context->event].is.flags & EVENT_STACKS)
        return node;
    return group_node(builder, node,
                      selection->images.at[selection_leaf(selection, cell->stack)->image].name);
}

static uint32_t frame_flags(const struct selection *selection, uint32_t stack)
{
    if (!(selection->query.mode & MODE_ALL_FRAMES))
        return 0;
    const struct profile_frame *frame = selection_leaf(selection, stack);
    uint32_t flags = frame->foreign ? FRAME_FOREIGN : 0,
             parent = selection->stacks.at[stack].parent;
    if (selection->images.at[frame->image].is.kind == IMAGE_TRUNCATED)
        flags |= FRAME_TRUNCATED;
    /* All the levels of inlining at one address share its offset. */
    if (selection->functions.at[frame->function].inlined &&
        (parent == NO_ID || selection_leaf(selection, parent)->offset != frame->offset))
        flags |= FRAME_HOSTLESS;
    return flags;
}

/* The node of the stack's leaf, when its outermost frame hangs under `top`. */
static uint32_t place_stack(struct flame_side *side, uint32_t top, uint32_t stack)
{
    const struct selection *selection = side->selection;
    uint32_t node = NO_ID;
    while (stack != NO_ID && (node = dense_map_get(&side->node_of, stack, top)) == NO_ID) {
        vec_push(&side->path, stack);
        stack = side->leaves_only ? NO_ID : selection->stacks.at[stack].parent;
    }
    node = node == NO_ID ? top : node;
    while (side->path.len) {
        stack = side->path.at[--side->path.len];
        uint32_t symbol = frame_symbol(side, selection_leaf(selection, stack));
        node = calltree_child(&side->builder->flame->tree, node,
                              symbol | frame_flags(selection, stack) << FRAME_FLAG_SHIFT);
        dense_map_intern(&side->node_of, stack, top, node);
    }
    return node;
}

static uint32_t *no_ids(size_t count)
{
    return memset(must_calloc(count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}

/* Returns the node of each cell. */
static uint32_t *add_side(struct flame_side *side)
{
    const struct selection *selection = side->selection;
    side->symbol_of = no_ids(selection->functions.len);
    uint32_t *node_of = no_ids(selection->cells.len);
    vec_each (cell, &selection->cells) {
        if (!side->row_of || selection->contexts.at[cell->context].event == side->event)
            node_of[cell - selection->cells.at] =
                place_stack(side, top_node(side->builder, side, cell), cell->stack);
    }
    dense_map_free(&side->node_of);
    vec_free(&side->path);
    return node_of;
}

static int by_name(const void *left, const void *right, void *flame)
{
    const struct flame_symbol *symbols = ((const struct flame *)flame)->symbols.at;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return strcmp(symbols[a].names[0], symbols[b].names[0]) ?: COMPARE(a, b);
}

void flame_link(struct flame *flame)
{
    size_t count = flame->symbols.len;
    AUTO_FREE uint32_t *order = no_ids(count), *rank = no_ids(count);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, by_name, flame);
    for (uint32_t i = 0; i < count; i++)
        rank[order[i]] = i;
    calltree_link(&flame->tree, rank);
}

static const char *name_form(const struct flame_symbol *symbol, const struct selection *selection,
                             struct short_names *names)
{
    if (symbol->kind == FLAME_GROUP)
        return symbol->whole_name;
    return symbol->function == NO_ID ? short_name(names, symbol->whole_name, 0, 0)
                                     : selection_short_name(selection, names, symbol->function);
}

static void shorten_names(struct flame *flame, const struct report *report)
{
    static const size_t widths[NAME_FORMS] = {SHORT_NAME_WIDTH, 44, 27, 0};
    for (size_t form = 0; form < NAME_FORMS; form++) {
        flame->names[form].width = widths[form];
        vec_each (symbol, &flame->symbols)
            symbol->names[form] = !form && report->print->whole_names
                                      ? symbol->whole_name
                                      : name_form(symbol, report->selection, &flame->names[form]);
    }
}

void flame_build(struct flame *flame, const struct report *report, size_t amounts)
{
    *flame = (struct flame){.tree.events = amounts};
    struct flame_builder builder = {flame};
    add_symbol(flame, (struct flame_symbol){"all", "", FLAME_GROUP, NO_ID});
    calltree_root(&flame->tree, 0);

    const struct diff *diff = report->diff;
    struct flame_side side = {report->selection, &builder};
    if (diff) {
        vec_each (row, &diff->rows) {
            struct flame_symbol symbol = {row->symbol, row->image, FLAME_OWN, NO_ID};
            map_intern(&builder.by_name, name_key(&builder, symbol), add_symbol(flame, symbol));
        }
        struct flame_side old = {report->old, &builder, diff->row_of_old, diff->old_event,
                                 !diff->stacks};
        flame->node_of_old = add_side(&old);
        free(old.symbol_of);
        side.row_of = diff->row_of_new;
        side.event = diff->new_event;
        side.leaves_only = !diff->stacks;
    }
    flame->node_of = add_side(&side);
    flame->symbol_of = side.symbol_of;
    shorten_names(flame, report);
    map_free(&builder.by_name);
    interner_free(&builder.names);
}

void flame_free(struct flame *flame)
{
    vec_free(&flame->symbols);
    calltree_free(&flame->tree);
    free(flame->node_of);
    free(flame->node_of_old);
    free(flame->symbol_of);
    for (size_t form = 0; form < NAME_FORMS; form++)
        short_names_free(&flame->names[form]);
}
