#include "report/view/tables/columns.h"

#include "report/view/spans.h"

enum {
    RUNNING_WIDTH = 14,
    LOCATION_WIDTH = 28,
    LONGEST_LABEL = 70,
};

#define HOT_PERCENT 5.0

static void put_for_machines(struct table *table, const struct amount *amounts, bool total)
{
    const struct selection *selection = table->selection;
    const char *samples = total ? "total_samples" : "samples";
    const char *weight = total ? "total_weight" : "weight";
    const char *percent = total ? "total_percent" : "percent";
    /* A recording that ends before its first event still has the titles. */
    size_t events = selection->events.len ?: 1;
    for (uint32_t id = 0; id < events; id++)
        table_put(table, samples, NULL, COLUMN_AMOUNT, .event = id + 1)->number =
            amounts[id].samples;
    for (uint32_t id = 0; id < events; id++)
        table_put(table, weight, NULL, COLUMN_AMOUNT, .event = id + 1)->number = amounts[id].weight;
    for (uint32_t id = 0; id < events; id++)
        table_put(table, percent, NULL, COLUMN_PERCENT, .event = id + 1)->real =
            table->is_blank ? 0
                            : amount_percent(amounts[id], table_whole(selection, table->view, id));
}

static void put_counts(struct table *table, struct table_column column,
                       const struct amount *amounts)
{
    column.type = COLUMN_AMOUNT;
    column.width = column.width ?: NUMBER_WIDTH;
    vec_each (event, &table->selection->events) {
        bool weight = shows_weight(event, table->print);
        struct amount amount = amounts[column.event++];
        column.is_time = weight && event_is_time(event);
        table_put_cell(table, &column)->number = weight ? amount.weight : amount.samples;
    }
}

static void put_shares(struct table *table, struct table_column column,
                       const struct amount *amounts, const struct row_amounts *all)
{
    column.type = COLUMN_PERCENT;
    for (uint32_t id = 0; id < table->selection->events.len; id++) {
        double percent =
            amount_percent(amounts[id], all->whole && !table->view->global_percent
                                            ? all->whole[id]
                                            : table_whole(table->selection, table->view, id));
        column.event = id + 1;
        *table_put_cell(table, &column) = (struct table_cell){
            .real = percent, .tone = percent >= HOT_PERCENT && !all->quiet ? TONE_BAD : TONE_PLAIN};
    }
}

#define TITLED(...) ((struct table_column){NULL, __VA_ARGS__})

void put_amounts(struct table *table, const struct row_amounts *amounts)
{
    const struct selection *selection = table->selection;
    if (table->audience != FOR_PEOPLE) {
        put_for_machines(table, amounts->own, false);
        if (amounts->total)
            put_for_machines(table, amounts->total, true);
        return;
    }
    if (table->is_tree) {
        put_counts(table, TITLED("total"), amounts->total);
        put_shares(table, TITLED("%"), amounts->total, amounts);
        put_counts(table, TITLED("self", .optional = 1), amounts->own);
        put_shares(table, TITLED("self %", .optional = 1), amounts->own, amounts);
        return;
    }
    const char *title = selection->events.len == 1 && selection->events.at[0].is_wall ? "time"
                        : table->print->weight                                        ? "weight"
                                                                                      : "samples";
    put_counts(table, TITLED(title), amounts->own);
    if (amounts->running)
        put_counts(table, TITLED(table_printf(table, "cum. %s", title), .width = RUNNING_WIDTH),
                   amounts->running);
    put_shares(table, TITLED("%"), amounts->own, amounts);
    if (amounts->running)
        put_shares(table, TITLED("cum. %", .width = NUMBER_WIDTH - 1), amounts->running, amounts);
    if (amounts->total) {
        put_counts(table, TITLED("total"), amounts->total);
        put_shares(table, TITLED("total %"), amounts->total, amounts);
    }
}

void put_durations(struct table *table, const struct durations *durations)
{
    bool any = durations->count;
    *table_put(table, NULL, "total", COLUMN_DURATION, NUMBER_WIDTH) =
        number_if(any, durations->total);
    table_put(table, "count", "count", COLUMN_COUNT, NUMBER_WIDTH)->number = durations->count;
    table_put(table, "total_ns", NULL, COLUMN_DURATION)->number = durations->total;
    *table_put(table, "p50_ns", "median", COLUMN_DURATION, NUMBER_WIDTH) =
        number_if(any, durations->median);
    *table_put(table, "p99_ns", "p99", COLUMN_DURATION, NUMBER_WIDTH) =
        number_if(any, durations->p99);
    *table_put(table, "max_ns", "longest", COLUMN_DURATION, NUMBER_WIDTH) =
        number_if(any, durations->longest);
}

const char *image_text(const struct table *table, uint32_t image)
{
    if (image == NO_ID)
        return "";
    const struct profile_image *row = &table->selection->images.at[image];
    return shows_paths(table) ? row->is.path : row->name;
}

void put_place(struct table *table, const struct row *row)
{
    const struct selection *selection = table->selection;
    struct profile_frame place = {.file = ""};
    if (row->frame != NO_ID) {
        place = selection->frames.at[row->frame];
    } else if (row->function != NO_ID) {
        const struct profile_function *is = &selection->functions.at[row->function];
        place = (struct profile_frame){.address = is->address, .file = is->file, .line = is->line};
    }
    if (table->print->show_address || table->view->level == LEVEL_ADDRESS)
        table_put(table, "address", table->is_tree ? NULL : "vma", COLUMN_ADDRESS)->number =
            place.address;
    if (!selection->profile->options->debug_info && table->view->level != LEVEL_LINE)
        return;
    table_put(table, "file", NULL, COLUMN_TEXT)->text = place.file;
    table_put(table, "line", NULL, COLUMN_COUNT)->number = place.line;
    *table_put(table, NULL, "linenr info", COLUMN_LOCATION, LOCATION_WIDTH) =
        (struct table_cell){.number = place.line,
                            shows_paths(table) ? place.file : basename(place.file),
                            .null = row->function == NO_ID};
}

struct table_cell *put_function(struct table *table, const struct row *row)
{
    const struct selection *selection = table->selection;
    bool known = row->function != NO_ID;
    bool inlined = known && selection->functions.at[row->function].inlined;
    size_t name = table->cells.len;
    *table_put(table, "symbol", "symbol name", COLUMN_NAME) = (struct table_cell){
        .number = row->function, known ? NULL : "[pruned]", .after = inlined ? " (inlined)" : NULL};
    /* A tree's room goes to its indentation. */
    if (!table->is_tree || shows_paths(table))
        *table_put(table, "image", "image name", COLUMN_PATH, PATH_WIDTH,
                   .if_varied = !shows_paths(table)) =
            (struct table_cell){.number = row->image, image_text(table, row->image)};
    if (selection->query.inlines)
        table_put(table, "inlined", NULL, COLUMN_BOOL)->number = inlined;
    put_place(table, row);
    return &table->cells.at[name];
}

const char *group_text(struct table *table, const struct groups *groups, uint32_t id, int width)
{
    if (id == NO_ID)
        return "";
    AUTO_FREE char *label = group_label(&groups->all.at[id], table->selection);
    AUTO_FREE char *cut = text_clipped(label, table->print->long_filenames ? 0 : width);
    return intern_keep(&table->strings, cut);
}

static void put_name(struct table *table, const char *key, const char *name)
{
    *table_put(table, key, NULL, COLUMN_TEXT) = (struct table_cell){.text = name, .null = !name};
}

/* A diff's groups have names, and no numbers of tasks. */
static void put_group_keys(struct table *table, unsigned by, const struct group *group)
{
    const struct selection *selection = table->selection;
    const struct profile_process *process =
        group->process == NO_ID ? NULL : &selection->processes.at[group->process];
    bool tasks = by & (BY_PROCESS | BY_THREAD);
    if (by & BY_HOST)
        put_name(table, "host", group->host);
    if (by & BY_RUN)
        *table_put(table, "run", NULL, COLUMN_COUNT) =
            number_if(group->run != NO_ID, group->run + 1);
    if (tasks && !table->diff)
        *table_put(table, "pid", NULL, COLUMN_COUNT) =
            number_if(process, process ? process->pid : 0);
    if (tasks)
        put_name(table, "process", process ? process->name : group->process_name);
    if (tasks && !table->diff)
        put_name(table, "command", process ? process->command : NULL);
    const struct profile_thread *thread =
        group->thread == NO_ID ? NULL : &selection->threads.at[group->thread];
    if (by & BY_THREAD && !table->diff)
        *table_put(table, "tid", NULL, COLUMN_COUNT) = number_if(thread, thread ? thread->tid : 0);
    if (by & BY_THREAD)
        put_name(table, "thread", thread ? thread->name : group->thread_name);
    if (by & BY_CORE)
        put_name(table, "core", group->core);
    if (by & BY_CPU)
        *table_put(table, "cpu", NULL, COLUMN_COUNT) = number_if(group->cpu != NO_ID, group->cpu);
}

void put_group(struct table *table, const struct groups *groups, uint32_t id)
{
    static const char *const titles[] = {"host", "run", "process", "thread", "core", "cpu"};
    static const struct group none = {.run = NO_ID, NO_ID, NO_ID, NO_ID};
    unsigned by = groups->by & ~(unsigned)BY_IDLE;
    if (by && table->audience != FOR_PEOPLE)
        put_group_keys(table, by, id == NO_ID ? &none : &groups->all.at[id]);
    else if (by)
        table_put(table, NULL, by & (by - 1) ? "split" : titles[__builtin_ctz(by)], COLUMN_GROUP,
                  NUMBER_WIDTH)
            ->text = group_text(table, groups, id, LONGEST_LABEL);
}

void put_idle(struct table *table, const struct row *row)
{
    if (table->selection->has_idle)
        table_put(table, "idle", NULL, COLUMN_BOOL)->number = row->idle;
}
