/* A column of varints, stored as the first bytes of them all, then the second bytes, and so on.
 * Low bytes are noise and high bytes are not, so each plane packs best with its own code table. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/base/cursor.h"

enum {
    PLANES = 10 /* the longest varint */
};

/* Returns how many bytes the code took. */
static inline size_t planes_add(struct buffer planes[PLANES], uint64_t code)
{
    size_t size = 0;
    for (; code >= 0x80; code >>= 7, size++)
        vec_push(&planes[size], (uint8_t)(code | 0x80));
    vec_push(&planes[size], (uint8_t)code);
    return size + 1;
}

struct planes {
    const uint8_t *next[PLANES];
};

/* Makes it safe to take `count` codes. False if the column does not hold so many. */
static inline bool planes_open(struct planes *planes, struct cursor column, uint64_t count)
{
    for (size_t i = 0; i < PLANES && count; i++) {
        const uint8_t *plane = planes->next[i] = cursor_take(&column, count);
        if (!plane)
            return false;
        uint64_t longer = 0;
        while (count--)
            longer += plane[count] >> 7;
        count = longer;
    }
    return !count;
}

static inline uint64_t planes_take(struct planes *planes)
{
    uint64_t code = 0;
    for (size_t i = 0;; i++) {
        uint8_t byte = *planes->next[i]++;
        code |= (uint64_t)(byte & 0x7f) << 7 * i;
        if (byte < 0x80)
            return code;
    }
}
