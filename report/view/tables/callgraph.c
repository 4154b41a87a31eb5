/* --callgraph: a block for each function, with its callers and callees. */
#include "report/view/callgraph.h"

#include "report/view/tables/columns.h"

/* For people, its percentages are of the block's total. */
static void put_arc(struct table *table, const struct callgraph *graph, const struct row *block,
                    const char *list, struct arc arc)
{
    const struct graph_entry *entry = block->item;
    struct row row = *block;
    row_set_function(&row, table->selection, graph->entries.at[arc.entry].function);
    table_add_row(table, ROW_PART, &row)->text = list;
    struct table_cell *name = put_function(table, &row);
    if (arc.amount == entry->self)
        name->after = table_printf(table, "%s [self]", name->after ?: "");
    if (table->audience == FOR_PEOPLE)
        put_group(table, row.group);
    put_amounts(table, &(struct row_amounts){arc.amount, .whole = entry->total, .quiet = true});
}

static void put_entry(struct table *table, const struct row *row)
{
    table_add_row(table, ROW_MAIN, row);
    put_function(table, row)->tone = TONE_STRONG;
    put_group(table, row->group);
    put_amounts(table,
                &(struct row_amounts){row->amounts, row->amounts + table->selection->events.len});
    put_idle(table, row);
}

/* As in opreport, the heaviest calls are nearest to the function, and its own samples are one. */
static void put_block(struct table *table, const struct callgraph *graph, const struct row *row)
{
    const struct graph_entry *entry = row->item;
    for (size_t i = entry->callers.len; i-- > 0;)
        put_arc(table, graph, row, "callers", entry->callers.at[i]);
    put_entry(table, row);
    size_t i = 0;
    for (; i < entry->callees.len && amounts_order(entry->callees.at[i].amount, entry->self,
                                                   table->selection->events.len) < 0;
         i++)
        put_arc(table, graph, row, "callees", entry->callees.at[i]);
    if (entry->self)
        put_arc(table, graph, row, NULL,
                (struct arc){(uint32_t)(entry - graph->entries.at), entry->self});
    for (; i < entry->callees.len; i++)
        put_arc(table, graph, row, "callees", entry->callees.at[i]);
    table_add_row(table, ROW_RULE, NULL);
}

static void put_lists(struct table *table, const struct callgraph *graph, const struct row *row)
{
    const struct graph_entry *entry = row->item;
    put_entry(table, row);
    if (table->audience == FOR_CSV)
        return;
    table_put(table, "callers", NULL, COLUMN_PARTS);
    table_put(table, "callees", NULL, COLUMN_PARTS);
    vec_each (arc, &entry->callers)
        put_arc(table, graph, row, "callers", *arc);
    vec_each (arc, &entry->callees)
        put_arc(table, graph, row, "callees", *arc);
}

void view_callgraph(struct table *table)
{
    const struct selection *selection = table->selection;
    AUTO(callgraph_free) struct callgraph graph;
    callgraph_build(&graph, selection, selection_split(selection));
    table_begin(table, graph.groups.by, ORDER_AMOUNTS, sizeof(struct graph_entry));
    vec_each (entry, &graph.entries) {
        if (!query_lists(&selection->query, &selection->functions.at[entry->function]) ||
            !table_reaches(selection, table->view, entry->total, table->view->threshold))
            continue;
        struct row *row = table_offer(table, entry->group, NO_ID);
        row_set_function(row, selection, entry->function);
        row->item = entry;
        row->amounts = entry->self;
    }
    table->flush_left = true;
    table_arrange(table);
    if (table->audience == FOR_PEOPLE)
        table_add_row(table, ROW_RULE, NULL);
    vec_each (row, &table->offered)
        (table->audience == FOR_PEOPLE ? put_block : put_lists)(table, &graph, row);
}
