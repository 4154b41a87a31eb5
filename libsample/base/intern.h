/* Numbers distinct byte strings 0, 1, 2... in order of first sight. All zeros is empty. */
#pragma once

#include "libsample/base/map.h"
#include "libsample/base/vec.h"

struct interned {
    const char *bytes; /* 8-aligned, zero-terminated, and fixed until interner_free */
    size_t size;
};

struct interner {
    VEC(struct interned) items;
    struct map by_hash;
    string_vec blocks;
    size_t block_left;
};

/* A struct used as a key must have no padding. */
uint32_t intern(struct interner *interner, const void *bytes, size_t size);
/* NO_ID for bytes never interned. */
uint32_t intern_find(const struct interner *interner, const void *bytes, size_t size);
/* The interner's own lasting copy of a new text. */
const char *intern_printf(struct interner *interner, const char *format, ...) PRINTF_LIKE(2, 3);
void interner_free(struct interner *interner);

static inline uint32_t intern_string(struct interner *interner, const char *text)
{
    return intern(interner, text, strlen(text));
}

/* Interns the bytes, and returns whether they are new. */
static inline bool intern_new(struct interner *interner, const void *bytes, size_t size)
{
    size_t known = interner->items.len;
    return intern(interner, bytes, size) == known;
}

static inline const char *interned(const struct interner *interner, uint32_t id)
{
    return interner->items.at[id].bytes;
}

/* The interner's own lasting copy of the text. */
static inline const char *intern_keep(struct interner *interner, const char *text)
{
    return interned(interner, intern_string(interner, text));
}
