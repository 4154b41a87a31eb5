#include "report/view/processes.h"

#include "libsample/base/intern.h"

#include <sys/param.h>

enum {
    /* A process stands out from those like it if it has this many times their mean, */
    OUTLIER_FACTOR = 3,
    OUTLIER_PERCENT = 5, /* and this much of the whole. */
};

static uint32_t add_node(struct process_tree *tree, struct process_node node)
{
    uint32_t id = (uint32_t)tree->nodes.len;
    node.first_child = node.last_child = node.next_sibling = NO_ID;
    node.depth = 0;
    if (node.parent != NO_ID) {
        struct process_node *parent = &tree->nodes.at[node.parent];
        node.depth = parent->depth + 1;
        *(parent->first_child == NO_ID ? &parent->first_child
                                       : &tree->nodes.at[parent->last_child].next_sibling) = id;
        parent->last_child = id;
    }
    vec_push(&tree->nodes, node);
    vec_extend(&tree->amounts, 2 * tree->nodes.len * tree->selection->events.len + 1);
    return id;
}

static void add_amounts(const struct process_tree *tree, struct amount *to,
                        const struct amount *more)
{
    for (size_t event = 0; event < tree->selection->events.len; event++)
        amount_add(&to[event], more[event]);
}

static uint64_t cost_of(const struct process_tree *tree, uint32_t node)
{
    const struct selection *selection = tree->selection;
    return selection->events.len ? process_amounts(tree, node, true)[selection->main_event].weight
                                 : 0;
}

static int by_start(const void *a, const void *b)
{
    const struct profile_process *first = *(const struct profile_process *const *)a;
    const struct profile_process *second = *(const struct profile_process *const *)b;
    return COMPARE(first->run, second->run) ?: COMPARE(first->start, second->start) ?: COMPARE(first->pid, second->pid) ?: COMPARE(first->end, second->end) ?: COMPARE(first, second);
}

/* An exec ends one row of the profile and starts another at the same moment, and both are one node.
 * A parent is the latest process with its pid, since pids are used again. */
static void add_processes(struct process_tree *tree, uint32_t *node_of)
{
    const struct selection *selection = tree->selection;
    VEC(const struct profile_process *) sorted = {0};
    vec_each (process, &selection->processes)
        vec_push(&sorted, process);
    vec_sort(&sorted, by_start);
    struct map latest = {0};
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
        node_of[row] = id;
    }
    map_free(&latest);
    vec_free(&sorted);
}

static void build_ungrouped(struct process_tree *tree)
{
    const struct selection *selection = tree->selection;
    AUTO_FREE uint32_t *node_of = must_calloc(selection->processes.len + 1, sizeof *node_of);
    add_processes(tree, node_of);
    vec_each (cell, &selection->cells) {
        const struct profile_context *context = &selection->contexts.at[cell->context];
        amount_add(process_amounts(tree, node_of[context->process], false) + context->event,
                   cell->amount);
    }
    for (uint32_t id = (uint32_t)tree->nodes.len; id--;) {
        add_amounts(tree, process_amounts(tree, id, true), process_amounts(tree, id, false));
        if (tree->nodes.at[id].parent != NO_ID)
            add_amounts(tree, process_amounts(tree, tree->nodes.at[id].parent, true),
                        process_amounts(tree, id, true));
    }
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
 * `group_of` holds its nodes; the processes that stand out in it then stay apart. */
static void group(struct process_tree *tree, const struct process_tree *processes,
                  const struct process_tree *earlier, uint32_t *group_of)
{
    const struct selection *selection = tree->selection;
    uint64_t whole =
        selection->events.len ? selection->events.at[selection->main_event].total.weight : 0;
    struct interner kinds = {0}, keys = {0};
    VEC(uint64_t) highest = {0};
    for (uint32_t id = 0; id < processes->nodes.len; id++) {
        struct process_node node = processes->nodes.at[id];
        const struct profile_process *process = &selection->processes.at[node.process];
        const struct process_node *like = earlier ? &earlier->nodes.at[group_of[id]] : NULL;
        uint64_t cost = cost_of(processes, id);
        bool apart =
            like &&
            (is_outlier(cost, cost_of(earlier, group_of[id]), like->count, whole) ||
             is_outlier(node.busy, like->busy, like->count, selection->runs.at[process->run].to));
        node.parent = node.parent == NO_ID ? NO_ID : group_of[node.parent];
        uint32_t key[] = {process->run, node.parent, kind_of_command(&kinds, process),
                          apart ? id : NO_ID};
        group_of[id] = intern(&keys, key, sizeof key);
        if (group_of[id] == tree->nodes.len) {
            add_node(tree, node);
            vec_push(&highest, cost);
        } else {
            struct process_node *all = &tree->nodes.at[group_of[id]];
            all->count++;
            all->end = MAX(all->end, node.end);
            all->busy = sum_of(all->busy, node.busy);
            all->unfinished |= node.unfinished;
            all->process = cost > highest.at[group_of[id]] ? node.process : all->process;
            highest.at[group_of[id]] = MAX(highest.at[group_of[id]], cost);
        }
        for (int total = 0; total < 2; total++)
            add_amounts(tree, process_amounts(tree, group_of[id], total),
                        process_amounts(processes, id, total));
    }
    vec_free(&highest);
    interner_free(&kinds);
    interner_free(&keys);
}

/* A step that only waits has no samples, and is still shown unless a filter has dropped some. */
static bool is_shown(const struct process_tree *tree, uint32_t id, double threshold)
{
    const struct selection *selection = tree->selection;
    bool filtered = false, reaches = false;
    for (size_t event = 0; event < selection->events.len; event++) {
        const struct profile_event *all = &selection->events.at[event];
        struct amount own = process_amounts(tree, id, true)[event];
        filtered |= all->total.samples < all->recorded.samples;
        reaches |= own.samples && amount_percent(own, all->total) >= threshold;
    }
    uint32_t run = selection->processes.at[tree->nodes.at[id].process].run;
    return selection->runs.at[run].selected && (reaches || (!filtered && threshold <= 0));
}

static void put_in_order(struct process_tree *tree, double threshold)
{
    const struct process_node *nodes = tree->nodes.at;
    for (uint32_t root = 0; root < tree->nodes.len; root++) {
        for (uint32_t id = nodes[root].parent == NO_ID ? root : NO_ID; id != NO_ID;) {
            bool shown = is_shown(tree, id, threshold);
            if (shown)
                vec_push(&tree->order, id);
            if (shown && nodes[id].first_child != NO_ID) {
                id = nodes[id].first_child;
                continue;
            }
            while (id != root && nodes[id].next_sibling == NO_ID)
                id = nodes[id].parent;
            id = nodes[id].next_sibling;
        }
    }
}

void process_tree_build(struct process_tree *tree, const struct selection *selection, bool grouped,
                        double threshold)
{
    *tree = (struct process_tree){selection};
    AUTO(process_tree_free) struct process_tree processes = {selection};
    AUTO(process_tree_free) struct process_tree first = {selection};
    build_ungrouped(grouped ? &processes : tree);
    if (grouped) {
        AUTO_FREE uint32_t *group_of = must_calloc(processes.nodes.len + 1, sizeof *group_of);
        group(&first, &processes, NULL, group_of);
        group(tree, &processes, &first, group_of);
    }
    put_in_order(tree, threshold);
}

void process_tree_free(struct process_tree *tree)
{
    vec_free(&tree->nodes);
    vec_free(&tree->amounts);
    vec_free(&tree->order);
}
