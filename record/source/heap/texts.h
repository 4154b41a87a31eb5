/* A program may replace the C library's functions for strings, so the library has its own. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Up to the end, or to the first `stop`. */
static inline size_t span_until(const char *text, char stop)
{
    size_t length = 0;
    while (text[length] && text[length] != stop)
        length++;
    return length;
}

/* What follows the prefix, or NULL if the text does not start with it. */
static inline const char *after_prefix(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++)
        if (*text != *prefix)
            return NULL;
    return text;
}

static inline bool has_part(const char *text, const char *part)
{
    for (; *text; text++)
        if (after_prefix(text, part))
            return true;
    return false;
}

/* Copies the text up to its end or `stop`, ends the copy, and returns that end. */
static inline char *append_until(char *into, const char *text, char stop)
{
    while (*text && *text != stop)
        *into++ = *text++;
    *into = 0;
    return into;
}

static inline char *append(char *into, const char *text)
{
    return append_until(into, text, 0);
}
