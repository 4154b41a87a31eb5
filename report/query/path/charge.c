/* Shares out the running time on the path among samples.
 *
 * Most stretches may be shorter than a sampling period. The sample nearest to such a one tells what
 * the thread did off the path as often as on it. So only the samples that fell within a thread's
 * stretches count, and they share the time of those stretches by their weights. */
#include "report/query/path/walker.h"

/* Running time with no sample for this long, and for several periods, was not being sampled. */
#define LONGEST_UNSAMPLED (50 * NS_PER_MS)

enum {
    UNSAMPLED_PERIODS = 4,
    BATCH = 32, /* samples: with fewer, the shares of short stretches would be too small */
};

struct hit {
    const struct past_sample *sample;
    uint32_t through;
    bool is_within; /* a stretch; otherwise it is only the nearest */
};

/* Stretches of one thread that were reached through like waits, and the samples in them. */
struct batch {
    VEC(struct stretch) stretches;
    VEC(struct hit) hits;
};

/* The number of the thread's first sample after `time`. */
static size_t first_after(const struct past_thread *thread, uint64_t time)
{
    size_t low = 0, high = thread->samples.len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (thread->samples.at[middle].time > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void add_piece(struct walker *walker, struct stretch stretch, struct hit hit, bool counts)
{
    uint64_t length = stretch.to - stretch.from;
    struct timed piece = {stretch.from,
                          length,
                          {counts && hit.is_within, length},
                          .sum = hit.sample->sum,
                          .waker = NO_ID,
                          .span = stretch.span == NO_ID ? hit.sample->span : stretch.span};
    vec_push(&walker->path->pieces, (struct path_piece){piece, hit.through});
}

/* Lays the samples end to end along the stretches. */
static void share(struct walker *walker, struct stretch *stretch, const struct stretch *end,
                  const struct hit *hits, size_t count)
{
    uint64_t time = 0, weight = 0, weighed = 0, given = 0;
    for (const struct stretch *next = stretch; next < end; next++)
        time = sum_of(time, next->to - next->from);
    for (size_t i = 0; i < count; i++)
        weight = sum_of(weight, hits[i].sample->weight ?: 1);
    for (size_t i = 0; i < count; i++) {
        weighed = sum_of(weighed, hits[i].sample->weight ?: 1);
        uint64_t due = (uint64_t)((unsigned __int128)time * weighed / weight);
        for (bool counts = true; given < due; counts = false) {
            struct stretch part = *stretch;
            part.to = part.from + MIN(part.to - part.from, due - given);
            add_piece(walker, part, hits[i], counts);
            given += part.to - part.from;
            stretch->from = part.to;
            stretch += stretch->from == stretch->to;
        }
    }
}

static void charge_nearest(struct walker *walker, struct stretch stretch)
{
    const struct past_thread *thread = &walker->threads[stretch.thread];
    if (!thread->samples.len) {
        add_marker(walker, stretch, thread->unsampled);
        return;
    }
    size_t next = first_after(thread, stretch.from);
    const struct past_sample *samples = thread->samples.at;
    if (next == thread->samples.len ||
        (next && stretch.from - samples[next - 1].time < samples[next].time - stretch.to))
        next--;
    add_piece(walker, stretch, (struct hit){&samples[next], stretch.through}, false);
}

static void add_stretch(struct batch *batch, struct stretch stretch)
{
    if (stretch.from < stretch.to)
        vec_push(&batch->stretches, stretch);
}

/* Adds a stretch and its samples, less the parts in which the recording was paused or lost them. */
static void gather(struct walker *walker, struct batch *batch, struct stretch stretch)
{
    const struct past_thread *thread = &walker->threads[stretch.thread];
    uint64_t seen = stretch.from;
    for (size_t i = first_after(thread, stretch.from);; i++) {
        const struct past_sample *sample =
            i < thread->samples.len && thread->samples.at[i].time <= stretch.to
                ? &thread->samples.at[i]
                : NULL;
        uint64_t time = sample ? sample->time : stretch.to;
        uint64_t period = sample ? MAX(sample->weight, thread->period) : thread->period;
        if (time - seen > LONGEST_UNSAMPLED && (time - seen) / UNSAMPLED_PERIODS > period) {
            struct stretch before = stretch, hole = stretch;
            before.to = hole.from = seen;
            stretch.from = hole.to = sample ? time - sample->weight : time;
            add_stretch(batch, before);
            add_marker(walker, hole, thread->unsampled);
        }
        if (!sample)
            break;
        vec_push(&batch->hits, (struct hit){sample, stretch.through, true});
        seen = time;
    }
    add_stretch(batch, stretch);
}

/* A batch is shared out only once the next is full, so that the last is not left with too few. */
static void charge_group(struct walker *walker, struct batch *batch, const struct stretch *group,
                         const struct stretch *end)
{
    size_t full_stretches = 0, full_hits = 0;
    size_t first_stretch = 0, first_hit = 0;
    batch->stretches.len = batch->hits.len = 0;
    for (; group < end; group++) {
        gather(walker, batch, *group);
        if (batch->hits.len - full_hits < BATCH)
            continue;
        if (full_hits)
            share(walker, batch->stretches.at + first_stretch, batch->stretches.at + full_stretches,
                  batch->hits.at + first_hit, full_hits - first_hit);
        first_stretch = full_stretches;
        first_hit = full_hits;
        full_stretches = batch->stretches.len;
        full_hits = batch->hits.len;
    }
    if (batch->hits.len && batch->stretches.len) {
        share(walker, batch->stretches.at + first_stretch, vec_last(&batch->stretches) + 1,
              batch->hits.at + first_hit, batch->hits.len - first_hit);
        return;
    }
    vec_each (stretch, &batch->stretches)
        charge_nearest(walker, *stretch);
}

static int by_group(const struct profile *profile, const struct stretch *a, const struct stretch *b)
{
    uint32_t one = a->through == NO_ID ? NO_ID : profile->sums.at[a->through].stack;
    uint32_t other = b->through == NO_ID ? NO_ID : profile->sums.at[b->through].stack;
    return COMPARE(a->thread, b->thread) ?: COMPARE(one, other);
}

static int by_group_and_time(const void *left, const void *right, void *walker)
{
    const struct stretch *a = left, *b = right;
    return by_group(((struct walker *)walker)->profile, a, b)
               ?: COMPARE(a->from, b->from) ?: COMPARE(a->span, b->span);
}

void charge_stretches(struct walker *walker)
{
    vec_sort_with(&walker->stretches, by_group_and_time, walker);
    const struct stretch *all = walker->stretches.at;
    struct batch batch = {0};
    for (size_t first = 0, end = 0; first < walker->stretches.len; first = end) {
        while (end < walker->stretches.len && !by_group(walker->profile, &all[first], &all[end]))
            end++;
        charge_group(walker, &batch, all + first, all + end);
    }
    vec_free(&batch.stretches);
    vec_free(&batch.hits);
}
