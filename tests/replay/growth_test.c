/* What this release does with the recordings of a later one: GROWTH in oprec.data(5). */
#include "libsample/base/file.h"
#include "libsample/format/reader.h"
#include "libsample/format/schema.h"
#include "libsample/format/unpacker.h"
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
    uint32_t last_wait_kind;
    char waits[8]; /* for each, + if it goes on from the last, or else w */
};

static void collect(struct sink *sink, const struct record *record)
{
    struct collector *collector = CONTAINER_OF(sink, struct collector, sink);
    if (record->type == RECORD_UNKNOWN && record->unknown.count != UNKNOWN_CHUNK)
        buffer_add(&collector->unknown, record->unknown.block.at, record->unknown.block.len);
    else if (record->type == RECORD_IMAGE)
        collector->last_kind = record->image.kind;
    if (record->type != RECORD_WAIT)
        return;
    collector->waits[strlen(collector->waits)] = record->wait.continued ? '+' : 'w';
    collector->last_wait_kind = record->wait.kind;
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

/* Calls `visit` on the body of each chunk. */
static void each_body(const char *path, void (*visit)(struct cursor body, struct buffer *out),
                      struct buffer *out)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY);
    AUTO(buffer_free) struct buffer bytes = {0};
    assert_true(file_read(fd, &bytes, SIZE_MAX));
    AUTO(unpacker_free) struct unpacker unpacker = {.ended = true};
    unpacker_add(&unpacker, bytes.at, bytes.len);
    while (unpacker_next(&unpacker, &(struct error){0}) == FOUND_CHUNK)
        visit(cursor_over_le(unpacker.body.at, unpacker.body.len), out);
}

/* Gives the preamble one more field, and each block more columns than any has, the last "new". */
static void pack_as_later(struct cursor body, struct buffer *out)
{
    AUTO(buffer_free) struct buffer later = {0};
    struct cursor head = cursor_slice(&body, cursor_varint(&body));
    buffer_add_varint(&later, head.left + 1);
    buffer_add(&later, head.at, head.left);
    buffer_add(&later, "P", 1);
    while (body.left) {
        struct raw_block block = raw_block_next(&body);
        assert_true(block.count < 128);
        buffer_add(&later, (uint8_t[]){(uint8_t)block.type, (uint8_t)block.count, FIELDS_MAX + 1},
                   3);
        buffer_add(&later, block.bytes.at + 3, block.bytes.len - 3);
        for (uint64_t column = block.columns; column < FIELDS_MAX; column++) {
            buffer_add_varint(&later, block.count);
            vec_extend(&later, later.len + block.count);
        }
        buffer_add(&later, "\3new", 4);
    }
    struct packer *packer = packer_new();
    packer_pack(packer, &later, &(split_vec){0}, out);
    packer_free(packer);
}

static void list_later_blocks(struct cursor body, struct buffer *out)
{
    struct cursor head = cursor_slice(&body, cursor_varint(&body));
    if (head.at && head.at[head.left - 1] == 'P')
        buffer_add(out, "P", 1);
    while (body.left) {
        struct raw_block block = raw_block_next(&body);
        if (block.columns == FIELDS_MAX + 1)
            buffer_add(out, block.bytes.at, block.bytes.len);
    }
}

TEST(unknown_columns_and_kinds_of_wait_are_archived_unchanged)
{
    struct forge forge = {.events = {{"cpu-clock", "cpu-clock", "ns", EVENT_STACKS},
                                     {"off-cpu", "off-cpu", "ns", EVENT_STACKS}}};
    forge_create(&forge, "plain.data");
    forge_samples(&forge, "main", 5);
    assert_true(writer_flush(forge.writer, &(struct error){0}));
    forge_samples(&forge, "main;other", 2);
    SINK_PUT(forge.sink, RECORD_WAIT,
             .wait = {.length = 9000, .kind = 77, .waker = NO_ID, .waker_stack = NO_ID});
    forge_end(&forge, 3);
    AUTO(buffer_free) struct buffer file = {0}, before = {0}, after = {0};
    chunk_add_file_header(&file, FORMAT_VERSION);
    each_body("plain.data", pack_as_later, &file);
    AUTO_CLOSE int fd = creat("new.data", 0600);
    assert_true(file_write(fd, file.at, file.len));

    archive("new.data", "archive.data");
    each_body("new.data", list_later_blocks, &before);
    each_body("archive.data", list_later_blocks, &after);
    assert_true(before.len > 100);
    assert_int_equal(after.len, before.len);
    assert_memory_equal(after.at, before.at, before.len);
    AUTO_FREE char *want = forge_report("--format=jsonl plain.data");
    AUTO_FREE char *got = forge_report("--format=jsonl archive.data");
    assert_string_equal(got, want);
    assert_report("archive.data", true, 7);
    archive("plain.data", "archive.data");
    assert_int_equal(read_back("archive.data").last_wait_kind, 77);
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
        FOLDER_TEST(unknown_columns_and_kinds_of_wait_are_archived_unchanged),
        FOLDER_TEST(an_image_of_an_unknown_kind_keeps_its_names_and_its_kind),
        FOLDER_TEST(the_off_cpu_samples_of_version_1_are_waits_whose_pieces_are_joined),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
