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
    int failure; /* errno */
    uint64_t written;
    struct record_run run;
    uint64_t sequence;
    uint32_t rows_before[RECORD_TYPES];
    struct block blocks[RECORD_TYPES];
    size_t held; /* bytes in all columns */
    struct packer *packer;
    struct buffer body, out;
    seam_vec seams;
};

static void add_preamble(struct writer *writer)
{
    struct buffer *body = &writer->body;
    body->len = 0;
    buffer_add_varint(body, 0); /* its length, which fits one byte */
    buffer_add_varint(body, writer->run.id);
    buffer_add_varint(body, writer->run.part);
    buffer_add_varint(body, writer->sequence++);
    for (int table = FIRST_TABLE; table <= LAST_TABLE; table++)
        buffer_add_varint(body, writer->rows_before[table]);
    body->at[0] = (uint8_t)(body->len - 1);
}

/* Phrases recur in text, and in the calls of new stacks. */
static bool is_noise(enum record_type type, size_t column)
{
    uint8_t coding = schemas[type].fields[column].coding;
    return coding < CODING_STRING && !(type == RECORD_STACK && coding == CODING_RISING);
}

static void add_column(struct writer *writer, struct buffer planes[PLANES], bool noise)
{
    struct buffer *body = &writer->body;
    size_t size = 0;
    for (size_t i = 0; i < PLANES; i++)
        size += planes[i].len;
    buffer_add_varint(body, size);
    for (struct buffer *plane = planes; plane < planes + PLANES; plane++) {
        bool apart = plane->len >= OWN_CODE_TABLE;
        if (apart && body->len - (writer->seams.len ? vec_last(&writer->seams)->offset : 0) > 16)
            vec_push(&writer->seams, (struct seam){body->len});
        buffer_add(body, plane->at, plane->len);
        if (apart)
            vec_push(&writer->seams, (struct seam){body->len, noise});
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
    buffer_add_varint(body, type);
    buffer_add_varint(body, block->count);
    buffer_add_varint(body, columns);
    for (size_t i = 0; i < columns; i++)
        add_column(writer, block->columns[i], is_noise(type, i));
    if (schemas[type].most_rows)
        writer->rows_before[type] += block->count;
    block->count = 0;
}

static void write_chunk(struct writer *writer)
{
    if (writer->held) {
        add_preamble(writer);
        writer->seams.len = 0;
        for (int type = RECORD_RUN; type < RECORD_TYPES; type++)
            if (writer->blocks[type].count)
                add_block(writer, type);
        packer_pack(writer->packer, &writer->body, &writer->seams, &writer->out);
        writer->held = 0;
    }
    if (!writer->failure && !file_write(writer->fd, writer->out.at, writer->out.len))
        writer->failure = errno;
    if (!writer->failure)
        writer->written += writer->out.len;
    writer->out.len = 0;
}

static void add_string(struct buffer *column, const char *text)
{
    static const char cut_mark[] = "...";
    size_t length = text ? strnlen(text, LIMIT_STRING + 1) : 0;
    if (length > LIMIT_STRING) {
        buffer_add(column, text, LIMIT_STRING - strlen(cut_mark));
        buffer_add(column, cut_mark, strlen(cut_mark));
    } else {
        buffer_add(column, text, length);
    }
    vec_push(column, 0);
}

/* Returns how many bytes the field took. */
static size_t add_text(struct buffer *column, const struct field *field,
                       const struct record *record)
{
    size_t before = column->len;
    if (field->coding == CODING_STRING) {
        add_string(column, *(const char **)field_in(field, record));
    } else {
        const struct bytes *bytes = field_in(field, record);
        size_t size = bytes->len < LIMIT_BYTES ? bytes->len : LIMIT_BYTES;
        buffer_add_varint(column, size);
        buffer_add(column, bytes->at, size);
    }
    return column->len - before;
}

static ALWAYS_INLINE void add_record(struct writer *writer, enum record_type type,
                                     const struct record *record)
{
    struct block *block = &writer->blocks[type];
    if (!block->count++)
        coder_start(&block->coder, type, writer->rows_before);
#pragma GCC unroll 8
    for (size_t i = 0; i < FIELDS_MAX; i++) {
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

static void put(struct sink *sink, const struct record *record)
{
    struct writer *writer = CONTAINER_OF(sink, struct writer, sink);
    if (record->type == RECORD_RUN) {
        if (writer->held)
            write_chunk(writer);
        writer->run = record->run;
        writer->sequence = 0;
        memset(writer->rows_before, 0, sizeof writer->rows_before);
    }
    if (record->type == RECORD_SAMPLE)
        add_record(writer, RECORD_SAMPLE, record);
    else
        add_record(writer, record->type, record);
    if (writer->held >= CHUNK_TARGET)
        write_chunk(writer);
}

struct writer *writer_new(int fd)
{
    struct writer *writer = xcalloc(1, sizeof *writer);
    writer->sink.put = put;
    writer->fd = fd;
    writer->packer = packer_new();
    chunk_add_file_header(&writer->out);
    return writer;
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
    vec_free(&writer->seams);
    free(writer);
}
