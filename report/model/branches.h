/* A map from (owner, key) to row numbers, for when most owners have one key: the children in a
 * trie, or the contexts of a stack. An owner's first key costs an array slot and no hashing. Owners
 * are numbered densely. All zeros is empty. */
#pragma once

#include "libsample/base/map.h"
#include "libsample/base/vec.h"

struct branch {
    uint32_t key;
    uint32_t stored; /* the value plus one; 0 if the owner has none */
};

struct branches {
    VEC(struct branch) first;
    struct map others;
};

/* The value of that pair; a new one gets `fresh`. */
static inline uint32_t branches_intern(struct branches *branches, uint32_t owner, uint32_t key,
                                       uint32_t fresh)
{
    vec_extend(&branches->first, (size_t)owner + 1);
    struct branch *first = &branches->first.at[owner];
    if (!first->stored)
        *first = (struct branch){key, fresh + 1};
    return first->key == key ? first->stored - 1
                             : map_intern(&branches->others, map_pair(owner, key), fresh);
}

static inline void branches_free(struct branches *branches)
{
    vec_free(&branches->first);
    map_free(&branches->others);
}
