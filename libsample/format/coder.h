/* Turns the numbers of a block's records into small codes, and back. Each pair of directions stands
 * together here, because they must mirror each other exactly. */
#pragma once

#include "libsample/base/clock.h"
#include "libsample/base/vec.h"
#include "libsample/format/schema.h"

/* For code that a constant record type should reduce to that type's own. */
#define ALWAYS_INLINE inline __attribute__((always_inline))

enum {
    LANES = 1024
};

/* What the last record of the same CPU and event, or of the same image, held. */
struct lane {
    uint64_t last[FIELDS_MAX];
    uint64_t gaps[3]; /* between its latest times */
};

struct coder {
    VEC(struct lane) lanes;
    uint32_t lane; /* of the record at hand */
    uint64_t row;  /* of the record at hand, if it defines one */
    uint64_t mark; /* one past the highest row that the RISING column has named */
};

/* Starts a block, given the size of each table before the chunk. */
static inline void coder_start(struct coder *coder, enum record_type type, const uint32_t *rows)
{
    coder->lanes.len = 0;
    vec_extend(&coder->lanes, 1);
    coder->lane = 0;
    coder->row = rows[type];
    for (const struct field *field = schemas[type].fields; field->name; field++)
        if (field->coding == CODING_RISING)
            coder->mark = rows[field->table];
}

static inline void coder_next(struct coder *coder)
{
    coder->lane = 0;
    coder->row++;
}

static inline uint64_t zigzag(uint64_t value)
{
    return value << 1 ^ -(value >> 63);
}

static inline uint64_t unzigzag(uint64_t code)
{
    return code >> 1 ^ -(code & 1);
}

/* Timer samples are evenly spaced, and the median of three gaps ignores one pause or late tick. */
static inline uint64_t lane_expected_gap(const struct lane *lane)
{
    uint64_t a = lane->gaps[0], b = lane->gaps[1], c = lane->gaps[2];
    uint64_t low = a < b ? a : b, high = a < b ? b : a;
    return c < low ? low : c > high ? high : c;
}

static inline void lane_note_gap(struct lane *lane, uint64_t gap)
{
    lane->gaps[2] = lane->gaps[1];
    lane->gaps[1] = lane->gaps[0];
    lane->gaps[0] = gap;
}

/* Where a record goes from its lane so far, given the code of a field that picks lanes. */
static inline uint32_t lane_after(uint32_t lane, uint64_t code)
{
    return ((uint64_t)lane * 4 + code) % LANES;
}

static ALWAYS_INLINE uint64_t coder_encode(struct coder *coder, const struct field *field,
                                           size_t column, uint64_t value)
{
    struct lane *lane = &coder->lanes.at[coder->lane];
    uint64_t code = value;
    switch (field->coding) {
    case CODING_OPTIONAL:
        code = (uint32_t)(value + 1);
        break;
    case CODING_DELTA:
        code = zigzag(value - lane->last[column]);
        lane->last[column] = value;
        break;
    case CODING_TIME: {
        uint64_t gap = value / NS_PER_US - lane->last[column];
        code = zigzag(gap - lane_expected_gap(lane));
        lane->last[column] += gap;
        lane_note_gap(lane, gap);
        break;
    }
    case CODING_RISING:
        code = value < coder->mark ? value * 2 : (value - coder->mark) * 2 + 1;
        coder->mark = code & 1 ? value + 1 : coder->mark;
        break;
    case CODING_BACK:
        code = value == NO_ID ? 0 : coder->row - value;
        break;
    default:
        break;
    }
    if (field->lane)
        coder->lane = lane_after(coder->lane, code);
    if (field->lane && coder->lane >= coder->lanes.len)
        vec_extend(&coder->lanes, coder->lane + 1);
    return code;
}

/* The caller sets `lane` and `row`, because it decodes column by column. */
static ALWAYS_INLINE uint64_t coder_decode(struct coder *coder, const struct field *field,
                                           size_t column, uint64_t code)
{
    struct lane *lane = &coder->lanes.at[coder->lane];
    uint64_t value = code;
    switch (field->coding) {
    case CODING_OPTIONAL:
        value = code ? code - 1 : NO_ID;
        break;
    case CODING_DELTA:
        value = lane->last[column] += unzigzag(code);
        break;
    case CODING_TIME: {
        uint64_t gap = unzigzag(code) + lane_expected_gap(lane);
        value = (lane->last[column] += gap) * NS_PER_US;
        lane_note_gap(lane, gap);
        break;
    }
    case CODING_RISING:
        value = code / 2 + (code & 1 ? coder->mark : 0);
        coder->mark = code & 1 ? value + 1 : coder->mark;
        break;
    case CODING_BACK:
        value = code ? coder->row - code : NO_ID;
        break;
    default:
        break;
    }
    return value;
}
