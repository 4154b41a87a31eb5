/* Where no waker was recorded, the turns that other threads had on a CPU suggest one. */
#include "report/query/path/causes.h"

enum {
    LIKE_WAITS = 4
};

bool ran_near(const struct walker *walker, uint32_t thread, uint64_t time)
{
    uint64_t reach = HANDOFF + walker->slack;
    const struct past_wait *wait =
        index_wait_before(&walker->threads[thread], time_before(time, reach));
    return !wait || wait->to <= sum_of(time, reach);
}

static bool woke_near(const struct walker *walker, uint32_t thread, uint64_t time)
{
    const struct past_wait *wait = index_wait_before(&walker->threads[thread], time);
    return wait && wait->to >= time_before(time, walker->slack) &&
           wait->to <= sum_of(time, 5 * HANDOFF + walker->slack);
}

/* A thread that a timer wakes may have run just then by chance, and the path would never come back
 * from it. But chance does not repeat itself: neither did it run as the waiter's like waits ended,
 * nor did its earlier ticks wake the waiter. */
static bool is_by_chance(const struct walker *walker, const struct question *asked, uint32_t ticker,
                         const struct past_wait *tick)
{
    const struct past_thread *other = &walker->threads[ticker];
    const struct past_wait *own = asked->wait, *like = own;
    uint64_t from = own->from;
    int balance = 0;
    for (int i = 0; i < LIKE_WAITS && like; i++) {
        like = index_last_block(&walker->threads[asked->thread], like);
        if (like && like->to > other->from && are_alike(walker->profile, like, own))
            balance += ran_near(walker, ticker, like->to) ? 1 : -1;
    }
    if (balance)
        return balance < 0;
    like = index_wait_before(other, from);
    for (int i = 0; i < LIKE_WAITS && like; i++, like = index_last_block(other, like))
        if (like->to < from && like->to > walker->threads[asked->thread].from &&
            are_alike(walker->profile, like, tick))
            balance += woke_near(walker, asked->thread, like->to) ? LIKE_WAITS : -1;
    return balance < -1;
}

/* The most that a turn can show, by the wait that came before it. */
static enum evidence weigh_waking(struct walker *walker, const struct question *asked,
                                  const struct turn *turn)
{
    const struct past_thread *other = &walker->threads[turn->thread];
    const struct past_wait *own = index_wait_before(other, turn->to);
    own = own && own->is_ready ? index_last_block(other, own) : own;
    if (!own || asked->is_birth || turn->to - own->to > LATEST)
        return EVIDENCE_HANDOFF;
    enum nature nature = nature_of(walker, own);
    bool timed_out = walker->profile->wakers.at[own->waker].gap == WAKER_TIMEOUT;
    if (nature == NATURE_GIL || (needs_another(nature) && !timed_out))
        return EVIDENCE_HANDOFF;
    return is_by_chance(walker, asked, turn->thread, own) ? EVIDENCE_RECENT : EVIDENCE_TICK;
}

static enum evidence weigh_turn(struct walker *walker, const struct question *asked,
                                const struct turn *turn)
{
    uint64_t reach = HANDOFF + walker->slack, near = sum_of(asked->time, walker->slack);
    const struct past_thread *other = &walker->threads[turn->thread];
    if (turn->thread == asked->thread || turn->to < asked->earliest ||
        turn->from >= (walker->by_timers ? asked->latest : near) || other->from >= asked->time ||
        !may_be_peers(walker, asked, other->program) ||
        (!asked->is_birth && habit_of(walker, turn->thread) == HABIT_TICKS))
        return EVIDENCE_NONE;
    /* Estimates can put a turn just after the wake-up that it made. But a thread that was itself
     * waiting for another is more likely one that was woken too. */
    if (turn->from >= asked->time) {
        const struct past_wait *own = index_wait_before(other, asked->time);
        if (is_left(walker, turn->thread, asked->time))
            return EVIDENCE_NONE;
        bool was_woken = own && needs_another(nature_of(walker, own));
        if (was_woken || turn->from >= near)
            return was_woken && turn->from >= near ? EVIDENCE_NONE : EVIDENCE_RECENT;
    }
    if (turn->blocks && turn->to <= sum_of(asked->time, reach) &&
        turn->to >= time_before(asked->time, reach))
        return EVIDENCE_HANDOFF;
    return turn->to >= asked->time ? EVIDENCE_RUNNING : EVIDENCE_RECENT;
}

struct cause find_runner(struct walker *walker, const struct question *asked, uint32_t program,
                         enum evidence least)
{
    const turn_vec *turns = index_turns(walker, program);
    size_t middle = index_find_turn(turns, asked->time);
    size_t first = middle - MIN(middle, NEIGHBOURS), end = MIN(middle + NEIGHBOURS, turns->len);
    const struct turn *best = NULL;
    enum evidence most = least;
    uint64_t nearest = UINT64_MAX;
    for (size_t i = first; i < end + (middle < turns->len); i++) {
        /* The nearest come first, so that few need a second look. */
        const struct turn *turn = &turns->at[i < middle ? first + middle - 1 - i
                                             : i < end  ? i
                                                        : turns->at[middle].longest];
        enum evidence evidence = weigh_turn(walker, asked, turn);
        uint64_t apart = MAX(turn->to, asked->time) - MIN(turn->to, asked->time);
        if (evidence < most || (evidence == most && apart >= nearest))
            continue;
        enum evidence limit = weigh_waking(walker, asked, turn);
        evidence = MIN(evidence, limit);
        if (evidence > most || (evidence == most && apart < nearest)) {
            best = turn;
            most = evidence;
            nearest = apart;
        }
    }
    walker->doubts |= best ? DOUBT_GUESSED : 0;
    struct cause cause = best ? go_to(asked, best->thread, best->to) : STAYS;
    /* With timers, the wait for a CPU is apart already. */
    cause.has_woken = !walker->by_timers;
    return cause;
}
