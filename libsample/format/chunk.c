#include "libsample/format/chunk.h"

#include "libsample/base/cursor.h"
#include "libsample/format/record.h"

#include <assert.h>
#include <errno.h>

#define ZLIB_CONST
#include <zlib.h>

#define CHUNK_MARK "\211CHK"

enum {
    FILE_HEADER_SIZE = 16,
    CHUNK_HEADER_SIZE = 20,
    MARK_SIZE = 4,
    LEVEL = 5,
    LEAD_BYTE = 0x89
};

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

void unpacker_add(struct unpacker *unpacker, const void *bytes, size_t size)
{
    struct buffer *held = &unpacker->held;
    if (unpacker->used > held->len / 2) {
        held->len -= unpacker->used;
        memmove(held->at, held->at + unpacker->used, held->len);
        unpacker->used = 0;
    }
    buffer_add(held, bytes, size);
    unpacker->seen += size;
}

static enum found find_file_header(struct cursor *in, struct error *error)
{
    cursor_take(in, strlen(FILE_MAGIC));
    uint32_t version = cursor_u32(in);
    if (cursor_u32(in) != ~version)
        return FOUND_DAMAGE;
    if (version <= FORMAT_VERSION)
        return FOUND_HEADER;
    error_format(
        error, ENOTSUP,
        "the recording has format version %u, and this release reads up to %d; use a newer one",
        version, FORMAT_VERSION);
    return FOUND_ERROR;
}

static enum found find_chunk(struct unpacker *unpacker, struct cursor *in, struct error *error)
{
    const uint8_t *header = cursor_take(in, MARK_SIZE);
    uint32_t packed_size = cursor_u32(in);
    uint32_t body_size = cursor_u32(in);
    uint32_t checksum = cursor_u32(in);
    if (cursor_u32(in) != crc32_z(0, header, CHUNK_HEADER_SIZE - 4))
        return FOUND_DAMAGE;
    if (packed_size > LIMIT_CHUNK || body_size > LIMIT_CHUNK ||
        body_size > (uint64_t)packed_size * LIMIT_EXPANSION) {
        error_format(error, EFBIG,
                     "a chunk of %u bytes claims to hold %u, past the limit of %d MB and %d times "
                     "its size; oprec writes no such file",
                     packed_size, body_size, LIMIT_CHUNK >> 20, LIMIT_EXPANSION);
        return FOUND_ERROR;
    }
    const uint8_t *packed = cursor_take(in, packed_size);
    if (!packed)
        return FOUND_PART;
    /* A run appended after a torn chunk starts inside that chunk's claimed length, so we search
     * there too; but a file of nothing but such claims may not take quadratic time. */
    if (unpacker->wasted > 2 * (unpacker->seen + LIMIT_CHUNK))
        return FOUND_DAMAGE;
    if (crc32_z(0, packed, packed_size) != checksum) {
        unpacker->wasted += packed_size;
        return FOUND_DAMAGE;
    }
    uLongf size = body_size;
    vec_reserve(&unpacker->body, body_size);
    if (uncompress(unpacker->body.at, &size, packed, packed_size) != Z_OK || size != body_size) {
        error_format(
            error, EINVAL,
            "a chunk does not unpack to the %u bytes that it claims; oprec writes no such file",
            body_size);
        return FOUND_ERROR;
    }
    unpacker->body.len = size;
    unpacker->last_size = CHUNK_HEADER_SIZE + packed_size;
    return FOUND_CHUNK;
}

static enum found find(struct unpacker *unpacker, struct cursor *in, struct error *error)
{
    if (in->left >= FILE_HEADER_SIZE && memcmp(in->at, FILE_MAGIC, strlen(FILE_MAGIC)) == 0)
        return find_file_header(in, error);
    if (in->left < CHUNK_HEADER_SIZE)
        return FOUND_PART;
    return memcmp(in->at, CHUNK_MARK, MARK_SIZE) == 0 ? find_chunk(unpacker, in, error)
                                                      : FOUND_DAMAGE;
}

enum found unpacker_next(struct unpacker *unpacker, struct error *error)
{
    while (unpacker->used < unpacker->held.len) {
        const uint8_t *start = unpacker->held.at + unpacker->used;
        size_t left = unpacker->held.len - unpacker->used;
        struct cursor in = cursor_over_le(start, left);
        enum found found = find(unpacker, &in, error);
        if (found == FOUND_ERROR || (found == FOUND_PART && !unpacker->ended))
            return found;
        if (found == FOUND_PART || found == FOUND_DAMAGE) {
            const uint8_t *next = memchr(start + 1, LEAD_BYTE, left - 1);
            size_t skip = next ? (size_t)(next - start) : left;
            unpacker->used += skip;
            unpacker->skipped += skip;
            continue;
        }
        unpacker->used += left - in.left;
        if (found == FOUND_CHUNK)
            return found;
    }
    return FOUND_PART;
}

void unpacker_free(struct unpacker *unpacker)
{
    buffer_free(&unpacker->held);
    buffer_free(&unpacker->body);
}
