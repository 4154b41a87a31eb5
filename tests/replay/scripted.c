/* Turns a script on standard input into a recording on standard output, for tests that need exact
 * times. Times are in microseconds, and stacks are "outermost;...;leaf". The lines are:
 *
 *   wall                                   first, for a recording as oprec --wall makes it
 *   thread NAME                            later lines are of this thread; tids count from 100
 *   run FROM TO STACK                      a sample at the end of each whole millisecond of it
 *   wait FROM TO STACK KIND [WAKER STACK]  KIND as reports name it; WAKER is a thread's name
 *   span FROM TO NAME                      after the spans that it is nested in
 */
#include "libsample/base/clock.h"
#include "libsample/base/intern.h"
#include "libsample/format/waits.h"
#include "libsample/format/writer.h"

#include <stdio.h>

enum {
    FUNCTION_SIZE = 0x40
};

struct test_script {
    struct sink *sink;
    struct interner threads, functions;
    struct map stacks;
    uint32_t thread;
    VEC(struct record_span) open;
    uint64_t spans, end;
};

static uint32_t find_thread(struct test_script *script, const char *name)
{
    size_t known = script->threads.items.len;
    uint32_t id = intern_string(&script->threads, name);
    if (id == known)
        SINK_PUT(script->sink, RECORD_THREAD, .thread = {0, 100 + id, name});
    return id;
}

static uint32_t find_stack(struct test_script *script, char *rest)
{
    uint32_t id = NO_ID;
    while (rest) {
        const char *name = strsep(&rest, ";");
        size_t known = script->functions.items.len;
        struct record_stack next = {id, intern_string(&script->functions, name)};
        uint64_t offset = ((uint64_t)next.frame + 1) * FUNCTION_SIZE;
        if (next.frame == known) {
            SINK_PUT(script->sink, RECORD_SYMBOL, .symbol = {0, offset, FUNCTION_SIZE, 0, name});
            SINK_PUT(script->sink, RECORD_FRAME, .frame = {0, offset});
        }
        uint32_t fresh = (uint32_t)script->stacks.len;
        id = map_intern(&script->stacks, map_pair(next.parent, next.frame), fresh);
        if (id == fresh)
            SINK_PUT(script->sink, RECORD_STACK, .stack = next);
    }
    return id;
}

/* The innermost span that is still open then, or 0. */
static uint64_t span_at(struct test_script *script, uint64_t time)
{
    while (script->open.len &&
           vec_last(&script->open)->time + vec_last(&script->open)->length <= time)
        script->open.len--;
    return script->open.len ? vec_last(&script->open)->id : 0;
}

static void put_wait(struct test_script *script, uint64_t from, uint64_t to, char **words)
{
    struct record_wait wait = {script->thread,
                               from,
                               to - from,
                               .stack = find_stack(script, words[0]),
                               .span = span_at(script, from),
                               NO_ID,
                               NO_ID};
    while (wait.kind < WAIT_KINDS && strcmp(wait_kind_name(wait.kind), words[1]) != 0)
        wait.kind++;
    if (words[2]) {
        wait.waker = find_thread(script, words[2]);
        wait.waker_stack = find_stack(script, words[3]);
    }
    SINK_PUT(script->sink, RECORD_WAIT, .wait = wait);
}

static void put_line(struct test_script *script, char **words)
{
    if (strcmp(words[0], "thread") == 0) {
        script->thread = find_thread(script, words[1]);
        script->open.len = 0;
        return;
    }
    uint64_t from = strtoull(words[1], NULL, 10) * NS_PER_US;
    uint64_t to = strtoull(words[2], NULL, 10) * NS_PER_US;
    script->end = to > script->end ? to : script->end;
    if (strcmp(words[0], "wait") == 0) {
        put_wait(script, from, to, words + 3);
    } else if (strcmp(words[0], "span") == 0) {
        struct record_span span = {script->thread,        words[3], ++script->spans,
                                   span_at(script, from), from,     to - from};
        SINK_PUT(script->sink, RECORD_SPAN, .span = span);
        vec_push(&script->open, span);
    } else {
        uint32_t stack = find_stack(script, words[3]);
        for (uint64_t time = from + NS_PER_MS; time <= to; time += NS_PER_MS)
            SINK_PUT(script->sink, RECORD_SAMPLE,
                     .sample = {NO_ID, 0, script->thread, time - NS_PER_US, NS_PER_MS, stack,
                                span_at(script, time - NS_PER_US)});
    }
}

static void begin(struct sink *sink, bool wall)
{
    SINK_PUT(sink, RECORD_RUN, .run = {1});
    SINK_PUT(sink, RECORD_META, .meta = {"command", "./app"});
    if (wall)
        SINK_PUT(sink, RECORD_META, .meta = {"default-event", "wall"});
    SINK_PUT(sink, RECORD_EVENT,
             .event = {"cpu-clock", "cpu-clock", "ns", EVENT_STACKS, NS_PER_MS});
    if (wall)
        SINK_PUT(sink, RECORD_EVENT, .event = {"off-cpu", "off-cpu", "ns", EVENT_STACKS});
    SINK_PUT(sink, RECORD_IMAGE, .image = {IMAGE_FILE, "/nowhere/app", {(const uint8_t *)"id", 2}});
    SINK_PUT(sink, RECORD_PROCESS, .process = {100, 0, "app"});
}

int main(void)
{
    struct writer *writer = writer_new(STDOUT_FILENO);
    struct test_script script = {writer_sink(writer)};
    AUTO_FREE char *line = NULL;
    for (size_t size = 0, number = 0; getline(&line, &size, stdin) > 0; number++) {
        char *words[8] = {0}, *rest = line;
        for (size_t i = 0; i < COUNT_OF(words); i++)
            words[i] = strtok_r(rest, " \n", &rest);
        if (!number)
            begin(script.sink, strcmp(line, "wall") == 0);
        if (words[0] && words[1])
            put_line(&script, words);
    }
    SINK_PUT(script.sink, RECORD_END, .end = {script.end, END_EXITED});
    struct error error;
    bool written = writer_flush(writer, &error);
    writer_free(writer);
    interner_free(&script.threads);
    interner_free(&script.functions);
    map_free(&script.stacks);
    vec_free(&script.open);
    return !written;
}
