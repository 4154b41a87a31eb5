/* One of the kernel's ring buffers, from the reading side. Positions in it only grow. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/base/cpulist.h"

#include <linux/perf_event.h>

struct ring {
    struct cpu cpu;
    int fd;
    struct perf_event_mmap_page *page;
    const uint8_t *data;
    size_t size; /* of the data: a power of two */
};

/* Makes a ring for the CPU, whose descriptor becomes readable after each `wake_after` bytes. A
 * dummy event on oprec itself owns it, and the real events write into it, so that it stays usable
 * after a profiled task has exited. On failure errno is ENOMEM if a smaller ring might do. */
MUST_CHECK bool ring_open(struct ring *ring, struct cpu cpu, size_t size, size_t wake_after);
void ring_close(struct ring *ring);
/* Maps the ring of an event that stays the caller's. `size` is a power of two of pages. */
MUST_CHECK bool ring_map(struct ring *ring, int fd, size_t size);
void ring_unmap(struct ring *ring);

void ring_copy(const struct ring *ring, uint64_t position, size_t size, struct buffer *out);
/* Moves all that is in the ring to the end of the buffer. */
void ring_take_all(const struct ring *ring, struct buffer *out);

/* Where the records end that the kernel has finished. */
static inline uint64_t ring_head(const struct ring *ring)
{
    return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

/* Lets the kernel overwrite what lies before the position. */
static inline void ring_release(const struct ring *ring, uint64_t position)
{
    __atomic_store_n(&ring->page->data_tail, position, __ATOMIC_RELEASE);
}

static inline const uint8_t *ring_at(const struct ring *ring, uint64_t position)
{
    return ring->data + (position & (ring->size - 1));
}

/* How many bytes follow the position before the ring wraps. */
static inline size_t ring_unbroken(const struct ring *ring, uint64_t position)
{
    return ring->size - (position & (ring->size - 1));
}

/* Records are whole words, so a word never straddles the end. */
static inline uint64_t ring_word(const struct ring *ring, uint64_t position)
{
    uint64_t word;
    memcpy(&word, ring_at(ring, position), sizeof word);
    return word;
}

/* The size is at least the header's own, so that a walk from record to record always ends. */
static inline struct perf_event_header ring_header(const struct ring *ring, uint64_t position)
{
    struct perf_event_header header;
    memcpy(&header, ring_at(ring, position), sizeof header);
    header.size = header.size < sizeof header ? sizeof header : header.size;
    return header;
}
