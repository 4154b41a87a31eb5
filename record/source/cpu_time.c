/* The source of the CPU time that the target uses: by clocks on its tasks or cgroup, or from
 * /proc/stat when the target is the whole machine. */
#include "libsample/base/clock.h"
#include "record/source/source.h"
#include "record/target/timetable.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/param.h>

struct cpu_time_source {
    struct source source;
    const struct target *target;
    VEC(int) clocks;
    bool is_whole_machine, enabled;
    bool broken;                    /* a clock could not be opened, so the total is not known */
    bool was_paused;                /* at some time while the command ran */
    struct cpu_time busy, at_start; /* of the whole machine: so far, and at the last switch */
};

static void open_clock(struct cpu_time_source *self, pid_t tid, struct cpu cpu)
{
    /* A clock counts kernel time even when told to exclude it, which needs no privilege. */
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = tid < 0 ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_TASK_CLOCK,
        .disabled = 1,
        .enable_on_exec = self->enabled,
        .inherit = tid >= 0,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    int fd = target_open_event(self->target, &attr, tid, cpu, -1);
    if (fd >= 0)
        vec_push(&self->clocks, fd);
    else if (errno != ESRCH && errno != EACCES)
        self->broken = true;
}

static void add_machine_time(struct cpu_time_source *self)
{
    struct cpu_time now = proc_busy_time(&self->target->options->cpus);
    /* The totals fall when a CPU goes offline. */
    if (self->enabled && now.total > self->at_start.total && now.kernel >= self->at_start.kernel) {
        self->busy.total += now.total - self->at_start.total;
        self->busy.kernel += now.kernel - self->at_start.kernel;
    }
    self->at_start = now;
}

static void enable(struct source *source, bool enabled)
{
    struct cpu_time_source *self = CONTAINER_OF(source, struct cpu_time_source, source);
    if (self->is_whole_machine)
        add_machine_time(self);
    vec_each (fd, &self->clocks)
        ioctl(*fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    self->enabled = enabled;
    self->was_paused |= !enabled && !self->target->command.ended;
}

static void stop(struct source *source)
{
    enable(source, false);
}

static void read_totals(struct source *source, struct source_totals *totals)
{
    struct cpu_time_source *self = CONTAINER_OF(source, struct cpu_time_source, source);
    if (self->broken)
        return;
    if (self->is_whole_machine)
        add_machine_time(self);
    totals->cpu.total += self->busy.total;
    totals->cpu.kernel += self->busy.kernel;
    vec_each (fd, &self->clocks) {
        uint64_t count;
        if (read(*fd, &count, sizeof count) == sizeof count)
            totals->cpu.total += count;
    }
    totals->clock_ns = totals->cpu.total;
    /* The kernel's own account also has the last of each exit, which comes after our events end.
     * It covers the whole run, and cannot be shared out among rotated files. */
    const struct target_options *options = self->target->options;
    const struct command *command = &self->target->command;
    if (command->ended && !self->was_paused && !options->cpus.len && !options->timetable.rotate) {
        totals->cpu.kernel = clock_ns_of(command->usage.ru_stime);
        totals->cpu.total =
            MAX(totals->cpu.total, totals->cpu.kernel + clock_ns_of(command->usage.ru_utime));
    }
}

static void close_source(struct source *source)
{
    struct cpu_time_source *self = CONTAINER_OF(source, struct cpu_time_source, source);
    vec_each (fd, &self->clocks)
        close(*fd);
    vec_free(&self->clocks);
    free(self);
}

struct source *cpu_time_source_open(struct source_set *sources, struct error *error)
{
    (void)error;
    const struct target *target = sources->target;
    static const struct source_ops ops = {
        .enable = enable, .stop = stop, .read_totals = read_totals, .close = close_source};
    bool on_exec = timetable_starts_on_exec(target->options);
    struct cpu_time_source *self = must_malloc(sizeof *self);
    *self = (struct cpu_time_source){.source.ops = &ops,
                                     .target = target,
                                     .is_whole_machine = target->cpu_wide && target->cgroup_fd < 0,
                                     .enabled = on_exec,
                                     .was_paused = !on_exec};
    if (target->uses_timers)
        return &self->source; /* the timers' source counts the tasks' time */
    if (target->cgroup_fd >= 0)
        vec_each (cpu, &target->cpus)
            open_clock(self, -1, *cpu);
    vec_each (task, &target->tasks) {
        if (!target->options->cpus.len)
            open_clock(self, task->tid, ANY_CPU);
        else
            vec_each (cpu, &target->cpus)
                open_clock(self, task->tid, *cpu);
    }
    return &self->source;
}
