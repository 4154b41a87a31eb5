/* Bytes being put together: the writing counterpart of the cursor. All zeros is empty. */
#pragma once

#include "libsample/base/vec.h"

#include <stdint.h>

struct buffer {
    uint8_t *at;
    size_t len, cap;
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
/* The low `size` bytes of the value, least significant first. */
void buffer_add_le(struct buffer *buffer, uint64_t value, size_t size);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
/* The contents as a string, valid until the buffer changes. */
char *buffer_text(struct buffer *buffer) NEVER_NULL;
void buffer_free(struct buffer *buffer);

/* Unsigned LEB128. */
static inline void buffer_add_varint(struct buffer *buffer, uint64_t value)
{
    vec_reserve(buffer, buffer->len + 10);
    uint8_t *next = buffer->at + buffer->len;
    for (; value >= 0x80; value >>= 7)
        *next++ = (uint8_t)(value | 0x80);
    *next++ = (uint8_t)value;
    buffer->len = (size_t)(next - buffer->at);
}
