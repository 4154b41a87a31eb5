#include "record/ring.h"

#include "events/open.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <time.h>

enum ring_result ring_open(struct ring *ring, struct cpu cpu, size_t size)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .watermark = 1,
        .wakeup_watermark = (uint32_t)(size / 4),
    };
    int fd = event_open(&attr, 0, cpu, -1, 0);
    if (fd < 0)
        return RING_NOT_OPENED;
    size_t page_size = (size_t)getpagesize();
    /* Writable, or the kernel would overwrite what we have not read. */
    uint8_t *memory = mmap(NULL, page_size + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        close(fd);
        return RING_NOT_MAPPED;
    }
    *ring = (struct ring){cpu, fd, (void *)memory, memory + page_size, size};
    return RING_MAPPED;
}

void ring_close(struct ring *ring)
{
    munmap(ring->page, (size_t)getpagesize() + ring->size);
    close(ring->fd);
}

/* Records are whole words, so a word never straddles the end. */
static uint64_t word_at(const struct ring *ring, uint64_t position)
{
    uint64_t word;
    memcpy(&word, ring->data + (position & (ring->size - 1)), sizeof word);
    return word;
}

static void copy(const struct ring *ring, uint64_t position, size_t size, struct buffer *out)
{
    size_t start = position & (ring->size - 1);
    size_t first = size < ring->size - start ? size : ring->size - start;
    buffer_add(out, ring->data + start, first);
    buffer_add(out, ring->data, size - first);
}

/* A sample ends in the copy's size, the copy, and the size of its valid part. */
static bool has_stack_copy(const struct ring *ring, uint64_t position, size_t size,
                           size_t stack_size)
{
    return stack_size && size > stack_size + 16 &&
           word_at(ring, position + size - stack_size - 16) == stack_size &&
           word_at(ring, position + size - 8) <= stack_size;
}

static void copy_trimmed(const struct ring *ring, uint64_t position,
                         struct perf_event_header header, size_t stack_size, bool shed,
                         struct buffer *out)
{
    size_t front = header.size - stack_size - 16;
    uint64_t valid = word_at(ring, position + header.size - 8);
    /* A size of 0 is how the converter knows that a copy was shed. */
    uint64_t kept = shed ? 0 : valid ? (valid + 7) & ~UINT64_C(7) : 8;
    header.size = (uint16_t)(front + 8 + (shed ? 0 : kept + 8));
    buffer_add(out, &header, sizeof header);
    copy(ring, position + sizeof header, front - sizeof header, out);
    buffer_add(out, &kept, 8);
    copy(ring, position + front + 8, kept, out);
    buffer_add(out, &valid, shed ? 0 : 8);
}

void haul_reserve(struct haul *haul, const struct ring *rings, size_t count)
{
    size_t size = haul->records.len;
    for (size_t i = 0; i < count; i++)
        size +=
            __atomic_load_n(&rings[i].page->data_head, __ATOMIC_RELAXED) - rings[i].page->data_tail;
    vec_reserve(&haul->records, size);
}

void ring_drain(const struct ring *ring, size_t stack_size, enum shedding shedding,
                struct haul *haul)
{
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = ring->page->data_tail;
    uint64_t plain = tail; /* records from here on are still to be copied as they are */
    uint64_t position = plain;
    while (position < head) {
        __builtin_prefetch(ring->data + ((position + 1024) & (ring->size - 1)));
        struct perf_event_header header;
        memcpy(&header, ring->data + (position & (ring->size - 1)), sizeof header);
        if (header.size < sizeof header)
            break; /* copied with the rest, for the converter to count as malformed */
        haul->has_exec |=
            header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC);
        if (header.type == PERF_RECORD_SAMPLE &&
            (shedding == SHED_SAMPLES || has_stack_copy(ring, position, header.size, stack_size))) {
            copy(ring, plain, position - plain, &haul->records);
            plain = position + header.size;
            if (shedding == SHED_SAMPLES)
                haul->shed++;
            else
                copy_trimmed(ring, position, header, stack_size, shedding == SHED_STACKS,
                             &haul->records);
        }
        position += header.size;
    }
    copy(ring, plain, head - plain, &haul->records);
    __atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
    head = __atomic_load_n(&ring->page->data_head, __ATOMIC_RELAXED);
    haul->was_full |= head - tail + UINT16_MAX > ring->size;
}
