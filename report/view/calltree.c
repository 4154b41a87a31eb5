#include "report/view/calltree.h"

#include "libsample/base/intern.h"
#include "report/model/branches.h"
#include "report/view/table.h"
#include "report/view/walk.h"

static uint32_t add_node(struct calltree *tree, uint32_t parent, uint32_t function, uint32_t group)
{
    vec_push(&tree->nodes, (struct call_node){parent, function, group, NO_ID, NO_ID});
    vec_extend(&tree->self, tree->nodes.len * tree->events);
    vec_extend(&tree->total, tree->nodes.len * tree->events);
    return (uint32_t)tree->nodes.len - 1;
}

static void add_amounts(struct amount *to, const struct amount *more, size_t events)
{
    for (size_t event = 0; event < events; event++)
        amount_add(&to[event], more[event]);
}

static int lightest_first(const void *left, const void *right, void *context)
{
    const struct calltree *tree = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return amounts_order(calltree_total(tree, b), calltree_total(tree, a), tree->events)
               ?: COMPARE(tree->nodes.at[b].function, tree->nodes.at[a].function) ?: COMPARE(b, a);
}

static void link_children(struct calltree *tree)
{
    AUTO_FREE uint32_t *order = xcalloc(tree->nodes.len + 1, sizeof *order);
    for (uint32_t id = 0; id < tree->nodes.len; id++)
        order[id] = id;
    qsort_r(order, tree->nodes.len, sizeof *order, lightest_first, tree);
    for (size_t i = 0; i < tree->nodes.len; i++) {
        struct call_node *node = &tree->nodes.at[order[i]];
        uint32_t *first = node->parent == NO_ID ? &tree->root : &tree->nodes.at[node->parent].child;
        node->sibling = *first;
        *first = order[i];
    }
}

struct builder {
    struct visitor visitor;
    struct calltree *tree;
    struct branches children; /* of a node plus one; 0 has the roots */
    uint32_t *namesakes; /* function -> the first of its name; NULL to merge recursion instead */
};

static uint32_t find_child(struct builder *builder, uint32_t parent, uint32_t function)
{
    uint32_t group = builder->visitor.group;
    uint32_t id =
        branches_intern(&builder->children, parent + 1, parent == NO_ID ? group : function,
                        (uint32_t)builder->tree->nodes.len);
    return id < builder->tree->nodes.len ? id : add_node(builder->tree, parent, function, group);
}

static uint32_t enter(struct visitor *visitor, uint32_t caller, uint32_t function)
{
    struct builder *builder = CONTAINER_OF(visitor, struct builder, visitor);
    if (caller == NO_ID)
        caller = find_child(builder, NO_ID, NO_ID);
    if (builder->namesakes)
        function = builder->namesakes[function];
    else if (builder->tree->nodes.at[caller].function == function)
        return caller;
    return find_child(builder, caller, function);
}

static void leave(struct visitor *visitor, uint32_t node, struct amount self, struct amount total)
{
    (void)total; /* merged recursion would count twice: totals are summed afterwards */
    struct calltree *tree = CONTAINER_OF(visitor, struct builder, visitor)->tree;
    amount_add(&tree->self.at[node * tree->events + visitor->event], self);
}

static uint32_t *find_namesakes(const struct profile *profile)
{
    uint32_t *namesakes = xcalloc(profile->functions.len + 1, sizeof *namesakes);
    AUTO(interner_free) struct interner names = {0};
    AUTO(map_free) struct map firsts = {0};
    for (uint32_t id = 0; id < profile->functions.len; id++)
        namesakes[id] =
            map_intern(&firsts, intern_string(&names, profile->functions.at[id].name), id);
    return namesakes;
}

void calltree_build(struct calltree *tree, const struct profile *profile,
                    const struct groups *groups, enum calltree_merge merge)
{
    *tree = (struct calltree){.events = profile->events.len, .root = NO_ID};
    AUTO_FREE uint32_t *namesakes = merge == MERGE_NAMESAKES ? find_namesakes(profile) : NULL;
    struct builder builder = {{enter, leave}, tree, .namesakes = namesakes};
    walk_stacks(profile, groups, &builder.visitor);
    branches_free(&builder.children);

    for (uint32_t id = (uint32_t)tree->nodes.len; id-- > 0;) {
        add_amounts(calltree_total(tree, id), calltree_self(tree, id), tree->events);
        uint32_t parent = tree->nodes.at[id].parent;
        if (parent != NO_ID)
            add_amounts(calltree_total(tree, parent), calltree_total(tree, id), tree->events);
    }
    link_children(tree);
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
    VEC(uint32_t) latest;     /* function -> its latest inverted node plus one */
};

static void place(struct inversion *inversion, uint32_t climber, uint32_t node)
{
    while (inversion->waiting.len <= node)
        vec_push(&inversion->waiting, NO_ID);
    inversion->climbers[climber].next = inversion->waiting.at[node];
    inversion->waiting.at[node] = climber;
    add_amounts(calltree_total(inversion->inverted, node), calltree_self(inversion->tree, climber),
                inversion->tree->events);
}

static void climb(struct inversion *inversion, uint32_t climber, uint32_t from)
{
    struct calltree *inverted = inversion->inverted;
    const struct call_node *passed = &inversion->tree->nodes.at[inversion->climbers[climber].at];
    if (passed->function == NO_ID)
        return;
    inversion->climbers[climber].at = passed->parent;
    vec_extend(&inversion->latest, (size_t)passed->function + 1);
    uint32_t *latest = &inversion->latest.at[passed->function];
    if (!*latest || inverted->nodes.at[*latest - 1].parent != from)
        *latest = add_node(inverted, from, passed->function, passed->group) + 1;
    place(inversion, climber, *latest - 1);
    if (inverted->nodes.at[from].parent == NO_ID)
        add_amounts(calltree_self(inverted, *latest - 1), calltree_self(inversion->tree, climber),
                    inverted->events);
}

static bool reaches(const struct amount *amounts, const uint64_t *least, size_t events)
{
    for (size_t event = 0; event < events; event++)
        if (amounts[event].samples && (!least || amounts[event].weight >= least[event]))
            return true;
    return false;
}

void calltree_invert(struct calltree *inverted, const struct calltree *tree, const uint64_t *least)
{
    *inverted = (struct calltree){.events = tree->events, .root = NO_ID};
    AUTO_FREE struct climber *climbers = xcalloc(tree->nodes.len + 1, sizeof *climbers);
    struct inversion inversion = {tree, inverted, climbers};
    AUTO(map_free) struct map roots = {0};
    for (uint32_t id = 0; id < tree->nodes.len; id++) {
        if (!reaches(calltree_self(tree, id), NULL, tree->events))
            continue;
        uint32_t group = tree->nodes.at[id].group;
        uint32_t root = map_intern(&roots, group, (uint32_t)inverted->nodes.len);
        if (root == inverted->nodes.len)
            add_node(inverted, NO_ID, NO_ID, group);
        climbers[id].at = id;
        place(&inversion, id, root);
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
    link_children(inverted);
}

void calltree_free(struct calltree *tree)
{
    vec_free(&tree->nodes);
    vec_free(&tree->self);
    vec_free(&tree->total);
}
