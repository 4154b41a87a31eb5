/* Finds the threads that did nothing but wait. */
#include "report/model/state.h"

#include "libsample/base/clock.h"

#include <math.h>

enum {
    IDLE_PART = 500, /* a thread hardly ran if that was under one part in this many of its time */
    /* Such threads are a working pool if together they ran this part of all, or on average this
     * part of what the others did. */
    POOL_PART = 4,
    QUIET_PART = 4, /* the others did not work while they ran at under this part of their mean */
};

/* Less running time than this rests on a few samples. */
#define FEW_SAMPLES_NS (5.0 * NS_PER_MS)

struct thread_time {
    double all, busy;
};

/* A thread that hardly runs gets a sample or none by chance. So those of one name that last about
 * equally long are given their joint share of running time, and with it one verdict. A main thread
 * is like other main threads, and not like the helpers that inherit its name. */
static void level_like_threads(const struct profile *profile, struct thread_time *times)
{
    AUTO(interner_free) struct interner kinds = {0};
    AUTO_FREE uint32_t *kind_of = no_ids(profile->threads.len);
    AUTO_FREE struct thread_time *joint = must_calloc(profile->threads.len + 1, sizeof *joint);
    for (size_t id = 0; id < profile->threads.len; id++) {
        const struct profile_thread *thread = &profile->threads.at[id];
        if (times[id].all <= 0 || times[id].busy >= FEW_SAMPLES_NS)
            continue;
        bool is_main = thread->tid == profile->processes.at[thread->process].pid;
        AUTO_FREE char *kind =
            must_asprintf("%d %d %s", is_main, ilogb(times[id].all), thread->name);
        kind_of[id] = intern_string(&kinds, kind);
        joint[kind_of[id]].all += times[id].all;
        joint[kind_of[id]].busy += times[id].busy;
    }
    for (size_t id = 0; id < profile->threads.len; id++)
        if (kind_of[id] != NO_ID)
            times[id].busy = joint[kind_of[id]].busy * (times[id].all / joint[kind_of[id]].all);
}

/* A time at which a working process starts or ends. Each is taken to run evenly. */
struct work_edge {
    uint32_t run;
    uint64_t time;
    double rate; /* its change; once they are in order, the CPUs that are busy from here on */
    double done; /* the CPU time of the work before it */
};
typedef VEC(struct work_edge) work_edge_vec;

static int by_run_and_time(const void *left, const void *right)
{
    const struct work_edge *a = left, *b = right;
    return COMPARE(a->run, b->run) ?: COMPARE(a->time, b->time);
}

static struct time_range life_of(const struct profile *profile, uint32_t id)
{
    const struct profile_process *process = &profile->processes.at[id];
    const struct profile_run *run = &profile->runs.at[process->run];
    uint64_t from = MIN(MAX(process->start, run->from), run->to);
    return (struct time_range){from, MAX(MIN(process->end, run->to), from + 1)};
}

static void find_work(work_edge_vec *edges, const struct profile *profile, const double *worked)
{
    for (uint32_t id = 0; id < profile->processes.len; id++) {
        if (worked[id] <= 0 || profile->processes.at[id].run == NO_ID)
            continue;
        struct time_range life = life_of(profile, id);
        double rate = worked[id] / (double)(life.to - life.from);
        vec_push(edges, (struct work_edge){profile->processes.at[id].run, life.from, rate});
        vec_push(edges, (struct work_edge){profile->processes.at[id].run, life.to, -rate});
    }
    vec_sort(edges, by_run_and_time);
    for (size_t i = 1; i < edges->len; i++) {
        struct work_edge *edge = &edges->at[i], *last = edge - 1;
        if (edge->run != last->run)
            continue;
        edge->done = last->done + last->rate * (double)(edge->time - last->time);
        edge->rate += last->rate;
    }
}

static double work_before(const work_edge_vec *edges, uint32_t run, uint64_t time)
{
    size_t low = 0, high = edges->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (by_run_and_time(&edges->at[middle], &(struct work_edge){run, time}) > 0)
            high = middle;
        else
            low = middle + 1;
    }
    const struct work_edge *last = low ? &edges->at[low - 1] : NULL;
    return last && last->run == run ? last->done + last->rate * (double)(time - last->time) : 0;
}

static double mean_work(const work_edge_vec *edges, uint32_t run, struct time_range range)
{
    return (work_before(edges, run, range.to) - work_before(edges, run, range.from)) /
           (double)(range.to - range.from ?: 1);
}

/* A process that waits while nothing else works, as a script's `sleep` does, is what takes the
 * time. */
static void spare_lone_waiters(struct profile *profile, const struct thread_time *times)
{
    AUTO_FREE double *worked = must_calloc(profile->processes.len + 1, sizeof *worked);
    for (size_t id = 0; id < profile->threads.len; id++)
        if (!profile->threads.at[id].idle)
            worked[profile->threads.at[id].process] += times[id].busy;
    AUTO_VEC work_edge_vec edges = {0};
    find_work(&edges, profile, worked);
    vec_each (thread, &profile->threads) {
        uint32_t run = profile->processes.at[thread->process].run;
        if (!thread->idle || worked[thread->process] > 0 || run == NO_ID)
            continue;
        struct time_range all = {profile->runs.at[run].from, profile->runs.at[run].to};
        thread->idle = mean_work(&edges, run, life_of(profile, thread->process)) * QUIET_PART >=
                       mean_work(&edges, run, all);
    }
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
    level_like_threads(profile, times);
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
    spare_lone_waiters(profile, times);
}
