#include "record/meter.h"

#include "events/open.h"
#include "libsample/base/clock.h"
#include "record/procfs.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>

static bool is_whole_machine(const struct meter *meter)
{
    return meter->target->cpu_wide && meter->target->cgroup_fd < 0;
}

static void open_clock(struct meter *meter, pid_t pid, struct cpu cpu, unsigned long flags)
{
    /* A clock counts kernel time even when told to exclude it, which needs no privilege. */
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = flags ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_TASK_CLOCK,
        .disabled = 1,
        .enable_on_exec = meter->running,
        .inherit = !flags,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    int fd = event_open(&attr, pid, cpu, -1, flags);
    if (fd >= 0)
        vec_push(&meter->clocks, fd);
    else if (errno != ESRCH && errno != EACCES)
        meter->broken = true;
}

void meter_open(struct meter *meter, const struct target *target, const task_vec *tasks,
                bool on_exec)
{
    *meter = (struct meter){target, .running = on_exec, .interrupted = !on_exec};
    if (target->cgroup_fd >= 0)
        vec_each (cpu, &target->cpus)
            open_clock(meter, target->cgroup_fd, *cpu, PERF_FLAG_PID_CGROUP);
    vec_each (task, tasks) {
        if (!target->options->cpus.len)
            open_clock(meter, task->tid, ANY_CPU, 0);
        else
            vec_each (cpu, &target->cpus)
                open_clock(meter, task->tid, *cpu, 0);
    }
}

static struct cpu_time machine_time(const struct meter *meter)
{
    struct cpu_time now;
    procfs_busy_time(&meter->target->options->cpus, &now.total, &now.kernel);
    return now;
}

static struct cpu_time machine_time_so_far(const struct meter *meter)
{
    struct cpu_time sum = meter->busy;
    struct cpu_time now = meter->running ? machine_time(meter) : (struct cpu_time){0};
    /* It falls when a CPU goes offline. */
    if (now.total > meter->busy_at_start.total && now.kernel >= meter->busy_at_start.kernel) {
        sum.total += now.total - meter->busy_at_start.total;
        sum.kernel += now.kernel - meter->busy_at_start.kernel;
    }
    return sum;
}

void meter_run(struct meter *meter, bool running)
{
    if (is_whole_machine(meter)) {
        meter->busy = machine_time_so_far(meter);
        meter->busy_at_start = machine_time(meter);
    }
    vec_each (fd, &meter->clocks)
        ioctl(*fd, running ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    meter->running = running;
    meter->interrupted |= !running && !meter->target->command.ended;
}

static uint64_t ns_of(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

struct cpu_time meter_read(const struct meter *meter)
{
    if (is_whole_machine(meter))
        return machine_time_so_far(meter);
    struct cpu_time sum = {0};
    if (meter->broken)
        return sum;
    vec_each (fd, &meter->clocks) {
        uint64_t count;
        if (read(*fd, &count, sizeof count) == sizeof count)
            sum.total += count;
    }
    /* The kernel's own account also has the last of each exit, which comes after our events end. */
    const struct command *command = &meter->target->command;
    if (command->ended && !meter->interrupted && !meter->target->options->cpus.len) {
        sum.kernel = ns_of(command->usage.ru_stime);
        uint64_t accounted = sum.kernel + ns_of(command->usage.ru_utime);
        sum.total = accounted > sum.total ? accounted : sum.total;
    }
    return sum;
}

void meter_close(struct meter *meter)
{
    vec_each (fd, &meter->clocks)
        close(*fd);
    vec_free(&meter->clocks);
}
