/* A hash table from 64-bit keys to 32-bit values, usually row numbers. All zeros is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* "No such row", wherever rows are numbered. It cannot be stored as a value. */
#define NO_ID UINT32_MAX

struct map_slot {
    uint64_t key;
    uint32_t stored; /* the value plus one; 0 in a free slot */
} __attribute__((packed, aligned(4)));

struct map {
    struct map_slot *slots;
    size_t len, cap;
};

static inline uint64_t map_pair(uint32_t high, uint32_t low)
{
    return high * (UINT64_C(1) << 32) + low;
}

static inline uint64_t map_hash(uint64_t key)
{
    key = (key ^ key >> 32) * 0x9e3779b97f4a7c15U;
    key = (key ^ key >> 29) * 0xbf58476d1ce4e5b9U;
    return key ^ key >> 32;
}

/* The slot that holds the key, or the free one where it would go. The map must have slots. */
static inline struct map_slot *map_find(const struct map *map, uint64_t key)
{
    size_t mask = map->cap - 1;
    size_t i = map_hash(key) & mask;
    while (map->slots[i].stored && map->slots[i].key != key)
        i = (i + 1) & mask;
    return &map->slots[i];
}

/* The key's value, or NO_ID. */
static inline uint32_t map_get(const struct map *map, uint64_t key)
{
    return map->cap ? map_find(map, key)->stored - 1 : NO_ID;
}

static inline void map_prefetch(const struct map *map, uint64_t key)
{
    if (map->cap)
        __builtin_prefetch(&map->slots[map_hash(key) & (map->cap - 1)]);
    /* Otherwise gcc takes the function to have no effect, and drops the calls. */
    __asm__ volatile("");
}

void map_set(struct map *map, uint64_t key, uint32_t value);
void map_remove(struct map *map, uint64_t key);
/* Empties it, and keeps its room. */
void map_clear(struct map *map);
void map_free(struct map *map);

/* The key's value; a new key gets `fresh`. */
static inline uint32_t map_intern(struct map *map, uint64_t key, uint32_t fresh)
{
    uint32_t value = map_get(map, key);
    if (value != NO_ID)
        return value;
    map_set(map, key, fresh);
    return fresh;
}
