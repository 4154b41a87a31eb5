/* Findings for a server: the stalls between its polls. */
#include "report/view/why/private.h"

#include "report/query/calls.h"
#include "report/symbols/origin.h"

#include <signal.h>

enum {
    TIMEOUT_STATUS = 124, /* of timeout(1) */
    SIGNAL_STATUS = 128,  /* plus the signal's number */
    STALL_PERCENT = 80,   /* of a stall lies under the function that it is named for */
    WORTH_PERCENT = 20,   /* a smaller part of a stall is not mentioned */
    MINOR_PART = 20,      /* stalls that come to this part of the first finding's are not listed */
    LEAST_BUSY_PART = 5,  /* a server counts as busy for at least this part of its time */
    SURE_SAMPLES = 25,
    STALLS_EXAMINED = 100,
};

/* A stretch in which an event loop did not poll. Its entries are positions in a sorted list. */
struct stall {
    struct time_range time;
    size_t first, last;
    uint32_t poll;  /* the stack of a poll next to it */
    bool is_cut;    /* by the start or the end of what was recorded */
    uint64_t ready; /* the part of it without a CPU */
    const struct profile_frame *frame;
    const struct profile_cell *heaviest;
};

/* A program that crashes or fails has ended by itself. */
static bool is_of_stop(uint32_t status)
{
    static const uint32_t signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGKILL, SIGALRM, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (status == SIGNAL_STATUS + signals[i])
            return true;
    return status == TIMEOUT_STATUS;
}

bool was_stopped(const struct selection *selection)
{
    vec_each (run, &selection->shown_runs)
        if (strcmp(pairs_get(&run->meta, "mode"), "attach") != 0 && run->ended &&
            run->end.reason == END_EXITED && !is_of_stop(run->end.status))
            return false;
    return true;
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

static bool is_ready(const struct profile_cell *cell)
{
    return cell->wait != NO_ID && wait_is_ready(cell->wait);
}

/* Names a stall for the innermost function that nearly all of it lies under. If that is only the
 * loop itself, the loop was busy with many things, and did not stall. The place where a thread lost
 * its CPU is chance, so that time has no say. */
static void name_stall(const struct diagnosis *diagnosis, struct stall *stall)
{
    const struct selection *wall = &diagnosis->wall;
    AUTO(ranking_free) struct ranking cells = {0};
    uint64_t placed = 0;
    for (const struct timed *entry = &wall->timed.at[stall->first];
         entry < &wall->timed.at[stall->last]; entry++) {
        const struct profile_cell *cell = &wall->cells.at[entry->sum];
        stall->ready = sum_of(stall->ready, is_ready(cell) ? entry->amount.weight : 0);
        if (*leaf_function(wall, cell->stack)->name == '[' || is_ready(cell))
            continue;
        ranking_add(&cells, entry->sum, cell, entry->amount.weight);
        placed = sum_of(placed, entry->amount.weight);
    }
    if (sum_of(stall->ready, LEAST_NS) > stall->time.to - stall->time.from)
        return;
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

/* Says which library the samples of a stall fell in, and how long it had no CPU. */
static void add_parts(struct buffer *text, const struct diagnosis *diagnosis,
                      const struct stall *stall)
{
    const struct selection *wall = &diagnosis->wall;
    const struct profile *profile = diagnosis->profile;
    AUTO(ranking_free) struct ranking libraries = {0};
    uint64_t length = stall->time.to - stall->time.from;
    for (const struct timed *entry = &wall->timed.at[stall->first];
         entry < &wall->timed.at[stall->last]; entry++) {
        const struct profile_cell *cell = &wall->cells.at[entry->sum];
        uint32_t image = profile_leaf(profile, profile->sums.at[cell->sum].stack)->image;
        if (cell->wait == NO_ID && image != stall->frame->image &&
            path_is_library(profile->images.at[image].is.path))
            ranking_add(&libraries, image, profile->images.at[image].name, entry->amount.weight);
    }
    struct ranked library = ranking_finish(&libraries);
    if (percent_of(library.weight, length) >= WORTH_PERCENT)
        buffer_printf(text, "; %.0f%% of it in %s", percent_of(library.weight, length),
                      (const char *)library.item);
    if (percent_of(stall->ready, length) >= WORTH_PERCENT)
        buffer_printf(text, "; %.0f%% of it waiting for a CPU", percent_of(stall->ready, length));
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
    buffer_printf(&text, "%s%s at %s, %s", longest->is_cut ? "at least " : "",
                  text_duration(longest->time.to - longest->time.from).text,
                  text_duration(longest->time.from).text,
                  cell->wait == NO_ID ? "running" : wait_words(cell->wait));
    const char *call = call_words(diagnosis, cell_call(wall, cell));
    if (cell->wait != NO_ID && *call)
        buffer_printf(&text, " (%s)", call);
    const char *stack = stack_words(diagnosis, wall, cell->stack);
    buffer_printf(&text, "%s%s", *stack ? ": " : "", stack);
    add_parts(&text, diagnosis, longest);
    finding.evidence = intern_keep(&diagnosis->why->strings, buffer_text(&text));
    finding.process = context->process;
    finding.thread = context->thread;
    finding.view = WHY_TREE;
    finding.event = diagnosis->profile->wall;
    finding.time = longest->time;
    vec_push(&diagnosis->why->findings, finding);
}

typedef VEC(struct stall) stall_vec;

static uint64_t end_of(const struct timed *entry)
{
    return sum_of(entry->time, entry->length);
}

/* Keeps a stall from `first` up to `last` if it is long enough. Each end is a poll, unless it is
 * the end of the thread's entries. */
static void keep_stall(stall_vec *stalls, const struct selection *wall, const bool *polls,
                       const struct timed *first, const struct timed *last)
{
    bool starts = polls[first->sum], ends = polls[last->sum];
    struct time_range time = {starts ? end_of(first) : first->time,
                              ends ? last->time : end_of(last)};
    if ((starts || ends) && time.to >= sum_of(time.from, LEAST_NS))
        vec_push(stalls, (struct stall){time, (size_t)(first - wall->timed.at) + starts,
                                        (size_t)(last - wall->timed.at) + !ends,
                                        wall->cells.at[(ends ? last : first)->sum].stack,
                                        !starts || !ends});
}

/* For each thread, how long it was parked outside the user's code. */
static uint64_t *find_rests(const struct selection *wall)
{
    uint64_t *rests = must_calloc(wall->threads.len + 1, sizeof *rests);
    vec_each (cell, &wall->cells) {
        uint64_t *rest = &rests[wall->contexts.at[cell->context].thread];
        if (cell->wait == WAIT_IDLE &&
            !frame_is_own(wall->profile, selection_leaf(wall, cell->stack)))
            *rest = sum_of(*rest, cell->amount.weight);
    }
    return rests;
}

/* A thread that parks, as those of Go do, only takes its turn to poll, and holds up no one. An
 * attach may begin or end in a stall. What a thread does after its birth and before its death is
 * not one. */
static stall_vec find_stalls(struct selection *wall, const bool *polls)
{
    stall_vec stalls = {0};
    bool attached = strcmp(selection_meta(wall, "mode"), "attach") == 0;
    struct time_range all = {UINT64_MAX, 0};
    vec_each (entry, &wall->timed)
        all = (struct time_range){MIN(all.from, entry->time), MAX(all.to, end_of(entry))};
    vec_sort_with(&wall->timed, by_thread_and_time, wall);
    AUTO_FREE uint64_t *rests = find_rests(wall);
    const struct timed *from = NULL;
    vec_each (entry, &wall->timed) {
        uint32_t thread = context_of(wall, entry)->thread;
        if (percent_of(rests[thread], all.to - all.from) >= LEAST_PERCENT)
            continue;
        bool is_first = entry == wall->timed.at || context_of(wall, entry - 1)->thread != thread,
             is_last =
                 entry == vec_last(&wall->timed) || context_of(wall, entry + 1)->thread != thread;
        if (is_first)
            from = attached && entry->time - all.from < LEAST_NS ? entry : NULL;
        if (from &&
            (polls[entry->sum] || (is_last && attached && all.to - end_of(entry) < LEAST_NS)))
            keep_stall(&stalls, wall, polls, from, entry);
        from = polls[entry->sum] ? entry : from;
    }
    return stalls;
}

/* Chance decides whether a stall is named for a function or for its caller, so one that lies on
 * the same chain of calls as a longer one takes its name. */
static void join_longer(const struct selection *wall, const struct stall *longest,
                        struct stall *stall)
{
    for (const struct stall *other = longest; stall->frame && other < stall; other++) {
        if (other->frame && stack_has(wall, stall->heaviest->stack, other->frame->function) &&
            stack_has(wall, other->heaviest->stack, stall->frame->function)) {
            stall->frame = other->frame;
            return;
        }
    }
}

/* A busy loop's polls do not block, and may all fall between a few samples. Those then look like a
 * stall in a function that the loop runs all the time. `total` is of the function's stalls. */
static bool may_be_chance(const struct selection *wall, const struct stall *longest, uint64_t total)
{
    uint64_t samples = 0, under = 0;
    for (const struct timed *entry = &wall->timed.at[longest->first];
         entry < &wall->timed.at[longest->last]; entry++)
        samples += wall->cells.at[entry->sum].wait == NO_ID ? entry->amount.samples : 0;
    if (longest->heaviest->wait != NO_ID || samples >= SURE_SAMPLES)
        return false;
    vec_each (cell, &wall->cells)
        if (stack_has(wall, cell->stack, longest->frame->function))
            under = sum_of(under, cell->amount.weight);
    return total < under / 2;
}

static void find_busy_time(struct diagnosis *diagnosis)
{
    uint64_t busy = 0;
    vec_each (share, &diagnosis->shares)
        if (!share->echo_of && !waits_for_requests(share->cause, share->call))
            busy = sum_of(busy, share->amount.weight);
    diagnosis->busy = MAX(busy, diagnosis->whole / LEAST_BUSY_PART);
}

void server_add_stalls(struct diagnosis *diagnosis)
{
    struct selection *wall = &diagnosis->wall;
    AUTO_FREE bool *polls = must_calloc(wall->cells.len + 1, sizeof *polls);
    vec_each (cell, &wall->cells)
        diagnosis->serves |= polls[cell - wall->cells.at] = is_poll(wall, cell);
    if (!diagnosis->serves)
        return;
    find_busy_time(diagnosis);
    AUTO_VEC stall_vec stalls = find_stalls(wall, polls);
    vec_sort(&stalls, longest_stall_first);
    stalls.len = MIN(stalls.len, STALLS_EXAMINED);

    AUTO(ranking_free) struct ranking functions = {0};
    vec_each (stall, &stalls) {
        name_stall(diagnosis, stall);
        join_longer(wall, stalls.at, stall);
        if (stall->frame)
            ranking_add(&functions, stall->frame->function, stall,
                        stall->time.to - stall->time.from);
    }
    uint64_t most = ranking_finish(&functions).weight;
    vec_each (ranked, &functions.all) {
        if (ranked->weight < most / MINOR_PART)
            break;
        if (may_be_chance(wall, ranked->item, ranked->weight))
            continue;
        size_t count = 0;
        vec_each (stall, &stalls)
            count += stall->frame && stall->frame->function == ranked->key;
        add_stall(diagnosis, ranked->item, ranked->weight, count);
    }
}
