/* Branch records and data addresses, laid out as an x86 kernel gives them. */
#include "libsample/stream/space.h"
#include "tests/replay/replay.h"

struct detail {
    uint64_t address, latency, source;
    size_t count;
    struct perf_branch_entry branches[4]; /* the latest first */
};

static void detailed_sample(struct replay *r, uint64_t time, struct detail detail)
{
    size_t size = detail.count * sizeof *detail.branches;
    struct perf_event_header header = {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 88 + size};
    buffer_add(&r->ring, &header, sizeof header);
    buffer_add(
        &r->ring,
        (uint64_t[]){DETAILED, 0x1001, 7ULL << 32 | 7, time, detail.address, 0, detail.count, 0},
        64);
    buffer_add(&r->ring, detail.branches, size);
    buffer_add(&r->ring, (uint64_t[]){detail.latency, detail.source}, 16);
}

static void map_path(struct replay *r, uint64_t time, uint16_t misc, const char *path,
                     struct mapping range)
{
    struct {
        struct task_ids task;
        uint64_t start, size, offset;
        char path[512];
    } body = {{7, 7}, range.start, range.end - range.start, range.offset};
    snprintf(body.path, sizeof body.path, "%s", path);
    ADD(r, time, MAIN(7), PERF_RECORD_MMAP, PERF_RECORD_MISC_USER | misc, body);
}

static struct replay *start(uint64_t branch_type)
{
    struct replay *r = replay_new(
        (struct stream_config){.data_addresses = true},
        (struct perf_event_attr){.comm_exec = 1,
                                 .branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX | branch_type});
    exec(r, 10, 7, "app");
    return r;
}

TEST(branches_are_counted_by_their_ends_and_by_how_far_the_code_ran_on)
{
    AUTO(replay_free) struct replay *r = start(PERF_SAMPLE_BRANCH_ANY);
    const struct perf_branch_entry loop = {0x1050, 0x1010, .predicted = 1},
                                   missed = {0x1050, 0x1010, .mispred = 1}, hidden = {0x1060},
                                   call = {0x1070, 0x1008};
    detailed_sample(r, 20, (struct detail){.count = 4, .branches = {loop, missed, loop, call}});
    detailed_sample(r, 30, (struct detail){.count = 3, .branches = {loop, hidden, loop}});
    assert_string_equal(finish(r), "app/7 app+1\napp/7 app+1\n");
    assert_string_equal(buffer_text(&r->branches),
                        "app+50>app+10.. 3 times, 0 missed, 3 hit\n"
                        "app+50>app+10..app+50 2 times, 1 missed, 1 hit\n"
                        "app+70>app+8..app+50 1 times, 0 missed, 0 hit\n");
}

TEST(filtered_branches_tell_nothing_of_the_code_between_and_call_stacks_are_no_branches)
{
    const struct detail calls = {.count = 2, .branches = {{0x1050, 0x1010}, {0x1050, 0x1010}}};
    AUTO(replay_free)
    struct replay *filtered = start(PERF_SAMPLE_BRANCH_ANY_CALL),
                  *stacks = start(PERF_SAMPLE_BRANCH_CALL_STACK);
    detailed_sample(filtered, 20, calls);
    detailed_sample(stacks, 20, calls);
    assert_string_equal(finish(filtered), finish(stacks));
    assert_string_equal(buffer_text(&filtered->branches),
                        "app+50>app+10.. 2 times, 0 missed, 0 hit\n");
    assert_int_equal(stacks->branches.len, 0);
}

TEST(a_data_address_has_its_region_level_and_latency)
{
    AUTO(replay_free) struct replay *r = start(PERF_SAMPLE_BRANCH_ANY);
    const uint64_t top = 1ULL << 40, hit = PERF_MEM_S(LVL, HIT);
    const char *paths[] = {"[heap]", "//anon", "/var/db"};
    for (uint64_t i = 0; i < COUNT_OF(paths); i++)
        map_path(r, 15, PERF_RECORD_MISC_MMAP_DATA, paths[i],
                 (struct mapping){(i + 1) << 20, (i + 2) << 20});
    map_path(r, 15, PERF_RECORD_MISC_MMAP_DATA, "[stack]", (struct mapping){top, top + 4096});
    detailed_sample(r, 20, (struct detail){1 << 20, 5, hit | PERF_MEM_S(LVL, L1)});
    detailed_sample(r, 21, (struct detail){2 << 20, 40, hit | PERF_MEM_S(LVLNUM, L3)});
    rotate(r, 22);
    detailed_sample(
        r, 23,
        (struct detail){3 << 20, 300, hit | PERF_MEM_S(LVLNUM, RAM) | PERF_MEM_S(REMOTE, REMOTE)});
    detailed_sample(r, 24,
                    (struct detail){top - 9000, 0, PERF_MEM_S(LVL, MISS) | PERF_MEM_S(LVL, L1)});
    detailed_sample(r, 25, (struct detail){9 << 20});
    assert_string_equal(finish(r), "app/7 app+1 [heap]+0 level 1 latency 5\n"
                                   "app/7 app+1 [anonymous]+0 level 4 latency 40\n"
                                   "app/7 app+1 /var/db+0 level 8 latency 300\n"
                                   "app/7 app+1 [stack]+0 level 0 latency 0\n"
                                   "app/7 app+1 [unknown]+0 level 0 latency 0\n");
}

TEST(levels_that_have_only_a_number_are_known)
{
    AUTO(replay_free) struct replay *r = start(PERF_SAMPLE_BRANCH_ANY);
    for (uint64_t number = 5; number <= 7; number++)
        detailed_sample(r, 20 + number,
                        (struct detail){9 << 20, 0, number << PERF_MEM_LVLNUM_SHIFT});
    assert_string_equal(finish(r), "app/7 app+1 [unknown]+0 level 11 latency 0\n"
                                   "app/7 app+1 [unknown]+0 level 12 latency 0\n"
                                   "app/7 app+1 [unknown]+0 level 10 latency 0\n");
}

TEST(a_sample_may_end_in_its_branches_or_in_their_counters)
{
    for (uint64_t counters = 0; counters < 2; counters++) {
        AUTO(replay_free) struct replay *r = start(PERF_SAMPLE_BRANCH_ANY);
        struct perf_event_attr attr = {.sample_id_all = 1,
                                       .branch_sample_type = counters << 19,
                                       .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
                                                      PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                                      PERF_SAMPLE_CPU | PERF_SAMPLE_BRANCH_STACK};
        decoder_add_id(&r->decoder, 99, decoder_add_attr(&r->decoder, &attr, FLAT, 0));
        struct perf_event_header header = {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
                                           80 + 8 * counters};
        buffer_add(&r->ring, &header, sizeof header);
        buffer_add(&r->ring,
                   (uint64_t[]){99, 0x1001, 7ULL << 32 | 7, 20, 0, 1, 0x1050, 0x1010, 0, 0},
                   header.size - sizeof header);
        assert_string_equal(finish(r), "app/7 app+1\n");
        assert_string_equal(buffer_text(&r->branches),
                            "app+50>app+10.. 1 times, 0 missed, 0 hit\n");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(branches_are_counted_by_their_ends_and_by_how_far_the_code_ran_on),
        cmocka_unit_test(
            filtered_branches_tell_nothing_of_the_code_between_and_call_stacks_are_no_branches),
        cmocka_unit_test(a_data_address_has_its_region_level_and_latency),
        cmocka_unit_test(levels_that_have_only_a_number_are_known),
        cmocka_unit_test(a_sample_may_end_in_its_branches_or_in_their_counters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
