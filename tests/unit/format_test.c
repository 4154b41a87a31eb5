/* The file format: random records come back as they went in, and damage costs only its chunks. */
#include "libsample/base/file.h"
#include "libsample/format/dump.h"
#include "libsample/format/planes.h"
#include "libsample/format/reader.h"
#include "libsample/format/writer.h"
#include "tests/unit/checker.h"
#include "tests/unit/unit.h"

#include <sys/mman.h>

enum {
    CHUNKS = 6,
    TWO_HEADERS = 32, /* a file with waits has a second header, of version 2 */
    PER_TYPE = 8      /* records in each chunk */
};

static const uint64_t ALL_SAMPLES = (uint64_t)CHUNKS * PER_TYPE;

struct made {
    struct buffer bytes;
    size_t ends[CHUNKS];
    char *dump;
};

static void fill(struct record *record, const uint32_t *rows, uint64_t *seed)
{
    static const char *const texts[] = {"", "main", "a\"\n\xff", "/usr/lib/libc.so.6"};
    for (const struct field *field = schemas[record->type].fields; field->name; field++) {
        const char *text = texts[random_below(seed, COUNT_OF(texts))];
        uint64_t value = random_next(seed);
        value >>= random_below(seed, 64);
        bool optional = field->coding == CODING_OPTIONAL || field->coding == CODING_BACK;
        if (field->coding == CODING_STRING)
            *(const char **)field_in(field, record) = text;
        else if (field->coding == CODING_BYTES)
            *(struct bytes *)field_in(field, record) = (struct bytes){(void *)text, strlen(text)};
        else if (field->coding == CODING_TIME)
            field_set(field, record, value - value % 1000);
        else if (optional && (!value || !rows[field->table]))
            field_set(field, record, NO_ID);
        else
            field_set(field, record, field->table ? value % rows[field->table] : value);
    }
    if (record->type == RECORD_IMAGE)
        record->image.kind %= IMAGE_DAMAGED;
    if (record->type == RECORD_SAMPLE && random_below(seed, 8)) {
        struct record_sample *plain = &record->sample;
        plain->span = plain->address = plain->latency = plain->region = plain->level = 0;
    }
    if (record->type == RECORD_WAIT)
        record->wait.kind %= WAIT_KINDS;
}

static size_t count_in_chunk(enum record_type type, size_t chunk)
{
    if (type == RECORD_RUN || type == RECORD_EVENT)
        return chunk == 0;
    return type == RECORD_END ? chunk == CHUNKS - 1 : PER_TYPE;
}

static struct made make(uint64_t seed)
{
    struct made made = {0};
    size_t size;
    FILE *text = open_memstream(&made.dump, &size);
    struct dump dump = dump_to(text);
    AUTO_CLOSE int fd = memfd_create("recording", 0);
    struct writer *writer = writer_new(fd);
    for (size_t chunk = 0; chunk < CHUNKS; chunk++) {
        for (int turn = RECORD_RUN; turn <= RECORD_TYPES; turn++) {
            int type = turn == RECORD_TYPES ? RECORD_END : turn;
            for (size_t left = turn == RECORD_END ? 0 : count_in_chunk(type, chunk); left--;) {
                struct record record = {type};
                fill(&record, dump.rows, &seed);
                writer_sink(writer)->put(writer_sink(writer), &record);
                dump.sink.put(&dump.sink, &record);
            }
        }
        assert_true(writer_flush(writer, &(struct error){0}));
        made.ends[chunk] = writer_bytes(writer);
    }
    writer_free(writer);
    fclose(text);
    lseek(fd, 0, SEEK_SET);
    assert_true(file_read(fd, &made.bytes, SIZE_MAX));
    return made;
}

static void made_free(struct made *made)
{
    buffer_free(&made->bytes);
    free(made->dump);
}

/* Returns whether the recording is complete. */
static bool read_into(struct sink *sink, const uint8_t *bytes, size_t size, size_t piece)
{
    struct reader *reader = reader_new(sink);
    struct error error;
    for (size_t done = 0; done < size; done += piece)
        assert_true(
            reader_feed(reader, bytes + done, piece < size - done ? piece : size - done, &error));
    struct reader_faults faults;
    assert_true(reader_finish(reader, &faults, &error));
    reader_free(reader);
    return !faults.skipped_bytes && !faults.missing_chunks && !faults.unfinished_runs;
}

static uint32_t samples_in_damaged(const uint8_t *bytes, size_t size)
{
    struct checker checker = {{check_record}};
    assert_false(read_into(&checker.sink, bytes, size, 4096));
    return checker.rows[RECORD_SAMPLE];
}

TEST(records_read_back_from_pieces_of_any_size)
{
    for (uint64_t seed = 1; seed < 40; seed++) {
        AUTO(made_free) struct made made = make(seed << 32);
        AUTO_FREE char *text = NULL;
        size_t size;
        struct dump dump = dump_to(open_memstream(&text, &size));
        assert_true(read_into(&dump.sink, made.bytes.at, made.bytes.len, seed * seed));
        fclose(dump.out);
        assert_string_equal(text, made.dump);
    }
}

TEST(a_cut_at_any_byte_keeps_the_chunks_before_it)
{
    AUTO(made_free) struct made made = make(1);
    size_t whole = 0;
    for (size_t size = 0; size < made.bytes.len; size++) {
        whole += size == made.ends[whole];
        assert_int_equal(samples_in_damaged(made.bytes.at, size), whole * PER_TYPE);
    }
}

TEST(a_flipped_bit_costs_its_chunk_and_no_other)
{
    AUTO(made_free) struct made made = make(2);
    uint64_t seed = 1;
    for (int trial = 0; trial < 3000; trial++) {
        size_t byte = READER_MAGIC_SIZE + random_below(&seed, made.bytes.len - READER_MAGIC_SIZE);
        uint8_t bit = 1 << random_below(&seed, 8);
        made.bytes.at[byte] ^= bit;
        assert_int_equal(samples_in_damaged(made.bytes.at, made.bytes.len),
                         ALL_SAMPLES - (byte < TWO_HEADERS ? 0 : PER_TYPE));
        made.bytes.at[byte] ^= bit;
    }
}

TEST(a_chunk_that_is_dropped_or_doubled_is_noticed)
{
    AUTO(made_free) struct made made = make(3);
    for (size_t chunk = 1; chunk < CHUNKS - 1; chunk++) {
        size_t start = made.ends[chunk - 1], end = made.ends[chunk];
        AUTO(buffer_free) struct buffer dropped = {0}, doubled = {0};
        buffer_add(&dropped, made.bytes.at, start);
        buffer_add(&dropped, made.bytes.at + end, made.bytes.len - end);
        assert_between(samples_in_damaged(dropped.at, dropped.len), chunk * PER_TYPE,
                       ALL_SAMPLES - PER_TYPE);
        buffer_add(&doubled, made.bytes.at, end);
        buffer_add(&doubled, made.bytes.at + start, made.bytes.len - start);
        assert_int_equal(samples_in_damaged(doubled.at, doubled.len), ALL_SAMPLES);
    }
}

TEST(planes_are_as_the_manual_shows_and_must_hold_every_code)
{
    const uint8_t column[] = {0x01, 0xac, 0x05, 0x02};
    struct planes planes;
    assert_true(planes_open(&planes, cursor_over(column, sizeof column), 3));
    uint64_t codes[3];
    planes_take(&planes, codes, 3);
    assert_memory_equal(codes, ((uint64_t[]){1, 300, 5}), sizeof codes);
    for (size_t size = 0; size < sizeof column; size++)
        assert_false(planes_open(&planes, cursor_over(column, size), 3));

    uint8_t overlong[PLANES + 1] = {0};
    memset(overlong, 0x80, PLANES);
    assert_false(planes_open(&planes, cursor_over(overlong, sizeof overlong), 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_read_back_from_pieces_of_any_size),
        cmocka_unit_test(a_cut_at_any_byte_keeps_the_chunks_before_it),
        cmocka_unit_test(a_flipped_bit_costs_its_chunk_and_no_other),
        cmocka_unit_test(a_chunk_that_is_dropped_or_doubled_is_noticed),
        cmocka_unit_test(planes_are_as_the_manual_shows_and_must_hold_every_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
