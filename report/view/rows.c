#include "report/view/rows.h"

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
    struct amount busy = {0};
    vec_each (cell, &selection->cells) {
        const struct profile_context *context = &selection->contexts.at[cell->context];
        if (!context->idle && context->event == selection->main_event)
            amount_add(&busy, cell->amount);
    }
    return amount_percent(busy, selection->events.at[selection->main_event].total) / 100;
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

int rows_order(const struct row *a, const struct row *b, const struct selection *selection,
               const struct view_options *options)
{
    int order = 0;
    for (size_t i = 0; !order && i <= options->sort.len; i++) {
        enum sort_key key = i < options->sort.len ? options->sort.at[i] : SORT_SAMPLE;
        order = key == SORT_SAMPLE
                    ? amounts_order(row_figures(a, selection, options),
                                    row_figures(b, selection, options), selection->events.len)
                    : order_by(key, a, b, selection);
    }
    return options->reverse_sort ? -COMPARE(order, 0) : order;
}

int rows_tiebreak(const struct row *a, const struct row *b, const struct selection *selection)
{
    static const enum sort_key keys[] = {SORT_SYMBOL, SORT_IMAGE, SORT_DEBUG, SORT_VMA};
    int order = 0;
    for (size_t i = 0; !order && i < COUNT_OF(keys); i++)
        order = order_by(keys[i], a, b, selection);
    return order ?: COMPARE(a->group, b->group) ?: COMPARE(a->amounts, b->amounts);
}

struct arrangement {
    const struct row *rows;
    const struct selection *selection;
    const struct view_options *options;
};

static int in_shown_order(const void *left, const void *right, void *context)
{
    const struct arrangement *all = context;
    const struct row *a = &all->rows[*(const uint32_t *)left];
    const struct row *b = &all->rows[*(const uint32_t *)right];
    int order = 0;
    vec_each (key, &all->options->sort)
        if (!order)
            order = *key == SORT_SAMPLE ? COMPARE(b->weight, a->weight)
                                        : order_by(*key, a, b, all->selection);
    order = COMPARE(order, 0) ?: COMPARE(a->rank, b->rank);
    order = all->options->reverse_sort ? -order : order;
    return COMPARE(a->idle, b->idle) ?: COMPARE(a->section, b->section) ?: order ?: COMPARE(a, b);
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

size_t rows_keep_top(row_vec *rows, size_t top, bool heaviest, const struct selection *selection,
                     const struct view_options *options)
{
    AUTO_FREE uint32_t *order = must_calloc(rows->len + 1, sizeof *order);
    AUTO_FREE struct row_links *links = must_calloc(rows->len + 1, sizeof *links);
    for (uint32_t id = 0; id < rows->len; id++)
        order[id] = id;
    if (options)
        qsort_r(order, rows->len, sizeof *order, in_shown_order,
                &(struct arrangement){rows->at, selection, options});
    for (size_t i = rows->len; i-- > 0;) {
        uint32_t *first = &links[(uint32_t)(rows->at[order[i]].parent + 1)].child;
        links[order[i] + 1].sibling = *first;
        *first = order[i] + 1;
    }

    if (top && heaviest)
        qsort_r(order, rows->len, sizeof *order, heaviest_first, rows->at);
    size_t counted = 0;
    for (size_t i = 0; top && i < rows->len; i++) {
        struct row *row = &rows->at[order[i]];
        if (!row->small && !row->is_part)
            row->small = ++counted > top;
    }
    keep_linked(rows, links);
    return counted > top ? counted - top : 0;
}
