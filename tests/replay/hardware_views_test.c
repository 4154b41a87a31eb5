/* --branches and --data, on recordings made to order. */
#include "tests/unit/forge.h"
#include "tests/unit/unit.h"

#include <elf.h>

/* Frames are numbered in order of first use, and lie in order of address. */
enum {
    TOP,
    TEST_AND_SKIP,
    AFTER,
    LOOP_BACK,
};

/* A loop whose inner branch is taken in three rounds of four. */
TEST(a_branch_has_its_count_its_misses_and_how_often_it_is_taken)
{
    struct forge forge = {.events = {{"cycles", "cycles", "cycles", EVENT_BRANCHES}}};
    forge_create(&forge, "oprec.data");
    forge_samples(&forge, "top;skip;after;back", 1000);
    SINK_PUT(forge.sink, RECORD_BRANCH,
             .branch = {0, 0, 0, LOOP_BACK, TOP, TEST_AND_SKIP, 75, 0, 75});
    SINK_PUT(forge.sink, RECORD_BRANCH, .branch = {0, 0, 0, LOOP_BACK, TOP, LOOP_BACK, 25, 0, 25});
    SINK_PUT(forge.sink, RECORD_BRANCH,
             .branch = {0, 0, 0, TEST_AND_SKIP, AFTER, LOOP_BACK, 70, 15, 55});
    SINK_PUT(forge.sink, RECORD_BRANCH, .branch = {0, 0, 0, TEST_AND_SKIP, AFTER, NO_ID, 5, 0, 5});
    uint8_t code[0x40];
    memset(code, 0x90, sizeof code);
    SINK_PUT(forge.sink, RECORD_CODE, .code = {0, 0x100, 0, EM_X86_64, {code, sizeof code}});
    forge_end(&forge, 0);
#ifdef __x86_64__ /* elsewhere, libopcodes may not know this code */
    assert_says("--assembly", "104:\tnop  # taken 100.0%, 100 times\n");
#endif
    assert_says("--branches --format=csv",
                "back,/nowhere/app,0x104,,0,top,/nowhere/app,0x44,,0,100,57.1429,100.0,0\n"
                "skip,/nowhere/app,0x84,,0,after,/nowhere/app,0xc4,,0,75,42.8571,75.0,15\n");
    assert_says("--branches", "-- the most mispredicted\n         75   42.86   75.00        15    "
                              "20.00  skip 0x84 -> after 0xc4\n");
    assert_omits("--branches -t 50 --format=csv", "skip");
    assert_prints("--branches -n --top=1",
                  "        100   57.14  100.00         0     0.00  back 0x104 -> top 0x44\n");
    assert_says("--branches --top=1 -r --format=markdown",
                "| 75 | 42.86 | 75.00 | 15 | 20.00 | `skip 0x84` | `after 0xc4` |\n\n1 more;");
}

TEST(each_group_has_its_own_branches_and_how_often_it_took_them)
{
    for (uint64_t taken = 10; taken <= 30; taken += 20) {
        struct forge forge = {.events = {{"cycles", "cycles", "cycles", EVENT_BRANCHES}}};
        forge_create(&forge, taken == 10 ? "a.data" : "b.data");
        forge_samples(&forge, "top;skip;after;back", 1000);
        SINK_PUT(forge.sink, RECORD_BRANCH,
                 .branch = {0, 0, 0, LOOP_BACK, TOP, TEST_AND_SKIP, taken});
        SINK_PUT(forge.sink, RECORD_BRANCH,
                 .branch = {0, 0, 0, LOOP_BACK, TOP, LOOP_BACK, 40 - taken});
        SINK_PUT(forge.sink, RECORD_BRANCH,
                 .branch = {0, 0, 0, TEST_AND_SKIP, AFTER, LOOP_BACK, taken});
        forge_end(&forge, 0);
    }
    assert_prints("--branches --by=run -n ?.data",
                  "         40   33.33  100.00  run 1    back 0x104 -> top 0x44\n"
                  "         40   33.33  100.00  run 2    back 0x104 -> top 0x44\n"
                  "         30   25.00   75.00  run 2    skip 0x84 -> after 0xc4\n"
                  "         10    8.33   25.00  run 1    skip 0x84 -> after 0xc4\n");
}

static void add_accesses(struct forge *forge, uint32_t region, uint32_t level, uint64_t latency,
                         const char *stack, unsigned count)
{
    forge->sample.region = region;
    forge->sample.level = level;
    forge->sample.latency = latency;
    forge_samples(forge, stack, count);
}

TEST(data_has_its_share_its_latency_and_where_it_was_found)
{
    struct forge forge = {.events = {{"loads", "loads", "events", EVENT_DATA}}};
    forge_create(&forge, "oprec.data");
    SINK_PUT(forge.sink, RECORD_REGION, .region = {1, NO_ID, "[heap]"});
    SINK_PUT(forge.sink, RECORD_REGION, .region = {2, NO_ID, "[stack]"});
    add_accesses(&forge, 1, LEVEL_RAM, 300, "chase", 600);
    forge.sample.cpu = 1;
    add_accesses(&forge, 1, LEVEL_L1, 20, "scan", 200);
    add_accesses(&forge, 2, LEVEL_L1, 5, "scan", 200);
    forge_end(&forge, 0);
    assert_says("--data", "800   80.00      230  RAM 75%, L1 25%");
    assert_says("--data -l", "[heap] <- chase\n");
    assert_says("--data -l --format=csv", "[heap],,scan,/nowhere/app,200,200000,20.0,20.0,0,200,");
    assert_says("--data -i scan --format=csv", "[stack],,200,200000,50.0,");
    assert_says("--data --by=cpu --format=csv", "\n[heap],,0,600,600000,60.0,300.0,");
    assert_says("--data --by=cpu --format=csv", "\n[heap],,1,200,200000,20.0,20.0,");
    assert_says("--data --top=1 --format=markdown",
                "| 800 | 80.00 | 230 | RAM 75%, L1 25% |  | `[heap]` |\n\n1 more;");
}

TEST(a_recording_without_them_says_how_to_get_them)
{
    struct forge forge = {0};
    forge_create(&forge, "oprec.data");
    forge_samples(&forge, "main", 1000);
    forge_end(&forge, 0);
    assert_says("--branches", "oprec -b");
    assert_says("--data", "oprec --data");
    assert_says("--data --format=json", "\"warnings\": [\"the recording has no data addresses;");
    assert_prints("--data -l --format=csv",
                  "symbol,image,function,function_image,samples,weight,percent\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(a_branch_has_its_count_its_misses_and_how_often_it_is_taken),
        FOLDER_TEST(each_group_has_its_own_branches_and_how_often_it_took_them),
        FOLDER_TEST(data_has_its_share_its_latency_and_where_it_was_found),
        FOLDER_TEST(a_recording_without_them_says_how_to_get_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
