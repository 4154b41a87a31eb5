/* --processes: the tree of processes with their costs. Under --by each group has its own tree,
 * except that threads are listed, as no other process shares one. */
#include "report/view/processes.h"

#include "libsample/base/text.h"
#include "report/view/tables/columns.h"
#include "report/view/tables/stages.h"

enum {
    TIME_WIDTH = 7,
    /* For people, unless -t or --top is given: */
    FEW_ROWS = 20, /* so many are shown however small they are */
    MOST_ROWS = 45,
};

struct process_rows {
    struct table *table;
    struct process_tree tree;
    struct map row_of;    /* by node and group */
    VEC(uint32_t) path;   /* nodes that lack a row */
    bool has_whole_steps; /* a row has all of its step, and not just one thread's or CPU's part */
    bool shows_elapsed;   /* its total is elapsed time */
    bool marks_chain;
    stage_vec stages;
    struct map stage_of; /* by thread, or else by node */
};

static uint32_t find_row(struct process_rows *all, uint32_t node, uint32_t group)
{
    struct table *table = all->table;
    uint32_t id = NO_ID;
    for (; node != NO_ID && (id = map_get(&all->row_of, map_pair(node, group))) == NO_ID;
         node = table->groups.by & BY_THREAD ? NO_ID : all->tree.nodes.at[node].parent)
        vec_push(&all->path, node);
    while (all->path.len) {
        node = all->path.at[--all->path.len];
        struct row *row = table_offer(table, group, id);
        row->item = &all->tree.nodes.at[node];
        row->application = all->tree.nodes.at[node].process;
        row->section = table->groups.by ? table->groups.all.at[group].cpu : 0;
        row->rank = id == NO_ID ? all->tree.nodes.at[node].order : all->tree.nodes.at[node].forked;
        id = table_row_id(table, row);
        map_set(&all->row_of, map_pair(node, group), id);
    }
    return id;
}

static uint32_t node_of_row(const struct process_rows *all, const struct row *row)
{
    return (uint32_t)((const struct process_node *)row->item - all->tree.nodes.at);
}

/* A step that only waits has no samples, and is still in its parent's run and on its host. */
static void offer_all(struct process_rows *all)
{
    struct table *table = all->table;
    const struct selection *selection = table->selection;
    AUTO_FREE uint32_t *group_of = must_calloc(all->tree.nodes.len + 1, sizeof *group_of);
    vec_each (cell, &selection->cells) {
        const struct profile_context *context = &selection->contexts.at[cell->context];
        uint32_t node = all->tree.node_of[context->process];
        size_t row = find_row(all, node, table->groups.of_context[cell->context]);
        amount_add(&table->offered.at[row].amounts[context->event], cell->amount);
    }
    if (!all->has_whole_steps)
        return;
    vec_each (row, &table->offered)
        group_of[node_of_row(all, row)] = row->group + 1;
    for (uint32_t id = 0; id < all->tree.nodes.len; id++) {
        uint32_t parent = all->tree.nodes.at[id].parent;
        if (!group_of[id])
            group_of[id] = parent != NO_ID ? group_of[parent] : !table->groups.by;
        if (group_of[id])
            find_row(all, id, group_of[id] - 1);
    }
}

/* Whether the selection has all that each process did in the chosen time. */
static bool has_whole_processes(const struct selection *selection)
{
    const struct query *query = &selection->query;
    const string_vec *specs = query->operands->specs;
    return !query_picks_code(query) && !query->latency && !specs[SPEC_TGID].len &&
           !specs[SPEC_TID].len && !specs[SPEC_COMM].len && !specs[SPEC_SPAN].len;
}

static bool is_elapsed(const struct process_rows *all, size_t event)
{
    return all->shows_elapsed && event == all->table->selection->main_event;
}

static double total_percent(const struct process_rows *all, const struct row *row, size_t event)
{
    const struct selection *selection = all->table->selection;
    struct amount total = row->amounts[selection->events.len + event];
    return is_elapsed(all, event)
               ? percent_of(total.weight, all->tree.elapsed)
               : amount_percent(total, table_whole(selection, all->table->view, event));
}

/* One without samples is shown unless a filter has dropped some. */
static bool is_shown(const struct process_rows *all, const struct row *row)
{
    const struct selection *selection = all->table->selection;
    double threshold = all->table->view->threshold;
    bool filtered = false, reaches = false;
    for (size_t event = 0; event < selection->events.len; event++) {
        filtered |= event_is_filtered(&selection->events.at[event]);
        reaches |= row->amounts[selection->events.len + event].samples &&
                   total_percent(all, row, event) >= threshold;
    }
    return selection->runs.at[selection->processes.at[row->application].run].selected &&
           (reaches || (!filtered && threshold <= 0));
}

/* A process's total has its descendants' amounts too. Of wall time it has each moment once, since
 * every wrapper waits while the step within it works. */
static void add_totals(struct process_rows *all)
{
    struct table *table = all->table;
    size_t events = table->selection->events.len, main = table->selection->main_event;
    bool is_whole = has_whole_processes(table->selection);
    for (size_t id = table->offered.len; id--;) {
        struct row *row = &table->offered.at[id];
        struct row *parent = row->parent == NO_ID ? NULL : &table->offered.at[row->parent];
        struct amount *total = row->amounts + events;
        amounts_add(total, row->amounts, events);
        if (parent)
            amounts_add(parent->amounts + events, total, events);
        uint64_t elapsed = ((const struct process_node *)row->item)->elapsed;
        if (all->shows_elapsed)
            total[main].weight = is_whole ? elapsed : MIN(elapsed, total[main].weight);
        row->weight = MAX(row->weight, events ? total[main].weight : 0);
        if (parent)
            parent->weight = MAX(parent->weight, row->weight);
        row->small = !is_shown(all, row);
    }
}

static int largest_first(const void *left, const void *right, void *rows)
{
    const struct row *a = (struct row *)rows + *(const uint32_t *)left;
    const struct row *b = (struct row *)rows + *(const uint32_t *)right;
    const struct process_node *one = a->item, *other = b->item;
    return COMPARE(a->small, b->small) ?: COMPARE(other->share, one->share) ?: COMPARE(a, b);
}

static void fit_screen(struct table *table)
{
    row_vec *rows = &table->offered;
    AUTO_FREE uint32_t *order = sorted_ids(rows->len, largest_first, rows->at);
    if (rows->len <= FEW_ROWS || rows->at[order[FEW_ROWS]].small)
        return;
    size_t left_out = 0;
    for (size_t i = 1; i < rows->len && !rows->at[order[i]].small; i++) {
        struct row *row = &rows->at[order[i]];
        row->small =
            i >= MOST_ROWS || ((const struct process_node *)row->item)->share < LEAST_STEP_PERCENT;
        left_out += row->small;
    }
    if (left_out)
        vec_push(&table->notes, table_printf(table, "%s; -t 0 shows every step",
                                             text_counted(left_out, "smaller row").text));
}

static void put_duration(struct table *table, const char *title, uint64_t time, const char *after)
{
    *table_put(table, NULL, title, COLUMN_DURATION, TIME_WIDTH) =
        (struct table_cell){.number = time, .after = after};
}

static void put_elapsed(const struct process_rows *all, const struct row *row)
{
    struct table *table = all->table;
    const struct process_node *node = row->item;
    uint32_t event = table->selection->main_event;
    put_duration(table, "elapsed", row->amounts[table->selection->events.len + event].weight,
                 node->unfinished ? "+" : NULL);
    table_put(table, NULL, "%", COLUMN_PERCENT)->real = total_percent(all, row, event);
    *table_put(table, NULL, "path %", COLUMN_PERCENT) =
        real_if(node->path.total, percent_of(node->path.total, all->tree.elapsed));
    put_duration(table, "start", node->start, NULL);
    put_duration(table, "CPU", node->cpu.total, NULL);
}

static void put_cost(const struct process_rows *all, const struct row *row)
{
    struct table *table = all->table;
    const struct selection *selection = table->selection;
    const struct process_node *node = row->item;
    const struct profile_event *event = selection_main(selection);
    uint64_t whole = table_whole(selection, table->view, selection->main_event).weight;
    bool is_cpu = all->tree.has_cpu && !event->is_wall;
    *table_put(table, NULL, is_cpu ? "CPU" : "total", COLUMN_COUNT, TIME_WIDTH) =
        (struct table_cell){
            .number = row->weight,
            table_printf(table, "%s", quantity_text(row->weight, unit_named(event->is.unit)).text)};
    table_put(table, NULL, "%", COLUMN_PERCENT)->real = percent_of(row->weight, whole);
    table_put(table, NULL, "self %", COLUMN_PERCENT)->real =
        percent_of(row->amounts[selection->main_event].weight, whole);
    if (selection->by & BY_THREAD) /* a recording has no thread's start or end */
        return;
    put_duration(table, "start", node->start, NULL);
    put_duration(table, "elapsed", node->elapsed,
                 node->unfinished    ? "+"
                 : !all->marks_chain ? NULL
                 : node->on_path     ? "*"
                                     : " ");
}

/* A compiler's command line is too long to read, so its source file stands for it. */
static void put_for_people(const struct process_rows *all, const struct row *row,
                           const char *command)
{
    struct table *table = all->table;
    const struct process_node *node = row->item;
    (all->shows_elapsed ? put_elapsed : put_cost)(all, row);
    const struct step_title *step = node->step;
    if (step && (step->source || step->is_tool || (node->is_fork && step->is_wrapper)) &&
        !table->print->long_filenames)
        command = table_printf(table, "%s", step->name);
    *table_put(table, NULL, "command", COLUMN_COMMAND) = (struct table_cell){
        .text = command, node->count > 1 ? table_printf(table, "%u x ", node->count) : NULL};
    if (node->count > 1)
        table->preface = "N x: like commands together, shown by the largest";
}

static void put_step(const struct process_rows *all, const struct row *row)
{
    static const struct step_title none = {.name = ""};
    struct table *table = all->table;
    const struct process_node *node = row->item;
    const struct step_title *step = node->step ?: &none;
    bool has_cpu = all->has_whole_steps && all->tree.has_cpu;
    bool has_path = all->has_whole_steps && all->tree.has_path;
    table_put(table, "name", NULL, COLUMN_TEXT)->text = table_printf(table, "%s", step->name);
    *table_put(table, "source", NULL, COLUMN_TEXT) = (struct table_cell){
        .text = table_printf(table, "%s", step->source ?: ""), .null = !step->source};
    table_put(table, "elapsed_ns", NULL, COLUMN_DURATION)->number = node->elapsed;
    *table_put(table, "cpu_ns", NULL, COLUMN_DURATION) = number_if(has_cpu, node->cpu.own);
    *table_put(table, "total_cpu_ns", NULL, COLUMN_DURATION) = number_if(has_cpu, node->cpu.total);
    table_put(table, "on_path", NULL, COLUMN_BOOL)->number = node->on_path;
    *table_put(table, "path_ns", NULL, COLUMN_DURATION) = number_if(has_path, node->path.own);
    *table_put(table, "total_path_ns", NULL, COLUMN_DURATION) =
        number_if(has_path, node->path.total);
    if (!event_is_all_wall(selection_main(table->selection)))
        return;
    uint32_t id = table->is_blank ? NO_ID
                  : table->groups.by & BY_THREAD
                      ? map_get(&all->stage_of, table->groups.all.at[row->group].thread)
                      : map_get(&all->stage_of, node_of_row(all, row));
    put_stage_shares(table, id == NO_ID ? NULL : &all->stages.at[id], false);
}

static void put_process(const struct process_rows *all, const struct row *row)
{
    static const struct profile_process nobody = {.command = ""};
    struct table *table = all->table;
    const struct selection *selection = table->selection;
    const struct process_node *node = row->item;
    const struct profile_process *process = &nobody;
    if (!table->is_blank)
        process = &selection->processes
                       .at[table->groups.by & BY_THREAD ? table->groups.all.at[row->group].process
                                                        : node->process];
    table_add_row(table, ROW_MAIN, row);
    if (table->audience == FOR_PEOPLE)
        put_for_people(all, row, process->command);
    table_put(table, "run", NULL, COLUMN_COUNT)->number = process->run + 1;
    table_put(table, "pid", NULL, COLUMN_COUNT)->number = process->pid;
    *table_put(table, "parent", NULL, COLUMN_COUNT) = number_if(process->parent, process->parent);
    table_put(table, "depth", NULL, COLUMN_COUNT)->number = node->depth;
    table_put(table, "command", NULL, COLUMN_COMMAND)->text = process->command;
    put_group(table, row->group);
    table_put(table, "start_ns", NULL, COLUMN_DURATION)->number = node->start;
    *table_put(table, "end_ns", NULL, COLUMN_DURATION) = number_if(!node->unfinished, node->end);
    uint32_t events = (uint32_t)selection->events.len ?: table->is_blank;
    for (uint32_t id = 0; id < 2 * events; id++)
        table_put(table, id < events ? "weight" : "total_weight", NULL, COLUMN_AMOUNT,
                  .event = (id < events ? id : id - events) + 1)
            ->number = row->amounts[id].weight;
    if (table->audience != FOR_PEOPLE)
        put_step(all, row);
}

/* A process that is in several stages has the shares of the one that lasted longest. */
static void find_stages(struct process_rows *all)
{
    const struct selection *selection = all->table->selection;
    if (!event_is_all_wall(selection_main(selection)))
        return;
    if (has_whole_processes(selection))
        all->stages = stages_find(selection);
    bool by_thread = all->table->groups.by & BY_THREAD;
    vec_each (stage, &all->stages)
        vec_each (thread, &stage->threads)
            if (by_thread || stage->kind != STAGE_THREADS)
                map_intern(&all->stage_of,
                           by_thread ? *thread
                                     : all->tree.node_of[selection->threads.at[*thread].process],
                           (uint32_t)(stage - all->stages.at));
    if (all->has_whole_steps || all->table->audience != FOR_PEOPLE)
        put_stages(all->table, &all->stages);
}

static void build_tree(struct process_rows *all)
{
    struct table *table = all->table;
    struct selection *selection = table->selection;
    bool people = table->audience == FOR_PEOPLE, timed = false;
    process_tree_build(&all->tree, selection);
    process_tree_measure(&all->tree, selection);
    vec_each (node, &all->tree.nodes) {
        timed |= node->start || !node->unfinished;
        all->marks_chain |= !all->tree.has_path && !node->on_path && !node->unfinished &&
                            node->parent != NO_ID && all->tree.nodes.at[node->parent].on_path;
    }
    if (!timed && all->tree.nodes.len > 1)
        selection_warn(selection,
                       "the recording does not say when its processes started or ended, or "
                       "which started which");
    AUTO_FREE char *programs =
        people && all->tree.nodes.len > FEW_ROWS ? process_tree_programs(&all->tree) : NULL;
    if (programs)
        vec_push(&table->notes, table_printf(table, "CPU by program: %s", programs));
    if (people && !(selection->by & BY_THREAD))
        process_tree_fold(&all->tree, selection, table->view->threshold);
}

void view_processes(struct table *table)
{
    struct selection *selection = table->selection;
    bool people = table->audience == FOR_PEOPLE;
    if (people && !selection->events.len)
        return;
    struct process_rows all = {table};
    all.has_whole_steps = !(selection->by & (BY_THREAD | BY_CORE | BY_CPU));
    all.shows_elapsed = all.has_whole_steps && event_is_all_wall(selection_main(selection));
    unsigned by = selection->by & BY_THREAD ? selection_split(selection) : selection->by;
    table_begin(table, by & ~(unsigned)BY_PROCESS, ORDER_RANK, sizeof(struct process_node));
    build_tree(&all);
    if (people)
        selection_warn_of_other_events(selection, selection->main_event);
    find_stages(&all);
    offer_all(&all);
    add_totals(&all);
    if (table_threshold(table, 1) > 0 && table->view->threshold < 0 && all.has_whole_steps)
        fit_screen(table);
    table->is_tree = true;
    table_arrange(table);
    vec_each (row, &table->offered)
        put_process(&all, row);
    if (all.marks_chain && !all.shows_elapsed && !(selection->by & BY_THREAD))
        vec_push(&table->notes, "* is on the chain of steps that ended last; oprec --wall finds "
                                "the critical path");
    if (event_is_peak(selection_main(selection)) && all.tree.nodes.len > 1)
        vec_push(&table->notes, "Each has what it held at the peak of them all; tgid: or comm: "
                                "finds one's own peak");
    if (all.tree.path_rests_on && all.shows_elapsed)
        vec_push(&table->notes, table_printf(table, "%s", all.tree.path_rests_on));
    process_tree_free(&all.tree);
    stages_free(&all.stages);
    map_free(&all.stage_of);
    map_free(&all.row_of);
    vec_free(&all.path);
}
