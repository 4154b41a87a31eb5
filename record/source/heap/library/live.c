/* The samples that have yet to be freed. A block has one bucket in each of several tables, and goes
 * into the first that has room, so that a small process touches few pages. */
#include "record/source/heap/library/private.h"

enum {
    BUCKET_SIZE = 8,
    TABLES = 4,
    ADDRESS_BITS = 45, /* of 48, as blocks are aligned to 8 bytes */
    MAGNITUDE_BITS = 6,
};

static const unsigned table_bits[TABLES] = {8, 11, 14, 16};

WIPED_ON_FORK _Atomic uint8_t heap_filter[1 << FILTER_BITS];
static WIPED_ON_FORK _Alignas(
    64) _Atomic uint64_t buckets[(1 << 8) + (1 << 11) + (1 << 14) + (1 << 16)][BUCKET_SIZE];
static WIPED_ON_FORK _Atomic uint64_t total;

static uint64_t address_part(const void *block)
{
    return (uintptr_t)block >> 3;
}

static uint64_t pack(struct live_sample sample)
{
    return ((uint64_t)sample.site << MAGNITUDE_BITS | sample.magnitude) << ADDRESS_BITS |
           address_part(sample.block);
}

static struct live_sample unpack(uint64_t entry)
{
    return (struct live_sample){.block = (const void *)(entry % (UINT64_C(1) << ADDRESS_BITS) << 3),
                                .magnitude =
                                    (unsigned)(entry >> ADDRESS_BITS) % (1 << MAGNITUDE_BITS),
                                .site = (unsigned)(entry >> (ADDRESS_BITS + MAGNITUDE_BITS))};
}

/* Puts `entry` in place of the first one for the block's address part, or else for 0, and returns
 * the old one in `found`. Blocks with one place in the filter share buckets, so it cannot overflow.
 */
static bool exchange(const void *block, uint64_t wanted, uint64_t entry, uint64_t *found)
{
    uint32_t hash = heap_filter_index(block) * 0x9e3779b1U;
    for (size_t table = 0, first = 0; table < TABLES; first += (size_t)1 << table_bits[table++]) {
        _Atomic uint64_t *bucket = buckets[first + (hash >> (32 - table_bits[table]))];
        for (size_t i = 0; i < BUCKET_SIZE; i++) {
            *found = atomic_load_explicit(&bucket[i], memory_order_relaxed);
            if (*found % (UINT64_C(1) << ADDRESS_BITS) == wanted &&
                atomic_compare_exchange_strong(&bucket[i], found, entry))
                return true;
        }
    }
    return false;
}

bool live_add(struct live_sample sample)
{
    uint64_t found;
    if (address_part(sample.block) >> ADDRESS_BITS ||
        !exchange(sample.block, 0, pack(sample), &found))
        return false;
    heap_filter[heap_filter_index(sample.block)]++;
    total += UINT64_C(1) << sample.magnitude;
    return true;
}

bool live_remove(const void *block, struct live_sample *sample)
{
    uint64_t found;
    if (!address_part(block) || !exchange(block, address_part(block), 0, &found))
        return false;
    *sample = unpack(found);
    heap_filter[heap_filter_index(block)]--;
    total -= UINT64_C(1) << sample->magnitude;
    return true;
}

uint64_t live_bytes(void)
{
    return atomic_load_explicit(&total, memory_order_relaxed);
}
