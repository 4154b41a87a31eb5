/* The callers of a virtual thread that has yielded. The JVM brings its frames back from the heap a
 * few at a time, and the last of those returns to a stub, the barrier, which fetches more.
 *
 * The others are read after the sample, when the thread may have gone on. So a frame is believed
 * only if its call and its variables were the same in several readings, one of them before the
 * sample, and if no sample in between has found it on the stack. Callers that keep running fail
 * that test. They are believed if many readings have found the method running under them, and none
 * has found it under others. */
#include "libsample/base/clock.h"
#include "libsample/base/text.h"
#include "libsample/runtime/hotspot/frames.h"

#include <sys/param.h>

enum {
    ENTRY_CONTINUATION = 16, /* bytes into the frame that runs the thread */
    ARGUMENTS_MAX = 64,      /* words between that frame and the barrier's */
    LOCALS_MAX = 512,        /* words between an interpreter's frame and its caller's */
    READINGS_LEAST = 3,
    USUAL_READINGS_LEAST = 16,
    INLINED_MAX = 64,
    LONG_RUN = 64, /* readings, after which a change says nothing about how often that happens */
    THREADS_MAX = 1024,
};

static void forget_threads(struct virtual_threads *all)
{
    vec_each (thread, &all->threads) {
        vec_free(&thread->stack.frames);
        vec_free(&thread->runs);
    }
    vec_free(&all->threads);
    map_free(&all->by_continuation);
}

void jvm_free_virtual(struct jvm *jvm)
{
    forget_threads(&jvm->virtual);
    vec_free(&jvm->virtual.reading.frames);
    vec_free(&jvm->virtual.usual);
    map_free(&jvm->virtual.usual_of_method);
    map_free(&jvm->virtual.hash_of_call);
}

/* A collection moves objects, and a thread is then taken for a new one. */
static struct virtual_thread *thread_of(struct virtual_threads *all, uint64_t continuation)
{
    if (all->threads.len == THREADS_MAX && map_get(&all->by_continuation, continuation) == NO_ID)
        forget_threads(all);
    uint32_t index = map_intern(&all->by_continuation, continuation, all->threads.len);
    vec_extend(&all->threads, index + 1);
    return &all->threads.at[index];
}

/* Depths count from the thread's first frame. */
static const struct frozen_frame *frame_at(const struct frozen_stack *stack, size_t depth)
{
    return &stack->frames.at[stack->frames.len - 1 - depth];
}

static void end_runs(struct virtual_thread *thread, size_t depth)
{
    for (; depth < thread->runs.len; depth++) {
        struct frame_run *run = &thread->runs.at[depth];
        if (run->readings)
            run->changes = run->readings < LONG_RUN ? MIN(run->changes + 1, LONG_RUN) : 0;
        run->readings = 0;
    }
}

static void read_again(struct jvm *jvm, struct virtual_thread *thread, uint64_t continuation,
                       uint64_t time)
{
    struct frozen_stack *fresh = &jvm->virtual.reading, old = thread->stack;
    uint64_t now = thread->tried = clock_now();
    /* The thread may be in the middle of a yield. */
    if (!jvm_read_frozen(jvm, continuation, time, fresh))
        return;
    size_t same = 0;
    while (same < MIN(fresh->frames.len, old.frames.len) &&
           frame_at(fresh, same)->address == frame_at(&old, same)->address &&
           frame_at(fresh, same)->blob == frame_at(&old, same)->blob)
        same++;
    end_runs(thread, same);
    /* A frame whose variables have changed has run, or a collection has moved their objects. */
    for (size_t depth = 0, has_run = false; depth < same; depth++) {
        has_run |= frame_at(fresh, depth)->values != frame_at(&old, depth)->values;
        if (has_run)
            thread->runs.at[depth].readings = 0;
    }
    vec_extend(&thread->runs, fresh->frames.len);
    uint64_t finished = clock_now();
    for (size_t depth = 0; depth < fresh->frames.len; depth++)
        if (!thread->runs.at[depth].readings++)
            thread->runs.at[depth].since = finished;
    thread->stack = *fresh;
    thread->read = now;
    *fresh = old;
}

/* The blob of the frame that returns to the barrier, or NO_ID. */
static uint32_t last_on_stack(struct jvm *jvm, struct state *state, uint64_t time)
{
    uint32_t index = jvm_blob_at(jvm, state->callee - 1, time);
    if (index == NO_ID || jvm->blobs.at[index].kind != BLOB_INTERPRETER)
        return index;
    uint64_t fp = state->floor - 16, word;
    for (int i = 0; i < LOCALS_MAX && state_peek(state, fp + 8, &word); i++, fp -= 8)
        if ((word & state->abi->code_mask) == state->value[SLOT_PC] &&
            state_peek(state, fp + (uint64_t)FRAME_CALLERS_SP, &word) && word == state->floor &&
            state_peek(state, fp + (uint64_t)FRAME_METHOD, &word))
            return jvm_method(jvm, word, time);
    return NO_ID;
}

/* A frame that was brought back stays in the heap, just below its caller, until the next yield. */
static bool was_below(const struct blob *blob, const uint64_t stale[STALE_WORDS], uint64_t mask)
{
    if (blob->kind == BLOB_METHOD)
        return stale[STALE_WORDS - 2 + FRAME_METHOD / 8] == blob->method;
    /* Its address is below it, or below the locals of an interpreted callee that points to it. */
    int32_t start = STALE_WORDS - blob->frame_size / 8;
    for (int32_t fp = start - 2; fp > 0; fp--)
        if ((stale[fp + 1] & mask) - blob->start < blob->size &&
            (fp == start - 2 || stale[fp + FRAME_CALLERS_SP / 8] == (uint64_t)(start - fp)))
            return true;
    return false;
}

/* How many of the frames in the heap are callers of that code, or 0 if that is not certain. */
static size_t count_callers(const struct jvm *jvm, struct virtual_thread *thread, uint32_t index,
                            uint64_t mask)
{
    const struct frozen_stack *stack = &thread->stack;
    const struct blob *blob = &jvm->blobs.at[index];
    size_t matches = was_below(blob, stack->stale, mask), depth = stack->frames.len;
    for (size_t i = stack->frames.len; i--;) {
        if (jvm->blobs.at[frame_at(stack, i)->blob].method == blob->method) {
            depth = i;
            matches++;
        }
    }
    end_runs(thread, depth);
    return matches == 1 ? depth : 0;
}

static bool have_stayed(const struct virtual_thread *thread, size_t count, uint64_t time)
{
    for (const struct frame_run *run = thread->runs.at; run < thread->runs.at + count; run++)
        if (run->since > time || run->readings < READINGS_LEAST + 4 * run->changes)
            return false;
    return true;
}

/* A sum of the hashes of the methods at a call, so that it does not matter which were inlined. */
static uint32_t hash_call(struct jvm *jvm, const struct frozen_frame *frame)
{
    uint64_t key = map_pair(frame->blob, (uint32_t)frame->address);
    uint32_t hash = map_get(&jvm->virtual.hash_of_call, key);
    if (hash != NO_ID)
        return hash;
    struct jit_site sites[INLINED_MAX];
    hash = 0;
    for (size_t i = jvm_sites(jvm->file, frame->blob, frame->address, sites, INLINED_MAX); i--;)
        hash += (uint32_t)map_hash((uintptr_t)sites[i].function) & ~1U;
    if (hash)
        map_set(&jvm->virtual.hash_of_call, key, hash);
    return hash;
}

/* A thread that is parked has its innermost frame in the heap too. */
static bool is_parked(struct jvm *jvm, const struct frozen_stack *stack)
{
    struct jit_site sites[INLINED_MAX];
    const struct frozen_frame *top = stack->frames.at;
    return !jvm_sites(jvm->file, top->blob, top->address, sites, INLINED_MAX) ||
           starts_with(sites->function, "jdk.internal.vm.Continuation.");
}

/* Only a running thread vouches for its callers. A thread may be parked under some nearly all the
 * time, and yet do its work under others. */
static bool are_usual(struct jvm *jvm, struct virtual_thread *thread, uint32_t index, size_t count)
{
    struct virtual_threads *all = &jvm->virtual;
    uint32_t hash = 0;
    for (size_t depth = 0; depth < count; depth++) {
        uint32_t call = hash_call(jvm, frame_at(&thread->stack, depth));
        if (!call)
            return false;
        hash += call;
    }
    uint64_t method = (uintptr_t)jvm->file->codes.at[index].extent.name;
    uint32_t row = map_intern(&all->usual_of_method, method, all->usual.len);
    if (row == all->usual.len)
        vec_push(&all->usual, (struct usual_callers){.hash = hash});
    struct usual_callers *usual = &all->usual.at[row];
    usual->vary |= usual->hash != hash;
    if (thread->counted != thread->read && usual->readings < USUAL_READINGS_LEAST)
        usual->readings += !is_parked(jvm, &thread->stack);
    thread->counted = thread->read;
    return !usual->vary && usual->readings >= USUAL_READINGS_LEAST;
}

/* The bytes from the barrier's stack pointer to the frame that runs the thread, or -1. Between them
 * are the arguments of the last frame. */
static int32_t distance_to_entry(struct jvm *jvm, struct state *state, int32_t size, uint64_t time)
{
    uint64_t word;
    for (int32_t distance = 0; distance < 8 * ARGUMENTS_MAX; distance += 8)
        if (state_peek(state, state->floor + (uint64_t)(distance + size) - 8, &word) &&
            jvm_returns_to_java(jvm, word & state->abi->code_mask, time))
            return distance;
    return -1;
}

/* Sets the JVM's `given` for the sample at hand. */
static bool find_callers(struct jvm *jvm, struct state *state, uint64_t time)
{
    struct virtual_threads *all = &jvm->virtual;
    if (!jvm_find_chunk_layout(jvm))
        return false;
    uint64_t code = jvm_code_of(jvm, all->entry_blob), continuation;
    uint32_t entry = jvm_blob_at(jvm, code, time), last = last_on_stack(jvm, state, time);
    if (entry == NO_ID || last == NO_ID || !jvm->blobs.at[last].method)
        return false;
    int32_t size = jvm->blobs.at[entry].frame_size;
    int32_t distance = distance_to_entry(jvm, state, size, time);
    if (distance < 0 ||
        !state_peek(state, state->floor + (uint64_t)distance + ENTRY_CONTINUATION, &continuation))
        return false;
    struct virtual_thread *thread = thread_of(all, continuation);
    if (time > thread->tried)
        read_again(jvm, thread, continuation, time);
    if (time > thread->read)
        return false;
    size_t count = count_callers(jvm, thread, last, state->abi->code_mask);
    all->given = (struct given_frames){&thread->stack, count, code, distance + size};
    return count && (are_usual(jvm, thread, last, count) || have_stayed(thread, count, time));
}

struct frame_shape jvm_barrier_frame(struct jvm *jvm, struct state *state, uint64_t time,
                                     uint64_t *function)
{
    const struct given_frames *given = &jvm->virtual.given;
    if (!state->given && !find_callers(jvm, state, time))
        return (struct frame_shape){0};
    if (state->given < given->count) {
        *function = frame_at(given->stack, given->count - ++state->given)->address;
        return (struct frame_shape){0};
    }
    state->given = 0;
    *function = given->entry_code;
    return shape_by_size(jvm->cpu, given->size, SHAPE_ONCE);
}

void jvm_entry_frame(struct jvm *jvm, struct state *state)
{
    uint64_t continuation;
    uint32_t index = state_peek(state, state->floor + ENTRY_CONTINUATION, &continuation)
                         ? map_get(&jvm->virtual.by_continuation, continuation)
                         : NO_ID;
    if (index != NO_ID)
        end_runs(&jvm->virtual.threads.at[index], 0);
}
