/* A reader's sums of samples are those of the samples that were written, and are checked alike. */
#include "libsample/base/clock.h"
#include "libsample/base/file.h"
#include "libsample/format/reader.h"
#include "libsample/format/writer.h"
#include "tests/unit/unit.h"

#include <sys/mman.h>
#include <sys/param.h>

enum {
    PARTS = 2,
    EVENTS = 3,
    THREADS = 6,
    GROUPS = 2,
    STACKS = 700,
};

struct sums_seen {
    struct sums_of_one {
        uint64_t count, weight, order;
    } of[PARTS][GROUPS][EVENTS][STACKS];
    uint64_t latest[PARTS];
    uint64_t distinct;
};

struct adder {
    struct sink sink;
    uint64_t part, samples_put;
    struct sums_seen seen;
};

static bool always(struct sink *sink)
{
    (void)sink;
    return true;
}

static uint32_t group_of(struct sink *sink, uint32_t thread, uint32_t event)
{
    (void)sink, (void)event;
    return thread % GROUPS;
}

static void add_sum(struct sink *sink, const struct sample_sum *sum)
{
    struct adder *adder = CONTAINER_OF(sink, struct adder, sink);
    struct sums_of_one *one = &adder->seen.of[adder->part][sum->group][sum->event][sum->stack];
    one->order = one->order ?: ++adder->seen.distinct;
    one->count += sum->count;
    one->weight += MIN(sum->weight, UINT64_MAX - one->weight);
}

static void add_time(struct sink *sink, uint64_t time)
{
    struct adder *adder = CONTAINER_OF(sink, struct adder, sink);
    adder->seen.latest[adder->part] = MAX(adder->seen.latest[adder->part], time);
}

static void add_record(struct sink *sink, const struct record *record)
{
    struct adder *adder = CONTAINER_OF(sink, struct adder, sink);
    const struct record_sample *sample = &record->sample;
    if (record->type == RECORD_RUN)
        adder->part = record->run.part;
    if (record->type != RECORD_SAMPLE)
        return;
    adder->samples_put++;
    add_sum(sink, &(struct sample_sum){sample->thread % GROUPS, sample->event, sample->stack, 1,
                                       sample->weight});
    add_time(sink, sample->time);
}

static const struct summing summing = {always, group_of, add_sum, add_time};

static struct adder *adder_new(const struct summing *how)
{
    struct adder *adder = must_calloc(1, sizeof *adder);
    adder->sink = (struct sink){add_record, how};
    return adder;
}

static void begin_part(struct sink *sink, uint64_t part)
{
    SINK_PUT(sink, RECORD_RUN, .run = {1, part});
    for (int i = 0; i < EVENTS; i++)
        SINK_PUT(sink, RECORD_EVENT, .event = {"cycles"});
    SINK_PUT(sink, RECORD_IMAGE, .image = {IMAGE_FILE, "/app"});
    SINK_PUT(sink, RECORD_PROCESS, .process = {1, 0, "app"});
    for (uint32_t i = 0; i < THREADS; i++)
        SINK_PUT(sink, RECORD_THREAD, .thread = {0, i, "app"});
    SINK_PUT(sink, RECORD_FRAME, .frame = {0, 0});
    for (uint32_t i = 0; i < STACKS; i++)
        SINK_PUT(sink, RECORD_STACK, .stack = {i - 1, 0});
}

/* Frees the writer, and returns whether the reader took what it wrote. */
static bool read_back(struct writer *writer, int fd, struct sink *sink, struct error *error)
{
    assert_true(writer_flush(writer, error));
    writer_free(writer);
    AUTO(buffer_free) struct buffer bytes = {0};
    lseek(fd, 0, SEEK_SET);
    assert_true(file_read(fd, &bytes, SIZE_MAX));
    struct reader *reader = reader_new(sink);
    bool read = reader_feed(reader, bytes.at, bytes.len, error) &&
                reader_finish(reader, &(struct reader_faults){0}, error);
    reader_free(reader);
    return read;
}

/* Each field stays as it is for a while, as it does in real recordings. */
static void change(struct record_sample *sample, uint64_t *seed)
{
    static const uint32_t cpus[] = {NO_ID, 0, 1, 256, 70000}; /* two of which share their lanes */
    static const uint64_t weights[] = {0, 1, 40000, UINT64_MAX / 2};
    if (!random_below(seed, 3))
        sample->cpu = cpus[random_below(seed, COUNT_OF(cpus))];
    if (!random_below(seed, 400))
        sample->event = random_below(seed, EVENTS);
    if (!random_below(seed, 400))
        sample->thread = random_below(seed, THREADS);
    if (!random_below(seed, 400))
        sample->weight = weights[random_below(seed, COUNT_OF(weights))];
    sample->stack = random_below(seed, STACKS);
    sample->time += random_below(seed, 300) * NS_PER_US;
}

TEST(sums_and_single_samples_add_up_to_what_was_written)
{
    for (uint64_t turn = 0; turn < 4; turn++) {
        AUTO_CLOSE int fd = memfd_create("recording", 0);
        struct writer *writer = writer_new(fd);
        AUTO_FREE struct adder *written = adder_new(NULL);
        uint64_t seed = turn + 1;
        for (written->part = 0; written->part < PARTS; written->part++) {
            begin_part(writer_sink(writer), written->part);
            struct record record = {RECORD_SAMPLE, .sample = {.weight = 7}};
            /* The first are all alike, and more than one sum can count. */
            for (int i = -UINT16_MAX - 2; i < 20000; i++) {
                if (i >= 0)
                    change(&record.sample, &seed);
                writer_sink(writer)->put(writer_sink(writer), &record);
                add_record(&written->sink, &record);
                if (!random_below(&seed, 5000))
                    assert_true(writer_flush(writer, &(struct error){0}));
            }
        }
        AUTO_FREE struct adder *read = adder_new(turn % 2 ? &summing : NULL);
        assert_true(read_back(writer, fd, &read->sink, &(struct error){0}));
        assert_int_equal(read->samples_put, turn % 2 ? 0 : written->samples_put);
        assert_true(!memcmp(&read->seen, &written->seen, sizeof read->seen));
    }
}

TEST(a_row_that_is_not_defined_is_refused_in_sums_too)
{
    static const struct {
        struct record_sample sample;
        const char *said;
    } cases[] = {
        {{.event = EVENTS}, "the event of a sample"},
        {{.event = NO_ID}, "the event of a sample"},
        {{.thread = THREADS}, "the thread of a sample"},
        {{.stack = STACKS}, "the stack of a sample"},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        AUTO_CLOSE int fd = memfd_create("recording", 0);
        struct writer *writer = writer_new(fd);
        begin_part(writer_sink(writer), 0);
        for (int sound = 0; sound < 300; sound++)
            SINK_PUT(writer_sink(writer), RECORD_SAMPLE, .sample = {0});
        SINK_PUT(writer_sink(writer), RECORD_SAMPLE, .sample = cases[i / 2].sample);
        AUTO_FREE struct adder *read = adder_new(i % 2 ? &summing : NULL);
        struct error error;
        assert_false(read_back(writer, fd, &read->sink, &error));
        assert_non_null(strstr(error.text, cases[i / 2].said));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_and_single_samples_add_up_to_what_was_written),
        cmocka_unit_test(a_row_that_is_not_defined_is_refused_in_sums_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
