/* Finds the sound chunks in a stream of bytes. */
#pragma once

#include "libsample/base/buffer.h"

/* All zeros is the start. */
struct unpacker {
    struct buffer held;
    size_t used;      /* of `held` */
    uint64_t seen;    /* bytes given so far */
    uint64_t skipped; /* those that belonged to no sound chunk */
    uint64_t wasted;  /* bytes checksummed in vain */
    size_t last_size; /* of the chunk in `body`, as packed */
    bool ended;       /* set it when no more bytes will come */
    struct buffer body;
};

enum found {
    FOUND_CHUNK, /* it is unpacked in `body` */
    FOUND_PART,  /* nothing is whole until more bytes come */
    FOUND_ERROR,
    FOUND_HEADER, /* unpacker_next steps over this and the next, and never returns them */
    FOUND_DAMAGE,
};

void unpacker_add(struct unpacker *unpacker, const void *bytes, size_t size);
enum found unpacker_next(struct unpacker *unpacker, struct error *error);
void unpacker_free(struct unpacker *unpacker);
