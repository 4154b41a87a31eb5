#include "record/target.h"

#include "libsample/base/clock.h"
#include "record/process.h"
#include "record/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>

#define WATCH_INTERVAL (50 * NS_PER_MS)

static bool choose_cpus(struct target *target, struct error *error)
{
    const struct cpulist *wanted = &target->options->cpus;
    AUTO(cpulist_free) struct cpulist online = {0}, present = {0};
    if (!cpulist_read(&online, CPUS_ONLINE, error) ||
        (wanted->len && !cpulist_read(&present, CPUS_PRESENT, error)))
        return error->code == ENOENT && error_prefix(error, "/sys must be mounted");
    vec_each (cpu, &online)
        if (!wanted->len || cpulist_has(wanted, *cpu))
            cpulist_add(&target->cpus, *cpu);
    AUTO_FREE char *choices = cpulist_format(&online);
    vec_each (cpu, wanted)
        if (!cpulist_has(&present, *cpu) || !target->cpus.len)
            return error_set(error, EINVAL, "--cpu: CPU %d %s; choose among %s", cpu->number,
                             cpulist_has(&present, *cpu) ? "is offline" : "does not exist",
                             choices);
    return true;
}

/* The hierarchy that has the perf_event controller: its own if it is mounted, else the unified. */
static char *cgroup_root(void)
{
    char *root = NULL;
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));) {
        bool own = strcmp(mount->mnt_type, "cgroup") == 0 && hasmntopt(mount, "perf_event");
        if (own || (!root && strcmp(mount->mnt_type, "cgroup2") == 0)) {
            free(root);
            root = xstrdup(mount->mnt_dir);
        }
    }
    if (mounts)
        endmntent(mounts);
    return root;
}

static bool open_cgroup(struct target *target, const char *name, struct error *error)
{
    AUTO_FREE char *root = cgroup_root();
    if (!root)
        return error_set(
            error, ENOENT,
            "--cgroup: no cgroup hierarchy is mounted; mount cgroup2 on /sys/fs/cgroup");
    AUTO_FREE char *inside = xasprintf("%s/%s", root, name + (*name == '/'));
    AUTO_FREE char *as_path = realpath(name, NULL);
    bool is_path = as_path && strncmp(as_path, root, strlen(root)) == 0;
    target->cgroup_fd = open(is_path ? as_path : inside, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return target->cgroup_fd >= 0 ||
           error_set(
               error, errno,
               "--cgroup: cannot open '%s' (%s); name a folder under %s, as /proc/PID/cgroup does",
               name, strerror(errno), root);
}

/* Whether it still runs. A `started` of 0 is filled in. */
static bool is_alive(struct watched *watched)
{
    struct task_status status;
    if (!procfs_status(watched->id.pid, watched->id.tid ? watched->id.tid : watched->id.pid,
                       &status))
        return false;
    if (!watched->started)
        watched->started = status.started;
    bool has_exited = status.state == 'Z' || status.state == 'X';
    return status.started == watched->started &&
           (!has_exited || (!watched->id.tid && status.threads > 1));
}

static bool watch(struct target *target, pid_t number, bool is_thread, struct error *error)
{
    pid_t pid = procfs_process_of(number);
    struct watched watched = {{pid, is_thread ? number : 0}};
    if (!pid || !is_alive(&watched))
        return error_set(error, ESRCH, "no such %s: %d; check the number with ps%s",
                         is_thread ? "thread" : "process", number, is_thread ? " -eL" : "");
    if (!is_thread && pid != number)
        return error_set(error, EINVAL, "%d is a thread of process %d; use --tid=%d or --pid=%d",
                         number, pid, number, pid);
    if (pid == getpid())
        return error_set(error, EINVAL, "%d is this oprec itself; name another process", number);
    vec_push(&target->watched, watched);
    return true;
}

bool target_open(struct target *target, const struct options *options, struct error *error)
{
    *target = (struct target){options, .cpu_wide = options->system_wide, .cgroup_fd = -1};
    if (!choose_cpus(target, error) ||
        (options->cgroup && !open_cgroup(target, options->cgroup, error)))
        return false;
    vec_each (pid, &options->pids)
        if (!watch(target, *pid, false, error))
            return false;
    vec_each (tid, &options->tids)
        if (!watch(target, *tid, true, error))
            return false;
    bool writes_stdout = options->output && strcmp(options->output, "-") == 0;
    return !options->command.len ||
           command_hold(&target->command, options->command.at, writes_stdout, error);
}

static void add_task(struct target *target, struct task_id task, task_vec *tasks)
{
    if (map_get(&target->seen, task.tid) != NO_ID)
        return;
    map_set(&target->seen, task.tid, task.pid);
    vec_push(tasks, task);
}

void target_new_tasks(struct target *target, task_vec *tasks)
{
    if (target->cpu_wide)
        return;
    const struct command *command = &target->command;
    if (command->pid && command->channel >= 0) {
        add_task(target, (struct task_id){command->pid, command->pid}, tasks);
        return;
    }
    pid_vec pids = {0}, tids = {0};
    if (command->pid)
        vec_push(&pids, command->pid);
    vec_each (watched, &target->watched) {
        if (watched->id.tid)
            add_task(target, watched->id, tasks);
        else
            vec_push(&pids, watched->id.pid);
    }
    if (pids.len)
        procfs_add_descendants(&pids);
    vec_each (pid, &pids) {
        tids.len = 0;
        procfs_threads(*pid, &tids);
        vec_each (tid, &tids)
            add_task(target, (struct task_id){*pid, *tid}, tasks);
    }
    vec_free(&pids);
    vec_free(&tids);
}

bool target_start(struct target *target, struct error *error)
{
    return !target->command.pid || command_release(&target->command, error);
}

static bool has_ended(struct target *target)
{
    if (target->command.pid)
        return command_reap(&target->command, false);
    while (target->watched.len && !is_alive(vec_last(&target->watched)))
        target->watched.len--;
    return !target->cpu_wide && !target->watched.len;
}

enum target_event target_wait(struct target *target, uint64_t deadline)
{
    while (!has_ended(target)) {
        uint64_t next_look = target->watched.len ? clock_now() + WATCH_INTERVAL : UINT64_MAX;
        siginfo_t signal;
        if (!process_await_signal(next_look < deadline ? next_look : deadline, &signal)) {
            if (next_look >= deadline)
                return TARGET_TIMEOUT;
        } else if (signal.si_signo == SIGUSR2) {
            return TARGET_TOGGLE;
        } else if (signal.si_signo != SIGCHLD) {
            /* What the terminal sends reaches the command by itself. */
            if (target->command.pid && (signal.si_code != SI_KERNEL || signal.si_signo == SIGHUP))
                kill(target->command.pid, signal.si_signo);
            if (!target->command.pid || target->cpu_wide)
                return TARGET_STOPPED;
        }
    }
    return TARGET_ENDED;
}

int target_close(struct target *target)
{
    struct command *command = &target->command;
    if (command->pid && command->channel >= 0)
        command_reap(command, true);
    while (command->pid && target_wait(target, UINT64_MAX) != TARGET_ENDED) {
    }
    auto_close(&target->cgroup_fd);
    cpulist_free(&target->cpus);
    map_free(&target->seen);
    vec_free(&target->watched);
    return command->pid ? command_status(command) : 0;
}
