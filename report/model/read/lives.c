/* Puts each thread's waits and samples in order, and finds when it began and ended. */
#include "report/model/state.h"

#include "libsample/base/clock.h"

/* The file keeps the start of a wait in whole microseconds, and its length in ns. */
#define ROUNDING NS_PER_US
#define USUAL_PERIOD NS_PER_MS
/* A thread that lives has a wait or a sample sooner, and the kernel gives no id out again so soon.
 */
#define LEAST_REUSE (100 * NS_PER_MS)

static int by_start(const void *left, const void *right)
{
    const struct past_wait *a = left, *b = right;
    return COMPARE(a->from, b->from) ?: COMPARE(a->to, b->to);
}

static int by_time(const void *left, const void *right)
{
    return COMPARE(((const struct past_sample *)left)->time,
                   ((const struct past_sample *)right)->time);
}

static void order_waits(struct past_thread *thread)
{
    struct past_wait *waits = thread->waits.at;
    size_t sorted = 1;
    while (sorted < thread->waits.len && waits[sorted - 1].from <= waits[sorted].from)
        sorted++;
    if (sorted < thread->waits.len)
        vec_sort(&thread->waits, by_start);
    for (size_t i = 1; i < thread->waits.len; i++)
        if (waits[i].from < sum_of(waits[i - 1].to, ROUNDING))
            waits[i - 1].to = waits[i].from;
}

static void order_samples(struct past_thread *thread)
{
    size_t sorted = 1;
    while (sorted < thread->samples.len &&
           thread->samples.at[sorted - 1].time <= thread->samples.at[sorted].time)
        sorted++;
    if (sorted < thread->samples.len)
        vec_sort(&thread->samples, by_time);
    const struct past_wait *waits = thread->waits.at;
    size_t next = 0;
    uint64_t stopped = 0, resumed = 0; /* the last series of waits with no running between them */
    vec_each (sample, &thread->samples) {
        for (; next < thread->waits.len && waits[next].from < sample->time; next++) {
            stopped = next && waits[next].from == resumed ? stopped : waits[next].from;
            resumed = waits[next].to;
        }
        sample->time = sample->time <= resumed ? stopped : sample->time;
    }
}

static void weigh_samples(struct past_thread *thread)
{
    thread->ran = 0;
    vec_each (sample, &thread->samples)
        thread->ran = sum_of(thread->ran, sample->weight);
    thread->period = thread->samples.len ? thread->ran / thread->samples.len : USUAL_PERIOD;
}

/* A new thread first waits for a CPU, so its first record is its birth. */
static void find_life(struct past_thread *thread, const struct past_program *program)
{
    uint64_t first = UINT64_MAX;
    thread->last = program->from;
    if (thread->samples.len) {
        const struct past_sample *sample = thread->samples.at;
        first = sample->time - MIN(sample->time, sample->weight);
        thread->last = MAX(thread->last, vec_last(&thread->samples)->time);
    }
    if (thread->waits.len) {
        const struct past_wait *wait = thread->waits.at;
        bool is_first = !thread->samples.len || wait->from < thread->samples.at->time;
        first = is_first && wait->is_ready ? wait->from : MIN(first, wait->from);
        thread->last = MAX(thread->last, vec_last(&thread->waits)->to);
    }
    bool began_it = thread->tid == program->pid || first == UINT64_MAX;
    thread->from = began_it ? program->from : MAX(first, program->from);
    thread->last = MIN(thread->last, program->to);
    thread->to = MIN(sum_of(thread->last, thread->period), program->to);
}

/* The number of the first wait of a later thread that got the same id, or 0. `samples` becomes the
 * number of samples before that. */
static size_t find_heir(const struct past_thread *thread, size_t *samples)
{
    for (size_t i = 1; i < thread->waits.len; i++) {
        const struct past_wait *wait = &thread->waits.at[i];
        if (!wait->begins_row || !wait->is_ready)
            continue;
        while (*samples < thread->samples.len && thread->samples.at[*samples].time < wait->from)
            ++*samples;
        uint64_t seen = MAX(wait[-1].to, *samples ? thread->samples.at[*samples - 1].time : 0);
        if (wait->from > sum_of(seen, LEAST_REUSE))
            return i;
    }
    return 0;
}

/* The heir becomes the last of the threads. */
static void part_from_heir(struct history *history, uint32_t id)
{
    struct past_thread *thread = &history->threads.at[id];
    struct past_program *program = &history->programs.at[thread->program];
    size_t samples = 0, waits = id == program->main_thread ? 0 : find_heir(thread, &samples);
    if (!waits)
        return;
    struct past_thread heir = {thread->tid,
                               thread->program,
                               program->first_thread,
                               NO_ID,
                               .unsampled = thread->unsampled,
                               .unrecorded = thread->unrecorded};
    for (size_t i = waits; i < thread->waits.len; i++)
        vec_push(&heir.waits, thread->waits.at[i]);
    for (size_t i = samples; i < thread->samples.len; i++)
        vec_push(&heir.samples, thread->samples.at[i]);
    thread->waits.len = waits;
    thread->samples.len = samples;
    thread->heir = program->first_thread = (uint32_t)history->threads.len;
    vec_push(&history->threads, heir);
}

void lives_settle(struct history *history)
{
    for (uint32_t id = 0; id < history->threads.len; id++) {
        order_waits(&history->threads.at[id]);
        order_samples(&history->threads.at[id]);
        part_from_heir(history, id);
        struct past_thread *thread = &history->threads.at[id];
        weigh_samples(thread);
        find_life(thread, &history->programs.at[thread->program]);
    }
}
