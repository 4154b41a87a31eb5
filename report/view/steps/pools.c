/* Finds the processes or threads that do the same work side by side. */
#include "report/view/steps/plan.h"

#include <ctype.h>

enum {
    LASTING_PERCENT = 75,    /* the workers of a pool live for this much of its time, */
    LEAST_POOL_PERCENT = 10, /* and the pool for this much of its parent's */
};

/* What a thread did, as far as that tells its stage. */
struct thread_work {
    uint64_t wall;
    uint32_t function; /* the outermost of the user's that it spent most time in, or NO_ID */
};

/* Workers often differ in a number, such as that of a descriptor. */
static uint32_t intern_without_digits(struct interner *texts, const char *text)
{
    AUTO_FREE char *copy = must_strdup(text);
    size_t length = 0;
    for (; *text; text++)
        if (!isdigit((unsigned char)*text))
            copy[length++] = *text;
    return intern(texts, copy, length);
}

/* Such a program keeps a number of places filled with short jobs. */
static bool hands_out_jobs(const struct step_title *step)
{
    return !strcmp(step->program, "xargs") || !strcmp(step->program, "perl parallel");
}

static int ascending(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* The members are in order of starting. */
static uint32_t most_at_once(const struct stage_planner *planner, const id_vec *members)
{
    const struct process_node *nodes = planner->tree.nodes.at;
    AUTO_VEC VEC(uint64_t) ends = {0};
    vec_each (id, members)
        vec_push(&ends, nodes[*id].end);
    vec_sort(&ends, ascending);
    size_t most = 0, ended = 0;
    for (size_t i = 0; i < ends.len; i++) {
        while (ended <= i && ends.at[ended] <= nodes[members->at[i]].start)
            ended++;
        most = MAX(most, i + 1 - ended);
    }
    return (uint32_t)most;
}

/* Takes the members over, if they are a pool. */
static void add_process_pool(struct stage_planner *planner, id_vec *members)
{
    const struct process_node *nodes = planner->tree.nodes.at;
    const struct process_node *parent = &nodes[nodes[members->at[0]].parent];
    uint32_t workers = most_at_once(planner, members);
    uint64_t lived = 0, from = UINT64_MAX, to = 0;
    vec_each (id, members) {
        struct time_range time = process_node_time(&nodes[*id], planner->wall);
        lived = sum_of(lived, nodes[*id].elapsed);
        from = MIN(from, time.from);
        to = MAX(to, time.to);
    }
    bool last = (double)lived * 100 >= (double)(to - from) * (double)members->len * LASTING_PERCENT;
    if (workers < 2 || percent_of(to - from, parent->elapsed) < LEAST_POOL_PERCENT ||
        !(hands_out_jobs(parent->step) || (last && !parent->step->is_wrapper)))
        return;
    struct planned_stage feeder = {STAGE_PROCESSES, .is_feeder = true, .workers = 1,
                                   .lifetime = parent->elapsed, .function = NO_ID};
    vec_push(&feeder.members, parent->order);
    struct stage_plan plan = {.elapsed = MAX(parent->elapsed, to - from)};
    vec_push(&plan.stages, feeder);
    vec_push(&plan.stages,
             (struct planned_stage){
                 STAGE_PROCESSES, *members, .workers = workers, .lifetime = to - from,
                 .vacant = to - from - MIN(to - from, lived / workers), .function = NO_ID});
    *members = (id_vec){0};
    vec_push(&planner->plans, plan);
}

void plan_process_pools(struct stage_planner *planner)
{
    AUTO(interner_free) struct interner texts = {0}, keys = {0};
    AUTO_VEC VEC(id_vec) groups = {0};
    vec_each (node, &planner->tree.nodes) {
        if (node->parent == NO_ID)
            continue;
        const char *command = planner->wall->processes.at[node->process].command;
        bool is_job = hands_out_jobs(planner->tree.nodes.at[node->parent].step);
        if (!is_job && (node->step->source || node->step->is_tool))
            continue;
        uint32_t key[] = {node->parent, is_job ? NO_ID : intern_without_digits(&texts, command)};
        uint32_t id = intern(&keys, key, sizeof key);
        vec_extend(&groups, id + 1);
        vec_push(&groups.at[id], node->order);
    }
    vec_each (members, &groups) {
        if (members->len > 1)
            add_process_pool(planner, members);
        vec_free(members);
    }
}

/* For each stack, the outermost function that is the user's, or NO_ID. */
static uint32_t *find_entries(const struct selection *wall)
{
    uint32_t *entries = no_ids(wall->stacks.len);
    for (uint32_t id = 0; id < wall->stacks.len; id++) {
        uint32_t parent = wall->stacks.at[id].parent;
        const struct profile_frame *frame = selection_leaf(wall, id);
        entries[id] = parent == NO_ID ? NO_ID : entries[parent];
        const struct profile_function *function = &wall->functions.at[frame->function];
        if (entries[id] == NO_ID && frame_is_own(wall->profile, frame) && function->named &&
            strcmp(function->name, "_start") != 0)
            entries[id] = frame->function;
    }
    return entries;
}

static struct thread_work *find_work(const struct selection *wall)
{
    struct thread_work *work = must_calloc(wall->threads.len + 1, sizeof *work);
    AUTO_FREE uint32_t *entries = find_entries(wall);
    AUTO_FREE uint64_t *most = must_calloc(wall->threads.len + 1, sizeof *most);
    AUTO_FREE uint64_t *sums = must_calloc(wall->cells.len + 1, sizeof *sums);
    AUTO(map_free) struct map sum_of_pair = {0};
    for (size_t id = 0; id < wall->threads.len; id++)
        work[id].function = NO_ID;
    vec_each (cell, &wall->cells) {
        uint32_t thread = wall->contexts.at[cell->context].thread, entry = entries[cell->stack];
        work[thread].wall = sum_of(work[thread].wall, cell->amount.weight);
        if (entry == NO_ID)
            continue;
        uint64_t *sum =
            &sums[map_intern(&sum_of_pair, map_pair(thread, entry), (uint32_t)sum_of_pair.len)];
        *sum = sum_of(*sum, cell->amount.weight);
        if (*sum > most[thread]) {
            most[thread] = *sum;
            work[thread].function = entry;
        }
    }
    return work;
}

/* Threads are alike by their names or, if they have only that of their process, by their functions.
 * Those that run none of the user's code are a runtime's helpers, except for the unnamed workers of
 * a program that has none at all. */
void plan_thread_pools(struct stage_planner *planner)
{
    const struct selection *wall = planner->wall;
    AUTO_FREE struct thread_work *work = find_work(wall);
    AUTO(interner_free) struct interner texts = {0}, keys = {0};
    AUTO(map_free) struct map plan_of = {0}, stage_of = {0};
    AUTO_FREE bool *has_own_code = must_calloc(wall->processes.len + 1, sizeof *has_own_code);
    for (size_t id = 0; id < wall->threads.len; id++)
        has_own_code[wall->threads.at[id].process] |= work[id].function != NO_ID;
    size_t first = planner->plans.len;
    for (uint32_t id = 0; id < wall->threads.len; id++) {
        const struct profile_thread *thread = &wall->threads.at[id];
        const struct profile_process *process = &wall->processes.at[thread->process];
        bool is_main = thread->tid == process->pid, is_named = strcmp(thread->name, process->name);
        if (work[id].function == NO_ID && (has_own_code[thread->process] || is_named ||
                                           (thread->idle && !is_main) || !work[id].wall))
            continue;
        uint32_t key[] = {thread->process, is_main, intern_without_digits(&texts, thread->name),
                          is_named ? NO_ID : work[id].function};
        uint32_t number = map_intern(&plan_of, thread->process, (uint32_t)planner->plans.len);
        vec_extend(&planner->plans, number + 1);
        struct stage_plan *plan = &planner->plans.at[number];
        number = map_intern(&stage_of, intern(&keys, key, sizeof key), (uint32_t)plan->stages.len);
        if (number == plan->stages.len)
            vec_push(&plan->stages, (struct planned_stage){STAGE_THREADS, .function = key[3]});
        struct planned_stage *stage = &plan->stages.at[number];
        vec_push(&stage->members, id);
        stage->workers++;
        stage->lifetime = sum_of(stage->lifetime, work[id].wall);
    }
    for (size_t id = first; id < planner->plans.len; id++) {
        struct stage_plan *plan = &planner->plans.at[id];
        vec_each (stage, &plan->stages) {
            stage->lifetime /= stage->workers;
            if (plan->stages.len > 1 || stage->workers > 1)
                plan->elapsed = MAX(plan->elapsed, stage->lifetime);
        }
    }
}
