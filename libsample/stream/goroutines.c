/* A goroutine takes its spans from thread to thread, and a thread runs many goroutines in turn. On
 * x86-64, Go keeps the address of the running one in R14, which probes and samples both show. A
 * goroutine is taken to stay on its thread until the one or the other is seen elsewhere. */
#include "libsample/stream/state.h"

/* The bits of perf's mask of registers. */
enum {
    REGISTER_SP = 7,
    REGISTER_IP = 8,
    REGISTER_R14 = 22
};

#define HEAP_REACH (UINT64_C(1) << 36)
#define DATA_REACH (UINT64_C(1) << 28)

static uint64_t key_of(const struct thread *thread, uint64_t address)
{
    return address ^ map_hash((uintptr_t)thread->process);
}

uint64_t goroutine_waited(const struct stream *stream, const struct goroutine *goroutine)
{
    const struct thread *thread = goroutine->thread;
    return goroutine->waited + (thread->goroutine == goroutine
                                    ? thread->waited - goroutine->thread_waited
                                    : stream->now - goroutine->moved_at);
}

static void leave_thread(const struct stream *stream, struct goroutine *goroutine)
{
    goroutine->waited = goroutine_waited(stream, goroutine);
    goroutine->moved_at = stream->now;
    if (goroutine->thread->goroutine == goroutine)
        goroutine->thread->goroutine = NULL;
}

/* The goroutine may be NULL, for one that has no spans. */
static void run_on(const struct stream *stream, struct thread *thread, struct goroutine *goroutine)
{
    if (thread->goroutine == goroutine)
        return;
    if (thread->goroutine)
        leave_thread(stream, thread->goroutine);
    if (!goroutine)
        return;
    leave_thread(stream, goroutine);
    goroutine->thread = thread;
    goroutine->thread_waited = thread->waited;
    thread->goroutine = goroutine;
}

struct goroutine *goroutines_enter(struct stream *stream, struct thread *thread,
                                   const struct probed_call *call)
{
    uint64_t key = key_of(thread, call->goroutine);
    uint32_t row = map_intern(&stream->goroutine_by_key, key, (uint32_t)stream->goroutines.len);
    if (row == stream->goroutines.len) {
        struct goroutine *added = must_malloc(sizeof *added);
        *added = (struct goroutine){
            .key = key, .address = call->goroutine, .thread = thread, .moved_at = stream->now};
        vec_push(&stream->goroutines, added);
    }
    struct goroutine *goroutine = stream->goroutines.at[row];
    goroutine->stack_low = call->stack_low;
    goroutine->stack_high = call->stack_high;
    run_on(stream, thread, goroutine);
    return goroutine;
}

void goroutines_remove(struct stream *stream, struct goroutine *goroutine)
{
    leave_thread(stream, goroutine);
    uint32_t row = map_get(&stream->goroutine_by_key, goroutine->key);
    stream->goroutines.at[row] = stream->goroutines.at[--stream->goroutines.len];
    map_set(&stream->goroutine_by_key, stream->goroutines.at[row]->key, row);
    map_remove(&stream->goroutine_by_key, goroutine->key);
    span_stack_free(&goroutine->spans);
    free(goroutine);
}

static uint64_t register_of(const struct unwind_sample *user, unsigned bit)
{
    size_t before = (size_t)__builtin_popcountll(user->mask & ((UINT64_C(1) << bit) - 1));
    struct cursor value = cursor_over_le((const uint64_t *)user->registers + before, 8);
    return cursor_u64(&value);
}

/* C and assembly code may use R14 for anything. A descriptor is in Go's heap, but for that of the
 * main thread's scheduler, which is among the program's variables. */
static bool is_other_goroutine(const struct goroutine *running, uint64_t r14, uint64_t pc)
{
    return r14 % 8 == 0 &&
           (r14 - running->address + HEAP_REACH < 2 * HEAP_REACH || r14 - pc < DATA_REACH);
}

uint64_t goroutines_follow(struct stream *stream, struct thread *thread,
                           const struct unwind_sample *user)
{
    const uint64_t needed = 1 << REGISTER_SP | 1 << REGISTER_IP | 1 << REGISTER_R14;
    if (!user->registers || (user->mask & needed) != needed)
        return 0;
    uint64_t r14 = register_of(user, REGISTER_R14);
    uint32_t row = map_get(&stream->goroutine_by_key, key_of(thread, r14));
    if (row != NO_ID)
        run_on(stream, thread, stream->goroutines.at[row]);
    else if (thread->goroutine &&
             is_other_goroutine(thread->goroutine, r14, register_of(user, REGISTER_IP)))
        run_on(stream, thread, NULL);
    return register_of(user, REGISTER_SP);
}
