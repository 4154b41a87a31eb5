/* The reader of a ring of marks, while a writer is held up in the middle of one. */
#include "libsample/base/clock.h"
#include "record/source/spans/marks.h"
#include "tests/unit/unit.h"

#define OPREC_DISABLE
#include "record/source/spans/oprec.h"

#define END ((uint64_t)OPREC_KIND_END << OPREC_KIND_SHIFT)
#define MARKED (5 * NS_PER_S)
#define OFFER_SEEN (7 * NS_PER_S)

/* Thread 7 has claimed its words and not yet written them. Thread 8's mark lies behind those. */
static struct oprec_ring *held_ring(void)
{
    struct oprec_ring *ring = must_calloc(1, sizeof *ring);
    ring->words[2] = END | 8;
    ring->words[3] = MARKED + clock_offset;
    ring->head = 4;
    return ring;
}

TEST(the_marks_behind_an_unwritten_one_hold_the_watermark_from_the_first_reading)
{
    AUTO_FREE struct oprec_ring *ring = held_ring();
    struct queue queue = {.lock = PTHREAD_MUTEX_INITIALIZER};
    struct mark_reader reader = marks_start(ring, 1, true, OFFER_SEEN);
    marks_read(&reader, OFFER_SEEN + 1, false, &queue);
    assert_int_equal(ring->tail, 0);
    assert_true(reader.watermark <= MARKED);

    ring->words[1] = MARKED + clock_offset;
    ring->words[0] = END | 7;
    marks_read(&reader, OFFER_SEEN + 2, false, &queue);
    assert_int_equal(ring->tail, 4);
    assert_int_equal(reader.watermark, OFFER_SEEN + 2);
}

TEST(a_mark_that_is_never_written_holds_the_others_up_for_half_a_second)
{
    AUTO_FREE struct oprec_ring *ring = held_ring();
    struct queue queue = {.lock = PTHREAD_MUTEX_INITIALIZER};
    struct mark_reader reader = marks_start(ring, 1, true, OFFER_SEEN);
    marks_read(&reader, OFFER_SEEN + 500 * NS_PER_MS, false, &queue);
    assert_int_equal(ring->tail, 0);
    marks_read(&reader, OFFER_SEEN + 501 * NS_PER_MS, false, &queue);
    assert_int_equal(ring->tail, 4);
    assert_int_equal(reader.watermark, OFFER_SEEN + 501 * NS_PER_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            the_marks_behind_an_unwritten_one_hold_the_watermark_from_the_first_reading),
        cmocka_unit_test(a_mark_that_is_never_written_holds_the_others_up_for_half_a_second),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
