#include "record/attach.h"

#include "record/procfs.h"

#include <errno.h>
#include <fcntl.h>

enum {
    /* A server that forks all the time never holds still; but what it starts after the first scans
     * inherits the events. */
    SCANS = 3,
    SPARE_DESCRIPTORS = 12, /* kept free for the output, /proc and the profiled binaries */
    CPUS_CHECKED_A_TURN = 8,
};

static bool was_named(const struct target *target, struct task_id task)
{
    vec_each (watched, &target->watched)
        if (watched->id.pid == task.pid)
            return true;
    return task.pid == target->command.pid;
}

static bool open_station(struct samplers *samplers, struct station *station,
                         const struct task_id *tasks, size_t count, bool on_exec,
                         struct error *error)
{
    if (samplers->target->cpu_wide)
        return samplers_open(samplers, station, -1, false, error);
    for (size_t i = 0; i < count; i++) {
        if (samplers_open(samplers, station, tasks[i].tid, on_exec, error))
            continue;
        if ((error->code != EACCES && error->code != EPERM) ||
            was_named(samplers->target, tasks[i]))
            return false;
        samplers->tasks_refused += station == samplers->stations.at;
    }
    return true;
}

static bool open_everywhere(struct samplers *samplers, const struct cpulist *online,
                            const struct task_id *tasks, size_t count, bool on_exec,
                            struct error *error)
{
    vec_each (station, &samplers->stations) {
        if (open_station(samplers, station, tasks, count, on_exec, error))
            continue;
        if (cpulist_has(online, station->ring.cpu))
            return false;
        samplers_close_station(samplers, station);
    }
    return true;
}

static bool open_all(struct samplers *samplers, struct target *target, task_vec *tasks,
                     bool on_exec, struct error *error)
{
    /* A task's events can wait on an offline CPU, and then miss nothing when it comes. */
    AUTO(cpulist_free) struct cpulist online = {0}, present = {0};
    if (!cpulist_read(&online, CPUS_ONLINE, error))
        return false;
    bool all_present = !target->cpu_wide && cpulist_read(&present, CPUS_PRESENT, error);
    if (!samplers_make_rings(samplers, all_present ? &present : &online, error))
        return false;
    size_t done = 0;
    for (int scan = 0; scan < SCANS && (!scan || done < tasks->len); scan++) {
        if (!open_everywhere(samplers, &online, tasks->at + done, tasks->len - done, on_exec,
                             error))
            return false;
        done = tasks->len;
        target_new_tasks(target, tasks);
    }
    return true;
}

bool attach_open(struct samplers *samplers, struct target *target, task_vec *tasks, bool on_exec,
                 struct error *error)
{
    int spare[SPARE_DESCRIPTORS];
    for (int i = 0; i < SPARE_DESCRIPTORS; i++)
        spare[i] = open("/", O_PATH | O_CLOEXEC);
    vec_reserve(tasks, 1);
    bool ok = open_all(samplers, target, tasks, on_exec, error);
    for (int i = 0; i < SPARE_DESCRIPTORS; i++)
        auto_close(&spare[i]);
    return ok;
}

void attach_announce(struct samplers *samplers, struct converter *converter, size_t first)
{
    vec_each (id, &samplers->new_ids)
        converter_cue(converter, (struct cue){CUE_ID, .id = *id});
    vec_free(&samplers->new_ids);
    for (size_t i = first; i < samplers->stations.len; i++)
        drain_add_ring(converter->drain, &samplers->stations.at[i].ring);
    if (samplers->tasks_refused)
        converter_cue(converter, (struct cue){CUE_WARNING,
                                              .warning = xasprintf(
                                                  "%d threads of child processes belong to another "
                                                  "user and were not sampled. Record as root",
                                                  (int)samplers->tasks_refused)});
    samplers->tasks_refused = 0;
}

void attach_adopt(struct converter *converter, struct target *target, task_vec *tasks)
{
    pid_vec pids = {0};
    if (target->cpu_wide)
        procfs_processes(&pids);
    target_new_tasks(target, tasks);
    vec_each (task, tasks)
        vec_push(&pids, task->pid);

    AUTO(map_free) struct map adopted = {0};
    int hidden = 0;
    for (uint32_t i = 0; i < pids.len; i++)
        if (map_intern(&adopted, pids.at[i], i) == i)
            hidden += !procfs_adopt(converter->stream, pids.at[i], &target->seen);
    vec_free(&pids);
    if (!hidden)
        return;
    char *warning = xasprintf(
        "%d running process%s may not be inspected, which leaves code there without names. %s",
        hidden, hidden == 1 ? "" : "es",
        geteuid() ? "Record as root, or with CAP_SYS_PTRACE"
                  : "Even root needs CAP_SYS_PTRACE, and is held back by namespaces and security "
                    "modules");
    converter_cue(converter, (struct cue){CUE_WARNING, .warning = warning});
}

static bool reopen(struct samplers *samplers, struct target *target, struct cpu cpu,
                   struct error *error)
{
    if (!samplers_station(samplers, cpu) &&
        !samplers_make_rings(samplers, &(struct cpulist){&cpu, 1}, error))
        return false;
    struct station *station = samplers_station(samplers, cpu);
    samplers_close_station(samplers, station);
    task_vec tasks = {0};
    map_free(&target->seen);
    target_new_tasks(target, &tasks);
    bool ok = open_station(samplers, station, tasks.at, tasks.len, false, error);
    vec_free(&tasks);
    return ok;
}

static void welcome(struct samplers *samplers, struct converter *converter, struct target *target,
                    struct cpu cpu)
{
    size_t known = samplers->stations.len;
    struct error error;
    bool ok = reopen(samplers, target, cpu, &error);
    if (!ok && error.code == ENODEV)
        return; /* not quite up yet, or gone again */
    attach_announce(samplers, converter, known);
    char *warning;
    if (ok) {
        samplers_enable(samplers, samplers_station(samplers, cpu));
        warning = xasprintf("CPU %d came online during the recording. It was sampled after a short "
                            "gap, and programs started in that gap may "
                            "lack names. For a full account, bring it online first",
                            cpu.number);
    } else {
        cpulist_add(&samplers->abandoned, cpu);
        warning = xasprintf("CPU %d came online during the recording and was not sampled: %s",
                            cpu.number, error.text);
    }
    converter_cue(converter, (struct cue){CUE_WARNING, .warning = warning});
}

static bool every_station_works(const struct samplers *samplers)
{
    vec_each (station, &samplers->stations)
        if (!station->samplers.len)
            return false;
    return true;
}

void attach_follow_cpus(struct samplers *samplers, struct converter *converter,
                        struct target *target, size_t turn)
{
    /* A task's events wait on every CPU that is present, so only a new one needs us. */
    if (!target->cpu_wide && turn % 10 != 9 && every_station_works(samplers))
        return;
    AUTO(cpulist_free) struct cpulist online = {0};
    struct error ignored;
    if (!cpulist_read(&online, CPUS_ONLINE, &ignored))
        return;
    /* Asking an event whether it lives interrupts its CPU, so large machines take turns. */
    size_t turns = (online.len + CPUS_CHECKED_A_TURN - 1) / CPUS_CHECKED_A_TURN;
    for (size_t i = 0; i < online.len; i++) {
        if ((target->cpu_wide && i % turns != turn % turns) ||
            cpulist_has(&samplers->abandoned, online.at[i]))
            continue;
        struct station *station = samplers_station(samplers, online.at[i]);
        bool working = station && (target->cpu_wide ? samplers_station_is_live(station)
                                                    : station->samplers.len > 0);
        if (!working)
            welcome(samplers, converter, target, online.at[i]);
    }
}
