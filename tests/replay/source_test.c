/* What a new source or runtime can rely on, shown with made-up ones. */
#include "libsample/base/clock.h"
#include "libsample/base/file.h"
#include "libsample/elf/binary.h"
#include "libsample/format/reader.h"
#include "record/pipeline/converter.h"
#include "record/source/instant/frames.h"
#include "tests/replay/replay.h"

enum {
    PID = 0x7fff0000 /* above any that the kernel gives */
};

static void keep_open(struct source *source)
{
    (void)source;
}

static struct source *open_bytes(struct source_set *sources, struct error *error)
{
    (void)error;
    static const struct source_ops ops = {.close = keep_open};
    static struct source source = {.ops = &ops};
    struct record_event bytes = {
        .name = "allocated", .requested = "allocated", .unit = "bytes", .flags = EVENT_USER};
    vec_push(&sources->declared.events, (struct source_event){.record = bytes});
    return &source;
}

static void post(struct source_set *sources, struct timed_event event)
{
    event.pid = event.tid = PID;
    queue_post(&sources->queue, &event);
}

static void record_bytes(const char *path)
{
    struct session_options options = {.target.repeat = 1, .output.path = (char *)path};
    struct target target = {.options = &options.target};
    source_open_function *const list[] = {open_bytes, NULL};
    struct source_set sources;
    struct output output;
    struct converter converter;
    struct error error;
    assert_true(output_open(&output, &options.output, &error) &&
                sources_open(&sources, &options.sources, &target, list, &error) &&
                sources_start(&sources, &error) &&
                converter_open(&converter, &options, &sources, &output, &error) &&
                output_commit(&output, &error));
    converter_start(&converter);
    post(&sources, (struct timed_event){.type = TIMED_NAME, .name = {.text = "app", .exec = true}});
    post(&sources,
         (struct timed_event){.type = TIMED_MAP,
                              .map = {.start = 0x1000, .size = 0x1000, .path = "/nowhere/app"}});
    post(&sources,
         (struct timed_event){.type = TIMED_SAMPLE, .sample = {.ip = 0x1010, .weight = 64}});
    post(&sources,
         (struct timed_event){.type = TIMED_SAMPLE, .sample = {.ip = 0x1020, .weight = 8}});
    converter_stop(&converter);
    assert_true(converter_finish(&converter, &(struct source_totals){0}, &error));
    converter_close(&converter);
    sources_close(&sources);
    output_close(&output);
}

TEST(a_source_that_is_not_perf_makes_a_whole_recording_alone)
{
    AUTO_FREE char *path = must_asprintf("%s/source_test.%d", getenv("TMPDIR") ?: "/tmp", getpid());
    record_bytes(path);
    static char bytes[1 << 16];
    AUTO_CLOSE int fd = file_open_regular(path);
    ssize_t size = read(fd, bytes, sizeof bytes);
    unlink(path);

    REPLAY(.live = false);
    struct reader *reader = reader_new(&r->sink);
    struct reader_faults faults;
    struct error error;
    assert_true(reader_feed(reader, bytes, (size_t)size, &error) &&
                reader_finish(reader, &faults, &error) && !reader_faults_any(&faults));
    reader_free(reader);
    assert_int_equal(r->samples.len, 2);
    assert_int_equal(r->samples.at[0].sample.weight, 64);
    assert_int_equal(r->samples.at[1].sample.weight, 8);
    assert_string_equal(finish(r), "app/2147418112 app+10\napp/2147418112 app+20\n");
}

/* Both interpreters are in this program's file: one's loop is its first 16 bytes, and the other's
 * is the next 16. */
static enum interpreter_support find_loop(struct binary *binary, extent_vec *loop, uint64_t offset)
{
    struct extent extent = {.size = 16};
    assert_true(binary_vaddr(binary, offset, &extent.start));
    vec_push(loop, extent);
    return INTERPRETER_KNOWN;
}

static enum interpreter_support examine_first(struct binary *binary, extent_vec *loop)
{
    return find_loop(binary, loop, 0);
}

static enum interpreter_support examine_second(struct binary *binary, extent_vec *loop)
{
    return find_loop(binary, loop, 16);
}

static bool is_any_name(const char *path)
{
    return *path;
}

static bool site_of(void *state, const struct walk_frame *frame, pid_t pid,
                    struct interpreted_site *site)
{
    (void)pid;
    *site = (struct interpreted_site){
        .file = *(const char **)state, .function = "f", .line = (uint32_t)frame->offset};
    return true;
}

static void free_nothing(void *state)
{
    (void)state;
}

struct two_runtimes {
    struct sample_hook hook;
    struct runtime_frames frames[2];
};

static enum amendment amend(struct sample_hook *hook, struct resolver *resolver,
                            const struct timed_event *event)
{
    struct runtime_frames *frames = CONTAINER_OF(hook, struct two_runtimes, hook)->frames;
    assert_int_equal(runtime_frames_add(&frames[0], resolver, event), AMEND_DONE);
    assert_int_equal(runtime_frames_add(&frames[1], resolver, event), AMEND_DONE);
    return AMEND_DONE;
}

static void end_part(struct sample_hook *hook, uint64_t samples, struct sink *sink)
{
    for (size_t i = 0; i < 2; i++)
        runtime_frames_end_part(&CONTAINER_OF(hook, struct two_runtimes, hook)->frames[i], samples,
                                "", sink);
}

/* Follows an interpreter, whose walk has found one frame in `file` at the sample. */
static void follow(struct runtime_frames *frames, const struct interpreter *interpreter,
                   const char *file)
{
    *frames = (struct runtime_frames){.captures = captures_new(interpreter, WALK_DEPTH_MAX),
                                      .is_read = true};
    frames->interleaver = interleaver_new(&frames->captures);
    *(const char **)frames->captures.state = file;
    struct walk_stack stack = {
        .header = {.type = WALK_STACK, .size = offsetof(struct walk_stack, frames[1])},
        .time = 100,
        .ip = 0x1001,
        .tid = 7,
        .count = 1,
        .frames = {{.code = 1, .offset = 5, .is_entry = true}}};
    captures_add(&frames->captures, &stack, stack.header.size);
}

/* Gives one event, which maps the start of this program. */
struct program_feed {
    struct event_feed feed;
    char *path;
    struct build_id id;
};

static bool take_mapping(struct event_feed *feed, struct timed_event *out, uint64_t *next_time)
{
    const struct program_feed *program = CONTAINER_OF(feed, struct program_feed, feed);
    *out = (struct timed_event){.type = TIMED_MAP,
                                .time = 20,
                                .pid = 7,
                                .tid = 7,
                                .map = {.start = 0x1000,
                                        .size = 0x1000,
                                        .path = program->path,
                                        .build_id = {program->id.at, program->id.len}}};
    *next_time = 0;
    return false;
}

TEST(two_interpreters_each_add_their_frames_to_one_stack)
{
    const struct interpreter first = {.is_named = is_any_name,
                                      .examine = examine_first,
                                      .state_size = sizeof(char *),
                                      .site = site_of,
                                      .free = free_nothing};
    struct interpreter second = first;
    second.examine = examine_second;
    struct two_runtimes both = {.hook = {.amend = amend, .end_part = end_part}};
    follow(&both.frames[0], &first, "inner.one");
    follow(&both.frames[1], &second, "outer.two");

    REPLAY(.hook = &both.hook);
    comm(r, 10, MAIN(7), "app", PERF_RECORD_MISC_COMM_EXEC);
    AUTO_FREE char *path = realpath("/proc/self/exe", NULL);
    struct error error;
    struct binary *binary = binary_open(path, &error);
    struct program_feed program = {
        .feed.take = take_mapping, .path = path, .id = binary_identity(binary).build_id};
    binary_close(binary);
    merge_add(&r->merge, &program.feed, 20);
    SAMPLE(r, 100, MAIN(7), USER, CHAINED, 0x1001, PERF_CONTEXT_USER, 0x1001, 0x1015, 0x1031);
    assert_string_equal(strchr(finish(r), ';'),
                        ";source_test+30;outer.two+76d32b000005;source_test+14;"
                        "inner.one+76d32b000005;source_test+1\n");
    captures_free(&both.frames[0].captures);
    captures_free(&both.frames[1].captures);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_source_that_is_not_perf_makes_a_whole_recording_alone),
        cmocka_unit_test(two_interpreters_each_add_their_frames_to_one_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
