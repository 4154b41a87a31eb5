/* The outer layer of a recording: a file header, then checksummed zlib chunks. */
#pragma once

#include "libsample/base/buffer.h"

#define FILE_MAGIC "\x89OPREC\r\n"
#define FEATURE_WAITS "waits"

enum {
    VERSION_PLAIN = 1,
    VERSION_WITH_FEATURES = 2, /* the same, but its reader must heed required features */
    FORMAT_VERSION = 2,        /* the latest */
    /* No chunk unpacks to more than this many times its size, which bounds the work per byte. */
    LIMIT_EXPANSION = 128,
};

void chunk_add_file_header(struct buffer *out, uint32_t version);

struct packer;

/* How a stretch of a body repeats itself, which says how hard to search it for matches. */
enum repetition {
    REPEATS_PHRASES,
    REPEATS_TURNS, /* a few values that follow each other in a steady order */
    REPEATS_RUNS,  /* noise, apart from runs of one value */
};

/* A place where the statistics of a body change, so that a new deflate block should start. */
struct deflate_split {
    size_t offset;
    enum repetition before; /* of what precedes it */
};
typedef VEC(struct deflate_split) split_vec;

struct packer *packer_new(void);
/* Appends `body` as a chunk. The splits are in ascending order. */
void packer_pack(struct packer *packer, const struct buffer *body, const split_vec *splits,
                 struct buffer *out);
void packer_free(struct packer *packer);

/* Finds the sound chunks in a stream of bytes. All zeros is the start. */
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
