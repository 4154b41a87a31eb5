/* Timed samples, added up in buckets of time. */
#pragma once

#include "report/model/dense_map.h"
#include "report/model/loader.h"

/* What one sum of the loader gained in one bucket. */
struct time_slice {
    uint32_t sum;
    uint64_t time; /* the start of the bucket */
    struct amount amount;
};

struct timeline {
    struct timed_sink sink;
    uint64_t bucket_ns;

    VEC(struct time_slice) slices;
    struct dense_map by_sum;
};

/* Buckets are whole seconds since 1970. */
struct timed_sink *timeline_of_seconds(void);

static inline const struct timeline *timeline_of(const struct timed_sink *sink)
{
    return CONTAINER_OF(sink, struct timeline, sink);
}
