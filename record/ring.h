/* One CPU's ring buffer, from the reading side. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/base/cpulist.h"

struct perf_event_mmap_page;

struct ring {
    struct cpu cpu;
    int fd;
    struct perf_event_mmap_page *page;
    const uint8_t *data;
    size_t size; /* of the data: a power of two */
};

/* What to leave behind when the converter cannot keep up. Never forks, execs or mappings. */
enum shedding {
    SHED_NOTHING,
    SHED_STACKS,
    SHED_SAMPLES
};

struct haul {
    struct buffer records;
    uint64_t shed; /* samples */
    bool has_exec;
    bool was_full; /* a ring may have had no room for a record */
};

enum ring_result {
    RING_MAPPED,
    RING_NOT_OPENED,
    RING_NOT_MAPPED
};

/* Makes a ring of its own for the CPU. Its owner is an idle event on ourselves, and so outlives
 * every task that writes to it. On failure errno is EPERM or ENOMEM if a smaller ring might do. */
enum ring_result ring_open(struct ring *ring, struct cpu cpu, size_t size);
void ring_close(struct ring *ring);

/* Makes room for what these rings hold now, so that the haul is not copied as it grows. */
void haul_reserve(struct haul *haul, const struct ring *rings, size_t count);
/* Moves all that is in the ring to the haul. Stack copies of `stack_size` bytes, if that is not 0,
 * are cut to their valid part. */
void ring_drain(const struct ring *ring, size_t stack_size, enum shedding shedding,
                struct haul *haul);
