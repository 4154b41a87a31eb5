#include "report/view/table.h"

#include "libsample/base/intern.h"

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

struct builder {
    const struct profile *profile;
    const struct request *request;
    enum view_kind view;
    struct interner keys;
    row_vec rows;
    VEC(struct amount) amounts;
    uint32_t *applications; /* process -> the first that runs the same program */
    struct memo *memos;     /* for each function; NULL where one has many rows */
};

static uint32_t *find_applications(const struct profile *profile)
{
    uint32_t *applications = xcalloc(profile->processes.len + 1, sizeof *applications);
    AUTO(map_free) struct map firsts = {0};
    for (uint32_t id = 0; id < profile->processes.len; id++)
        applications[id] =
            map_intern(&firsts, (uintptr_t)profile_application(profile, id, true), id);
    return applications;
}

static uint32_t find_row(struct builder *builder, struct row_key key, struct row row)
{
    size_t events = builder->profile->events.len;
    key.group = row.group;
    uint32_t id = intern(&builder->keys, &key, sizeof key);
    if (id == builder->rows.len) {
        vec_push(&builder->rows, row);
        vec_extend(&builder->amounts, builder->rows.len * events);
    } else if (builder->rows.at[id].application != row.application) {
        builder->rows.at[id].application = NO_ID;
    }
    return id;
}

static uint32_t find_summary_row(struct builder *builder, struct row row)
{
    const struct request *request = builder->request;
    struct row_key key = {.image = row.image, .is_part = true};
    if (request->format == FORMAT_TEXT || request->merge_libraries) {
        struct row whole = row;
        whole.image = NO_ID;
        bool by_group = builder->profile->by && request->format == FORMAT_TEXT;
        row.parent = key.parent = find_row(
            builder, (struct row_key){.application = by_group ? 0 : row.application}, whole);
    }
    return request->merge_libraries ? row.parent : find_row(builder, key, row);
}

static uint32_t row_of_cell(struct builder *builder, uint32_t group,
                            const struct profile_cell *cell)
{
    const struct profile *profile = builder->profile;
    uint32_t frame = profile->stacks.at[cell->stack].frame;
    const struct profile_frame *leaf = &profile->frames.at[frame];
    struct row row = {
        .group = group,
        .application = builder->applications[profile->contexts.at[cell->context].process],
        .image = profile->images.at[leaf->image].first,
        .function = NO_ID,
        .frame = NO_ID,
        .parent = NO_ID,
    };
    if (builder->view == VIEW_SUMMARY)
        return find_summary_row(builder, row);

    struct row_key key = {.function = leaf->function};
    row.function = leaf->function;
    if (builder->view == VIEW_DETAILS) {
        row.parent = find_row(builder, key, row);
        row.frame = key.frame = frame;
        key.is_part = true;
    } else if (builder->view == VIEW_LINES) {
        row.frame = frame;
        key.file = *leaf->file ? (uintptr_t)leaf->file : 0;
        key.line = leaf->line;
    }
    return find_row(builder, key, row);
}

static void add_cell(struct builder *builder, uint32_t group, const struct profile_cell *cell)
{
    const struct profile *profile = builder->profile;
    struct memo none = {0};
    struct memo *memo =
        builder->memos ? &builder->memos[profile_leaf(profile, cell->stack)->function] : &none;
    if (memo->context != cell->context + 1)
        *memo = (struct memo){cell->context + 1, row_of_cell(builder, group, cell)};
    size_t event = profile->contexts.at[cell->context].event;
    assert(builder->amounts.at);
    for (uint32_t row = memo->row; row != NO_ID; row = builder->rows.at[row].parent)
        amount_add(&builder->amounts.at[row * profile->events.len + event], cell->amount);
}

static const struct row *whole_of(const struct builder *builder, const struct row *row)
{
    return row->parent == NO_ID ? row : &builder->rows.at[row->parent];
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct builder *builder = context;
    const struct profile *profile = builder->profile;
    const struct row *a = &builder->rows.at[*(const uint32_t *)left];
    const struct row *b = &builder->rows.at[*(const uint32_t *)right];
    if (whole_of(builder, a) != whole_of(builder, b)) {
        a = whole_of(builder, a);
        b = whole_of(builder, b);
    } else if (a->parent != b->parent) {
        return a->parent == NO_ID ? -1 : 1;
    } else if (builder->view == VIEW_DETAILS && a->parent != NO_ID) {
        return COMPARE(profile->frames.at[a->frame].address, profile->frames.at[b->frame].address)
                   ?: COMPARE(a->frame, b->frame);
    }
    return rows_order(a, b, profile, builder->request) ?: rows_tiebreak(a, b, profile);
}

static void add_sorted(struct table *table, struct builder *builder)
{
    size_t count = builder->rows.len;
    AUTO_FREE uint32_t *order = xcalloc(count + 1, sizeof *order);
    for (uint32_t id = 0; id < count; id++) {
        order[id] = id;
        builder->rows.at[id].amounts = &builder->amounts.at[id * builder->profile->events.len];
    }
    qsort_r(order, count, sizeof *order, compare_rows, builder);

    uint32_t last_whole = NO_ID;
    for (size_t i = 0; i < count; i++) {
        struct row row = builder->rows.at[order[i]];
        const struct row *judged = builder->view == VIEW_DETAILS ? whole_of(builder, &row) : &row;
        if (!table_reaches(builder->profile, builder->request, judged->amounts,
                           builder->request->threshold))
            continue;
        if (row.parent == NO_ID)
            last_whole = (uint32_t)table->rows.len;
        else
            row.parent = last_whole;
        vec_push(&table->rows, row);
    }
}

void table_build(struct table *table, const struct profile *profile, const struct request *request,
                 enum view_kind view)
{
    *table = (struct table){view};
    groups_build(&table->groups, profile, profile->by);
    struct builder builder = {profile, request, view, .applications = find_applications(profile)};
    if (view <= VIEW_SYMBOLS)
        builder.memos = xcalloc(profile->functions.len + 1, sizeof *builder.memos);
    vec_each (cell, &profile->cells)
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
