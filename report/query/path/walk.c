/* Walks back from the end of a run or span, through wakers, children and births. */
#include "report/query/path/walker.h"

/* With CPU timers, polls about a millisecond apart place the waits. */
#define TIMER_SLACK (2 * NS_PER_MS)
#define TIMER_REACH (10 * NS_PER_MS)
/* The file keeps some times in whole microseconds. */
#define EXACT_SLACK (2 * NS_PER_US)

enum {
    MOST_HOPS = 64,     /* at one instant; more can only be a cycle */
    SLIVER_PART = 20,   /* a wait is not cut to leave less than this part of it */
    ROOT_END_PART = 20, /* a root ends within this part of the run's length from the run's end */
};

/* Where the walk is. It has accounted for all after `time`. */
struct position {
    uint32_t thread;
    uint64_t time;
    unsigned hops;        /* since `time` last changed */
    bool keeps_to_thread; /* it leaves `thread` only for as long as each wait lasts */
};

/* Puts the time back to `from` on the path: as a part of `wait`, or with NULL as running. */
static void go_back(struct walker *walker, struct position *at, uint64_t from,
                    const struct past_wait *wait)
{
    while (at->time > from) {
        const struct left_wait *left = trail_at(walker, at->time);
        struct stretch part = {left ? MAX(left->from, from) : from, at->time, at->thread,
                               left ? left->sum : NO_ID, walker->span};
        /* A child may block just before its parent waits for it, and that is still one wait. */
        if (wait && part.from - from < (part.to - part.from) / SLIVER_PART)
            part.from = from;
        uint64_t length = part.to - part.from;
        if (wait)
            vec_push(&walker->path->pieces,
                     (struct path_piece){{part.from,
                                          length,
                                          {1, length},
                                          length,
                                          1,
                                          wait->sum,
                                          wait->waker,
                                          walker->span == NO_ID ? wait->span : walker->span},
                                         part.through});
        else
            vec_push(&walker->stretches, part);
        at->time = part.from;
        at->hops = 0;
    }
}

static void walk(struct walker *walker, struct position *at, uint64_t limit);

static void pass_wait(struct walker *walker, struct position *at, const struct past_wait *wait,
                      uint64_t limit)
{
    uint64_t from = MAX(wait->from, limit);
    struct cause cause = at->hops < MOST_HOPS ? cause_of_wait(walker, at->thread, wait, at->time)
                                              : (struct cause){NO_ID};
    if (cause.thread == NO_ID || cause.time <= from) {
        go_back(walker, at, from, wait);
        return;
    }
    size_t first = walker->path->pieces.len;
    go_back(walker, at, cause.time, wait);
    for (size_t i = first; i < walker->path->pieces.len; i++)
        walker->path->pieces.at[i].is_woken = cause.has_woken;
    trail_leave(walker, at->thread, wait, at->time);
    struct position next = {cause.thread, at->time, at->hops + 1};
    if (!at->keeps_to_thread) {
        *at = next;
        return;
    }
    walk(walker, &next, from);
    at->time = next.time;
    at->hops = 0;
    go_back(walker, at, from, wait);
}

/* Walks back to `limit`, or to the birth of a thread whose creator is not known. */
static void walk(struct walker *walker, struct position *at, uint64_t limit)
{
    while (at->time > limit) {
        const struct past_thread *thread = &walker->threads[at->thread];
        const struct past_wait *wait = index_wait_before(thread, at->time);
        uint64_t first = MAX(thread->from, limit);
        if (at->time <= thread->from) {
            uint32_t creator = at->hops++ < MOST_HOPS ? cause_of_birth(walker, at->thread) : NO_ID;
            if (creator == NO_ID)
                return;
            at->thread = creator;
        } else if (!wait || wait->to < at->time) {
            go_back(walker, at, wait ? MAX(wait->to, first) : first, NULL);
        } else {
            pass_wait(walker, at, wait, first);
        }
    }
}

static void skip_back(struct walker *walker, struct position *at, uint64_t from)
{
    add_marker(walker, (struct stretch){from, at->time, at->thread, NO_ID, walker->span},
               walker->threads[at->thread].unrecorded);
    at->time = MIN(at->time, from);
    at->hops = 0;
}

/* The last program of the one process that all others descend from, if that ended the run; else
 * NO_ID. */
static uint32_t find_root(const struct walker *walker, const uint32_t *threads, size_t count)
{
    const struct profile_run *run = &walker->profile->runs.at[walker->run];
    uint32_t root = NO_ID;
    for (size_t i = 0; i < count; i++) {
        uint32_t id = walker->threads[threads[i]].program;
        const struct past_program *program = &walker->programs[id];
        if (program->parent != NO_ID)
            continue;
        if (root != NO_ID && walker->programs[root].process != program->process)
            return NO_ID;
        root = root == NO_ID || program->from > walker->programs[root].from ? id : root;
    }
    /* A command that is run beside an attach may only time the recording. */
    const char *mode = pairs_get(&run->meta, "mode");
    bool is_command = !*mode || strcmp(mode, "command") == 0;
    if (root == NO_ID || (is_command && run->ended && run->end.reason == END_EXITED))
        return root;
    const struct past_program *program = &walker->programs[root];
    return program->ended && run->to - MIN(program->to, run->to) <= run->to / ROOT_END_PART ? root
                                                                                            : NO_ID;
}

/* Without a root, no end is waited for. A server's path would lead to the thread that waits for
 * requests, and never come back. So it keeps to the busiest thread while that lives, and before and
 * after that to the next busiest. `threads` are in that order. */
static void walk_busiest(struct walker *walker, struct position *at, const uint32_t *threads,
                         size_t count)
{
    uint64_t first = walker->profile->runs.at[walker->run].from;
    while (at->time > first) {
        uint32_t alive = NO_ID;
        uint64_t limit = first; /* the last end of a busier thread */
        for (size_t i = 0; i < count && alive == NO_ID; i++) {
            const struct past_thread *thread = &walker->threads[threads[i]];
            uint64_t end = index_end_of(walker, threads[i]);
            if (thread->from < at->time && end >= at->time)
                alive = threads[i];
            else if (thread->from < at->time)
                limit = MAX(limit, end);
        }
        walker->left.len = 0;
        if (alive == NO_ID) {
            skip_back(walker, at, limit);
            continue;
        }
        walker->doubts |= count > 1 ? DOUBT_NO_ROOT : 0;
        uint64_t time = at->time;
        *at = (struct position){alive, time, .keeps_to_thread = true};
        walk(walker, at, limit);
        if (at->time == time)
            skip_back(walker, at, MAX(limit, walker->threads[alive].from));
    }
}

static void enter_run(struct walker *walker, uint32_t id)
{
    const struct profile_run *run = &walker->profile->runs.at[id];
    bool by_timers = run->first_event_flags & EVENT_TIMER;
    walker->run = id;
    walker->by_timers = by_timers;
    walker->slack = by_timers ? TIMER_SLACK : EXACT_SLACK;
    walker->reach = by_timers ? TIMER_REACH : EXACT_SLACK;
    walker->doubts |= (by_timers ? DOUBT_TIMERS : 0) | (run->has_wakers ? 0 : DOUBT_NO_WAKERS);
    walker->left.len = 0;
    memset(walker->askers, 0, sizeof walker->askers);
}

static void walk_run(struct walker *walker, uint32_t id, const uint32_t *threads, size_t count)
{
    const struct profile_run *run = &walker->profile->runs.at[id];
    enter_run(walker, id);
    struct position at = {threads[0], run->to};
    uint32_t root = find_root(walker, threads, count);
    if (root != NO_ID) {
        at.thread = index_finisher(walker, root);
        skip_back(walker, &at, MAX(walker->programs[root].to, run->from));
        walk(walker, &at, run->from);
    }
    walk_busiest(walker, &at, threads, count);
}

static int by_run_and_work(const void *left, const void *right, void *context)
{
    const struct walker *walker = context;
    const struct past_thread *a = &walker->threads[*(const uint32_t *)left];
    const struct past_thread *b = &walker->threads[*(const uint32_t *)right];
    /* The kernel's idle task has the id 0. */
    return COMPARE(walker->programs[a->program].run, walker->programs[b->program].run)
               ?: COMPARE(!a->tid, !b->tid) ?: COMPARE(b->ran, a->ran) ?: COMPARE(a, b);
}

static void walk_runs(struct walker *walker)
{
    size_t count = walker->profile->history.threads.len, first = 0;
    AUTO_FREE uint32_t *order = sorted_ids(count, by_run_and_work, walker);
    for (uint32_t run = 0; run < walker->profile->runs.len; run++) {
        size_t end = first;
        while (end < count && walker->programs[walker->threads[order[end]].program].run == run)
            end++;
        const struct profile_run *is = &walker->profile->runs.at[run];
        if (is->selected && end > first)
            walk_run(walker, run, order + first, end - first);
        else if (is->selected && !is->has_waits)
            walker->doubts |= DOUBT_NO_WAITS;
        first = end;
    }
}

static void walk_spans(struct walker *walker, const bool *picked)
{
    const struct profile *profile = walker->profile;
    for (uint32_t id = 0; id < profile->spans.len; id++) {
        const struct profile_span *span = &profile->spans.at[id];
        struct position at = {history_thread(&profile->history, span->thread, span->time),
                              sum_of(span->time, span->length)};
        if (!picked[id] || (span->parent != NO_ID && picked[span->parent]) || at.thread == NO_ID)
            continue;
        enter_run(walker, span->run);
        walker->span = id;
        walk(walker, &at, span->time);
        skip_back(walker, &at, span->time);
    }
}

static char *describe_doubts(unsigned doubts)
{
    AUTO(buffer_free) struct buffer text = {0};
    if (doubts & DOUBT_NO_ROOT)
        buffer_printf(&text, "; the busiest thread, as no one process ended the recording");
    if (doubts & (DOUBT_NO_WAKERS | DOUBT_GUESSED))
        buffer_printf(&text, "; %s, as %swakers were not recorded",
                      doubts & DOUBT_GUESSED ? "forks, exits and who ran when a wait ended"
                                             : "forks and exits",
                      doubts & DOUBT_NO_WAKERS ? "" : "some ");
    if (doubts & DOUBT_TIMERS)
        buffer_printf(&text, "; %sestimated times of waits", text.len ? "and on " : "");
    if (doubts & DOUBT_NO_WAITS)
        buffer_printf(&text, "; only the runs that have waits");
    return text.len ? must_asprintf("The path rests on %s", buffer_text(&text) + strlen("; "))
                    : NULL;
}

void path_find(struct path *path, const struct shaper *shaper, const bool *spans)
{
    const struct profile *profile = shaper->selection->profile;
    struct walker walker = {
        shaper, profile,      profile->history.threads.at, profile->history.programs.at,
        path,   .span = NO_ID};
    *path = (struct path){0};
    index_begin(&walker);
    if (spans)
        walk_spans(&walker, spans);
    else
        walk_runs(&walker);
    index_free(&walker);
    charge_stretches(&walker);
    path->rests_on = describe_doubts(walker.doubts);
    vec_free(&walker.left);
}

void path_free(struct path *path)
{
    vec_free(&path->pieces);
    free(path->rests_on);
}
