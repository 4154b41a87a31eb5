/* A column of varints, stored as the first bytes of them all, then the second bytes, and so on.
 * Low bytes are noise and high bytes are not, so each plane packs best with its own code table. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/base/cursor.h"

enum {
    PLANES = 10,    /* the longest varint */
    BATCH_MAX = 256 /* so many records stay in the first-level cache */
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

/* How many of these bytes another one follows. */
static inline uint64_t planes_count_longer(const uint8_t *plane, uint64_t count)
{
    const uint64_t ones = 0x0101010101010101;
    uint64_t longer = 0, word;
    for (; count >= sizeof word; count -= sizeof word, plane += sizeof word) {
        memcpy(&word, plane, sizeof word);
        longer += (word >> 7 & ones) * ones >> 56; /* the top byte gathers the sum of all eight */
    }
    while (count--)
        longer += plane[count] >> 7;
    return longer;
}

/* Makes it safe to take `count` codes. False if the column does not hold so many. */
static inline bool planes_open(struct planes *planes, struct cursor column, uint64_t count)
{
    for (size_t i = 0; i < PLANES && count; i++) {
        if (!(planes->next[i] = cursor_take(&column, count)))
            return false;
        count = planes_count_longer(planes->next[i], count);
    }
    return !count;
}

/* Takes so many codes if they are all zero, as those of most columns are for long stretches. */
static inline bool planes_take_zeros(struct planes *planes, size_t count)
{
    static const uint8_t zeros[BATCH_MAX];
    if (memcmp(planes->next[0], zeros, count) != 0)
        return false;
    planes->next[0] += count;
    return true;
}

/* Takes at most BATCH_MAX codes. It goes plane by plane, because a branch on the length of each
 * code would often be mispredicted. */
static inline void planes_take(struct planes *planes, uint64_t *codes, size_t count)
{
    const uint8_t *bytes = planes->next[0];
    planes->next[0] += count;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        codes[i] = bytes[i] & 0x7f;
    if (!planes_count_longer(bytes, count))
        return;
    uint32_t unfinished[BATCH_MAX] = {0};
    size_t longer = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        unfinished[longer] = (uint32_t)i;
        longer += bytes[i] >> 7;
    }
    for (size_t plane = 1; longer; plane++) {
        count = longer;
        longer = 0;
        bytes = planes->next[plane];
        planes->next[plane] += count;
        for (size_t i = 0; i < count; i++) {
            uint8_t byte = bytes[i];
            uint32_t which = unfinished[i];
            codes[which] |= (uint64_t)(byte & 0x7f) << 7 * plane;
            unfinished[longer] = which;
            longer += byte >> 7;
        }
    }
}
