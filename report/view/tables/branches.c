/* --branches: the most frequent, and for people then the most mispredicted. */
#include "report/view/branches.h"

#include "report/view/tables/columns.h"

#include <inttypes.h>

enum {
    HOTTEST_BRANCHES = 30, /* for people, without -t or --top */
    MOST_MISSED = 10,
    RECORDS_WIDTH = 11,
};

/* All the records of one branch instruction with one target; or of all branches. */
struct branch_row {
    uint32_t from, to; /* frames */
    uint64_t count, mispredicted, predicted;
};

static void add_records(struct branch_row *sums, const struct profile_branch *branch)
{
    *sums = (struct branch_row){branch->from, branch->to, sum_of(sums->count, branch->count),
                                sum_of(sums->mispredicted, branch->mispredicted),
                                sum_of(sums->predicted, branch->predicted)};
}

/* The function, unless it is `known`, and then the line or else the address. */
static struct table_cell place_for_people(struct table *table, const struct profile_frame *frame,
                                          uint32_t known)
{
    const char *place = "";
    if (frame->line)
        place = table_printf(table, " %s:%" PRIu32,
                             shows_paths(table)
                                 ? frame->file
                                 : profile_short_path(table->selection->profile, frame->file),
                             frame->line);
    if (!frame->line || table->print->show_address)
        place = table_printf(table, "%s 0x%" PRIx64, place, frame->address);
    bool same = frame->function == known;
    return (struct table_cell){.number = frame->function, same ? "" : NULL, .after = place + same};
}

static void put_end(struct table *table, const char *side, const struct profile_frame *frame)
{
    table_put(table, table_printf(table, "%s_symbol", side), NULL, COLUMN_NAME)->number =
        frame->function;
    table_put(table, table_printf(table, "%s_image", side), NULL, COLUMN_PATH)->text =
        image_text(table, frame->image);
    table_put(table, table_printf(table, "%s_address", side), NULL, COLUMN_ADDRESS)->number =
        frame->address;
    table_put(table, table_printf(table, "%s_file", side), NULL, COLUMN_PATH)->text = frame->file;
    table_put(table, table_printf(table, "%s_line", side), NULL, COLUMN_COUNT)->number =
        frame->line;
}

static void put_branch(struct table *table, const struct branch_table *jumps,
                       const struct branch_row *all, const struct row *row)
{
    const struct branch_row *branch = row->item;
    static const struct profile_frame nowhere = {.image = NO_ID, .file = ""};
    const struct profile_frame *frames = table->selection->frames.at;
    const struct profile_frame *from = table->is_blank ? &nowhere : &frames[branch->from];
    const struct profile_frame *to = table->is_blank ? &nowhere : &frames[branch->to];
    table_add_row(table, ROW_MAIN, row);
    if (table->audience == FOR_PEOPLE) {
        *table_put(table, NULL, "from", COLUMN_NAME) = place_for_people(table, from, NO_ID);
        *table_put(table, NULL, "to", COLUMN_NAME, .joint = " -> ") =
            place_for_people(table, to, from->function);
    } else {
        put_end(table, "from", from);
        put_end(table, "to", to);
    }
    put_group(table, row->group);
    double taken =
        jump_taken_percent(branch_table_jump(jumps, row->group, from->image, from->address));
    uint64_t judged = sum_of(branch->mispredicted, branch->predicted);
    table_put(table, "count", "records", COLUMN_COUNT, RECORDS_WIDTH)->number = branch->count;
    table_put(table, "percent", "%", COLUMN_PERCENT)->real = percent_of(branch->count, all->count);
    *table_put(table, "taken_percent", "taken %", COLUMN_PERCENT) = real_if(taken >= 0, taken);
    if (table->audience == FOR_PEOPLE && !all->mispredicted && !all->predicted)
        return;
    *table_put(table, "mispredicted", "missed", COLUMN_COUNT, NUMBER_WIDTH) =
        number_if(judged, branch->mispredicted);
    *table_put(table, NULL, "missed %", COLUMN_PERCENT) =
        real_if(judged, percent_of(branch->mispredicted, judged));
}

static int by_misses(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    const struct branch_row *first = a->item, *second = b->item;
    int order = COMPARE(second->mispredicted, first->mispredicted) ?: COMPARE(a->rank, b->rank);
    return order ?: COMPARE(b->weight, a->weight) ?: COMPARE(a->group, b->group);
}

void view_branches(struct table *table)
{
    struct selection *selection = table->selection;
    if (!has_event_flag(selection, EVENT_BRANCHES))
        selection_warn(selection, "the recording has no branch records; record with oprec -b");
    AUTO(branch_table_free) struct branch_table jumps;
    branch_table_build(&jumps, selection, selection->by);
    table_begin(table, selection->by, ORDER_WEIGHT, sizeof(struct branch_row));
    struct branch_row all = {0};
    vec_each (branch, &selection->branches) {
        struct row *row = table_find(table, table->groups.of_context[branch->context], NO_ID, 0,
                                     map_pair(branch->from, branch->to));
        row_set_function(row, selection, selection->frames.at[branch->from].function);
        row->frame = branch->from;
        row->weight = sum_of(row->weight, branch->count);
        add_records(row->item, branch);
        add_records(&all, branch);
    }
    bool usual = table->audience == FOR_PEOPLE && !table->top;
    AUTO_VEC row_vec missed = {0};
    vec_each (row, &table->offered) {
        row->small = percent_of(row->weight, all.count) < table->view->threshold;
        if (usual && ((struct branch_row *)row->item)->mispredicted)
            vec_push(&missed, *row);
    }
    if (usual && table->view->threshold < 0)
        table->top = HOTTEST_BRANCHES;
    table_arrange(table);
    vec_each (row, &table->offered)
        put_branch(table, &jumps, &all, row);
    if (missed.len)
        table_add_row(table, ROW_HEADING, NULL)->text = "the most mispredicted";
    vec_sort(&missed, by_misses);
    for (size_t i = 0; i < missed.len && i < MOST_MISSED; i++)
        put_branch(table, &jumps, &all, &missed.at[i]);
}
