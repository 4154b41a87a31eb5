/* Finding a process's cgroup, and reading its quota, in the layouts of both versions. */
#include "libsample/base/clock.h"
#include "libsample/proc/cgroup.h"
#include "tests/unit/forge.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <sys/stat.h>

#define UNIFIED(root) "30 23 0:26 " root " /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw\n"
#define SEPARATE(root, name) "31 23 0:27 " root " /cg/" name " rw - cgroup cgroup rw," name "\n"

TEST(a_cgroup_is_found_through_the_mount_that_shows_it)
{
    static const struct {
        const char *mounts, *membership, *folder;
    } cases[] = {
        {UNIFIED("/"), "0::/user.slice/a:b.scope", "/sys/fs/cgroup/user.slice/a:b.scope"},
        {UNIFIED("/"), "0::/", "/sys/fs/cgroup"},
        {UNIFIED("/a\\134x2db"), "0::/a\\x2db/c", "/sys/fs/cgroup/c"},
        {UNIFIED("/.."), "0::/../other", "/sys/fs/cgroup/other"},
        {UNIFIED("/"), "0::/../other", NULL},
        {UNIFIED("/box"), "0::/boxes", NULL},
        {UNIFIED("/") SEPARATE("/", "cpu,cpuacct") SEPARATE("/", "cpuset"),
         "3:cpuset:/x\n2:cpu,cpuacct:/y\n0::/z", "/cg/cpu,cpuacct/y"},
        {SEPARATE("/docker/1f", "cpu"), "1:cpu:/docker/1f", "/cg/cpu"},
        {UNIFIED("/") SEPARATE("/", "cpuacct"), "1:cpu:/y\n0::/z", NULL},
        {" - cgroup2 \n", "0::/", NULL},
        {UNIFIED("/"), "nonsense", NULL},
        {NULL, "0::/", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *folder = cgroup_cpu_folder(cases[i].mounts, cases[i].membership);
        assert_string_equal(folder ?: "none", cases[i].folder ?: "none");
    }
}

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

TEST(both_versions_give_their_quota_and_throttling_in_nanoseconds)
{
    assert_int_equal(mkdir("one", 0700) | mkdir("two", 0700), 0);
    write_file("one/cpu.cfs_quota_us", "50000\n");
    write_file("one/cpu.cfs_period_us", "100000\n");
    write_file("one/cpu.stat", "nr_periods 9\nnr_throttled 3\nthrottled_time 7000000\n");
    write_file("two/cpu.max", "50000 100000\n");
    write_file("two/cpu.stat", "usage_usec 1\nnr_periods 9\nnr_throttled 3\nthrottled_usec 7000\n");
    struct cgroup_quota quota = {0};
    struct cgroup_throttling throttling = {0};
    for (int version = 1; version <= 2; version++) {
        const char *folder = version == 1 ? "one" : "two";
        assert_true(cgroup_quota(folder, &quota) && cgroup_throttling(folder, &throttling));
        assert_int_equal(quota.runtime, 50 * NS_PER_MS);
        assert_int_equal(quota.period, 100 * NS_PER_MS);
        assert_int_equal(throttling.periods, 3);
        assert_int_equal(throttling.held, 7 * NS_PER_MS);
    }
    write_file("one/cpu.cfs_quota_us", "-1\n");
    write_file("two/cpu.max", "max 100000\n");
    assert_false(cgroup_quota("one", &quota) || cgroup_quota("two", &quota));
    assert_false(cgroup_throttling("gone", &throttling));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cgroup_is_found_through_the_mount_that_shows_it),
        cmocka_unit_test(both_versions_give_their_quota_and_throttling_in_nanoseconds),
    };
    return cmocka_run_group_tests(tests, forge_enter_folder, forge_leave_folder);
}
