/* What pages.c and settle.c know of one process. */
#pragma once

#include "libsample/base/clock.h"
#include "record/source/resident/pages.h"

/* A round's events follow the last RSS by enough for the file to tell their times apart. */
#define AFTER_RSS (4 * NS_PER_US)
#define MOVED UINT64_C(1) /* in a key of `live`: the page is now at an unknown address */

/* Faults that one instruction of a thread makes at adjacent addresses. Huge pages are too few to be
 * sampled, so each counts, and takes its stack from any fault of its sweep that has one. */
struct sweep {
    uint64_t ip, start, end;
    bool has_stack;
    VEC(uint64_t) unnamed; /* the pieces that were put without one */
};

struct faulting_thread {
    uint32_t tid;
    uint64_t faults, enough; /* since its last sample, and for the next */
    struct buffer stack;     /* its last, packed */
    uint64_t stack_page;     /* of that stack's fault, until the fault's record has come; or 0 */
    struct sweep sweep;
    uint64_t thinned_page; /* of its last thinned record */
    bool has_every_record; /* since that one */
};

struct paged_process {
    uint32_t pid;
    struct map live; /* the weights in pages of the samples that were put, by address */
    uint64_t live_pages;
    struct buffer fresh;  /* the round's samples, packed */
    struct map fresh_at;  /* the offsets there of those that have not faulted again */
    int64_t least_excess; /* of the sampled bytes over the RSS, since the last scan */
    int64_t usual_excess; /* the same, in the last round that was not thinned; at most 0 */
    uint64_t moved_pages; /* the part of `live_pages` that is no longer where it was sampled */
    int64_t moved_excess; /* the excess when the first of those went */
    bool has_just_moved;  /* in the last round, and so perhaps it was being unmapped */
    bool is_thinned;      /* in this round */
    bool has_forked;      /* in this round, so that a new page may be shared already */
    VEC(struct faulting_thread) threads;
    struct map by_tid;
};

void paged_clear(struct paged_process *process);
struct timed_event paged_unpacked(const struct buffer *packed, size_t offset);
/* These two return the bytes of the sample that was at the address, or 0. The first takes only one
 * that was put, and the second also one of this round. */
uint64_t paged_release(struct pages *pages, struct paged_process *process, uint64_t address,
                       uint64_t after);
uint64_t paged_retire(struct pages *pages, struct paged_process *process, uint64_t address);
