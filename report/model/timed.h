/* The one store of samples and waits with their times. A wait is in it once, with its pieces
 * joined.
 *
 * Each keeps its own time until there are too many. Then those that are alike, and lie within one
 * step of time, are merged. Totals and counts stay exact, and so does the longest wait; other
 * lengths are then right to within 2%. */
#pragma once

#include "libsample/base/map.h"
#include "libsample/base/vec.h"
#include "report/model/amount.h"

/* In ns since a run started. `to` is not part of it. */
struct time_range {
    uint64_t from, to;
};

#define ALL_TIME ((struct time_range){0, UINT64_MAX})

#define SEVERAL_SPANS (NO_ID - 1)

/* A sample, a wait, or several that were merged. */
struct timed {
    uint64_t time;   /* ns since its run started: of the sample, or where the wait starts */
    uint64_t length; /* 0 for a sample; of merged ones, from the first to the end of the last */
    struct amount amount; /* each piece in which a wait was recorded counts as a sample */
    uint64_t longest;     /* of its waits; 0 for samples */
    uint32_t waits;       /* how many it stands for */
    uint32_t sum;
    uint32_t waker; /* of a wait; NO_ID for samples */
    uint32_t span;  /* the innermost, with KEEP_SPANS; NO_ID or SEVERAL_SPANS */
};

typedef VEC(struct timed) timed_vec;

/* All zeros is empty, and merges nothing. */
struct timed_store {
    timed_vec all;    /* in no order */
    uint64_t step_ns; /* 0 while all times are exact */
    size_t most;      /* the step widens to keep about this many; 0 to leave it as it is */
    size_t due;       /* the length at which the step next widens, if that is over `most` */
    uint64_t phase;   /* what is added to a time before it is divided into steps */
    struct map by_step;
};

void timed_add(struct timed_store *store, const struct timed *entry);
void timed_clear(struct timed_store *store);
/* Cuts an entry down to its part within the range, and returns whether it has one. Its counts
 * shrink in proportion, but not below one, so what was merged is taken to be spread evenly. */
bool timed_clip(struct timed *entry, struct time_range range);

static inline int timed_by_time(const void *left, const void *right)
{
    const struct timed *a = left, *b = right;
    return COMPARE(a->time, b->time) ?: COMPARE(a->sum, b->sum);
}
