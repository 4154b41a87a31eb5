#include "libsample/format/chunk.h"

#include <assert.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
    LEVEL = 5
};

struct raw_block raw_block_next(struct cursor *body)
{
    struct raw_block block = {.bytes = {body->at, body->left}};
    block.type = cursor_varint(body);
    block.count = cursor_varint(body);
    block.columns = cursor_varint(body);
    for (uint64_t i = 0; i < block.columns && !body->failed; i++)
        cursor_take(body, cursor_varint(body));
    block.bytes.len -= body->left;
    return block;
}

void chunk_add_file_header(struct buffer *out, uint32_t version)
{
    buffer_add(out, FILE_MAGIC, strlen(FILE_MAGIC));
    buffer_add_le(out, version, 4);
    buffer_add_le(out, ~version, 4);
}

struct packer {
    z_stream zlib;
    struct buffer packed;
};

static void *zlib_alloc(void *unused, unsigned count, unsigned size)
{
    (void)unused;
    return must_reallocarray(NULL, count, size);
}

struct packer *packer_new(void)
{
    struct packer *packer = must_calloc(1, sizeof *packer);
    packer->zlib.zalloc = zlib_alloc;
    int status = deflateInit(&packer->zlib, LEVEL);
    assert(status == Z_OK);
    (void)status;
    return packer;
}

static void compress_piece(struct packer *packer, const uint8_t *bytes, size_t size,
                           enum repetition repetition, int flush)
{
    z_stream *zlib = &packer->zlib;
    struct buffer *packed = &packer->packed;
    vec_reserve(packed, packed->len + deflateBound(zlib, size) + 64);
    zlib->next_out = packed->at + packed->len;
    zlib->avail_out = (uInt)(packed->cap - packed->len);
    deflateParams(zlib, repetition == REPEATS_TURNS ? Z_BEST_SPEED : LEVEL,
                  repetition == REPEATS_RUNS ? Z_RLE : Z_DEFAULT_STRATEGY);
    zlib->next_in = bytes;
    zlib->avail_in = (uInt)size;
    deflate(zlib, flush);
    assert(zlib->avail_out);
    packed->len = packed->cap - zlib->avail_out;
}

void packer_pack(struct packer *packer, const struct buffer *body, const split_vec *splits,
                 struct buffer *out)
{
    struct buffer *packed = &packer->packed;
    packed->len = 0;
    size_t done = 0;
    vec_each (split, splits) {
        compress_piece(packer, body->at + done, split->offset - done, split->before, Z_BLOCK);
        done = split->offset;
    }
    compress_piece(packer, body->at + done, body->len - done, REPEATS_PHRASES, Z_FINISH);
    deflateReset(&packer->zlib);
    vec_extend(packed, body->len / LIMIT_EXPANSION + 1);

    size_t start = out->len;
    buffer_add(out, CHUNK_MARK, MARK_SIZE);
    buffer_add_le(out, packed->len, 4);
    buffer_add_le(out, body->len, 4);
    buffer_add_le(out, crc32_z(0, packed->at, packed->len), 4);
    buffer_add_le(out, crc32_z(0, out->at + start, out->len - start), 4);
    buffer_add(out, packed->at, packed->len);
}

void packer_free(struct packer *packer)
{
    deflateEnd(&packer->zlib);
    buffer_free(&packer->packed);
    free(packer);
}
