/* Findings for a program that hangs: where each of its threads is stuck. */
#include "report/view/why/private.h"

enum {
    QUIET_PERCENT = 2,
    ENDING_PART = 20, /* a wait that lasts into this last part of a run never ended */
};

/* What the second half of a recording shows. */
struct ending {
    VEC(const struct timed *) stuck; /* the waits that lasted through it */
    struct time_range all;
    uint64_t running, ran_before;
    bool wakes; /* its own code, its first thread or a poll did, or it only lacks a CPU */
    bool is_locked, is_suspect;
};

static bool is_own(const struct selection *wall, const struct profile_cell *cell)
{
    return frame_is_own(wall->profile, selection_leaf(wall, cell->stack));
}

static bool is_for_requests(const struct selection *wall, const struct profile_cell *cell)
{
    return waits_for_requests(CAUSE_WAIT + cell->wait, cell_call(wall, cell));
}

/* A healthy program that has nothing to do does not stay in such a wait. */
static bool is_suspect(const struct selection *wall, const struct profile_cell *cell)
{
    return is_own(wall, cell) && !is_for_requests(wall, cell) && cell->wait != WAIT_CHILD &&
           cell->wait != WAIT_SLEEP;
}

static void find_ending(struct ending *ending, const struct selection *wall, bool attached)
{
    uint64_t from = MAX(wall->shown_runs.at[0].from, wall->query.time.from),
             to = MAX(MIN(wall->shown_runs.at[0].to, wall->query.time.to), from);
    uint64_t middle = from + (to - from) / 2, late = to - (to - from) / ENDING_PART;
    ending->all = (struct time_range){from, to};
    vec_each (entry, &wall->timed) {
        const struct profile_cell *cell = &wall->cells.at[entry->sum];
        const struct profile_context *context = &wall->contexts.at[cell->context];
        const struct profile_process *process = &wall->processes.at[context->process];
        if (attached && process->end != UINT64_MAX)
            continue;
        if (cell->wait == NO_ID) {
            uint64_t *sum = entry->time > middle ? &ending->running : &ending->ran_before;
            *sum = sum_of(*sum, entry->amount.weight);
        } else if (entry->time <= middle && sum_of(entry->time, entry->length) >= late &&
                   wait_is_ready(cell->wait)) {
            ending->wakes = true;
        } else if (entry->time <= middle && sum_of(entry->time, entry->length) >= late) {
            vec_push(&ending->stuck, entry);
            ending->is_locked |= is_own(wall, cell) && cell->wait == WAIT_LOCK;
            ending->is_suspect |= is_suspect(wall, cell);
        } else if (entry->time > middle && entry->time < late) {
            ending->wakes |= is_own(wall, cell) || cell->wait == WAIT_POLL ||
                             wall->threads.at[context->thread].tid == process->pid;
        }
    }
}

static const struct profile_process *process_of(const struct selection *wall,
                                                const struct timed *wait)
{
    return &wall->processes.at[context_of(wall, wait)->process];
}

/* Locks come first, and then the user's own code. A join is the least likely cause, and that of a
 * runtime, like its idle threads, is none. A wrapper comes after the child that it waits for. */
static uint64_t suspicion(const struct selection *wall, const struct timed *wait,
                          const struct map *parents)
{
    const struct profile_cell *cell = &wall->cells.at[wait->sum];
    bool is_dull = cell->wait == WAIT_CHILD || cell->wait == WAIT_IDLE;
    uint64_t score = 16U * is_suspect(wall, cell) + 4U * is_own(wall, cell) +
                     2U * (cell->wait == WAIT_LOCK) + !is_dull;
    return score + 8U * (score && map_get(parents, process_of(wall, wait)->pid) == NO_ID);
}

/* `place` has the first of the threads that wait there, and their number. */
static void add_stuck(struct diagnosis *diagnosis, const struct ranked *place, uint64_t quiet)
{
    const struct selection *wall = &diagnosis->wall;
    const struct profile_cell *cell = &wall->cells.at[((const struct timed *)place->item)->sum];
    const struct profile_context *context = &wall->contexts.at[cell->context];
    const struct profile_thread *thread = &wall->threads.at[context->thread];
    const struct profile_frame *frame = selection_leaf(wall, cell->stack);
    struct finding finding = finding_at(diagnosis, frame, quiet);
    const char *call = call_words(diagnosis, cell_call(wall, cell)),
               *stack = stack_words(diagnosis, wall, cell->stack);
    finding.kind = wait_kind_name(cell->wait);
    finding.cause = "stuck";
    finding.title = why_printf(
        diagnosis, "%s %s, in %s", is_suspect(wall, cell) ? "stuck" : "still",
        cell->wait == WAIT_CHILD && starts_with(call, "futex") ? "waiting for a thread to end"
                                                               : wait_words(cell->wait),
        place_words(diagnosis, frame, context->process));
    finding.evidence = why_printf(
        diagnosis, "thread %s (%u)%s%s%s%s%s", thread->name, thread->tid,
        place->weight > 1 ? why_printf(diagnosis, " and %zu more", (size_t)place->weight - 1) : "",
        *call ? ", in " : "", call, *stack ? ": " : "", stack);
    finding.process = context->process;
    finding.thread = context->thread;
    finding.view = WHY_TREE;
    finding.event = diagnosis->profile->wall;
    vec_push(&diagnosis->why->findings, finding);
}

static void add_places(struct diagnosis *diagnosis, const struct ending *ending)
{
    const struct selection *wall = &diagnosis->wall;
    struct why *why = diagnosis->why;
    AUTO(ranking_free) struct ranking places = {0}, order = {0};
    AUTO(map_free) struct map parents = {0};
    vec_each (wait, &ending->stuck) {
        map_set(&parents, process_of(wall, *wait)->parent, 0);
        const struct profile_cell *cell = &wall->cells.at[(*wait)->sum];
        ranking_add(&places, map_pair(cell->stack, cell->wait), *wait, 1);
    }
    vec_each (place, &places.all)
        ranking_add(&order, place->key, place, suspicion(wall, place->item, &parents));
    ranking_finish(&order);
    size_t listed = 0, threads = 0;
    uint64_t since = ending->all.from;
    vec_each (ranked, &order.all) {
        if (listed && (listed == MOST_FINDINGS || !ranked->weight))
            break;
        const struct ranked *place = ranked->item;
        since = MAX(since, ((const struct timed *)place->item)->time);
        threads += place->weight;
        listed++;
    }
    why->findings.len = 0;
    for (size_t i = 0; i < listed; i++)
        add_stuck(diagnosis, order.all.at[i].item, ending->all.to - since);
    why->verdict =
        why_printf(diagnosis, "Hung or idle: %s did not wake in the last %s%s.",
                   text_counted(threads, "thread").text, text_duration(ending->all.to - since).text,
                   ending->stuck.len > threads
                       ? why_printf(diagnosis, "; %zu more slept too", ending->stuck.len - threads)
                       : "");
}

/* A program hangs if it hardly ran in the second half of its run, and waits lasted through that.
 * It must not wake meanwhile, unless one of those waits is for a lock. A server that has done some
 * work and now waits for more does not hang. */
bool server_add_stuck(struct diagnosis *diagnosis)
{
    const struct selection *wall = &diagnosis->wall;
    if (wall->shown_runs.len != 1 || wall->query.operands->specs[SPEC_SPAN].len)
        return false;
    bool attached = strcmp(selection_meta(wall, "mode"), "attach") == 0;
    struct ending ending = {0};
    find_ending(&ending, wall, attached);
    uint64_t half = (ending.all.to - ending.all.from) / 2;
    bool has_served =
        diagnosis->why->findings.len ||
        (attached && diagnosis->serves && percent_of(ending.ran_before, half) > QUIET_PERCENT);
    bool hangs = ending.stuck.len && half >= LEAST_NS &&
                 percent_of(ending.running, half) <= QUIET_PERCENT &&
                 (ending.is_locked || (!ending.wakes && (ending.is_suspect || !has_served)));
    if (hangs)
        add_places(diagnosis, &ending);
    vec_free(&ending.stuck);
    return hangs;
}
