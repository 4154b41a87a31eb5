/* --callgraph and --tree as text. */
#include "report/out/out.h"

#include "libsample/base/text.h"
#include "report/out/columns.h"
#include "report/view/callgraph.h"
#include "report/view/outline.h"

enum {
    RULE_WIDTH = 79,
    USUAL_WIDTH = 120, /* for a tree that does not go to a terminal */
    LEAST_NAME_WIDTH = 24
};

static void print_titles(const struct columns *columns, const char *first, const char *second,
                         const char *second_percent)
{
    if (columns->request->no_header)
        return;
    print_style(columns, "1");
    print_event_titles(columns, columns->address, 2 * (columns->count + PERCENT_WIDTH));
    if (columns->address)
        print_cell(columns->out, "vma", columns->address);
    for (size_t event = 0; event < columns->profile->events.len; event++) {
        print_cell(columns->out, first, columns->count);
        print_cell(columns->out, "%", PERCENT_WIDTH);
        print_cell(columns->out, second, columns->count);
        print_cell(columns->out, second_percent, PERCENT_WIDTH);
    }
    print_origin_titles(columns);
}

static void print_pairs(const struct columns *columns, const struct amount *first,
                        const struct amount *second)
{
    for (size_t event = 0; event < columns->profile->events.len; event++) {
        struct amount whole = table_whole(columns->profile, columns->request, event);
        print_count(columns, first[event]);
        print_percent(columns, amount_percent(first[event], whole), "  ");
        print_count(columns, second[event]);
        print_percent(columns, amount_percent(second[event], whole), "  ");
    }
}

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
    const struct request *request = columns->request;
    struct row row = callgraph_row(graph, columns->profile, arc.entry);
    fputs("  ", columns->out);
    print_address(columns, &row);
    for (size_t event = 0; event < columns->profile->events.len; event++) {
        struct amount whole = request->global_percent
                                  ? table_whole(columns->profile, request, event)
                                  : block->total[event];
        print_count(columns, arc.amount[event]);
        print_percent(columns, amount_percent(arc.amount[event], whole), "  ");
        fprintf(columns->out, "%*s", columns->count + PERCENT_WIDTH, "");
    }
    print_origin(columns, &row);
    print_symbol(columns, &row, 0);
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
    print_symbol(columns, row, 0);
    print_style(columns, "0");
    putc('\n', columns->out);

    size_t i = 0;
    for (; i < entry->callees.len && amounts_order(entry->callees.at[i].amount, entry->self,
                                                   columns->profile->events.len) < 0;
         i++)
        print_arc(columns, graph, entry, entry->callees.at[i]);
    print_arc(columns, graph, entry, (struct arc){row->parent, entry->self});
    for (; i < entry->callees.len; i++)
        print_arc(columns, graph, entry, entry->callees.at[i]);
    print_rule(columns->out);
}

void text_callgraph(FILE *out, const struct profile *profile, const struct request *request)
{
    AUTO(callgraph_free) struct callgraph graph;
    callgraph_build(&graph, profile);
    struct columns columns = columns_new(out, profile, request, &graph.groups);
    row_vec rows = {0};
    for (uint32_t id = 0; id < graph.entries.len; id++)
        vec_push(&rows, callgraph_row(&graph, profile, id));
    vec_each (row, &rows)
        columns_measure(&columns, row);
    columns_settle(&columns);

    rows.len = 0;
    callgraph_rows(&graph, profile, request, &rows);
    print_titles(&columns, columns_count_title(&columns), "total", "total %");
    print_rule(out);
    vec_each (row, &rows)
        print_block(&columns, &graph, row);
    vec_free(&rows);
}

/* Indenting stops short of half the room: from there it starts again, and shows the depth. */
static int print_indent(FILE *out, uint32_t depth, int room)
{
    uint32_t levels = (uint32_t)room / 4;
    int used = depth < levels ? 0 : fprintf(out, "%u> ", depth);
    return used + fprintf(out, "%*s", (int)(depth % levels * 2), "");
}

static void print_branch(const struct columns *columns, const struct outline *outline,
                         const struct outline_row *branch)
{
    FILE *out = columns->out;
    const struct row *row = &branch->row;
    size_t events = columns->profile->events.len;
    print_pairs(columns, row->amounts + events, row->amounts);
    int used = (int)events * 2 * (columns->count + PERCENT_WIDTH) + print_origin(columns, row);
    int room = (int)(columns->request->width ?: USUAL_WIDTH) - used;
    room = room > LEAST_NAME_WIDTH ? room : LEAST_NAME_WIDTH;
    room -= print_indent(out, branch->depth, room);
    if (!columns->request->width)
        room = 0;
    if (row->function == NO_ID) {
        AUTO_FREE char *note = xasprintf("[%u under %g%%]", branch->pruned, outline->threshold);
        print_style(columns, "2");
        print_clipped(out, note, room);
        print_style(columns, "0");
    } else {
        print_symbol(columns, row, room);
    }
    putc('\n', out);
}

void text_tree(FILE *out, const struct profile *profile, const struct request *request)
{
    AUTO(outline_free) struct outline outline;
    outline_build(&outline, profile, request);
    struct columns columns = columns_new(out, profile, request, &outline.groups);
    vec_each (branch, &outline.rows)
        columns_measure(&columns, &branch->row);
    /* The room goes to the indentation; only -f asks for images. */
    columns.images_differ = false;
    columns.address = 0;
    columns_settle(&columns);
    print_titles(&columns, "total", "self", "self %");
    vec_each (branch, &outline.rows) {
        if (outline.groups.by &&
            (branch == outline.rows.at || branch[-1].row.group != branch->row.group)) {
            AUTO_FREE char *label = group_label(&outline.groups.all.at[branch->row.group], profile);
            fputs("-- ", out);
            print_clipped(out, label, (int)request->width - 3);
            putc('\n', out);
        }
        print_branch(&columns, &outline, branch);
    }
}
