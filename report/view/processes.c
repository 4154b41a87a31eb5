#include "report/view/processes.h"

#include "libsample/base/intern.h"

enum {
    /* A process stands out from those like it if it has this many times their mean, */
    OUTLIER_FACTOR = 3,
    OUTLIER_PERCENT = 5, /* and this much of the whole. */
};

static uint32_t add_node(struct process_tree *tree, struct process_node node)
{
    node.depth = node.parent < tree->nodes.len ? tree->nodes.at[node.parent].depth + 1 : 0;
    vec_push(&tree->nodes, node);
    return (uint32_t)tree->nodes.len - 1;
}

static int by_start(const void *a, const void *b)
{
    const struct profile_process *first = *(const struct profile_process *const *)a;
    const struct profile_process *second = *(const struct profile_process *const *)b;
    return COMPARE(first->run, second->run) ?: COMPARE(first->start, second->start) ?: COMPARE(first->pid, second->pid) ?: COMPARE(first->end, second->end) ?: COMPARE(first, second);
}

/* An exec ends one row of the profile and starts another at the same moment, and both are one node.
 * A parent is the latest process with its pid, since pids are used again. */
static void add_processes(struct process_tree *tree, const struct selection *selection)
{
    AUTO_VEC VEC(const struct profile_process *) sorted = {0};
    vec_each (process, &selection->processes)
        vec_push(&sorted, process);
    vec_sort(&sorted, by_start);
    AUTO(map_free) struct map latest = {0};
    vec_each (each, &sorted) {
        const struct profile_process *process = *each;
        uint32_t row = (uint32_t)(process - selection->processes.at);
        uint32_t id = map_get(&latest, map_pair(process->run, process->pid));
        if (id == NO_ID ||
            (!tree->nodes.at[id].unfinished && tree->nodes.at[id].end < process->start)) {
            uint32_t parent =
                process->parent ? map_get(&latest, map_pair(process->run, process->parent)) : NO_ID;
            id = add_node(
                tree, (struct process_node){.count = 1, .parent = parent, .start = process->start});
            map_set(&latest, map_pair(process->run, process->pid), id);
        }
        struct process_node *node = &tree->nodes.at[id];
        node->process = row;
        node->unfinished = process->end == UINT64_MAX;
        node->end =
            MAX(node->start, node->unfinished ? selection->runs.at[process->run].to : process->end);
        node->busy = node->end - node->start;
        tree->node_of[row] = id;
    }
}

static void add_costs(struct process_tree *tree, const struct selection *selection)
{
    struct process_node *nodes = tree->nodes.at;
    vec_each (cell, &selection->cells) {
        const struct profile_context *context = &selection->contexts.at[cell->context];
        uint64_t *cost = &nodes[tree->node_of[context->process]].cost;
        *cost = sum_of(*cost, context->event == selection->main_event ? cell->amount.weight : 0);
    }
    for (size_t id = tree->nodes.len; id--;)
        if (nodes[id].parent != NO_ID)
            nodes[nodes[id].parent].cost = sum_of(nodes[nodes[id].parent].cost, nodes[id].cost);
}

/* Commands are alike if they run one program and, if that is an interpreter, one script. */
static uint32_t kind_of_command(struct interner *kinds, const struct profile_process *process)
{
    static const char *const interpreters[] = {"sh",   "bash", "dash", "zsh", "python",
                                               "perl", "ruby", "node", "java"};
    const char *script = "";
    for (size_t i = 0; i < COUNT_OF(interpreters); i++) {
        size_t length = strlen(interpreters[i]);
        if (strncmp(process->name, interpreters[i], length) != 0 ||
            process->name[length + strspn(process->name + length, "0123456789.")])
            continue;
        script = process->command;
        do {
            script += strcspn(script, " ");
            script += strspn(script, " '");
        } while (*script == '-');
    }
    AUTO_FREE char *kind =
        must_asprintf("%s %.*s", process->name, (int)strcspn(script, " '"), script);
    return intern_string(kinds, kind);
}

static bool is_outlier(uint64_t own, uint64_t group, uint32_t count, uint64_t whole)
{
    return count > 1 && own && (double)own * 100 >= (double)whole * OUTLIER_PERCENT &&
           (double)own * (count - 1) > (double)(group - own) * OUTLIER_FACTOR;
}

/* `group_of` receives each process's node. If `earlier` is given, it is such a grouping, and
 * `group_of` holds its nodes; the processes that stand out in it then stay apart. So do those that
 * a filter has left nothing of. */
static void group(struct process_tree *tree, const struct process_tree *processes,
                  const struct process_tree *earlier, uint32_t *group_of,
                  const struct selection *selection)
{
    const struct profile_event *event = selection_main(selection);
    uint64_t whole = event->total.weight;
    struct interner kinds = {0}, keys = {0};
    AUTO_VEC VEC(uint64_t) highest = {0};
    for (uint32_t id = 0; id < processes->nodes.len; id++) {
        struct process_node node = processes->nodes.at[id];
        const struct profile_process *process = &selection->processes.at[node.process];
        const struct process_node *like = earlier ? &earlier->nodes.at[group_of[id]] : NULL;
        uint64_t cost = node.cost;
        bool apart = like && (is_outlier(cost, like->cost, like->count, whole) ||
                              is_outlier(node.busy, like->busy, like->count,
                                         selection->runs.at[process->run].to));
        node.parent = node.parent == NO_ID ? NO_ID : group_of[node.parent];
        uint32_t key[] = {process->run, node.parent, kind_of_command(&kinds, process),
                          apart ? id : NO_ID,
                          !cost && event->total.samples < event->recorded.samples};
        group_of[id] = intern(&keys, key, sizeof key);
        if (group_of[id] >= highest.len) {
            add_node(tree, node);
            vec_push(&highest, cost);
        } else {
            struct process_node *all = &tree->nodes.at[group_of[id]];
            all->count++;
            all->end = MAX(all->end, node.end);
            all->busy = sum_of(all->busy, node.busy);
            all->cost = sum_of(all->cost, cost);
            all->unfinished |= node.unfinished;
            all->process = cost > highest.at[group_of[id]] ? node.process : all->process;
            highest.at[group_of[id]] = MAX(highest.at[group_of[id]], cost);
        }
    }
    interner_free(&kinds);
    interner_free(&keys);
}

void process_tree_build(struct process_tree *tree, const struct selection *selection, bool grouped)
{
    *tree = (struct process_tree){
        .node_of = must_calloc(selection->processes.len + 1, sizeof *tree->node_of)};
    add_processes(tree, selection);
    if (!grouped || !tree->nodes.len)
        return;
    add_costs(tree, selection);
    AUTO(process_tree_free) struct process_tree processes = *tree, first = {0};
    AUTO_FREE uint32_t *group_of = must_calloc(processes.nodes.len + 1, sizeof *group_of);
    *tree = (struct process_tree){.node_of = processes.node_of};
    processes.node_of = NULL;
    group(&first, &processes, NULL, group_of, selection);
    group(tree, &processes, &first, group_of, selection);
    for (size_t id = 0; id < selection->processes.len; id++)
        tree->node_of[id] = group_of[tree->node_of[id]];
}

void process_tree_free(struct process_tree *tree)
{
    vec_free(&tree->nodes);
    free(tree->node_of);
}
