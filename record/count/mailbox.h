/* A small ring for the few records that counting needs. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/base/cursor.h"

struct mailbox {
    void *map; /* NULL if it is not open */
    size_t size;
};

/* Maps the event's ring with `pages` data pages, a power of two, or with fewer if need be. */
MUST_CHECK bool mailbox_open(struct mailbox *mailbox, int fd, size_t pages);
/* Replaces the buffer's contents by the records that have arrived. Returns whether the ring was so
 * full that others may have been dropped. */
bool mailbox_collect(struct mailbox *mailbox, struct buffer *records);
/* Steps over the next of those records and gives its type and body; false after the last. */
bool mailbox_next(struct cursor *records, uint32_t *type, struct cursor *body);
void mailbox_close(struct mailbox *mailbox);
