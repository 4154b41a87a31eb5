/* oprec's side of the shared memory, none of which it trusts. */
#pragma once

#include "libsample/base/vec.h"
#include "libsample/stream/source.h"
#include "record/source/heap/shared.h"

/* Set the first three members, and leave the rest as zeros. */
struct heap_reader {
    struct heap_shared *shared;
    /* The bytes lie in the shared memory, where they can change at any time. */
    void (*take)(struct heap_reader *reader, const struct heap_message *message,
                 struct bytes bytes);
    /* A process has dropped a free, so none of its blocks is known to be live from this time on. */
    void (*lose_track)(struct heap_reader *reader, uint32_t pid, uint64_t time);
    uint64_t read[2];
    VEC(uint32_t) unfinished; /* slots that were claimed but not ready */
    uint64_t dropped;
};

/* Takes each message that is ready. Returns how many more have been dropped. */
uint64_t heap_reader_read(struct heap_reader *reader);
void heap_reader_free(struct heap_reader *reader);

/* Makes the event for a message of a block or mapping, but for its time and its event's row. It
 * points into `bytes` and `registers`. Returns false for other messages, and for nonsense. */
bool heap_decode(const struct heap_message *message, struct bytes bytes, uint64_t registers[3],
                 struct timed_event *event);
