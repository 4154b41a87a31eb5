/* One CPU's ring buffer, from the reading side. */
#pragma once

#include "libsample/base/cpulist.h"
#include "record/source/queue.h"

struct perf_event_mmap_page;

struct ring {
    struct cpu cpu;
    int fd;
    struct perf_event_mmap_page *page;
    const uint8_t *data;
    size_t size;        /* of the data: a power of two */
    size_t after_stack; /* bytes of each sample that follow its stack copy, and are needed */
    const struct stack_roots *roots; /* or NULL; the samples must start with id, ip, pid and tid */
    uint64_t switches, running;      /* of the target off this CPU, and its ns on it, as drained */
    uint64_t switched_in;            /* when it last came on, or 0 */
};

/* What to leave behind when the converter cannot keep up. Never forks, execs or mappings. */
enum shedding {
    SHED_NOTHING,
    SHED_STACKS,
    SHED_SAMPLES
};

/* Makes a ring for the CPU. It is owned by a dummy event on oprec itself, and the real events write
 * into it, so that it stays usable after a profiled task has exited. On failure errno is ENOMEM if
 * a smaller ring might do. */
MUST_CHECK bool ring_open(struct ring *ring, struct cpu cpu, size_t size);
void ring_close(struct ring *ring);
/* Maps the ring of an event that stays the caller's. `size` is a power of two of pages. */
MUST_CHECK bool ring_map(struct ring *ring, int fd, size_t size);
void ring_unmap(struct ring *ring);

/* Makes room for what these rings hold now, so that the batch is not copied as it grows. */
void batch_reserve(struct batch *batch, const struct ring *rings, size_t count);
/* Moves all that is in the ring to the batch. Stack copies of `stack_size` bytes, if that is not 0,
 * are cut to their valid part, and at their thread's root. */
void ring_drain(struct ring *ring, size_t stack_size, enum shedding shedding, struct batch *batch);
