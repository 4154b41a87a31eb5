#include "libsample/format/block.h"

#include <sys/param.h>

const struct field *block_open(struct block_decoder *block, const uint32_t *rows_before_chunk)
{
    struct column *column = block->columns;
    for (const struct field *field = schemas[block->type].fields; field->name; field++, column++)
        if (column->present && field->coding < CODING_STRING &&
            !planes_open(&column->codes, column->bytes, block->left))
            return field;
    coder_start(&block->coder, block->type, rows_before_chunk);
    for (size_t i = 0; i < MIN(block->left, BATCH_MAX); i++)
        block->records[i] = (struct record){block->type, .sample = {0}};
    block->first_batch = true;
    return NULL;
}

static bool read_text(const struct field *field, struct column *column, struct record *record)
{
    struct cursor *in = &column->bytes;
    size_t before = in->left;
    if (field->coding == CODING_STRING) {
        *(const char **)field_in(field, record) = column->present ? cursor_string(in) : "";
        return !in->failed && before - in->left <= LIMIT_STRING + 1;
    }
    uint64_t size = column->present ? cursor_varint(in) : 0;
    *(struct bytes *)field_in(field, record) = (struct bytes){cursor_take(in, size), size};
    return !in->failed && size <= LIMIT_BYTES;
}

/* Without `codes`, they are all zero. */
static ALWAYS_INLINE bool decode(struct block_decoder *block, enum record_type type, size_t column,
                                 const uint64_t *codes)
{
    const struct field *field = &schemas[type].fields[column];
    struct coder coder = block->coder; /* a copy can stay in registers */
    uint64_t rows = block->rows[field->table], extra_row = block->extra_row[field->table];
    uint32_t lanes_used = 0;
#pragma GCC unroll 2
    for (size_t i = 0, count = block->count; i < count; i++, coder.row++) {
        uint64_t code = codes ? codes[i] : 0;
        coder.lane = block->lanes[i];
        uint64_t value = coder_decode(&coder, field, column, code);
        if (field->lane)
            lanes_used |= block->lanes[i] = lane_after(coder.lane, code);
        bool none = !code && (field->coding == CODING_OPTIONAL || field->coding == CODING_BACK);
        if (field->table && !none) {
            /* A stack may name one that came earlier in this batch. */
            if (value >= rows + (field->table == type ? i : 0))
                return false;
            value += value >= extra_row;
        }
        field_set(field, &block->records[i], value);
    }
    block->coder.mark = coder.mark;
    vec_extend(&block->coder.lanes, lanes_used + 1);
    return true;
}

static ALWAYS_INLINE bool read_column(struct block_decoder *block, enum record_type type,
                                      size_t index)
{
    const struct field *field = &schemas[type].fields[index];
    struct column *column = &block->columns[index];
    /* A missing column has one value throughout, which the first batch left in the records. */
    if (!field->name || (!column->present && !block->first_batch && !field->lane))
        return true;
    if (field->coding >= CODING_STRING) {
        for (size_t i = 0; i < block->count; i++)
            if (!read_text(field, column, &block->records[i]))
                return false;
        return true;
    }
    if (!column->present || planes_take_zeros(&column->codes, block->count))
        return decode(block, type, index, NULL);
    uint64_t codes[BATCH_MAX];
    planes_take(&column->codes, codes, block->count);
    return decode(block, type, index, codes);
}

/* For the commonest types. Given as a constant, one compiles to a plain loop for each column. */
static ALWAYS_INLINE const struct field *read_common(struct block_decoder *block,
                                                     enum record_type type)
{
#pragma GCC unroll 13
    for (size_t column = 0; column < FIELDS_MAX; column++)
        if (!read_column(block, type, column))
            return &schemas[type].fields[column];
    return NULL;
}

static const struct field *read_columns(struct block_decoder *block)
{
    if (block->type == RECORD_SAMPLE)
        return read_common(block, RECORD_SAMPLE);
    if (block->type == RECORD_FRAME)
        return read_common(block, RECORD_FRAME);
    if (block->type == RECORD_STACK)
        return read_common(block, RECORD_STACK);
    const struct field *fields = schemas[block->type].fields;
    for (size_t column = 0; fields[column].name; column++)
        if (!read_column(block, block->type, column))
            return &fields[column];
    return NULL;
}

const struct field *block_next_batch(struct block_decoder *block)
{
    block->count = MIN(block->left, BATCH_MAX);
    block->left -= block->count;
    memset(block->lanes, 0, sizeof block->lanes);
    const struct field *wrong = read_columns(block);
    block->coder.row += block->count;
    block->first_batch = false;
    return wrong;
}
