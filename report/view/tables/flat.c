/* The summary, --symbols, --lines and --details: the samples of each image, function, line or
 * address. Addresses are parts of their functions, and for people images are parts of programs. */
#include "report/symbols/mine.h"
#include "report/symbols/source/source.h"
#include "report/view/tables/columns.h"
#include "report/view/walk.h"

#include <assert.h>

enum {
    INLINE_HINT_PERCENT = 20
};

/* What tells rows apart. It is compared as bytes, and unused fields are 0. */
struct row_key {
    uint64_t file; /* equal names are one pointer */
    uint32_t line, frame, function, image, application, group, parent, is_part;
};

/* The row that a function's last cell went to. */
struct memo {
    uint32_t context; /* plus one */
    uint32_t row;
};

struct flat_builder {
    const struct selection *selection;
    const struct view_options *options;
    bool nested;
    size_t width; /* amounts in a row */
    struct totaller totaller;
    struct interner keys;
    const struct groups *groups;
    row_vec rows;
    VEC(struct amount) amounts;
    uint32_t *applications; /* process -> the first that runs the same program */
    struct memo *memos;     /* for each function; NULL where one has many rows */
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

static uint32_t find_row(struct flat_builder *builder, struct row_key key, struct row row)
{
    key.group = row.group;
    uint32_t id = intern(&builder->keys, &key, sizeof key);
    if (id == builder->rows.len) {
        vec_push(&builder->rows, row);
        vec_extend(&builder->amounts, builder->rows.len * builder->width);
    } else if (builder->rows.at[id].application != row.application) {
        builder->rows.at[id].application = NO_ID;
    }
    return id;
}

static uint32_t find_summary_row(struct flat_builder *builder, struct row row)
{
    const struct view_options *options = builder->options;
    struct row_key key = {.image = row.image, .is_part = true};
    if (builder->nested || options->merge_libraries) {
        struct row whole = row;
        whole.image = NO_ID;
        bool by_group = builder->selection->by && builder->nested;
        row.parent = key.parent = find_row(
            builder, (struct row_key){.application = by_group ? 0 : row.application}, whole);
    }
    return options->merge_libraries ? row.parent : find_row(builder, key, row);
}

static uint32_t row_of_frame(struct flat_builder *builder, uint32_t group, uint32_t application,
                             uint32_t frame)
{
    const struct selection *selection = builder->selection;
    const struct profile_frame *leaf = &selection->frames.at[frame];
    struct row row = {
        .group = group,
        .application = application,
        .image = selection->images.at[leaf->image].first,
        .function = NO_ID,
        .frame = NO_ID,
        .parent = NO_ID,
        .idle = is_idle(selection, builder->groups, group),
    };
    if (builder->options->level == LEVEL_IMAGE)
        return find_summary_row(builder, row);

    struct row_key key = {.function = leaf->function};
    row.function = leaf->function;
    if (builder->options->level == LEVEL_ADDRESS) {
        row.parent = find_row(builder, key, row);
        row.frame = key.frame = frame;
        key.is_part = true;
    } else if (builder->options->level == LEVEL_LINE) {
        row.frame = frame;
        key.file = *leaf->file ? (uintptr_t)leaf->file : 0;
        key.line = leaf->line;
    }
    return find_row(builder, key, row);
}

static void add_cell(struct flat_builder *builder, uint32_t group, const struct profile_cell *cell)
{
    const struct selection *selection = builder->selection;
    struct memo none = {0};
    struct memo *memo =
        builder->memos ? &builder->memos[selection_leaf(selection, cell->stack)->function] : &none;
    if (memo->context != cell->context + 1)
        *memo = (struct memo){
            cell->context + 1,
            row_of_frame(builder, group,
                         builder->applications[selection->contexts.at[cell->context].process],
                         selection->stacks.at[cell->stack].frame)};
    size_t event = selection->contexts.at[cell->context].event;
    assert(builder->amounts.at);
    for (uint32_t row = memo->row; row != NO_ID; row = builder->rows.at[row].parent)
        amount_add(&builder->amounts.at[row * builder->width + event], cell->amount);
}

static uint32_t row_on_stack(struct totaller *totaller, uint32_t frame)
{
    return row_of_frame(CONTAINER_OF(totaller, struct flat_builder, totaller),
                        totaller->visitor.group, NO_ID, frame);
}

static void add_totals(struct totaller *totaller, uint32_t row, uint32_t frame, struct amount self,
                       struct amount total)
{
    (void)frame;
    struct flat_builder *builder = CONTAINER_OF(totaller, struct flat_builder, totaller);
    struct amount *amounts = &builder->amounts.at[row * builder->width + totaller->visitor.event];
    amount_add(amounts, self);
    amount_add(amounts + builder->selection->events.len, total);
}

static const struct row *whole_of(const struct flat_builder *builder, const struct row *row)
{
    return row->parent == NO_ID ? row : &builder->rows.at[row->parent];
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct flat_builder *builder = context;
    const struct selection *selection = builder->selection;
    const struct row *a = &builder->rows.at[*(const uint32_t *)left];
    const struct row *b = &builder->rows.at[*(const uint32_t *)right];
    if (whole_of(builder, a) != whole_of(builder, b)) {
        a = whole_of(builder, a);
        b = whole_of(builder, b);
    } else if (a->parent != b->parent) {
        return a->parent == NO_ID ? -1 : 1;
    } else if (builder->options->level == LEVEL_ADDRESS && a->parent != NO_ID) {
        return COMPARE(selection->frames.at[a->frame].address,
                       selection->frames.at[b->frame].address)
                   ?: COMPARE(a->frame, b->frame);
    }
    return COMPARE(a->idle, b->idle) ?: rows_order(a, b, selection, builder->options) ?: rows_tiebreak(a, b, selection);
}

static void offer_sorted(struct table *table, struct flat_builder *builder)
{
    const struct selection *selection = builder->selection;
    const struct view_options *options = builder->options;
    size_t count = builder->rows.len;
    AUTO_FREE uint32_t *order = must_calloc(count + 1, sizeof *order);
    for (uint32_t id = 0; id < count; id++) {
        order[id] = id;
        builder->rows.at[id].amounts = &builder->amounts.at[id * builder->width];
    }
    qsort_r(order, count, sizeof *order, compare_rows, builder);

    bool details = options->level == LEVEL_ADDRESS;
    uint32_t last_whole = NO_ID;
    for (size_t i = 0; i < count; i++) {
        struct row row = builder->rows.at[order[i]];
        const struct row *judged = details ? whole_of(builder, &row) : &row;
        row.small = !table_reaches(selection, options, row_figures(judged, selection, options),
                                   options->threshold) ||
                    (options->inclusive &&
                     !query_lists(&selection->query, &selection->functions.at[row.function]));
        /* Machines get the addresses without the functions that sum them. */
        if (details && !builder->nested && row.parent == NO_ID)
            continue;
        row.is_part = builder->nested && row.parent != NO_ID;
        row.parent = row.is_part ? last_whole : NO_ID;
        last_whole = row.is_part ? last_whole : (uint32_t)table->offered.len;
        vec_push(&table->offered, row);
    }
}

static void put_summary_name(struct table *table, const struct groups *groups,
                             const struct row *row)
{
    const struct selection *selection = table->selection;
    const char **name = &table_put(table, "image", "image name", COLUMN_GROUP)->text;
    if (row->image != NO_ID || row->application == NO_ID)
        *name = image_text(table, row->image);
    else if (selection->by && table->audience == FOR_PEOPLE)
        *name = group_text(table, groups, row->group, 0);
    else
        *name = selection_application(selection, row->application, shows_paths(table));
    if (table->audience != FOR_PEOPLE)
        put_group(table, groups, row->group);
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
static void put_row(struct table *table, const struct groups *groups, const struct row *row,
                    struct amount *running)
{
    size_t events = table->selection->events.len;
    table_add_row(table, row->is_part ? ROW_PART : ROW_MAIN, row);
    if (table->view->level == LEVEL_IMAGE) {
        put_summary_name(table, groups, row);
    } else if (row->is_part) {
        put_place(table, row);
    } else {
        put_function(table, row);
        put_application(table, row);
        put_group(table, groups, row->group);
    }

    if (!row->is_part)
        memset(running + events, 0, events * sizeof *running);
    running += row->is_part ? events : 0;
    for (size_t event = 0; event < events; event++)
        amount_add(&running[event], row->amounts[event]);
    put_amounts(table, &(struct row_amounts){
                           .own = row->amounts,
                           .total = table->view->inclusive ? row->amounts + events : NULL,
                           .running = table->print->accumulated && !table->banded ? running : NULL,
                           .whole = row->is_part ? table->offered.at[row->parent].amounts : NULL});
    put_idle(table, row);
}

/* Whether most of the function's own weight is in code that was inlined into it. */
static bool is_mostly_inlined(struct selection *selection, uint32_t function)
{
    double balance = 0;
    vec_each (cell, &selection->cells) {
        const struct profile_frame *leaf = selection_leaf(selection, cell->stack);
        if (leaf->function == function &&
            selection->contexts.at[cell->context].event == selection->main_event)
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
        if (amount_percent(row->amounts[selection->main_event],
                           selection->events.at[selection->main_event].total) <
                INLINE_HINT_PERCENT ||
            image->kind != IMAGE_FILE || mine_hides_image(image) ||
            !is_mostly_inlined(selection, row->function))
            continue;
        AUTO_FREE char *name = name_fit(function->name, 0);
        vec_push(&selection->hints,
                 must_asprintf("most of %s is inlined code; --inline shows what is in it", name));
        return;
    }
}

void view_flat(struct table *table)
{
    const struct selection *selection = table->selection;
    const struct view_options *options = table->view;
    AUTO(groups_free) struct groups groups;
    groups_build(&groups, selection, selection_split(selection));
    struct flat_builder builder = {selection,
                                   options,
                                   table->audience == FOR_PEOPLE,
                                   (options->inclusive ? 2 : 1) * selection->events.len,
                                   {row_on_stack, add_totals},
                                   .groups = &groups,
                                   .applications = find_applications(selection)};
    if (options->level == LEVEL_IMAGE || options->level == LEVEL_FUNCTION)
        builder.memos = must_calloc(selection->functions.len + 1, sizeof *builder.memos);
    if (options->inclusive)
        walk_totals(selection, &groups, &builder.totaller);
    else
        vec_each (cell, &selection->cells)
            add_cell(&builder, groups.of_context[cell->context], cell);
    interner_free(&builder.keys);
    offer_sorted(table, &builder);
    vec_free(&builder.rows);

    table->is_sorted = true;
    table->banded = options->level == LEVEL_IMAGE;
    table->flush_left = !table->banded;
    table_arrange(table, "");
    AUTO_FREE struct amount *running = must_calloc(2 * selection->events.len + 1, sizeof *running);
    vec_each (row, &table->offered)
        put_row(table, &groups, row, running);
    if (builder.nested && !table->print->no_header && options->level == LEVEL_FUNCTION)
        suggest_inline(table);
    vec_free(&builder.amounts);
    free(builder.applications);
    free(builder.memos);
}
