#include "report/view/outline.h"

#include "report/view/calltree.h"

#define DEFAULT_THRESHOLD 0.5

/* A node whose children are being listed. */
struct level {
    uint32_t node, row;
    uint32_t next_child;
};

struct builder {
    struct outline *outline;
    const struct profile *profile;
    const struct request *request;
    struct calltree tree;
    VEC(struct level) path;
};

static bool is_shown(const struct builder *builder, uint32_t node)
{
    return table_reaches(builder->profile, builder->request, calltree_total(&builder->tree, node),
                         builder->outline->threshold);
}

/* Returns its amounts, which are zeros. */
static struct amount *add_row(struct builder *builder, uint32_t function)
{
    const struct profile *profile = builder->profile;
    struct outline *outline = builder->outline;
    const struct level *parent = vec_last(&builder->path);
    struct row row = {
        builder->tree.nodes.at[parent->node].group, NO_ID, NO_ID, function, NO_ID, parent->row};
    if (function != NO_ID)
        row.image = profile->images.at[profile->functions.at[function].image].first;
    vec_push(&outline->rows, (struct outline_row){row, (uint32_t)builder->path.len - 1});
    size_t size = 2 * profile->events.len;
    vec_extend(&outline->amounts, outline->rows.len * size);
    return outline->amounts.at + outline->amounts.len - size;
}

static void add_node(struct builder *builder, uint32_t node)
{
    const struct calltree *tree = &builder->tree;
    struct amount *amounts = add_row(builder, tree->nodes.at[node].function);
    memcpy(amounts, calltree_self(tree, node), tree->events * sizeof *amounts);
    memcpy(amounts + tree->events, calltree_total(tree, node), tree->events * sizeof *amounts);
    vec_push(&builder->path, (struct level){node, (uint32_t)builder->outline->rows.len - 1,
                                            tree->nodes.at[node].child});
}

static void add_pruned(struct builder *builder, uint32_t parent)
{
    const struct calltree *tree = &builder->tree;
    struct amount *amounts = NULL;
    for (uint32_t node = tree->nodes.at[parent].child; node != NO_ID;
         node = tree->nodes.at[node].sibling) {
        if (is_shown(builder, node))
            continue;
        if (!amounts)
            amounts = add_row(builder, NO_ID);
        vec_last(&builder->outline->rows)->pruned++;
        const struct amount *total = calltree_total(tree, node);
        const struct amount *self = builder->request->invert ? calltree_self(tree, node) : total;
        for (size_t event = 0; event < tree->events; event++) {
            amount_add(&amounts[event], self[event]);
            amount_add(&amounts[tree->events + event], total[event]);
        }
    }
}

static void add_group(struct builder *builder, uint32_t root)
{
    vec_push(&builder->path, (struct level){root, NO_ID, builder->tree.nodes.at[root].child});
    while (builder->path.len) {
        struct level *level = vec_last(&builder->path);
        uint32_t child = level->next_child;
        if (child == NO_ID) {
            add_pruned(builder, level->node);
            builder->path.len--;
            continue;
        }
        level->next_child = builder->tree.nodes.at[child].sibling;
        if (is_shown(builder, child))
            add_node(builder, child);
    }
}

static void invert(struct builder *builder)
{
    struct calltree upright = builder->tree;
    AUTO_FREE uint64_t *least = xcalloc(upright.events + 1, sizeof *least);
    for (size_t event = 0; event < upright.events; event++) {
        double whole = (double)table_whole(builder->profile, builder->request, event).weight;
        /* A little low, so that no node is shown and yet lacks its callers. */
        least[event] = (uint64_t)(whole * builder->outline->threshold / 100.001);
    }
    calltree_invert(&builder->tree, &upright, least);
    calltree_free(&upright);
}

void outline_build(struct outline *outline, const struct profile *profile,
                   const struct request *request)
{
    *outline = (struct outline){.threshold = request->threshold < 0 ? DEFAULT_THRESHOLD
                                                                    : request->threshold};
    groups_build(&outline->groups, profile, profile->by);
    struct builder builder = {outline, profile, request};
    calltree_build(&builder.tree, profile, &outline->groups, MERGE_RECURSION);
    if (request->invert)
        invert(&builder);
    for (uint32_t root = builder.tree.root; root != NO_ID;
         root = builder.tree.nodes.at[root].sibling)
        add_group(&builder, root);
    for (size_t i = 0; i < outline->rows.len; i++)
        outline->rows.at[i].row.amounts = &outline->amounts.at[i * 2 * profile->events.len];
    calltree_free(&builder.tree);
    vec_free(&builder.path);
}

void outline_free(struct outline *outline)
{
    groups_free(&outline->groups);
    vec_free(&outline->rows);
    vec_free(&outline->amounts);
}
