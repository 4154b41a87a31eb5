/* Draining a ring: wherever its records wrap, and under pressure. */
#include "tests/unit/fake_ring.h"
#include "tests/unit/unit.h"

#include <elf.h>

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
        struct batch batch = {0};
        ring_drain(&ring, STACK_SIZE, shedding, &batch);
        assert_int_equal(ring.page->data_tail, ring.page->data_head);
        assert_int_equal(batch.shed, shedding == SHED_SAMPLES);
        assert_int_equal(batch.records.len, size);
        assert_memory_equal(batch.records.at, expected, size);
        buffer_free(&batch.records);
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

/* Some of the stack's bytes look like the size of a copy. */
TEST(the_register_after_a_precise_samples_copy_is_dropped)
{
    const uint64_t written[] = {
        header(PERF_RECORD_SAMPLE, 10), 2,         STACK_SIZE, 3, STACK_SIZE, 5, 6, 9,
        PERF_SAMPLE_REGS_ABI_64,        0x7ffc0000};
    const uint64_t kept[] = {header(PERF_RECORD_SAMPLE, 6), 2, 16, 3, STACK_SIZE, 9};
    AUTO(fake_ring_free) struct ring ring = fake_ring_new(RING_SIZE);
    fake_ring_write(&ring, written, sizeof written);
    struct batch batch = {0};
    ring_drain(&ring, STACK_SIZE, SHED_NOTHING, &batch);
    assert_int_equal(batch.records.len, sizeof kept);
    assert_memory_equal(batch.records.at, kept, sizeof kept);
    buffer_free(&batch.records);
}

TEST(latency_and_memory_level_after_a_copy_are_kept)
{
    const uint64_t written[] = {
        header(PERF_RECORD_SAMPLE, 10), 2, STACK_SIZE, 3, STACK_SIZE, 5, 6, 9, 70, 1};
    const uint64_t kept[] = {header(PERF_RECORD_SAMPLE, 8), 2, 16, 3, STACK_SIZE, 9, 70, 1};
    AUTO(fake_ring_free) struct ring ring = fake_ring_new(RING_SIZE);
    ring.after_stack = 16;
    fake_ring_write(&ring, written, sizeof written);
    struct batch batch = {0};
    ring_drain(&ring, STACK_SIZE, SHED_NOTHING, &batch);
    assert_int_equal(batch.records.len, sizeof kept);
    assert_memory_equal(batch.records.at, kept, sizeof kept);
    buffer_free(&batch.records);
}

/* The bytes kept of a copy of four words at 0x1000, from thread 7. */
static uint64_t kept_with_root(uint32_t tid, struct unwind_root root)
{
    enum {
        SP = 4,
        SIZE = SP + 10,
        WORDS = SIZE + 6
    };
    const uint64_t mask = unwind_register_mask(unwind_abi(EM_X86_64, true));
    assert_int_equal(__builtin_popcountll(mask >> 7), SIZE - SP);
    const uint64_t written[WORDS] = {header(PERF_RECORD_SAMPLE, WORDS),
                                     [3] = UINT64_C(7) << 32,
                                     0x1000,
                                     [SIZE] = STACK_SIZE,
                                     0xa00,
                                     0xb00,
                                     0xc00,
                                     0xd00,
                                     STACK_SIZE};
    AUTO_FREE struct stack_roots *roots = must_calloc(1, sizeof *roots);
    stack_root_note(roots, tid, root);
    AUTO(fake_ring_free) struct ring ring = fake_ring_new(RING_SIZE);
    ring.roots = roots;
    fake_ring_write(&ring, written, sizeof written);
    struct batch batch = {0};
    ring_drain(&ring, STACK_SIZE, SHED_NOTHING, &batch);
    uint64_t valid;
    memcpy(&valid, batch.records.at + batch.records.len - 8, sizeof valid);
    assert_int_equal(batch.records.len, 8 * (SIZE + 2) + valid);
    buffer_free(&batch.records);
    return valid;
}

TEST(a_copy_ends_at_its_threads_root_only_if_that_is_still_there)
{
    assert_int_equal(kept_with_root(7, (struct unwind_root){0x1008, 0xb00}), 16);
    assert_int_equal(kept_with_root(7, (struct unwind_root){0x1008, 0xc00}), STACK_SIZE);
    assert_int_equal(kept_with_root(7, (struct unwind_root){0x1020, STACK_SIZE}), STACK_SIZE);
    assert_int_equal(kept_with_root(7, (struct unwind_root){0xff8, STACK_SIZE}), STACK_SIZE);
    assert_int_equal(kept_with_root(7 + STACK_ROOTS, (struct unwind_root){0x1008, 0xb00}),
                     STACK_SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stack_copy_is_cut_to_its_valid_part),
        cmocka_unit_test(the_register_after_a_precise_samples_copy_is_dropped),
        cmocka_unit_test(latency_and_memory_level_after_a_copy_are_kept),
        cmocka_unit_test(a_copy_ends_at_its_threads_root_only_if_that_is_still_there),
        cmocka_unit_test(pressure_sheds_the_stack_first),
        cmocka_unit_test(then_the_sample_and_never_a_fork_or_mapping),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
