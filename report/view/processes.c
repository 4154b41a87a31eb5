#include "report/view/processes.h"

static int by_start(const void *a, const void *b)
{
    const struct profile_process *first = *(const struct profile_process *const *)a;
    const struct profile_process *second = *(const struct profile_process *const *)b;
    return COMPARE(first->run, second->run) ?: COMPARE(first->start, second->start) ?: COMPARE(first->pid, second->pid) ?: COMPARE(first->end, second->end) ?: COMPARE(first, second);
}

struct node_links {
    uint32_t children;
    uint32_t successor; /* the program that it executed, or NO_ID */
};

struct process_builder {
    struct process_tree *tree;
    const struct selection *selection;
    struct map latest;            /* by run and pid, since pids are used again */
    VEC(struct node_links) links; /* for each node */
};

static uint32_t add_node(struct process_builder *builder, const struct profile_process *process,
                         uint32_t replaced)
{
    struct process_tree *tree = builder->tree;
    uint32_t id = (uint32_t)tree->nodes.len;
    struct process_node node = {
        .count = 1, .parent = replaced, .forked = process->start, .start = process->start};
    if (replaced != NO_ID) {
        builder->links.at[replaced].successor = id;
        const struct process_node *before = &tree->nodes.at[replaced];
        node.forked = node.start = before->unfinished ? node.start : before->end;
    } else if (process->parent) {
        node.parent = map_get(&builder->latest, map_pair(process->run, process->parent));
    }
    if (replaced == NO_ID && node.parent != NO_ID) {
        uint32_t parent = tree->nodes.at[node.parent].process;
        node.is_fork = !strcmp(process->command, builder->selection->processes.at[parent].command);
        builder->links.at[node.parent].children++;
    }
    vec_push(&tree->nodes, node);
    vec_push(&builder->links, (struct node_links){.successor = NO_ID});
    map_set(&builder->latest, map_pair(process->run, process->pid), id);
    return id;
}

static bool is_renamed(const struct profile_process *old, const struct profile_process *new)
{
    return old->start == new->start && old->end == new->end;
}

/* An exec ends one row of the profile and starts another, whose start may be that of the fork. */
static void add_process(struct process_builder *builder, const struct profile_process *process)
{
    struct process_tree *tree = builder->tree;
    const struct selection *selection = builder->selection;
    uint32_t id = map_get(&builder->latest, map_pair(process->run, process->pid));
    if (id == NO_ID || (!tree->nodes.at[id].unfinished && tree->nodes.at[id].end < process->start))
        id = add_node(builder, process, NO_ID);
    else if (!is_renamed(&selection->processes.at[tree->nodes.at[id].process], process))
        id = add_node(builder, process, id);
    struct process_node *node = &tree->nodes.at[id];
    node->process = (uint32_t)(process - selection->processes.at);
    node->unfinished = process->end == UINT64_MAX;
    node->end =
        MAX(node->start, node->unfinished ? selection->runs.at[process->run].to : process->end);
    tree->node_of[node->process] = id;
}

/* What a fork or a launcher does before its exec is its parent's work. */
static bool is_prelude(const struct process_builder *builder, const struct process_node *node,
                       struct node_links links)
{
    if (links.successor == NO_ID || links.children || node->parent == NO_ID)
        return false;
    return node->is_fork ||
           step_is_launcher(selection_application(builder->selection, node->process, false));
}

/* A step lasts until the last program of its process ends. */
static void join_execs(struct process_builder *builder)
{
    struct process_tree *tree = builder->tree;
    struct process_node *nodes = tree->nodes.at;
    const struct node_links *links = builder->links.at;
    for (size_t id = tree->nodes.len; id--;)
        if (links[id].successor != NO_ID) {
            nodes[id].end = nodes[links[id].successor].end;
            nodes[id].unfinished = nodes[links[id].successor].unfinished;
        }
    AUTO_FREE uint32_t *moved_to = no_ids(tree->nodes.len);
    uint32_t kept = 0;
    for (size_t id = 0; id < tree->nodes.len; id++) {
        struct process_node node = nodes[id];
        moved_to[id] = node.parent = node.parent == NO_ID ? NO_ID : moved_to[node.parent];
        if (is_prelude(builder, &node, links[id])) {
            nodes[links[id].successor].forked = node.forked;
            continue;
        }
        node.depth = node.parent == NO_ID ? 0 : nodes[node.parent].depth + 1;
        node.order = moved_to[id] = kept;
        struct time_range time = process_node_time(&node, builder->selection);
        node.elapsed = time.to - time.from;
        nodes[kept++] = node;
    }
    tree->nodes.len = kept;
    for (size_t id = 0; id < builder->selection->processes.len; id++)
        tree->node_of[id] = moved_to[tree->node_of[id]];
}

/* A shell or a tool without a source file takes that of its children, if they have only one. */
static void name_steps(struct process_tree *tree, const struct selection *selection)
{
    vec_extend(&tree->steps, tree->nodes.len);
    vec_each (node, &tree->nodes) {
        node->step = &tree->steps.at[node->order];
        step_read(&tree->steps.at[node->order], &selection->processes.at[node->process],
                  node->parent == NO_ID ? NULL : &tree->steps.at[node->parent]);
        if (node->is_fork && node->step->is_wrapper)
            step_name_subshell(&tree->steps.at[node->order]);
    }
    AUTO_FREE struct offer {
        const struct step_title *child;
        bool is_mixed;
    } *offers = must_calloc(tree->nodes.len + 1, sizeof *offers);
    for (size_t id = tree->nodes.len; id--;) {
        struct step_title *step = &tree->steps.at[id];
        uint32_t parent = tree->nodes.at[id].parent;
        if (parent == NO_ID)
            continue;
        if (offers[id].child && !offers[id].is_mixed && !step->source &&
            (step->is_tool || step->is_wrapper))
            step_adopt_source(step, offers[id].child);
        struct offer *offer = &offers[parent];
        offer->is_mixed |= offers[id].is_mixed;
        if (step->source) {
            offer->is_mixed |= offer->child && strcmp(offer->child->source, step->source) != 0;
            offer->child = step;
        }
    }
}

static struct time_range within(struct time_range time, struct time_range limits)
{
    time.from = MAX(time.from, limits.from);
    return (struct time_range){time.from, MAX(time.from, MIN(time.to, limits.to))};
}

struct time_range process_node_time(const struct process_node *node,
                                    const struct selection *selection)
{
    return within((struct time_range){node->start, node->end},
                  selection_main(selection)->is_wall ? selection->query.time : ALL_TIME);
}

void process_tree_build(struct process_tree *tree, const struct selection *selection)
{
    *tree = (struct process_tree){
        .node_of = must_calloc(selection->processes.len + 1, sizeof *tree->node_of)};
    vec_each (run, &selection->shown_runs) {
        struct time_range time =
            within((struct time_range){run->from, run->to}, selection->query.time);
        tree->elapsed = sum_of(tree->elapsed, time.to - time.from);
    }
    AUTO_VEC VEC(const struct profile_process *) sorted = {0};
    vec_each (process, &selection->processes)
        vec_push(&sorted, process);
    vec_sort(&sorted, by_start);
    struct process_builder builder = {tree, selection};
    vec_reserve(&tree->nodes, sorted.len + 1);
    vec_reserve(&builder.links, sorted.len + 1);
    vec_each (process, &sorted)
        add_process(&builder, *process);
    join_execs(&builder);
    name_steps(tree, selection);
    map_free(&builder.latest);
    vec_free(&builder.links);
}

void process_tree_free(struct process_tree *tree)
{
    vec_each (step, &tree->steps)
        step_free(step);
    vec_free(&tree->steps);
    vec_free(&tree->nodes);
    free(tree->node_of);
    free(tree->path_rests_on);
}
