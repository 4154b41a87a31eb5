#include "libsample/base/intern.h"

#include <stdarg.h>
#include <stdio.h>

#include <sys/param.h>

enum {
    BLOCK_SIZE = 32 * 1024
};

static uint64_t hash_bytes(const char *bytes, size_t size)
{
    uint64_t hash = size;
    uint64_t word;
    for (; size >= 8; bytes += 8, size -= 8) {
        memcpy(&word, bytes, 8);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    word = 0;
    if (size)
        memcpy(&word, bytes, size);
    return map_hash(hash) ^ word;
}

/* Strings with equal hashes take consecutive keys. On a miss, *key is the first free one. */
static uint32_t search(const struct interner *interner, const void *bytes, size_t size,
                       uint64_t *key)
{
    for (*key = hash_bytes(bytes, size);; ++*key) {
        uint32_t id = map_get(&interner->by_hash, *key);
        if (id == NO_ID)
            return id;
        const struct interned *item = &interner->items.at[id];
        if (item->size == size && (!size || memcmp(item->bytes, bytes, size) == 0))
            return id;
    }
}

static const char *store(struct interner *interner, const void *bytes, size_t size)
{
    size_t room = (size + 8) & ~(size_t)7;
    if (room > interner->block_left) {
        /* Many interners stay small, so blocks start small. */
        interner->block_left = MAX(room, MIN(BLOCK_SIZE, 64 * (interner->items.len + 4)));
        vec_push(&interner->blocks, must_malloc(interner->block_left));
    }
    interner->block_left -= room;
    char *copy = *vec_last(&interner->blocks) + interner->block_left;
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

uint32_t intern(struct interner *interner, const void *bytes, size_t size)
{
    uint64_t key;
    uint32_t id = search(interner, bytes, size, &key);
    if (id == NO_ID) {
        id = (uint32_t)interner->items.len;
        vec_push(&interner->items, (struct interned){store(interner, bytes, size), size});
        map_set(&interner->by_hash, key, id);
    }
    return id;
}

uint32_t intern_find(const struct interner *interner, const void *bytes, size_t size)
{
    uint64_t key;
    return search(interner, bytes, size, &key);
}

void interner_free(struct interner *interner)
{
    vec_free(&interner->items);
    map_free(&interner->by_hash);
    string_vec_free(&interner->blocks);
    interner->block_left = 0;
}

const char *intern_printf(struct interner *interner, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *made;
    AUTO_FREE char *text = must_exist(vasprintf(&made, format, args) < 0 ? NULL : made);
    va_end(args);
    return intern_keep(interner, text);
}
