/* Bounds-checked reading of untrusted bytes. A read past the end yields zeros and sets `failed`,
 * which sticks: parse a whole record, then check once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *at;
    size_t left;
    bool failed;
    bool swap; /* fixed-size numbers are in the other byte order than this machine's */
};

/* Reads fixed-size numbers in this machine's byte order. */
static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    return (struct cursor){.at = bytes, .left = size};
}

static inline struct cursor cursor_over_le(const void *bytes, size_t size)
{
    return (struct cursor){
        .at = bytes, .left = size, .swap = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__};
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->failed = true;
    cursor->left = 0;
}

/* Steps over `size` bytes and returns them; NULL if there are not that many. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
    if (size > cursor->left) {
        cursor_fail(cursor);
        return NULL;
    }
    const uint8_t *start = cursor->at;
    if (size)
        cursor->at += size;
    cursor->left -= size;
    return start;
}

/* Steps over `size` bytes and returns a cursor on them. */
static inline struct cursor cursor_slice(struct cursor *cursor, uint64_t size)
{
    const uint8_t *start = cursor_take(cursor, size);
    return (struct cursor){start, cursor->failed ? 0 : size, cursor->failed, cursor->swap};
}

static inline void cursor_copy(struct cursor *cursor, void *to, size_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);
    if (bytes)
        memcpy(to, bytes, size);
    else
        memset(to, 0, size);
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    uint8_t value;
    cursor_copy(cursor, &value, sizeof value);
    return value;
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    uint16_t value;
    cursor_copy(cursor, &value, sizeof value);
    return cursor->swap ? __builtin_bswap16(value) : value;
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    uint32_t value;
    cursor_copy(cursor, &value, sizeof value);
    return cursor->swap ? __builtin_bswap32(value) : value;
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    uint64_t value;
    cursor_copy(cursor, &value, sizeof value);
    return cursor->swap ? __builtin_bswap64(value) : value;
}

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->left; shift += 7) {
        uint8_t byte = *cursor->at++;
        cursor->left--;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(cursor);
    return 0;
}

/* A zero-terminated string, in place; "" on failure. */
static inline const char *cursor_string(struct cursor *cursor)
{
    size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;
    const uint8_t *text = cursor_take(cursor, length + 1);
    return text ? (const char *)text : "";
}
