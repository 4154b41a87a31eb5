#include "report/view/tables/columns.h"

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

/* `column` says which event is meant. */
static void put_count(struct table *table, struct table_column column, const char *title,
                      const struct amount *amounts)
{
    const struct profile_event *event = &table->selection->events.at[column.event - 1];
    struct amount amount = amounts[column.event - 1];
    bool weight = shows_weight(event, table->print);
    table_put(table, NULL, title, COLUMN_AMOUNT, column.width ?: NUMBER_WIDTH, column.event,
              weight ? unit_named(event->is.unit) : UNIT_COUNT, .optional = column.optional)
        ->number = weight ? amount.weight : amount.samples;
}

static void put_share(struct table *table, struct table_column column, const char *title,
                      const struct amount *amounts, const struct row_amounts *all)
{
    uint32_t id = column.event - 1;
    bool of_row = all->whole && !table->view->global_percent;
    double percent = amount_percent(
        amounts[id], of_row ? all->whole[id] : table_whole(table->selection, table->view, id));
    column.title = title;
    column.type = COLUMN_PERCENT;
    *table_put_cell(table, &column) = (struct table_cell){
        .real = percent, .tone = percent >= HOT_PERCENT && !all->quiet ? TONE_BAD : TONE_PLAIN};
}

static void put_for_people(struct table *table, const struct row_amounts *all, uint32_t id)
{
    struct table_column plain = {.event = id + 1}, optional = {.event = id + 1, .optional = 1};
    if (table->is_tree) {
        put_count(table, plain, "total", all->total);
        put_share(table, plain, "%", all->total, all);
        put_count(table, optional, "self", all->own);
        put_share(table, optional, "self %", all->own, all);
        return;
    }
    const struct profile_event *event = &table->selection->events.at[id];
    const char *title = event->is_wall          ? "time"
                        : event_in_bytes(event) ? "bytes"
                        : table->print->weight  ? "weight"
                                                : "samples";
    put_count(table, plain, title, all->own);
    if (all->running)
        put_count(table, (struct table_column){.width = RUNNING_WIDTH, id + 1},
                  table_printf(table, "cum. %s", title), all->running);
    put_share(table, plain, "%", all->own, all);
    if (all->running)
        put_share(table, (struct table_column){.width = NUMBER_WIDTH - 1, id + 1}, "cum. %",
                  all->running, all);
    if (all->total) {
        put_count(table, plain, "total", all->total);
        put_share(table, plain, "total %", all->total, all);
    }
}

void put_amounts(struct table *table, const struct row_amounts *amounts)
{
    if (table->audience == FOR_PEOPLE) {
        for (uint32_t id = 0; id < table->selection->events.len; id++)
            put_for_people(table, amounts, id);
        return;
    }
    put_for_machines(table, amounts->own, false);
    if (amounts->total)
        put_for_machines(table, amounts->total, true);
}

void durations_add(struct durations *durations, uint64_t count, uint64_t total, uint64_t longest)
{
    durations->count += count;
    durations->total = sum_of(durations->total, total);
    durations->longest = MAX(durations->longest, longest);
    vec_push(&durations->lengths, (struct length){total / count, count});
}

static int by_mean(const void *a, const void *b)
{
    return COMPARE(((const struct length *)a)->mean, ((const struct length *)b)->mean);
}

void durations_finish(struct durations *durations)
{
    vec_sort(&durations->lengths, by_mean);
    uint64_t shorter = 0;
    vec_each (length, &durations->lengths) {
        if (100 * shorter < 50 * durations->count)
            durations->median = length->mean;
        if (100 * shorter < 99 * durations->count)
            durations->p99 = length->mean;
        shorter += length->count;
    }
    vec_free(&durations->lengths);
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
    *table_put(table, NULL, "linenr info", COLUMN_LOCATION, LOCATION_WIDTH) = (struct table_cell){
        .number = place.line,
        shows_paths(table) ? place.file : profile_short_path(selection->profile, place.file),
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

const char *group_text(struct table *table, uint32_t id, int width)
{
    if (id == NO_ID)
        return "";
    AUTO_FREE char *label = (table->print->long_filenames ? group_whole_label : group_label)(
        &table->groups.all.at[id], table->selection);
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

void put_group(struct table *table, uint32_t id)
{
    static const char *const titles[] = {"host", "run", "process", "thread", "core", "cpu"};
    static const struct group none = {.run = NO_ID, NO_ID, NO_ID, NO_ID};
    unsigned by = table->groups.by & ~(unsigned)BY_IDLE;
    if (by && table->audience != FOR_PEOPLE)
        put_group_keys(table, by, id == NO_ID ? &none : &table->groups.all.at[id]);
    else if (by)
        table_put(table, NULL, by & (by - 1) ? "split" : titles[__builtin_ctz(by)], COLUMN_GROUP,
                  NUMBER_WIDTH)
            ->text = group_text(table, id, LONGEST_LABEL);
}

void put_idle(struct table *table, const struct row *row)
{
    if (table->selection->has_idle)
        table_put(table, "idle", NULL, COLUMN_BOOL)->number = row->idle;
}
