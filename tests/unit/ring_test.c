/* Reading a ring in place: wherever its records wrap, and when a backlog takes them away. */
#include "libsample/stream/merge.h"
#include "record/source/perf/reader.h"
#include "tests/unit/fake_ring.h"
#include "tests/unit/unit.h"

enum {
    RING_SIZE = 8192,
    STACK_SIZE = 32,
    VALID = 17,
    FLAT = 0, /* the ids of the two attrs */
    STACKS = 1,
};

struct fixture {
    struct reader_context context;
    struct ring_reader reader;
    struct merge merge;
    struct timed_event event;
};

static struct fixture *fixture_new(uint64_t start, uint64_t more_fields)
{
    struct fixture *f = must_calloc(1, sizeof *f);
    f->context = (struct reader_context){.stack_size = STACK_SIZE, .decoder = decoder_new()};
    f->context.decoder.trimmed = true;
    struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
                                                  PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                                  PERF_SAMPLE_CPU,
                                   .sample_period = 5,
                                   .sample_id_all = 1};
    decoder_add_id(&f->context.decoder, FLAT, decoder_add_attr(&f->context.decoder, &attr, 0, 0));
    attr.sample_type |= PERF_SAMPLE_STACK_USER | more_fields;
    attr.sample_stack_user = STACK_SIZE;
    decoder_add_id(&f->context.decoder, STACKS, decoder_add_attr(&f->context.decoder, &attr, 1, 0));
    struct ring ring = fake_ring_new(RING_SIZE);
    ring.page->data_head = ring.page->data_tail = (UINT64_C(1) << 40) + start;
    ring_reader_init(&f->reader, &f->context, ring, false);
    return f;
}

static void end_loan(struct fixture *f)
{
    if (f->event.loan)
        f->event.loan->end(f->event.loan);
}

static void fixture_free(struct fixture **fixture)
{
    struct fixture *f = *fixture;
    end_loan(f);
    merge_free(&f->merge);
    ring_reader_free(&f->reader);
    fake_ring_free(&f->reader.ring);
    decoder_free(&f->context.decoder);
    buffer_free(&f->context.record);
    free(f);
}

#define FIXTURE(start, more_fields)                                                                \
    AUTO(fixture_free) struct fixture *f = fixture_new(start, more_fields)

static void write_words(struct fixture *f, uint32_t type, const uint64_t *words, size_t size)
{
    struct perf_event_header header = {type, PERF_RECORD_MISC_USER, (uint16_t)(size + 8)};
    fake_ring_write(&f->reader.ring, &header, sizeof header);
    fake_ring_write(&f->reader.ring, words, size);
    end_loan(f);
    f->reader.head = ring_head(&f->reader.ring);
    ring_reader_feed(&f->reader, &f->merge);
}

#define WRITE(f, type, ...)                                                                        \
    write_words(f, PERF_RECORD_##type, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

/* Some of its bytes look like the size of a copy. */
static const uint64_t stack[] = {3, STACK_SIZE, 5, 6};
#define COPY STACK_SIZE, 3, STACK_SIZE, 5, 6, VALID

/* A flat sample, one with a stack, and a switch, at the times 10, 20 and 30. */
static void write_three(struct fixture *f)
{
    WRITE(f, SAMPLE, FLAT, 0x1000, 0, 10, 0);
    WRITE(f, SAMPLE, STACKS, 0x2000, 0, 20, 0, COPY);
    WRITE(f, SWITCH, 0, 30, 0, FLAT);
}

/* Passes over the turns of records that were shed. */
static const struct timed_sample *take(struct fixture *f, enum timed_type type, uint64_t time)
{
    do
        assert_true(merge_take(&f->merge, time, &f->event));
    while (f->event.type == TIMED_IGNORED);
    assert_int_equal(f->event.type, type);
    assert_int_equal(f->event.time, time);
    return &f->event.sample;
}

static void assert_has_stack(const struct timed_sample *sample)
{
    assert_false(sample->shed);
    assert_int_equal(sample->ip, 0x2000);
    assert_int_equal(sample->user.requested, STACK_SIZE);
    assert_int_equal(sample->user.valid, VALID);
    assert_memory_equal(sample->user.stack, stack, VALID);
}

static void assert_is_empty(struct fixture *f)
{
    end_loan(f);
    assert_false(merge_take(&f->merge, UINT64_MAX, &f->event));
    assert_int_equal(f->reader.ring.page->data_tail, f->reader.ring.page->data_head);
    ring_reader_feed(&f->reader, &f->merge);
    assert_int_equal(f->context.backlog, 0);
}

/* Also overwrites the ring, as the kernel now may. */
static uint64_t spill(struct fixture *f, enum shedding shedding)
{
    end_loan(f);
    uint64_t shed = ring_reader_spill(&f->reader, shedding);
    memset((void *)f->reader.ring.data, 0xee, RING_SIZE);
    return shed;
}

TEST(records_are_the_same_wherever_they_wrap_and_whenever_they_are_spilled)
{
    for (uint64_t start = RING_SIZE - 256; start < RING_SIZE; start += 8)
        for (int spill_before = 0; spill_before <= 2; spill_before++) {
            FIXTURE(start, 0);
            write_three(f);
            if (spill_before == 0)
                spill(f, SHED_NOTHING);
            const struct timed_sample *flat = take(f, TIMED_SAMPLE, 10);
            assert_true(flat->ip == 0x1000 && flat->weight == 5 && flat->event == 0);
            if (spill_before == 1)
                spill(f, SHED_NOTHING);
            assert_has_stack(take(f, TIMED_SAMPLE, 20));
            take(f, TIMED_SWITCH, 30);
            assert_is_empty(f);
            assert_int_equal(f->reader.stack_copies, 1);
        }
}

TEST(a_stack_is_lent_in_the_ring_which_keeps_it_until_the_loan_ends)
{
    FIXTURE(0, 0);
    WRITE(f, SAMPLE, STACKS, 0x2000, 0, 20, 0, COPY);
    uint64_t tail = f->reader.ring.page->data_tail;
    assert_ptr_equal(take(f, TIMED_SAMPLE, 20)->user.stack, f->reader.ring.data + 56);
    assert_int_equal(f->reader.ring.page->data_tail, tail);
    assert_int_not_equal(pthread_mutex_trylock(&f->reader.lock), 0);
    assert_is_empty(f);
}

TEST(a_backlog_comes_before_what_the_ring_has_got_since)
{
    FIXTURE(0, 0);
    for (uint64_t time = 1; time <= 6; time++) {
        WRITE(f, SAMPLE, FLAT, 0x1000, 0, time, 0);
        if (time == 2 || time == 4)
            spill(f, SHED_NOTHING);
        if (time == 3)
            take(f, TIMED_SAMPLE, 1);
    }
    for (uint64_t time = 2; time <= 6; time++)
        take(f, TIMED_SAMPLE, time);
    assert_is_empty(f);
}

TEST(pressure_sheds_the_stack_first)
{
    FIXTURE(0, 0);
    write_three(f);
    assert_int_equal(spill(f, SHED_STACKS), 0);
    take(f, TIMED_SAMPLE, 10);
    assert_true(take(f, TIMED_SAMPLE, 20)->shed);
    take(f, TIMED_SWITCH, 30);
}

TEST(then_the_sample_and_no_other_record_which_still_waits_for_its_turn)
{
    FIXTURE(0, 0);
    write_three(f);
    assert_int_equal(spill(f, SHED_SAMPLES), 2);
    assert_true(merge_take(&f->merge, 29, &f->event));
    assert_int_equal(f->event.type, TIMED_IGNORED);
    assert_false(merge_take(&f->merge, 29, &f->event));
    take(f, TIMED_SWITCH, 30);
    assert_is_empty(f);
}

TEST(the_register_after_a_precise_samples_copy_is_dropped)
{
    for (int spills = 0; spills <= 1; spills++) {
        FIXTURE(0, 0);
        WRITE(f, SAMPLE, STACKS, 0x2000, 0, 20, 0, COPY, PERF_SAMPLE_REGS_ABI_64, 0x7ffc0000);
        WRITE(f, SWITCH, 0, 30, 0, FLAT);
        if (spills)
            spill(f, SHED_NOTHING);
        assert_has_stack(take(f, TIMED_SAMPLE, 20));
        take(f, TIMED_SWITCH, 30);
    }
}

TEST(the_latency_after_a_copy_is_kept)
{
    for (int spills = 0; spills <= 1; spills++) {
        FIXTURE(0, PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC);
        f->context.after_stack = 16;
        WRITE(f, SAMPLE, STACKS, 0x2000, 0, 20, 0x9000, 0, COPY, 70, 1);
        WRITE(f, SWITCH, 0, 30, 0, FLAT);
        if (spills)
            spill(f, SHED_NOTHING);
        const struct timed_sample *sample = take(f, TIMED_SAMPLE, 20);
        assert_has_stack(sample);
        assert_true(sample->data_address == 0x9000 && sample->latency == 70);
        take(f, TIMED_SWITCH, 30);
    }
}

TEST(a_ring_that_may_have_had_no_room_is_remembered)
{
    FIXTURE(0, 0);
    write_three(f);
    assert_false(ring_reader_was_full(&f->reader));
    while (f->reader.head - f->reader.tail < RING_SIZE - 256)
        write_three(f);
    assert_true(ring_reader_was_full(&f->reader));
    spill(f, SHED_NOTHING);
    assert_true(ring_reader_was_full(&f->reader));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_are_the_same_wherever_they_wrap_and_whenever_they_are_spilled),
        cmocka_unit_test(a_stack_is_lent_in_the_ring_which_keeps_it_until_the_loan_ends),
        cmocka_unit_test(a_backlog_comes_before_what_the_ring_has_got_since),
        cmocka_unit_test(pressure_sheds_the_stack_first),
        cmocka_unit_test(then_the_sample_and_no_other_record_which_still_waits_for_its_turn),
        cmocka_unit_test(the_register_after_a_precise_samples_copy_is_dropped),
        cmocka_unit_test(the_latency_after_a_copy_is_kept),
        cmocka_unit_test(a_ring_that_may_have_had_no_room_is_remembered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
