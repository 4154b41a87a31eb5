/* Finds the stacks of a table by their caller and frame. All zeros is for an empty table. */
#pragma once

#include "report/model/dense_map.h"
#include "report/model/profile.h"

struct trie {
    struct dense_map roots, callees; /* (frame, variant) and (parent, frame) -> stack */
};

/* The stack is added to the table if it is new. Roots that differ in `variant` are kept apart. */
static inline uint32_t trie_variant(struct trie *trie, stack_vec *stacks, uint32_t parent,
                                    uint32_t frame, uint32_t variant)
{
    uint32_t fresh = (uint32_t)stacks->len;
    uint32_t id = parent == NO_ID ? dense_map_intern(&trie->roots, frame, variant, fresh)
                                  : dense_map_intern(&trie->callees, parent, frame, fresh);
    if (id == fresh)
        vec_push(stacks, (struct record_stack){parent, frame});
    return id;
}

static inline uint32_t trie_stack(struct trie *trie, stack_vec *stacks, uint32_t parent,
                                  uint32_t frame)
{
    return trie_variant(trie, stacks, parent, frame, 0);
}

static inline void trie_free(struct trie *trie)
{
    dense_map_free(&trie->roots);
    dense_map_free(&trie->callees);
}
