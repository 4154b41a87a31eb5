/* A ring in plain memory, written as the kernel writes one. */
#pragma once

#include "record/source/perf/ring.h"

static inline struct ring fake_ring_new(size_t size)
{
    return (struct ring){ANY_CPU, -1, must_calloc(1, sizeof(struct perf_event_mmap_page)),
                         must_calloc(1, size), size};
}

static inline void fake_ring_write(struct ring *ring, const void *bytes, size_t size)
{
    size_t start = ring->page->data_head % ring->size;
    size_t first = size < ring->size - start ? size : ring->size - start;
    memcpy((uint8_t *)ring->data + start, bytes, first);
    memcpy((uint8_t *)ring->data, (const uint8_t *)bytes + first, size - first);
    ring->page->data_head += size;
}

static inline void fake_ring_free(struct ring *ring)
{
    free(ring->page);
    free((void *)ring->data);
}
