/* --tree: the call tree in reading order, with small subtrees pruned. */
#include "report/view/calltree.h"
#include "report/view/tables/columns.h"

#define DEFAULT_THRESHOLD 0.5

/* What a node of the tree has become. */
struct tree_place {
    bool shown;
    uint32_t row;            /* NO_ID for a root */
    uint32_t pruned, others; /* how many of its children are too small, and the row for them */
};

struct tree_builder {
    struct table *table;
    double threshold;
    struct calltree tree;
    struct tree_place *places;
};

static void invert(struct tree_builder *builder)
{
    size_t events = builder->tree.events;
    AUTO_FREE uint64_t *least = must_calloc(events + 1, sizeof *least);
    for (size_t event = 0; event < events; event++) {
        struct amount whole = table_whole(builder->table->selection, builder->table->view, event);
        /* A little low, so that no node is shown and yet lacks its callers. */
        least[event] = (uint64_t)((double)whole.weight * builder->threshold / 100.001);
    }
    calltree_invert(&builder->tree, least);
}

/* A row that sums pruned subtrees has no function, and its parent's place as its item. */
static uint32_t offer(struct tree_builder *builder, const struct call_node *node, bool pruned,
                      uint32_t section)
{
    struct table *table = builder->table;
    struct row *row = table_offer(table, node->group, builder->places[node->parent].row);
    row_set_function(row, table->selection, pruned ? NO_ID : node->label);
    row->item = &builder->places[node->parent];
    row->section = 2 * section + pruned;
    return table_row_id(table, row);
}

/* The samples of pruned subtrees count as their row's own, so that self adds up to the whole. */
static void place_node(struct tree_builder *builder, uint32_t id, uint32_t section)
{
    const struct table *table = builder->table;
    const struct calltree *tree = &builder->tree;
    const struct call_node *node = &tree->nodes.at[id];
    struct tree_place *place = &builder->places[id], *parent = &builder->places[node->parent];
    const struct amount *total = calltree_total(tree, id), *self = calltree_self(tree, id);
    place->shown = table_reaches(table->selection, table->view, total, builder->threshold);
    if (place->shown)
        place->row = offer(builder, node, false, section);
    else if (table->view->top)
        return;
    else if (!parent->pruned++)
        parent->others = offer(builder, node, true, section);
    struct amount *sums = table->offered.at[place->shown ? place->row : parent->others].amounts;
    amounts_add(sums, place->shown || table->view->invert ? self : total, tree->events);
    amounts_add(sums + tree->events, total, tree->events);
}

static void offer_all(struct tree_builder *builder)
{
    struct table *table = builder->table;
    const struct calltree *tree = &builder->tree;
    uint32_t section = 0;
    for (uint32_t id = tree->root; id != NO_ID; id = calltree_next(tree, id)) {
        uint32_t parent = tree->nodes.at[id].parent;
        section += parent == NO_ID;
        if (parent == NO_ID)
            builder->places[id] = (struct tree_place){true, NO_ID};
        else if (builder->places[parent].shown)
            place_node(builder, id, section);
    }
    vec_each (row, &table->offered) {
        const struct amount *total = row->amounts + tree->events;
        row->weight = total[table->selection->main_event].weight;
        /* What is left over below a function, and is small even together, is not worth a line. */
        row->small = table->audience == FOR_PEOPLE && row->parent != NO_ID &&
                     !table_reaches(table->selection, table->view, total, builder->threshold);
    }
}

static void put_node(const struct tree_builder *builder, const struct row *row)
{
    struct table *table = builder->table;
    const struct tree_place *parent = row->item;
    bool people = table->audience == FOR_PEOPLE, split = table->selection->by;
    if (people && split && (row == table->offered.at || row[-1].group != row->group))
        table_add_row(table, ROW_HEADING, row)->text = group_text(table, row->group, 0);
    table_add_row(table, ROW_MAIN, row);
    struct table_cell *name = put_function(table, row);
    if (people && row->function == NO_ID)
        *name = (struct table_cell){
            .text = table_printf(table, "[%u under %.2g%%]", parent->pruned, builder->threshold),
            .tone = TONE_FAINT};
    if (!people)
        put_group(table, row->group);
    /* CSV's columns never move, and `idle` came to a split tree later than to a whole one. */
    if (!split)
        put_idle(table, row);
    put_amounts(table, &(struct row_amounts){row->amounts, row->amounts + builder->tree.events});
    table_put(table, "depth", NULL, COLUMN_COUNT)->number = row->depth;
    *table_put(table, "parent", NULL, COLUMN_COUNT) = number_if(row->parent != NO_ID, row->parent);
    if (split)
        put_idle(table, row);
}

void view_tree(struct table *table)
{
    const struct selection *selection = table->selection;
    bool usual = table->view->threshold < 0 && !table->view->top;
    struct tree_builder builder = {table, usual ? DEFAULT_THRESHOLD * working_share(selection)
                                                : table_threshold(table, 0)};
    table_begin(table, selection_split(selection), ORDER_RANK, sizeof(struct tree_place));
    calltree_build(&builder.tree, &(struct stack_placer){selection, .merge_recursion = true},
                   &table->groups);
    if (table->view->invert)
        invert(&builder);
    calltree_link(&builder.tree, NULL);
    builder.places = must_calloc(builder.tree.nodes.len + 1, sizeof *builder.places);
    offer_all(&builder);

    table->is_tree = table->flush_left = true;
    table->branch = table->view->invert ? "caller" : "callee";
    table_arrange(table);
    vec_each (row, &table->offered)
        put_node(&builder, row);
    calltree_free(&builder.tree);
    free(builder.places);
}
