/* Page faults and a made-up page map give samples and releases. Time is counted in rounds. */
#include "libsample/base/clock.h"
#include "libsample/stream/packed.h"
#include "record/source/resident/pages.h"
#include "tests/unit/unit.h"

enum {
    PID = 7,
    PAGE = 4096,
    HUGE = 512, /* pages */
    ROOM = 1 << 16,
    SITES = 4,
    THIN = 13,
};

struct world {
    struct page_witness witness;
    struct queue queue;
    struct pages pages;
    uint8_t states[ROOM];
    uint64_t rss, round, faults;
    uint64_t period; /* so many faults make a stack; 0: none does */
    bool is_gone;
    bool thins; /* records, whenever that is allowed */
    /* What the events have said, in pages. Site 0 has the samples without a stack. */
    uint32_t weights[ROOM];
    uint8_t sites[ROOM];
    uint64_t live[SITES], total, peak, at_rss;
};

static bool turn_to(struct page_witness *witness, pid_t pid, uint64_t *rss)
{
    *rss = CONTAINER_OF(witness, struct world, witness)->rss * PAGE;
    return pid == PID;
}

static enum page_state ask(struct page_witness *witness, uint64_t address)
{
    const struct world *world = CONTAINER_OF(witness, struct world, witness);
    return world->is_gone ? PAGE_UNKNOWN : world->states[address / PAGE] ?: PAGE_ELSEWHERE;
}

static bool read_rss(struct page_witness *witness, uint64_t *rss)
{
    return !CONTAINER_OF(witness, struct world, witness)->is_gone && turn_to(witness, PID, rss);
}

static void world_free(struct world **world)
{
    pages_free(&(*world)->pages);
    buffer_free(&(*world)->queue.packed);
    free(*world);
}

static struct world *world_new(uint64_t period)
{
    struct world *world = must_calloc(1, sizeof *world);
    world->witness = (struct page_witness){turn_to, ask, read_rss};
    world->queue = (struct queue){.is_read = true, .lock = PTHREAD_MUTEX_INITIALIZER};
    world->pages = (struct pages){.queue = &world->queue, .page_size = PAGE};
    world->period = period;
    return world;
}

#define WORLD(period) AUTO(world_free) struct world *w = world_new(period)

static void apply(struct world *w, const struct timed_event *event)
{
    bool adds = event->type == TIMED_ALLOCATION;
    uint64_t page = (adds ? event->sample.data_address : event->release.address) / PAGE;
    assert_int_equal(w->weights[page] == 0, adds);
    w->live[w->sites[page]] -= w->weights[page];
    w->total -= w->weights[page];
    w->weights[page] = adds ? (uint32_t)(event->sample.weight / PAGE) : 0;
    w->sites[page] = adds && event->sample.user.valid ? event->sample.user.stack[0] : 0;
    w->live[w->sites[page]] += w->weights[page];
    w->total += w->weights[page];
    w->peak = MAX(w->peak, w->total);
}

static void end_round(struct world *w)
{
    uint64_t now = ++w->round * NS_PER_MS;
    pages_end_round(&w->pages, &w->witness, now);
    for (int is_later = 0; is_later <= 1; is_later++) {
        w->at_rss = w->total;
        for (struct bytes rest = {w->queue.packed.at, w->queue.packed.len}; rest.len;) {
            struct timed_event event;
            size_t size = packed_events.peek(&packed_events, rest).size;
            packed_events.decode(&packed_events, rest, &event);
            if ((event.time > now) == is_later)
                apply(w, &event);
            rest = (struct bytes){rest.at + size, rest.len - size};
        }
    }
    w->queue.packed.len = 0;
}

static void set_state(struct world *w, uint64_t first, uint64_t count, enum page_state state)
{
    for (uint64_t page = first; page < first + count; page++) {
        w->rss += (uint64_t)(state == PAGE_OWN) - (w->states[page] == PAGE_OWN);
        w->states[page] = (uint8_t)state;
    }
}

/* All sites fault in one function, as if in memset, so only their stacks tell them apart. */
static void fault(struct world *w, uint8_t site, uint64_t page, uint64_t size)
{
    struct timed_event event = {.type = TIMED_SAMPLE,
                                .pid = PID,
                                .tid = PID,
                                .sample = {.data_address = page * PAGE + 8,
                                           .block_size = size * PAGE,
                                           .user = {.stack = &site, .valid = 1}}};
    w->faults++;
    if (w->period && w->faults % w->period == 0)
        pages_take_stack(&w->pages, &event);
    event.sample.user.valid = 0;
    if (!w->thins || w->round * NS_PER_MS < w->pages.next_thinning)
        pages_take_fault(&w->pages, &event);
    event.sample.weight = THIN;
    if (w->faults % THIN == 0)
        pages_take_fault(&w->pages, &event);
}

static void touch(struct world *w, uint8_t site, uint64_t first, uint64_t count, uint64_t size)
{
    set_state(w, first, count, PAGE_OWN);
    for (uint64_t page = first; page < first + count; page += size)
        fault(w, site, page, size);
}

TEST(a_buffer_is_released_before_the_next_is_counted)
{
    WORLD(100);
    touch(w, 1, 100, 10000, 1);
    end_round(w);
    set_state(w, 100, 10000, PAGE_ELSEWHERE);
    touch(w, 2, 20000, 10000, 1);
    end_round(w);
    assert_int_equal(w->peak, 10000);
    assert_int_equal(w->live[1], 0);
    assert_int_equal(w->live[2], 10000);
}

TEST(a_page_that_faults_again_counts_once)
{
    WORLD(100);
    for (int i = 0; i < 6; i++) {
        touch(w, i < 5 ? 1 : 2, 100, 10000, 1);
        if (i % 2)
            end_round(w);
    }
    assert_int_equal(w->peak, 10000);
    assert_int_equal(w->live[2], 10000);
}

TEST(lost_faults_add_nothing)
{
    WORLD(100);
    touch(w, 1, 100, 10000, 1);
    end_round(w);
    touch(w, 2, 100, 3000, 1); /* the other 7,000 are lost, but for the stack of the last */
    touch(w, 2, 10099, 1, 1);
    end_round(w);
    assert_int_equal(w->peak, 10000);
}

TEST(files_and_the_page_of_zeros_are_left_out_but_not_what_a_fork_shares)
{
    WORLD(100);
    touch(w, 1, 100, 1000, 1);
    touch(w, 2, 2000, 1000, 1);
    set_state(w, 100, 1000, PAGE_ELSEWHERE);
    set_state(w, 2000, 1000, PAGE_COMMON);
    end_round(w);
    assert_int_equal(w->peak, 0);
    touch(w, 3, 4000, 1000, 1);
    pages_take_change(&w->pages,
                      &(struct timed_event){.type = TIMED_FORK, .pid = 8, .parent.pid = PID});
    memset(w->states + 4000, PAGE_COMMON, 1000);
    end_round(w);
    w->pages.next_scan = 0;
    end_round(w);
    assert_int_equal(w->live[3], 1000);
}

TEST(huge_pages_take_the_stack_of_their_own_sweep_or_none)
{
    WORLD(0);
    touch(w, 1, 40 * (uint64_t)HUGE, 10 * (uint64_t)HUGE, HUGE);
    touch(w, 2, 10 * (uint64_t)HUGE, 10 * (uint64_t)HUGE, HUGE);
    end_round(w);
    w->period = 7;
    touch(w, 2, 20 * (uint64_t)HUGE, 10 * (uint64_t)HUGE, HUGE);
    end_round(w);
    assert_int_equal(w->live[0], 10 * HUGE);
    assert_int_equal(w->live[2], 20 * HUGE);
    set_state(w, 10 * (uint64_t)HUGE, 3 * HUGE / 2, PAGE_ELSEWHERE);
    end_round(w);
    assert_int_equal(w->live[2], 37 * HUGE / 2);
}

TEST(pages_that_went_after_the_rss_was_read_still_explain_it)
{
    WORLD(100);
    touch(w, 1, 100, 10000, 1);
    end_round(w);
    set_state(w, 100, 10000, PAGE_ELSEWHERE);
    w->rss = 9000;
    end_round(w);
    assert_int_equal(w->at_rss, 9000);
    assert_int_equal(w->total, 0);
}

TEST(a_killed_process_keeps_its_pages_unless_it_was_seen_to_shrink)
{
    WORLD(100);
    touch(w, 1, 100, 10000, 1);
    end_round(w);
    w->is_gone = true;
    w->pages.next_scan = 0;
    end_round(w);
    assert_int_equal(w->total, 10000);
    w->rss = 6000;
    end_round(w);
    assert_int_equal(w->total, 0);
}

TEST(sites_that_alternate_get_their_shares_where_every_fault_has_a_stack)
{
    for (uint64_t turn = 1; turn <= 32; turn *= 2) {
        WORLD(1);
        for (uint64_t page = 1; page < 60000; page += 2 * turn) {
            touch(w, 1, page, turn, 1);
            touch(w, 2, page + turn, turn, 1);
        }
        end_round(w);
        assert_between(w->live[1], 27000, 33000);
        assert_between(w->live[2], 27000, 33000);
    }
}

/* Touches 10,000 pages 30 times, 500 in a round. Site 2 is the last. Returns the thinned rounds. */
static uint64_t reuse(struct world *w, uint64_t stride)
{
    uint64_t thinned = 0;
    w->thins = true;
    for (uint64_t i = 0; i < 300000; i++) {
        touch(w, i < 290000 ? 1 : 2, 100 + i * stride % 10000, 1, 1);
        if (i % 500 == 499) {
            thinned += w->round * NS_PER_MS >= w->pages.next_thinning;
            end_round(w);
        }
    }
    return thinned;
}

TEST(thinned_records_follow_a_sweep_that_reuses_pages_either_way)
{
    for (uint64_t stride = 1; stride < 10000; stride += 9998) {
        WORLD(101);
        assert_int_equal(reuse(w, stride), 600);
        assert_between(w->peak, 9900, 10500);
        assert_between(w->live[2], 9900, 10100);
    }
}

TEST(records_are_thinned_for_scattered_faults_only_until_they_reuse_pages)
{
    WORLD(101);
    assert_between(reuse(w, 3571), 20, 60);
    assert_between(w->peak, 9900, 10900);
    assert_between(w->live[2], 9900, 10100);
}

TEST(huge_pages_that_thinned_records_miss_end_the_thinning)
{
    WORLD(101);
    w->thins = true;
    touch(w, 1, 100, 1300, 1);
    touch(w, 2, 10 * (uint64_t)HUGE, 2 * (uint64_t)HUGE, HUGE);
    end_round(w);
    assert_true(w->pages.next_thinning > NS_PER_MS);
}

TEST(what_faults_in_a_pause_is_not_added_to_the_next_sample)
{
    WORLD(0);
    w->thins = w->pages.is_paused = true;
    touch(w, 1, 100, 1300, 1);
    w->thins = w->pages.is_paused = false;
    w->period = 100;
    touch(w, 2, 2000, 1000, 1);
    end_round(w);
    assert_int_equal(w->total, 1000);
}

static void move(struct world *w, uint64_t from, uint64_t to, uint64_t count)
{
    set_state(w, from, count, PAGE_ELSEWHERE);
    set_state(w, to, count, PAGE_OWN);
    w->pages.next_scan = 0;
    end_round(w);
}

TEST(moved_pages_keep_their_site_until_the_rss_lacks_them)
{
    WORLD(100);
    touch(w, 1, 100, 10000, 1);
    touch(w, 2, 40000, 10000, 1);
    end_round(w);
    move(w, 100, 20000, 10000);
    set_state(w, 40000, 10000, PAGE_ELSEWHERE);
    end_round(w);
    assert_int_equal(w->live[1], 10000);
    assert_int_equal(w->total, 10000);
    set_state(w, 20000, 10000, PAGE_ELSEWHERE);
    end_round(w);
    assert_int_equal(w->total, 0);
}

TEST(pages_that_seemed_to_move_at_the_last_look_are_not_left)
{
    WORLD(100);
    touch(w, 1, 100, 10000, 1);
    end_round(w);
    move(w, 100, 20000, 10000);
    w->is_gone = true;
    end_round(w);
    assert_int_equal(w->total, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buffer_is_released_before_the_next_is_counted),
        cmocka_unit_test(a_page_that_faults_again_counts_once),
        cmocka_unit_test(lost_faults_add_nothing),
        cmocka_unit_test(files_and_the_page_of_zeros_are_left_out_but_not_what_a_fork_shares),
        cmocka_unit_test(huge_pages_take_the_stack_of_their_own_sweep_or_none),
        cmocka_unit_test(pages_that_went_after_the_rss_was_read_still_explain_it),
        cmocka_unit_test(a_killed_process_keeps_its_pages_unless_it_was_seen_to_shrink),
        cmocka_unit_test(sites_that_alternate_get_their_shares_where_every_fault_has_a_stack),
        cmocka_unit_test(thinned_records_follow_a_sweep_that_reuses_pages_either_way),
        cmocka_unit_test(records_are_thinned_for_scattered_faults_only_until_they_reuse_pages),
        cmocka_unit_test(huge_pages_that_thinned_records_miss_end_the_thinning),
        cmocka_unit_test(what_faults_in_a_pause_is_not_added_to_the_next_sample),
        cmocka_unit_test(moved_pages_keep_their_site_until_the_rss_lacks_them),
        cmocka_unit_test(pages_that_seemed_to_move_at_the_last_look_are_not_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
