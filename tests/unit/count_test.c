#include "tests/unit/unit.h"

#include "record/count/table.h"

static struct figure figure_from(const struct reading *readings, size_t count)
{
    struct sum sum = {0};
    for (size_t i = 0; i < count; i++)
        sum_add(&sum, readings[i]);
    return figure_of(&sum, 1);
}

TEST(each_counter_is_scaled_by_its_own_share)
{
    struct figure figure = figure_from((struct reading[]){{100, 40, 10}, {7, 40, 40}}, 2);
    assert_int_equal(figure.count, 407);
    assert_int_equal(figure.plain.raw, 107);
}

TEST(scaling_does_not_overflow)
{
    struct reading hours = {UINT64_C(1) << 50, UINT64_C(1) << 45, UINT64_C(1) << 43};
    assert_int_equal(figure_from(&hours, 1).count, UINT64_C(1) << 52);
}

TEST(never_counted_is_not_zero)
{
    assert_false(figure_from(&(struct reading){0, 50, 0}, 1).counted);
    assert_true(figure_from(&(struct reading){0, 50, 50}, 1).counted);
    assert_int_equal(figure_from((struct reading[]){{0, 50, 0}, {30, 50, 50}}, 2).count, 60);
}

/* 60 ms on one CPU and 20 on another: both counters say that they were enabled for 80. */
TEST(a_task_on_two_cpus_is_not_doubled)
{
    struct reading whole[] = {reading_on_cpu((struct reading){600, 80, 60}, 60),
                              reading_on_cpu((struct reading){200, 80, 20}, 20)};
    assert_int_equal(figure_from(whole, 2).count, 800);
    struct reading shared[] = {reading_on_cpu((struct reading){300, 80, 30}, 60), whole[1]};
    assert_int_equal(figure_from(shared, 2).count, 800);
}

TEST(runs_give_a_mean_and_a_sample_deviation)
{
    struct sum runs[4] = {0};
    for (size_t i = 0; i < 3; i++)
        sum_add(&runs[i], (struct reading){10 + 2 * i, 5, 5});
    sum_add(&runs[3], (struct reading){0, 5, 0});
    struct figure figure = figure_of(runs, 4);
    assert_int_equal(figure.count, 12);
    assert_float_equal(figure.stddev, 2, 1e-6);
    assert_int_equal(figure.least, 10);
    assert_int_equal(figure.most, 14);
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
