#include "libsample/stream/branches.h"

#include "libsample/base/clock.h"

enum {
    PENDING_MAX = 1 << 16
};

/* Code that runs from one place to another without a branch goes upwards within one image. */
static bool runs_straight(const struct frames *frames, uint32_t from, uint32_t to)
{
    struct catalog_place first = frames->rows.at[from].place, last = frames->rows.at[to].place;
    return first.handle == last.handle && first.handle != CATALOG_UNMAPPED &&
           first.offset <= last.offset;
}

void branch_counts_add(struct branch_counts *counts, struct resolver *resolver,
                       const struct timed_sample *sample, struct record_branch origin)
{
    size_t pending = counts->records.len;
    if (pending && (pending > PENDING_MAX || origin.time - counts->records.at->time >= NS_PER_S))
        branch_counts_put(counts, resolver->frames->sink);
    uint32_t next = NO_ID;
    for (struct cursor in = sample->branches; in.left;) {
        struct timed_branch taken = timed_branch_next(&in);
        /* Hardware leaves out addresses that it did not see, or that we may not see. */
        if (!taken.from || !taken.to) {
            next = NO_ID;
            continue;
        }
        struct record_branch branch = origin;
        branch.from = resolver_frame(resolver, taken.from);
        branch.to = resolver_frame(resolver, taken.to);
        bool known = sample->has_every_branch && next != NO_ID &&
                     runs_straight(resolver->frames, branch.to, next);
        branch.next = known ? next : NO_ID;
        next = branch.from;
        uint32_t key[] = {branch.thread, branch.event, branch.from, branch.to, branch.next};
        uint32_t number = intern(&counts->keys, key, sizeof key);
        if (number == counts->records.len)
            vec_push(&counts->records, branch);
        struct record_branch *total = &counts->records.at[number];
        total->count++;
        total->mispredicted += taken.mispredicted;
        total->predicted += taken.predicted;
    }
}

void branch_counts_put(struct branch_counts *counts, struct sink *sink)
{
    vec_each (branch, &counts->records)
        SINK_PUT(sink, RECORD_BRANCH, .branch = *branch);
    branch_counts_free(counts);
}

void branch_counts_free(struct branch_counts *counts)
{
    interner_free(&counts->keys);
    vec_free(&counts->records);
}
