/* Decodes and checks the records of one block, a batch at a time and column by column. */
#pragma once

#include "libsample/format/coder.h"
#include "libsample/format/planes.h"

struct column {
    bool present;
    struct cursor bytes;
    struct planes codes; /* in `bytes`, unless the field is a string or bytes */
};

struct block_decoder {
    /* The caller sets these before block_open. */
    enum record_type type;
    uint64_t left; /* records */
    struct column columns[FIELDS_MAX];
    const uint32_t *rows;      /* how many each table has now */
    const uint32_t *extra_row; /* from which a table's rows move up by one, or NO_ID */

    struct coder coder;
    bool first_batch;
    size_t count; /* in this batch */
    uint32_t lanes[BATCH_MAX];
    struct record records[BATCH_MAX];
};

/* Each returns the field that is wrong, or NULL. */
const struct field *block_open(struct block_decoder *block, const uint32_t *rows_before_chunk);
/* Fills `records` and `count`. The rows that the last batch defined must be in `rows` by now. */
const struct field *block_next_batch(struct block_decoder *block);
