/* Without records of switches, a thread's waits come from the scheduler's totals: the time that it
 * neither ran nor queued, it was blocked. Those totals are exact. A poll that finds the thread
 * asleep is a fair sample of that time, and says where it was spent. */
#include "libsample/stream/state.h"

#include "libsample/base/clock.h"

#include <sys/param.h>

/* A poll would most likely have seen a wait that was longer. */
#define LONGEST_UNSEEN ((int64_t)NS_PER_MS)
/* With this much time in waits that no poll saw, the next one that is seen cannot speak for them.
 */
#define MOST_UNSEEN ((int64_t)(8 * NS_PER_MS))
#define LEAST_RUNNABLE NS_PER_MS

enum {
    WAITS_AT_ONCE = 1000
};

void polls_put_unseen(struct stream *stream, struct thread *thread, enum wait_kind kind)
{
    struct poll_account *account = &thread->polls;
    uint64_t end = thread->waiting ? thread->since : stream->now;
    for (int64_t left = MIN(account->waits, WAITS_AT_ONCE); left > 0 && account->blocked > 0;
         left--) {
        uint64_t time = end - (uint64_t)account->blocked;
        int64_t length = account->blocked / left;
        offcpu_put_estimate(stream, thread, kind, time, (uint64_t)length);
        account->blocked -= length;
        account->waited += (uint64_t)length;
    }
    account->waits = MIN(account->waits, 0);
}

static void add_totals(struct thread *thread, const struct timed_poll *poll, uint64_t now)
{
    struct poll_account *account = &thread->polls;
    uint64_t runnable = poll->queued - account->last.queued;
    account->runnable += runnable;
    account->blocked += (int64_t)(now - account->time - (poll->ran - account->last.ran) - runnable -
                                  (thread->waited - account->waited));
    /* The start of the last poll's wait was taken off then, and again if it has been put since. */
    if (!thread->waiting || thread->since >= account->time)
        account->blocked += (int64_t)account->head_start;
    account->head_start = 0;
    account->waits += (int64_t)(poll->blocks - account->last.blocks);
}

/* The wait that the last poll saw gets what the waits since then cannot have taken. */
static void end_seen_wait(struct stream *stream, struct thread *thread)
{
    struct poll_account *account = &thread->polls;
    int64_t blocked = MAX(account->blocked, 0), others = MAX(account->waits, 0);
    uint64_t from = MAX(thread->since, account->time);
    uint64_t length = (uint64_t)(blocked - others * MIN(blocked / (others + 1), LONGEST_UNSEEN));
    length = MIN(length, stream->now - from);
    account->blocked -= (int64_t)length;
    offcpu_end(stream, thread, from + length);
}

static void put_runnable(struct stream *stream, struct thread *thread, bool is_last)
{
    struct poll_account *account = &thread->polls;
    if (account->runnable < (is_last ? 1 : LEAST_RUNNABLE))
        return;
    offcpu_put_estimate(stream, thread, WAIT_RUNNABLE, stream->now - account->runnable,
                        account->runnable);
    account->runnable = 0;
}

static void settle(struct stream *stream, struct thread *thread, const struct timed_poll *poll)
{
    struct poll_account *account = &thread->polls;
    add_totals(thread, poll, stream->now);
    bool has_waited = thread->waiting || account->waits > 0;
    if (thread->waiting)
        end_seen_wait(stream, thread);
    if (!has_waited && account->blocked > 0) { /* the holds took longer than the source saw */
        account->runnable += (uint64_t)account->blocked;
        account->blocked = 0;
    }
    if (!poll->is_asleep && (poll->is_last || account->blocked > MOST_UNSEEN))
        polls_put_unseen(stream, thread, WAIT_BLOCKED);
    put_runnable(stream, thread, poll->is_last);
    if (!poll->is_asleep)
        return;
    int64_t so_far = MAX(account->blocked, 0) / MAX(account->waits, 1);
    account->blocked -= so_far;
    account->waits = MAX(account->waits - 1, 0);
    offcpu_begin(stream, thread, WAIT_BLOCKED);
    account->head_start = MIN((uint64_t)so_far, stream->now - stream->resumed);
    thread->since -= account->head_start;
}

void polls_convert(struct stream *stream, const struct timed_event *event)
{
    struct thread *thread = tasks_find_thread(&stream->tasks, event->tid);
    const struct timed_poll *poll = &event->poll;
    if (!thread || thread->over || stream->paused)
        return;
    struct poll_account *account = &thread->polls;
    if (account->time <= stream->resumed) {
        *account = (struct poll_account){0};
        bool sleeps_on = poll->is_asleep && thread->waiting && thread->wait_kind != WAIT_RUNNABLE;
        offcpu_end(stream, thread, stream->now);
        if (poll->is_asleep)
            offcpu_begin(stream, thread, WAIT_BLOCKED);
        thread->wait_continued = sleeps_on;
    } else if (poll->queued < account->last.queued || poll->ran < account->last.ran ||
               (poll->is_asleep && thread->waiting && poll->ran == account->last.ran)) {
        return; /* another thread's poll has overtaken this one, or nothing has happened */
    } else {
        settle(stream, thread, poll);
    }
    account->time = stream->now;
    account->waited = thread->waited;
    account->last = *poll;
}
