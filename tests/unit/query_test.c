/* One profile answers many queries, and its timed store agrees with its sums. */
#include "libsample/base/clock.h"
#include "report/model/loader.h"
#include "report/view/tables/columns.h"
#include "tests/unit/forge.h"
#include "tests/unit/unit.h"

#define MS NS_PER_MS

static const struct operands everything;

/* A recording of wall time that goes straight into a loader. */
struct loading {
    struct load_options options;
    struct loader *loader;
    struct forge forge;
};

static void begin(struct loading *loading, struct time_range time, unsigned threads)
{
    *loading = (struct loading){
        {.keep = KEEP_WALL | KEEP_TIMED | KEEP_FOREIGN | KEEP_SPANS, .time = time}};
    loading->loader = loader_new(&loading->options, &everything);
    loading->forge = (struct forge){.events = {{"cpu-clock", "cpu-clock", "ns", EVENT_STACKS},
                                               {"off-cpu", "off-cpu", "ns", EVENT_STACKS}},
                                    .meta = {{"default-event", "wall"}},
                                    .sample.weight = MS};
    forge_begin(&loading->forge, loader_begin(loading->loader, "forged"));
    for (unsigned thread = 1; thread < threads; thread++)
        SINK_PUT(loading->forge.sink, RECORD_THREAD, .thread = {0, 100 + thread, "worker"});
}

static void end(struct loading *loading)
{
    forge_end(&loading->forge, 0);
    loader_free(loading->loader);
}

static void add_wait(struct forge *forge, const char *stack, uint64_t length, bool continued)
{
    uint32_t leaf = forge_stack(forge, stack);
    SINK_PUT(forge->sink, RECORD_WAIT,
             .wait = {forge->sample.thread, forge->sample.time, length, WAIT_SLEEP, continued, leaf,
                      forge->sample.span, NO_ID, NO_ID});
    forge->sample.time += length;
}

static struct query of_wall(struct loading *loading)
{
    struct query query = QUERY_DEFAULTS;
    query.operands = &everything;
    query.event = loader_profile(loading->loader)->wall;
    query.time = loading->options.time;
    query.mode = MODE_TIMED;
    return query;
}

static struct amount total_of(struct loading *loading, struct query query)
{
    AUTO(selection_free) struct selection selection;
    selection_build(&selection, loader_profile(loading->loader), &query);
    uint64_t timed = 0;
    vec_each (entry, &selection.timed)
        timed += entry->amount.weight;
    assert_int_equal(timed, selection.events.at->total.weight);
    return selection.events.at->total;
}

static uint64_t number_titled(const struct table *table, const char *title)
{
    uint32_t id = 0;
    while (strcmp(table->columns.at[id].title, title) != 0)
        assert_true(++id < table->columns.len);
    return table_cell(table, table->rows.at, id)->number;
}

static struct durations waits_of(struct loading *loading, struct query query)
{
    AUTO(selection_free) struct selection selection;
    selection_build(&selection, loader_profile(loading->loader), &query);
    AUTO(table_free)
    struct table table = {&selection, &(struct view_options){0}, &(struct print_options){0}};
    table_build(&table, view_waits);
    size_t rows = 0;
    vec_each (row, &table.rows)
        rows += row->kind == ROW_MAIN;
    assert_int_equal(rows, 1);
    return (struct durations){number_titled(&table, "count"), number_titled(&table, "total"),
                              number_titled(&table, "median"), number_titled(&table, "p99"),
                              number_titled(&table, "longest")};
}

static void add_day(struct forge *forge)
{
    uint64_t seed = 1;
    for (int turn = 0; turn < 200; turn++, forge->sample.time += MS) {
        forge_samples(forge, turn % 2 ? "main;work;malloc" : "main;work", 1);
        for (uint64_t piece = 0, pieces = random_below(&seed, 4); piece < pieces; piece++)
            add_wait(forge, "main;nap;__nanosleep", 1 + random_below(&seed, 5 * MS), piece);
    }
}

TEST(a_time_gives_the_same_from_the_store_as_when_only_it_is_loaded)
{
    struct loading whole, part;
    begin(&whole, ALL_TIME, 1);
    add_day(&whole.forge);
    for (uint64_t seed = 1; seed < 100;) {
        struct query query = of_wall(&whole);
        query.time.from = random_below(&seed, 500 * MS);
        query.time.to = query.time.from + 30 * MS + random_below(&seed, 300 * MS);
        begin(&part, query.time, 1);
        add_day(&part.forge);
        struct amount stored = total_of(&whole, query), loaded = total_of(&part, of_wall(&part));
        assert_memory_equal(&stored, &loaded, sizeof stored);
        struct durations cut = waits_of(&whole, query), alone = waits_of(&part, of_wall(&part));
        assert_memory_equal(&cut, &alone, sizeof cut);
        end(&part);
    }
    end(&whole);
}

static uint64_t samples_in(const struct selection *selection, const char *name)
{
    uint64_t samples = 0;
    vec_each (cell, &selection->cells)
        if (!strcmp(selection->functions.at[selection_leaf(selection, cell->stack)->function].name,
                    name))
            samples += cell->amount.samples;
    return samples;
}

TEST(selections_exist_side_by_side_and_leave_the_profile_alone)
{
    struct loading loading;
    begin(&loading, ALL_TIME, 1);
    add_day(&loading.forge);
    const struct profile *profile = loader_profile(loading.loader);
    struct profile before;
    memcpy(&before, profile, sizeof before);
    struct query plain = of_wall(&loading), mine = plain, focused = plain;
    mine.mine = true;
    focused.focus = "malloc";
    AUTO(selection_free) struct selection first = {0}, second = {0}, third = {0};
    selection_build(&first, profile, &mine);
    selection_build(&second, profile, &focused);
    selection_build(&third, profile, &plain);
    assert_int_equal(samples_in(&first, "work"), 200);
    assert_int_equal(samples_in(&second, "work"), 0);
    assert_int_equal(samples_in(&third, "work"), 100);
    assert_memory_equal(&before, profile, sizeof before);
    end(&loading);
}

TEST(a_wait_that_grows_while_it_is_watched_stays_one_wait)
{
    struct loading loading;
    begin(&loading, ALL_TIME, 1);
    for (uint64_t piece = 1; piece <= 3; piece++) {
        add_wait(&loading.forge, piece < 3 ? "main" : "main;nap", 900 * MS, piece > 1);
        struct durations waits = waits_of(&loading, of_wall(&loading));
        assert_int_equal(waits.count, 1);
        assert_int_equal(waits.longest, piece * 900 * MS);
        assert_int_equal(total_of(&loading, of_wall(&loading)).weight, piece * 900 * MS);
    }
    loader_forget_samples(loading.loader);
    add_wait(&loading.forge, "main;nap", 5 * MS, true);
    assert_int_equal(waits_of(&loading, of_wall(&loading)).total, 5 * MS);
    end(&loading);
}

TEST(a_full_store_merges_waits_and_keeps_their_totals_and_percentiles)
{
    enum {
        WAITS = 1000000,
        LENGTHS = 1000,
        THREADS = 100
    };
    struct loading loading;
    begin(&loading, ALL_TIME, THREADS);
    for (uint64_t i = 0; i < WAITS; i++) {
        loading.forge.sample.thread = i / LENGTHS % THREADS;
        add_wait(&loading.forge, "nap", (i * 7 % LENGTHS + 1) * NS_PER_US, false);
    }
    assert_between(loader_profile(loading.loader)->timed.all.len, 1, 400000 + THREADS);
    struct durations waits = waits_of(&loading, of_wall(&loading));
    assert_int_equal(waits.count, WAITS);
    assert_int_equal(waits.total, WAITS * UINT64_C(500500));
    assert_int_equal(waits.longest, MS);
    assert_between(waits.median, 490000, 510000);
    assert_between(waits.p99, 970200, 1000000);
    end(&loading);
}

TEST(a_chosen_span_has_what_other_threads_did_in_it)
{
    struct loading loading;
    begin(&loading, ALL_TIME, 3);
    struct forge *forge = &loading.forge;
    for (uint32_t thread = 0; thread < 3; thread++) {
        forge->sample.thread = thread;
        forge->sample.span = thread < 2 ? thread + 1 : 0;
        forge_samples(forge, "main", 1U << thread);
    }
    SINK_PUT(forge->sink, RECORD_SPAN, .span = {1, "inner", 2, 1, 0, MS});
    SINK_PUT(forge->sink, RECORD_SPAN, .span = {0, "step", 1, 0, 0, MS});
    struct query query = of_wall(&loading);
    query.span = 0;
    assert_int_equal(total_of(&loading, query).samples, 3);
    end(&loading);
}

/* Whether the last of so many workers is idle, if each runs 1 ms in 700 beside a busy thread. */
static bool is_worker_idle(unsigned workers)
{
    struct loading loading;
    begin(&loading, ALL_TIME, 1 + workers);
    struct forge *forge = &loading.forge;
    forge_samples(forge, "main", 30);
    for (forge->sample.thread = 1; forge->sample.thread <= workers; forge->sample.thread++) {
        forge_samples(forge, "serve", 1);
        add_wait(forge, "serve", 699 * MS, false);
    }
    bool idle = vec_last(&loader_profile(loading.loader)->threads)->idle;
    end(&loading);
    return idle;
}

TEST(threads_that_together_do_the_work_are_not_idle)
{
    assert_true(is_worker_idle(2));
    assert_false(is_worker_idle(200));
}

TEST(a_cut_stack_counts_once_however_many_events_show_it)
{
    struct loading loading;
    begin(&loading, ALL_TIME, 1);
    forge_samples(&loading.forge, "main", 133);
    struct query query = of_wall(&loading);
    query.event = NO_ID;
    AUTO(selection_free) struct selection selection;
    selection_build(&selection, loader_profile(loading.loader), &query);
    assert_int_equal(selection.events.len, 3);
    assert_int_equal(selection.cuts[CUT_NONE], 133);
    end(&loading);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_time_gives_the_same_from_the_store_as_when_only_it_is_loaded),
        cmocka_unit_test(selections_exist_side_by_side_and_leave_the_profile_alone),
        cmocka_unit_test(a_wait_that_grows_while_it_is_watched_stays_one_wait),
        cmocka_unit_test(a_full_store_merges_waits_and_keeps_their_totals_and_percentiles),
        cmocka_unit_test(a_chosen_span_has_what_other_threads_did_in_it),
        cmocka_unit_test(threads_that_together_do_the_work_are_not_idle),
        cmocka_unit_test(a_cut_stack_counts_once_however_many_events_show_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
