/* Draining a ring: wherever its records wrap, and under pressure. */
#include "tests/unit/fake_ring.h"
#include "tests/unit/unit.h"

enum {
    RING_SIZE = 256,
    STACK_SIZE = 32
};

static uint64_t header(uint32_t type, size_t words)
{
    uint64_t word;
    memcpy(&word, &(struct perf_event_header){type, 0, (uint16_t)(8 * words)}, sizeof word);
    return word;
}

/* A sample with 9 valid bytes of stack, between two other records. */
static void assert_drained(enum shedding shedding, const uint64_t *expected, size_t size)
{
    const uint64_t written[] = {
        header(PERF_RECORD_FORK, 2), 1, header(PERF_RECORD_SAMPLE, 8), 2, STACK_SIZE, 3, 4, 5, 6, 9,
        header(PERF_RECORD_MMAP, 2), 7};
    for (uint64_t start = 0; start < RING_SIZE; start += 8) {
        AUTO(fake_ring_free) struct ring ring = fake_ring_new(RING_SIZE);
        ring.page->data_head = ring.page->data_tail = (UINT64_C(1) << 40) + start;
        fake_ring_write(&ring, written, sizeof written);
        struct haul haul = {0};
        ring_drain(&ring, STACK_SIZE, shedding, &haul);
        assert_int_equal(ring.page->data_tail, ring.page->data_head);
        assert_int_equal(haul.shed, shedding == SHED_SAMPLES);
        assert_int_equal(haul.records.len, size);
        assert_memory_equal(haul.records.at, expected, size);
        buffer_free(&haul.records);
    }
}

TEST(a_stack_copy_is_cut_to_its_valid_part)
{
    const uint64_t kept[] = {
        header(PERF_RECORD_FORK, 2), 1, header(PERF_RECORD_SAMPLE, 6), 2, 16, 3, 4, 9,
        header(PERF_RECORD_MMAP, 2), 7};
    assert_drained(SHED_NOTHING, kept, sizeof kept);
}

TEST(pressure_sheds_the_stack_first)
{
    const uint64_t kept[] = {header(PERF_RECORD_FORK, 2), 1, header(PERF_RECORD_SAMPLE, 3), 2, 0,
                             header(PERF_RECORD_MMAP, 2), 7};
    assert_drained(SHED_STACKS, kept, sizeof kept);
}

TEST(then_the_sample_and_never_a_fork_or_mapping)
{
    const uint64_t kept[] = {header(PERF_RECORD_FORK, 2), 1, header(PERF_RECORD_MMAP, 2), 7};
    assert_drained(SHED_SAMPLES, kept, sizeof kept);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stack_copy_is_cut_to_its_valid_part),
        cmocka_unit_test(pressure_sheds_the_stack_first),
        cmocka_unit_test(then_the_sample_and_never_a_fork_or_mapping),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
