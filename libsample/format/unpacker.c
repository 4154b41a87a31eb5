#include "libsample/format/unpacker.h"

#include "libsample/base/cursor.h"
#include "libsample/format/chunk.h"
#include "libsample/format/record.h"

#include <errno.h>
#include <zlib.h>

enum {
    LEAD_BYTE = 0x89 /* of a file header and of a chunk */
};

#ifdef HAVE_DEFLATE
#include <libdeflate.h>

/* Inflating is much of a flat report, and libdeflate takes half of zlib's time. */
static bool inflate_exactly(const uint8_t *packed, size_t packed_size, uint8_t *body, size_t size)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool exact = libdeflate_zlib_decompress(must_exist(inflater), packed, packed_size, body, size,
                                            NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return exact;
}
#else
static bool inflate_exactly(const uint8_t *packed, size_t packed_size, uint8_t *body, size_t size)
{
    uLongf got = size;
    return uncompress(body, &got, packed, packed_size) == Z_OK && got == size;
}
#endif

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
    vec_reserve(&unpacker->body, body_size);
    if (!inflate_exactly(packed, packed_size, unpacker->body.at, body_size)) {
        error_format(
            error, EINVAL,
            "a chunk does not unpack to the %u bytes that it claims; oprec writes no such file",
            body_size);
        return FOUND_ERROR;
    }
    unpacker->body.len = body_size;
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
