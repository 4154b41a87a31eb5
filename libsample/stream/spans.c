/* Matches the marks at which spans begin and end, which nest within each thread. */
#include "libsample/stream/state.h"

enum {
    OPEN_MAX = 1024,
    SPAN_NAME_MAX = 255
};

static void put_span(struct stream *stream, struct thread *thread, size_t depth, uint64_t end,
                     enum span_state state)
{
    const struct open_span *span = &thread->spans.at[depth];
    uint64_t length = end > span->began ? end - span->began : 0;
    uint64_t waited = thread->waited - span->waited;
    SINK_PUT(stream->config.sink, RECORD_SPAN,
             .span = {.thread = tasks_thread_row(&stream->tasks, thread),
                      .name = (const char *)thread->span_names.at + span->name,
                      .id = span->id,
                      .parent = depth ? span[-1].id : 0,
                      .time = tasks_run_time(&stream->tasks, span->began),
                      .length = length,
                      .waited = waited < length ? waited : length,
                      .state = state});
}

/* Closes the span at this depth, and those inside it as unfinished. */
static void close_spans(struct stream *stream, struct thread *thread, size_t depth, uint64_t end,
                        enum span_state state)
{
    while (thread->spans.len > depth) {
        size_t last = --thread->spans.len;
        put_span(stream, thread, last, end, last == depth ? state : SPAN_UNFINISHED);
        thread->span_names.len = thread->spans.at[last].name;
    }
}

/* The depth of the innermost open span with this key; SIZE_MAX if there is none. */
static size_t find_span(const struct thread *thread, uint64_t key, bool by_name)
{
    for (size_t depth = thread->spans.len; depth--;)
        if (thread->spans.at[depth].key == key && thread->spans.at[depth].by_name == by_name)
            return depth;
    return SIZE_MAX;
}

static void begin_span(struct stream *stream, struct thread *thread, struct open_span span,
                       const char *name)
{
    if (stream->paused)
        return;
    /* So many can only be spans whose ends we never see. */
    if (thread->spans.len == OPEN_MAX)
        close_spans(stream, thread, 0, span.began, SPAN_UNFINISHED);
    span.id = ++stream->last_span;
    span.waited = thread->waited;
    span.name = thread->span_names.len;
    vec_push(&thread->spans, span);
    buffer_add(&thread->span_names, name, strlen(name) + 1);
}

void marks_convert(struct stream *stream, const struct timed_event *event)
{
    struct thread *thread = tasks_find_thread(&stream->tasks, event->tid);
    bool begins = event->type == TIMED_SPAN_BEGIN;
    if (thread && thread->over && begins && !stream->paused)
        stream_tally(stream, TALLY_SPANS_DROPPED, 1);
    if (!thread || thread->over)
        return;
    if (thread->polls.time)
        polls_take_mark(stream, thread);
    oncpu_settle(stream, thread, false);
    close_spans(stream, thread, find_span(thread, event->span.key, false), event->time,
                begins ? SPAN_UNFINISHED : SPAN_FINISHED);
    if (begins)
        begin_span(stream, thread, (struct open_span){.key = event->span.key, .began = event->time},
                   event->span.name);
}

bool marks_from_name(struct stream *stream, struct thread *thread, const char *text, uint64_t time)
{
    if (*text != '@' || !stream->config.live)
        return false;
    if (text[1] == '+') {
        begin_span(stream, thread, (struct open_span){.by_name = true, .began = time}, text + 2);
    } else if (text[1] == '.') {
        const struct open_span *last = thread->spans.len ? vec_last(&thread->spans) : NULL;
        if (last && last->by_name &&
            thread->span_names.len - last->name + strlen(text + 2) <= SPAN_NAME_MAX + 1) {
            thread->span_names.len--;
            buffer_add(&thread->span_names, text + 2, strlen(text + 2) + 1);
        }
    } else if (!strcmp(text, "@-")) {
        close_spans(stream, thread, find_span(thread, 0, true), time, SPAN_FINISHED);
    } else if (!strcmp(text, "@pause") || !strcmp(text, "@resume")) {
        if (stream->config.request_pause)
            stream->config.request_pause(!strcmp(text, "@pause"));
    } else {
        return false;
    }
    return true;
}

uint64_t marks_innermost_span(const struct stream *stream, const struct thread *thread)
{
    if (thread->spans.len)
        return vec_last(&thread->spans)->id;
    struct outer_span outer = thread->process->outer_span;
    const struct thread *owner = outer.id ? tasks_find_thread(&stream->tasks, outer.tid) : NULL;
    for (size_t depth = 0; owner && !owner->over && depth < owner->spans.len; depth++)
        if (owner->spans.at[depth].id == outer.id)
            return outer.id;
    return 0;
}

void marks_abandon(struct stream *stream, bool all)
{
    vec_each (entry, &stream->tasks.threads) {
        struct thread *thread = *entry;
        const struct process *process = thread->process;
        if (all || thread->over || process->over)
            close_spans(stream, thread, 0,
                        thread->over    ? thread->ended
                        : process->over ? process->ended
                                        : stream->now,
                        SPAN_UNFINISHED);
    }
}

void marks_end_part(struct stream *stream)
{
    vec_each (thread, &stream->tasks.threads)
        for (size_t depth = 0; depth < (*thread)->spans.len; depth++)
            put_span(stream, *thread, depth, stream->now, SPAN_OPEN);
}
