/* Sends samples with their stacks, and the frees of those. */
#include "record/source/heap/library/private.h"
#include "record/source/heap/writer.h"

#include <pthread.h>
#include <sys/param.h>
#include <sys/uio.h>

enum {
    HEAD = 2 * sizeof(uint64_t),
    FIRST_STACK_ROOM = 100 << 20, /* the kernel maps nothing else this near to the first stack */
    DESCRIPTOR_WORDS = 220,       /* glibc's struct pthread has at least this many */
    ABOVE_DESCRIPTOR = 1 << 20,
    FOREIGN_COPY = (32 << 10) - HEAD,
    SMALLEST_PAGE = 4096,
};

extern void *first_stack_top __asm__("__libc_stack_end");

struct heap_message heap_message(enum heap_message_type type)
{
    return (struct heap_message){
        .type = (uint8_t)type, .time = time_now(), .pid = own_pid(), .tid = own_tid()};
}

/* pthread_getattr_np locks, allocates and makes system calls. But a thread's descriptor lies at the
 * top of its stack, and holds that stack's address and size side by side. */
static struct address_range find_stack(void)
{
    if (is_first_thread())
        return (struct address_range){(uintptr_t)first_stack_top - FIRST_STACK_ROOM,
                                      FIRST_STACK_ROOM};
    const uint64_t self = pthread_self(), *words = (const uint64_t *)self;
    uint64_t top = MIN(self, (uintptr_t)&heap_allowance);
    for (size_t i = 0; i + 1 < DESCRIPTOR_WORDS; i++)
        if (words[i] && words[i] < top && words[i + 1] - (self - words[i]) < ABOVE_DESCRIPTOR)
            return (struct address_range){words[i], top - words[i]};
    return (struct address_range){.start = 1};
}

static void copy_words(void *to, uint64_t from, size_t size)
{
#ifdef __x86_64__
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
#else
    for (size_t i = 0; i < size / 8; i++)
        ((uint64_t *)to)[i] = ((const volatile uint64_t *)from)[i];
#endif
}

/* The end of a coroutine's stack is not known, so only the kernel can read on from the page. */
static size_t copy_foreign(void *to, uint64_t sp)
{
    struct iovec local = {to, FOREIGN_COPY}, remote = {(void *)sp, FOREIGN_COPY};
    long size = heap_shared->is_sandboxed
                    ? 0
                    : RAW_CALL(process_vm_readv, own_pid(), (long)&local, 1, (long)&remote, 1);
    if (size > 0)
        return (size_t)size;
    copy_words(to, sp, -sp % SMALLEST_PAGE);
    return -sp % SMALLEST_PAGE;
}

static void add_stack(struct heap_message *message, const struct heap_caller *caller)
{
    static THREAD_LOCAL struct address_range stack;
    if (!stack.start)
        stack = find_stack();
    bool is_own = range_has(stack, (void *)caller->sp);
    size_t whole = is_own ? stack.start + stack.size - caller->sp : FOREIGN_COPY;
    size_t size = MIN(whole, HEAP_LONGEST - HEAD);
    uint64_t *bytes = heap_take_chunks(heap_shared, message, HEAD + size);
    if (!bytes)
        return;
    bytes[0] = caller->fp;
    bytes[1] = caller->sp;
    if (is_own)
        copy_words(bytes + 2, caller->sp, size);
    else
        heap_trim_chunks(heap_shared, message, HEAD + copy_foreign(bytes + 2, caller->sp));
}

bool sample_send(struct heap_message *message, const struct heap_caller *caller)
{
    python_before_sample(message, caller);
    message->pc = caller->pc;
    add_stack(message, caller);
    return heap_write(heap_shared, message);
}

static void send_free(struct live_sample sample, uint64_t time)
{
    pace_note_free(sample);
    if (is_following())
        heap_write(heap_shared, &(struct heap_message){.type = HEAP_FREE,
                                                       .time = time,
                                                       .pid = own_pid(),
                                                       .address = (uintptr_t)sample.block});
}

void heap_release(const void *block)
{
    struct live_sample sample;
    if (live_remove(block, &sample) && heap_shared)
        send_free(sample, time_now());
}

/* The free is stamped before the call, after which another thread may get the address. */
struct heap_resize heap_begin_resize(const void *block)
{
    struct heap_resize resize = {0};
    if (heap_may_be_sampled(block) && live_remove(block, &resize.sample) && heap_shared)
        resize.time = time_now();
    return resize;
}

void heap_end_resize(struct heap_resize resize, bool is_released)
{
    if (resize.time && (is_released || !live_add(resize.sample)))
        send_free(resize.sample, resize.time);
}
