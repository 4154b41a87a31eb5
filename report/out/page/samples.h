/* The samples and waits that the page holds, with their times. Each keeps its own time until there
 * are too many for a page. Then the short ones are summed over steps of time. */
#pragma once

#include "report/model/loader.h"

/* A sample has no length. A sum of short ones has that of its step. */
struct page_sample {
    uint32_t sum;
    uint64_t time, length;
    struct amount amount;
};

struct page_samples {
    struct timed_sink sink;
    struct timed_sink *waits; /* for the table of waits, which is never coarsened */
    VEC(struct page_sample) all;
    uint64_t step_ns; /* 0 while all times are exact */
    size_t limit;
};

struct timed_sink *page_samples(void);
/* Call it when all has been read. It puts the samples in order of time. */
const struct page_samples *page_samples_finish(const struct timed_sink *sink);
