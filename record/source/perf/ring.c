#include "record/source/perf/ring.h"

#include "events/open/open.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>

bool ring_map(struct ring *ring, int fd, size_t size)
{
    size_t page_size = (size_t)getpagesize();
    /* Writable, or the kernel would overwrite what we have not read. */
    uint8_t *memory = mmap(NULL, page_size + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory != MAP_FAILED)
        *ring = (struct ring){.cpu = ring->cpu,
                              .fd = fd,
                              .page = (void *)memory,
                              .data = memory + page_size,
                              .size = size};
    return memory != MAP_FAILED;
}

void ring_unmap(struct ring *ring)
{
    munmap(ring->page, (size_t)getpagesize() + ring->size);
}

bool ring_open(struct ring *ring, struct cpu cpu, size_t size, size_t wake_after)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .watermark = 1,
        .wakeup_watermark = (uint32_t)wake_after,
    };
    int fd = event_open(&attr, 0, cpu, -1, 0);
    ring->cpu = cpu;
    if (fd < 0 || ring_map(ring, fd, size))
        return fd >= 0;
    close(fd);
    errno = errno == EPERM ? ENOMEM : errno; /* EPERM means the locked-memory limit */
    return false;
}

void ring_close(struct ring *ring)
{
    ring_unmap(ring);
    close(ring->fd);
}

void ring_copy(const struct ring *ring, uint64_t position, size_t size, struct buffer *out)
{
    size_t first = MIN(size, ring_unbroken(ring, position));
    buffer_add(out, ring_at(ring, position), first);
    buffer_add(out, ring->data, size - first);
}

void ring_take_all(const struct ring *ring, struct buffer *out)
{
    uint64_t head = ring_head(ring), tail = ring->page->data_tail;
    ring_copy(ring, tail, head - tail, out);
    ring_release(ring, head);
}
