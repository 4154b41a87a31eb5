/* Adds up the time of each stage, and finds the bottleneck. */
#include "report/view/steps/plan.h"

#include "libsample/base/text.h"
#include "libsample/format/waits.h"

#include <ctype.h>

enum {
    MOST_PLANS = 16,         /* the longest so many are added up, */
    LEAST_PLAN_PERCENT = 5,  /* if they last this much of the run */
    BOTTLENECK_PERCENT = 50, /* of the pipeline's time, a bottleneck has this much as its own */
    HELD_UP_PERCENT = 20,    /* and another stage waits for this much of its life */
    TIE_PERCENT = 10,        /* between stages whose own times are this close, running decides */
};

enum stage_state {
    STATE_RUNNING,
    STATE_READY,
    STATE_STARVED,
    STATE_BACKED_UP,
    STATE_OWN_WAIT, /* for the disk, a timer or the network */
    STATE_LOCK,
    STATE_OTHER,
    STAGE_STATES
};

struct stage_sums {
    uint64_t of[STAGE_STATES];
};

static bool has_any_word(const char *name, const char *const *words)
{
    for (; *words; words++) {
        const char *at = strstr(name, *words);
        if (at && (at == name || !isalpha((unsigned char)at[-1])) &&
            !islower((unsigned char)at[strlen(*words)]))
            return true;
    }
    return false;
}

/* A wait for room in a queue looks like one for work, except in the names of its functions. */
static bool is_handing_over(const struct selection *wall, uint32_t stack)
{
    static const char *const taking[] = {"get",     "pop",     "take",     "recv",   "receive",
                                         "dequeue", "consume", "consumer", "result", NULL};
    static const char *const giving[] = {"put",   "push", "give",   "send",    "enqueue",  "submit",
                                         "offer", "add",  "insert", "produce", "producer", NULL};
    for (; stack != NO_ID; stack = wall->stacks.at[stack].parent) {
        const char *name = leaf_function(wall, stack)->name;
        if (has_any_word(name, taking) || has_any_word(name, giving))
            return !has_any_word(name, taking);
    }
    return false;
}

static enum stage_state state_of_side(enum pipe_side side)
{
    return side == PIPE_READ ? STATE_STARVED : side == PIPE_WRITE ? STATE_BACKED_UP : STATE_OTHER;
}

/* Only the stage's own pipes count, and not those between the processes within it. */
static enum stage_state command_state(const struct stage_planner *planner, uint32_t node,
                                      const struct profile_cell *cell, struct profile_call call)
{
    uint32_t inode = pipe_inode(call.target);
    if (inode) {
        uint32_t side = map_get(&planner->sides, map_pair(node, inode));
        return side == NO_ID ? STATE_OTHER : state_of_side(side);
    }
    if (cell->wait == WAIT_POLL && !*call.target)
        return planner->wall->processes.at[planner->tree.nodes.at[node].process].input
                   ? STATE_STARVED
                   : STATE_OWN_WAIT;
    bool is_unknown =
        cell->wait == WAIT_IO && !*call.target && call_side(call.name) != PIPE_UNKNOWN;
    return is_unknown || cell->wait == WAIT_BLOCKED || cell->wait == WAIT_CHILD ||
                   cell->wait == WAIT_IDLE
               ? STATE_OTHER
           : cell->wait == WAIT_LOCK ? STATE_LOCK
                                     : STATE_OWN_WAIT;
}

static enum stage_state pool_state(const struct stage_planner *planner,
                                   const struct planned_stage *stage,
                                   const struct profile_cell *cell, struct profile_call call)
{
    bool is_local = pipe_inode(call.target) || starts_with(call.target, "socket:[");
    switch (cell->wait) {
    case WAIT_IDLE:
        return is_handing_over(planner->wall, cell->stack) ? STATE_BACKED_UP : STATE_STARVED;
    case WAIT_IO:
        if (starts_with(call.name, "accept"))
            return STATE_STARVED;
        return is_local ? state_of_side(call_side(call.name))
               : *call.target || call_side(call.name) == PIPE_UNKNOWN ? STATE_OWN_WAIT
                                                                      : STATE_OTHER;
    case WAIT_POLL:
        return is_local || starts_with(call.name, "epoll") ? STATE_STARVED
               : *call.target                              ? STATE_OWN_WAIT
                                                           : STATE_OTHER;
    case WAIT_CHILD:
        return stage->is_feeder ? STATE_BACKED_UP : STATE_OTHER;
    case WAIT_LOCK:
        return STATE_LOCK;
    case WAIT_SLEEP:
        return STATE_OWN_WAIT;
    default:
        return STATE_OTHER;
    }
}

/* A thread's stage in a plan, and the member that it is or descends from. */
struct stage_seat {
    uint32_t stage, member;
};

static enum stage_state state_of(const struct stage_planner *planner, const struct stage_plan *plan,
                                 struct stage_seat seat, const struct profile_cell *cell)
{
    const struct planned_stage *stage = &plan->stages.at[seat.stage];
    struct profile_call call = planner->calls[cell - planner->wall->cells.at];
    if (cell->wait == NO_ID)
        return STATE_RUNNING;
    if (wait_is_ready(cell->wait))
        return STATE_READY;
    return stage->kind == STAGE_COMMAND ? command_state(planner, seat.member, cell, call)
                                        : pool_state(planner, stage, cell, call);
}

static struct stage_seat *no_seats(size_t count)
{
    struct stage_seat *seats = must_calloc(count + 1, sizeof *seats);
    for (size_t id = 0; id < count; id++)
        seats[id].stage = NO_ID;
    return seats;
}

static struct stage_seat *seat_threads(const struct stage_planner *planner,
                                       const struct stage_plan *plan)
{
    const struct process_tree *tree = &planner->tree;
    struct stage_seat *of_thread = no_seats(planner->wall->threads.len);
    AUTO_FREE struct stage_seat *of_node = no_seats(tree->nodes.len);
    vec_each (stage, &plan->stages)
        vec_each (member, &stage->members)
            (stage->kind == STAGE_THREADS ? of_thread : of_node)[*member] =
                (struct stage_seat){(uint32_t)(stage - plan->stages.at), *member};
    vec_each (node, &tree->nodes) {
        uint32_t above = node->parent == NO_ID ? NO_ID : of_node[node->parent].stage;
        if (of_node[node->order].stage == NO_ID && above != NO_ID &&
            !plan->stages.at[above].is_feeder)
            of_node[node->order] = of_node[node->parent];
    }
    for (size_t id = 0; id < planner->wall->threads.len; id++)
        if (of_thread[id].stage == NO_ID)
            of_thread[id] = of_node[tree->node_of[planner->wall->threads.at[id].process]];
    return of_thread;
}

/* Takes two amounts out of what is left, both scaled down if that is too little. */
static void take_pair(uint64_t *left, uint64_t *one, uint64_t *other)
{
    double both = (double)*one + (double)*other;
    if (both > (double)*left) {
        *one = MIN((uint64_t)((double)*one / both * (double)(*left >> 1)) << 1, *left);
        *other = *other ? *left - *one : 0;
    }
    *left -= MIN(*left, sum_of(*one, *other));
}

/* A stage's threads can add up to more than its lifetime. A command's waits for its pipes then come
 * first, as they hold up all of it. In a pool its work does, as helper threads wait beside that. */
static void settle(struct stage *stage, const struct planned_stage *planned, struct stage_sums sums)
{
    /* Processes that share a queue take a lock, and its holder waits for work on behalf of all. */
    if (planned->kind == STAGE_PROCESSES)
        sums.of[STATE_STARVED] =
            sum_of(sums.of[STATE_STARVED],
                   MIN(sums.of[STATE_LOCK], sums.of[STATE_STARVED] * (planned->workers - 1)));
    for (int state = 0; state < STAGE_STATES; state++)
        sums.of[state] /= planned->workers;
    stage->running = sums.of[STATE_RUNNING];
    stage->ready = sums.of[STATE_READY];
    stage->starved = sum_of(sums.of[STATE_STARVED], planned->vacant);
    stage->backed_up = sums.of[STATE_BACKED_UP];
    uint64_t left = stage->lifetime, own_wait = sums.of[STATE_OWN_WAIT];
    if (planned->kind == STAGE_COMMAND)
        take_pair(&left, &stage->starved, &stage->backed_up);
    take_pair(&left, &stage->running, &stage->ready);
    take_pair(&left, &own_wait, &(uint64_t){0});
    if (planned->kind != STAGE_COMMAND) {
        take_pair(&left, &stage->backed_up, &(uint64_t){0});
        take_pair(&left, &stage->starved, &(uint64_t){0});
    }
    stage->own = stage->running + stage->ready + own_wait;
}

/* A command is named after the process within it that ran most, if it is only a wrapper. */
static char *name_stage(const struct stage_planner *planner, const struct planned_stage *planned,
                        const struct stage *stage)
{
    const struct selection *wall = planner->wall;
    const char *name;
    bool is_numbered = false;
    if (planned->kind != STAGE_THREADS) {
        const struct step_title *step = planner->tree.nodes.at[planned->members.at[0]].step;
        if (step->is_wrapper || stage->workers > 1)
            step = planner->tree.nodes.at[planner->tree.node_of[stage->process]].step;
        name = planned->members.len > stage->workers ? step->program : step->name;
    } else if (planned->function != NO_ID) {
        name = wall->functions.at[planned->function].name;
    } else {
        name = wall->threads.at[planned->members.at[0]].name;
        is_numbered = true;
    }
    if (stage->workers == 1)
        return must_strdup(name);
    size_t length = strlen(name);
    while (is_numbered && length > 1 && strchr("0123456789-_#/ ", name[length - 1]))
        length--;
    return must_asprintf("%u x %.*s", stage->workers, (int)length, name);
}

static void add_up(const struct stage_planner *planner, const struct stage_plan *plan,
                   struct stage *stages)
{
    const struct selection *wall = planner->wall;
    AUTO_FREE struct stage_seat *seats = seat_threads(planner, plan);
    AUTO_FREE struct stage_sums *sums = must_calloc(plan->stages.len, sizeof *sums);
    AUTO_FREE uint64_t *ran = must_calloc(wall->processes.len + 1, sizeof *ran);
    vec_each (cell, &wall->cells) {
        const struct profile_context *context = &wall->contexts.at[cell->context];
        uint32_t id = seats[context->thread].stage;
        if (id == NO_ID)
            continue;
        enum stage_state state = state_of(planner, plan, seats[context->thread], cell);
        sums[id].of[state] = sum_of(sums[id].of[state], cell->amount.weight);
        if (state == STATE_RUNNING)
            ran[context->process] = sum_of(ran[context->process], cell->amount.weight);
    }
    for (uint32_t thread = 0; thread < wall->threads.len; thread++) {
        if (seats[thread].stage == NO_ID)
            continue;
        struct stage *stage = &stages[seats[thread].stage];
        uint32_t process = wall->threads.at[thread].process;
        stage->process = ran[process] > ran[stage->process] ? process : stage->process;
        vec_push(&stage->threads, thread);
    }
    for (size_t id = 0; id < plan->stages.len; id++) {
        settle(&stages[id], &plan->stages.at[id], sums[id]);
        stages[id].name = name_stage(planner, &plan->stages.at[id], &stages[id]);
    }
}

static bool reaches(uint64_t part, uint64_t whole, int percent)
{
    return part && percent_of(part, whole) >= percent;
}

static void mark_bottleneck(struct stage *first, const struct stage *end)
{
    uint64_t most = 0;
    for (const struct stage *stage = first; stage < end; stage++)
        most = MAX(most, stage->own);
    struct stage *best = NULL;
    for (struct stage *stage = first; stage < end; stage++)
        if (reaches(stage->own, most, 100 - TIE_PERCENT) &&
            (!best || stage->own - stage->ready > best->own - best->ready))
            best = stage;
    if (!best || !reaches(best->own, best->elapsed, BOTTLENECK_PERCENT))
        return;
    for (const struct stage *stage = first; stage < end; stage++)
        best->is_bottleneck |= stage != best && reaches(stage->starved + stage->backed_up,
                                                        stage->lifetime, HELD_UP_PERCENT);
}

/* Threads that neither share a job nor wait for one another are no pipeline. */
static bool work_together(const struct stage *first, const struct stage *end)
{
    for (const struct stage *stage = first; stage < end; stage++)
        if (stage->kind != STAGE_THREADS || stage->workers > 1 || stage->is_bottleneck)
            return true;
    return false;
}

static void stage_free(struct stage *stage)
{
    free((char *)stage->name);
    vec_free(&stage->threads);
}

static void add_stages(stage_vec *stages, const struct stage_planner *planner,
                       const struct stage_plan *plan)
{
    size_t first = stages->len;
    uint32_t pipeline = first ? vec_last(stages)->pipeline + 1 : 0;
    vec_reserve(stages, first + plan->stages.len);
    vec_each (planned, &plan->stages) {
        uint32_t member = planned->members.at[0];
        vec_push(stages,
                 (struct stage){planned->kind == STAGE_THREADS
                                    ? planner->wall->threads.at[member].process
                                    : planner->tree.nodes.at[member].process,
                                pipeline, .lifetime = planned->lifetime, .kind = planned->kind,
                                .workers = planned->workers, .elapsed = plan->elapsed});
    }
    add_up(planner, plan, stages->at + first);
    mark_bottleneck(stages->at + first, stages->at + stages->len);
    if (!work_together(stages->at + first, stages->at + stages->len))
        while (stages->len > first)
            stage_free(&stages->at[--stages->len]);
}

static int longest_first(const void *left, const void *right, void *plans)
{
    const struct stage_plan *a = (struct stage_plan *)plans + *(const uint32_t *)left;
    const struct stage_plan *b = (struct stage_plan *)plans + *(const uint32_t *)right;
    return COMPARE(b->elapsed, a->elapsed) ?: COMPARE(a, b);
}

stage_vec stages_find(const struct selection *wall)
{
    AUTO_FREE struct profile_call *calls = must_calloc(wall->cells.len + 1, sizeof *calls);
    for (size_t id = 0; id < wall->cells.len; id++)
        calls[id] = cell_call(wall, &wall->cells.at[id]);
    struct stage_planner planner = {wall, .calls = calls};
    process_tree_build(&planner.tree, wall);
    plan_pipelines(&planner);
    plan_process_pools(&planner);
    plan_thread_pools(&planner);

    stage_vec stages = {0};
    AUTO_FREE uint32_t *order = sorted_ids(planner.plans.len, longest_first, planner.plans.at);
    for (size_t i = 0; i < planner.plans.len; i++) {
        struct stage_plan *plan = &planner.plans.at[order[i]];
        if (i < MOST_PLANS && reaches(plan->elapsed, planner.tree.elapsed, LEAST_PLAN_PERCENT))
            add_stages(&stages, &planner, plan);
        vec_each (stage, &plan->stages)
            vec_free(&stage->members);
        vec_free(&plan->stages);
    }
    vec_free(&planner.plans);
    map_free(&planner.sides);
    process_tree_free(&planner.tree);
    return stages;
}

void stages_free(stage_vec *stages)
{
    vec_each (stage, stages)
        stage_free(stage);
    vec_free(stages);
}
