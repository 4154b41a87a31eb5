#include "record/samplers.h"

#include "events/open.h"
#include "libsample/base/file.h"
#include "libsample/base/text.h"

#include <errno.h>
#include <sys/ioctl.h>

/* As the recipes' read_format lays it out; `lost` only since Linux 6.0. */
struct counter_reading {
    uint64_t count, time_enabled, lost;
};

static bool explain_descriptors(struct error *error)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    return error_set(
        error, EMFILE,
        "out of file descriptors: each thread needs one per CPU and event, plus one, and the hard "
        "limit is %llu. "
        "Raise it (ulimit -n), attach to fewer threads (--tid), or record --system-wide",
        (unsigned long long)limit.rlim_max);
}

static bool explain_locked_memory(size_t size, struct error *error)
{
    struct rlimit limit;
    getrlimit(RLIMIT_MEMLOCK, &limit);
    AUTO_FREE char *allowance = file_text("/proc/sys/kernel/perf_event_mlock_kb");
    return error_set(
        error, EPERM,
        "cannot lock even %s of buffer per CPU: kernel.perf_event_mlock_kb is %s, shared by all "
        "your profilers, "
        "and the locked-memory limit (ulimit -l) is %s. Stop another profiler, or raise either",
        text_size(size).text, allowance ? allowance : "unknown", text_size(limit.rlim_cur).text);
}

static enum ring_result try_rings(struct samplers *samplers, const struct cpulist *cpus,
                                  size_t size)
{
    size_t before = samplers->stations.len;
    enum ring_result result = RING_MAPPED;
    for (size_t i = 0; i < cpus->len && result == RING_MAPPED; i++) {
        struct station station = {0};
        result = ring_open(&station.ring, cpus->at[i], size);
        if (result == RING_MAPPED)
            vec_push(&samplers->stations, station);
    }
    int failure = errno;
    while (result != RING_MAPPED && samplers->stations.len > before)
        ring_close(&samplers->stations.at[--samplers->stations.len].ring);
    errno = failure;
    return result;
}

bool samplers_make_rings(struct samplers *samplers, const struct cpulist *cpus, struct error *error)
{
    /* A power of two that holds at least two samples. */
    size_t least = (size_t)getpagesize();
    while (least < 2 * ((size_t)samplers->setup->stack_size + 2048))
        least *= 2;
    size_t size = least;
    while (size < samplers->ring_size)
        size *= 2;
    for (;; size /= 2) {
        enum ring_result result = try_rings(samplers, cpus, size);
        samplers->ring_size = size;
        if (result == RING_MAPPED)
            return true;
        if (errno == EMFILE)
            return explain_descriptors(error);
        if (result == RING_NOT_OPENED || (errno != EPERM && errno != ENOMEM))
            return error_errno(error, "cannot make a sample buffer");
        if (size == least)
            return explain_locked_memory(size, error);
    }
}

struct station *samplers_station(const struct samplers *samplers, struct cpu cpu)
{
    vec_each (station, &samplers->stations)
        if (station->ring.cpu.number == cpu.number)
            return station;
    return NULL;
}

static bool allows(const struct cpulist *cpus, struct cpu cpu)
{
    return !cpus || !cpus->len || cpulist_has(cpus, cpu);
}

static bool is_on(const struct samplers *samplers, const struct recipe *recipe)
{
    return recipe->role != ROLE_SAMPLER || samplers->sampling;
}

static bool attach(struct samplers *samplers, struct station *station, struct sampler counter,
                   struct error *error)
{
    vec_push(&station->samplers, counter);
    struct counter_id id = {.recipe = counter.recipe};
    if (ioctl(counter.fd, PERF_EVENT_IOC_SET_OUTPUT, station->ring.fd) != 0 ||
        ioctl(counter.fd, PERF_EVENT_IOC_ID, &id.id) != 0)
        return error_errno(
            error, "%s cannot share CPU %d's buffer; record it on its own, or with --count",
            samplers->setup->recipes.at[counter.recipe].name, station->ring.cpu.number);
    vec_push(&samplers->new_ids, id);
    return true;
}

bool samplers_open(struct samplers *samplers, struct station *station, pid_t tid, bool on_exec,
                   struct error *error)
{
    const struct target *target = samplers->target;
    struct cpu cpu = station->ring.cpu;
    int leaders[LIMIT_EVENTS];
    memset(leaders, -1, sizeof leaders);
    for (uint32_t i = 0; i < samplers->setup->recipes.len; i++) {
        const struct recipe *recipe = &samplers->setup->recipes.at[i];
        bool samples = recipe->role == ROLE_SAMPLER;
        if (samples && !(allows(recipe->cpus, cpu) && allows(&target->options->cpus, cpu)))
            continue;
        /* A task can map its code before it joins the cgroup. */
        bool in_cgroup = target->cgroup_fd >= 0 && recipe->role != ROLE_SIDE_BAND;
        pid_t pid = target->cpu_wide ? -1 : tid;
        int leader = samples ? leaders[recipe->group] : -1;
        struct perf_event_attr attr = recipe->attr;
        attr.disabled = 1;
        attr.enable_on_exec = on_exec && is_on(samplers, recipe);
        int fd = event_open(&attr, in_cgroup ? target->cgroup_fd : pid, cpu, leader,
                            in_cgroup ? PERF_FLAG_PID_CGROUP : 0);
        if (fd < 0 && errno == ESRCH)
            return true;
        if (fd < 0 && errno == EMFILE)
            return explain_descriptors(error);
        if (fd < 0)
            return event_explain(error, errno, &attr, pid) ||
                   error_prefix(error, "%s on CPU %d", recipe->name, cpu.number);
        if (samples && leader < 0)
            leaders[recipe->group] = fd;
        if (!attach(samplers, station, (struct sampler){fd, i}, error))
            return false;
    }
    return true;
}

static struct counter_reading read_counter(const struct sampler *counter)
{
    struct counter_reading reading = {0};
    return read(counter->fd, &reading, sizeof reading) > 0 ? reading : (struct counter_reading){0};
}

static void add_totals(const struct samplers *samplers, const struct station *station,
                       struct counter_totals *totals)
{
    vec_each (counter, &station->samplers) {
        struct counter_reading reading = read_counter(counter);
        totals->lost += reading.lost;
        if (samplers->setup->recipes.at[counter->recipe].event == 0)
            totals->first_count += reading.count;
    }
}

static void close_samplers(struct station *station)
{
    vec_each (counter, &station->samplers)
        close(counter->fd);
    vec_free(&station->samplers);
    station->time_enabled = 0;
}

void samplers_close_station(struct samplers *samplers, struct station *station)
{
    add_totals(samplers, station, &samplers->closed);
    close_samplers(station);
}

bool samplers_station_is_live(struct station *station)
{
    uint64_t before = station->time_enabled;
    if (station->samplers.len)
        station->time_enabled = read_counter(station->samplers.at).time_enabled;
    return station->time_enabled != before;
}

static void switch_station(const struct samplers *samplers, const struct station *station,
                           bool running)
{
    vec_each (counter, &station->samplers) {
        bool on = running && is_on(samplers, &samplers->setup->recipes.at[counter->recipe]);
        ioctl(counter->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    }
}

void samplers_enable(struct samplers *samplers, const struct station *station)
{
    vec_each (each, &samplers->stations)
        if (!station || each == station)
            switch_station(samplers, each, true);
}

void samplers_disable(struct samplers *samplers)
{
    samplers->sampling = false;
    vec_each (station, &samplers->stations)
        switch_station(samplers, station, false);
}

struct counter_totals samplers_read(const struct samplers *samplers)
{
    struct counter_totals totals = samplers->closed;
    vec_each (station, &samplers->stations)
        add_totals(samplers, station, &totals);
    return totals;
}

void samplers_free(struct samplers *samplers)
{
    vec_each (station, &samplers->stations) {
        close_samplers(station);
        ring_close(&station->ring);
    }
    vec_free(&samplers->stations);
    vec_free(&samplers->new_ids);
    cpulist_free(&samplers->abandoned);
}
