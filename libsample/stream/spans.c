/* Matches the marks at which spans begin and end, which nest within each thread or coroutine. */
#include "libsample/stream/state.h"

#include "libsample/base/clock.h"

#include <sys/param.h>

#define LONGEST_REQUEST NS_PER_S

enum {
    OPEN_MAX = 1024,
    CALLS_MAX = 1 << 20, /* probed calls are known to be open, as they are still on the stack */
    SPAN_NAME_MAX = 255,
    NAMES_OWED = 4096,
};

/* Whose spans they are. */
struct span_owner {
    struct span_stack *spans;
    struct thread *thread;
    uint64_t waited; /* in all, so far */
};

static struct span_owner thread_as_owner(struct thread *thread)
{
    return (struct span_owner){&thread->spans, thread, thread->waited};
}

static struct span_owner coroutine_as_owner(struct stream *stream, struct coroutine *coroutine)
{
    return (struct span_owner){&coroutine->spans, coroutine->thread,
                               coroutine_waited(stream, coroutine)};
}

/* Polls put the waits that they missed together with one that they saw, and so in one span of many.
 * What that span has no room for goes to the next ones of its name. */
static uint64_t share_out(struct thread *thread, const char *name, uint64_t waited, uint64_t length)
{
    uint64_t key = 0;
    while (*name)
        key = map_hash(key + (uint8_t)*name++);
    uint32_t owed = map_get(&thread->waits_owed, key);
    waited += owed == NO_ID ? 0 : owed * NS_PER_US;
    if (waited <= length)
        map_remove(&thread->waits_owed, key);
    else if (owed != NO_ID || thread->waits_owed.len < NAMES_OWED)
        map_set(&thread->waits_owed, key, (uint32_t)MIN((waited - length) / NS_PER_US, INT32_MAX));
    return waited;
}

static void put_span(struct stream *stream, struct span_owner owner, size_t level, uint64_t end,
                     enum span_state state)
{
    const struct open_span *span = &owner.spans->open.at[level];
    uint64_t length = end > span->began ? end - span->began : 0;
    uint64_t waited = owner.waited - span->waited;
    const char *name = (const char *)owner.spans->names.at + span->name;
    if (owner.thread->polls.time && state == SPAN_FINISHED)
        waited = share_out(owner.thread, name, waited, length);
    SINK_PUT(stream->config.sink, RECORD_SPAN,
             .span = {.thread = tasks_thread_row(&stream->tasks, owner.thread),
                      .name = name,
                      .id = span->id,
                      .parent = span->parent,
                      .time = tasks_run_time(&stream->tasks, span->began),
                      .length = length,
                      .waited = MIN(waited, length),
                      .state = state});
}

static uint64_t call_key(const struct thread *thread, const struct open_span *call)
{
    return map_hash(map_hash(call->key + thread->process->pid) + call->depth);
}

/* Closes the span at this level, and those inside it as unfinished. */
static void close_spans(struct stream *stream, struct span_owner owner, size_t level, uint64_t end,
                        enum span_state state)
{
    struct span_stack *spans = owner.spans;
    while (spans->open.len > level) {
        size_t last = --spans->open.len;
        put_span(stream, owner, last, end, last == level ? state : SPAN_UNFINISHED);
        spans->names.len = spans->open.at[last].name;
        if (spans->open.at[last].depth)
            map_remove(&stream->tid_by_call, call_key(owner.thread, &spans->open.at[last]));
    }
}

/* The level of the innermost open span that the mark belongs to; SIZE_MAX if there is none. */
static size_t find_span(const struct span_stack *spans, const struct open_span *mark)
{
    for (size_t level = spans->open.len; level--;) {
        const struct open_span *span = &spans->open.at[level];
        if (span->key == mark->key && span->by_name == mark->by_name && span->depth == mark->depth)
            return level;
        if (span->depth && span->depth < mark->depth)
            break;
    }
    return SIZE_MAX;
}

/* The level of the outermost probed call whose place on the stack is now free or this one's, and
 * which an exception, a panic or longjmp has therefore left; or else the number of open spans. */
static size_t find_left_call(const struct span_stack *spans, const struct open_span *mark)
{
    size_t left = spans->open.len;
    for (size_t level = left; level--;) {
        const struct open_span *span = &spans->open.at[level];
        if (!span->depth)
            continue;
        if (span->depth < mark->depth ||
            (span->depth == mark->depth && span->return_address == mark->return_address))
            break;
        left = level;
    }
    return left;
}

/* Its id, or 0. */
static uint64_t innermost(const struct span_stack *spans)
{
    for (size_t level = spans->open.len; level--;)
        if (!spans->open.at[level].seems_left)
            return spans->open.at[level].id;
    return 0;
}

/* The sources obey a request late. Spans follow it at once, or else those that begin just after a
 * request to resume would be lost. */
static bool spans_are_paused(const struct stream *stream)
{
    return stream->now < stream->request.until ? stream->request.pauses : stream->paused;
}

void marks_note_request(struct stream *stream, bool pauses, uint64_t time)
{
    /* An open span could be closed by the end of one whose beginning is now left out. */
    if (pauses)
        marks_abandon(stream, true);
    stream->request.pauses = pauses;
    stream->request.until = pauses && stream->paused ? 0 : time + LONGEST_REQUEST;
}

void marks_follow_pause(struct stream *stream)
{
    if (!stream->paused || !spans_are_paused(stream))
        return;
    stream->request.until = 0; /* a signal may resume the recording */
    marks_abandon(stream, true);
}

static void begin_span(struct stream *stream, struct span_owner owner, struct open_span span,
                       const char *name)
{
    struct span_stack *spans = owner.spans;
    if (spans_are_paused(stream))
        return;
    /* So many can only be spans whose ends we never see. */
    if (spans->open.len >= (span.depth ? CALLS_MAX : OPEN_MAX))
        close_spans(stream, owner, 0, span.began, SPAN_UNFINISHED);
    span.id = ++stream->last_span;
    span.parent = innermost(spans);
    span.waited = owner.waited;
    span.name = spans->names.len;
    vec_push(&spans->open, span);
    if (span.depth && spans == &owner.thread->spans)
        map_set(&stream->tid_by_call, call_key(owner.thread, &span), owner.thread->tid);
    buffer_add(&spans->names, name, strlen(name) + 1);
}

/* A coroutine that the probes do not know of can go on in another thread. Its span must not stay
 * open in the first, where the end of a later call would finish it. */
static void close_elsewhere(struct stream *stream, const struct thread *thread,
                            const struct open_span *mark)
{
    uint32_t tid = map_get(&stream->tid_by_call, call_key(thread, mark));
    struct thread *other =
        tid == NO_ID || tid == thread->tid ? NULL : tasks_find_thread(&stream->tasks, tid);
    if (other)
        close_spans(stream, thread_as_owner(other), find_span(&other->spans, mark), mark->began,
                    SPAN_UNFINISHED);
}

static void take_mark(struct stream *stream, struct span_owner owner,
                      const struct timed_event *event)
{
    const struct probed_call *call = &event->span.call;
    struct open_span mark = {.key = event->span.key,
                             .began = event->time,
                             .depth = call->depth,
                             .return_address = call->return_address};
    if (call->depth)
        close_spans(stream, owner, find_left_call(owner.spans, &mark), event->time,
                    SPAN_UNFINISHED);
    if (call->depth && !call->coroutine)
        close_elsewhere(stream, owner.thread, &mark);
    size_t level = find_span(owner.spans, &mark);
    struct open_span *open = level == SIZE_MAX ? NULL : &owner.spans->open.at[level];
    bool begins = event->type == TIMED_SPAN_BEGIN;
    if (open && (call->loops || (begins && open->may_loop))) {
        open->may_loop = call->loops;
        return;
    }
    close_spans(stream, owner, level, event->time, begins ? SPAN_UNFINISHED : SPAN_FINISHED);
    if (begins)
        begin_span(stream, owner, mark, event->span.name);
}

void marks_convert(struct stream *stream, const struct timed_event *event)
{
    const struct probed_call *call = &event->span.call;
    /* An end may now be that of a later call, whose beginning was lost. */
    if (call->follows_loss)
        marks_abandon(stream, true);
    struct thread *thread = tasks_find_thread(&stream->tasks, event->tid);
    if (thread && thread->over && event->type == TIMED_SPAN_BEGIN && !spans_are_paused(stream))
        stream_tally(stream, TALLY_SPANS_DROPPED, 1);
    if (!thread || thread->over)
        return;
    if (thread->polls.time)
        polls_take_mark(stream, thread);
    oncpu_settle(stream, thread, false);
    stream->has_probes |= call->depth != 0;
    if (!call->coroutine)
        return take_mark(stream, thread_as_owner(thread), event);
    struct coroutine *coroutine = coroutines_enter(stream, thread, call);
    take_mark(stream, coroutine_as_owner(stream, coroutine), event);
    if (!coroutine->spans.open.len)
        coroutines_remove(stream, coroutine);
}

bool marks_from_name(struct stream *stream, struct thread *thread, const char *text, uint64_t time)
{
    if (*text != '@' || !stream->config.live ||
        !(stream->config.own_tasks || thread->process->of_command))
        return false;
    struct span_stack *spans = &thread->spans;
    struct open_span mark = {.by_name = true, .began = time};
    if (text[1] == '+') {
        begin_span(stream, thread_as_owner(thread), mark, text + 2);
    } else if (text[1] == '.') {
        const struct open_span *last = spans->open.len ? vec_last(&spans->open) : NULL;
        if (last && last->by_name &&
            spans->names.len - last->name + strlen(text + 2) <= SPAN_NAME_MAX + 1) {
            spans->names.len--;
            buffer_add(&spans->names, text + 2, strlen(text + 2) + 1);
        }
    } else if (!strcmp(text, "@-")) {
        close_spans(stream, thread_as_owner(thread), find_span(spans, &mark), time, SPAN_FINISHED);
    } else if (!strcmp(text, "@pause") || !strcmp(text, "@resume")) {
        marks_note_request(stream, !strcmp(text, "@pause"), time);
        if (stream->config.request_pause)
            stream->config.request_pause(stream->request.pauses);
    } else {
        return false;
    }
    return true;
}

/* A call is on the stack as long as its return address is. `depth` is that of the sample. */
static void check_calls(struct span_stack *spans, uint64_t depth, const struct unwind_sample *user)
{
    for (size_t level = spans->open.len; level--;) {
        struct open_span *span = &spans->open.at[level];
        if (!span->depth)
            continue;
        uint64_t at = depth - span->depth, found = span->return_address;
        if (span->depth <= depth && user->valid >= sizeof found && at <= user->valid - sizeof found)
            memcpy(&found, user->stack + at, sizeof found);
        span->seems_left = span->depth > depth || found != span->return_address;
        if (!span->seems_left)
            return;
    }
}

void marks_check_calls(struct stream *stream, struct thread *thread,
                       const struct timed_sample *sample)
{
    const struct unwind_abi *abi = unwind_abi(stream->config.machine, sample->is_64bit);
    const struct unwind_sample *user = &sample->user;
    if (!abi || !user->registers)
        return;
    coroutines_follow(stream, thread, user);
    struct coroutine *coroutine = thread->coroutine;
    uint64_t sp = unwind_stack_pointer(abi, user);
    check_calls(&thread->spans, -sp, user);
    if (coroutine && sp >= coroutine->stack_low && sp < coroutine->stack_high)
        check_calls(&coroutine->spans, coroutine->stack_high - sp, user);
}

void marks_inherit(struct stream *stream, const struct timed_event *fork)
{
    const struct thread *creator = tasks_find_thread(&stream->tasks, fork->parent.tid);
    if (!fork->parent.tid || !creator || fork->pid == fork->parent.pid)
        return;
    struct outer_span *outer = &tasks_process(&stream->tasks, fork->pid)->outer_span;
    const struct coroutine *coroutine = creator->coroutine;
    if (coroutine && innermost(&coroutine->spans))
        *outer = (struct outer_span){innermost(&coroutine->spans), .coroutine = coroutine->key};
    else if (innermost(&creator->spans))
        *outer = (struct outer_span){innermost(&creator->spans), creator->tid};
}

/* The open spans of the span's owner, or NULL if that is gone. */
static const struct span_stack *spans_of_owner(const struct stream *stream, struct outer_span outer)
{
    if (outer.coroutine) {
        uint32_t row = map_get(&stream->coroutine_by_key, outer.coroutine);
        return row == NO_ID ? NULL : &stream->coroutines.at[row]->spans;
    }
    const struct thread *owner = tasks_find_thread(&stream->tasks, outer.tid);
    return owner && !owner->over ? &owner->spans : NULL;
}

uint64_t marks_innermost_span(const struct stream *stream, const struct thread *thread)
{
    uint64_t id = thread->coroutine ? innermost(&thread->coroutine->spans) : 0;
    id = id ?: innermost(&thread->spans);
    if (id)
        return id;
    struct outer_span outer = thread->process->outer_span;
    const struct span_stack *spans = outer.id ? spans_of_owner(stream, outer) : NULL;
    for (size_t level = 0; spans && level < spans->open.len; level++)
        if (spans->open.at[level].id == outer.id)
            return outer.id;
    return 0;
}

/* Returns whether it did. */
static bool abandon(struct stream *stream, struct span_owner owner, bool all)
{
    const struct thread *thread = owner.thread;
    const struct process *process = thread->process;
    if (!all && !thread->over && !process->over)
        return false;
    uint64_t end = thread->over ? thread->ended : process->over ? process->ended : stream->now;
    close_spans(stream, owner, 0, end, SPAN_UNFINISHED);
    return true;
}

void marks_abandon(struct stream *stream, bool all)
{
    vec_each (thread, &stream->tasks.threads)
        abandon(stream, thread_as_owner(*thread), all);
    for (size_t row = stream->coroutines.len; row--;)
        if (abandon(stream, coroutine_as_owner(stream, stream->coroutines.at[row]), all))
            coroutines_remove(stream, stream->coroutines.at[row]);
}

static void put_open_spans(struct stream *stream, struct span_owner owner)
{
    for (size_t level = 0; level < owner.spans->open.len; level++)
        put_span(stream, owner, level, stream->now, SPAN_OPEN);
}

void marks_end_part(struct stream *stream)
{
    vec_each (thread, &stream->tasks.threads)
        put_open_spans(stream, thread_as_owner(*thread));
    vec_each (coroutine, &stream->coroutines)
        put_open_spans(stream, coroutine_as_owner(stream, *coroutine));
}
