/* Without records of switches, a thread's waits come from the scheduler's totals: the time that it
 * neither ran nor queued, it was blocked. Those totals are exact. A poll that finds the thread
 * asleep is a fair sample of that time, and says where it was spent. The waits that fall between
 * two such polls are shared out between them. */
#include "libsample/stream/state.h"

#include "libsample/base/clock.h"

#include <sys/param.h>

/* A poll that came on time would most likely have seen a wait that was longer. */
#define LONGEST_UNSEEN ((int64_t)NS_PER_MS)
/* With this much time in waits that no poll saw, one that is seen cannot speak for them. */
#define MOST_UNSEEN ((int64_t)(8 * NS_PER_MS))
/* Less than these is kept until there is more. */
#define LEAST_WAKING (100 * NS_PER_US)
#define LEAST_PREEMPTED NS_PER_MS

enum {
    WAITS_AT_ONCE = 1000,
    BACKED_OFF_PART = 8, /* the polls of a long wait are less than this part of it apart */
};

/* No poll shows when the time that is still to be put was spent. It is laid end to end, up to the
 * wait that the thread is in, or else up to now. */
static uint64_t start_of_owed(const struct stream *stream, const struct thread *thread)
{
    const struct poll_account *account = &thread->polls;
    uint64_t end = thread->waiting ? thread->since : stream->now;
    return end -
           MIN(end, (uint64_t)MAX(account->blocked, 0) + account->waking + account->preempted);
}

/* Puts some of the unseen waits, with the kept stack. */
static void put_unseen(struct stream *stream, struct thread *thread, enum wait_kind kind,
                       int64_t count)
{
    struct poll_account *account = &thread->polls;
    if (count <= 0 || account->blocked <= 0)
        return;
    uint64_t time = start_of_owed(stream, thread);
    int64_t total =
        count == account->waits ? account->blocked : account->blocked / account->waits * count;
    account->blocked -= total;
    account->waits -= count;
    for (int64_t left = MIN(count, WAITS_AT_ONCE); left && total; left--) {
        int64_t length = total / left;
        offcpu_put_estimate(stream, thread, kind, time, (uint64_t)length);
        time += (uint64_t)length;
        total -= length;
    }
}

static void put_runnable(struct stream *stream, struct thread *thread, uint64_t *owed,
                         uint64_t least)
{
    if (*owed < least)
        return;
    offcpu_put_estimate(stream, thread, WAIT_RUNNABLE, start_of_owed(stream, thread), *owed);
    *owed = 0;
}

static void put_all_unseen(struct stream *stream, struct thread *thread, enum wait_kind kind)
{
    struct poll_account *account = &thread->polls;
    put_unseen(stream, thread, kind, account->waits);
    account->waits = MIN(account->waits, 0);
}

void polls_take_look(struct stream *stream, struct thread *thread)
{
    uint64_t before = thread->waited;
    put_all_unseen(stream, thread, thread->wait_kind);
    put_runnable(stream, thread, &thread->polls.waking, LEAST_WAKING);
    thread->polls.waited += thread->waited - before;
}

void polls_take_sample(struct stream *stream, struct thread *thread)
{
    uint64_t before = thread->waited;
    put_runnable(stream, thread, &thread->polls.preempted, LEAST_PREEMPTED);
    thread->polls.waited += thread->waited - before;
}

uint64_t polls_last_seen(const struct thread *thread)
{
    return MAX(thread->since, MAX(thread->polls.time, thread->polls.seen_until));
}

/* A mark has no totals, so the wait is taken to last up to it, less the excess of earlier ones. */
void polls_take_mark(struct stream *stream, struct thread *thread)
{
    uint64_t excess = (uint64_t)MAX(-thread->polls.blocked, 0);
    offcpu_end(stream, thread, stream->now - MIN(excess, stream->now - polls_last_seen(thread)));
}

static void add_totals(struct thread *thread, const struct timed_poll *poll, uint64_t now)
{
    struct poll_account *account = &thread->polls;
    const struct timed_poll *last = &account->last;
    uint64_t queued = poll->queued - last->queued;
    account->blocked += (int64_t)(now - account->time - (poll->ran - last->ran) - queued -
                                  (thread->waited - account->waited));
    /* The start of the last poll's wait was taken off then, and again if it has been put since. */
    if (!thread->waiting || thread->since >= account->time)
        account->blocked += (int64_t)account->head_start;
    account->head_start = 0;
    int64_t blocks = (int64_t)(poll->blocks - last->blocks);
    account->waits += blocks;

    /* A thread queues after each wake-up and each preemption. */
    uint64_t wakes = (uint64_t)MAX(blocks + last->is_asleep - poll->is_asleep, 0);
    uint64_t preemptions = poll->preemptions - MIN(last->preemptions, poll->preemptions);
    uint64_t waking = wakes ? queued / (wakes + preemptions) * wakes : 0;
    account->waking += waking;
    account->preempted += queued - waking;

    /* A wait that was ended without totals already has the queueing that followed it. */
    uint64_t counted = MIN((uint64_t)MAX(-account->blocked, 0), account->waking);
    account->waking -= counted;
    account->blocked += (int64_t)counted;
}

/* How much of the blocked time that no poll saw was in the waits after the one that was seen. A
 * long wait is polled seldom, and most likely went on. Beyond that the polls were late, as they are
 * among very many threads, and nothing speaks for one wait more than for another. */
static int64_t time_of_others(int64_t unsure, int64_t others, uint64_t seen_for)
{
    int64_t even = unsure / (others + 1);
    return MAX(others * MIN(even, LONGEST_UNSEEN),
               others * even - (int64_t)seen_for / BACKED_OFF_PART);
}

/* The wait that the last poll saw gets what the waits since then cannot have taken. */
static void end_seen_wait(struct stream *stream, struct thread *thread)
{
    struct poll_account *account = &thread->polls;
    uint64_t from = MAX(thread->since, account->time);
    int64_t blocked = MAX(account->blocked, 0), others = MAX(account->waits, 0);
    uint64_t seen_until = polls_last_seen(thread);
    int64_t unsure = MAX(blocked - (int64_t)(seen_until - from), 0);
    uint64_t length =
        (uint64_t)(blocked - time_of_others(unsure, others, seen_until - thread->wait_began));
    length = MIN(length, stream->now - from);
    account->blocked -= (int64_t)length;
    offcpu_end(stream, thread, from + length);
    put_runnable(stream, thread, &account->waking, LEAST_WAKING);
}

/* The first half of the unseen waits count as more of the one that has just ended. */
static void put_followers(struct stream *stream, struct thread *thread, bool is_in_next)
{
    const struct poll_account *account = &thread->polls;
    int64_t others = MAX(account->waits, 0);
    int64_t unseen = others - is_in_next, odd = (int64_t)(map_hash(stream->now) & 1);
    /* Unless this poll sees a wait too, all of those that were long are nearest to that one. */
    bool takes_all = !is_in_next && account->blocked > others * LONGEST_UNSEEN;
    if (MIN(account->blocked, others * LONGEST_UNSEEN) <= MOST_UNSEEN)
        put_unseen(stream, thread, thread->wait_kind, takes_all ? unseen : (unseen + odd) / 2);
}

static void settle(struct stream *stream, struct thread *thread, const struct timed_poll *poll)
{
    struct poll_account *account = &thread->polls;
    account->is_closing = poll->is_last;
    holds_take_poll(stream, account);
    uint64_t unwatched = stream->now - MIN(stream->now, polls_last_seen(thread));
    add_totals(thread, poll, stream->now);
    bool has_waited = thread->waiting || account->waits > 0;
    if (thread->waiting) {
        end_seen_wait(stream, thread);
        put_followers(stream, thread, poll->is_asleep);
    }
    offcpu_forget(thread);
    if (!has_waited && account->blocked > 0) { /* the holds took longer than the source saw */
        account->preempted += (uint64_t)account->blocked;
        account->blocked = 0;
    }
    if (!poll->is_asleep && (poll->is_last || account->blocked > MOST_UNSEEN)) {
        put_all_unseen(stream, thread, WAIT_BLOCKED);
        account->preempted += account->waking;
        account->waking = 0;
    }
    /* A thread that runs on has a sample coming, and its last may be from before a long wait. */
    if (poll->is_asleep || poll->is_last)
        put_runnable(stream, thread, &account->preempted, poll->is_last ? 1 : LEAST_PREEMPTED);
    if (!poll->is_asleep)
        return;
    int64_t so_far = MAX(account->blocked, 0) / MAX(account->waits, 1);
    account->blocked -= so_far;
    account->waits = MAX(account->waits - 1, 0);
    offcpu_begin(stream, thread, WAIT_BLOCKED);
    account->head_start = MIN((uint64_t)so_far, stream->now - stream->resumed);
    thread->since -= account->head_start;
    thread->call.unwatched = unwatched;
}

/* The totals count from the first poll, and from the first after a pause. */
static void begin_account(struct stream *stream, struct thread *thread, bool is_asleep)
{
    bool sleeps_on = is_asleep && thread->waiting && thread->wait_kind != WAIT_RUNNABLE;
    thread->polls = (struct poll_account){0};
    offcpu_end(stream, thread, stream->now);
    offcpu_forget(thread);
    if (is_asleep)
        offcpu_begin(stream, thread, WAIT_BLOCKED);
    thread->wait_continued = sleeps_on;
}

void polls_convert(struct stream *stream, const struct timed_event *event)
{
    struct thread *thread = tasks_find_thread(&stream->tasks, event->tid);
    const struct timed_poll *poll = &event->poll;
    if (!thread || thread->over || stream->paused)
        return;
    struct poll_account *account = &thread->polls;
    bool is_first = account->time <= stream->resumed;
    if (poll->is_unchanged ||
        (!is_first && poll->is_asleep && thread->waiting && poll->ran == account->last.ran)) {
        account->seen_until = stream->now;
        return;
    }
    if (is_first)
        begin_account(stream, thread, poll->is_asleep);
    else if (poll->queued >= account->last.queued && poll->ran >= account->last.ran)
        settle(stream, thread, poll);
    else
        return; /* a later poll, by another of the source's threads, has overtaken it */
    account->time = stream->now;
    account->waited = thread->waited;
    account->last = *poll;
}
