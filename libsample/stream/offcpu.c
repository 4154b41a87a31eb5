/* The time between a thread's switch out and its switch back in becomes WAIT records: it is blocked
 * until it is woken, and runnable from then on, or from the start if it was preempted. */
#include "libsample/stream/state.h"

void offcpu_keep_stack(struct stream *stream, struct thread *thread)
{
    /* A wait can last into the next part, where frame rows mean nothing, so keep places. */
    const struct resolver *resolver = &stream->resolver;
    thread->wait_stack.len = 0;
    for (size_t i = 0; i < resolver->count; i++)
        vec_push(&thread->wait_stack, resolver_place(resolver, i));
}

/* Puts the kept stack back into the resolver. */
static void restore_stack(struct stream *stream, const struct thread *thread)
{
    struct resolver *resolver = &stream->resolver;
    resolver->process = thread->process;
    resolver->count = 0;
    resolver->cut = CUT_NONE;
    vec_each (place, &thread->wait_stack) {
        resolver->list[resolver->count++] = frames_intern(&stream->frames, *place);
        if (place->handle == CATALOG_TRUNCATED)
            resolver->cut = (enum stack_cut)place->offset;
    }
}

/* Waits of up to a microsecond, up to two, and so on. */
static size_t length_class(uint64_t length)
{
    return length >> 10 ? 64 - (size_t)__builtin_clzll(length >> 10) : 0;
}

/* While only some switches have stacks, a short wait takes the stack of the last one like it. */
static uint32_t borrow_stack(const uint32_t like[LIKE_WAITS], size_t class)
{
    for (size_t apart = 0; apart < LIKE_WAITS; apart++) {
        if (apart <= class && like[class - apart])
            return like[class - apart] - 1;
        if (class + apart < LIKE_WAITS && like[class + apart])
            return like[class + apart] - 1;
    }
    return NO_ID;
}

static uint32_t wait_stack(struct stream *stream, struct thread *thread)
{
    size_t class = length_class(stream->now - thread->wait_began);
    bool runnable = thread->wait_kind == WAIT_RUNNABLE;
    uint32_t *like = thread->like_waits[runnable];
    /* A thread that blocks for long is looked at through /proc; a preempted one cannot be. */
    if (runnable && class >= LIKE_WAITS)
        class = LIKE_WAITS - 1;
    bool has_like = class < LIKE_WAITS;
    uint32_t stack =
        has_like && stream->sparse && !thread->wait_stack.len ? borrow_stack(like, class) : NO_ID;
    if (stack != NO_ID)
        return stack;
    struct resolver *resolver = &stream->resolver;
    restore_stack(stream, thread);
    if (!resolver->count)
        resolver->list[resolver->count++] =
            frames_intern(&stream->frames, (struct catalog_place){.handle = CATALOG_BLOCKED});
    stack = samples_stack(stream, thread);
    if (has_like && thread->wait_stack.len)
        like[class] = stack + 1;
    return stack;
}

/* Puts the thread's wait, if it is in one, up to now. */
static void account(struct stream *stream, struct thread *thread, uint32_t waker,
                    uint32_t waker_stack)
{
    if (stream->paused || !thread->waiting || thread->over || thread->process->over) {
        thread->wait_continued = false;
    } else if (stream->now > thread->since || waker != NO_ID) {
        struct record_wait piece = {.time = tasks_run_time(&stream->tasks, thread->since),
                                    .length = stream->now - thread->since,
                                    .kind = thread->wait_kind,
                                    .continued = thread->wait_continued,
                                    .stack = wait_stack(stream, thread),
                                    .span = marks_innermost_span(stream, thread),
                                    .waker = waker,
                                    .waker_stack = waker_stack,
                                    .estimated = stream->sparse};
        samples_emit(stream, thread, &(struct record){.type = RECORD_WAIT, .wait = piece});
        if (thread->wait_kind == WAIT_RUNNABLE)
            stream_tally(stream, TALLY_PREEMPTED_NS, piece.length);
        else
            stream->totals.samples++;
        thread->waited += piece.length;
        thread->wait_continued = true;
    }
    thread->since = stream->now;
}

void offcpu_begin(struct stream *stream, struct thread *thread, enum wait_kind kind)
{
    thread->waiting = stream->config.off_cpu_event != NO_ID;
    thread->wait_kind = kind;
    thread->wait_continued = false;
    thread->wait_began = thread->since = stream->now;
}

void offcpu_switch(struct stream *stream, const struct timed_event *event)
{
    struct thread *thread = tasks_find_thread(&stream->tasks, event->tid);
    if (!thread || !event->tid)
        return;
    oncpu_switch(stream, thread, event->change.out);
    if (event->change.out) {
        offcpu_begin(stream, thread, event->change.preempted ? WAIT_RUNNABLE : WAIT_BLOCKED);
    } else {
        account(stream, thread, NO_ID, NO_ID);
        thread->waiting = false;
        thread->wait_stack.len = 0;
    }
}

static struct thread *find_blocked(struct stream *stream, uint32_t tid)
{
    struct thread *thread = tasks_find_thread(&stream->tasks, tid);
    return thread && thread->waiting && thread->wait_kind != WAIT_RUNNABLE ? thread : NULL;
}

void offcpu_wake(struct stream *stream, const struct timed_event *event)
{
    struct thread *woken = find_blocked(stream, event->sample.woken);
    if (!woken || stream->paused)
        return;
    /* An interrupt only borrows the thread that it finds running. */
    struct thread *waker = event->tid && !event->sample.in_interrupt
                               ? tasks_find_thread(&stream->tasks, event->tid)
                               : NULL;
    if (waker) {
        samples_resolve(stream, waker, event);
        uint32_t stack = samples_stack(stream, waker);
        account(stream, woken, tasks_thread_row(&stream->tasks, waker), stack);
    } else {
        account(stream, woken, NO_ID, NO_ID);
    }
    offcpu_begin(stream, woken, WAIT_RUNNABLE);
}

void offcpu_sleeper(struct stream *stream, const struct timed_event *event)
{
    struct thread *thread = find_blocked(stream, event->tid);
    if (!thread || event->time < thread->wait_began)
        return;
    if (thread->wait_kind == WAIT_BLOCKED)
        thread->wait_kind = event->sample.wait_kind;
    const struct unwind_abi *abi = unwind_abi(stream->config.machine, event->sample.is_64bit);
    if (!thread->wait_stack.len && abi && event->sample.user.valid) {
        struct timed_event look = *event;
        uint64_t registers[2];
        unwind_sample_at(abi, look.sample.sp, look.sample.ip, registers, &look.sample.user);
        thread->wait_lacks_frames = samples_resolve(stream, thread, &look) == AMEND_MISSING;
        offcpu_keep_stack(stream, thread);
    } else if (thread->wait_stack.len && thread->wait_lacks_frames) {
        restore_stack(stream, thread);
        thread->wait_lacks_frames =
            !stream->config.hook->amend_wait(stream->config.hook, &stream->resolver, event);
        offcpu_keep_stack(stream, thread);
    }
}

void offcpu_flush(struct stream *stream)
{
    if (stream->config.off_cpu_event != NO_ID)
        vec_each (thread, &stream->tasks.threads)
            account(stream, *thread, NO_ID, NO_ID);
}
