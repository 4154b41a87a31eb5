/* --callgraph as text. */
#include "report/out/report.h"

#include "report/out/text/columns.h"
#include "report/view/callgraph.h"

enum {
    RULE_WIDTH = 79
};

static void print_rule(FILE *out)
{
    for (int i = 0; i < RULE_WIDTH; i++)
        putc('-', out);
    putc('\n', out);
}

/* Its percentages are of the block's total. */
static void print_arc(const struct columns *columns, const struct callgraph *graph,
                      const struct graph_entry *block, struct arc arc)
{
    const struct report *report = columns->report;
    struct row row = callgraph_row(graph, columns->selection, arc.entry);
    fputs("  ", columns->out);
    print_address(columns, &row);
    for (size_t event = 0; event < columns->selection->events.len; event++) {
        struct amount whole = report->view->global_percent
                                  ? table_whole(columns->selection, report->view, event)
                                  : block->total[event];
        print_count(columns, event, arc.amount[event]);
        print_plain_percent(columns->out, amount_percent(arc.amount[event], whole), "  ");
        print_blanks(columns->out, columns->count + PERCENT_WIDTH);
    }
    print_origin(columns, &row);
    print_symbol(columns, &row);
    fputs(arc.amount == block->self ? " [self]\n" : "\n", columns->out);
}

static void print_block(const struct columns *columns, const struct callgraph *graph,
                        const struct row *row)
{
    const struct graph_entry *entry = &graph->entries.at[row->parent];
    for (size_t i = entry->callers.len; i-- > 0;)
        print_arc(columns, graph, entry, entry->callers.at[i]);

    print_address(columns, row);
    print_pairs(columns, entry->self, entry->total);
    print_origin(columns, row);
    print_style(columns, "1");
    print_symbol(columns, row);
    print_style(columns, "0");
    putc('\n', columns->out);

    size_t i = 0;
    for (; i < entry->callees.len && amounts_order(entry->callees.at[i].amount, entry->self,
                                                   columns->selection->events.len) < 0;
         i++)
        print_arc(columns, graph, entry, entry->callees.at[i]);
    print_arc(columns, graph, entry, (struct arc){row->parent, entry->self});
    for (; i < entry->callees.len; i++)
        print_arc(columns, graph, entry, entry->callees.at[i]);
    print_rule(columns->out);
}

void text_callgraph(const struct report *report)
{
    FILE *out = report->out;
    const struct selection *selection = report->selection;

    AUTO(callgraph_free) struct callgraph graph;
    callgraph_build(&graph, selection);
    struct columns columns = columns_new(report, &graph.groups);
    row_vec rows = {0};
    for (uint32_t id = 0; id < graph.entries.len; id++)
        vec_push(&rows, callgraph_row(&graph, selection, id));
    vec_each (row, &rows)
        columns_measure(&columns, row);
    columns.application = 0;
    columns_finish(&columns, 2 * (int)selection->events.len * (columns.count + PERCENT_WIDTH) +
                                 (int)strlen("   [self]"));

    rows.len = 0;
    callgraph_rows(&graph, selection, report->view, &rows);
    print_pair_titles(&columns, columns_count_title(&columns), "total");
    print_rule(out);
    vec_each (row, &rows)
        print_block(&columns, &graph, row);
    vec_free(&rows);
}
