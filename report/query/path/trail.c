/* The waits that the path has left for the threads that ended them. */
#include "report/query/path/causes.h"

const struct left_wait *trail_at(struct walker *walker, uint64_t time)
{
    while (walker->left.len && vec_last(&walker->left)->from >= time)
        walker->left.len--;
    return walker->left.len ? vec_last(&walker->left) : NULL;
}

static void push(struct walker *walker, uint32_t thread, const struct past_wait *wait)
{
    trail_at(walker, wait->from);
    vec_push(&walker->left, (struct left_wait){wait->from, wait->sum, thread});
}

/* A thread that is woken often waits again at once, as for the mutex of a condition variable. What
 * held it up is then the longest wait of that series. */
static const struct past_wait *longest_of_series(struct walker *walker, uint32_t thread,
                                                 const struct past_wait *last)
{
    const struct past_wait *first = walker->threads[thread].waits.at, *longest = last;
    uint64_t ran = 0;
    for (const struct past_wait *wait = last; wait != first && last - wait < NEIGHBOURS;) {
        wait--;
        ran += time_before(wait[1].from, wait->to);
        enum nature nature = nature_of(walker, wait);
        if (ran > HANDOFF || !(wait->is_ready || needs_another(nature) || nature == NATURE_UNKNOWN))
            break;
        if (needs_another(nature) && wait->to - wait->from > longest->to - longest->from)
            longest = wait;
    }
    return longest;
}

void trail_leave(struct walker *walker, uint32_t thread, const struct past_wait *wait,
                 uint64_t time)
{
    /* A thread that is joined works for whoever waits for the joiner. */
    if (nature_of(walker, wait) != NATURE_JOIN) {
        const struct past_wait *longest = longest_of_series(walker, thread, wait);
        if (longest != wait)
            push(walker, thread, longest);
        push(walker, thread, wait);
    }
    if (time - wait->from <= LATEST) {
        memmove(walker->askers + 1, walker->askers, (ASKERS - 1) * sizeof *walker->askers);
        walker->askers[0] = (struct left_wait){wait->from, wait->sum, thread};
    }
    walker->last_left[walker->threads[thread].program] = thread;
    walker->left_waits[thread] = wait;
}
