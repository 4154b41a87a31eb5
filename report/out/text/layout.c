#include "report/out/text/layout.h"

#include "libsample/base/text.h"

enum {
    PIPED_WIDTH = 160, /* what names are shortened for, where there is no terminal */
    PERCENT_WIDTH = 7,
    TITLE_WIDTH = 13,     /* on a terminal, columns of paths give way down to this */
    LONGEST_ALIGNED = 72, /* a longer text pushes its own row out of line, and no other */
    NAME_ROOM = 24,       /* what indentation and optional columns must leave for a name */
    TREE_ROOM = 40,       /* and for a name with its indentation */
};

static bool is_flush_right(const struct table *table, uint32_t id)
{
    const struct table_column *column = &table->columns.at[id];
    return column->type == COLUMN_PERCENT || (column_is_number(column) && !table->flush_left);
}

int layout_gap(const struct table *table, const uint32_t *id)
{
    if (!is_flush_right(table, *id))
        return 0;
    return table->banded || (id < vec_last(&table->shown) && is_flush_right(table, id[1])) ? 1 : 2;
}

static bool gives_way(const struct table_column *column)
{
    return column->type >= COLUMN_LOCATION && column->type <= COLUMN_GROUP;
}

/* Of whole numbers, only the largest so far need be worded. */
static int widest_cell(const struct table *table, uint32_t id)
{
    const struct table_column *column = &table->columns.at[id];
    int widest = column->type == COLUMN_PERCENT ? PERCENT_WIDTH : 0;
    const struct table_cell *last = NULL;
    for (size_t i = 0; column->type != COLUMN_PERCENT && i < table->cells.len; i++) {
        const struct table_cell *cell = &table->cells.at[i];
        if (table->column_of.at[i] != id ||
            (last && cell->text == last->text && cell->number <= last->number && !last->null))
            continue;
        AUTO_FREE char *text = table_cell_text(table, id, last = cell, 0);
        int width = printed_width(text);
        widest = width + 2 <= LONGEST_ALIGNED ? MAX(widest, width) : widest;
    }
    return widest;
}

static int width_of(const struct table *table, const uint32_t *id)
{
    const struct table_column *column = &table->columns.at[*id];
    int widest = widest_cell(table, *id), title = printed_width(column->title);
    if (column->type == COLUMN_ADDRESS)
        return widest > 8 ? 17 : 9;
    int gap = layout_gap(table, id);
    if (gap)
        return MAX(MAX(widest, title), column->width) + gap;
    int least =
        gives_way(column) && table->print->width ? MIN(column->width, TITLE_WIDTH) : column->width;
    return MAX(MAX(widest, title) + (column->type == COLUMN_TEXT ? 1 : 2), least);
}

static void drop_optional(struct table_layout *layout)
{
    const struct table *table = layout->table;
    int needs[3] = {0};
    for (size_t id = 0; id < table->columns.len; id++)
        needs[table->columns.at[id].optional] += layout->widths[id];
    layout->room += needs[1] + needs[2];
    for (unsigned level = 1; level <= 2; level++) {
        bool fits = layout->room - needs[level] >= (table->is_tree ? TREE_ROOM : NAME_ROOM);
        layout->room -= fits ? needs[level] : 0;
        for (size_t id = 0; !fits && id < table->columns.len; id++)
            if (table->columns.at[id].optional == level)
                layout->widths[id] = 0;
    }
}

/* The widest columns give way until the names have a third of the terminal. */
static void squeeze(struct table_layout *layout)
{
    const struct table *table = layout->table;
    for (; layout->room < (int)table->print->width / 3; layout->room++) {
        int *widest = &(int){TITLE_WIDTH};
        for (size_t id = 0; id < table->columns.len; id++)
            if (gives_way(&table->columns.at[id]) && layout->widths[id] > *widest)
                widest = &layout->widths[id];
        if (*widest <= TITLE_WIDTH)
            return;
        --*widest;
    }
}

static void lay_out_tree(struct table_layout *layout)
{
    const struct table *table = layout->table;
    size_t count = table->rows.len;
    AUTO_FREE uint32_t *children = must_calloc(count + 1, sizeof *children);
    AUTO_FREE size_t *parent = must_calloc(count + 1, sizeof *parent);
    AUTO_FREE size_t *latest = must_calloc(count + 1, sizeof *latest); /* at each depth */
    for (size_t id = 0; id < count; id++) {
        uint32_t depth = table->rows.at[id].depth;
        latest[depth] = id;
        if (depth)
            children[parent[id] = latest[depth - 1]]++;
        layout->chains |= table->branch && 2 * (int)depth > MAX(layout->room - NAME_ROOM, 0);
    }
    layout->lines = must_calloc(count + 1, sizeof *layout->lines);
    for (size_t id = 0; id < count; id++) {
        bool chained = layout->chains && children[parent[id]] == 1;
        if (table->rows.at[id].depth)
            layout->lines[id] =
                (struct tree_line){layout->lines[parent[id]].level + !chained, chained};
    }
}

/* Where even with chains the room runs out, the level is written as a number. */
int layout_indent(const struct table_layout *layout, const struct table_row *row,
                  struct buffer *out)
{
    if (!layout->lines)
        return 0;
    struct tree_line line = layout->lines[row - layout->table->rows.at];
    int most = MAX(layout->room - NAME_ROOM, 0), blanks = 2 * (int)line.level;
    char level[16] = "";
    if (blanks > most && layout->chains)
        snprintf(level, sizeof level, "[%u] ", line.level);
    const char *mark = line.chained ? "> " : layout->chains ? "+ " : "";
    if (out)
        buffer_printf(out, "%*s%s%s", MIN(blanks, most), "", level, mark);
    return MIN(blanks, most) + (int)(strlen(level) + strlen(mark));
}

static int taken_around(const struct table_layout *layout, const struct table_row *row,
                        const struct table_cell *cell)
{
    if (row->kind == ROW_REMARK)
        return 0;
    return layout_indent(layout, row, NULL) + (row->kind == ROW_PART ? 2 : 0) +
           printed_width(cell->before ?: "") + printed_width(cell->after ?: "");
}

int layout_name_room(const struct table_layout *layout, const struct table_row *row,
                     uint32_t column, const struct table_cell *cell)
{
    const struct table *table = layout->table;
    enum column_type type = table->columns.at[column].type;
    if (type == COLUMN_GROUP && !table->print->width)
        return 0;
    int names = (int)(vec_last(&table->shown) - layout->names) + 1;
    int room = names > 1 ? layout->room / names - 2 : layout->room;
    bool is_function = type == COLUMN_NAME && !cell->text;
    return MAX(room - (is_function ? layout->taken[cell->number] : taken_around(layout, row, cell)),
               1);
}

/* A function has one short name in the whole table, which must fit where it has least room. */
static void measure_names(struct table_layout *layout)
{
    const struct table *table = layout->table;
    layout->taken = must_calloc(table->selection->functions.len + 1, sizeof *layout->taken);
    vec_each (row, &table->rows)
        for (size_t id = row->first; id < row->last; id++) {
            const struct table_cell *cell = &table->cells.at[id];
            if (table->columns.at[table->column_of.at[id]].type != COLUMN_NAME || cell->text)
                continue;
            int taken = taken_around(layout, row, cell);
            layout->taken[cell->number] = MAX(layout->taken[cell->number], taken);
        }
}

void layout_build(struct table_layout *layout, const struct table *table)
{
    *layout =
        (struct table_layout){table, must_calloc(table->columns.len, sizeof(int)),
                              vec_last(&table->shown), (int)(table->print->width ?: PIPED_WIDTH)};
    while (table->columns.at[*layout->names].joint)
        layout->names--;
    for (const uint32_t *id = table->shown.at; id < layout->names; id++)
        layout->room -= layout->widths[*id] = width_of(table, id);
    if (table->print->width)
        drop_optional(layout);
    if (table->print->width && !table->print->long_filenames)
        squeeze(layout);
    if (table->is_tree) {
        layout->room = MAX(layout->room, NAME_ROOM);
        lay_out_tree(layout);
    }
    measure_names(layout);
}

void layout_free(struct table_layout *layout)
{
    free(layout->widths);
    free(layout->lines);
    free(layout->taken);
}
