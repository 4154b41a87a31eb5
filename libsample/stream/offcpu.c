/* The time between a thread's switch out and its switch back in becomes WAIT records: it is blocked
 * until it is woken, and runnable from then on, or from the start if it was preempted. */
#include "libsample/stream/state.h"

#include "libsample/base/clock.h"
#include "libsample/format/waits.h"

#include <linux/futex.h>
#include <sys/param.h>
#include <sys/syscall.h>

/* A thread's events end before its exit wakes those who wait for it or for its descriptors. They
 * run within this time. */
#define AFTER_EXIT (250 * NS_PER_MS)
/* A thread that is going to sleep can be woken this long before its switch is stamped. */
#define BEFORE_SWITCH (100 * NS_PER_US)
/* Waits that run into the same timeout differ by less than this, unless they wait for a CPU. */
#define TIMEOUT_SPREAD (100 * NS_PER_US)

/* What is known of the end of a piece of a wait. */
struct wait_end {
    uint32_t waker, waker_stack;
    enum wait_ending ending;
};

#define NO_WAKER(ending) ((struct wait_end){NO_ID, NO_ID, ending})

void offcpu_keep_stack(struct stream *stream, struct thread *thread)
{
    /* A wait can last into the next part, where frame rows mean nothing, so keep places. */
    const struct resolver *resolver = &stream->resolver;
    thread->wait_stack.len = 0;
    for (size_t i = 0; i < resolver->count; i++)
        vec_push(&thread->wait_stack, resolver_place(resolver, i));
}

void offcpu_forget(struct thread *thread)
{
    thread->wait_stack.len = 0;
    thread->call = (struct thread_call){0};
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

/* The last wait that had a stack, of the nearest class that is at most `reach` away; or NULL. */
static const struct like_wait *find_like(const struct like_wait like[LIKE_WAITS], size_t class,
                                         size_t reach)
{
    for (size_t apart = 0; apart <= reach; apart++) {
        if (apart <= class && like[class - apart].stack)
            return &like[class - apart];
        if (class + apart < LIKE_WAITS && like[class + apart].stack)
            return &like[class + apart];
    }
    return NULL;
}

/* The row of the kept stack, or of [blocked]. */
static uint32_t kept_stack(struct stream *stream, struct thread *thread)
{
    struct resolver *resolver = &stream->resolver;
    restore_stack(stream, thread);
    if (!resolver->count)
        resolver->list[resolver->count++] =
            frames_intern(&stream->frames, (struct catalog_place){.handle = CATALOG_BLOCKED});
    return samples_stack(stream, thread);
}

static void borrow_call(struct record_wait *wait, const struct like_wait *lender)
{
    wait->call = lender->call;
    if (lender->timeout && wait->waker == NO_ID && wait->ending != ENDING_LATER &&
        MAX(wait->length, lender->timeout) - MIN(wait->length, lender->timeout) < TIMEOUT_SPREAD)
        wait->ending = ENDING_TIMEOUT;
}

/* A wait without a stack borrows that of the last one like it. Looks find long waits more often
 * than short ones, so only the waits of one class are a fair sample of each other. A preempted
 * thread cannot be looked at, but its last sample shows what it was doing. Only the stacks of
 * blocked threads count as samples, whole or cut. */
static void place_wait(struct stream *stream, struct thread *thread, struct record_wait *wait)
{
    bool runnable = wait->kind == WAIT_RUNNABLE, looks = stream->config.looks_at_waits;
    size_t class = length_class(stream->now - thread->wait_began);
    class = runnable ? MIN(class, LONG_WAITS - 1) : class;
    struct like_wait *like = thread->like_waits[runnable];
    bool has_stack = thread->wait_stack.len, is_whole = has_stack && !thread->wait_lacks_frames;
    const struct like_wait *lender = NULL;
    if (!has_stack && stream->sparse && class < LONG_WAITS)
        lender = find_like(like, class, LIKE_WAITS);
    else if ((looks ? !is_whole : !has_stack && stream->sparse) && class < LIKE_WAITS &&
             !thread->polls.time)
        lender = find_like(like, class, 1);
    if (lender) {
        wait->stack = lender->stack - 1;
        wait->kind = wait->kind == WAIT_BLOCKED ? lender->kind : wait->kind;
        /* A call that was seen in passing may be another than that of the borrowed stack. */
        if (!runnable && !(has_stack && wait->call))
            borrow_call(wait, lender);
        stream->totals.cuts[lender->cut] += !runnable;
    } else if (runnable && !is_whole && looks && thread->sampled_stack) {
        wait->stack = thread->sampled_stack - 1;
    } else {
        wait->stack = kept_stack(stream, thread);
        stream->totals.cuts[stream->resolver.cut] += has_stack && !runnable;
        if (class < LIKE_WAITS && (looks ? is_whole : has_stack))
            like[class] = (struct like_wait){
                .stack = wait->stack + 1,
                .kind = (uint8_t)wait->kind,
                .cut = (uint8_t)stream->resolver.cut,
                .call = wait->call,
                .timeout = wait->ending == ENDING_TIMEOUT ? (uint32_t)wait->length : 0};
    }
}

static void emit_wait(struct stream *stream, struct thread *thread, struct record_wait wait)
{
    /* An estimate that has no room delays what follows it, but none outlasts its thread. */
    wait.time = MAX(wait.time, thread->waited_until);
    if (thread->polls.is_closing && wait.time + wait.length > stream->now) {
        if (wait.time >= stream->now)
            return;
        wait.length = stream->now - wait.time;
    }
    thread->waited_until = wait.time + wait.length;
    wait.time = tasks_run_time(&stream->tasks, wait.time);
    wait.span = marks_innermost_span(stream, thread);
    wait.estimated = stream->sparse || thread->polls.time;
    samples_emit(stream, thread, &(struct record){.type = RECORD_WAIT, .wait = wait});
    if (wait.kind == WAIT_RUNNABLE)
        stream_tally(stream, TALLY_PREEMPTED_NS, wait.length);
    stream->totals.samples += !wait_is_ready(wait.kind);
    thread->waited += wait.length;
}

/* Only here is throttling told from other waiting for a CPU. The queueing comes after it. */
static void put_wait(struct stream *stream, struct thread *thread, struct record_wait wait)
{
    wait.call = wait.kind == WAIT_RUNNABLE ? 0 : calls_id(stream, thread);
    place_wait(stream, thread, &wait);
    struct record_wait held = wait;
    held.length = wait.kind == WAIT_RUNNABLE ? holds_share(stream, thread, &wait) : 0;
    if (held.length) {
        held.kind = WAIT_THROTTLED;
        held.continued = wait.continued = false;
        emit_wait(stream, thread, held);
        wait.time += held.length;
        wait.length -= held.length;
    }
    if (wait.length || !held.length)
        emit_wait(stream, thread, wait);
}

void offcpu_put_estimate(struct stream *stream, struct thread *thread, enum wait_kind kind,
                         uint64_t time, uint64_t length)
{
    put_wait(
        stream, thread,
        (struct record_wait){
            .time = time, .length = length, .kind = kind, .waker = NO_ID, .waker_stack = NO_ID});
}

/* Puts the thread's wait, if it is in one, up to a time. */
static void account(struct stream *stream, struct thread *thread, uint64_t until,
                    struct wait_end end)
{
    if (stream->paused || !thread->waiting || thread->over || thread->process->over) {
        thread->wait_continued = false;
        /* A span can begin before a resumption takes effect. */
        if (stream->paused && thread->waiting && thread->spans.open.len && until > thread->since)
            thread->waited += until - thread->since;
    } else if (until > thread->since || end.waker != NO_ID) {
        put_wait(stream, thread,
                 (struct record_wait){.time = thread->since,
                                      .length = until - thread->since,
                                      .kind = thread->wait_kind,
                                      .continued = thread->wait_continued,
                                      .waker = end.waker,
                                      .waker_stack = end.waker_stack,
                                      .ending = end.ending});
        thread->wait_continued = true;
    }
    thread->since = until;
}

static bool has_other_tids(const struct stream *stream)
{
    return stream->has_global_tids || stream->tasks.in_namespace;
}

/* Whether a recorded thread may have ended the wait without our seeing it. */
static bool may_have_missed_waker(const struct stream *stream, const struct thread *thread)
{
    uint64_t began = thread->wait_began;
    return stream->lacks_until >= began ||
           (stream->last_exit >= began && stream->now < stream->last_exit + AFTER_EXIT) ||
           (thread->woken_early && began < thread->woken_early + BEFORE_SWITCH) ||
           (!thread->global_tid && stream->last_stray_wake >= began);
}

/* Of a wait that no recorded thread was seen to end. A call that began before the recording may
 * have timed out after any length of it. */
static enum wait_ending ending_of(const struct stream *stream, const struct thread *thread,
                                  uint64_t time, bool may_have_waker)
{
    bool has_wakers = stream->config.has_wakers && !stream->sparse;
    if (thread->wait_kind == WAIT_RUNNABLE)
        return ENDING_OUTSIDE;
    if (calls_timed_out(thread, time, has_wakers && !may_have_waker))
        return ENDING_TIMEOUT;
    return may_have_waker || (has_wakers && thread->call.timeout.length && !thread->call.chain)
               ? ENDING_UNKNOWN
               : ENDING_OUTSIDE;
}

void offcpu_end(struct stream *stream, struct thread *thread, uint64_t time)
{
    account(stream, thread, time,
            NO_WAKER(ending_of(stream, thread, time, may_have_missed_waker(stream, thread))));
    thread->waiting = false;
}

void offcpu_begin(struct stream *stream, struct thread *thread, enum wait_kind kind)
{
    thread->waiting = stream->config.off_cpu_event != NO_ID;
    thread->wait_kind = kind;
    thread->wait_continued = false;
    thread->wait_began = thread->since = stream->now;
}

/* glibc's pthread_join waits on a shared futex that holds the id of the thread to be joined. */
static bool is_join(const struct stream *stream, const struct thread *thread)
{
    const struct thread_call *call = &thread->call;
    uint32_t operation = (uint32_t)call->is.arguments[1];
    if (call->is_known && call->is.number != SYS_futex)
        return false;
    if (operation != (FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME) &&
        (operation != FUTEX_WAIT || !call->is_known))
        return false;
    const struct thread *other = tasks_find_thread(&stream->tasks, (uint32_t)call->is.arguments[2]);
    return other && other != thread && other->process == thread->process;
}

/* Some kinds show only in a call's arguments, where its callers have no names. */
static void read_arguments(const struct stream *stream, struct thread *thread)
{
    const struct proc_syscall *call = &thread->call.is;
    enum syscall_target target =
        thread->call.is_known ? syscall_entry(call->number)->target : TARGET_NONE;
    if (is_join(stream, thread))
        thread->wait_kind = WAIT_CHILD;
    else if ((target == TARGET_SELECT && !(uint32_t)call->arguments[0]) ||
             (target == TARGET_POLL && !(uint32_t)call->arguments[1]))
        thread->wait_kind = WAIT_SLEEP;
}

void offcpu_switch(struct stream *stream, const struct timed_event *event)
{
    struct thread *thread = tasks_find_thread(&stream->tasks, event->tid);
    if (!thread || !event->tid)
        return;
    oncpu_switch(stream, thread, event->change.out);
    if (event->change.out) {
        offcpu_begin(stream, thread, event->change.preempted ? WAIT_RUNNABLE : WAIT_BLOCKED);
        if (!event->change.preempted)
            read_arguments(stream, thread);
    } else {
        thread->running_since -= oncpu_switch_cost(stream, thread);
        offcpu_end(stream, thread, thread->running_since);
        thread->woken_early = 0;
        offcpu_forget(thread);
    }
}

static struct thread *find_blocked(struct stream *stream, uint32_t tid)
{
    struct thread *thread = tasks_find_thread(&stream->tasks, tid);
    return thread && thread->waiting && thread->wait_kind != WAIT_RUNNABLE ? thread : NULL;
}

/* A tracepoint has the ids of the initial PID namespace, and its sample has the running thread's id
 * in ours. So each hit shows one pair. */
static void learn_tid(struct stream *stream, struct thread *thread, uint32_t global_tid)
{
    if (global_tid == thread->global_tid || thread->over)
        return;
    stream->has_global_tids |= global_tid != thread->tid;
    thread->global_tid = global_tid;
    map_set(&stream->tid_by_global, global_tid, thread->tid);
}

static struct thread *find_by_global_tid(const struct stream *stream, uint32_t global_tid)
{
    if (!has_other_tids(stream))
        return tasks_find_thread(&stream->tasks, global_tid);
    uint32_t tid = map_get(&stream->tid_by_global, global_tid);
    struct thread *thread = tid == NO_ID ? NULL : tasks_find_thread(&stream->tasks, tid);
    return thread && thread->global_tid == global_tid ? thread : NULL;
}

void offcpu_exit(struct stream *stream, uint32_t tid)
{
    const struct thread *thread = tasks_find_thread(&stream->tasks, tid);
    if (thread && thread->global_tid)
        map_remove(&stream->tid_by_global, thread->global_tid);
    stream->last_exit = stream->now;
}

void offcpu_wake(struct stream *stream, const struct timed_event *event)
{
    struct thread *running = event->tid ? tasks_find_thread(&stream->tasks, event->tid) : NULL;
    if (running)
        learn_tid(stream, running, event->sample.waker);
    struct thread *woken = find_by_global_tid(stream, event->sample.woken);
    if (stream->paused || event->sample.woken == event->sample.waker)
        return;
    /* An interrupt only borrows the thread that it finds running. */
    struct thread *waker = event->sample.in_interrupt ? NULL : running;
    if (waker && !woken && has_other_tids(stream))
        stream->last_stray_wake = stream->now;
    if (waker && woken && !woken->waiting)
        woken->woken_early = stream->now;
    if (!woken || !find_blocked(stream, woken->tid))
        return;
    if (waker) {
        samples_resolve(stream, waker, event);
        uint32_t stack = samples_stack(stream, waker);
        account(stream, woken, stream->now,
                (struct wait_end){tasks_thread_row(&stream->tasks, waker), stack});
    } else {
        account(stream, woken, stream->now, NO_WAKER(ending_of(stream, woken, stream->now, false)));
    }
    offcpu_begin(stream, woken, WAIT_RUNNABLE);
}

void offcpu_call(struct stream *stream, const struct timed_event *event)
{
    struct thread *thread = find_blocked(stream, event->tid);
    if (!thread || event->time < thread->wait_began)
        return;
    calls_take_look(stream, thread, event);
    read_arguments(stream, thread);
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
    polls_take_look(stream, thread);
}

void offcpu_flush(struct stream *stream, bool part_goes_on)
{
    if (stream->config.off_cpu_event == NO_ID)
        return;
    vec_each (thread, &stream->tasks.threads) {
        uint64_t until =
            part_goes_on && (*thread)->polls.time ? polls_last_seen(*thread) : stream->now;
        if (!part_goes_on || !holds_may_have(stream, *thread))
            account(stream, *thread, until, NO_WAKER(ENDING_LATER));
        oncpu_settle(stream, *thread, false);
    }
}
