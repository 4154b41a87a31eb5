/* The memory that the heap's library shares with oprec, with writers that stop anywhere. */
#include "record/source/heap/reader.h"
#include "record/source/heap/writer.h"
#include "tests/unit/unit.h"

#include <pthread.h>
#include <sys/mman.h>

struct test_ring {
    struct heap_reader reader;
    uint64_t messages, sum, length;
    uint64_t lost_pid, lost_time;
};

static void take(struct heap_reader *reader, const struct heap_message *message, struct bytes bytes)
{
    struct test_ring *ring = CONTAINER_OF(reader, struct test_ring, reader);
    ring->messages++;
    ring->sum += message->address;
    ring->length += bytes.len;
    if (bytes.len)
        assert_int_equal(bytes.at[bytes.len - 1], (uint8_t)message->address);
}

static void lose_track(struct heap_reader *reader, uint32_t pid, uint64_t time)
{
    struct test_ring *ring = CONTAINER_OF(reader, struct test_ring, reader);
    ring->lost_pid = pid;
    ring->lost_time = time;
}

static void ring_close(struct test_ring *ring)
{
    heap_reader_free(&ring->reader);
    munmap(ring->reader.shared, sizeof *ring->reader.shared);
}

#define RING()                                                                                     \
    struct heap_shared *shared =                                                                   \
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);    \
    AUTO(ring_close) struct test_ring ring = {.reader = {shared, take, lose_track}}

static bool put(struct heap_shared *shared, enum heap_message_type type, uint64_t address,
                size_t length)
{
    struct heap_message message = {.type = type, .pid = 77, .time = address, .address = address};
    uint8_t *bytes = length ? heap_take_chunks(shared, &message, length) : NULL;
    if (bytes)
        bytes[length - 1] = (uint8_t)address;
    return heap_write(shared, &message);
}

TEST(a_writer_that_has_stopped_holds_up_no_other_and_is_heard_once_it_goes_on)
{
    RING();
    struct heap_slot *slot = heap_claim(shared, false, HEAP_SLOTS);
    for (uint64_t i = 1; i <= 3 * HEAP_SLOTS; i++) {
        assert_true(put(shared, HEAP_BLOCK, 1, 10));
        assert_int_equal(heap_reader_read(&ring.reader), 0);
        assert_int_equal(ring.messages, i);
    }
    assert_int_equal(ring.reader.unfinished.len, 1);
    heap_commit(slot, &(struct heap_message){.address = 1000000});
    heap_reader_read(&ring.reader);
    assert_int_equal(ring.sum, 1000000 + 3 * HEAP_SLOTS);
    assert_int_equal(ring.reader.unfinished.len, 0);
}

TEST(a_ticket_that_the_reader_has_passed_claims_nothing)
{
    RING();
    shared->tickets[0].drawn = 1;
    heap_reader_read(&ring.reader);
    assert_true(shared->slots[0].state / SLOT_PHASES > 0);
}

TEST(frees_have_room_long_after_samples_have_none_and_a_dropped_one_is_owned_up_to)
{
    RING();
    uint64_t samples = 0, frees = 0;
    while (put(shared, HEAP_BLOCK, 1, 0))
        samples++;
    assert_int_equal(shared->first_lost_free, 0);
    while (put(shared, HEAP_FREE, 5, 0))
        frees++;
    assert_false(put(shared, HEAP_FREE, 6, 0));
    assert_true(frees > 2 * samples);
    assert_int_equal(heap_reader_read(&ring.reader), 3);
    assert_int_equal(ring.messages, samples + frees);
    assert_int_equal(ring.lost_pid, 77);
    assert_int_equal(ring.lost_time, 5);
    assert_true(put(shared, HEAP_BLOCK, 1, 0));
}

TEST(a_full_pool_costs_only_the_bytes_and_is_whole_again_once_read)
{
    RING();
    for (uint64_t round = 1; round <= 2; round++) {
        for (int i = 0; i <= HEAP_GROUPS; i++)
            assert_true(put(shared, HEAP_BLOCK, 9, HEAP_LONGEST));
        assert_int_equal(heap_reader_read(&ring.reader), 0);
        assert_int_equal(ring.length, round * HEAP_GROUPS * HEAP_LONGEST);
    }
}

enum {
    WRITERS = 4,
    WRITES = 10000
};

static void *write_many(void *shared)
{
    for (uint64_t i = 1; i <= WRITES; i++)
        put(shared, HEAP_BLOCK, i, 1 + i % (3 * HEAP_CHUNK));
    return NULL;
}

TEST(each_message_of_many_writers_comes_once_with_its_own_bytes)
{
    RING();
    pthread_t threads[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        pthread_create(&threads[i], NULL, write_many, shared);
    while (ring.messages < WRITERS * WRITES)
        assert_int_equal(heap_reader_read(&ring.reader), 0);
    for (int i = 0; i < WRITERS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(ring.sum, (uint64_t)WRITERS * WRITES * (WRITES + 1) / 2);
    for (int i = 0; i < HEAP_GROUPS; i++)
        assert_int_equal(shared->taken[i], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_writer_that_has_stopped_holds_up_no_other_and_is_heard_once_it_goes_on),
        cmocka_unit_test(a_ticket_that_the_reader_has_passed_claims_nothing),
        cmocka_unit_test(
            frees_have_room_long_after_samples_have_none_and_a_dropped_one_is_owned_up_to),
        cmocka_unit_test(a_full_pool_costs_only_the_bytes_and_is_whole_again_once_read),
        cmocka_unit_test(each_message_of_many_writers_comes_once_with_its_own_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
