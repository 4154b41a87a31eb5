#include "report/view/table.h"

#include "libsample/base/text.h"

#include <stdarg.h>

enum {
    USUAL_CELLS = 6 /* in a row */
};

const char *table_printf(struct table *table, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = NULL;
    if (vasprintf(&text, format, args) < 0)
        abort();
    va_end(args);
    return intern_keep(&table->strings, text);
}

double table_threshold(const struct table *table, double usual)
{
    if (table->view->threshold >= 0)
        return table->view->threshold;
    return table->audience == FOR_PEOPLE && !table->view->top ? usual : 0;
}

struct row *table_offer(struct table *table, const void *item)
{
    vec_push(&table->offered, (struct row){0, NO_ID, NO_ID, NO_ID, NO_ID, NO_ID, table->zeros, item,
                                           .rank = (uint32_t)table->offered.len});
    return vec_last(&table->offered);
}

void table_arrange(struct table *table, const void *blank)
{
    size_t small = 0;
    vec_each (row, &table->offered)
        small += row->small;
    size_t cut = rows_keep_top(&table->offered, table->top, table->is_tree, table->selection,
                               table->is_sorted ? NULL : table->view);
    if (cut)
        vec_push(&table->notes, table_printf(table, "%zu more; --top=%zu shows %s", cut,
                                             table->top + cut, cut == 1 ? "it" : "them"));
    else if (small && table->threshold > 0)
        vec_push(&table->notes, table_printf(table, "%zu more under %g%% each; -t 0 shows them",
                                             small, table->threshold));
    table->is_blank = !table->offered.len && blank;
    if (table->is_blank)
        table_offer(table, blank)->group = NO_ID;
    vec_reserve(&table->rows, table->offered.len + 1);
    vec_reserve(&table->cells, USUAL_CELLS * table->offered.len + 1);
}

struct table_row *table_add_row(struct table *table, enum row_kind kind, const struct row *of)
{
    size_t at = table->cells.len;
    if (of && of->idle && !table->in_idle && table->audience == FOR_PEOPLE) {
        vec_push(&table->rows,
                 (struct table_row){ROW_HEADING, "threads that only idled", NO_ID, 0, at, at});
        table->in_idle = true;
    }
    vec_push(&table->rows,
             (struct table_row){kind, NULL, of ? of->function : NO_ID, of ? of->depth : 0, at, at});
    return vec_last(&table->rows);
}

static const char *name_of(const struct table *table, const struct table_column *column)
{
    return table->audience == FOR_PEOPLE ? column->title : column->key;
}

static uint32_t find_column(struct table *table, const struct table_column *wanted)
{
    /* Most cells are in the column after that of the last one. */
    size_t count = table->columns.len, next = count ? *vec_last(&table->column_of) + 1 : 0;
    for (size_t i = 0; i < count; i++, next++) {
        next = next < count ? next : 0;
        struct table_column *column = &table->columns.at[next];
        if (column->event == wanted->event &&
            strcmp(name_of(table, column), name_of(table, wanted)) == 0) {
            column->if_varied &= wanted->if_varied;
            return (uint32_t)next;
        }
    }
    vec_push(&table->columns, *wanted);
    return (uint32_t)count;
}

struct table_cell *table_put_cell(struct table *table, const struct table_column *column)
{
    if (!name_of(table, column))
        return &table->unseen;
    vec_push(&table->column_of, find_column(table, column));
    vec_push(&table->cells, (struct table_cell){0});
    vec_last(&table->rows)->last = table->cells.len;
    return vec_last(&table->cells);
}

const struct table_cell *table_cell(const struct table *table, const struct table_row *row,
                                    uint32_t column)
{
    for (size_t id = row->first; id < row->last; id++)
        if (table->column_of.at[id] == column)
            return &table->cells.at[id];
    return NULL;
}

static bool is_varied(const struct table *table, uint32_t column)
{
    const struct table_cell *first = NULL;
    vec_each (row, &table->rows) {
        const struct table_cell *cell = table_cell(table, row, column);
        first = first ?: cell;
        if (cell && (cell->number != first->number || strcmp(cell->text, first->text) != 0))
            return true;
    }
    return false;
}

static int in_reading_order(const void *left, const void *right, void *columns)
{
    const struct table_column *a = (struct table_column *)columns + *(const uint32_t *)left;
    const struct table_column *b = (struct table_column *)columns + *(const uint32_t *)right;
    bool numbers = column_is_number(a) && column_is_number(b);
    return (numbers ? COMPARE(a->event ?: NO_ID, b->event ?: NO_ID) : COMPARE(a->type, b->type))
               ?: COMPARE(a, b);
}

void table_build(struct table *table, table_view *view)
{
    table->top = table->view->top;
    table->zeros = must_calloc(2 * table->selection->events.len + 2, sizeof *table->zeros);
    view(table);
    vec_free(&table->offered);
    if (table->is_blank)
        table->rows.len = 0;
    bool people = table->audience == FOR_PEOPLE;
    for (uint32_t id = 0; id < table->columns.len; id++)
        if (!people || !table->columns.at[id].if_varied || is_varied(table, id))
            vec_push(&table->shown, id);
    if (people && table->shown.len)
        qsort_r(table->shown.at, table->shown.len, sizeof *table->shown.at, in_reading_order,
                table->columns.at);
}

void table_free(struct table *table)
{
    vec_free(&table->columns);
    vec_free(&table->shown);
    vec_free(&table->rows);
    vec_free(&table->cells);
    vec_free(&table->column_of);
    vec_free(&table->notes);
    free(table->zeros);
    interner_free(&table->strings);
}
