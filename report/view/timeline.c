#include "report/view/timeline.h"

#include "libsample/base/clock.h"

enum {

    MOST_PIECES = 86400 /* of one wait; the last gets all that is left */
};

static void add_slice(struct timeline *timeline, struct time_slice slice)
{
    uint64_t bucket = slice.time / timeline->bucket_ns;
    uint32_t id = dense_map_intern(&timeline->by_sum, slice.sum, (uint32_t)bucket,
                                   (uint32_t)timeline->slices.len);
    if (id == timeline->slices.len)
        vec_push(&timeline->slices, (struct time_slice){slice.sum, bucket * timeline->bucket_ns});
    amount_add(&timeline->slices.at[id].amount, slice.amount);
}

/* A wait gives each bucket that it reaches its part, and counts as a sample in the first. */
static void add_interval(struct timeline *timeline, const struct loaded_sample *sample,
                         uint64_t time)
{
    struct amount left = sample->amount;
    for (int buckets = 1; sample->length && buckets < MOST_PIECES; buckets++) {
        uint64_t room = timeline->bucket_ns - time % timeline->bucket_ns;
        if (left.weight <= room)
            break;
        add_slice(timeline, (struct time_slice){sample->sum, time, {left.samples, room}});
        left = (struct amount){0, left.weight - room};
        time += room;
    }
    add_slice(timeline, (struct time_slice){sample->sum, time, left});
}

static void put_in_second(struct timed_sink *sink, const struct loaded_sample *sample)
{
    add_interval(CONTAINER_OF(sink, struct timeline, sink), sample, sample->started + sample->time);
}

static void destroy(struct timed_sink *sink)
{
    struct timeline *timeline = CONTAINER_OF(sink, struct timeline, sink);
    vec_free(&timeline->slices);
    dense_map_free(&timeline->by_sum);
    free(timeline);
}

struct timed_sink *timeline_of_seconds(void)
{
    return must_memdup(&(struct timeline){{put_in_second, destroy}, NS_PER_S},
                       sizeof(struct timeline));
}
