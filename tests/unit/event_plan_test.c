/* The planner against kernels and CPUs that we do not have: the system call is ours. */
#include "tests/unit/unit.h"

#include "events/open/plan.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/perf_event.h>
#include <sys/stat.h>

enum {
    FORMAT_LOST = 1 << 4,
    ATOM = 10,
    IBS = 11,
    LOADS = 0x1cd,
    LOADS_AUX = 0x8203,
    SLOTS = 0x400,
    RETIRING = 0x8000,
};

static struct kernel {
    bool has_pmu, denies_kernel, is_old, refuses_exclude_guest, lacks_extended_types;
    bool is_arm;        /* with six counters */
    int counters_taken; /* by the group being opened */
    unsigned most_precise;
    int fails_with;
    uint64_t leader; /* the config that leads the group being opened */
} kernel;

static int verdict(const struct perf_event_attr *attr, int cpu, int group_fd)
{
    if (kernel.is_old && (attr->ksymbol || (attr->read_format & FORMAT_LOST)))
        return EINVAL;
    bool wants_kernel = !attr->exclude_kernel || ((attr->sample_type & PERF_SAMPLE_CALLCHAIN) &&
                                                  !attr->exclude_callchain_kernel);
    if (kernel.denies_kernel && wants_kernel)
        return EACCES;
    if (kernel.fails_with || attr->type == PERF_TYPE_SOFTWARE)
        return kernel.fails_with;
    kernel.leader = group_fd < 0 ? attr->config : kernel.leader;
    if (attr->config == LOADS && attr->type != ATOM && attr->sample_type & PERF_SAMPLE_DATA_SRC &&
        kernel.leader != LOADS_AUX)
        return ENODATA;
    if ((attr->config == RETIRING && kernel.leader != SLOTS) ||
        (attr->type == IBS && attr->exclude_kernel && !(attr->config2 & 1)))
        return EINVAL;
    uint64_t core = attr->config >> 32;
    if (!kernel.has_pmu || (core && kernel.lacks_extended_types) ||
        (core && (core == ATOM) != (cpu >= 2)) || (cpu >= 2 && attr->type == PERF_TYPE_HW_CACHE))
        return ENOENT;
    if (kernel.is_arm && attr->exclude_idle)
        return EOPNOTSUPP;
    kernel.counters_taken =
        (group_fd < 0 ? 0 : kernel.counters_taken) + (!attr->disabled || attr->enable_on_exec);
    if (kernel.is_arm && kernel.counters_taken > 6)
        return EINVAL;
    if (attr->precise_ip > kernel.most_precise)
        return EOPNOTSUPP;
    return kernel.refuses_exclude_guest && attr->exclude_guest ? EINVAL : 0;
}

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's name for a wrapper
long __wrap_syscall(long number, ...)
{
    va_list args;
    va_start(args, number);
    const struct perf_event_attr *attr = va_arg(args, const struct perf_event_attr *);
    (void)va_arg(args, int);
    int cpu = va_arg(args, int);
    int code = verdict(attr, cpu, va_arg(args, int));
    va_end(args);
    errno = code;
    return code ? -1 : open("/dev/null", O_RDONLY);
}

static char sysfs[64];
static struct event_plan plan;
static struct event_request request;
static struct error error;

static void put(const char *name, const char *text)
{
    AUTO_FREE char *path = must_asprintf("%s/%s", sysfs, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fprintf(file, "%s\n", text);
    fclose(file);
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
                        int kind __attribute__((unused)), struct FTW *walk __attribute__((unused)))
{
    return remove(path);
}

static int set_up(void **state __attribute__((unused)))
{
    static const struct perf_event_attr shape = {.sample_type = PERF_SAMPLE_CALLCHAIN,
                                                 .read_format = FORMAT_LOST,
                                                 .ksymbol = 1,
                                                 .use_clockid = 1};
    kernel = (struct kernel){.has_pmu = true};
    request = (struct event_request){.frequency = 100, .base_attr = &shape, .sysfs = sysfs};
    snprintf(sysfs, sizeof sysfs, "/tmp/oprec-sysfs.XXXXXX");
    assert_non_null(mkdtemp(sysfs));
    put("devices/system/cpu/online", "0-3");
    put("devices/system/cpu/cpu0/cpufreq/base_frequency", "2000000");
    return 0;
}

static int tear_down(void **state __attribute__((unused)))
{
    event_plan_free(&plan);
    return nftw(sysfs, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void make_hybrid(void)
{
    put("bus/event_source/devices/cpu_core/type", "4");
    put("bus/event_source/devices/cpu_core/cpus", "0-1");
    put("bus/event_source/devices/cpu_atom/type", "10");
    put("bus/event_source/devices/cpu_atom/cpus", "2-3");
}

static bool plans(char *list)
{
    event_plan_free(&plan);
    struct event_request asked = request;
    asked.lists = &(string_vec){&list, list != NULL};
    return event_plan_make(&asked, &plan, &error);
}

static const struct perf_event_attr *attr_of(char *list, const char *name)
{
    if (!plans(list))
        fail_msg("%s", error.text);
    assert_string_equal(plan.events.at[0].name, name);
    return plan.events.at[0].variants.at[0].attr;
}

static void assert_holds(const char *text, const char *part)
{
    assert_true(text && strstr(text, part));
}

TEST(falling_back_stops_at_the_first_that_opens)
{
    static const char *const steps[] = {"cycles", "cycles:u", "cpu-clock", "cpu-clock:u"};
    for (int step = 0; step < 4; step++) {
        kernel = (struct kernel){.has_pmu = step < 2, .denies_kernel = step % 2};
        request.no_fallback = false;
        const struct perf_event_attr *attr = attr_of("cycles:100000", steps[step]);
        assert_int_equal(attr->sample_period, step < 2 ? 100000 : 50000);
        assert_int_equal(attr->exclude_callchain_kernel, step % 2);
        assert_int_equal(attr->sample_type & PERF_SAMPLE_PERIOD, 0);
        assert_string_equal(plan.events.at[0].unit, step < 2 ? "cycles" : "ns");
        assert_int_equal(plan.events.at[0].notice != NULL, step > 0);
        assert_true(attr_of(NULL, steps[step])->sample_type & PERF_SAMPLE_PERIOD);
        request.no_fallback = true;
        assert_int_equal(plans("cycles"), step == 0);
    }
}

TEST(other_events_lose_kernel_mode_but_are_never_replaced)
{
    kernel.denies_kernel = true;
    attr_of("instructions", "instructions:u");
    assert_false(plans("instructions:k"));
    assert_int_equal(error.code, EACCES);
    kernel.has_pmu = false;
    assert_false(plans("instructions"));
    assert_holds(error.text, "no hardware counters");
}

TEST(no_clock_stands_in_when_the_event_is_not_at_fault)
{
    kernel.fails_with = ESRCH;
    assert_false(plans("cycles"));
    assert_int_equal(error.code, ESRCH);
}

TEST(precision_steps_down_and_says_so)
{
    kernel.most_precise = 1;
    assert_int_equal(attr_of("cycles:ppp", "cycles:p")->precise_ip, 1);
    assert_holds(plan.events.at[0].notice, "1, not 3");
    request.no_fallback = true;
    assert_false(plans("cycles:pp"));
    assert_int_equal(attr_of("cycles:P", "cycles:p")->precise_ip, 1);
    assert_null(plan.events.at[0].notice);
}

TEST(an_old_kernel_loses_only_the_features_it_lacks)
{
    assert_true(attr_of("cycles", "cycles")->ksymbol);
    kernel = (struct kernel){.has_pmu = true, .is_old = true, .denies_kernel = true};
    const struct perf_event_attr *attr = attr_of("cycles:p", "cycles:u");
    assert_false(attr->ksymbol || attr->read_format);
    assert_true(attr->use_clockid);
}

TEST(a_refused_guest_filter_costs_no_feature)
{
    kernel.refuses_exclude_guest = true;
    const struct perf_event_attr *attr = attr_of("cycles", "cycles");
    assert_false(attr->exclude_guest);
    assert_true(attr->read_format && attr->ksymbol);
    assert_false(plans("instructions:H"));
}

TEST(each_core_type_gets_its_own_attr)
{
    make_hybrid();
    attr_of("instructions", "instructions");
    for (int cpu = 0; cpu < 4; cpu++)
        assert_int_equal(event_variant_on(&plan.events.at[0], (struct cpu){cpu})->attr->config,
                         cpu < 2 ? 0x400000001 : 0xa00000001);
    kernel.lacks_extended_types = true;
    assert_int_equal(attr_of("instructions", "instructions")->config, 1);
    assert_int_equal(plan.events.at[0].variants.len, 2);
}

TEST(a_core_type_that_lacks_the_event_is_left_out_aloud)
{
    make_hybrid();
    attr_of("LLC-loads", "LLC-loads");
    assert_null(event_variant_on(&plan.events.at[0], (struct cpu){2}));
    assert_holds(plan.events.at[0].notice, "only the cpu_core cores");
    request.no_fallback = true;
    assert_false(plans("LLC-loads"));
}

#define SIX "instructions,branches,branch-misses,cache-misses,cache-references,bus-cycles"

TEST(the_leader_of_a_group_takes_one_of_arms_counters)
{
    kernel.is_arm = true;
    assert_true(plans("{" SIX "}"));
    assert_false(plans("{" SIX ",ref-cycles}"));
    assert_holds(error.text, "do not open together");
    assert_true(plans(SIX ",ref-cycles"));
    assert_holds(vec_last(&plan.events)->notice, "7 hardware events take turns");
    assert_false(plan.events.at[0].variants.at[0].attr->enable_on_exec);
}

TEST(no_two_events_share_a_name)
{
    kernel.has_pmu = false;
    attr_of("cycles,cpu-clock,page-faults/name=CPU-clock/,page-faults/name=off-cpu/", "cpu-clock");
    assert_string_equal(plan.events.at[1].name, "cpu-clock#2");
    assert_string_equal(plan.events.at[2].name, "CPU-clock#3");
    assert_string_equal(plan.events.at[3].name, "off-cpu#2");
}

TEST(leaving_out_idle_is_promised_only_for_a_sampled_clock)
{
    kernel.is_arm = true;
    assert_false(attr_of("cycles:I", "cycles")->exclude_idle);
    assert_null(plan.events.at[0].notice);
    request.target.pid = -1;
    assert_true(attr_of("cpu-clock:I", "cpu-clock")->exclude_idle);
    assert_null(plan.events.at[0].notice);
    kernel.is_arm = false;
    attr_of("cycles:I", "cycles");
    assert_holds(plan.events.at[0].notice, "idle CPUs are measured too");
}

TEST(a_pmu_without_named_events_needs_no_terms)
{
    make_hybrid();
    put("bus/event_source/devices/ibs_op/type", "11");
    put("bus/event_source/devices/intel_pt/type", "12");
    const struct perf_event_attr *attr = attr_of("ibs_op//", "ibs_op//");
    assert_true(attr->type == 11 && attr->config == 0);
    assert_holds(plan.events.at[0].notice, "callers may be wrong");
    assert_int_equal(attr_of("ibs_op/period=65536/", "ibs_op//")->sample_period, 65536);
    assert_false(plans("cpu_atom//"));
    assert_holds(error.text, "between the slashes");
    assert_false(plans("intel_pt//"));
    assert_holds(error.text, "hardware trace");
}

TEST(a_precise_stack_starts_from_the_registers_of_the_same_instant)
{
    kernel.most_precise = 2;
    request.base_attr =
        &(struct perf_event_attr){.sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER};
    assert_int_equal(attr_of("cycles", "cycles")->sample_regs_intr, 0);
#ifdef __x86_64__
    assert_true(attr_of("cycles:pp", "cycles:pp")->sample_type & PERF_SAMPLE_REGS_INTR);
    assert_null(plan.events.at[0].notice);
#endif
    put("bus/event_source/devices/ibs_op/type", "11");
    attr_of("cycles:pp", "cycles:pp");
    assert_holds(plan.events.at[0].notice, "callers may be wrong");
}

TEST(precision_is_blamed_only_where_less_would_do)
{
    request.no_fallback = true;
    assert_false(plans("instructions:pp"));
    assert_holds(error.text, "fewer p's");
    request.no_fallback = false;
    kernel.fails_with = EINVAL;
    assert_false(plans("instructions:pp"));
    assert_holds(error.text, "the kernel rejects it");
}

TEST(a_member_that_opens_only_behind_its_leader_is_tried_there)
{
    assert_false(plans("r8000"));
    assert_true(plans("{r400,r8000}"));
    request.base_attr = &(struct perf_event_attr){.sample_type = PERF_SAMPLE_DATA_SRC};
    assert_true(plans("{r8203,r1cd}"));
    assert_int_equal(plan.events.len, 2);
}

TEST(loads_get_the_helper_event_that_their_levels_need)
{
    make_hybrid();
    kernel.most_precise = 2;
    kernel.denies_kernel = true;
    put("bus/event_source/devices/cpu_core/events/mem-loads", "config=0x1cd");
    put("bus/event_source/devices/cpu_atom/events/mem-loads", "config=0x1cd");
    attr_of("mem-loads:p", "mem-loads:up");
    request.base_attr = &(struct perf_event_attr){.sample_type = PERF_SAMPLE_DATA_SRC};
    assert_false(plans("mem-loads:p"));
    assert_holds(error.text, "mem-loads-aux");
    put("bus/event_source/devices/cpu_core/events/mem-loads-aux", "config=0x8203");
    assert_int_equal(attr_of("mem-loads:p", "cpu_core/mem-loads-aux/u")->config, LOADS_AUX);
    assert_string_equal(plan.events.at[1].name, "mem-loads:up");
    assert_int_equal(plan.events.at[1].leader, 0);
    assert_int_equal(plan.events.at[1].variants.len, 2);
}

TEST(an_ordinary_user_has_ibs_where_the_kernel_can_filter_it)
{
    kernel.denies_kernel = true;
    put("bus/event_source/devices/ibs_op/type", "11");
    assert_false(plans("ibs_op//"));
    assert_holds(error.text, "cannot leave kernel mode out");
    put("bus/event_source/devices/ibs_op/format/swfilt", "config2:0");
    assert_int_equal(attr_of("ibs_op//", "ibs_op//u")->config2, 1);
    kernel.denies_kernel = false;
    assert_int_equal(attr_of("ibs_op//", "ibs_op//")->config2, 0);
    assert_int_equal(attr_of("ibs_op//u", "ibs_op//u")->config2, 1);
}

TEST(a_sandbox_without_perf_events_is_named_as_the_cause)
{
    kernel.fails_with = ENODEV;
    assert_false(plans("page-faults"));
    assert_holds(error.text, "no perf events at all");
    assert_false(plans("instructions"));
    assert_holds(error.text, "no perf events at all");
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(falling_back_stops_at_the_first_that_opens),
        CASE(other_events_lose_kernel_mode_but_are_never_replaced),
        CASE(no_clock_stands_in_when_the_event_is_not_at_fault),
        CASE(precision_steps_down_and_says_so),
        CASE(an_old_kernel_loses_only_the_features_it_lacks),
        CASE(a_refused_guest_filter_costs_no_feature),
        CASE(the_leader_of_a_group_takes_one_of_arms_counters),
        CASE(no_two_events_share_a_name),
        CASE(leaving_out_idle_is_promised_only_for_a_sampled_clock),
        CASE(a_pmu_without_named_events_needs_no_terms),
        CASE(a_precise_stack_starts_from_the_registers_of_the_same_instant),
        CASE(precision_is_blamed_only_where_less_would_do),
        CASE(a_member_that_opens_only_behind_its_leader_is_tried_there),
        CASE(loads_get_the_helper_event_that_their_levels_need),
        CASE(an_ordinary_user_has_ibs_where_the_kernel_can_filter_it),
        CASE(a_sandbox_without_perf_events_is_named_as_the_cause),
        CASE(each_core_type_gets_its_own_attr),
        CASE(a_core_type_that_lacks_the_event_is_left_out_aloud),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
