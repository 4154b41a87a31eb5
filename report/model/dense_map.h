/* A map from (owner, key) to row numbers, for when most owners have one key: the children in a
 * trie, or the contexts of a stack. An owner's first key costs an array slot and no hashing. Owners
 * are numbered densely. All zeros is empty. */
#pragma once

#include "libsample/base/map.h"
#include "libsample/base/vec.h"

struct dense_slot {
    uint32_t key;
    uint32_t stored; /* the value plus one; 0 if the owner has none */
};

struct dense_map {
    VEC(struct dense_slot) first;
    struct map others;
};

/* The value of that pair; a new one gets `fresh`. */
static inline uint32_t dense_map_intern(struct dense_map *map, uint32_t owner, uint32_t key,
                                        uint32_t fresh)
{
    vec_extend(&map->first, (size_t)owner + 1);
    struct dense_slot *first = &map->first.at[owner];
    if (!first->stored)
        *first = (struct dense_slot){key, fresh + 1};
    return first->key == key ? first->stored - 1
                             : map_intern(&map->others, map_pair(owner, key), fresh);
}

/* The value of that pair, or NO_ID. */
static inline uint32_t dense_map_get(const struct dense_map *map, uint32_t owner, uint32_t key)
{
    if (owner >= map->first.len)
        return NO_ID;
    const struct dense_slot *first = &map->first.at[owner];
    return first->key == key ? first->stored - 1 : map_get(&map->others, map_pair(owner, key));
}

static inline void dense_map_free(struct dense_map *map)
{
    vec_free(&map->first);
    map_free(&map->others);
}
