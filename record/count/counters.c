#include "record/count/counters.h"

#include "events/open/open.h"
#include "libsample/base/cursor.h"
#include "record/target/timetable.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/param.h>

enum {
    ATTACH_ATTEMPTS = 8,
    EXIT_SITES_MAX = 1024,    /* tasks times CPUs; each takes a descriptor and a ring per event */
    SWITCHING_NS = 250000000, /* what starting and stopping all counters may take when busy */
    TIMES = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
};

/* Until it ends, a new thread counts in its maker's row: moving it would spoil an interval. */
bool counters_follow_exits(const struct count_options *options)
{
    return options->separate_thread && !options->target->timetable.interval;
}

struct perf_event_attr counters_base_attr(const struct count_options *options)
{
    return (struct perf_event_attr){
        .read_format = TIMES,
        .disabled = 1,
        .inherit = !options->target->system_wide,
        .inherit_stat = counters_follow_exits(options),
        .enable_on_exec = timetable_starts_on_exec(options->target),
    };
}

static bool is_grouped(const struct event_plan *plan, size_t row)
{
    const struct planned_event *event = &plan->events.at[row];
    return event->leader != row || (row + 1 < plan->events.len && event[1].leader == row);
}

static bool open_counter(const struct event_plan *plan, const struct target *target,
                         struct counter_site *site, size_t row, struct error *error)
{
    const struct planned_event *event = &plan->events.at[row];
    const struct event_variant *variant = event_variant_on(event, site->cpu);
    struct counter *counter = &site->counters[row];
    if (!variant || event->problem)
        return true;
    counter->leader = event->leader;
    while (counter->leader < row && site->counters[counter->leader].fd < 0)
        counter->leader++;

    struct perf_event_attr attr = *variant->attr;
    if (counter->leader != row)
        attr.disabled = attr.enable_on_exec = 0;
    else if (is_grouped(plan, row))
        attr.read_format |= PERF_FORMAT_GROUP | PERF_FORMAT_ID;
    counter->fd = target_open_event(target, &attr, site->task.tid, site->cpu,
                                    site->counters[counter->leader].fd);
    if (counter->fd >= 0 &&
        (!is_grouped(plan, row) || ioctl(counter->fd, PERF_EVENT_IOC_ID, &counter->id) == 0))
        return true;
    event_explain(error, errno, &attr, site->task.tid);
    return error_prefix(error, "event '%s'", event->requested);
}

static bool open_task_clock(const struct count_options *options, const struct target *target,
                            struct counter_site *site, struct error *error)
{
    struct perf_event_attr attr = counters_base_attr(options);
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_TASK_CLOCK;
    attr.exclude_kernel = 1;
    site->clock_fd = target_open_event(target, &attr, site->task.tid, site->cpu, -1);
    return site->clock_fd >= 0 || event_explain(error, errno, &attr, site->task.tid);
}

static void close_site(struct counter_site *site, size_t events)
{
    for (size_t row = 0; row < events; row++)
        auto_close(&site->counters[row].fd);
    auto_close(&site->clock_fd);
    free(site->counters);
}

/* A task that has ended meanwhile gets no site. */
static bool add_site(struct counters *counters, const struct target *target, struct task_id task,
                     struct cpu cpu, struct error *error)
{
    size_t events = counters->plan->events.len;
    struct counter_site site = {.task = task,
                                .cpu = cpu,
                                .name = "",
                                .clock_fd = -1,
                                .counters = must_calloc(events, sizeof *site.counters)};
    for (size_t row = 0; row < events; row++)
        site.counters[row].fd = -1;
    bool ok =
        task.tid < 0 || cpu.number < 0 || open_task_clock(counters->options, target, &site, error);
    for (size_t row = 0; ok && row < events; row++)
        ok = open_counter(counters->plan, target, &site, row, error);
    if (!ok) {
        close_site(&site, events);
        return error->code == ESRCH;
    }
    struct proc_stat stat;
    /* A held command still has our name. */
    if (task.tid == target->command.pid)
        snprintf(site.name, sizeof site.name, "%s", basename(target->options->command.at[0]));
    else if (counters->options->separate_thread && proc_stat(task, &stat))
        snprintf(site.name, sizeof site.name, "%.*s", (int)sizeof site.name - 1, stat.name);
    vec_push(&counters->sites, site);
    return true;
}

static bool needs_cpus(const struct count_options *options, const struct event_plan *plan,
                       const struct target *target)
{
    vec_each (event, &plan->events)
        if (!event->problem && event->variants.at[0].cpus.len)
            return true;
    /* Only an inherited counter that is tied to a CPU may report to a ring. */
    if (counters_follow_exits(options) && target->tasks.len * target->cpus.len <= EXIT_SITES_MAX)
        return true;
    return target->cpu_wide || options->separate_cpu || target->options->cpus.len;
}

static bool add_task(struct counters *counters, const struct target *target, struct task_id task,
                     struct error *error)
{
    if (!counters->by_cpu)
        return add_site(counters, target, task, ANY_CPU, error);
    vec_each (cpu, &target->cpus)
        if (!add_site(counters, target, task, *cpu, error))
            return false;
    return true;
}

bool counters_open(struct counters *counters, const struct count_options *options,
                   const struct event_plan *plan, struct target *target, struct error *error)
{
    *counters = (struct counters){
        .options = options, .plan = plan, .by_cpu = needs_cpus(options, plan, target)};
    if (target->cpu_wide)
        return add_task(counters, target, (struct task_id){-1, -1}, error);
    /* A task that appears meanwhile may or may not have inherited counters, and nothing tells
     * which. Starting afresh is the only way to count it once. */
    for (int attempt = 0; attempt < ATTACH_ATTEMPTS; attempt++) {
        counters_close(counters);
        vec_each (task, &target->tasks)
            if (!add_task(counters, target, *task, error))
                return false;
        size_t known = target->tasks.len;
        target_scan(target);
        counters->raced = target->tasks.len > known;
        if (!counters->raced)
            break;
    }
    return counters->sites.len ||
           error_set(error, ESRCH, "the target ended before counting could start");
}

/* The task clock starts last and stops first, so that it never exceeds the time of a counter. */
void counters_enable(struct counters *counters, bool enable)
{
    unsigned long request = enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;
    vec_each (site, &counters->sites) {
        if (!enable && site->clock_fd >= 0)
            ioctl(site->clock_fd, request, 0);
        for (size_t row = 0; row < counters->plan->events.len; row++)
            if (site->counters[row].fd >= 0 && site->counters[row].leader == row)
                ioctl(site->counters[row].fd, request, 0);
        if (enable && site->clock_fd >= 0)
            ioctl(site->clock_fd, request, 0);
    }
}

/* False for a pinned event that lost its counter, which reads as the end of the file. */
static bool read_single(int fd, struct counter_value *reading)
{
    uint64_t words[3];
    if (read(fd, words, sizeof words) != sizeof words)
        return false;
    *reading = (struct counter_value){words[0], words[1], words[2]};
    return true;
}

static void read_group(struct counter_site *site, size_t leader, size_t events)
{
    size_t size = (3 + 2 * (events - leader)) * sizeof(uint64_t);
    AUTO_FREE void *bytes = must_malloc(size);
    ssize_t got = -1;
    /* ECHILD: a task is just leaving, and its copy of the group is half taken apart. */
    for (int attempt = 0; attempt < 1000; attempt++) {
        got = read(site->counters[leader].fd, bytes, size);
        if (got >= 0 || errno != ECHILD)
            break;
        usleep(100);
    }
    struct cursor in = cursor_over(bytes, got > 0 ? (size_t)got : 0);
    uint64_t members = cursor_u64(&in);
    uint64_t enabled = cursor_u64(&in);
    uint64_t running = cursor_u64(&in);
    for (; members && !in.failed; members--) {
        uint64_t value = cursor_u64(&in);
        uint64_t id = cursor_u64(&in);
        for (size_t row = leader; row < events && !in.failed; row++)
            if (site->counters[row].fd >= 0 && site->counters[row].id == id)
                site->counters[row].now = (struct counter_value){value, enabled, running};
    }
}

static void read_site(const struct event_plan *plan, struct counter_site *site)
{
    struct counter_value clock = {0};
    bool on_one_cpu = site->clock_fd >= 0 && read_single(site->clock_fd, &clock);
    for (size_t row = 0; row < plan->events.len; row++)
        site->counters[row].before = site->counters[row].now;
    for (size_t row = 0; row < plan->events.len; row++) {
        struct counter *counter = &site->counters[row];
        if (counter->fd < 0)
            continue;
        if (!is_grouped(plan, row))
            read_single(counter->fd, &counter->now);
        else if (counter->leader == row)
            read_group(site, row, plan->events.len);
        if (on_one_cpu)
            counter->now = reading_on_cpu(counter->now, clock.running);
    }
}

void counters_read(struct counters *counters)
{
    vec_each (site, &counters->sites)
        read_site(counters->plan, site);
}

void counters_tabulate(const struct counters *counters, bool interval, struct count_table *table)
{
    vec_each (site, &counters->sites) {
        struct sum *cpu_sums =
            site->cpu.number < 0 ? NULL : count_table_part(table, site->cpu, 0, 0)->sums;
        struct count_part *thread =
            site->task.tid < 0 ? NULL
                               : count_table_part(table, ANY_CPU, site->task.pid, site->task.tid);
        if (thread)
            memcpy(thread->name, site->name, sizeof thread->name);
        for (size_t row = 0; row < table->events; row++) {
            const struct counter *counter = &site->counters[row];
            struct counter_value reading =
                interval ? reading_minus(counter->now, counter->before) : counter->now;
            sum_add(&table->totals[row], reading);
            if (cpu_sums)
                sum_add(&cpu_sums[row], reading);
            if (thread)
                sum_add(&thread->sums[row], reading_minus(reading, counter->departed.plain));
        }
    }
}

static bool died_early(const struct counter_site *site, size_t events, uint64_t elapsed)
{
    uint64_t longest = 0;
    for (size_t row = 0; row < events; row++)
        longest = MAX(longest, site->counters[row].now.enabled);
    return longest && longest + elapsed / 20 + SWITCHING_NS < elapsed;
}

void counters_missed_cpus(const struct counters *counters, const struct target *target,
                          uint64_t elapsed, struct cpulist *missed)
{
    AUTO(cpulist_free) struct cpulist online = {0};
    struct error ignored;
    if (counters->by_cpu && !target->options->cpus.len &&
        cpulist_read(&online, CPUS_ONLINE, &ignored))
        vec_each (cpu, &online)
            if (!cpulist_has(&target->cpus, *cpu))
                cpulist_add(missed, *cpu);
    /* A whole CPU's counters stop for good when it goes offline. */
    if (target->cpu_wide && target->cgroup_fd < 0)
        vec_each (site, &counters->sites)
            if (died_early(site, counters->plan->events.len, elapsed))
                cpulist_add(missed, site->cpu);
}

void counters_close(struct counters *counters)
{
    vec_each (site, &counters->sites)
        close_site(site, counters->plan->events.len);
    vec_free(&counters->sites);
}
