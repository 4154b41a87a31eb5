#include "report/out/page/flame.h"

#include "report/symbols/mine.h"
#include "report/view/annotate/listing.h"

struct flame_builder {
    struct stack_placer placer; /* of the profile that is being added */
    struct flame *flame;
    const uint32_t *row_of; /* that profile's, in a diff */
    struct interner names;
    struct map by_name; /* (name, whether it is a group) to symbol */
    uint16_t *owners;   /* see find_owners */
    uint8_t *hidden;    /* for each function: enum hiding */
};

enum flame_kind function_kind(const struct selection *selection, uint32_t id)
{
    const struct profile_function *function = &selection->functions.at[id];
    uint32_t image = selection->images.at[function->image].is.kind;
    if (image == IMAGE_KERNEL || image == IMAGE_MODULE)
        return FLAME_KERNEL;
    if (image == IMAGE_UNMAPPED || image == IMAGE_TRUNCATED || image == IMAGE_DAMAGED)
        return FLAME_UNKNOWN;
    return function->inlined ? FLAME_INLINED : image == IMAGE_JIT ? FLAME_JIT : FLAME_OWN;
}

static enum flame_kind frame_kind(const struct selection *selection,
                                  const struct profile_frame *frame)
{
    enum flame_kind kind = function_kind(selection, frame->function);
    if (frame->wait)
        return FLAME_WAIT + frame->wait - 1;
    return frame->foreign && kind < FLAME_LIBRARY ? FLAME_LIBRARY : kind;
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
static uint32_t new_symbol(struct flame_builder *builder, const struct profile_frame *frame)
{
    const struct selection *selection = builder->placer.selection;
    uint32_t id = frame->function;
    const struct profile_function *function = &selection->functions.at[id];
    struct flame_symbol symbol = {function->label, selection->images.at[function->image].is.path,
                                  frame_kind(selection, frame), builder->row_of ? NO_ID : id,
                                  function->inlined};
    if (!builder->row_of)
        return add_symbol(builder->flame, symbol);
    return builder->row_of[id] == NO_ID ? symbol_by_name(builder, symbol) : builder->row_of[id] + 1;
}

/* For each stack, whose frames --mine shows: the user's, or else its outermost package's, or else
 * [runtime]. It shows the leaf for OWNER_SYSTEM. */
static uint16_t *find_owners(const struct selection *selection)
{
    uint16_t *owners = must_calloc(selection->stacks.len + 1, sizeof *owners);
    for (uint32_t id = 0; id < selection->stacks.len; id++) {
        const struct profile_frame *frame = selection_leaf(selection, id);
        uint32_t parent = selection->stacks.at[id].parent;
        owners[id] = parent == NO_ID ? OWNER_SYSTEM : owners[parent];
        if (frame_is_own(selection->profile, frame))
            owners[id] = OWNER_USER;
        else if (owners[id] != OWNER_USER && owners[id] < OWNER_PACKAGE && frame->package)
            owners[id] = frame->package;
        else if (owners[id] == OWNER_SYSTEM && frame->of_runtime && selection_has_stacks(selection))
            owners[id] = OWNER_RUNTIME;
    }
    return owners;
}

static uint32_t label_of(struct stack_placer *placer, uint32_t stack)
{
    struct flame_builder *builder = CONTAINER_OF(placer, struct flame_builder, placer);
    const struct selection *selection = placer->selection;
    const struct profile_frame *frame = selection_leaf(selection, stack);
    uint32_t *symbol = &builder->flame->symbol_of[frame->function];
    if (*symbol == NO_ID)
        *symbol = new_symbol(builder, frame);
    if (!(selection->query.mode & MODE_ALL_FRAMES))
        return *symbol;
    uint32_t flags = frame->foreign ? FRAME_FOREIGN : 0;
    uint8_t hidden = builder->hidden[frame->function];
    flags |= hidden & HIDDEN_ALLOCATOR ? FRAME_ALLOCATOR : hidden ? FRAME_UNNAMED : 0;
    uint16_t owner = builder->owners[stack];
    flags |= owner == OWNER_RUNTIME ? FRAME_IN_RUNTIME : 0;
    if (owner >= OWNER_PACKAGE && (frame->package == owner || !frame->foreign))
        flags |= FRAME_OF_TOOL;
    if (selection->images.at[frame->image].is.kind == IMAGE_TRUNCATED)
        flags |= FRAME_TRUNCATED;
    if (selection->functions.at[frame->function].inlined && !ends_in_inner_level(selection, stack))
        flags |= FRAME_HOSTLESS;
    return *symbol | flags << FRAME_FLAG_SHIFT;
}

static uint32_t group_node(struct flame_builder *builder, uint32_t parent, const char *name)
{
    uint32_t symbol = symbol_by_name(builder, (struct flame_symbol){name, "", FLAME_GROUP, NO_ID});
    return calltree_child(&builder->flame->tree, parent, symbol);
}

/* Stacks hang under their process, and flat samples under their image too. In a diff they do not:
 * the two programs may well have different names. */
static uint32_t place_cell(struct flame_builder *builder, const struct diff *diff,
                           const struct profile_cell *cell)
{
    struct calltree *tree = &builder->flame->tree;
    const struct selection *selection = builder->placer.selection;
    const struct profile_context *context = &selection->contexts.at[cell->context];
    if (diff && !diff->stacks)
        return calltree_child(tree, 0, label_of(&builder->placer, cell->stack));
    uint32_t top =
        diff ? 0 : group_node(builder, 0, selection->processes.at[context->process].name);
    if (!diff && !(selection->events.at[context->event].is.flags & EVENT_STACKS))
        top = group_node(builder, top,
                         selection->images.at[selection_leaf(selection, cell->stack)->image].name);
    return calltree_place(tree, &builder->placer, top, cell->stack);
}

/* Returns the node of each cell. */
static uint32_t *add_side(struct flame_builder *builder, const struct report *report, bool old)
{
    const struct diff *diff = report->diff;
    const struct selection *selection = old ? report->old : report->selection;
    builder->placer = (struct stack_placer){selection, label_of};
    builder->row_of = !diff ? NULL : old ? diff->row_of_old : diff->row_of_new;
    free(builder->flame->symbol_of);
    builder->flame->symbol_of = no_ids(selection->functions.len);
    builder->owners = find_owners(selection);
    builder->hidden = must_calloc(selection->functions.len + 1, 1);
    if (selection->query.mode & MODE_ALL_SITES && selection->memory.runs.len)
        allocators_hide(selection, builder->hidden);
    uint32_t *node_of = no_ids(selection->cells.len);
    vec_each (cell, &selection->cells) {
        uint32_t event = cell_event(selection, cell);
        if (!diff || event == (old ? diff->old_event : diff->new_event))
            node_of[cell - selection->cells.at] = place_cell(builder, diff, cell);
    }
    stack_placer_free(&builder->placer);
    free(builder->owners);
    free(builder->hidden);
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
    AUTO_FREE uint32_t *order = sorted_ids(count, by_name, flame), *rank = no_ids(count);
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
    struct flame_builder builder = {.flame = flame};
    add_symbol(flame, (struct flame_symbol){"all", "", FLAME_GROUP, NO_ID});
    calltree_root(&flame->tree, 0);
    if (report->diff) {
        vec_each (row, &report->diff->rows) {
            struct flame_symbol symbol = {row->symbol, row->image, FLAME_OWN, NO_ID};
            map_intern(&builder.by_name, name_key(&builder, symbol), add_symbol(flame, symbol));
        }
        flame->node_of_old = add_side(&builder, report, true);
    }
    flame->node_of = add_side(&builder, report, false);
    const struct profile *profile = report->selection->profile;
    if (report->selection->query.mode & MODE_ALL_FRAMES && profile->runtime_frame != NO_ID) {
        const struct profile_frame *runtime = &profile->frames.at[profile->runtime_frame];
        flame->symbol_of[runtime->function] = new_symbol(&builder, runtime);
    }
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
