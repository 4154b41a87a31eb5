/* Large anonymous mappings, all of which are sampled. Those of an allocator whose blocks are seen
 * are left out, and so are stacks and reservations of addresses. A mapping at a fixed address opens
 * up part of a reservation, as the JVM does with hundreds of MB that it may never touch. */
#include "record/source/heap/library/shapes.h"
#include "record/source/heap/writer.h"

#include <sys/mman.h>
#include <sys/param.h>

enum {
    SMALLEST_MAPPING = 64 << 10,
    KNOWN_MAX = 4096,
};

/* They spare oprec the unmappings of other memory. A range stays until one call unmaps the whole of
 * it, or what is left at its ends. */
struct known_range {
    _Atomic uint64_t start, end; /* `end` is 0 in a free one */
};

static WIPED_ON_FORK struct known_range known[KNOWN_MAX];
static WIPED_ON_FORK _Atomic size_t known_used; /* more than KNOWN_MAX if some had no room */

DECLARE_HOOK(void *, mmap, (void *at, size_t size, int rights, int flags, int fd, off_t offset));
DECLARE_HOOK(void *, mremap, (void *old, size_t old_size, size_t size, int flags, void *at));
DECLARE_HOOK(int, munmap, (void *at, size_t size));
EXPORTED __typeof__(hook_mmap) hook_mmap64 __asm__("mmap64") __attribute__((alias("mmap")));

static uint64_t whole_pages(size_t size)
{
    return (size + page_size - 1) & -page_size;
}

static void remember(uint64_t start, uint64_t end)
{
    size_t i = 0;
    for (uint64_t none = 0; i < KNOWN_MAX; i++, none = 0)
        if (!known[i].end && atomic_compare_exchange_strong(&known[i].end, &none, 1)) {
            known[i].start = start;
            known[i].end = end;
            break;
        }
    for (size_t used = known_used; used <= i;)
        atomic_compare_exchange_strong(&known_used, &used, i + 1);
}

static bool overlaps(size_t i, uint64_t start, uint64_t end)
{
    return start < known[i].end && known[i].start < end;
}

static bool is_known(const void *at, size_t size)
{
    for (size_t i = MIN(known_used, KNOWN_MAX); i--;)
        if (overlaps(i, (uintptr_t)at, (uintptr_t)at + size))
            return true;
    return false;
}

/* The addresses are still the caller's, so no other thread's new mapping can be among them. Returns
 * the time for send_unmapping, or 0 if there is nothing to tell. */
static uint64_t forget(const void *at, size_t size)
{
    uint64_t start = (uintptr_t)at, end = start + whole_pages(size);
    bool is_told = known_used > KNOWN_MAX;
    for (size_t i = MIN(known_used, KNOWN_MAX); start % page_size == 0 && i--;) {
        if (!overlaps(i, start, end))
            continue;
        is_told = true;
        if (end >= known[i].end)
            known[i].end = start <= known[i].start ? 0 : start;
        else if (start <= known[i].start)
            known[i].start = end;
    }
    return is_told && heap_shared ? time_now() : 0;
}

static void send_unmapping(const void *at, size_t size, uint64_t time)
{
    if (time && is_following())
        heap_write(heap_shared, &(struct heap_message){.type = HEAP_UNMAP,
                                                       .time = time,
                                                       .pid = own_pid(),
                                                       .address = (uintptr_t)at,
                                                       .size = whole_pages(size)});
}

static void send_mapping(const void *at, size_t size, const struct heap_caller *caller)
{
    if (!is_sampling())
        return;
    uint64_t outside = heap_enter();
    struct heap_message message = heap_message(HEAP_MAPPING);
    message.address = (uintptr_t)at;
    message.weight = message.size = whole_pages(size);
    if (sample_send(&message, caller))
        remember(message.address, message.address + message.size);
    heap_leave(outside);
}

void *hook_mmap(void *at, size_t size, int rights, int flags, int fd, off_t offset)
{
    void *result = (void *)CALL_KERNEL(mmap, (at, size, rights, flags, fd, offset), SYS_mmap,
                                       (long)at, size, rights, flags, fd, offset);
    if (result == MAP_FAILED)
        return result;
    if (flags & MAP_FIXED)
        send_unmapping(result, size, forget(result, size));
    if (size >= SMALLEST_MAPPING && rights & PROT_WRITE && flags & MAP_ANONYMOUS &&
        !(flags & (MAP_STACK | MAP_GROWSDOWN | MAP_NORESERVE | MAP_FIXED)) && !heap_is_inside() &&
        !range_has(allocator_code, __builtin_return_address(0)))
        send_mapping(result, size, HEAP_CALLER);
    return result;
}

int hook_munmap(void *at, size_t size)
{
    if (python_must_keep())
        return 0;
    uint64_t time = size ? forget(at, size) : 0;
    int result = (int)CALL_KERNEL(munmap, (at, size), SYS_munmap, (long)at, size);
    if (result == 0)
        send_unmapping(at, size, time);
    else if (time)
        remember((uintptr_t)at, (uintptr_t)at + size);
    return result;
}

/* It is variadic, which makes no difference to its last argument on our machines. */
void *hook_mremap(void *old, size_t old_size, size_t size, int flags, void *at)
{
    bool is_sampled = is_known(old, old_size);
    uint64_t time = old_size ? forget(old, old_size) : 0;
    void *result = (void *)CALL_KERNEL(mremap, (old, old_size, size, flags, at), SYS_mremap,
                                       (long)old, old_size, size, flags, (long)at);
    if (result == MAP_FAILED) {
        if (is_sampled)
            remember((uintptr_t)old, (uintptr_t)old + old_size);
        return result;
    }
    send_unmapping(old, old_size, time);
    if (flags & MREMAP_FIXED)
        send_unmapping(result, size, forget(result, size));
    if (is_sampled)
        send_mapping(result, size, HEAP_CALLER);
    return result;
}
