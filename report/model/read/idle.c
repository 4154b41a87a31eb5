/* Finds the threads that did nothing but wait. */
#include "report/model/state.h"

#include "libsample/base/clock.h"

#include <math.h>

enum {
    IDLE_PART = 500, /* a thread hardly ran if that was under one part in this many of its time */
    /* Such threads are a working pool if together they ran this part of all, or on average this
     * part of what the others did. */
    POOL_PART = 4,
};

/* Less running time than this rests on a few samples. */
#define FEW_SAMPLES_NS (5.0 * NS_PER_MS)

struct thread_time {
    double all, busy;
};

/* A process that hardly runs gets a sample or none by chance. So those of one name that last about
 * equally long are given their joint share of running time, and with it one verdict. */
static void level_like_processes(const struct profile *profile, struct thread_time *times)
{
    AUTO(interner_free) struct interner kinds = {0};
    AUTO_FREE uint32_t *kind_of = no_ids(profile->threads.len);
    AUTO_FREE struct thread_time *joint = must_calloc(profile->threads.len + 1, sizeof *joint);
    for (size_t id = 0; id < profile->threads.len; id++) {
        const struct profile_thread *thread = &profile->threads.at[id];
        if (thread->tid != profile->processes.at[thread->process].pid || times[id].all <= 0 ||
            times[id].busy >= FEW_SAMPLES_NS)
            continue;
        AUTO_FREE char *kind = must_asprintf("%d %s", ilogb(times[id].all), thread->name);
        kind_of[id] = intern_string(&kinds, kind);
        joint[kind_of[id]].all += times[id].all;
        joint[kind_of[id]].busy += times[id].busy;
    }
    for (size_t id = 0; id < profile->threads.len; id++)
        if (kind_of[id] != NO_ID)
            times[id].busy = joint[kind_of[id]].busy * (times[id].all / joint[kind_of[id]].all);
}

void idle_mark_threads(struct profile *profile)
{
    if (profile->wall == NO_ID)
        return;
    AUTO_FREE struct thread_time *times = must_calloc(profile->threads.len + 1, sizeof *times);
    for (size_t id = 0; id < profile->contexts.len; id++) {
        const struct profile_context *context = &profile->contexts.at[id];
        double weight = (double)profile->totals.at[id].recorded.weight;
        if (context->in_wall && context->thread != NO_ID) {
            times[context->thread].all += weight;
            times[context->thread].busy += context->wait == NO_ID ? weight : 0;
        }
    }
    level_like_processes(profile, times);
    struct {
        double threads, busy;
    } working = {0}, others = {0};
    for (size_t id = 0; id < profile->threads.len; id++) {
        __auto_type kind = times[id].busy * IDLE_PART > times[id].all ? &working : &others;
        kind->threads += times[id].busy > 0;
        kind->busy += times[id].busy;
    }
    bool is_pool = others.busy * POOL_PART > working.busy + others.busy ||
                   others.busy * working.threads * POOL_PART > working.busy * others.threads;
    for (size_t id = 0; id < profile->threads.len; id++)
        profile->threads.at[id].idle = working.busy > 0 &&
                                       times[id].busy * IDLE_PART < times[id].all &&
                                       !(is_pool && times[id].busy > 0);
}
