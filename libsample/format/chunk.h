/* The outer layer of a recording: a file header, then checksummed zlib chunks. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/base/cursor.h"
#include "libsample/format/record.h"

#define FILE_MAGIC "\x89OPREC\r\n"
#define CHUNK_MARK "\211CHK"
#define FEATURE_WAITS "waits"

enum {
    FILE_HEADER_SIZE = 16,
    CHUNK_HEADER_SIZE = 20,
    MARK_SIZE = 4,
    VERSION_PLAIN = 1,
    VERSION_WITH_FEATURES = 2, /* the same, but its reader must heed required features */
    FORMAT_VERSION = 2,        /* the latest */
    /* No chunk unpacks to more than this many times its size, which bounds the work per byte. */
    LIMIT_EXPANSION = 128,
};

void chunk_add_file_header(struct buffer *out, uint32_t version);

/* A block of a chunk's body, whose columns have not been looked into. */
struct raw_block {
    uint64_t type, count, columns;
    struct bytes bytes; /* all of it */
};

struct raw_block raw_block_next(struct cursor *body);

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
