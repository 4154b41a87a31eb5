/* --tree as text. */
#include "report/out/report.h"

#include "report/out/text/columns.h"
#include "report/view/tree_table.h"

enum {

    NAME_ROOM = 24,  /* what the indentation leaves for a name */
    LEAST_ROOM = 40, /* for indentation and name; the self columns give way to it */
};

struct line {
    const struct tree_row *item;
    uint32_t children;
    uint32_t level; /* of indentation */
    bool chained;   /* an only child, not indented from the line above */
};

struct layout {
    VEC(struct line) lines; /* one for each row; `item` is NULL in those left out */
    int room;
    bool self;
    bool chains; /* the tree is too deep for each call to have its own indentation */
};

/* What is left over below a function, and is small even all together, is not worth a line. */
static bool is_shown(const struct columns *columns, const struct tree_table *table,
                     const struct tree_row *item)
{
    return !item->pruned || !item->depth ||
           table_reaches(columns->selection, columns->report->view,
                         item->row.amounts + columns->selection->events.len, table->threshold);
}

static void lay_out(struct layout *layout, const struct columns *columns,
                    const struct tree_table *table)
{
    int pairs = (int)columns->selection->events.len * (columns->count + PERCENT_WIDTH);
    int room = (int)(columns->report->print->width ?: PIPED_WIDTH) - pairs - columns->location -
               columns->image;
    layout->self = !columns->report->print->width || room - pairs >= LEAST_ROOM;
    room -= layout->self ? pairs : 0;
    layout->room = room > NAME_ROOM ? room : NAME_ROOM;

    vec_extend(&layout->lines, table->rows.len);
    vec_each (item, &table->rows) {
        if (!is_shown(columns, table, item))
            continue;
        layout->lines.at[item - table->rows.at].item = item;
        layout->chains |= 2 * (int)item->depth > layout->room - NAME_ROOM;
        if (item->depth)
            layout->lines.at[item->row.parent].children++;
    }
    vec_each (line, &layout->lines) {
        if (!line->item || !line->item->depth)
            continue;
        const struct line *parent = &layout->lines.at[line->item->row.parent];
        line->chained = layout->chains && parent->children == 1;
        line->level = parent->level + !line->chained;
    }
}

/* Where even so the room runs out, the level is written as a number. Returns the width. */
static int print_indent(FILE *out, const struct layout *layout, const struct line *line)
{
    int most = layout->room - NAME_ROOM, blanks = 2 * (int)line->level;
    int used = blanks <= most ? fprintf(out, "%*s", blanks, "")
                              : fprintf(out, "%*s[%u] ", most, "", line->level);
    return used + fprintf(out, "%s", line->chained ? "> " : layout->chains ? "+ " : "");
}

/* A function has one short name in the whole tree, which must fit where it is indented most. */
static void shorten_names(const struct layout *layout, const struct columns *columns)
{
    AUTO_FREE int *indents = must_calloc(columns->selection->functions.len + 1, sizeof *indents);
    int most = layout->room - NAME_ROOM;
    for (int pass = 0; pass < 2; pass++)
        vec_each (line, &layout->lines) {
            if (!line->item || line->item->row.function == NO_ID)
                continue;
            int blanks = 2 * (int)line->level, *indent = &indents[line->item->row.function];
            blanks = (blanks <= most ? blanks : most + snprintf(NULL, 0, "[%u] ", line->level)) +
                     (layout->chains ? 2 : 0);
            *indent = blanks > *indent ? blanks : *indent;
            if (pass)
                shown_symbol(columns, &line->item->row, layout->room - *indent);
        }
}

static void print_line(const struct columns *columns, const struct layout *layout,
                       const struct line *line, double threshold)
{
    const struct row *row = &line->item->row;
    print_pairs(columns, row->amounts + columns->selection->events.len,
                layout->self ? row->amounts : NULL);
    print_origin(columns, row);
    int room = layout->room - print_indent(columns->out, layout, line);
    if (!columns->report->print->width)
        room = 0;
    if (row->function == NO_ID) {
        AUTO_FREE char *note = must_asprintf("[%u under %.2g%%]", line->item->pruned, threshold);
        print_style(columns, "2");
        print_clipped(columns->out, note, room);
        print_style(columns, "0");
    } else {
        print_symbol(columns, row);
    }
    putc('\n', columns->out);
}

void text_tree(const struct report *report)
{
    FILE *out = report->out;
    const struct selection *selection = report->selection;

    AUTO(tree_table_free) struct tree_table table;
    tree_table_build(&table, selection, report->view);
    struct columns columns = columns_new(report, &table.groups);
    vec_each (item, &table.rows)
        columns_measure(&columns, &item->row);
    /* The room goes to the indentation; only -f asks for images. */
    columns.images_differ = false;
    columns.address = columns.application = columns.group = 0;
    columns_finish(&columns, (int)selection->events.len * (columns.count + PERCENT_WIDTH));
    struct layout layout = {0};
    lay_out(&layout, &columns, &table);
    shorten_names(&layout, &columns);

    if (layout.chains && !report->print->no_header)
        fprintf(out, "Tree: + starts a branch; > is the one %s shown of the line above\n",
                report->view->invert ? "caller" : "callee");
    print_pair_titles(&columns, "total", layout.self ? "self" : NULL);
    uint32_t group = NO_ID;
    vec_each (line, &layout.lines) {
        if (!line->item)
            continue;
        if (table.groups.by && line->item->row.group != group) {
            group = line->item->row.group;
            const struct group *is = &table.groups.all.at[group];
            AUTO_FREE char *label =
                table.groups.by != BY_IDLE
                    ? group_label(is, selection)
                    : must_strdup(is->idle ? "threads that hardly ran" : "threads that did work");
            fputs("-- ", out);
            print_clipped(out, label, (int)report->print->width - 3);
            putc('\n', out);
        }
        print_line(&columns, &layout, line, table.threshold);
    }
    vec_free(&layout.lines);
}
