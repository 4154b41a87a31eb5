#include "tests/unit/unit.h"

#include "libsample/base/buffer.h"
#include "libsample/elf/ranges.h"
#include "report/symbols/source/archived.h"
#include "report/symbols/source/disassemble.h"
#include "report/symbols/source/path.h"

#include <elf.h>

TEST(ranges_agree_with_a_plain_search)
{
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        struct ranges ranges = {0};
        struct range plain[40];
        int shift = round % 2 ? round % 58 : 0; /* spreads them over all addresses */
        for (uint32_t i = 0; i < COUNT_OF(plain); i++) {
            uint64_t start = random_below(&seed, 100) << shift;
            plain[i] = (struct range){start, random_below(&seed, i % 4 ? 5 : 60), i};
            ranges_add(&ranges, plain[i].start, plain[i].size, i);

            uint64_t address = random_below(&seed, 128) << shift;
            uint32_t expected = NO_ID;
            for (uint32_t j = 0; j <= i; j++)
                if (plain[j].start <= address && address < range_end(&plain[j]) &&
                    (expected == NO_ID || plain[j].start >= plain[expected].start))
                    expected = j;
            const struct range *found = ranges_find(&ranges, address);
            assert_int_equal(found ? found->tag : NO_ID, expected);
        }
        ranges_free(&ranges);
    }
}

TEST(a_source_file_has_one_name)
{
    static const char *const cases[][3] = {
        {"/no/where", "a.c", "/no/where/a.c"},
        {"/no/where/build", "../src/./a.c", "/no/where/src/a.c"},
        {"/no/where", "/other//a.h", "/other/a.h"},
        {"./malloc", "./malloc/malloc.c", "malloc/malloc.c"},
        {"./malloc", "../sysdeps/a.h", "sysdeps/a.h"},
        {NULL, "../../a.c", "../../a.c"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *path = source_path(cases[i][0], cases[i][1]);
        assert_string_equal(path, cases[i][2]);
    }
    assert_string_equal(path_below("/src/a.c", "/src/"), "a.c");
    assert_null(path_below("/src2/a.c", "/src"));
}

struct coverage {
    struct disassembly_sink sink;
    uint64_t next;
};

static void cover(struct disassembly_sink *sink, const struct instruction *instruction)
{
    struct coverage *coverage = CONTAINER_OF(sink, struct coverage, sink);
    assert_int_equal(instruction->address, coverage->next);
    coverage->next += instruction->bytes.len;
}

static const char *no_name(struct disassembly_sink *sink, uint64_t address, uint64_t *into)
{
    (void)sink, (void)address, (void)into;
    return NULL;
}

TEST(any_bytes_are_covered_or_the_architecture_is_named)
{
    static const uint32_t machines[] = {EM_X86_64, EM_AARCH64, EM_PPC64, EM_S390};
    uint64_t seed = 1;
    uint8_t bytes[4001];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = random_next(&seed);
    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        struct coverage coverage = {{NULL, cover, no_name}, 0x1000};
        struct error error;
        if (disassemble(&(struct machine_code){machines[i], 0x1000, {bytes, sizeof bytes}},
                        &coverage.sink, &error))
            assert_int_equal(coverage.next, 0x1000 + sizeof bytes);
        else
            assert_non_null(strstr(error.text, "libopcodes cannot disassemble"));
    }
}

TEST(an_unknown_machine_is_refused)
{
    struct error error;
    assert_false(disassemble(&(struct machine_code){EM_VAX}, NULL, &error));
    assert_non_null(strstr(error.text, "ELF machine 75"));
}

TEST(archived_chains_drop_levels_that_lost_their_start)
{
    struct interner store = {0};
    struct archived archived = {0};
    const struct record_line records[] = {
        {0, 16, 8, 0, "inner", "a.h", 1},
        {0, 16, 8, 1, "outer", "a.c", 2},
        {0, 32, 8, 2, "stray", "a.c", 3},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(records); i++)
        archived_add_line(&archived, &store, &records[i % COUNT_OF(records)]);
    struct inline_chain chain = archived_chain(&archived, &store, 23);
    assert_int_equal(chain.len, 2);
    assert_string_equal(chain.at[1].function, "outer");
    assert_int_equal(archived_chain(&archived, &store, 24).len, 0);
    assert_int_equal(archived_chain(&archived, &store, 32).len, 0);
    assert_int_equal(archived.chains.len, 1);
    archived_free(&archived);
    interner_free(&store);
}

TEST(archived_code_spans_records)
{
    struct archived archived = {0};
    AUTO_FREE uint8_t *zeros = must_calloc(LIMIT_BYTES, 1);
    archived_add_code(&archived, &(struct record_code){0, 64, 4096, EM_386, {zeros, LIMIT_BYTES}});
    archived_add_code(
        &archived,
        &(struct record_code){0, 64 + LIMIT_BYTES, 4096, EM_386, {(const uint8_t *)"ab", 2}});
    struct machine_code code = archived_code(&archived, 65, UINT64_MAX);
    assert_int_equal(code.address, 65 + 4096);
    assert_int_equal(code.bytes.len, LIMIT_BYTES + 1);
    assert_int_equal(code.bytes.at[LIMIT_BYTES], 'b');
    archived_free(&archived);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_agree_with_a_plain_search),
        cmocka_unit_test(a_source_file_has_one_name),
        cmocka_unit_test(any_bytes_are_covered_or_the_architecture_is_named),
        cmocka_unit_test(an_unknown_machine_is_refused),
        cmocka_unit_test(archived_chains_drop_levels_that_lost_their_start),
        cmocka_unit_test(archived_code_spans_records),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
