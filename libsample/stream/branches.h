/* Counts the branch records of samples by their pair of frames, and puts the counts. */
#pragma once

#include "libsample/base/intern.h"
#include "libsample/stream/resolve.h"

struct branch_counts {
    struct interner keys;
    VEC(struct record_branch) records; /* by key */
};

/* Call it after resolving the sample. `origin` has its thread row, event and time. */
void branch_counts_add(struct branch_counts *counts, struct resolver *resolver,
                       const struct timed_sample *sample, struct record_branch origin);
/* Puts them and forgets them. */
void branch_counts_put(struct branch_counts *counts, struct sink *sink);
void branch_counts_free(struct branch_counts *counts);
