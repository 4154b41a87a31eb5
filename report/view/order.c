/* The order of rows, and which are too small to show. */
#include "report/view/table.h"

bool table_reaches(const struct selection *selection, const struct view_options *options,
                   const struct amount *amounts, double percent)
{
    for (size_t event = 0; event < selection->events.len; event++)
        if (amount_percent(amounts[event], table_whole(selection, options, event)) >= percent)
            return true;
    return false;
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
