/* Sums blocks of samples by stack, for a sink that wants nothing else of them. Only the columns
 * that this takes are decoded. */
#pragma once

#include "libsample/format/block.h"

/* The latest samples of a stack, while they have one group and one event. */
struct stack_sum {
    uint32_t group;
    uint16_t event; /* plus one; 0 until the stack has a sample */
    uint16_t count;
    uint64_t weight;
};

/* What the last sample of a lane held. */
struct sum_lane {
    uint64_t thread, weight;
    uint32_t group, event; /* as in a stack_sum */
};

/* All zeros is empty, once `sink` is set. */
struct summer {
    struct sink *sink;
    VEC(struct stack_sum) sums; /* for each stack */
    VEC(uint32_t) begun;        /* the stacks whose sums are new to the sink, in order */
    struct sum_lane lanes[LANES];
    /* Room for a batch. On the stack, its untouched pages would cut a profile of oprep itself. */
    uint64_t codes[SAMPLE_FIELDS][BATCH_MAX];

    /* The last block, whose times are decoded when the part ends. */
    uint64_t last_count;
    struct buffer last_columns[SAMPLE_FIELDS];
};

/* Takes a block of samples that is open. Returns the field that is wrong, or NULL. */
const struct field *summer_add(struct summer *summer, struct block_decoder *block);
/* Puts the sums that are new. This is due before other records that use stacks or frames, so that
 * the sink meets those in the order of the file. */
void summer_put_begun(struct summer *summer);
/* Puts all that is held. It uses `block`, whose row counts must still be those of the part. */
void summer_end_part(struct summer *summer, struct block_decoder *block);
void summer_free(struct summer *summer);
