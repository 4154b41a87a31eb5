/* Merges events from many places by time, stably, and decodes each only when its turn comes. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/stream/source.h"

/* A feed, or else records that lie back to back in a block and are in order already. */
struct merge_input {
    uint64_t time; /* of its next event */
    uint64_t arrival;
    struct event_feed *feed;
    struct held_block *block;
    struct bytes records;
    size_t first_size;
};

/* All zeros is empty. */
struct merge {
    VEC(struct merge_input) heap;
    struct buffer spare; /* of the last block that was used up */
    uint64_t arrivals, latest, latest_of_last_round;
};

/* Adds a feed that has an event, stamped `time`. The merge drops it once it has no more. */
void merge_add(struct merge *merge, struct event_feed *feed, uint64_t time);
/* Takes over whole records in any order, and leaves an empty buffer that it has used before. */
void merge_push(struct merge *merge, const struct event_format *format, struct buffer *records);
/* Gives the earliest event, if it is stamped no later than `limit`. Its pointers last until the
 * next call of any function here. */
bool merge_take(struct merge *merge, uint64_t limit, struct timed_event *event);
/* For a file that was written in rounds, each of which read every ring once. Returns the latest
 * time of the round before: no earlier record can still come. */
uint64_t merge_round(struct merge *merge);
void merge_free(struct merge *merge);
