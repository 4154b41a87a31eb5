/* --branches and --data as text. */
#include "report/out/text/columns.h"
#include "report/view/accesses.h"
#include "report/view/branches.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    HOTTEST_BRANCHES = 30, /* without -t */
    MOST_MISSED = 10,
    NAME_ROOM = 20,
    LEVELS_WIDTH = 28,
};

static int room_after(const struct report *report, int used)
{
    return MAX((int)(report->print->width ?: PIPED_WIDTH) - used, NAME_ROOM);
}

static double percent_of(uint64_t part, uint64_t whole)
{
    return amount_percent((struct amount){.weight = part}, (struct amount){.weight = whole});
}

/* A frame's function, if that differs from `known`, and its line or else its address. */
static void print_place(const struct report *report, uint32_t id, uint32_t known, int room)
{
    const struct profile_frame *frame = &report->selection->frames.at[id];
    if (frame->function != known) {
        text_print(report->out, shown_name(report, frame->function, room));
        putc(' ', report->out);
    }
    if (frame->line) {
        text_print(report->out,
                   report->print->long_filenames ? frame->file : basename(frame->file));
        fprintf(report->out, ":%" PRIu32, frame->line);
    }
    if (!frame->line || report->print->show_address)
        fprintf(report->out, "%s0x%" PRIx64, frame->line ? " " : "", frame->address);
}

static void print_branch(const struct report *report, const struct branch_table *table,
                         const struct branch_row *row)
{
    FILE *out = report->out;
    const struct profile_frame *from = &report->selection->frames.at[row->from];
    double taken = jump_taken_percent(branch_table_jump(table, from->image, from->address));
    int used = fprintf(out, "%11s %7.2f ", text_grouped(row->count).text,
                       percent_of(row->count, table->total));
    used += taken < 0 ? fprintf(out, "%7s ", "-") : fprintf(out, "%7.2f ", taken);
    if (table->mispredicted || table->predicted)
        used += fprintf(out, "%9s %8.2f ", text_grouped(row->mispredicted).text,
                        percent_of(row->mispredicted, sum_of(row->mispredicted, row->predicted)));
    int room = MAX(room_after(report, used) / 2 - NAME_ROOM, NAME_ROOM);
    putc(' ', out);
    print_place(report, row->from, NO_ID, room);
    fputs(" -> ", out);
    print_place(report, row->to, from->function, room);
    putc('\n', out);
}

static int by_misses(const void *a, const void *b)
{
    const struct branch_row *first = a, *second = b;
    return COMPARE(second->mispredicted, first->mispredicted) ?: COMPARE(first->from, second->from) ?: COMPARE(first->to, second->to);
}

void text_branches(const struct report *report)
{
    FILE *out = report->out;
    branches_check_recorded(report->selection);
    AUTO(branch_table_free) struct branch_table table;
    branch_table_build(&table, report->selection);
    double threshold = report->view->threshold;
    fprintf(out, "%11s %7s %7s ", "records", "%", "taken %");
    if (table.mispredicted || table.predicted)
        fprintf(out, "%9s %8s ", "missed", "missed %");
    fputs(" branch\n", out);
    size_t shown = 0;
    for (; shown < table.rows.len &&
           (threshold < 0 ? shown < HOTTEST_BRANCHES
                          : percent_of(table.rows.at[shown].count, table.total) >= threshold);
         shown++)
        print_branch(report, &table, &table.rows.at[shown]);
    if (threshold < 0 && shown < table.rows.len && !report->print->no_header)
        fprintf(out, "%zu more; -t 0 shows them\n", table.rows.len - shown);
    if (!table.mispredicted)
        return;
    fputs("-- the most mispredicted\n", out);
    vec_sort(&table.rows, by_misses);
    for (size_t i = 0; i < MIN(table.rows.len, MOST_MISSED) && table.rows.at[i].mispredicted; i++)
        print_branch(report, &table, &table.rows.at[i]);
}

void print_jump(FILE *out, const struct jump *jump)
{
    if (!jump)
        return;
    fputs("  # taken ", out);
    if (jump->reached)
        fprintf(out, "%.1f%%, ", jump_taken_percent(jump));
    fprintf(out, "%s times", text_grouped(jump->count).text);
    if (jump->mispredicted)
        fprintf(out, ", %s mispredicted", text_grouped(jump->mispredicted).text);
}

/* The two levels that served the most samples. */
static void print_levels(FILE *out, struct access_row row)
{
    uint64_t all = 0;
    for (int level = 0; level < LEVEL_KINDS; level++)
        all += row.levels[level];
    int used = 0;
    for (int round = 0; round < 2; round++) {
        enum memory_level best = LEVEL_L1;
        for (enum memory_level level = best; level < LEVEL_KINDS; level++)
            best = row.levels[level] > row.levels[best] ? level : best;
        if (row.levels[best])
            used += fprintf(out, "%s%s %.0f%%", round ? ", " : "", memory_level_name(best),
                            percent_of(row.levels[best], all));
        row.levels[best] = 0;
    }
    print_blanks(out, MAX(LEVELS_WIDTH - used, 1));
}

void text_accesses(const struct report *report)
{
    FILE *out = report->out;
    const struct selection *selection = report->selection;
    bool by_function = report->view->level == LEVEL_FUNCTION;
    AUTO(access_table_free) struct access_table table;
    access_table_build(&table, report->selection, by_function, report->view->threshold);
    int image = (int)strlen("image name "), used = 0;
    vec_each (row, &table.rows)
        if (row->image != NO_ID)
            column_widen(&image, selection->images.at[row->image].name);
    vec_each (event, &selection->events)
        used += fprintf(out, "%12.12s %7s  ",
                        selection->events.len > 1 ? event->is.name : "samples", "%");
    used += fprintf(out, "%s%-*s%-*s", table.has_latency ? " cycles  " : "",
                    table.has_levels ? LEVELS_WIDTH : 0, table.has_levels ? "found in" : "", image,
                    "image name");
    fputs(by_function ? "data <- code\n" : "data\n", out);
    int room = MAX(room_after(report, used) / (by_function ? 2 : 1) - 2, NAME_ROOM);
    vec_each (row, &table.rows) {
        for (size_t event = 0; event < selection->events.len; event++)
            fprintf(out, "%12" PRIu64 " %7.2f  ", row->amounts[event].samples,
                    amount_percent(row->amounts[event], selection->events.at[event].total));
        if (table.has_latency)
            fprintf(out, "%7s  ", row->timed ? text_grouped(row->latency / row->timed).text : "-");
        if (table.has_levels)
            print_levels(out, *row);
        print_cell(out, row->image == NO_ID ? "" : selection->images.at[row->image].name, image);
        text_print(out, row->image == NO_ID ? row->name : shown_text(report, row->name, room));
        if (by_function) {
            fputs(" <- ", out);
            text_print(out, shown_name(report, row->function, room));
        }
        putc('\n', out);
    }
}
