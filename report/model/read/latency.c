/* Finds how many threads were running at the time of each sample, for --latency to divide by.
 *
 * A running thread is sampled once a period. So those that were running are the ones with a sample
 * within half a period of this one, and each of them is on a CPU of its own. */
#include "report/model/state.h"

#include "libsample/base/cpulist.h"

enum {
    MOST_NEIGHBOURS = 1024, /* on either side */
    BATCH = 16 * MOST_NEIGHBOURS,
    CYCLES_PER_NS = 2, /* too low a guess does little harm, since no CPU is counted twice */
};

static int by_time(const void *left, const void *right)
{
    return COMPARE(((const struct record_sample *)left)->time,
                   ((const struct record_sample *)right)->time);
}

static bool is_first_on_cpu(struct loader *loader, const struct record_sample *sample)
{
    struct latency *latency = &loader->latency;
    size_t cpu = (sample->cpu == NO_ID ? sample->thread : sample->cpu) % (CPU_NUMBER_MAX + 1);
    vec_extend(&latency->seen, cpu + 1);
    bool first = latency->seen.at[cpu] != latency->turn;
    latency->seen.at[cpu] = latency->turn;
    return first;
}

static uint32_t count_running(struct loader *loader, size_t index)
{
    const struct record_sample *held = loader->latency.held.at;
    uint64_t period = held[index].weight /
                      (loader->part.events.at[held[index].event].is_clock ? 1 : CYCLES_PER_NS);
    uint64_t reach = period / 2 + period / 8; /* timers are not exact */
    size_t first = index;
    while (first && index - first < MOST_NEIGHBOURS &&
           held[index].time - held[first - 1].time <= reach)
        first--;
    loader->latency.turn++;
    uint32_t running = 0;
    for (size_t i = first; i < loader->latency.held.len && i <= index + MOST_NEIGHBOURS &&
                           held[i].time <= sum_of(held[index].time, reach);
         i++)
        running += loader->part.threads.at[held[i].thread].tid && is_first_on_cpu(loader, &held[i]);
    return running ?: 1;
}

/* Sums all but the last `spare` samples. */
static void release(struct loader *loader, size_t spare)
{
    struct latency *latency = &loader->latency;
    size_t end = latency->held.len - spare;
    if (end > latency->done)
        qsort(latency->held.at + latency->done, latency->held.len - latency->done,
              sizeof *latency->held.at, by_time);
    for (size_t i = latency->done; i < end; i++)
        samples_put(loader, &latency->held.at[i], count_running(loader, i));
    if (spare)
        memmove(latency->held.at, latency->held.at + end - spare,
                2 * spare * sizeof *latency->held.at);
    latency->done = spare;
    latency->held.len = 2 * spare;
}

void latency_put(struct loader *loader, const struct record_sample *sample)
{
    const struct part_event *event = &loader->part.events.at[sample->event];
    if (!event->is_clock && !event->is_cycles) {
        samples_put(loader, sample, 1);
        return;
    }
    vec_push(&loader->latency.held, *sample);
    if (loader->latency.held.len == BATCH)
        release(loader, MOST_NEIGHBOURS);
}

void latency_flush(struct loader *loader)
{
    release(loader, 0);
}
