/* Turns page faults into samples of the anonymous pages that are resident.
 *
 * Faults have records, and some have a stack. A sample stands for the bytes that its thread
 * has faulted in since its last one, and lives as long as its own page does. A page is known to
 * have gone when it faults again, or when the page map lacks it.
 *
 * In a flood, records are thinned. That hides no fault of a sweep through adjacent pages, and the
 * others matter only if they reuse a page or bring a huge one. Both make the samples stray from the
 * RSS, and then every record is wanted again.
 *
 * The work goes in rounds. Nothing tells when in a round a page went, so all releases come before
 * the round's samples, and a new page counts only if it is still there at the end. So the total is
 * never above what the process held at once. */
#pragma once

#include "libsample/proc/resident.h"
#include "record/source/queue.h"

struct paged_process;

/* What is asked about processes at the end of a round. */
struct page_witness {
    /* Starts on a process, and gives its last known anonymous RSS. False if it has ended. */
    bool (*turn_to)(struct page_witness *witness, pid_t pid, uint64_t *rss);
    enum page_state (*ask)(struct page_witness *witness, uint64_t address);
    bool (*read_rss)(struct page_witness *witness, uint64_t *rss); /* as it is now */
};

/* Set the first four members, and leave the rest as zeros. */
struct pages {
    struct queue *queue;
    uint32_t event;
    uint64_t page_size;
    uint64_t began; /* the round's events are stamped after this time */
    VEC(struct paged_process *) processes;
    struct map by_pid;
    uint64_t random;
    uint64_t next_scan;     /* of processes that show no sign of a release */
    uint64_t next_thinning; /* until then, every fault should have a record */
    uint64_t thinning_rest;
    bool is_paused;
};

enum {
    PAGES_INTERVAL = 128 << 10 /* the mean bytes between samples, at the least */
};

/* Takes a sample with a stack, ahead of the record of the same fault. */
void pages_take_stack(struct pages *pages, const struct timed_event *event);
/* Takes a fault's record, whose block_size is the size of the page, or 0 if that is not known. A
 * thinned one has a weight above 1, and may come as well as the fault's own. */
void pages_take_fault(struct pages *pages, const struct timed_event *event);
/* Takes a fork, an exec or an exit. */
void pages_take_change(struct pages *pages, const struct timed_event *event);
/* Puts the round's events. The next round begins `now`. */
void pages_end_round(struct pages *pages, struct page_witness *witness, uint64_t now);
void pages_free(struct pages *pages);
