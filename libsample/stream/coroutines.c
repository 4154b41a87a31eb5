/* A coroutine takes its spans from thread to thread, and a thread runs many coroutines in turn.
 * Probes and samples both show which one is running. A coroutine is taken to stay on its thread
 * until the one or the other is seen elsewhere. */
#include "libsample/stream/state.h"

static uint64_t key_of(const struct thread *thread, uint64_t address)
{
    return address ^ map_hash((uintptr_t)thread->process);
}

uint64_t coroutine_waited(const struct stream *stream, const struct coroutine *coroutine)
{
    const struct thread *thread = coroutine->thread;
    return coroutine->waited + (thread->coroutine == coroutine
                                    ? thread->waited - coroutine->thread_waited
                                    : stream->now - coroutine->moved_at);
}

static void leave_thread(const struct stream *stream, struct coroutine *coroutine)
{
    coroutine->waited = coroutine_waited(stream, coroutine);
    coroutine->moved_at = stream->now;
    if (coroutine->thread->coroutine == coroutine)
        coroutine->thread->coroutine = NULL;
}

/* The coroutine may be NULL, for one that has no spans. */
static void run_on(const struct stream *stream, struct thread *thread, struct coroutine *coroutine)
{
    if (thread->coroutine == coroutine)
        return;
    if (thread->coroutine)
        leave_thread(stream, thread->coroutine);
    if (!coroutine)
        return;
    leave_thread(stream, coroutine);
    coroutine->thread = thread;
    coroutine->thread_waited = thread->waited;
    thread->coroutine = coroutine;
}

struct coroutine *coroutines_enter(struct stream *stream, struct thread *thread,
                                   const struct probed_call *call)
{
    uint64_t key = key_of(thread, call->coroutine);
    uint32_t row = map_intern(&stream->coroutine_by_key, key, (uint32_t)stream->coroutines.len);
    if (row == stream->coroutines.len) {
        struct coroutine *added = must_malloc(sizeof *added);
        *added = (struct coroutine){
            .key = key, .address = call->coroutine, .thread = thread, .moved_at = stream->now};
        vec_push(&stream->coroutines, added);
    }
    struct coroutine *coroutine = stream->coroutines.at[row];
    stream->find_coroutine = call->find_coroutine;
    coroutine->stack_low = call->stack_low;
    coroutine->stack_high = call->stack_high;
    run_on(stream, thread, coroutine);
    return coroutine;
}

void coroutines_remove(struct stream *stream, struct coroutine *coroutine)
{
    leave_thread(stream, coroutine);
    uint32_t row = map_get(&stream->coroutine_by_key, coroutine->key);
    stream->coroutines.at[row] = stream->coroutines.at[--stream->coroutines.len];
    map_set(&stream->coroutine_by_key, stream->coroutines.at[row]->key, row);
    map_remove(&stream->coroutine_by_key, coroutine->key);
    span_stack_free(&coroutine->spans);
    free(coroutine);
}

void coroutines_follow(struct stream *stream, struct thread *thread,
                       const struct unwind_sample *user)
{
    if (!stream->coroutines.len)
        return;
    uint64_t last = thread->coroutine ? thread->coroutine->address : 0;
    uint32_t row =
        map_get(&stream->coroutine_by_key, key_of(thread, stream->find_coroutine(user, last)));
    run_on(stream, thread, row == NO_ID ? NULL : stream->coroutines.at[row]);
}
