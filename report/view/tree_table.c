#include "report/view/tree_table.h"

#include "report/view/calltree.h"

#define DEFAULT_THRESHOLD 0.5

/* A node whose children are being listed. */
struct tree_level {
    uint32_t node, row;
    uint32_t next_child;
};

struct tree_table_builder {
    struct tree_table *table;
    const struct selection *selection;
    const struct view_options *options;
    struct calltree tree;
    VEC(struct tree_level) path;
};

static bool is_shown(const struct tree_table_builder *builder, uint32_t node)
{
    return table_reaches(builder->selection, builder->options, calltree_total(&builder->tree, node),
                         builder->table->threshold);
}

/* Returns its amounts, which are zeros. */
static struct amount *add_row(struct tree_table_builder *builder, uint32_t function)
{
    const struct selection *selection = builder->selection;
    struct tree_table *table = builder->table;
    const struct tree_level *parent = vec_last(&builder->path);
    struct row row = {
        builder->tree.nodes.at[parent->node].group, NO_ID, NO_ID, function, NO_ID, parent->row};
    if (function != NO_ID)
        row.image = selection->images.at[selection->functions.at[function].image].first;
    vec_push(&table->rows, (struct tree_row){row, (uint32_t)builder->path.len - 1});
    size_t size = 2 * selection->events.len;
    vec_extend(&table->amounts, table->rows.len * size);
    return table->amounts.at + table->amounts.len - size;
}

static void add_node(struct tree_table_builder *builder, uint32_t node)
{
    const struct calltree *tree = &builder->tree;
    struct amount *amounts = add_row(builder, tree->nodes.at[node].label);
    memcpy(amounts, calltree_self(tree, node), tree->events * sizeof *amounts);
    memcpy(amounts + tree->events, calltree_total(tree, node), tree->events * sizeof *amounts);
    vec_push(&builder->path, (struct tree_level){node, (uint32_t)builder->table->rows.len - 1,
                                                 tree->nodes.at[node].child});
}

static void add_pruned(struct tree_table_builder *builder, uint32_t parent)
{
    const struct calltree *tree = &builder->tree;
    struct amount *amounts = NULL;
    for (uint32_t node = tree->nodes.at[parent].child; node != NO_ID;
         node = tree->nodes.at[node].sibling) {
        if (is_shown(builder, node))
            continue;
        if (!amounts)
            amounts = add_row(builder, NO_ID);
        vec_last(&builder->table->rows)->pruned++;
        const struct amount *total = calltree_total(tree, node);
        const struct amount *self = builder->options->invert ? calltree_self(tree, node) : total;
        for (size_t event = 0; event < tree->events; event++) {
            amount_add(&amounts[event], self[event]);
            amount_add(&amounts[tree->events + event], total[event]);
        }
    }
}

static void add_group(struct tree_table_builder *builder, uint32_t root)
{
    vec_push(&builder->path, (struct tree_level){root, NO_ID, builder->tree.nodes.at[root].child});
    while (builder->path.len) {
        struct tree_level *level = vec_last(&builder->path);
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

static void invert(struct tree_table_builder *builder)
{
    size_t events = builder->tree.events;
    AUTO_FREE uint64_t *least = must_calloc(events + 1, sizeof *least);
    for (size_t event = 0; event < events; event++) {
        double whole = (double)table_whole(builder->selection, builder->options, event).weight;
        /* A little low, so that no node is shown and yet lacks its callers. */
        least[event] = (uint64_t)(whole * builder->table->threshold / 100.001);
    }
    calltree_invert(&builder->tree, least);
}

void tree_table_build(struct tree_table *table, const struct selection *selection,
                      const struct view_options *options)
{
    *table = (struct tree_table){.threshold = options->threshold < 0 ? DEFAULT_THRESHOLD
                                                                     : options->threshold};
    bool any_idle = false;
    double busy = 0;
    vec_each (cell, &selection->cells) {
        const struct profile_context *context = &selection->contexts.at[cell->context];
        any_idle |= context->idle;
        busy += !context->idle && context->event == selection->main_event
                    ? (double)cell->amount.weight
                    : 0;
    }
    groups_build(&table->groups, selection, selection->by || !any_idle ? selection->by : BY_IDLE);
    /* However many threads idle, what the others do must not be pruned. */
    if (any_idle && options->threshold < 0)
        table->threshold *= busy / (double)selection->events.at[selection->main_event].total.weight;
    struct tree_table_builder builder = {table, selection, options};
    calltree_build(&builder.tree, &(struct stack_placer){selection, .merge_recursion = true},
                   &table->groups);
    if (options->invert)
        invert(&builder);
    calltree_link(&builder.tree, NULL);
    for (int idle = 0; idle <= 1; idle++)
        for (uint32_t root = builder.tree.root; root != NO_ID;
             root = builder.tree.nodes.at[root].sibling)
            if (table->groups.all.at[builder.tree.nodes.at[root].group].idle == idle)
                add_group(&builder, root);
    for (size_t i = 0; i < table->rows.len; i++)
        table->rows.at[i].row.amounts = &table->amounts.at[i * 2 * selection->events.len];
    calltree_free(&builder.tree);
    vec_free(&builder.path);
}

void tree_table_free(struct tree_table *table)
{
    groups_free(&table->groups);
    vec_free(&table->rows);
    vec_free(&table->amounts);
}
