/* --processes: the tree of processes with their costs. Under --by each group has its own tree,
 * except that threads are listed, as no other process shares one. */
#include "report/view/processes.h"

#include "report/view/tables/columns.h"

enum {
    TIME_WIDTH = 10
};

struct process_rows {
    struct table *table;
    struct process_tree tree;
    struct map row_of;  /* by node and group */
    VEC(uint32_t) path; /* nodes that lack a row */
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
        row->rank = node;
        id = table_row_id(table, row);
        map_set(&all->row_of, map_pair(node, group), id);
    }
    return id;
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
    if (table->groups.by & (BY_THREAD | BY_CORE | BY_CPU))
        return;
    vec_each (row, &table->offered)
        group_of[row->rank] = row->group + 1;
    for (uint32_t id = 0; id < all->tree.nodes.len; id++) {
        uint32_t parent = all->tree.nodes.at[id].parent;
        if (!group_of[id])
            group_of[id] = parent != NO_ID ? group_of[parent] : !table->groups.by;
        if (group_of[id])
            find_row(all, id, group_of[id] - 1);
    }
}

/* One without samples is shown unless a filter has dropped some. */
static bool is_shown(const struct table *table, const struct row *row)
{
    const struct selection *selection = table->selection;
    double threshold = table->view->threshold;
    bool filtered = false, reaches = false;
    for (size_t event = 0; event < selection->events.len; event++) {
        const struct profile_event *all = &selection->events.at[event];
        struct amount total = row->amounts[selection->events.len + event];
        filtered |= all->total.samples < all->recorded.samples;
        reaches |= total.samples &&
                   amount_percent(total, table_whole(selection, table->view, event)) >= threshold;
    }
    return selection->runs.at[selection->processes.at[row->application].run].selected &&
           (reaches || (!filtered && threshold <= 0));
}

/* A process's total has its descendants' amounts too. */
static void add_totals(struct table *table)
{
    size_t events = table->selection->events.len;
    for (size_t id = table->offered.len; id--;) {
        struct row *row = &table->offered.at[id];
        struct amount *total = row->amounts + events;
        amounts_add(total, row->amounts, events);
        if (row->parent != NO_ID)
            amounts_add(table->offered.at[row->parent].amounts + events, total, events);
        row->weight = events ? total[table->selection->main_event].weight : 0;
        row->small = !is_shown(table, row);
    }
}

static void put_for_people(struct table *table, const struct row *row, const char *command)
{
    const struct selection *selection = table->selection;
    const struct process_node *node = row->item;
    uint32_t event = selection->main_event;
    uint64_t whole = table_whole(selection, table->view, event).weight;
    table_put(table, NULL, "total",
              event_is_time(&selection->events.at[event]) ? COLUMN_DURATION : COLUMN_COUNT,
              TIME_WIDTH)
        ->number = row->weight;
    table_put(table, NULL, "%", COLUMN_PERCENT)->real = percent_of(row->weight, whole);
    table_put(table, NULL, "self %", COLUMN_PERCENT)->real =
        percent_of(row->amounts[event].weight, whole);
    bool timed = !(selection->by & BY_THREAD); /* a recording has no thread's start or end */
    table_put(table, NULL, timed ? "start" : NULL, COLUMN_DURATION, TIME_WIDTH)->number =
        node->start;
    *table_put(table, NULL, timed ? "length" : NULL, COLUMN_DURATION, TIME_WIDTH) =
        (struct table_cell){.number = node->end - node->start,
                            .after = node->unfinished ? "+" : NULL};
    *table_put(table, NULL, "command", COLUMN_COMMAND) = (struct table_cell){
        .text = command, node->count > 1 ? table_printf(table, "%u x ", node->count) : NULL};
    if (node->count > 1)
        table->preface = "N x: like commands together, shown by the costliest";
}

static void put_process(struct table *table, const struct row *row)
{
    static const struct profile_process nobody = {.command = ""};
    const struct selection *selection = table->selection;
    const struct process_node *node = row->item;
    const struct profile_process *process = &nobody;
    if (!table->is_blank)
        process = &selection->processes
                       .at[table->groups.by & BY_THREAD ? table->groups.all.at[row->group].process
                                                        : node->process];
    table_add_row(table, ROW_MAIN, row);
    if (table->audience == FOR_PEOPLE)
        put_for_people(table, row, process->command);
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
}

void view_processes(struct table *table)
{
    struct selection *selection = table->selection;
    bool people = table->audience == FOR_PEOPLE, timed = false;
    if (people && !selection->events.len)
        return;
    struct process_rows all = {table};
    unsigned by = selection->by & BY_THREAD ? selection_split(selection) : selection->by;
    table_begin(table, by & ~(unsigned)BY_PROCESS, ORDER_RANK, sizeof(struct process_node));
    process_tree_build(&all.tree, selection, people && !(selection->by & BY_THREAD));
    vec_each (node, &all.tree.nodes)
        timed |= node->start || !node->unfinished;
    if (!timed && all.tree.nodes.len > 1)
        selection_warn(selection,
                       "the recording does not say when its processes started or ended, or "
                       "which started which");
    if (people)
        selection_warn_of_other_events(selection, selection->main_event);
    offer_all(&all);
    add_totals(table);
    table->is_tree = true;
    table_arrange(table);
    vec_each (row, &table->offered)
        put_process(table, row);
    process_tree_free(&all.tree);
    map_free(&all.row_of);
    vec_free(&all.path);
}
