#include "record/target/target.h"

#include "events/open/open.h"
#include "libsample/base/clock.h"
#include "libsample/base/file.h"
#include "libsample/proc/proc.h"
#include "record/target/process.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <mntent.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/param.h>

#define WATCH_INTERVAL (50 * NS_PER_MS)

static bool choose_cpus(struct target *target, struct error *error)
{
    const struct cpulist *wanted = &target->options->cpus;
    AUTO(cpulist_free) struct cpulist online = {0}, present = {0};
    bool needs_sysfs = wanted->len || target->options->system_wide || target->options->cgroup;
    if (!cpulist_online(&online, error) ||
        (needs_sysfs && !cpulist_read(&present, CPUS_PRESENT, error)))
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
            root = must_strdup(mount->mnt_dir);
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
    AUTO_FREE char *inside = must_asprintf("%s/%s", root, name + (*name == '/'));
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
    struct task_id task = watched->id.tid ? watched->id : main_thread(watched->id.pid);
    struct proc_stat stat;
    if (!proc_stat(task, &stat))
        return false;
    if (!watched->started)
        watched->started = stat.started;
    bool has_exited = stat.state == 'Z' || stat.state == 'X';
    return stat.started == watched->started &&
           (!has_exited || (!watched->id.tid && stat.threads > 1));
}

static bool watch(struct target *target, pid_t number, bool is_thread, struct error *error)
{
    struct proc_status status;
    pid_t pid = proc_status(number, &status) ? status.pid : 0;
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

static bool wants_timers(const struct target_options *options)
{
    const struct event_options *events = &options->events;
    /* A dry run of named events is to show how they are encoded, even where they do not open. */
    if (events->sampler != SAMPLER_AUTO || events->no_fallback || options->system_wide ||
        (options->dry_run && events->lists.len))
        return events->sampler == SAMPLER_TIMER;
    AUTO_FREE char *denial = event_denial();
    return denial;
}

bool target_needs_perf(const char *what, struct error *error)
{
    AUTO_FREE char *denial = event_denial();
    return error_set(error, EINVAL, "%s needs perf events%s%s", what, denial ? ", but " : "; ",
                     denial ?: "leave out --sampler=timer");
}

bool target_open(struct target *target, const struct target_options *options, struct error *error)
{
    *target = (struct target){
        .options = options, .cpu_wide = options->system_wide, .cgroup_fd = -1, .family_fd = -1};
    target->uses_timers = wants_timers(options);
    if (target->uses_timers && options->system_wide)
        return target_needs_perf("measuring whole CPUs", error);
    if (!file_has_proc() &&
        (options->system_wide || options->cgroup || options->pids.len || options->tids.len))
        return error_set(error, ENOENT,
                         "/proc is not mounted, so running processes cannot be inspected; mount "
                         "it, or let oprec start the program");
    if (!choose_cpus(target, error) ||
        (options->cgroup && !open_cgroup(target, options->cgroup, error)))
        return false;
    vec_each (pid, &options->pids)
        if (!watch(target, *pid, false, error))
            return false;
    vec_each (tid, &options->tids)
        if (!watch(target, *tid, true, error))
            return false;
    if (options->command.len &&
        !command_hold(&target->command, options->command.at, options->stdout_is_taken, error))
        return false;
    target_scan(target);
    return true;
}

static void add_task(struct target *target, struct task_id task)
{
    if (map_get(&target->seen, task.tid) != NO_ID)
        return;
    map_set(&target->seen, task.tid, task.pid);
    vec_push(&target->tasks, task);
}

void target_scan(struct target *target)
{
    if (target->cpu_wide)
        return;
    const struct command *command = &target->command;
    if (command->pid && command->channel >= 0) {
        add_task(target, (struct task_id){command->pid, command->pid});
        return;
    }
    pid_vec pids = {0}, tids = {0};
    if (command->pid)
        vec_push(&pids, command->pid);
    vec_each (watched, &target->watched) {
        if (watched->id.tid)
            add_task(target, watched->id);
        else
            vec_push(&pids, watched->id.pid);
    }
    if (pids.len)
        proc_add_descendants(&pids);
    vec_each (pid, &pids) {
        tids.len = 0;
        proc_threads(*pid, &tids);
        vec_each (tid, &tids)
            add_task(target, (struct task_id){*pid, *tid});
    }
    vec_free(&pids);
    vec_free(&tids);
}

bool target_plan(const struct target *target, const struct perf_event_attr *base_attr,
                 const char *implied, struct event_plan *plan, struct error *error)
{
    const struct target_options *options = target->options;
    const string_vec instead = {.at = (char **)&implied, .len = 1};
    struct event_request request = {
        .lists = implied && !options->events.lists.len ? &instead : &options->events.lists,
        .counting = options->events.counting,
        .frequency = options->events.frequency,
        .frequency_given = options->events.frequency_given,
        .no_fallback = options->events.no_fallback,
        .dry_run = options->dry_run,
        .base_attr = base_attr,
        .target = {.pid = target->cpu_wide ? -1 : 0,
                   .in_cgroup = target->cgroup_fd >= 0,
                   .cgroup_fd = target->cgroup_fd,
                   .cpus = &target->cpus},
    };
    /* A thread may have ended since the scan, and then the next one is tried. */
    for (size_t i = 0;; i++) {
        if (i < target->tasks.len)
            request.target.pid = target->tasks.at[i].tid;
        if (event_plan_make(&request, plan, error))
            break;
        if (error->code != ESRCH || i + 1 >= target->tasks.len)
            return false;
    }
    if (options->dry_run || (options->verbose && target->run == 1 && !options->baseline))
        event_plan_print(options->dry_run ? stdout : stderr, plan, &target->cpus);
    return true;
}

int target_open_event(const struct target *target, const struct perf_event_attr *attr, pid_t tid,
                      struct cpu cpu, int group_fd)
{
    if (target->cgroup_fd >= 0)
        return event_open(attr, target->cgroup_fd, cpu, group_fd, PERF_FLAG_PID_CGROUP);
    return event_open(attr, tid, cpu, group_fd, 0);
}

const char target_children_warning[] =
    "child processes were still running at the end, and the rest of their work is missing. Make "
    "the command wait for them, or attach to them with --pid";

/* An inherited event hangs up once every task that has a copy has ended. Only one that is tied to a
 * CPU can be mapped, and only one that is mapped can be polled. */
static void watch_family(struct target *target)
{
    const struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_DUMMY,
                                         .disabled = 1,
                                         .inherit = 1,
                                         .exclude_kernel = 1};
    target->family_fd = event_open(&attr, target->tasks.at[0].tid, target->cpus.at[0], -1, 0);
    void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, target->family_fd, 0);
    target->family_page = page == MAP_FAILED ? NULL : page;
}

bool target_left_children(const struct target *target)
{
    if (!target->ended || target->uses_timers)
        return target->ended && target->has_orphans;
    /* Children that are ending along with the target get a moment to do so. */
    if (target->family_page && poll(&(struct pollfd){target->family_fd}, 1, 50) == 0)
        return true;
    vec_each (task, &target->tasks)
        if (!target->command.pid && is_alive(&(struct watched){*task}))
            return true;
    return false;
}

bool target_start(struct target *target, struct error *error)
{
    if (target->tasks.len && !target->uses_timers)
        watch_family(target);
    if (!target->command.pid || command_release(&target->command, error))
        return true;
    target->exec_failure = error->code;
    return false;
}

static bool has_ended(struct target *target)
{
    if (target->command.pid)
        return command_reap(&target->command, false);
    while (target->watched.len && !is_alive(vec_last(&target->watched)))
        target->watched.len--;
    return !target->cpu_wide && !target->watched.len;
}

/* A traced task cannot take a signal while we are stopped. So the command stops first, in its own
 * way, and if it does not, neither do we. */
static void suspend(struct target *target, int signal)
{
    if (target->is_traced && !target->command.pid)
        say("not stopping, as the traced processes would stop too; Ctrl-C ends the recording");
    else if (!target->is_traced || command_is_stopped(&target->command, true))
        process_raise(signal);
}

enum target_event target_wait(struct target *target, uint64_t deadline)
{
    while (!(target->ended = has_ended(target))) {
        uint64_t next_look = target->watched.len ? clock_now() + WATCH_INTERVAL : NEVER;
        siginfo_t signal;
        if (!process_await_signal(MIN(next_look, deadline), &signal)) {
            if (next_look >= deadline)
                return TARGET_TIMEOUT;
        } else if (signal.si_signo == SIGUSR2) {
            return TARGET_TOGGLE;
        } else if (process_suspends(signal.si_signo)) {
            suspend(target, signal.si_signo);
        } else if (signal.si_signo == SIGCHLD || signal.si_signo == PROCESS_WAKE) {
            if (signal.si_signo == SIGCHLD && signal.si_code == CLD_STOPPED &&
                signal.si_pid == target->command.pid)
                target->command.stop_signal = signal.si_status;
            command_follow_stop(&target->command);
            if (!has_ended(target))
                return TARGET_TIMEOUT;
        } else {
            /* What the terminal sends, or the command to its own group, reaches it by itself. */
            bool is_own = signal.si_signo == SIGUSR1 && signal.si_pid == target->command.pid;
            if (target->command.pid && !is_own &&
                (signal.si_code != SI_KERNEL || signal.si_signo == SIGHUP))
                kill(target->command.pid, signal.si_signo);
            if (!target->command.pid || target->cpu_wide)
                return TARGET_STOPPED;
        }
    }
    return TARGET_ENDED;
}

int target_close(struct target *target)
{
    if (target->family_page)
        munmap(target->family_page, (size_t)getpagesize());
    auto_close(&target->family_fd);
    struct command *command = &target->command;
    if (command->pid && command->channel >= 0)
        command_reap(command, true);
    while (command->pid && target_wait(target, NEVER) != TARGET_ENDED) {
    }
    auto_close(&target->cgroup_fd);
    cpulist_free(&target->cpus);
    vec_free(&target->tasks);
    map_free(&target->seen);
    vec_free(&target->watched);
    return command->pid ? command_status(command) : 0;
}
