/* Large blocks are always sampled. But some programs take and free one buffer without end, or make
 * it a little larger each time, and a sample costs as much as a hundred such calls. So a quick
 * repeat at the same address is only counted, and goes with the next sample. */
#include "record/source/heap/library/private.h"

#include <sys/param.h>

enum {
    REPEATS = 4,
    QUICK_CALL = 10000, /* ns */
    SHARE_OWED = 64,    /* of a run of repeats, one part in this may be left uncounted at its end */
    SHARE_GROWN = 64,   /* and a block may be larger by one part in this than its sample says */
};

struct repeat {
    const void *block;
    uint64_t size, time; /* of the last sample */
    uint64_t owed;       /* bytes since then */
    uint32_t site, skipped, may_skip, streak;
};

static THREAD_LOCAL struct repeat repeats[REPEATS];

static bool absorbs(const struct repeat *repeat, const void *block, size_t size)
{
    return repeat->block == block && repeat->skipped < repeat->may_skip &&
           size <= repeat->size + repeat->size / SHARE_GROWN;
}

static void owe(struct repeat *repeat, size_t size)
{
    repeat->skipped++;
    repeat->owed += size;
}

bool repeats_absorb(unsigned site, const void *block, size_t size)
{
    struct repeat *repeat = &repeats[site % REPEATS];
    if (repeat->site != site || !absorbs(repeat, block, size))
        return false;
    owe(repeat, size);
    return true;
}

uint64_t repeats_note_sample(unsigned site, const void *block, size_t size, uint64_t time)
{
    struct repeat *repeat = &repeats[site % REPEATS];
    uint64_t owed = repeat->site == site ? repeat->owed : 0, calls = repeat->skipped + 1;
    bool goes_on =
        repeat->site == site && repeat->block == block && time - repeat->time < calls * QUICK_CALL;
    uint32_t streak = goes_on ? (uint32_t)MIN(repeat->streak + calls, 1 << 16) : 0;
    *repeat = (struct repeat){block, size, time, 0, site, 0, streak / SHARE_OWED, streak};
    return owed;
}

bool heap_absorbs_resize(const void *block, size_t size)
{
    for (struct repeat *repeat = repeats; repeat < repeats + REPEATS; repeat++)
        if (absorbs(repeat, block, size) && size >= repeat->size && !heap_is_inside()) {
            owe(repeat, size);
            return true;
        }
    return false;
}
