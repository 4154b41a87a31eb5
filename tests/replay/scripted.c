/* Turns a script on standard input into a recording on standard output, for tests that need exact
 * answers. Times are in microseconds, and stacks are "outermost;...;leaf". The lines are:
 *
 *   wall, or flat                          first, for a recording as oprec --wall or plain oprec
 *                                          makes it; otherwise it is as with oprec -g
 *   timers                                 or first, for oprec --wall where perf is forbidden
 *   cycles                                 or first, for one of cycles at 2,000 Hz
 *   part RUN NUMBER FROM                   or first, for that part of the run with this id
 *   program PATH                           next, for frames that lie in a real binary
 *   library PATH                           one more binary of that program
 *   label KEY VALUE, or meta KEY VALUE
 *   tally NAME AMOUNT                      one of the run's totals, by its key in JSON
 *   status NUMBER                          the command's exit status
 *   event NAME                             a second event, which counts
 *   tid NUMBER                             the next new thread has this tid of an earlier one
 *   thread NAME                            later lines are of this thread; tids count from 100
 *   thread NAME~N                          or of one of several with that name
 *   fork TIME NAME                         or of this child, which is in the span that is open then
 *   exec TIME PID NAME [WORD...]           or of the process that then executes this command
 *   exit TIME                              the last process that was forked or executed ends
 *   run FROM TO STACK                      a sample at the end of each whole millisecond of it
 *   samples COUNT STACK                    a run of so many milliseconds, after all before it
 *   count TIME WEIGHT STACK                a sample of the second event
 *   wait FROM TO STACK KIND [WAKER STACK]  KIND as reports name it; WAKER is a thread's name, or ?
 *                                          for an estimated wait; its STACK may be left out
 *                                          WAKER may also be !, for a wait that timed out
 *   call NAME [TARGET]                     the system call of the next wait or piece; NAME may be -
 *   more FROM TO STACK KIND [WAKER STACK]  a further piece of that wait
 *   span FROM TO NAME [WAITED]             after the spans that it is nested in
 *   unfinished FROM TO NAME [WAITED]       a span whose end was not seen
 *
 * The lines for memory are in scripted_memory.h.
 *
 * Without a program, the frame [truncated] stands for the callers of a stack that was cut.
 * With a program, a frame is a symbol of any of the binaries, or an address in the last one that
 * has it, as objdump shows it and with 0x. The recorder's own catalog then stores the names.
 */
#include "libsample/base/clock.h"
#include "libsample/base/intern.h"
#include "libsample/catalog/catalog.h"
#include "libsample/elf/function.h"
#include "libsample/format/waits.h"
#include "libsample/format/writer.h"

#include "libsample/format/tallies.h"
#include "tests/replay/scripted_memory.h"

#include <err.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>

enum {
    FUNCTION_SIZE = 0x40,
    FIRST_TID = 100
};

struct test_script {
    struct sink *sink;
    struct catalog *catalog;
    VEC(uint32_t) binaries; /* their handles */
    char *process;          /* its name, once it has been put */
    struct interner threads, functions, calls;
    char *call;   /* of the next wait, or NULL */
    uint32_t tid; /* of the next thread, or 0 */
    struct map stacks;
    uint32_t thread, image, children, events, last_event, status;
    VEC(uint32_t) process_of; /* for each thread */
    struct scripted_memory memory;
    VEC(struct record_span) open;
    uint64_t spans, end;
};

static void put_process(struct test_script *script, const char *path, uint32_t image)
{
    script->process = must_strdup(basename(path));
    script->image = image;
    AUTO_FREE char *command = must_asprintf("./%s", script->process);
    SINK_PUT(script->sink, RECORD_META, .meta = {"command", command});
    SINK_PUT(script->sink, RECORD_PROCESS, .process = {FIRST_TID, image, script->process});
}

static void add_binary(struct test_script *script, const char *name)
{
    AUTO_FREE char *path = realpath(name, NULL);
    struct stat status;
    if (!path || stat(path, &status) != 0)
        err(1, "%s", name);
    struct catalog_mapping mapping = {.pid = (uint32_t)getpid(),
                                      .size = (uint64_t)status.st_size,
                                      .path = path,
                                      .inode = status.st_ino};
    uint32_t handle = catalog_map(script->catalog, &mapping);
    if (!catalog_binary(script->catalog, handle))
        errx(1, "%s is not a binary", name);
    vec_push(&script->binaries, handle);
    if (!script->process)
        put_process(script, path, catalog_row(script->catalog, handle));
}

static void put_real_frame(struct test_script *script, const char *name)
{
    bool is_address = strncmp(name, "0x", 2) == 0;
    for (size_t i = script->binaries.len; i--;) {
        uint32_t handle = script->binaries.at[i];
        struct binary *binary = catalog_binary(script->catalog, handle);
        uint64_t address = strtoull(name, NULL, 16), offset;
        if ((is_address || (function_address(binary, name, &address) && address)) &&
            binary_offset(binary, address, &offset)) {
            SINK_PUT(script->sink, RECORD_FRAME,
                     .frame = {catalog_row(script->catalog, handle), offset});
            catalog_hit(script->catalog, handle, offset);
            return;
        }
    }
    errx(1, "no binary has %s", name);
}

static void put_imaginary_frame(struct test_script *script, const char *name, uint32_t row)
{
    if (strcmp(name, "[truncated]") == 0) {
        SINK_PUT(script->sink, RECORD_IMAGE, .image = {IMAGE_TRUNCATED, name});
        SINK_PUT(script->sink, RECORD_FRAME, .frame = {1, CUT_STACK_COPY});
        return;
    }
    uint64_t offset = ((uint64_t)row + 1) * FUNCTION_SIZE;
    SINK_PUT(script->sink, RECORD_SYMBOL, .symbol = {0, offset, FUNCTION_SIZE, 0, name});
    SINK_PUT(script->sink, RECORD_FRAME, .frame = {0, offset});
}

static void put_thread(struct test_script *script, uint32_t id, const char *key)
{
    AUTO_FREE char *name = must_asprintf("%.*s", (int)strcspn(key, "~"), key);
    uint32_t tid = script->tid ?: FIRST_TID + id;
    script->tid = 0;
    SINK_PUT(script->sink, RECORD_THREAD, .thread = {0, tid, name});
    vec_push(&script->process_of, 0);
}

static uint32_t find_thread(struct test_script *script, const char *name)
{
    if (!script->process) {
        SINK_PUT(script->sink, RECORD_IMAGE,
                 .image = {IMAGE_FILE, "/nowhere/app", {(const uint8_t *)"id", 2}});
        put_process(script, "app", 0);
    }
    size_t known = script->threads.items.len;
    uint32_t id = intern_string(&script->threads, name);
    if (id == known)
        put_thread(script, id, name);
    return id;
}

static uint32_t find_stack(struct test_script *script, char *rest)
{
    uint32_t id = NO_ID;
    while (rest) {
        const char *name = strsep(&rest, ";");
        size_t known = script->functions.items.len;
        struct record_stack next = {id, intern_string(&script->functions, name)};
        if (next.frame == known && script->binaries.len)
            put_real_frame(script, name);
        else if (next.frame == known)
            put_imaginary_frame(script, name, next.frame);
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

static void put_child(struct test_script *script, char *rest)
{
    uint64_t time = strtoull(strsep(&rest, " "), NULL, 10) * NS_PER_US;
    struct record_span inherited = {.id = span_at(script, time), .length = UINT64_MAX};
    script->thread = intern_string(&script->threads, rest);
    uint32_t pid = FIRST_TID + script->thread;
    SINK_PUT(script->sink, RECORD_PROCESS, .process = {pid, script->image, rest, FIRST_TID, time});
    SINK_PUT(script->sink, RECORD_THREAD, .thread = {++script->children, pid, rest});
    vec_push(&script->process_of, script->children);
    script->open.len = 0;
    vec_push(&script->open, inherited);
}

static void put_exec(struct test_script *script, char *rest)
{
    uint64_t time = strtoull(strsep(&rest, " "), NULL, 10) * NS_PER_US;
    uint32_t pid = (uint32_t)strtoul(strsep(&rest, " "), NULL, 10);
    AUTO_FREE char *name = must_memdup(rest, strcspn(rest, " "));
    script->thread = intern_string(&script->threads, rest);
    SINK_PUT(script->sink, RECORD_PROCESS, .process = {pid, script->image, name, FIRST_TID, time});
    SINK_PUT(script->sink, RECORD_COMMAND, .command = {++script->children, rest});
    SINK_PUT(script->sink, RECORD_THREAD, .thread = {script->children, pid, name});
    vec_push(&script->process_of, script->children);
}

static void put_count(struct test_script *script, char *rest)
{
    uint64_t time = strtoull(strsep(&rest, " "), NULL, 10) * NS_PER_US;
    uint64_t weight = strtoull(strsep(&rest, " "), NULL, 10);
    uint32_t stack = find_stack(script, rest);
    SINK_PUT(script->sink, RECORD_SAMPLE,
             .sample = {0, script->last_event, script->thread, time, weight, stack,
                        span_at(script, time)});
}

static void put_wait(struct test_script *script, uint64_t from, uint64_t to, bool continued,
                     char **words)
{
    struct record_wait wait = {script->thread,
                               from,
                               to - from,
                               .continued = continued,
                               .stack = find_stack(script, words[0]),
                               .span = span_at(script, from),
                               NO_ID,
                               NO_ID};
    while (wait.kind < WAIT_KINDS && strcmp(wait_kind_name(wait.kind), words[1]) != 0)
        wait.kind++;
    wait.estimated = words[2] && strcmp(words[2], "?") == 0;
    if (words[2] && strcmp(words[2], "!") == 0) {
        wait.ending = ENDING_TIMEOUT;
    } else if (words[2] && !wait.estimated) {
        wait.waker = find_thread(script, words[2]);
        wait.waker_stack = find_stack(script, words[3]);
    }
    AUTO_FREE char *call = script->call;
    script->call = NULL;
    size_t known = script->calls.items.len;
    wait.call = call ? intern_string(&script->calls, call) + 1 : 0;
    wait.call_text = wait.call > known ? call : NULL;
    SINK_PUT(script->sink, RECORD_WAIT, .wait = wait);
}

static void put_run(struct test_script *script, uint64_t from, uint64_t to, char *frames)
{
    uint32_t stack = find_stack(script, frames);
    for (uint64_t time = from + NS_PER_MS; time <= to; time += NS_PER_MS)
        SINK_PUT(script->sink, RECORD_SAMPLE,
                 .sample = {0, 0, script->thread, time - NS_PER_US, NS_PER_MS, stack,
                            span_at(script, time - NS_PER_US)});
}

/* The lines that take up time in a thread. */
static void put_interval(struct test_script *script, const char *kind, char *rest)
{
    char *words[6] = {0};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = strtok_r(rest, " ", &rest);
    bool is_count = strcmp(kind, "samples") == 0;
    if (!words[0] || !words[1] || (!is_count && !words[2]))
        errx(1, "a line of %s lacks a word", kind);
    if (!script->threads.items.len)
        find_thread(script, script->process ?: "app");
    uint64_t first = strtoull(words[0], NULL, 10);
    uint64_t from = is_count ? script->end : first * NS_PER_US;
    uint64_t to = is_count ? from + first * NS_PER_MS : strtoull(words[1], NULL, 10) * NS_PER_US;
    script->end = to > script->end ? to : script->end;
    if (strcmp(kind, "wait") == 0 || strcmp(kind, "more") == 0) {
        put_wait(script, from, to, strcmp(kind, "more") == 0, words + 2);
    } else if (strcmp(kind, "span") == 0 || strcmp(kind, "unfinished") == 0) {
        struct record_span span = {script->thread,        words[2], ++script->spans,
                                   span_at(script, from), from,     to - from};
        span.waited = words[3] ? strtoull(words[3], NULL, 10) * NS_PER_US : 0;
        span.state = strcmp(kind, "span") == 0 ? SPAN_FINISHED : SPAN_UNFINISHED;
        SINK_PUT(script->sink, RECORD_SPAN, .span = span);
        vec_push(&script->open, span);
    } else {
        put_run(script, from, to, words[is_count ? 1 : 2]);
    }
}

static void put_memory(struct test_script *script, const char *kind, char *rest)
{
    uint64_t time = strtoull(strsep(&rest, " "), NULL, 10) * NS_PER_US;
    char *words[4] = {0};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = strsep(&rest, " ");
    if (!script->threads.items.len)
        find_thread(script, script->process ?: "app");
    script->end = MAX(script->end, time);
    struct record_memory record = {.time = time,
                                   .thread = script->thread,
                                   .stack = find_stack(script, words[1]),
                                   .span = span_at(script, time)};
    scripted_memory_add(&script->memory, kind,
                        (struct scripted_record){record, script->process_of.at[script->thread]},
                        words);
}

static void put_tally(struct test_script *script, char *rest)
{
    const char *name = strsep(&rest, " ");
    for (enum tally_kind kind = 0; rest && kind < TALLY_KINDS; kind++)
        if (strcmp(tally_name(kind) ?: "", name) == 0) {
            SINK_PUT(script->sink, RECORD_TALLY, .tally = {kind, strtoull(rest, NULL, 10)});
            return;
        }
    errx(1, "%s is not a tally with an amount", name);
}

static void put_line(struct test_script *script, const char *kind, char *rest)
{
    if (strcmp(kind, "program") == 0 || strcmp(kind, "library") == 0) {
        add_binary(script, rest);
    } else if (strcmp(kind, "label") == 0) {
        const char *key = strsep(&rest, " ");
        SINK_PUT(script->sink, RECORD_LABEL, .label = {key, rest});
    } else if (strcmp(kind, "meta") == 0) {
        const char *key = strsep(&rest, " ");
        SINK_PUT(script->sink, RECORD_META, .meta = {key, rest});
    } else if (strcmp(kind, "tally") == 0) {
        put_tally(script, rest);
    } else if (strcmp(kind, "event") == 0) {
        SINK_PUT(script->sink, RECORD_EVENT, .event = {rest, rest, "events", EVENT_STACKS});
        script->last_event = script->events++;
    } else if (strcmp(kind, "declare") == 0) {
        scripted_memory_declare(&script->memory, rest);
    } else if (scripted_is_memory(kind)) {
        put_memory(script, kind, rest);
    } else if (strcmp(kind, "call") == 0) {
        free(script->call);
        script->call = must_strdup(rest + (*rest == '-'));
    } else if (strcmp(kind, "fork") == 0) {
        put_child(script, rest);
    } else if (strcmp(kind, "exec") == 0) {
        put_exec(script, rest);
    } else if (strcmp(kind, "exit") == 0) {
        SINK_PUT(script->sink, RECORD_EXIT,
                 .exit = {script->children, strtoull(rest, NULL, 10) * NS_PER_US});
    } else if (strcmp(kind, "tid") == 0) {
        script->tid = (uint32_t)strtoul(rest, NULL, 10);
    } else if (strcmp(kind, "status") == 0) {
        script->status = (uint32_t)strtoul(rest, NULL, 10);
    } else if (strcmp(kind, "count") == 0) {
        put_count(script, rest);
    } else if (strcmp(kind, "thread") == 0) {
        script->thread = find_thread(script, rest);
        script->open.len = 0;
    } else {
        put_interval(script, kind, rest);
    }
}

static void begin(struct test_script *script, const char *mode, char *rest)
{
    struct sink *sink = script->sink;
    bool by_timers = strcmp(mode, "timers") == 0, wall = by_timers || strcmp(mode, "wall") == 0;
    script->last_event = wall;
    script->events = 1 + wall;
    script->memory = (struct scripted_memory){sink, script->memory.writer, &script->events};
    uint32_t flags = strcmp(mode, "flat") == 0 ? 0 : EVENT_STACKS;
    flags |= by_timers ? EVENT_TIMER : 0;
    struct utsname system;
    uname(&system);
    /* Recordings that are joined must be of different runs. */
    struct record_run run = {(uint64_t)getpid()};
    if (strcmp(mode, "part") == 0 && rest) {
        run.id = strtoull(rest, &rest, 10);
        run.part = strtoull(rest, &rest, 10);
        script->end = run.from = strtoull(rest, &rest, 10) * NS_PER_US;
    }
    SINK_PUT(sink, RECORD_RUN, .run = run);
    SINK_PUT(sink, RECORD_META, .meta = {"host", system.nodename});
    if (wall)
        SINK_PUT(sink, RECORD_META, .meta = {"default-event", "wall"});
    if (strcmp(mode, "cycles") == 0)
        SINK_PUT(sink, RECORD_EVENT, .event = {mode, mode, mode, flags, .frequency = 2000});
    else
        SINK_PUT(sink, RECORD_EVENT, .event = {"cpu-clock", "cpu-clock", "ns", flags, NS_PER_MS});
    if (wall)
        SINK_PUT(sink, RECORD_EVENT, .event = {"off-cpu", "off-cpu", "ns", EVENT_STACKS});
}

int main(void)
{
    struct writer *writer = writer_new(STDOUT_FILENO);
    struct sink *sink = writer_sink(writer);
    struct test_script script = {sink, catalog_new(&(struct catalog_config){sink, .live = true}),
                                 .memory.writer = writer};
    AUTO_FREE char *line = NULL;
    for (size_t size = 0, number = 0; getline(&line, &size, stdin) > 0; number++) {
        line[strcspn(line, "\n")] = 0;
        char *rest = line;
        const char *kind = strsep(&rest, " ");
        if (!number)
            begin(&script, kind, rest);
        if (rest && strcmp(kind, "part") != 0)
            put_line(&script, kind, rest);
    }
    scripted_memory_finish(&script.memory);
    catalog_finish(script.catalog);
    SINK_PUT(sink, RECORD_END, .end = {script.end, END_EXITED, script.status});
    struct error error;
    bool written = writer_flush(writer, &error);
    catalog_free(script.catalog);
    writer_free(writer);
    free(script.process);
    vec_free(&script.binaries);
    interner_free(&script.threads);
    interner_free(&script.functions);
    interner_free(&script.calls);
    free(script.call);
    map_free(&script.stacks);
    vec_free(&script.open);
    vec_free(&script.process_of);
    return !written;
}
