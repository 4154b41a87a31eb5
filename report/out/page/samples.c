#include "report/out/page/samples.h"

#include "report/model/dense_map.h"
#include "report/view/waits.h"

#include <sys/param.h>

enum {
    MOST_SAMPLES = 400000,
    FIRST_STEP_NS = 125000,
    FEWEST_STEPS = 64, /* past this, it is the distinct stacks that fill the page */
};

/* Sums what is no longer than a step into the step in which it starts. */
static void sum_into_steps(struct page_samples *samples, uint64_t first)
{
    struct dense_map by_sum = {0};
    uint64_t step = samples->step_ns;
    size_t kept = 0;
    vec_each (next, &samples->all) {
        struct page_sample sample = *next;
        size_t id = kept;
        if (sample.length <= step) {
            id = dense_map_intern(&by_sum, sample.sum,
                                  (uint32_t)(sample.time / step - first / step), (uint32_t)kept);
            sample.time -= sample.time % step;
            sample.length = step;
        }
        if (id == kept)
            samples->all.at[kept++] = sample;
        else
            amount_add(&samples->all.at[id].amount, sample.amount);
    }
    samples->all.len = kept;
    dense_map_free(&by_sum);
}

/* Widens the step until no more than `most` are left. */
static void coarsen(struct page_samples *samples, size_t most)
{
    uint64_t first = UINT64_MAX, last = 0;
    vec_each (sample, &samples->all) {
        first = MIN(first, sample->time);
        last = MAX(last, sample->time);
    }
    samples->step_ns = MAX(samples->step_ns, FIRST_STEP_NS);
    while ((last - first) / samples->step_ns > INT32_MAX)
        samples->step_ns *= 2;
    sum_into_steps(samples, first);
    while (samples->all.len > most &&
           (last - first) / samples->step_ns >= 2 * (uint64_t)FEWEST_STEPS) {
        samples->step_ns *= 2;
        sum_into_steps(samples, first);
    }
    samples->limit = MAX(MOST_SAMPLES, 2 * samples->all.len);
}

static void put(struct timed_sink *sink, const struct loaded_sample *sample)
{
    struct page_samples *samples = CONTAINER_OF(sink, struct page_samples, sink);
    samples->waits->put(samples->waits, sample);
    vec_push(&samples->all,
             (struct page_sample){sample->sum, sample->time, sample->length, sample->amount});
    if (samples->all.len > samples->limit)
        coarsen(samples, MOST_SAMPLES / 2);
}

static void destroy(struct timed_sink *sink)
{
    struct page_samples *samples = CONTAINER_OF(sink, struct page_samples, sink);
    samples->waits->destroy(samples->waits);
    vec_free(&samples->all);
    free(samples);
}

struct timed_sink *page_samples(void)
{
    struct page_samples *samples = must_malloc(sizeof *samples);
    *samples = (struct page_samples){{put, destroy}, wait_histograms(), .limit = MOST_SAMPLES};
    return &samples->sink;
}

static int by_time(const void *left, const void *right)
{
    const struct page_sample *a = left, *b = right;
    return COMPARE(a->time, b->time) ?: COMPARE(a->sum, b->sum);
}

const struct page_samples *page_samples_finish(const struct timed_sink *sink)
{
    struct page_samples *samples = CONTAINER_OF(sink, struct page_samples, sink);
    if (samples->step_ns)
        coarsen(samples, MOST_SAMPLES);
    vec_sort(&samples->all, by_time);
    return samples;
}
