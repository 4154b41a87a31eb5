/* Findings for a program that did not run to its end: stalls between polls, and hangs. */
#include "report/view/why/private.h"

#include "report/query/calls.h"

enum {
    SIGNAL_STATUS = 124, /* from here on: timeout(1) or a signal ended the command */
    STALL_PERCENT = 80,  /* of a stall lies under the function that it is named for */
    QUIET_PERCENT = 2,
    ENDING_PART = 20, /* a wait that lasts into this last part of a run never ended */
    STALLS_EXAMINED = 100,
};

/* A stretch in which an event loop did not poll. Its entries are positions in a sorted list. */
struct stall {
    struct time_range time;
    size_t first, last;
    uint32_t poll; /* the stack of the poll that ended it */
    const struct profile_frame *frame;
    const struct profile_cell *heaviest;
};

bool was_stopped(const struct selection *selection)
{
    vec_each (run, &selection->shown_runs)
        if (strcmp(pairs_get(&run->meta, "mode"), "attach") != 0 && run->ended &&
            run->end.reason == END_EXITED && run->end.status < SIGNAL_STATUS)
            return false;
    return true;
}

static const struct profile_context *context_of(const struct selection *wall,
                                                const struct timed *entry)
{
    return &wall->contexts.at[wall->cells.at[entry->sum].context];
}

static int by_thread_and_time(const void *left, const void *right, void *selection)
{
    const struct timed *a = left, *b = right;
    return COMPARE(context_of(selection, a)->thread, context_of(selection, b)->thread)
               ?: COMPARE(a->time, b->time);
}

static int longest_stall_first(const void *left, const void *right)
{
    const struct stall *a = left, *b = right;
    return COMPARE(b->time.to - b->time.from, a->time.to - a->time.from)
               ?: COMPARE(a->first, b->first);
}

/* A poll that does not block is seen only by a sample that falls in it. */
static bool is_poll(const struct selection *wall, const struct profile_cell *cell)
{
    if (cell->wait != NO_ID)
        return cell->wait == WAIT_POLL || starts_with(cell_call(wall, cell).name, "accept");
    const char *call = call_of_stack(wall->profile, wall->profile->sums.at[cell->sum].stack);
    return strstr(call, "poll") || strstr(call, "select") || starts_with(call, "accept");
}

static bool stack_has(const struct selection *wall, uint32_t stack, uint32_t function)
{
    for (; stack != NO_ID; stack = wall->stacks.at[stack].parent)
        if (selection_leaf(wall, stack)->function == function)
            return true;
    return false;
}

/* Names a stall for the innermost function that nearly all of it lies under. If that is only the
 * loop itself, the loop was busy with many things, and did not stall. */
static void name_stall(const struct diagnosis *diagnosis, struct stall *stall)
{
    const struct selection *wall = &diagnosis->wall;
    AUTO(ranking_free) struct ranking cells = {0};
    uint64_t placed = 0;
    for (const struct timed *entry = &wall->timed.at[stall->first];
         entry < &wall->timed.at[stall->last]; entry++) {
        const struct profile_cell *cell = &wall->cells.at[entry->sum];
        if (*leaf_function(wall, cell->stack)->name == '[')
            continue;
        ranking_add(&cells, entry->sum, cell, entry->amount.weight);
        placed = sum_of(placed, entry->amount.weight);
    }
    stall->heaviest = ranking_finish(&cells).item;
    for (uint32_t at = stall->heaviest ? stall->heaviest->stack : NO_ID; at != NO_ID;
         at = wall->stacks.at[at].parent) {
        const struct profile_frame *frame = selection_leaf(wall, at);
        if (at != stall->heaviest->stack && stack_has(wall, stall->poll, frame->function))
            return;
        uint64_t under = 0;
        vec_each (ranked, &cells.all)
            if (stack_has(wall, ((const struct profile_cell *)ranked->item)->stack,
                          frame->function))
                under = sum_of(under, ranked->weight);
        if (percent_of(under, placed) < STALL_PERCENT)
            continue;
        stall->frame = frame;
        if (frame_has_name(diagnosis->profile, frame))
            return;
    }
}

static void add_stall(struct diagnosis *diagnosis, const struct stall *longest, uint64_t total,
                      size_t count)
{
    const struct selection *wall = &diagnosis->wall;
    const struct profile_cell *cell = longest->heaviest;
    const struct profile_context *context = &wall->contexts.at[cell->context];
    struct finding finding = finding_at(diagnosis, longest->frame, total);
    finding.kind = cell->wait == NO_ID ? "cpu" : wait_kind_name(cell->wait);
    finding.cause = "stall";
    finding.title = why_printf(diagnosis, "a stall between two polls, in %s",
                               place_words(diagnosis, longest->frame, context->process));
    AUTO(buffer_free) struct buffer text = {0};
    if (count > 1)
        buffer_printf(&text, "%zu stalls, the longest ", count);
    buffer_printf(&text, "%s at %s, %s", text_duration(longest->time.to - longest->time.from).text,
                  text_duration(longest->time.from).text,
                  cell->wait == NO_ID ? "running" : wait_words(cell->wait));
    const char *call = call_words(diagnosis, cell_call(wall, cell));
    if (cell->wait != NO_ID && *call)
        buffer_printf(&text, " (%s)", call);
    buffer_printf(&text, ": %s", stack_words(diagnosis, wall, cell->stack));
    finding.evidence = intern_keep(&diagnosis->why->strings, buffer_text(&text));
    finding.process = context->process;
    finding.thread = context->thread;
    finding.view = WHY_TREE;
    finding.event = diagnosis->profile->wall;
    finding.time = longest->time;
    vec_push(&diagnosis->why->findings, finding);
}

void server_add_stalls(struct diagnosis *diagnosis)
{
    struct selection *wall = &diagnosis->wall;
    AUTO_FREE bool *polls = must_calloc(wall->cells.len + 1, sizeof *polls);
    vec_each (cell, &wall->cells)
        diagnosis->serves |= polls[cell - wall->cells.at] = is_poll(wall, cell);
    if (!diagnosis->serves)
        return;
    vec_sort_with(&wall->timed, by_thread_and_time, wall);
    AUTO_VEC VEC(struct stall) stalls = {0};
    const struct timed *last = NULL;
    vec_each (entry, &wall->timed) {
        if (!polls[entry->sum])
            continue;
        if (last && context_of(wall, last)->thread == context_of(wall, entry)->thread &&
            entry->time >= sum_of(sum_of(last->time, last->length), LEAST_NS))
            vec_push(&stalls, (struct stall){{last->time + last->length, entry->time},
                                             (size_t)(last + 1 - wall->timed.at),
                                             (size_t)(entry - wall->timed.at),
                                             wall->cells.at[entry->sum].stack});
        last = entry;
    }
    vec_sort(&stalls, longest_stall_first);
    stalls.len = MIN(stalls.len, STALLS_EXAMINED);

    AUTO(ranking_free) struct ranking functions = {0};
    vec_each (stall, &stalls) {
        name_stall(diagnosis, stall);
        if (stall->frame)
            ranking_add(&functions, stall->frame->function, stall,
                        stall->time.to - stall->time.from);
    }
    ranking_finish(&functions);
    vec_each (ranked, &functions.all) {
        size_t count = 0;
        vec_each (stall, &stalls)
            count += stall->frame && stall->frame->function == ranked->key;
        add_stall(diagnosis, ranked->item, ranked->weight, count);
    }
}

/* Locks come first, and then the user's own code. A join is the least likely cause. */
static uint64_t suspicion(const struct selection *wall, const struct profile_cell *cell)
{
    bool is_own = frame_is_own(wall->profile, selection_leaf(wall, cell->stack));
    return 1 + 4U * is_own + 2U * (cell->wait == WAIT_LOCK) + (cell->wait != WAIT_CHILD);
}

static void add_stuck(struct diagnosis *diagnosis, const struct timed *wait, size_t threads,
                      uint64_t quiet)
{
    const struct selection *wall = &diagnosis->wall;
    const struct profile_cell *cell = &wall->cells.at[wait->sum];
    const struct profile_context *context = &wall->contexts.at[cell->context];
    const struct profile_thread *thread = &wall->threads.at[context->thread];
    const struct profile_frame *frame = selection_leaf(wall, cell->stack);
    struct finding finding = finding_at(diagnosis, frame, quiet);
    finding.kind = wait_kind_name(cell->wait);
    finding.cause = "stuck";
    finding.title = why_printf(diagnosis, "stuck %s, in %s", wait_words(cell->wait),
                               place_words(diagnosis, frame, context->process));
    const char *call = call_words(diagnosis, cell_call(wall, cell));
    finding.evidence =
        why_printf(diagnosis, "thread %s (%u)%s%s%s: %s", thread->name, thread->tid,
                   threads > 1 ? why_printf(diagnosis, " and %zu more", threads - 1) : "",
                   *call ? ", in " : "", call, stack_words(diagnosis, wall, cell->stack));
    finding.process = context->process;
    finding.thread = context->thread;
    finding.view = WHY_TREE;
    finding.event = diagnosis->profile->wall;
    vec_push(&diagnosis->why->findings, finding);
}

/* A program hangs if it hardly ran in the second half of its run, and waits lasted through that.
 * Its own code must not wake meanwhile, unless one of those waits is for a lock. */
bool server_add_stuck(struct diagnosis *diagnosis)
{
    const struct selection *wall = &diagnosis->wall;
    if (wall->shown_runs.len != 1 || wall->query.operands->specs[SPEC_SPAN].len)
        return false;
    uint64_t from = MAX(wall->shown_runs.at[0].from, wall->query.time.from),
             to = MAX(MIN(wall->shown_runs.at[0].to, wall->query.time.to), from);
    uint64_t middle = from + (to - from) / 2, running = 0, quiet_from = from;
    bool attached = strcmp(selection_meta(wall, "mode"), "attach") == 0, wakes = false,
         locked = false;
    AUTO_VEC VEC(const struct timed *) stuck = {0};
    vec_each (entry, &wall->timed) {
        const struct profile_cell *cell = &wall->cells.at[entry->sum];
        bool is_own = frame_is_own(wall->profile, selection_leaf(wall, cell->stack));
        if (attached && wall->processes.at[context_of(wall, entry)->process].end != UINT64_MAX)
            continue;
        if (cell->wait == NO_ID) {
            running = sum_of(running, entry->time > middle ? entry->amount.weight : 0);
        } else if (entry->time <= middle &&
                   sum_of(entry->time, entry->length) >= to - (to - from) / ENDING_PART) {
            vec_push(&stuck, entry);
            locked |= is_own && cell->wait == WAIT_LOCK;
            quiet_from = MAX(quiet_from, entry->time);
        } else {
            wakes |= is_own && entry->time > middle && entry->time < to - (to - from) / ENDING_PART;
        }
    }
    if (!stuck.len || (wakes && !locked) || to - middle < LEAST_NS ||
        percent_of(running, to - middle) > QUIET_PERCENT)
        return false;

    AUTO(ranking_free) struct ranking places = {0}, order = {0};
    vec_each (wait, &stuck) {
        const struct profile_cell *cell = &wall->cells.at[(*wait)->sum];
        ranking_add(&places, map_pair(cell->stack, cell->wait), *wait, 1);
    }
    vec_each (place, &places.all)
        ranking_add(&order, place->key, place,
                    suspicion(wall, &wall->cells.at[((const struct timed *)place->item)->sum]));
    ranking_finish(&order);
    size_t more = 0;
    vec_each (ranked, &order.all) {
        const struct ranked *place = ranked->item;
        if (diagnosis->why->findings.len < MOST_FINDINGS)
            add_stuck(diagnosis, place->item, place->weight, to - quiet_from);
        else
            more += place->weight;
    }
    diagnosis->why->verdict =
        why_printf(diagnosis, "Hung or idle: %s did not wake in the last %s%s.",
                   text_counted(stuck.len, "thread").text, text_duration(to - quiet_from).text,
                   more ? why_printf(diagnosis, "; %zu of them are not listed", more) : "");
    return true;
}
