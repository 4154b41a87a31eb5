/* Finds the processes that pipes connect. Waits alone would not do, because the slowest stage may
 * never wait, so the pipes that each program had as stdin and stdout count too. */
#include "report/view/steps/plan.h"

#include "libsample/base/text.h"
#include "libsample/format/waits.h"

struct pipe_end {
    uint32_t node, inode;
    enum pipe_side side;
};

struct plumber {
    struct stage_planner *planner;
    const struct process_node *nodes;
    VEC(struct pipe_end) ends;
    struct map first_end[2]; /* for each side: (run, inode) -> a node */
    uint32_t *joined_to;     /* each node: another of its pipeline, itself, or NO_ID */
    uint32_t *neighbours[2]; /* each node: the siblings forked just before and just after it */
};

enum pipe_side call_side(const char *name)
{
    if (starts_with(name, "read") || starts_with(name, "recv"))
        return PIPE_READ;
    return starts_with(name, "write") || starts_with(name, "send") ? PIPE_WRITE : PIPE_UNKNOWN;
}

static const struct profile_process *process_of(const struct plumber *plumber, uint32_t node)
{
    return &plumber->planner->wall->processes.at[plumber->nodes[node].process];
}

static uint64_t pipe_key(const struct plumber *plumber, struct pipe_end end)
{
    return map_pair(process_of(plumber, end.node)->run, end.inode);
}

/* A pipe that a process has from its parent is the parent's. */
static void add_end(struct plumber *plumber, struct pipe_end end)
{
    struct map *sides = &plumber->planner->sides;
    uint32_t parent = plumber->nodes[end.node].parent;
    if (!end.inode || end.side == PIPE_UNKNOWN ||
        map_get(sides, map_pair(end.node, end.inode)) != NO_ID)
        return;
    map_set(sides, map_pair(end.node, end.inode), end.side);
    if (parent != NO_ID && map_get(sides, map_pair(parent, end.inode)) == end.side)
        return;
    vec_push(&plumber->ends, end);
    map_intern(&plumber->first_end[end.side], pipe_key(plumber, end), end.node);
}

static void find_ends(struct plumber *plumber)
{
    const struct stage_planner *planner = plumber->planner;
    for (uint32_t id = 0; id < planner->tree.nodes.len; id++) {
        add_end(plumber, (struct pipe_end){id, process_of(plumber, id)->input, PIPE_READ});
        add_end(plumber, (struct pipe_end){id, process_of(plumber, id)->output, PIPE_WRITE});
    }
    vec_each (cell, &planner->wall->cells) {
        struct profile_call call = planner->calls[cell - planner->wall->cells.at];
        add_end(plumber, (struct pipe_end){cell_node(planner, cell), pipe_inode(call.target),
                                           call_side(call.name)});
    }
}

static int by_parent_and_fork(const void *left, const void *right, void *nodes)
{
    const struct process_node *a = (struct process_node *)nodes + *(const uint32_t *)left;
    const struct process_node *b = (struct process_node *)nodes + *(const uint32_t *)right;
    return COMPARE(a->parent, b->parent) ?: COMPARE(a->forked, b->forked) ?: COMPARE(a, b);
}

static void find_neighbours(struct plumber *plumber, const uint32_t *order, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (plumber->nodes[order[i]].parent == plumber->nodes[order[i - 1]].parent) {
            plumber->neighbours[PIPE_READ][order[i]] = order[i - 1];
            plumber->neighbours[PIPE_WRITE][order[i - 1]] = order[i];
        }
}

static uint32_t pipeline_of(struct plumber *plumber, uint32_t node)
{
    uint32_t *to = plumber->joined_to;
    to[node] = to[node] == NO_ID ? node : to[node];
    while (to[node] != node)
        node = to[node] = to[to[node]];
    return node;
}

/* A subshell need not execute a program or wait, so it may show no pipe. A shell forks the stages
 * in order, and then it is the one beside the end that is seen. */
static uint32_t find_other_end(const struct plumber *plumber, struct pipe_end end)
{
    uint32_t other = map_get(&plumber->first_end[!end.side], pipe_key(plumber, end));
    uint32_t next = plumber->neighbours[end.side][end.node];
    if (other != NO_ID || next == NO_ID)
        return other;
    return plumber->nodes[next].is_fork && plumber->nodes[next].step->is_wrapper &&
                   !plumber->nodes[end.node].is_fork
               ? next
               : NO_ID;
}

/* The stages are the two siblings that the ends descend from. If one end descends from the other,
 * a parent is only collecting the output of its child. */
static void join(struct plumber *plumber, struct pipe_end end)
{
    const struct process_node *nodes = plumber->nodes;
    uint32_t one = end.node, other = find_other_end(plumber, end);
    if (other == NO_ID)
        return;
    while (nodes[one].parent != nodes[other].parent) {
        uint32_t *deeper = nodes[one].depth > nodes[other].depth ? &one : &other;
        *deeper = nodes[*deeper].parent;
    }
    if (one == other || nodes[one].forked > nodes[other].end ||
        nodes[other].forked > nodes[one].end)
        return;
    map_set(&plumber->planner->sides, map_pair(one, end.inode), end.side);
    map_set(&plumber->planner->sides, map_pair(other, end.inode), !end.side);
    uint32_t pipeline = pipeline_of(plumber, one);
    plumber->joined_to[pipeline_of(plumber, other)] = pipeline;
}

static void add_plans(struct plumber *plumber, const uint32_t *order, size_t count)
{
    struct stage_planner *planner = plumber->planner;
    AUTO(map_free) struct map plan_of = {0};
    for (size_t i = 0; i < count; i++) {
        if (plumber->joined_to[order[i]] == NO_ID)
            continue;
        uint32_t id =
            map_intern(&plan_of, pipeline_of(plumber, order[i]), (uint32_t)planner->plans.len);
        vec_extend(&planner->plans, id + 1);
        struct stage_plan *plan = &planner->plans.at[id];
        struct planned_stage stage = {STAGE_COMMAND, .workers = 1,
                                      .lifetime = plumber->nodes[order[i]].elapsed,
                                      .function = NO_ID};
        vec_push(&stage.members, order[i]);
        vec_push(&plan->stages, stage);
        plan->elapsed = MAX(plan->elapsed, stage.lifetime);
    }
}

/* A loop runs one pipeline many times, each too briefly to matter by itself. */
static void join_repeats(struct stage_planner *planner, size_t first)
{
    AUTO(interner_free) struct interner keys = {0};
    size_t kept = first;
    for (size_t id = first; id < planner->plans.len; id++) {
        struct stage_plan plan = planner->plans.at[id];
        AUTO(buffer_free) struct buffer key = {0};
        vec_each (stage, &plan.stages) {
            const struct process_node *node = &planner->tree.nodes.at[stage->members.at[0]];
            buffer_printf(&key, "%u %s%c", node->parent, node->step->program, 0);
        }
        size_t place = first + intern(&keys, key.at, key.len);
        if (place == kept) {
            planner->plans.at[kept++] = plan;
            continue;
        }
        struct stage_plan *all = &planner->plans.at[place];
        all->elapsed = sum_of(all->elapsed, plan.elapsed);
        vec_each (stage, &plan.stages) {
            struct planned_stage *same = &all->stages.at[stage - plan.stages.at];
            same->lifetime = sum_of(same->lifetime, stage->lifetime);
            vec_push(&same->members, stage->members.at[0]);
            vec_free(&stage->members);
        }
        vec_free(&plan.stages);
    }
    planner->plans.len = kept;
}

void plan_pipelines(struct stage_planner *planner)
{
    size_t count = planner->tree.nodes.len;
    AUTO_FREE uint32_t *order = sorted_ids(count, by_parent_and_fork, planner->tree.nodes.at);
    AUTO_FREE uint32_t *joined_to = no_ids(count), *before = no_ids(count), *after = no_ids(count);
    struct plumber plumber = {planner, planner->tree.nodes.at, .joined_to = joined_to,
                              .neighbours = {before, after}};
    find_ends(&plumber);
    find_neighbours(&plumber, order, count);
    vec_each (end, &plumber.ends)
        join(&plumber, *end);
    size_t first = planner->plans.len;
    add_plans(&plumber, order, count);
    join_repeats(planner, first);
    vec_free(&plumber.ends);
    map_free(&plumber.first_end[PIPE_READ]);
    map_free(&plumber.first_end[PIPE_WRITE]);
}
