#include "tests/unit/unit.h"

#include "record/count/table.h"

static struct count_stats figure_from(const struct counter_value *readings, size_t count)
{
    struct sum sum = {0};
    for (size_t i = 0; i < count; i++)
        sum_add(&sum, readings[i]);
    return count_stats_of(&sum, 1);
}

TEST(each_counter_is_scaled_by_its_own_share)
{
    struct count_stats stats = figure_from((struct counter_value[]){{100, 40, 10}, {7, 40, 40}}, 2);
    assert_int_equal(stats.count, 407);
    assert_int_equal(stats.plain.raw, 107);
}

TEST(scaling_does_not_overflow)
{
    struct counter_value hours = {UINT64_C(1) << 50, UINT64_C(1) << 45, UINT64_C(1) << 43};
    assert_int_equal(figure_from(&hours, 1).count, UINT64_C(1) << 52);
}

TEST(never_counted_is_not_zero)
{
    assert_false(figure_from(&(struct counter_value){0, 50, 0}, 1).counted);
    assert_true(figure_from(&(struct counter_value){0, 50, 50}, 1).counted);
    assert_int_equal(figure_from((struct counter_value[]){{0, 50, 0}, {30, 50, 50}}, 2).count, 60);
}

/* 60 ms on one CPU and 20 on another: both counters say that they were enabled for 80. */
TEST(a_task_on_two_cpus_is_not_doubled)
{
    struct counter_value whole[] = {reading_on_cpu((struct counter_value){600, 80, 60}, 60),
                                    reading_on_cpu((struct counter_value){200, 80, 20}, 20)};
    assert_int_equal(figure_from(whole, 2).count, 800);
    struct counter_value shared[] = {reading_on_cpu((struct counter_value){300, 80, 30}, 60),
                                     whole[1]};
    assert_int_equal(figure_from(shared, 2).count, 800);
}

TEST(runs_give_a_mean_and_a_sample_deviation)
{
    struct sum runs[4] = {0};
    for (size_t i = 0; i < 3; i++)
        sum_add(&runs[i], (struct counter_value){10 + 2 * i, 5, 5});
    sum_add(&runs[3], (struct counter_value){0, 5, 0});
    struct count_stats stats = count_stats_of(runs, 4);
    assert_int_equal(stats.count, 12);
    assert_float_equal(stats.stddev, 2, 1e-6);
    assert_int_equal(stats.least, 10);
    assert_int_equal(stats.most, 14);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_counter_is_scaled_by_its_own_share),
        cmocka_unit_test(scaling_does_not_overflow),
        cmocka_unit_test(never_counted_is_not_zero),
        cmocka_unit_test(a_task_on_two_cpus_is_not_doubled),
        cmocka_unit_test(runs_give_a_mean_and_a_sample_deviation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
