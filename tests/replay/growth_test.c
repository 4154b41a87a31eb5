/* What this release does with the recordings of a later one: GROWTH in oprec.data(5). */
#include "libsample/base/file.h"
#include "libsample/format/reader.h"
#include "libsample/format/writer.h"
#include "report/out/data/archive.h"
#include "report/symbols/symbols.h"
#include "tests/unit/forge.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <jansson.h>

/* Two records of type 99, in two columns. */
static const uint8_t NEW_BLOCK[] = {99, 2, 2, 2, 5, 6, 4, 'a', 0, 'b', 0};

struct collector {
    struct sink sink;
    struct buffer unknown;
    uint32_t last_kind;
    char waits[8]; /* for each, + if it goes on from the last, or else w */
};

static void collect(struct sink *sink, const struct record *record)
{
    struct collector *collector = CONTAINER_OF(sink, struct collector, sink);
    if (record->type == RECORD_UNKNOWN)
        buffer_add(&collector->unknown, record->unknown.block.at, record->unknown.block.len);
    else if (record->type == RECORD_IMAGE)
        collector->last_kind = record->image.kind;
    else if (record->type == RECORD_WAIT)
        collector->waits[strlen(collector->waits)] = record->wait.continued ? '+' : 'w';
}

static struct collector read_back(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY);
    AUTO(buffer_free) struct buffer bytes = {0};
    assert_true(file_read(fd, &bytes, SIZE_MAX));
    struct collector collector = {{collect}};
    struct reader *reader = reader_new(&collector.sink);
    assert_true(reader_feed(reader, bytes.at, bytes.len, &(struct error){0}));
    assert_true(reader_at_end(reader));
    reader_free(reader);
    return collector;
}

static void archive(char *from, const char *to)
{
    FILE *out = fopen(to, "w");
    struct symbols *symbols = symbols_new(&(struct symbols_config){0});
    AUTO(string_vec_free) string_vec warnings = {0};
    assert_true(
        archive_inputs(out, &(string_vec){&from, 1}, symbols, &warnings, &(struct error){0}));
    symbols_free(symbols);
    fclose(out);
}

static void assert_report(const char *path, bool complete, int samples)
{
    json_t *report = forge_json(path);
    assert_int_equal(json_is_true(json_object_get(report, "complete")), complete);
    json_t *row = json_array_get(json_object_get(report, "rows"), 0);
    assert_int_equal(json_integer_value(json_array_get(json_object_get(row, "samples"), 0)),
                     samples);
    json_decref(report);
}

TEST(a_required_feature_that_we_lack_is_refused_by_name)
{
    struct forge forge = {.meta = {{"requires", "time-travel"}}};
    forge_create(&forge, "new.data");
    forge_samples(&forge, "main", 5);
    forge_end(&forge, 0);
    assert_says("-l new.data", "error: new.data: the recording requires the feature 'time-travel'");
    assert_omits("-l new.data", "main");
}

TEST(an_unknown_record_is_announced_and_archived_unchanged)
{
    struct forge forge = {0};
    forge_create(&forge, "new.data");
    forge_samples(&forge, "main", 5);
    SINK_PUT(forge.sink, RECORD_UNKNOWN, .unknown = {.block = {NEW_BLOCK, sizeof NEW_BLOCK}});
    forge_samples(&forge, "main", 2);
    forge_end(&forge, 0);
    archive("new.data", "archive.data");
    const char *paths[] = {"new.data", "archive.data"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        assert_report(paths[i], false, 7);
        assert_says(paths[i], "does not know");
        struct collector found = read_back(paths[i]);
        assert_int_equal(found.unknown.len, sizeof NEW_BLOCK);
        assert_memory_equal(found.unknown.at, NEW_BLOCK, sizeof NEW_BLOCK);
        buffer_free(&found.unknown);
    }
}

TEST(an_image_of_an_unknown_kind_keeps_its_names_and_its_kind)
{
    struct forge forge = {0};
    forge_create(&forge, "new.data");
    SINK_PUT(forge.sink, RECORD_IMAGE, .image = {77, "[shader]"});
    SINK_PUT(forge.sink, RECORD_SYMBOL, .symbol = {1, 0x100, 0x40, 0, "blur"});
    SINK_PUT(forge.sink, RECORD_FRAME, .frame = {1, 0x123});
    SINK_PUT(forge.sink, RECORD_STACK, .stack = {NO_ID, 0});
    SINK_PUT(forge.sink, RECORD_SAMPLE, .sample = {.weight = 1000});
    forge_end(&forge, 0);
    archive("new.data", "archive.data");
    assert_says("-l new.data", "blur");
    assert_says("-l archive.data", "blur");
    assert_report("archive.data", true, 1);
    assert_int_equal(read_back("archive.data").last_kind, 77);
}

TEST(the_off_cpu_samples_of_version_1_are_waits_whose_pieces_are_joined)
{
    struct forge forge = {.events = {{"off-cpu", "off-cpu", "ns", EVENT_STACKS}}};
    forge_create(&forge, "old.data");
    const uint64_t pieces[][2] = {{1999, 900000500}, {900002499, 7000}, {900020000, 5000}};
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        forge.sample = (struct record_sample){NO_ID, .time = pieces[i][0], .weight = pieces[i][1]};
        forge_samples(&forge, "main;nap", 1);
    }
    forge_end(&forge, 0);
    archive("old.data", "archive.data");
    assert_string_equal(read_back("old.data").waits, "w+w");
    assert_string_equal(read_back("archive.data").waits, "w+w");
    assert_report("archive.data", true, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(a_required_feature_that_we_lack_is_refused_by_name),
        FOLDER_TEST(an_unknown_record_is_announced_and_archived_unchanged),
        FOLDER_TEST(an_image_of_an_unknown_kind_keeps_its_names_and_its_kind),
        FOLDER_TEST(the_off_cpu_samples_of_version_1_are_waits_whose_pieces_are_joined),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
