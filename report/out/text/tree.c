/* --tree as text. */
#include "report/out/out.h"

#include "report/out/columns.h"
#include "report/view/outline.h"

enum {
    USUAL_WIDTH = 200, /* for a tree that does not go to a terminal */
    NAME_ROOM = 24,    /* what the indentation leaves for a name */
    LEAST_ROOM = 40,   /* for indentation and name; the self columns give way to it */
};

struct line {
    const struct outline_row *branch;
    uint32_t children;
    uint32_t level; /* of indentation */
    bool chained;   /* an only child, not indented from the line above */
};

struct layout {
    VEC(struct line) lines; /* one for each row; `branch` is NULL in those left out */
    int room;
    bool self;
    bool chains; /* the tree is too deep for each call to have its own indentation */
};

/* What is left over below a function, and is small even all together, is not worth a line. */
static bool is_shown(const struct columns *columns, const struct outline *outline,
                     const struct outline_row *branch)
{
    return !branch->pruned || !branch->depth ||
           table_reaches(columns->profile, columns->request,
                         branch->row.amounts + columns->profile->events.len, outline->threshold);
}

static void lay_out(struct layout *layout, const struct columns *columns,
                    const struct outline *outline)
{
    int pairs = (int)columns->profile->events.len * (columns->count + PERCENT_WIDTH);
    int room =
        (int)(columns->request->width ?: USUAL_WIDTH) - pairs - columns->location - columns->image;
    layout->self = !columns->request->width || room - pairs >= LEAST_ROOM;
    room -= layout->self ? pairs : 0;
    layout->room = room > NAME_ROOM ? room : NAME_ROOM;

    vec_extend(&layout->lines, outline->rows.len);
    vec_each (branch, &outline->rows) {
        if (!is_shown(columns, outline, branch))
            continue;
        layout->lines.at[branch - outline->rows.at].branch = branch;
        layout->chains |= 2 * (int)branch->depth > layout->room - NAME_ROOM;
        if (branch->depth)
            layout->lines.at[branch->row.parent].children++;
    }
    vec_each (line, &layout->lines) {
        if (!line->branch || !line->branch->depth)
            continue;
        const struct line *parent = &layout->lines.at[line->branch->row.parent];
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

static void print_line(const struct columns *columns, const struct layout *layout,
                       const struct line *line, double threshold)
{
    const struct row *row = &line->branch->row;
    print_pairs(columns, row->amounts + columns->profile->events.len,
                layout->self ? row->amounts : NULL);
    print_origin(columns, row);
    int room = layout->room - print_indent(columns->out, layout, line);
    if (!columns->request->width)
        room = 0;
    if (row->function == NO_ID) {
        AUTO_FREE char *note = xasprintf("[%u under %g%%]", line->branch->pruned, threshold);
        print_style(columns, "2");
        print_clipped(columns->out, note, room);
        print_style(columns, "0");
    } else {
        print_symbol(columns, row, room);
    }
    putc('\n', columns->out);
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
    struct layout layout = {0};
    lay_out(&layout, &columns, &outline);

    if (layout.chains && !request->no_header)
        fprintf(out, "Tree: + starts a branch; > is the one %s shown of the line above\n",
                request->invert ? "caller" : "callee");
    print_pair_titles(&columns, "total", layout.self ? "self" : NULL);
    uint32_t group = NO_ID;
    vec_each (line, &layout.lines) {
        if (!line->branch)
            continue;
        if (outline.groups.by && line->branch->row.group != group) {
            group = line->branch->row.group;
            AUTO_FREE char *label = group_label(&outline.groups.all.at[group], profile);
            fputs("-- ", out);
            print_clipped(out, label, (int)request->width - 3);
            putc('\n', out);
        }
        print_line(&columns, &layout, line, outline.threshold);
    }
    vec_free(&layout.lines);
}
