#include "libsample/format/writer.h"

#include "libsample/base/file.h"
#include "libsample/format/chunk.h"
#include "libsample/format/coder.h"
#include "libsample/format/planes.h"

#include <errno.h>

enum {
    CHUNK_TARGET = 1 << 20,
    OWN_CODE_TABLE = 200, /* a plane this long repays a Huffman table of its own */
};

struct block {
    struct coder coder;
    struct buffer columns[FIELDS_MAX][PLANES]; /* strings and bytes have one plane */
    uint64_t count;
};

struct writer {
    struct sink sink;
    int fd;
    bool (*write)(int fd, const void *bytes, size_t size);
    int failure; /* errno */
    uint64_t written;
    struct record_run run;
    uint64_t sequence;
    bool has_waits; /* in this part */
    uint32_t rows_before[RECORD_TYPES];
    struct block blocks[RECORD_TYPES];
    size_t held; /* bytes in all columns */
    struct packer *packer;
    struct buffer body, out;
    split_vec splits;
};

static void add_preamble(struct writer *writer, struct bytes tail)
{
    struct buffer *body = &writer->body;
    AUTO(buffer_free) struct buffer head = {0};
    buffer_add_varint(&head, writer->run.id);
    buffer_add_varint(&head, writer->run.part);
    buffer_add_varint(&head, writer->sequence++);
    for (int table = FIRST_TABLE; table <= LAST_TABLE; table++)
        buffer_add_varint(&head, writer->rows_before[table]);
    buffer_add(&head, tail.at, tail.len);
    body->len = 0;
    buffer_add_varint(body, head.len);
    buffer_add(body, head.at, head.len);
}

/* Phrases recur in text, and in the calls of new stacks. Busy CPUs' samples come in turns. */
static enum repetition repetition_of(enum record_type type, size_t column)
{
    const struct field *field = &schemas[type].fields[column];
    if (field->coding >= CODING_STRING || (type == RECORD_STACK && field->coding == CODING_RISING))
        return REPEATS_PHRASES;
    return type == RECORD_SAMPLE && field->lane ? REPEATS_TURNS : REPEATS_RUNS;
}

static void add_column(struct writer *writer, struct buffer planes[PLANES],
                       enum repetition repetition)
{
    struct buffer *body = &writer->body;
    size_t size = 0;
    for (size_t i = 0; i < PLANES; i++)
        size += planes[i].len;
    buffer_add_varint(body, size);
    for (struct buffer *plane = planes; plane < planes + PLANES; plane++) {
        bool apart = plane->len >= OWN_CODE_TABLE;
        if (apart && body->len - (writer->splits.len ? vec_last(&writer->splits)->offset : 0) > 16)
            vec_push(&writer->splits, (struct deflate_split){.offset = body->len});
        buffer_add(body, plane->at, plane->len);
        if (apart)
            vec_push(&writer->splits,
                     (struct deflate_split){.offset = body->len, .before = repetition});
        plane->len = 0;
    }
}

static void add_block(struct writer *writer, enum record_type type)
{
    struct block *block = &writer->blocks[type];
    struct buffer *body = &writer->body;
    size_t columns = 0;
    while (schemas[type].fields[columns].name)
        columns++;
    if (type == RECORD_SAMPLE && !block->columns[SAMPLE_FIELDS]->len)
        columns = SAMPLE_FIELDS;
    buffer_add_varint(body, type);
    buffer_add_varint(body, block->count);
    buffer_add_varint(body, columns);
    for (size_t i = 0; i < columns; i++)
        add_column(writer, block->columns[i], repetition_of(type, i));
    if (schemas[type].most_rows)
        writer->rows_before[type] += block->count;
    block->count = 0;
}

/* The preamble ends in `tail`, and the chunk in the whole blocks of `extra`. Both may be empty. */
static void write_chunk_with(struct writer *writer, struct bytes tail, struct bytes extra)
{
    if (writer->held || extra.len) {
        add_preamble(writer, tail);
        writer->splits.len = 0;
        for (int type = RECORD_RUN; type < RECORD_TYPES; type++)
            if (writer->blocks[type].count && type != RECORD_END)
                add_block(writer, type);
        if (writer->blocks[RECORD_END].count)
            add_block(writer, RECORD_END);
        buffer_add(&writer->body, extra.at, extra.len);
        packer_pack(writer->packer, &writer->body, &writer->splits, &writer->out);
        writer->held = 0;
    }
    if (!writer->failure && !writer->write(writer->fd, writer->out.at, writer->out.len))
        writer->failure = errno;
    if (!writer->failure)
        writer->written += writer->out.len;
    writer->out.len = 0;
}

static void write_chunk(struct writer *writer)
{
    write_chunk_with(writer, (struct bytes){0}, (struct bytes){0});
}

/* Returns how many bytes the field took. */
static size_t add_text(struct buffer *column, const struct field *field,
                       const struct record *record)
{
    size_t before = column->len;
    if (field->coding == CODING_STRING) {
        const char *text = *(const char **)field_in(field, record) ?: "";
        size_t length = strnlen(text, LIMIT_STRING + 1);
        bool cut = length > LIMIT_STRING;
        buffer_add(column, text, cut ? LIMIT_STRING - strlen("...") : length);
        buffer_add(column, cut ? "..." : "", cut ? sizeof "..." : 1);
    } else {
        const struct bytes *bytes = field_in(field, record);
        size_t size = bytes->len < LIMIT_BYTES ? bytes->len : LIMIT_BYTES;
        buffer_add_varint(column, size);
        buffer_add(column, bytes->at, size);
    }
    return column->len - before;
}

static ALWAYS_INLINE void add_record(struct writer *writer, enum record_type type, size_t fields,
                                     const struct record *record)
{
    struct block *block = &writer->blocks[type];
    if (!block->count++)
        coder_start(&block->coder, type, writer->rows_before);
#pragma GCC unroll 13
    for (size_t i = 0; i < fields; i++) {
        const struct field *field = &schemas[type].fields[i];
        if (!field->name)
            break;
        if (field->coding >= CODING_STRING)
            writer->held += add_text(block->columns[i], field, record);
        else
            writer->held += planes_add(
                block->columns[i], coder_encode(&block->coder, field, i, field_get(field, record)));
    }
    coder_next(&block->coder);
}

/* Readers take a missing column to hold zeros, so the last ones begin only when they are needed. */
static void add_sample(struct writer *writer, const struct record *record)
{
    const struct record_sample *sample = &record->sample;
    struct block *block = &writer->blocks[RECORD_SAMPLE];
    if (!(block->columns[SAMPLE_FIELDS]->len | sample->span | sample->region | sample->level |
          sample->address | sample->latency)) {
        add_record(writer, RECORD_SAMPLE, SAMPLE_FIELDS, record);
        return;
    }
    for (size_t i = SAMPLE_FIELDS; i < SAMPLE_FIELDS_MAX; i++) {
        writer->held += block->count - block->columns[i]->len;
        vec_extend(block->columns[i], block->count);
    }
    add_record(writer, RECORD_SAMPLE, SAMPLE_FIELDS_MAX, record);
}

static void begin_part(struct writer *writer, struct record_run run)
{
    writer->run = run;
    writer->sequence = 0;
    writer->has_waits = false;
    memset(writer->rows_before, 0, sizeof writer->rows_before);
}

static void require_waits(struct writer *writer)
{
    writer->has_waits = true;
    chunk_add_file_header(&writer->out, VERSION_WITH_FEATURES);
    /* A copied chunk that starts a part says so itself. */
    if (writer->sequence || writer->held)
        add_record(writer, RECORD_META, FIELDS_MAX,
                   &(struct record){.meta = {"requires", FEATURE_WAITS}});
}

static void put(struct sink *sink, const struct record *record)
{
    struct writer *writer = CONTAINER_OF(sink, struct writer, sink);
    if (record->type <= RECORD_RUN && writer->held)
        write_chunk(writer);
    if (record->type == RECORD_RUN)
        begin_part(writer, record->run);
    if (record->type == RECORD_WAIT && !writer->has_waits)
        require_waits(writer);
    if (record->type == RECORD_SAMPLE)
        add_sample(writer, record);
    else if (record->type == RECORD_UNKNOWN)
        write_chunk_with(writer, (struct bytes){0}, record->unknown.block);
    else
        add_record(writer, record->type, FIELDS_MAX, record);
    if (writer->held >= CHUNK_TARGET)
        write_chunk(writer);
}

void writer_copy_chunk(struct writer *writer, struct bytes whole, struct buffer *end)
{
    struct cursor body = cursor_over_le(whole.at, whole.len);
    struct cursor head = cursor_slice(&body, cursor_varint(&body));
    struct record_run run = {.id = cursor_varint(&head)};
    run.part = cursor_varint(&head);
    write_chunk(writer);
    if (!cursor_varint(&head))
        begin_part(writer, run);
    for (int table = FIRST_TABLE; table <= LAST_TABLE; table++)
        cursor_varint(&head);

    AUTO(buffer_free) struct buffer blocks = {0};
    uint32_t rows[RECORD_TYPES] = {0};
    while (body.left && !body.failed) {
        struct raw_block block = raw_block_next(&body);
        buffer_add(block.type == RECORD_END ? end : &blocks, block.bytes.at, block.bytes.len);
        if (block.type >= FIRST_TABLE && block.type <= LAST_TABLE)
            rows[block.type] += (uint32_t)block.count;
        if (block.type == RECORD_WAIT && !writer->has_waits)
            require_waits(writer);
    }
    write_chunk(writer);
    write_chunk_with(writer, (struct bytes){head.at, head.left},
                     (struct bytes){blocks.at, blocks.len});
    for (int table = FIRST_TABLE; table <= LAST_TABLE; table++)
        writer->rows_before[table] += rows[table];
}

struct writer *writer_new(int fd)
{
    struct writer *writer = must_calloc(1, sizeof *writer);
    writer->sink.put = put;
    writer->fd = fd;
    writer->write = file_write;
    writer->packer = packer_new();
    chunk_add_file_header(&writer->out, VERSION_PLAIN);
    return writer;
}

void writer_set_write(struct writer *writer, bool (*write)(int fd, const void *bytes, size_t size))
{
    writer->write = write;
}

struct sink *writer_sink(struct writer *writer)
{
    return &writer->sink;
}

bool writer_flush(struct writer *writer, struct error *error)
{
    write_chunk(writer);
    return !writer->failure || error_set(error, writer->failure, "%s", strerror(writer->failure));
}

uint64_t writer_bytes(const struct writer *writer)
{
    return writer->written;
}

void writer_free(struct writer *writer)
{
    if (!writer)
        return;
    for (int type = 0; type < RECORD_TYPES; type++) {
        vec_free(&writer->blocks[type].coder.lanes);
        for (int i = 0; i < FIELDS_MAX; i++)
            for (int plane = 0; plane < PLANES; plane++)
                buffer_free(&writer->blocks[type].columns[i][plane]);
    }
    packer_free(writer->packer);
    buffer_free(&writer->body);
    buffer_free(&writer->out);
    vec_free(&writer->splits);
    free(writer);
}
