#include "record/source/perf/ring.h"

#include "events/open/open.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>

bool ring_map(struct ring *ring, int fd, size_t size)
{
    size_t page_size = (size_t)getpagesize();
    /* Writable, or the kernel would overwrite what we have not read. */
    uint8_t *memory = mmap(NULL, page_size + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory != MAP_FAILED)
        *ring = (struct ring){ring->cpu, fd, (void *)memory, memory + page_size, size};
    return memory != MAP_FAILED;
}

void ring_unmap(struct ring *ring)
{
    munmap(ring->page, (size_t)getpagesize() + ring->size);
}

bool ring_open(struct ring *ring, struct cpu cpu, size_t size)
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
        .wakeup_watermark = (uint32_t)(size / 4),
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

/* Records are whole words, so a word never straddles the end. */
static uint64_t word_at(const struct ring *ring, uint64_t position)
{
    uint64_t word;
    memcpy(&word, ring->data + (position & (ring->size - 1)), sizeof word);
    return word;
}

static inline void prefetch(const struct ring *ring, uint64_t position)
{
    __builtin_prefetch(ring->data + (position & (ring->size - 1)));
    __asm__ volatile(""); /* as in map_prefetch */
}

static void copy(const struct ring *ring, uint64_t position, size_t size, struct buffer *out)
{
    size_t start = position & (ring->size - 1);
    size_t first = size < ring->size - start ? size : ring->size - start;
    buffer_add(out, ring->data + start, first);
    buffer_add(out, ring->data, size - first);
}

/* A stack copy is its size, its bytes, and the size of their valid part. After it come
 * `after_stack` bytes, and for a precise event the two words of its stack pointer. Returns the
 * length of the sample up to the end of the copy, or 0 if it has none. */
static size_t stack_copy_end(const struct ring *ring, uint64_t position, size_t size,
                             size_t stack_size)
{
    size -= MIN(size, ring->after_stack);
    for (size_t end = size; stack_size && end + 16 >= size && end > stack_size + 16; end -= 16)
        if (word_at(ring, position + end - stack_size - 16) == stack_size &&
            word_at(ring, position + end - 8) <= stack_size)
            return end;
    return 0;
}

/* How many of a copy's valid bytes unwinding can need. The registers end before the copy's size. */
static uint64_t needed_bytes(const struct ring *ring, uint64_t sample, uint64_t copy,
                             uint64_t valid)
{
    enum {
        TID_AT = 24,             /* in the word's upper half */
        SP_BEFORE_COPY = 11 * 8, /* on x86-64: sp, ip, r8 to r15, and the size */
    };
    if (!ring->roots)
        return valid;
    struct unwind_root root = stack_root_of(ring->roots, word_at(ring, sample + TID_AT) >> 32);
    uint64_t offset = root.slot - word_at(ring, copy - SP_BEFORE_COPY);
    bool has_root = root.slot && offset < (valid & ~UINT64_C(7)) && offset % 8 == 0 &&
                    word_at(ring, copy + offset) == root.return_address;
    return has_root ? offset + 8 : valid;
}

static void copy_trimmed(const struct ring *ring, uint64_t position,
                         struct perf_event_header header, size_t stack_size, bool shed,
                         struct buffer *out)
{
    size_t front = header.size - stack_size - 16;
    uint64_t valid = needed_bytes(ring, position, position + front + 8,
                                  word_at(ring, position + header.size - 8));
    /* A size of 0 is how the converter knows that a copy was shed. */
    uint64_t kept = shed ? 0 : valid ? (valid + 7) & ~UINT64_C(7) : 8;
    uint64_t end = position + header.size;
    /* The next sample is most likely alike, and its parts are in no cache. */
    for (size_t at = 0; at <= front + 64; at += 64)
        prefetch(ring, end + at);
    prefetch(ring, end + front + kept);
    prefetch(ring, end + header.size - 8);
    header.size = (uint16_t)(front + 8 + (shed ? 0 : kept + 8) + ring->after_stack);
    buffer_add(out, &header, sizeof header);
    copy(ring, position + sizeof header, front - sizeof header, out);
    buffer_add(out, &kept, 8);
    copy(ring, position + front + 8, kept, out);
    buffer_add(out, &valid, shed ? 0 : 8);
    copy(ring, end, ring->after_stack, out);
}

void batch_reserve(struct batch *batch, const struct ring *rings, size_t count)
{
    size_t size = batch->records.len;
    for (size_t i = 0; i < count; i++)
        size +=
            __atomic_load_n(&rings[i].page->data_head, __ATOMIC_RELAXED) - rings[i].page->data_tail;
    vec_reserve(&batch->records, size);
}

static void note_switch(struct ring *ring, bool out, uint64_t time)
{
    ring->switches += out;
    ring->running += out && ring->switched_in ? time - ring->switched_in : 0;
    ring->switched_in = out ? 0 : time;
}

void ring_drain(struct ring *ring, size_t stack_size, enum shedding shedding, struct batch *batch)
{
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = ring->page->data_tail;
    uint64_t plain = tail; /* records from here on are still to be copied as they are */
    uint64_t position = plain;
    while (position < head) {
        prefetch(ring, position + 1024);
        struct perf_event_header header;
        memcpy(&header, ring->data + (position & (ring->size - 1)), sizeof header);
        if (header.size < sizeof header)
            break; /* copied with the rest, for the converter to count as malformed */
        batch->has_exec |=
            header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC);
        if (header.type == PERF_RECORD_SWITCH)
            note_switch(ring, header.misc & PERF_RECORD_MISC_SWITCH_OUT,
                        word_at(ring, position + 16));
        bool is_sample = header.type == PERF_RECORD_SAMPLE;
        size_t end = is_sample ? stack_copy_end(ring, position, header.size, stack_size) : 0;
        batch->stack_copies += end != 0;
        if (end || (is_sample && shedding == SHED_SAMPLES)) {
            copy(ring, plain, position - plain, &batch->records);
            plain = position + header.size;
            if (shedding == SHED_SAMPLES)
                batch->shed++;
            else
                copy_trimmed(ring, position,
                             (struct perf_event_header){header.type, header.misc, (uint16_t)end},
                             stack_size, shedding == SHED_STACKS, &batch->records);
        }
        position += header.size;
    }
    copy(ring, plain, head - plain, &batch->records);
    __atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
    head = __atomic_load_n(&ring->page->data_head, __ATOMIC_RELAXED);
    batch->was_full |= head - tail + UINT16_MAX > ring->size;
}
