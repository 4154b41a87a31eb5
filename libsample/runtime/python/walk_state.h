/* The state of the walk in walk.h, and its reads. BPF has no loops but those with a fixed bound,
 * which is why the walk is a series of steps with all its state in one struct. */
#pragma once

#include "libsample/runtime/python/messages.h"

#define PYTHON_INLINE static inline __attribute__((always_inline, unused))

enum {
    PYTHON_CHAINS_MAX = 8,    /* states of one thread that have frames */
    PYTHON_DIGEST_WORDS = 32, /* of a string that has no hash yet */
};

struct python_walk {
    struct python_interpreter of;
    uint64_t pthread, tid;               /* of the thread; the first is 0 if it is not known */
    uint64_t interpreter, thread, frame; /* what the next step reads: the last that is not 0 */

    uint64_t searched;   /* how many threads' states have been looked at */
    uint64_t own, owned; /* the last of them that is this thread's, and how many are */
    uint64_t is_resting, hinted;
    uint64_t chains[PYTHON_CHAINS_MAX], chains_found, chains_begun; /* those that have frames */

    uint64_t passed;              /* an earlier frame, to notice a cycle by */
    uint64_t cframe, outer_frame; /* before 3.12: the frame's call of the loop, and its caller */
    uint64_t state, chain_start;  /* the chain's state, and its first frame in the stack */
    uint64_t frame_words[PYTHON_OBJECT_WORDS], code_words[PYTHON_OBJECT_WORDS];
    uint64_t text_words[PYTHON_DIGEST_WORDS + 1];
    struct walk_stack stack;
    struct python_code code;
};

static bool python_read(struct python_walk *walk, void *into, uint64_t address, uint64_t size);
/* False if there is no room for the message. */
static bool python_send(struct python_walk *walk, const struct walk_header *message, uint64_t size);
/* One of WALK_SEEN_SLOTS words, each the id of code that has been sent; or NULL. */
static uint64_t *python_seen(struct python_walk *walk, uint32_t slot);
/* One of WALK_HINT_SLOTS hints, or NULL. */
static struct walk_hint *python_hint(struct python_walk *walk, uint32_t slot);

/* The BPF verifier must see the comparison made on the very register that is then used. */
PYTHON_INLINE uint64_t python_at_most(uint64_t value, uint64_t most)
{
    __asm__ volatile("" : "+r"(value));
    if (value > most)
        value = most;
    __asm__ volatile("" : "+r"(value));
    return value;
}

/* The word at an address, or 0. */
PYTHON_INLINE uint64_t python_follow(struct python_walk *walk, uint64_t address)
{
    uint64_t word;
    return python_read(walk, &word, address, sizeof word) ? word : 0;
}

/* A field of an object that has been read. Of a narrow one, only the low bits count. */
PYTHON_INLINE uint64_t python_field(const uint64_t *words, uint64_t offset)
{
    return words[python_at_most(offset / 8, PYTHON_OBJECT_WORDS - 1)] >> offset % 8 * 8;
}

/* Reads an object as far as the word that holds the offset `last`. */
PYTHON_INLINE bool python_read_object(struct python_walk *walk, uint64_t *words, uint64_t address,
                                      uint64_t last)
{
    uint64_t size = python_at_most((last | 7) + 1, PYTHON_OBJECT_WORDS * sizeof *words);
    return address % 8 == 0 && python_read(walk, words, address, size);
}
