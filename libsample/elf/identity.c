/* Telling one build from another. */
#include "libsample/elf/private.h"

#include <elf.h>
#include <sys/param.h>
#include <zlib.h>

enum {
    KERNEL_BUILD_ID_MAX = 20,
    IDENTITY_BYTES = 64 << 20, /* so that a huge file cannot hold the recorder up */
};

struct build_id build_id_from(const void *bytes, size_t size)
{
    struct build_id id = {.len = MIN(size, BUILD_ID_MAX)};
    if (id.len)
        memcpy(id.at, bytes, id.len);
    return id;
}

struct build_id build_id_in_notes(const void *notes, size_t size, bool swap)
{
    struct cursor cursor = cursor_over(notes, size);
    cursor.swap = swap;
    while (cursor.left) {
        uint64_t name_size = cursor_u32(&cursor);
        uint64_t id_size = cursor_u32(&cursor);
        uint32_t type = cursor_u32(&cursor);
        const uint8_t *name = cursor_take(&cursor, roundup(name_size, 4));
        const uint8_t *id = cursor_take(&cursor, id_size);
        if (!cursor.failed && type == NT_GNU_BUILD_ID && name_size == 4 && !memcmp(name, "GNU", 4))
            return build_id_from(id, id_size);
        cursor_take(&cursor, -id_size % 4);
    }
    return (struct build_id){0};
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    if (!a->len || !b->len)
        return false;
    if (a->len == KERNEL_BUILD_ID_MAX || b->len == KERNEL_BUILD_ID_MAX)
        return !memcmp(a->at, b->at, KERNEL_BUILD_ID_MAX);
    return !memcmp(a, b, sizeof *a);
}

struct build_id_text build_id_text(const struct build_id *id)
{
    struct build_id_text hex = {""};
    for (size_t i = 0; i < 2 * (size_t)id->len; i++)
        hex.text[i] = "0123456789abcdef"[id->at[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return hex;
}

const struct build_id *binary_build_id(const struct binary *binary)
{
    return &binary->identity.build_id;
}

uint32_t binary_checksum(const struct binary *binary, uint64_t most)
{
    uint8_t block[64 << 10];
    uLong checksum = 0;
    uint64_t end = MIN(binary->size, most);
    for (uint64_t offset = 0; offset < end; offset += sizeof block) {
        size_t size = MIN(sizeof block, end - offset);
        if (!binary_read(binary, offset, block, size))
            break;
        checksum = crc32(checksum, block, size);
    }
    return checksum;
}

struct identity binary_identity(struct binary *binary)
{
    struct identity *identity = &binary->identity;
    if (!identity->build_id.len && !identity->size) {
        identity->checksum = binary_checksum(binary, IDENTITY_BYTES);
        identity->size = binary_changed(binary) ? 0 : binary->size;
    }
    return *identity;
}

bool binary_matches(struct binary *binary, const struct identity *identity)
{
    if (identity->build_id.len)
        return build_id_equal(binary_build_id(binary), &identity->build_id);
    return identity->size == binary->size && !binary_build_id(binary)->len &&
           binary_identity(binary).checksum == identity->checksum;
}
