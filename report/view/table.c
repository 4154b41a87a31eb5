#include "report/view/table.h"

double table_threshold(const struct table *table, double usual)
{
    if (table->view->threshold >= 0)
        return table->view->threshold;
    return table->audience == FOR_PEOPLE && !table->view->top ? usual : 0;
}

void table_begin(struct table *table, unsigned by, enum row_order order, size_t item_size)
{
    groups_build(&table->groups, table->selection, by);
    table->order = order;
    table->item_size = item_size;
}

struct row *table_offer(struct table *table, uint32_t group, uint32_t parent)
{
    size_t count = 2 * (table->selection->events.len ?: 1);
    struct amount *amounts = must_calloc(1, count * sizeof *amounts + table->item_size);
    vec_push(&table->blocks, (char *)amounts);
    bool idle = table->groups.by & BY_IDLE && group != NO_ID && table->groups.all.at[group].idle;
    vec_push(&table->offered,
             (struct row){group, NO_ID, NO_ID, NO_ID, NO_ID, parent, amounts, amounts + count,
                          .rank = table->offered.len, .idle = idle});
    return vec_last(&table->offered);
}

struct row *table_find(struct table *table, uint32_t group, uint32_t parent, uint64_t which,
                       uint64_t rank)
{
    const uint64_t key[] = {map_pair(group, parent), which, rank};
    uint32_t id = intern(&table->keys, key, sizeof key);
    if (id == table->offered.len)
        table_offer(table, group, parent)->rank = rank;
    return &table->offered.at[id];
}

struct table *table_add_sequel(struct table *table, const char *key)
{
    table->sequel = must_malloc(sizeof *table->sequel);
    *table->sequel = (struct table){table->selection, table->view,     table->print,
                                    table->names,     table->audience, .key = key};
    return table->sequel;
}

struct table_row *table_add_row(struct table *table, enum row_kind kind, const struct row *of)
{
    size_t at = table->cells.len;
    if (of && of->idle && !table->in_idle && table->audience == FOR_PEOPLE) {
        vec_push(&table->rows,
                 (struct table_row){ROW_HEADING, "threads that only idled", NO_ID, 0, at, at});
        table->in_idle = true;
    }
    vec_push(&table->rows, (struct table_row){kind, NULL, of ? of->function : NO_ID,
                                              of ? of->depth : 0, at, at, of && of->idle});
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

static void order_columns(struct table *table)
{
    bool people = table->audience == FOR_PEOPLE;
    for (uint32_t id = 0; id < table->columns.len; id++)
        if (!people || !table->columns.at[id].if_varied || is_varied(table, id))
            vec_push(&table->shown, id);
    if (people)
        vec_sort_with(&table->shown, in_reading_order, table->columns.at);
}

void table_build(struct table *table, table_view *view)
{
    table->top = table->view->top;
    view(table);
    vec_free(&table->offered);
    string_vec_free(&table->blocks);
    groups_free(&table->groups);
    if (table->is_blank)
        table->rows.len = 0;
    order_columns(table);
    if (table->sequel)
        order_columns(table->sequel);
}

static void free_cells(struct table *table)
{
    vec_free(&table->columns);
    vec_free(&table->shown);
    vec_free(&table->rows);
    vec_free(&table->cells);
    vec_free(&table->column_of);
    vec_free(&table->opening);
    vec_free(&table->figure);
    vec_free(&table->notes);
    interner_free(&table->strings);
}

void table_free(struct table *table)
{
    if (table->sequel)
        free_cells(table->sequel);
    free(table->sequel);
    free_cells(table);
}
