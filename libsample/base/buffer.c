#include "libsample/base/buffer.h"

#include <endian.h>
#include <stdarg.h>
#include <stdio.h>

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    if (!size)
        return;
    vec_reserve(buffer, buffer->len + size);
    memcpy(buffer->at + buffer->len, bytes, size);
    buffer->len += size;
}

void buffer_add_le(struct buffer *buffer, uint64_t value, size_t size)
{
    value = htole64(value);
    buffer_add(buffer, &value, size);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    char brief[256]; /* most texts fit, and are formatted only once */
    va_list args;
    va_start(args, format);
    int length = vsnprintf(brief, sizeof brief, format, args);
    va_end(args);
    if (length <= 0)
        return;
    vec_reserve(buffer, buffer->len + (size_t)length + 1);
    char *end = (char *)buffer->at + buffer->len;
    if ((size_t)length < sizeof brief) {
        memcpy(end, brief, (size_t)length + 1);
    } else {
        va_start(args, format);
        vsnprintf(end, (size_t)length + 1, format, args);
        va_end(args);
    }
    buffer->len += (size_t)length;
}

char *buffer_text(struct buffer *buffer)
{
    vec_reserve(buffer, buffer->len + 1);
    buffer->at[buffer->len] = '\0';
    return (char *)buffer->at;
}

void buffer_free(struct buffer *buffer)
{
    vec_free(buffer);
}
