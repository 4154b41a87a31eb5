/* The source of what holds the target back: the CPUs that it may use, the CPU quotas of its
 * cgroups, and a hypervisor. A wrapper may change the first two after the start, for itself or for
 * a child, so the processes that have lately started a program are looked at too. */
#include "libsample/base/clock.h"
#include "libsample/proc/cgroup.h"
#include "libsample/proc/usage.h"
#include "record/source/source.h"
#include "record/target/timetable.h"

#include <sched.h>
#include <sys/sysinfo.h>

/* With waits to tell apart, a cgroup's releases are timed to within the first of these. */
#define QUICK_POLL (4 * NS_PER_MS)
#define SLOW_POLL (50 * NS_PER_MS)
#define QUICK_FOR (2 * NS_PER_S) /* after a cgroup was found or last throttled */
/* Wrappers come early in a run. Later, new programs get a look at most this often. */
#define NEWCOMERS_REST (100 * NS_PER_MS)

enum {
    PROCESSES_MAX = 8,
    GROUPS_MAX = 16,
    REST_PER_COST = 100, /* looks take one part in this of a CPU */
    MINOR_PART =
        8, /* the limits of a process with less than this part of another's time are moot */
};

struct seen_process {
    pid_t pid;
    bool has_ended;
    uint64_t used; /* CPU time */
    double quota;  /* the tightest that applies to it, in CPUs; or 0 */
    cpu_set_t cpus;
};

struct limited_group {
    char *folder;
    struct cgroup_quota quota;
    struct cgroup_throttling last;
    uint64_t polled;       /* when `last` was read */
    uint64_t periods_held; /* since it was last released */
};

struct limits_source {
    struct source source;
    struct source_set *sources;
    char *mounts;
    uint64_t began;
    VEC(struct seen_process) processes;
    double group_quota;           /* of --cgroup */
    time_vec stolen, stolen_last; /* by CPU: while enabled, and since boot */

    _Atomic pid_t newcomer; /* the last process that has mapped code since the last look; or 0 */
    _Atomic uint64_t earliest_look, next_look;

    pthread_mutex_t lock; /* guards the rest */
    bool enabled;
    VEC(struct limited_group) groups;
    uint64_t polled, quick_until;
    struct cgroup_throttling throttling; /* of all groups, while enabled */
};

static struct limits_source *self_of(struct source *source)
{
    return CONTAINER_OF(source, struct limits_source, source);
}

/* The kernel sums a hold over CPUs. On each of them it began no sooner than all CPUs together could
 * have used up the quota. */
static uint64_t longest_hold(const struct limited_group *group, uint64_t summed, size_t cpus)
{
    uint64_t periods = MAX(group->periods_held, 1) * group->quota.period;
    return MIN(summed, periods - MIN(periods, group->quota.runtime / MAX(cpus, 1)));
}

static bool poll_group(struct limits_source *self, struct limited_group *group)
{
    struct cgroup_throttling now;
    uint64_t began = clock_now();
    if (!cgroup_throttling(group->folder, &now))
        return false;
    uint64_t periods = now.periods - MIN(group->last.periods, now.periods);
    uint64_t held = now.held - MIN(group->last.held, now.held);
    group->periods_held += periods;
    if (self->enabled) {
        self->throttling.periods += periods;
        self->throttling.held += held;
    }
    if (held && self->enabled && self->sources->options->off_cpu) {
        struct timed_hold hold = {.after = group->polled,
                                  .before = clock_now(),
                                  .length = longest_hold(group, held, (size_t)get_nprocs())};
        queue_put(&self->sources->queue,
                  &(struct timed_event){.type = TIMED_HOLD, .time = group->polled, .hold = hold});
        self->quick_until = hold.before + QUICK_FOR;
    }
    group->periods_held = held ? 0 : group->periods_held;
    group->last = now;
    group->polled = began;
    return true;
}

/* The caller holds the lock. */
static void poll_groups(struct limits_source *self)
{
    self->polled = clock_now();
    for (size_t i = self->groups.len; i--;)
        if (!poll_group(self, &self->groups.at[i])) {
            free(self->groups.at[i].folder);
            self->groups.at[i] = self->groups.at[--self->groups.len];
        }
}

static void watch_group(struct limits_source *self, const char *folder, struct cgroup_quota quota)
{
    pthread_mutex_lock(&self->lock);
    struct limited_group *known = NULL;
    vec_each (group, &self->groups)
        known = strcmp(group->folder, folder) == 0 ? group : known;
    struct limited_group fresh = {.quota = quota, .polled = clock_now()};
    if (known) {
        known->quota = quota;
    } else if (self->groups.len < GROUPS_MAX && cgroup_throttling(folder, &fresh.last)) {
        fresh.folder = must_strdup(folder);
        self->polled = self->groups.len ? self->polled : fresh.polled;
        vec_push(&self->groups, fresh);
        self->quick_until = fresh.polled + QUICK_FOR;
        worker_schedule(&self->sources->converter, 0);
    }
    pthread_mutex_unlock(&self->lock);
}

/* Watches each cgroup from this one up that has a quota. Returns the tightest in CPUs, or 0. */
static double watch_quotas(struct limits_source *self, char *folder)
{
    double tightest = 0;
    for (bool is_group = folder; is_group; is_group = cgroup_go_up(folder)) {
        struct cgroup_quota quota;
        if (!cgroup_quota(folder, &quota))
            continue;
        watch_group(self, folder, quota);
        double cpus = (double)quota.runtime / (double)quota.period;
        tightest = tightest > 0 ? MIN(tightest, cpus) : cpus;
    }
    return tightest;
}

/* A thread's affinity already leaves out what its cpuset does. A pool may pin each of its threads.
 */
static void read_affinity(pid_t pid, size_t online, cpu_set_t *all)
{
    pid_vec tids = {0};
    if (sched_getaffinity(pid, sizeof *all, all) == 0 && (size_t)CPU_COUNT(all) < online)
        proc_threads(pid, &tids);
    cpu_set_t own;
    vec_each (tid, &tids)
        if (sched_getaffinity(*tid, sizeof own, &own) == 0)
            CPU_OR(all, all, &own);
    vec_free(&tids);
}

static void look_at(struct limits_source *self, struct seen_process *process)
{
    AUTO_FREE char *membership = cgroup_membership(process->pid);
    clockid_t clock;
    struct timespec used;
    process->has_ended =
        clock_getcpuclockid(process->pid, &clock) != 0 || clock_gettime(clock, &used) != 0;
    if (process->has_ended)
        return;
    process->used = (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec;
    read_affinity(process->pid, self->sources->target->cpus.len, &process->cpus);
    AUTO_FREE char *folder = cgroup_cpu_folder(self->mounts, membership);
    double quota = watch_quotas(self, folder);
    /* Version 1 shows an exiting process in the root cgroup. Such a one has given up its memory. */
    AUTO_FREE char *program =
        quota > 0 || process->quota <= 0 ? NULL : proc_program(main_thread(process->pid));
    if (quota > 0 || program)
        process->quota = quota;
}

/* When the list is full, the process that has used least gives way. The first one stays. */
static void add_process(struct limits_source *self, pid_t pid)
{
    vec_each (process, &self->processes)
        if (process->pid == pid)
            return;
    if (self->processes.len == PROCESSES_MAX) {
        struct seen_process *least = vec_last(&self->processes);
        for (struct seen_process *other = self->processes.at + 1;
             other < vec_last(&self->processes); other++)
            least = other->used < least->used ? other : least;
        *least = self->processes.at[--self->processes.len];
    }
    vec_push(&self->processes, (struct seen_process){.pid = pid});
}

static void look(struct limits_source *self)
{
    const struct target *target = self->sources->target;
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    pid_t newcomer = atomic_exchange(&self->newcomer, 0);
    if (newcomer)
        add_process(self, newcomer);
    vec_each (process, &self->processes)
        if (!process->has_ended)
            look_at(self, process);
    if (target->cgroup_fd >= 0) {
        AUTO_FREE char *folder = proc_descriptor(getpid(), target->cgroup_fd);
        self->group_quota = watch_quotas(self, folder);
    }
    uint64_t now = clock_now(),
             rest = REST_PER_COST * (clock_read(CLOCK_THREAD_CPUTIME_ID) - began);
    self->earliest_look = now + MAX(rest, MIN((now - self->began) / 4, NEWCOMERS_REST));
    self->next_look = now + MAX(rest, MIN((now - self->began) / 2, NS_PER_S));
}

static void tick(struct source *source)
{
    struct limits_source *self = self_of(source);
    if (clock_now() >= self->earliest_look)
        look(self);
}

static void note_code(struct source *source, pid_t pid, const char *path)
{
    (void)path;
    if (!self_of(source)->sources->target->cpu_wide)
        self_of(source)->newcomer = pid;
}

/* The main thread does the looking, as it has time for it. */
static void collect(struct source *source, struct pass *pass)
{
    struct limits_source *self = self_of(source);
    uint64_t due = self->newcomer ? self->earliest_look : self->next_look;
    if (due <= pass->now)
        timetable_request_tick();
    pass->wait = MIN(pass->wait, due > pass->now ? due - pass->now : SLOW_POLL);

    pthread_mutex_lock(&self->lock);
    bool times_holds = self->sources->options->off_cpu && self->groups.len;
    if (times_holds || pass->now >= self->polled + SLOW_POLL)
        poll_groups(self);
    if (self->groups.len)
        pass->wait =
            MIN(pass->wait, times_holds && pass->now < self->quick_until ? QUICK_POLL : SLOW_POLL);
    pthread_mutex_unlock(&self->lock);
}

static void read_stolen(struct limits_source *self)
{
    time_vec now = {0};
    proc_stolen_times(&now);
    vec_extend(&self->stolen, now.len);
    for (size_t cpu = 0; self->enabled && cpu < MIN(now.len, self->stolen_last.len); cpu++)
        if (self->stolen_last.at[cpu] < now.at[cpu])
            self->stolen.at[cpu] += now.at[cpu] - self->stolen_last.at[cpu];
    vec_free(&self->stolen_last);
    self->stolen_last = now;
}

static void catch_up(struct limits_source *self, bool enabled)
{
    read_stolen(self);
    pthread_mutex_lock(&self->lock);
    poll_groups(self);
    self->enabled = enabled;
    pthread_mutex_unlock(&self->lock);
}

static void enable(struct source *source, bool enabled)
{
    if (enabled != self_of(source)->enabled)
        catch_up(self_of(source), enabled);
}

static void stop(struct source *source)
{
    enable(source, false);
}

static bool start(struct source *source, struct error *error)
{
    (void)error;
    struct limits_source *self = self_of(source);
    const struct target *target = self->sources->target;
    self->began = clock_now();
    self->mounts = cgroup_mounts();
    for (size_t i = 0; i < target->tasks.len && self->processes.len < PROCESSES_MAX; i++)
        add_process(self, target->tasks.at[i].pid);
    look(self);
    catch_up(self, timetable_starts_on_exec(target->options));
    return true;
}

/* The quota is that of the busiest process, and the CPUs are those of all that did real work. */
static void sum_up_processes(const struct limits_source *self, cpu_set_t *cpus, double *quota)
{
    const struct seen_process *busiest = self->processes.at;
    vec_each (process, &self->processes)
        busiest = process->used > busiest->used ? process : busiest;
    *quota = busiest->quota;
    vec_each (process, &self->processes)
        if (process->used >= busiest->used / MINOR_PART)
            CPU_OR(cpus, cpus, &process->cpus);
}

static void read_totals(struct source *source, struct source_totals *totals)
{
    struct limits_source *self = self_of(source);
    if (self->enabled)
        catch_up(self, true);
    pthread_mutex_lock(&self->lock);
    totals->tallies[TALLY_QUOTA_PERIODS] = self->throttling.periods;
    totals->tallies[TALLY_QUOTA_NS] = self->throttling.held;
    pthread_mutex_unlock(&self->lock);

    cpu_set_t cpus = {0};
    totals->cpu_quota = self->group_quota;
    if (self->processes.len)
        sum_up_processes(self, &cpus, &totals->cpu_quota);
    else
        vec_each (cpu, &self->sources->target->cpus)
            CPU_SET((size_t)cpu->number, &cpus);
    totals->cpus_allowed = (uint32_t)CPU_COUNT(&cpus);
    for (size_t cpu = 0; cpu < self->stolen.len; cpu++)
        totals->tallies[TALLY_STOLEN_NS] += CPU_ISSET(cpu, &cpus) ? self->stolen.at[cpu] : 0;
}

static void close_source(struct source *source)
{
    struct limits_source *self = self_of(source);
    vec_each (group, &self->groups)
        free(group->folder);
    vec_free(&self->groups);
    vec_free(&self->processes);
    vec_free(&self->stolen);
    vec_free(&self->stolen_last);
    free(self->mounts);
    free(self);
}

struct source *limits_source_open(struct source_set *sources, struct error *error)
{
    (void)error;
    static const struct source_ops ops = {.start = start,
                                          .enable = enable,
                                          .tick = tick,
                                          .stop = stop,
                                          .read_totals = read_totals,
                                          .close = close_source,
                                          .collect = collect,
                                          .note_code = note_code};
    struct limits_source *self = must_malloc(sizeof *self);
    *self = (struct limits_source){
        .source.ops = &ops, .sources = sources, .lock = PTHREAD_MUTEX_INITIALIZER};
    return &self->source;
}
