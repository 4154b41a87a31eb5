/* The summary, --symbols, --lines and --details: the samples of each image, function, line or
 * address. Addresses are parts of their functions, and for people images are parts of programs. */
#include "report/symbols/mine.h"
#include "report/symbols/source/source.h"
#include "report/view/tables/columns.h"
#include "report/view/walk.h"

enum {
    INLINE_HINT_PERCENT = 20
};

/* The row that a function's last cell went to. */
struct memo {
    uint32_t context; /* plus one */
    uint32_t row;
};

struct flat_builder {
    struct totaller totaller;
    struct table *table;
};

static uint32_t *find_applications(const struct selection *selection)
{
    uint32_t *applications = must_calloc(selection->processes.len + 1, sizeof *applications);
    AUTO(map_free) struct map firsts = {0};
    for (uint32_t id = 0; id < selection->processes.len; id++)
        applications[id] =
            map_intern(&firsts, (uintptr_t)selection_application(selection, id, true), id);
    return applications;
}

/* `is` says what the row is about. It has no application if several programs share it. */
static uint32_t find_row(struct table *table, struct row is, uint64_t which, uint64_t rank)
{
    size_t known = table->offered.len;
    struct row *row = table_find(table, is.group, is.parent, which, rank);
    if (table->offered.len > known) {
        row->application = is.application;
        row->image = is.image;
        row->function = is.function;
        row->frame = is.frame;
        row->is_part = is.parent != NO_ID;
    } else if (row->application != is.application) {
        row->application = NO_ID;
    }
    return table_row_id(table, row);
}

static uint32_t find_summary_row(struct table *table, struct row is)
{
    bool people = table->audience == FOR_PEOPLE;
    if (people || table->view->merge_libraries) {
        struct row whole = is;
        whole.image = NO_ID;
        is.parent = find_row(table, whole, people && table->selection->by ? 0 : is.application, 0);
    }
    return table->view->merge_libraries ? is.parent : find_row(table, is, is.image, 0);
}

static uint32_t row_of_frame(struct table *table, uint32_t group, uint32_t application,
                             uint32_t frame)
{
    const struct profile_frame *leaf = &table->selection->frames.at[frame];
    struct row is = {group,
                     application,
                     table->selection->images.at[leaf->image].first,
                     .function = NO_ID,
                     .frame = NO_ID,
                     .parent = NO_ID};
    if (table->view->level == LEVEL_IMAGE)
        return find_summary_row(table, is);
    is.function = leaf->function;
    if (table->view->level != LEVEL_LINE)
        is.parent = find_row(table, is, leaf->function, 0);
    if (table->view->level == LEVEL_FUNCTION)
        return is.parent;
    is.frame = frame;
    if (table->view->level == LEVEL_ADDRESS)
        return find_row(table, is, frame, leaf->address);
    /* Equal names of files are one pointer. */
    return find_row(table, is, *leaf->file ? (uintptr_t)leaf->file : 0,
                    map_pair(leaf->function, leaf->line));
}

static void add_cells(struct table *table)
{
    const struct selection *selection = table->selection;
    AUTO_FREE uint32_t *applications = find_applications(selection);
    AUTO_FREE struct memo *memos = must_calloc(selection->functions.len + 1, sizeof *memos);
    bool many_rows = table->view->level == LEVEL_ADDRESS || table->view->level == LEVEL_LINE;
    vec_each (cell, &selection->cells) {
        const struct profile_context *context = &selection->contexts.at[cell->context];
        struct memo *memo = &memos[selection_leaf(selection, cell->stack)->function];
        if (many_rows || memo->context != cell->context + 1)
            *memo = (struct memo){cell->context + 1,
                                  row_of_frame(table, table->groups.of_context[cell->context],
                                               applications[context->process],
                                               selection->stacks.at[cell->stack].frame)};
        for (uint32_t row = memo->row; row != NO_ID; row = table->offered.at[row].parent)
            amount_add(&table->offered.at[row].amounts[context->event], cell->amount);
    }
}

static uint32_t row_on_stack(struct totaller *totaller, uint32_t frame)
{
    return row_of_frame(CONTAINER_OF(totaller, struct flat_builder, totaller)->table,
                        totaller->group, NO_ID, frame);
}

static void add_totals(struct totaller *totaller, uint32_t row, uint32_t frame, struct amount self,
                       struct amount total)
{
    (void)frame;
    struct table *table = CONTAINER_OF(totaller, struct flat_builder, totaller)->table;
    struct amount *amounts = &table->offered.at[row].amounts[totaller->event];
    amount_add(amounts, self);
    amount_add(amounts + table->selection->events.len, total);
}

/* An address is shown if its function is. */
static bool is_shown(const struct table *table, const struct row *row)
{
    const struct selection *selection = table->selection;
    const struct view_options *view = table->view;
    if (view->inclusive)
        return table_reaches(selection, view, row->amounts + selection->events.len,
                             view->threshold) &&
               query_lists(&selection->query, &selection->functions.at[row->function]);
    return (row->is_part && view->level == LEVEL_ADDRESS) ||
           table_reaches(selection, view, row->amounts, view->threshold);
}

static void put_summary_name(struct table *table, const struct row *row)
{
    const struct selection *selection = table->selection;
    bool by_group = selection->by && table->audience == FOR_PEOPLE;
    const char **name =
        &table_put(table, "image", by_group ? "name" : "image name", COLUMN_GROUP)->text;
    if (by_group && row->image == NO_ID)
        *name = group_text(table, row->group, 0);
    else if (row->image != NO_ID || row->application == NO_ID)
        *name = image_text(table, row->image);
    else
        *name = selection_application(selection, row->application, shows_paths(table));
    if (table->audience != FOR_PEOPLE)
        put_group(table, row->group);
}

static void put_application(struct table *table, const struct row *row)
{
    const struct selection *selection = table->selection;
    bool one = row->application != NO_ID;
    if (table->view->inclusive || table->view->merge_libraries || selection->by & BY_PROCESS)
        return;
    *table_put(table, NULL, "app name", COLUMN_PATH, PATH_WIDTH,
               .if_varied = one || table->is_blank) = (struct table_cell){
        .number = row->application,
        one ? selection_application(selection, row->application, shows_paths(table)) : "(several)"};
}

/* `running` has the sums so far of the main rows, and then those of the present one's parts. */
static void put_row(struct table *table, const struct row *row, struct amount *running)
{
    size_t events = table->selection->events.len;
    bool is_part = row->is_part && table->audience == FOR_PEOPLE;
    table_add_row(table, is_part ? ROW_PART : ROW_MAIN, row);
    if (table->view->level == LEVEL_IMAGE) {
        put_summary_name(table, row);
    } else if (is_part) {
        put_place(table, row);
    } else {
        put_function(table, row);
        put_application(table, row);
        put_group(table, row->group);
    }

    if (!is_part)
        memset(running + events, 0, events * sizeof *running);
    running += is_part ? events : 0;
    amounts_add(running, row->amounts, events);
    put_amounts(table, &(struct row_amounts){
                           .own = row->amounts,
                           .total = table->view->inclusive ? row->amounts + events : NULL,
                           .running = table->print->accumulated && !table->banded ? running : NULL,
                           .whole = is_part ? table->offered.at[row->parent].amounts : NULL});
    put_idle(table, row);
}

/* Whether most of the function's own weight is in code that was inlined into it. */
static bool is_mostly_inlined(struct selection *selection, uint32_t function)
{
    double balance = 0;
    vec_each (cell, &selection->cells) {
        const struct profile_frame *leaf = selection_leaf(selection, cell->stack);
        if (leaf->function == function && cell_event(selection, cell) == selection->main_event)
            balance +=
                (sources_chain(selection->sources, leaf->image, leaf->offset).len > 1 ? 1 : -1) *
                (double)cell->amount.weight;
    }
    sources_end_progress(selection->sources);
    return balance > 0;
}

/* Only the user's hottest functions are looked into, since debug information is slow to read. */
static void suggest_inline(const struct table *table)
{
    struct selection *selection = table->selection;
    if (selection->query.inlines || selection->hides || table->is_blank)
        return;
    vec_each (row, &table->offered) {
        const struct profile_function *function = &selection->functions.at[row->function];
        const struct record_image *image = &selection->images.at[function->image].is;
        if (amount_percent(row->amounts[selection->main_event], selection_main(selection)->total) <
                INLINE_HINT_PERCENT ||
            image->kind != IMAGE_FILE ||
            mine_owner(selection->symbols, function->image, "", "") != OWNER_USER ||
            !is_mostly_inlined(selection, row->function))
            continue;
        AUTO_FREE char *name = name_fit(function->name, 0);
        string_vec_printf(&selection->hints,
                          "most of %s is inlined code; --inline shows what is in it", name);
        return;
    }
}

void view_flat(struct table *table)
{
    const struct selection *selection = table->selection;
    enum row_level level = table->view->level;
    table_begin(table, selection_split(selection), ORDER_AMOUNTS, 0);
    if (table->view->inclusive)
        walk_totals(selection, &table->groups,
                    &(struct flat_builder){{row_on_stack, add_totals}, table}.totaller);
    else
        add_cells(table);
    vec_each (row, &table->offered)
        row->small = !is_shown(table, row);
    table->banded = level == LEVEL_IMAGE;
    table->flush_left = !table->banded;
    /* Machines get the addresses without the functions that sum them, so --top counts those. */
    bool only_parts = level == LEVEL_ADDRESS && table->audience != FOR_PEOPLE;
    size_t most = only_parts && table->top ? table->top : SIZE_MAX;
    table->top = only_parts ? 0 : table->top;
    table_arrange(table);
    AUTO_FREE struct amount *running = must_calloc(2 * selection->events.len + 1, sizeof *running);
    vec_each (row, &table->offered)
        if ((!only_parts || row->is_part || table->is_blank) && table->rows.len < most)
            put_row(table, row, running);
    if (table->audience == FOR_PEOPLE && !table->print->no_header && level == LEVEL_FUNCTION)
        suggest_inline(table);
}
