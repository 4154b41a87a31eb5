#include "report/view/table.h"

#include "libsample/base/intern.h"
#include "report/view/walk.h"

#include <assert.h>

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

struct table_builder {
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

static uint32_t find_row(struct table_builder *builder, struct row_key key, struct row row)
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

static uint32_t find_summary_row(struct table_builder *builder, struct row row)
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

static uint32_t row_of_frame(struct table_builder *builder, uint32_t group, uint32_t application,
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

static void add_cell(struct table_builder *builder, uint32_t group, const struct profile_cell *cell)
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
    return row_of_frame(CONTAINER_OF(totaller, struct table_builder, totaller),
                        totaller->visitor.group, NO_ID, frame);
}

static void add_totals(struct totaller *totaller, uint32_t row, uint32_t frame, struct amount self,
                       struct amount total)
{
    (void)frame;
    struct table_builder *builder = CONTAINER_OF(totaller, struct table_builder, totaller);
    struct amount *amounts = &builder->amounts.at[row * builder->width + totaller->visitor.event];
    amount_add(amounts, self);
    amount_add(amounts + builder->selection->events.len, total);
}

static const struct row *whole_of(const struct table_builder *builder, const struct row *row)
{
    return row->parent == NO_ID ? row : &builder->rows.at[row->parent];
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct table_builder *builder = context;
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
    return COMPARE(builder->groups->all.at[a->group].idle, builder->groups->all.at[b->group].idle) ?: rows_order(a, b, selection, builder->options) ?: rows_tiebreak(a, b, selection);
}

static void add_sorted(struct table *table, struct table_builder *builder)
{
    size_t count = builder->rows.len;
    AUTO_FREE uint32_t *order = must_calloc(count + 1, sizeof *order);
    for (uint32_t id = 0; id < count; id++) {
        order[id] = id;
        builder->rows.at[id].amounts = &builder->amounts.at[id * builder->width];
    }
    qsort_r(order, count, sizeof *order, compare_rows, builder);

    uint32_t last_whole = NO_ID;
    for (size_t i = 0; i < count; i++) {
        struct row row = builder->rows.at[order[i]];
        const struct row *judged =
            builder->options->level == LEVEL_ADDRESS ? whole_of(builder, &row) : &row;
        if (!table_reaches(builder->selection, builder->options,
                           row_figures(judged, builder->selection, builder->options),
                           builder->options->threshold) ||
            (builder->options->inclusive &&
             !query_lists(&builder->selection->query,
                          &builder->selection->functions.at[row.function])))
            continue;
        if (row.parent == NO_ID)
            last_whole = (uint32_t)table->rows.len;
        else
            row.parent = last_whole;
        vec_push(&table->rows, row);
    }
}

void table_build(struct table *table, const struct selection *selection,
                 const struct view_options *options, bool nested)
{
    *table = (struct table){0};
    groups_build(&table->groups, selection, selection->by);
    struct table_builder builder = {selection,
                                    options,
                                    nested,
                                    (options->inclusive ? 2 : 1) * selection->events.len,
                                    {row_on_stack, add_totals},
                                    .groups = &table->groups,
                                    .applications = find_applications(selection)};
    if (options->level == LEVEL_IMAGE || options->level == LEVEL_FUNCTION)
        builder.memos = must_calloc(selection->functions.len + 1, sizeof *builder.memos);
    if (options->inclusive)
        walk_totals(selection, &table->groups, &builder.totaller);
    else
        vec_each (cell, &selection->cells)
            add_cell(&builder, table->groups.of_context[cell->context], cell);
    interner_free(&builder.keys);
    add_sorted(table, &builder);
    table->amounts = builder.amounts.at;
    vec_free(&builder.rows);
    free(builder.applications);
    free(builder.memos);
}

void table_free(struct table *table)
{
    groups_free(&table->groups);
    vec_free(&table->rows);
    free(table->amounts);
    table->amounts = NULL;
}
