#include "report/view/calltree.h"

#include "report/view/rows.h"

static uint32_t add_node(struct calltree *tree, uint32_t parent, uint32_t label, uint32_t group)
{
    uint32_t depth = parent == NO_ID ? 0 : tree->nodes.at[parent].depth + 1;
    vec_push(&tree->nodes, (struct call_node){parent, label, group, depth, NO_ID, NO_ID});
    vec_extend(&tree->self, tree->nodes.len * tree->events);
    vec_extend(&tree->total, tree->nodes.len * tree->events);
    return (uint32_t)tree->nodes.len - 1;
}

uint32_t calltree_root(struct calltree *tree, uint32_t group)
{
    uint32_t id = dense_map_intern(&tree->children, 0, group, (uint32_t)tree->nodes.len);
    return id < tree->nodes.len ? id : add_node(tree, NO_ID, NO_ID, group);
}

uint32_t calltree_child(struct calltree *tree, uint32_t parent, uint32_t label)
{
    uint32_t id = dense_map_intern(&tree->children, parent + 1, label, (uint32_t)tree->nodes.len);
    return id < tree->nodes.len ? id : add_node(tree, parent, label, tree->nodes.at[parent].group);
}

uint32_t calltree_place(struct calltree *tree, struct stack_placer *placer, uint32_t top,
                        uint32_t stack)
{
    uint32_t node = NO_ID;
    for (; stack != NO_ID && (node = dense_map_get(&placer->node_of, stack, top)) == NO_ID;
         stack = placer->selection->stacks.at[stack].parent)
        vec_push(&placer->path, stack);
    node = node == NO_ID ? top : node;
    while (placer->path.len) {
        stack = placer->path.at[--placer->path.len];
        uint32_t function = selection_leaf(placer->selection, stack)->function;
        uint32_t label = placer->label ? placer->label(placer, stack) : function;
        if (!placer->merge_recursion || tree->nodes.at[node].label != label)
            node = calltree_child(tree, node, label);
        dense_map_intern(&placer->node_of, stack, top, node);
    }
    return node;
}

void stack_placer_free(struct stack_placer *placer)
{
    dense_map_free(&placer->node_of);
    vec_free(&placer->path);
}

void calltree_sum(struct calltree *tree)
{
    dense_map_free(&tree->children);
    for (uint32_t id = (uint32_t)tree->nodes.len; id-- > 0;) {
        amounts_add(calltree_total(tree, id), calltree_self(tree, id), tree->events);
        uint32_t parent = tree->nodes.at[id].parent;
        if (parent != NO_ID)
            amounts_add(calltree_total(tree, parent), calltree_total(tree, id), tree->events);
    }
}

struct sibling_order {
    const struct calltree *tree;
    const uint32_t *rank;
};

static int last_first(const void *left, const void *right, void *context)
{
    const struct sibling_order *order = context;
    const struct calltree *tree = order->tree;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct call_node *x = &tree->nodes.at[a], *y = &tree->nodes.at[b];
    if (order->rank && x->label != NO_ID && y->label != NO_ID)
        return COMPARE(order->rank[y->label], order->rank[x->label]);
    int by_weight =
        order->rank ? 0
                    : amounts_order(calltree_total(tree, b), calltree_total(tree, a), tree->events);
    return by_weight ?: COMPARE(y->label, x->label) ?: COMPARE(y->group, x->group);
}

void calltree_link(struct calltree *tree, const uint32_t *rank)
{
    AUTO_FREE uint32_t *order =
        sorted_ids(tree->nodes.len, last_first, &(struct sibling_order){tree, rank});
    tree->root = NO_ID;
    for (size_t i = 0; i < tree->nodes.len; i++) {
        struct call_node *node = &tree->nodes.at[order[i]];
        uint32_t *first = node->parent == NO_ID ? &tree->root : &tree->nodes.at[node->parent].child;
        node->sibling = *first;
        *first = order[i];
    }
}

uint32_t calltree_next(const struct calltree *tree, uint32_t node)
{
    if (tree->nodes.at[node].child != NO_ID)
        return tree->nodes.at[node].child;
    while (node != NO_ID && tree->nodes.at[node].sibling == NO_ID)
        node = tree->nodes.at[node].parent;
    return node == NO_ID ? NO_ID : tree->nodes.at[node].sibling;
}

void calltree_build(struct calltree *tree, struct stack_placer *placer, const struct groups *groups)
{
    const struct selection *selection = placer->selection;
    *tree = (struct calltree){selection->events.len};
    vec_each (cell, &selection->cells) {
        uint32_t root = calltree_root(tree, groups->of_context[cell->context]);
        uint32_t node = calltree_place(tree, placer, root, cell->stack);
        amount_add(&calltree_self(tree, node)[cell_event(selection, cell)], cell->amount);
    }
    stack_placer_free(placer);
    calltree_sum(tree);
}

/* Each node with samples of its own sends a climber up the tree, and down the inverted one. */
struct climber {
    uint32_t at;   /* the next node to climb through */
    uint32_t next; /* the next climber on the same inverted node */
};

struct inversion {
    const struct calltree *tree;
    struct calltree *inverted;
    struct climber *climbers; /* numbered as the nodes that they came from */
    VEC(uint32_t) waiting;    /* inverted node -> its first climber */
    VEC(uint32_t) latest;     /* label -> its latest inverted node plus one */
};

static void place(struct inversion *inversion, uint32_t climber, uint32_t node)
{
    while (inversion->waiting.len <= node)
        vec_push(&inversion->waiting, NO_ID);
    inversion->climbers[climber].next = inversion->waiting.at[node];
    inversion->waiting.at[node] = climber;
    amounts_add(calltree_total(inversion->inverted, node), calltree_self(inversion->tree, climber),
                inversion->tree->events);
}

static void climb(struct inversion *inversion, uint32_t climber, uint32_t from)
{
    struct calltree *inverted = inversion->inverted;
    const struct call_node *passed = &inversion->tree->nodes.at[inversion->climbers[climber].at];
    if (passed->label == NO_ID)
        return;
    inversion->climbers[climber].at = passed->parent;
    vec_extend(&inversion->latest, (size_t)passed->label + 1);
    uint32_t *latest = &inversion->latest.at[passed->label];
    if (!*latest || inverted->nodes.at[*latest - 1].parent != from)
        *latest = add_node(inverted, from, passed->label, passed->group) + 1;
    place(inversion, climber, *latest - 1);
    if (inverted->nodes.at[from].parent == NO_ID)
        amounts_add(calltree_self(inverted, *latest - 1), calltree_self(inversion->tree, climber),
                    inverted->events);
}

static bool reaches(const struct amount *amounts, const uint64_t *least, size_t events)
{
    for (size_t event = 0; event < events; event++)
        if (amounts[event].samples && (!least || amounts[event].weight >= least[event]))
            return true;
    return false;
}

void calltree_invert(struct calltree *inverted, const uint64_t *least)
{
    AUTO(calltree_free) struct calltree upright = *inverted;
    const struct calltree *tree = &upright;
    *inverted = (struct calltree){tree->events};
    AUTO_FREE struct climber *climbers = must_calloc(tree->nodes.len + 1, sizeof *climbers);
    struct inversion inversion = {tree, inverted, climbers};
    for (uint32_t id = 0; id < tree->nodes.len; id++) {
        if (!reaches(calltree_self(tree, id), NULL, tree->events))
            continue;
        climbers[id].at = id;
        place(&inversion, id, calltree_root(inverted, tree->nodes.at[id].group));
    }

    for (uint32_t node = 0; node < inversion.waiting.len; node++) {
        if (inverted->nodes.at[node].parent != NO_ID &&
            !reaches(calltree_total(inverted, node), least, tree->events))
            continue;
        for (uint32_t climber = inversion.waiting.at[node], next; climber != NO_ID;
             climber = next) {
            next = climbers[climber].next;
            climb(&inversion, climber, node);
        }
    }
    vec_free(&inversion.waiting);
    vec_free(&inversion.latest);
}

void calltree_free(struct calltree *tree)
{
    vec_free(&tree->nodes);
    vec_free(&tree->self);
    vec_free(&tree->total);
    dense_map_free(&tree->children);
}
