#include "report/view/table.h"

enum {
    USUAL_CELLS = 6 /* in a row */
};

bool table_reaches(const struct selection *selection, const struct view_options *options,
                   const struct amount *amounts, double percent)
{
    for (size_t event = 0; event < selection->events.len; event++)
        if (amount_percent(amounts[event], table_whole(selection, options, event)) >= percent)
            return true;
    return false;
}

double working_share(const struct selection *selection)
{
    if (!selection->has_idle)
        return 1;
    uint64_t busy = 0;
    vec_each (cell, &selection->cells)
        if (!selection->contexts.at[cell->context].idle &&
            cell_event(selection, cell) == selection->main_event)
            busy = sum_of(busy, cell->amount.weight);
    return percent_of(busy, selection_main(selection)->total.weight) / 100;
}

int amounts_order(const struct amount *a, const struct amount *b, size_t events)
{
    for (size_t event = 0; event < events; event++)
        if (a[event].weight != b[event].weight)
            return COMPARE(b[event].weight, a[event].weight);
    return 0;
}

/* What a row can be sorted by. */
struct sortable {
    const char *image, *application, *symbol, *file;
    uint32_t line;
    uint64_t address;
};

static inline struct sortable sortable(const struct row *row, const struct selection *selection)
{
    struct sortable keys = {"", "", "", ""};
    if (row->application != NO_ID)
        keys.image = keys.application = selection_application(selection, row->application, false);
    if (row->image != NO_ID)
        keys.image = selection->images.at[row->image].name;
    if (row->function != NO_ID) {
        const struct profile_function *function = &selection->functions.at[row->function];
        keys.symbol = function->name;
        keys.file = function->file;
        keys.line = function->line;
        keys.address = function->address;
    }
    keys.symbol = row->name ?: keys.symbol;
    if (row->frame != NO_ID) {
        const struct profile_frame *frame = &selection->frames.at[row->frame];
        keys.file = frame->file;
        keys.line = frame->line;
        keys.address = frame->address;
    }
    return keys;
}

static int order_by(enum sort_key key, const struct row *a, const struct row *b,
                    const struct selection *selection)
{
    struct sortable x = sortable(a, selection), y = sortable(b, selection);
    switch (key) {
    case SORT_IMAGE:
        return strcmp(x.image, y.image);
    case SORT_APPLICATION:
        return strcmp(x.application, y.application);
    case SORT_SYMBOL:
        return strcmp(x.symbol, y.symbol);
    case SORT_DEBUG:
        return strcmp(x.file, y.file) ?: COMPARE(x.line, y.line);
    default:
        return COMPARE(x.address, y.address);
    }
}

static int by_size(const struct table *table, const struct row *a, const struct row *b)
{
    size_t events = table->selection->events.len, first = table->view->inclusive ? events : 0;
    return table->order == ORDER_AMOUNTS
               ? amounts_order(a->amounts + first, b->amounts + first, events)
               : COMPARE(b->weight, a->weight);
}

/* The part of the order that -r reverses. */
static int as_asked(const struct table *table, const struct row *a, const struct row *b)
{
    size_t events = table->selection->events.len;
    int order = 0;
    vec_each (key, &table->view->sort)
        if (!order)
            order =
                *key == SORT_SAMPLE ? by_size(table, a, b) : order_by(*key, a, b, table->selection);
    if (order || table->order == ORDER_RANK)
        return order ?: COMPARE(a->rank, b->rank);
    if (table->order == ORDER_AMOUNTS)
        return by_size(table, a, b)
                   ?: amounts_order(a->amounts + events, b->amounts + events, events);
    order = by_size(table, a, b) ?: strcmp(a->name ?: "", b->name ?: "");
    return order ?: COMPARE(a->rank, b->rank) ?: COMPARE(a->group, b->group);
}

static int by_place(const struct selection *selection, const struct row *a, const struct row *b)
{
    static const enum sort_key keys[] = {SORT_SYMBOL, SORT_IMAGE, SORT_DEBUG, SORT_VMA};
    int order = 0;
    for (size_t i = 0; !order && i < COUNT_OF(keys); i++)
        order = order_by(keys[i], a, b, selection);
    return order ?: COMPARE(a->group, b->group);
}

/* Only the summary sorts its parts as it does its rows. Others go by weight and rank. */
static int in_shown_order(const void *left, const void *right, void *context)
{
    const struct table *table = context;
    const struct row *a = &table->offered.at[*(const uint32_t *)left];
    const struct row *b = &table->offered.at[*(const uint32_t *)right];
    if (table->order == ORDER_OFFERED)
        return COMPARE(a, b);
    int order = COMPARE(a->parent, b->parent) ?: COMPARE(a->idle, b->idle);
    order = order ?: COMPARE(a->section, b->section);
    if (!order && a->is_part && !table->banded)
        return COMPARE(b->weight, a->weight) ?: COMPARE(a->rank, b->rank) ?: COMPARE(a->frame, b->frame) ?: COMPARE(a, b);
    if (!order)
        order = table->view->reverse_sort ? as_asked(table, b, a) : as_asked(table, a, b);
    if (!order && table->order == ORDER_AMOUNTS)
        order = by_place(table->selection, a, b);
    return order ?: COMPARE(a, b);
}

/* A parent comes before its children in this order too. */
static int heaviest_first(const void *left, const void *right, void *rows)
{
    const struct row *a = (struct row *)rows + *(const uint32_t *)left;
    const struct row *b = (struct row *)rows + *(const uint32_t *)right;
    return COMPARE(a->idle, b->idle) ?: COMPARE(b->weight, a->weight) ?: COMPARE(a, b);
}

/* Rows are numbered from 1 here, and 0 is above those that have no parent. */
struct row_links {
    uint32_t child, sibling, moved_to;
};

static void keep_linked(row_vec *rows, struct row_links *links)
{
    row_vec kept = {0};
    vec_reserve(&kept, rows->len + 1);
    for (uint32_t id = links[0].child; id;) {
        struct row row = rows->at[id - 1];
        if (!row.small) {
            row.parent = row.parent == NO_ID ? NO_ID : links[row.parent + 1].moved_to;
            row.depth = row.parent == NO_ID || row.is_part ? 0 : kept.at[row.parent].depth + 1;
            links[id].moved_to = (uint32_t)kept.len;
            vec_push(&kept, row);
        }
        uint32_t next = row.small ? 0 : links[id].child;
        for (; !next && id; id = rows->at[id - 1].parent + 1)
            next = links[id].sibling;
        id = next;
    }
    vec_free(rows);
    *rows = kept;
}

/* Returns how many rows --top has left out. */
static size_t keep_top(struct table *table)
{
    row_vec *rows = &table->offered;
    AUTO_FREE uint32_t *order = sorted_ids(rows->len, in_shown_order, table);
    AUTO_FREE struct row_links *links = must_calloc(rows->len + 1, sizeof *links);
    for (size_t i = rows->len; i-- > 0;) {
        uint32_t *first = &links[(uint32_t)(rows->at[order[i]].parent + 1)].child;
        links[order[i] + 1].sibling = *first;
        *first = order[i] + 1;
    }

    if (table->top && table->is_tree)
        qsort_r(order, rows->len, sizeof *order, heaviest_first, rows->at);
    size_t counted = 0;
    for (size_t i = 0; table->top && i < rows->len; i++) {
        struct row *row = &rows->at[order[i]];
        if (!row->small && !row->is_part)
            row->small = ++counted > table->top;
    }
    keep_linked(rows, links);
    return counted > table->top ? counted - table->top : 0;
}

void table_arrange(struct table *table)
{
    interner_free(&table->keys);
    size_t small = 0;
    vec_each (row, &table->offered)
        small += row->small;
    size_t cut = keep_top(table);
    if (cut)
        vec_push(&table->notes, table_printf(table, "%zu more; --top=%zu shows %s", cut,
                                             table->top + cut, cut == 1 ? "it" : "them"));
    else if (small && table->threshold > 0)
        vec_push(&table->notes, table_printf(table, "%zu more under %g%% each; -t 0 shows them",
                                             small, table->threshold));
    table->is_blank = !table->offered.len && !table->diff;
    if (table->is_blank)
        table_offer(table, NO_ID, NO_ID);
    vec_reserve(&table->rows, table->offered.len + 1);
    vec_reserve(&table->cells, USUAL_CELLS * table->offered.len + 1);
}
