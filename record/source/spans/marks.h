/* Reads the marks that a program has written to its ring through <oprec.h>. The program can write
 * anything there at any time, so nothing in the ring is trusted. */
#pragma once

#include "record/source/queue.h"

struct oprec_ring;

struct mark_reader {
    struct oprec_ring *ring;
    uint64_t id;            /* tells this ring's spans from those of another in the same process */
    uint64_t tail, dropped; /* our own copies */
    uint64_t watermark;     /* no mark that is still to come is older */
    uint64_t caught_up;     /* when we last had read all there was, or else began to read */
};

/* Starts reading at the ring's present end, or with `from_start` at the first mark not yet read. */
struct mark_reader marks_start(struct oprec_ring *ring, uint64_t id, bool from_start, uint64_t now);
/* Puts the new marks into the queue, and advances the watermark. `now` is the time just before
 * the call. A mark that its writer has not finished holds the reading up for half a second at most,
 * or with `is_last` not at all. */
void marks_read(struct mark_reader *reader, uint64_t now, bool is_last, struct queue *queue);
