/* Merges the records of all rings by time, stably and without copying them. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/stream/decode.h"

/* Records that lie back to back and are in order already. */
struct stretch {
    uint64_t time; /* of `head` */
    uint64_t arrival;
    struct cursor head, rest;
    struct held_block *block;
};

struct order {
    const struct decoder *decoder;
    VEC(struct stretch) heap;
    string_vec spent; /* buffers whose records have all been taken */
    uint64_t arrivals;
    uint64_t latest;
    bool head_taken;
};

/* Takes over the buffer. False if it ends in bytes that are no record. */
bool order_add(struct order *order, struct buffer *records);
/* The earliest record, if it is stamped no later than `limit`. */
bool order_take(struct order *order, uint64_t limit, struct cursor *record);
/* Until this call, the records that were taken stay valid. */
void order_forget_taken(struct order *order);
void order_free(struct order *order);
