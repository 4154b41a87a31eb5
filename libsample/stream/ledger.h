/* The sampled memory that is live, by site, and its MEMORY records. A site is written only in the
 * steps in which it changed, so a recording grows with its sites and not with its allocations.
 *
 * A peak may fall between two steps. So each site also remembers what it held when the total was
 * last at its highest, and that moment becomes a step of its own. Times are the source's. */
#pragma once

#include "libsample/stream/frames.h"
#include "libsample/stream/pieces.h"

struct estimate {
    uint64_t bytes, samples;
    uint64_t variance; /* in KiB squared */
};

struct memory_site {
    struct thread *thread; /* NULL in a free row */
    uint32_t thread_row;   /* NO_ID until it is first written in the part */
    uint32_t event, stack;
    uint64_t span;
    struct estimate live, at_high, written;
    struct estimate allocated; /* since the last step */
    uint64_t calls;
    place_vec places; /* its stack, leaf first, from the end of one part into the next */
    bool in_step, after_high;
};

struct live_block {
    uint32_t site;
    uint32_t unproven_in; /* its key in its holder's `unproven`, or 0 */
    uint64_t bytes, variance;
    uint64_t weight; /* more than `bytes` while it is unproven */
};

typedef VEC(uint32_t) row_vec;

/* The heap has one of these, and so have the resident pages. */
struct book {
    uint64_t total, written_total;
    uint64_t high, high_time; /* since the last step */
    uint64_t peak;            /* of the part */
    uint64_t changed, stamped, next_step;
    bool has_pages;
    row_vec in_step, after_high; /* the sites that have changed since each of those */
};

struct freed_block {
    uint64_t address, size, time;
};

/* What one process holds. */
struct holder {
    struct process *process;
    VEC(struct map) blocks; /* for each event, by address */
    piece_vec pieces;       /* of its mappings, whose key in `blocks` is the row's complement */
    struct map unproven;    /* by tid and turn, the last blocks that seemed fleeting */
    struct map turns;       /* by tid, the last of those turns */
    uint32_t rss_row;       /* the thread in its last MEMORY_RSS of the part, or NO_ID */
    uint64_t rss;
    VEC(struct freed_block) freed; /* the heap's last large ones, in a ring */
    size_t frees;                  /* of large blocks, in all */
};

/* Set the first two members, and leave the rest as zeros. */
struct ledger {
    struct tasks *tasks;
    struct frames *frames;
    VEC(struct book) books; /* for each event */
    VEC(struct memory_site) sites;
    VEC(struct live_block) blocks;
    row_vec free_sites, free_blocks;
    VEC(struct holder *) holders;
    uint64_t rss;                 /* of all of them */
    uint64_t peak_heap, peak_rss; /* of the whole run */
    uint64_t restarted;    /* when, if the sites have yet to be carried into the new part; or 0 */
    size_t carried_stacks; /* how many rows of the part's stacks that took */
};

struct allocation {
    uint64_t time;
    uint32_t event, stack;
    uint64_t span;
    uint64_t address, size;
    uint64_t weight; /* the size, over the chance that it was sampled */
    uint64_t calls;  /* 0 for what is not allocated by a call, as a page is not */
    bool is_mapping;
    /* One such sample stands for many blocks that are seldom live together, and would make a false
     * peak. So it is live only at its own size, until it has outlasted many more of its thread's.
     */
    bool seems_fleeting;
    bool stands_alone; /* the rest of its weight is of blocks that have been freed */
};

/* It replaces any block that the process has at that address. */
void ledger_add(struct ledger *ledger, struct thread *thread, struct allocation allocation);
/* A block that the process does not hold, such as one of its parent's, is ignored. */
void ledger_release(struct ledger *ledger, struct process *process, uint32_t event,
                    uint64_t address, uint64_t time);
/* Releases what lies in this range of the process's mappings. */
void ledger_unmap(struct ledger *ledger, struct process *process, uint32_t event, uint64_t address,
                  uint64_t size, uint64_t time);
void ledger_release_all(struct ledger *ledger, struct process *process, uint32_t event,
                        uint64_t time);
/* Resident pages take a step with it, as they are to be compared with it. */
void ledger_put_rss(struct ledger *ledger, struct thread *thread, uint64_t bytes, uint64_t time);
/* What a process held at its exit is left, and what it held at an exec is released. */
void ledger_close_ended(struct ledger *ledger);
/* Puts all that has changed. */
void ledger_flush(struct ledger *ledger);
/* Call it after the last flush of a part, while its frames are still there. */
void ledger_restart(struct ledger *ledger, uint64_t time);
void ledger_free(struct ledger *ledger);
