/* The threads that empty the rings and do nothing else, and their queue to the converter. */
#pragma once

#include "record/ring.h"

struct drain;

struct batch {
    struct haul haul;
    uint64_t settled; /* no record stamped up to this time is still to come */
};

struct drain *drain_new(size_t stack_size, size_t threads);
/* The ring stays the caller's, and must outlive the threads. They may be running already. */
void drain_add_ring(struct drain *drain, const struct ring *ring);
MUST_CHECK bool drain_start(struct drain *drain, struct error *error);
/* Empties the rings a last time and ends the threads, if there are any. */
void drain_stop(struct drain *drain);
/* Waits for a batch, which is the caller's; one comes at least ten times a second. False after
 * the last. */
bool drain_take(struct drain *drain, struct batch *batch);
void drain_free(struct drain *drain);
