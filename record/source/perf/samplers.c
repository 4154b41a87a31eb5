#include "record/source/perf/samplers.h"

#include "events/open/open.h"
#include "libsample/base/file.h"
#include "libsample/base/text.h"
#include "record/source/perf/drain.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/param.h>

enum {
    /* A server that forks all the time never holds still; but what it starts after the first scans
     * inherits the events. */
    SCANS = 3,
    SPARE_DESCRIPTORS = 12,     /* kept free for the output, /proc and the profiled binaries */
    SIDE_BAND_SIZE = 256 << 10, /* about 2,000 records */
    SIDE_BAND_LEAST = 16 << 10,
};

static bool explain_descriptors(struct error *error)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    return error_set(error, EMFILE,
                     "out of file descriptors: each thread needs one per CPU and event, plus one, "
                     "and the hard limit is %llu. Raise it (ulimit -n), attach to fewer threads "
                     "(--tid), or record --system-wide",
                     (unsigned long long)limit.rlim_max);
}

static bool explain_locked_memory(size_t size, struct error *error)
{
    struct rlimit limit;
    getrlimit(RLIMIT_MEMLOCK, &limit);
    AUTO_FREE char *allowance = file_text("/proc/sys/kernel/perf_event_mlock_kb");
    return error_set(error, EPERM,
                     "cannot lock even %s of buffer per CPU: kernel.perf_event_mlock_kb is %s, "
                     "shared by all your profilers, and the locked-memory limit (ulimit -l) is %s. "
                     "Stop another profiler, or raise either",
                     text_size(size).text, allowance ? allowance : "unknown",
                     text_size(limit.rlim_cur).text);
}

static bool open_rings(struct sampled_cpu *sampled, struct cpu cpu, size_t size,
                       const struct setup *setup)
{
    if (!ring_open(&sampled->ring, cpu, size, size / WAKE_FRACTION))
        return false;
    size_t side_band = setup->by_tables ? MAX(size / 16, MIN(size / 2, SIDE_BAND_SIZE)) : size / 2;
    side_band = MAX(side_band, MAX(SIDE_BAND_LEAST, (size_t)getpagesize()));
    if (setup->has_every_fault ? ring_open(&sampled->side_band, cpu, size, size / WAKE_FRACTION)
                               : ring_open(&sampled->side_band, cpu, side_band, WAKE_BYTES))
        return true;
    int failure = errno;
    ring_close(&sampled->ring);
    errno = failure;
    return false;
}

static void close_rings(struct sampled_cpu *sampled)
{
    ring_close(&sampled->ring);
    ring_close(&sampled->side_band);
}

static bool try_rings(struct samplers *samplers, const struct cpulist *cpus, size_t size)
{
    size_t before = samplers->cpus.len;
    struct sampled_cpu sampled = {0};
    const struct setup *setup = samplers->setup;
    for (size_t i = 0; i < cpus->len && open_rings(&sampled, cpus->at[i], size, setup); i++)
        vec_push(&samplers->cpus, sampled);
    if (samplers->cpus.len == before + cpus->len)
        return true;
    int failure = errno;
    while (samplers->cpus.len > before)
        close_rings(&samplers->cpus.at[--samplers->cpus.len]);
    errno = failure;
    return false;
}

static bool make_rings(struct samplers *samplers, const struct cpulist *cpus, struct error *error)
{
    /* A power of two that holds at least two samples. */
    size_t least = (size_t)getpagesize();
    while (least < 2 * ((size_t)samplers->setup->stack_size + 2048))
        least *= 2;
    size_t size = least;
    while (size < samplers->ring_size)
        size *= 2;
    for (;; size /= 2) {
        samplers->ring_size = size;
        if (try_rings(samplers, cpus, size))
            return true;
        if (errno == EMFILE)
            return explain_descriptors(error);
        if (errno != ENOMEM)
            return error_errno(error, "cannot make a sample buffer");
        if (size == least)
            return explain_locked_memory(size, error);
    }
}

static struct sampled_cpu *find_cpu(const struct samplers *samplers, struct cpu cpu)
{
    vec_each (sampled, &samplers->cpus)
        if (sampled->ring.cpu.number == cpu.number)
            return sampled;
    return NULL;
}

static bool allows(const struct cpulist *cpus, struct cpu cpu)
{
    return !cpus || !cpus->len || cpulist_has(cpus, cpu);
}

static bool is_on(const struct samplers *samplers, const struct event_config *config)
{
    if (config->role == ROLE_EVERY_ADDRESS)
        return samplers->sampling && !samplers->thin;
    bool pauses = config->role == ROLE_SAMPLER || config->role == ROLE_WAKERS ||
                  config->role == ROLE_EVERY_FAULT;
    bool is_dense = config->role == ROLE_EVERY_SWITCH || config->role == ROLE_WAKERS ||
                    config->role == ROLE_GLOBAL_TIDS || config->role == ROLE_EVERY_FAULT;
    return (samplers->sampling || !pauses) && !(samplers->sparse && is_dense);
}

static bool attach(struct samplers *samplers, struct sampled_cpu *sampled, struct sampler counter,
                   struct error *error)
{
    vec_push(&sampled->samplers, counter);
    const struct event_config *config = &samplers->setup->configs.at[counter.config];
    bool is_aside = config->role == ROLE_SIDE_BAND || config->role == ROLE_EVERY_ADDRESS;
    const struct ring *ring = is_aside ? &sampled->side_band : &sampled->ring;
    struct event_id id = {.config = counter.config};
    if (ioctl(counter.fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0 ||
        ioctl(counter.fd, PERF_EVENT_IOC_ID, &id.id) != 0)
        return error_errno(error,
                           "%s cannot share CPU %d's buffer; record it on its own, or with --count",
                           config->name, ring->cpu.number);
    vec_push(&samplers->new_ids, id);
    /* A tracepoint refuses the program. Its source counts the samples that it did not see. */
    if (samplers->bpf_program && config->event != NO_ID)
        ioctl(counter.fd, PERF_EVENT_IOC_SET_BPF, samplers->bpf_program);
    return true;
}

/* Opens every config on one CPU, for a thread or (-1) for all. The thread may have ended. */
static bool open_task(struct samplers *samplers, struct sampled_cpu *sampled, pid_t tid,
                      struct error *error)
{
    const struct target *target = samplers->target;
    struct cpu cpu = sampled->ring.cpu;
    int leaders[LIMIT_EVENTS];
    memset(leaders, -1, sizeof leaders);
    for (uint32_t i = 0; i < samplers->setup->configs.len; i++) {
        const struct event_config *config = &samplers->setup->configs.at[i];
        bool samples = config->role == ROLE_SAMPLER;
        if (samples && !(allows(config->cpus, cpu) && allows(&target->options->cpus, cpu)))
            continue;
        int leader = samples ? leaders[config->group] : -1;
        struct perf_event_attr attr = config->attr;
        attr.disabled = 1;
        attr.enable_on_exec =
            target->command.pid == tid && target->command.channel >= 0 && is_on(samplers, config);
        /* A task can map its code before it joins the cgroup, so all tasks are tracked. */
        int fd = config->role == ROLE_SIDE_BAND
                     ? event_open(&attr, tid, cpu, leader, 0)
                     : target_open_event(target, &attr, tid, cpu, leader);
        if (fd < 0 && errno == ESRCH)
            return true;
        if (fd < 0 && errno == EMFILE)
            return explain_descriptors(error);
        if (fd < 0)
            return event_explain(error, errno, &attr, tid) ||
                   error_prefix(error, "%s on CPU %d", config->name, cpu.number);
        if (samples && leader < 0)
            leaders[config->group] = fd;
        if (!attach(samplers, sampled, (struct sampler){fd, i}, error))
            return false;
    }
    return true;
}

static void add_reading(struct sampler_reading *sum, struct sampler_reading more)
{
    sum->count += more.count;
    sum->time_enabled += more.time_enabled;
    sum->time_running += more.time_running;
    sum->lost += more.lost;
}

static struct sampler_reading read_counter(const struct sampler *sampler)
{
    struct sampler_reading reading = {0};
    return read(sampler->fd, &reading, sizeof reading) > 0 ? reading : (struct sampler_reading){0};
}

static void close_cpu(struct samplers *samplers, struct sampled_cpu *sampled)
{
    vec_extend(&samplers->closed, samplers->setup->configs.len);
    vec_each (sampler, &sampled->samplers) {
        add_reading(&samplers->closed.at[sampler->config], read_counter(sampler));
        close(sampler->fd);
    }
    vec_free(&sampled->samplers);
    sampled->time_enabled = 0;
}

static bool was_named(const struct target *target, struct task_id task)
{
    vec_each (watched, &target->watched)
        if (watched->id.pid == task.pid)
            return true;
    return task.pid == target->command.pid;
}

/* Opens the events on one CPU, for the target's tasks from position `first` on. */
static bool open_cpu(struct samplers *samplers, struct sampled_cpu *sampled, size_t first,
                     struct error *error)
{
    const struct target *target = samplers->target;
    if (target->cpu_wide)
        return open_task(samplers, sampled, -1, error);
    for (size_t i = first; i < target->tasks.len; i++) {
        if (open_task(samplers, sampled, target->tasks.at[i].tid, error))
            continue;
        if ((error->code != EACCES && error->code != EPERM) ||
            was_named(target, target->tasks.at[i]))
            return false;
        samplers->tasks_refused += sampled == samplers->cpus.at;
    }
    return true;
}

static bool open_all(struct samplers *samplers, struct error *error)
{
    struct target *target = samplers->target;
    /* A task's events can wait on an offline CPU, and then miss nothing when it comes. */
    AUTO(cpulist_free) struct cpulist online = {0}, present = {0};
    if (!cpulist_online(&online, error))
        return false;
    bool all_present = !target->cpu_wide && cpulist_read(&present, CPUS_PRESENT, error);
    if (!make_rings(samplers, all_present ? &present : &online, error))
        return false;
    size_t done = 0;
    for (int scan = 0; scan < SCANS && (!scan || done < target->tasks.len); scan++) {
        vec_each (sampled, &samplers->cpus) {
            if (open_cpu(samplers, sampled, done, error))
                continue;
            if (cpulist_has(&online, sampled->ring.cpu))
                return false;
            close_cpu(samplers, sampled);
        }
        done = target->tasks.len;
        target_scan(target);
    }
    return true;
}

bool samplers_attach(struct samplers *samplers, struct error *error)
{
    int spare[SPARE_DESCRIPTORS];
    for (int i = 0; i < SPARE_DESCRIPTORS; i++)
        spare[i] = open("/", O_PATH | O_CLOEXEC);
    bool ok = open_all(samplers, error);
    for (int i = 0; i < SPARE_DESCRIPTORS; i++)
        auto_close(&spare[i]);
    return ok;
}

bool samplers_reopen(struct samplers *samplers, struct cpu cpu, struct error *error)
{
    if (!find_cpu(samplers, cpu) && !make_rings(samplers, &(struct cpulist){&cpu, 1}, error))
        return false;
    close_cpu(samplers, find_cpu(samplers, cpu));
    map_free(&samplers->target->seen);
    samplers->target->tasks.len = 0;
    target_scan(samplers->target);
    return open_cpu(samplers, find_cpu(samplers, cpu), 0, error);
}

bool samplers_cover(struct samplers *samplers, struct cpu cpu)
{
    struct sampled_cpu *sampled = find_cpu(samplers, cpu);
    if (!sampled || !sampled->samplers.len || !samplers->target->cpu_wide)
        return sampled && sampled->samplers.len;
    uint64_t before = sampled->time_enabled;
    sampled->time_enabled = read_counter(sampled->samplers.at).time_enabled;
    return sampled->time_enabled != before;
}

void samplers_switch(struct samplers *samplers, struct cpu cpu, bool tracking)
{
    vec_each (sampled, &samplers->cpus) {
        if (cpu.number >= 0 && cpu.number != sampled->ring.cpu.number)
            continue;
        vec_each (sampler, &sampled->samplers) {
            bool on = tracking && is_on(samplers, &samplers->setup->configs.at[sampler->config]);
            ioctl(sampler->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
        }
    }
}

struct sampler_reading samplers_read(const struct samplers *samplers, uint32_t event)
{
    const struct event_config *configs = samplers->setup->configs.at;
    struct sampler_reading sum = {0};
    for (size_t i = 0; i < samplers->closed.len; i++)
        if (configs[i].event == event)
            add_reading(&sum, samplers->closed.at[i]);
    vec_each (sampled, &samplers->cpus)
        vec_each (sampler, &sampled->samplers)
            if (configs[sampler->config].event == event)
                add_reading(&sum, read_counter(sampler));
    return sum;
}

void samplers_free(struct samplers *samplers)
{
    vec_each (sampled, &samplers->cpus) {
        close_cpu(samplers, sampled);
        close_rings(sampled);
    }
    vec_free(&samplers->cpus);
    vec_free(&samplers->new_ids);
    vec_free(&samplers->closed);
}
