/* Joins the pieces of each wait. */
#include "report/model/state.h"

#include "libsample/base/clock.h"
#include "libsample/format/waits.h"

/* A piece that starts later than this after the last one follows a file that was not read. */
#define MOST_GAP_NS (100 * NS_PER_MS)

void waits_prepare(struct loader *loader)
{
    struct profile *profile = &loader->profile;
    if (profile->keep & KEEP_WAITERS)
        profile->keep = (profile->keep & ~(unsigned)KEEP_LEAVES) | KEEP_FOREIGN | KEEP_INLINES;
    for (enum wait_kind kind = 0; kind < WAIT_KINDS && !loader->waits.named; kind++) {
        AUTO_FREE char *name = must_asprintf("[%s]", wait_kind_name(kind));
        profile->wait_frames[kind] = tables_marker(loader, "[off-cpu]", name);
        vec_last(&profile->frames)->wait = (uint8_t)(kind + 1);
    }
    loader->waits.named = true;
}

static void change(struct amount *amount, struct amount by, bool adding)
{
    if (adding)
        amount_add(amount, by);
    else
        *amount = (struct amount){amount->samples - by.samples, amount->weight - by.weight};
}

/* Adds a wait to the totals and sums, or takes it off them. Returns whether it has a part that
 * belongs in the timed store, and sets `part` to that. */
static bool count(struct loader *loader, const struct open_wait *wait, bool adding,
                  struct timed *part)
{
    struct profile *profile = &loader->profile;
    if (wait->context == NO_ID)
        return false;
    struct context_totals *totals = &profile->totals.at[wait->context];
    change(&totals->recorded, wait->is.amount, adding);
    *part = wait->is;
    if (!timed_clip(part, profile->options->time))
        return false;
    profile->time_matched = true;
    if (!totals->wanted)
        return false;
    part->sum = samples_find_sum(loader, wait->context, wait->stack, wait->whole);
    change(&profile->sums.at[part->sum].amount, part->amount, adding);
    return profile->keep & KEEP_TIMED_WAITS;
}

void waits_show_open(struct loader *loader, bool shown)
{
    timed_vec *stored = &loader->profile.timed.all;
    if (shown)
        loader->waits.stored_before = stored->len;
    stored->len = loader->waits.stored_before;
    struct timed part;
    vec_each (wait, &loader->waits.open)
        if (count(loader, wait, shown, &part) && shown)
            vec_push(stored, part);
}

static uint32_t find_waker(struct loader *loader, const struct record_wait *wait)
{
    struct profile_waker waker = {
        wait->waker == NO_ID ? NO_ID : loader->part.threads.at[wait->waker].id,
        wait->waker_stack == NO_ID ? NO_ID : samples_find_stack(loader, wait->waker_stack)};
    if (waker.thread == NO_ID)
        waker.gap = wait->ending == ENDING_TIMEOUT                          ? WAKER_TIMEOUT
                    : !loader->profile.runs.at[loader->part.run].has_wakers ? WAKER_NOT_RECORDED
                    : wait->ending == ENDING_LATER                          ? WAKER_LATER
                    : wait->estimated                                       ? WAKER_TOO_FREQUENT
                    : wait->ending                                          ? WAKER_UNKNOWN
                                                                            : WAKER_OUTSIDE;
    uint32_t id = intern(&loader->waits.waker_keys, &waker, sizeof waker);
    if (id == loader->profile.wakers.len)
        vec_push(&loader->profile.wakers, waker);
    return id;
}

static void define_call(struct loader *loader, const struct record_wait *wait)
{
    uint32_t id = intern_string(&loader->waits.call_keys, wait->call_text);
    map_set(&loader->part.calls, wait->call, id);
    if (id < loader->profile.calls.len)
        return;
    AUTO_FREE char *name = must_memdup(wait->call_text, strcspn(wait->call_text, " "));
    const char *rest = wait->call_text + strlen(name);
    vec_push(&loader->profile.calls,
             (struct profile_call){loader_keep(loader, name), loader_keep(loader, rest + !!*rest)});
}

static uint32_t find_call(struct loader *loader, const struct record_wait *wait)
{
    if (!wait->call || !(loader->profile.keep & KEEP_CALLS))
        return NO_ID;
    if (wait->call_text && *wait->call_text)
        define_call(loader, wait);
    return map_get(&loader->part.calls, wait->call);
}

/* A thread's wait may go on in the next part, which numbers its threads anew. */
static struct open_wait *open_wait_of(struct loader *loader, struct part_thread *thread)
{
    struct waits *waits = &loader->waits;
    if (!thread->open_wait)
        thread->open_wait =
            1 + map_intern(&waits->by_thread, map_pair(loader->part.run, thread->tid),
                           (uint32_t)waits->open.len);
    if (thread->open_wait > waits->open.len)
        vec_push(&waits->open, (struct open_wait){NO_ID});
    return &waits->open.at[thread->open_wait - 1];
}

/* Where parts are told apart, each must give the same whether or not the others are read. */
static bool goes_on(const struct profile *profile, const struct open_wait *last,
                    const struct open_wait *piece)
{
    return !(profile->keep & KEEP_PART) && last->context != NO_ID &&
           last->is.time <= piece->is.time &&
           piece->is.time - last->is.time <= sum_of(last->is.length, MOST_GAP_NS);
}

/* A wait takes the stack, kind, call and waker of its last piece, by when the recorder knew the
 * most. */
void waits_put(struct loader *loader, const struct record_wait *wait)
{
    struct profile *profile = &loader->profile;
    struct part *part = &loader->part;
    struct profile_run *run = &profile->runs.at[part->run];
    run->to = MAX(run->to, sum_of(wait->time, wait->length));
    if (part->off_cpu == NO_ID)
        return;
    uint32_t call = find_call(loader, wait);
    const struct part_event *event = &part->events.at[part->off_cpu];
    uint32_t kind = wait->kind < WAIT_KINDS ? wait->kind : WAIT_BLOCKED;
    run->samples = sum_of(run->samples, !wait_is_ready(kind));
    if (!event->in_wall && (event->id == NO_ID || wait_is_ready(kind)))
        return;

    struct open_wait piece = {.is = {wait->time, wait->length, .amount.samples = 1, .waits = 1,
                                     .span = spans_find(loader, wait->span)}};
    piece.context = samples_find_context(
        loader, wait->thread,
        (struct context_key){part->off_cpu, NO_ID, kind, piece.is.span, 1, call + 1});
    bool has_history = profile->elapsed != NO_ID && event->in_wall;
    if (profile->totals.at[piece.context].wanted || has_history) {
        piece.stack = samples_find_stack(loader, wait->stack);
        piece.whole = samples_find_whole(loader, wait->stack);
        piece.is.waker =
            profile->keep & KEEP_TIMED_WAITS || has_history ? find_waker(loader, wait) : NO_ID;
    }
    if (has_history)
        history_put_wait(
            loader, wait,
            (struct past_wait){wait->time, sum_of(wait->time, wait->length),
                               samples_find_sum(loader, piece.context, piece.stack, piece.whole),
                               piece.is.waker, piece.is.span, wait_is_ready(kind),
                               wait->ending == ENDING_LATER});

    struct open_wait *last = open_wait_of(loader, &part->threads.at[wait->thread]);
    struct timed ended;
    if (wait->continued && goes_on(profile, last, &piece)) {
        piece.is.time = last->is.time;
        piece.is.amount.samples += last->is.amount.samples;
        piece.is.length = sum_of(last->is.length, wait->length);
    } else if (count(loader, last, true, &ended)) {
        timed_add(&profile->timed, &ended);
    }
    piece.is.longest = piece.is.amount.weight = piece.is.length;
    *last = piece;
}

void waits_free(struct waits *waits)
{
    vec_free(&waits->open);
    map_free(&waits->by_thread);
    interner_free(&waits->waker_keys);
    interner_free(&waits->call_keys);
}
