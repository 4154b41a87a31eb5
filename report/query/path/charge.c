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
            const struct profile_run *run =
                &walker->profile->runs.at[walker->programs[thread->program].run];
            add_marker(walker, hole,
                       run->tallies[TALLY_PAUSED_NS] ? thread->unrecorded : thread->unsampled);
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

/* Stretches that were reached through another wait are of other code, so they share no samples. */
void charge_stretches(struct walker *walker)
{
    size_t count = walker->stretches.len;
    AUTO(dense_map_free) struct dense_map groups = {0};
    AUTO_VEC VEC(size_t) places = {0}; /* for each group: its size, then its end, then its start */
    AUTO_FREE uint32_t *group_of = no_ids(count);
    for (size_t i = 0; i < count; i++) {
        const struct stretch *stretch = &walker->stretches.at[i];
        uint32_t stack =
            stretch->through == NO_ID ? NO_ID : walker->profile->sums.at[stretch->through].stack;
        group_of[i] = dense_map_intern(&groups, stretch->thread, stack, (uint32_t)places.len);
        vec_extend(&places, (size_t)group_of[i] + 1);
        places.at[group_of[i]]++;
    }
    for (size_t group = 1; group < places.len; group++)
        places.at[group] += places.at[group - 1];
    /* The walk went back in time, so each group is filled from its end. */
    AUTO_FREE struct stretch *sorted = must_calloc(count + 1, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[--places.at[group_of[i]]] = walker->stretches.at[i];
    vec_free(&walker->stretches);

    struct batch batch = {0};
    vec_each (place, &places)
        charge_group(walker, &batch, sorted + *place,
                     sorted + (place < vec_last(&places) ? place[1] : count));
    vec_free(&batch.stretches);
    vec_free(&batch.hits);
}
