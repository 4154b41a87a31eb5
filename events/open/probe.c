#include "events/open/probe.h"

#include "events/open/open.h"

#include <errno.h>
#include <linux/perf_event.h>

/* The kernel gives a cgroup without the controller the errno of an event that does not exist. */
static bool check_cgroup(const struct event_target *target, struct error *error)
{
    const struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .disabled = 1};
    AUTO_CLOSE int fd =
        event_open(&attr, target->cgroup_fd, target->cpus->at[0], -1, PERF_FLAG_PID_CGROUP);
    if (fd < 0 && errno == ENOENT)
        return error_set(
            error, ENOENT,
            "--cgroup: the cgroup lacks the perf_event controller, which comes once any controller "
            "is on; as root: echo +pids >/sys/fs/cgroup/cgroup.subtree_control");
    return fd >= 0 || errno != EINVAL ||
           error_set(error, EINVAL,
                     "--cgroup: this kernel cannot measure cgroups; it needs CONFIG_CGROUP_PERF");
}

bool probe_target(const struct event_target *given, const char *sysfs, struct event_target *target,
                  struct cpulist *online, struct error *error)
{
    *target = *given;
    if (given->in_cgroup)
        target->pid = -1;
    if (!given->cpus || !given->cpus->len) {
        target->cpus = online;
        AUTO_FREE char *path = must_asprintf("%s/devices/system/cpu/online", sysfs);
        if (!cpulist_read(online, path, error) && !cpulist_online(online, error))
            return false;
    }
    return !target->in_cgroup || check_cgroup(target, error);
}

static const struct cpu *first_cpu(const struct event_target *target,
                                   const struct event_variant *variant)
{
    vec_each (cpu, target->cpus)
        if (!variant->cpus.len || cpulist_has(&variant->cpus, *cpu))
            return cpu;
    return NULL;
}

bool probe_reaches(const struct event_target *target, const struct planned_event *event)
{
    vec_each (variant, &event->variants)
        if (first_cpu(target, variant))
            return true;
    return false;
}

/* Nothing is measured: a leader is opened disabled, and its members only count with it. Arm's
 * kernel leaves a disabled leader out when it checks that a group fits, unless an exec enables it.
 */
static int open_idle(const struct event_target *target, struct perf_event_attr *attr,
                     struct cpu cpu, int group_fd)
{
    struct perf_event_attr idle = *attr;
    idle.disabled = group_fd < 0;
    idle.enable_on_exec = group_fd < 0;
    if (group_fd >= 0)
        idle.pinned = idle.exclusive = 0;
    int fd = target->in_cgroup ? event_open_shedding(&idle, target->cgroup_fd, cpu, group_fd,
                                                     PERF_FLAG_PID_CGROUP)
                               : event_open_shedding(&idle, target->pid, cpu, group_fd, 0);
    idle.disabled = attr->disabled;
    idle.enable_on_exec = attr->enable_on_exec;
    *attr = idle;
    return fd;
}

/* Opens and closes `count` events as one group, with `last` as a further member unless it is NULL.
 * Returns 0 or an errno. */
static int probe_group_on(const struct event_target *target, const struct planned_event *events,
                          size_t count, struct perf_event_attr *last, struct cpu cpu)
{
    VEC(int) fds = {0};
    int code = 0;
    for (size_t i = 0; i < count && !code; i++) {
        const struct event_variant *variant = event_variant_on(&events[i], cpu);
        if (!variant)
            continue;
        struct perf_event_attr attr = *variant->attr;
        int fd = open_idle(target, &attr, cpu, fds.len ? fds.at[0] : -1);
        if (fd < 0)
            code = errno;
        else
            vec_push(&fds, fd);
    }
    if (last && !code) {
        AUTO_CLOSE int fd = open_idle(target, last, cpu, fds.len ? fds.at[0] : -1);
        code = fd < 0 ? errno : 0;
    }
    vec_each (fd, &fds)
        close(*fd);
    vec_free(&fds);
    return code;
}

/* Some of Intel's events open only behind another: mem-loads behind mem-loads-aux, and the topdown
 * events behind slots. */
static int try_attr(const struct event_target *target, const struct planned_event *event,
                    struct perf_event_attr *attr, struct cpu cpu)
{
    int code = probe_group_on(target, NULL, 0, attr, cpu);
    return event->place && (code == ENODATA || code == EINVAL)
               ? probe_group_on(target, event - event->place, event->place, attr, cpu)
               : code;
}

static bool is_about_the_attr(int code)
{
    return code == EINVAL || code == EOPNOTSUPP || code == ENOENT;
}

/* Some PMUs refuse exclude_guest and others demand it. Older Arm kernels know no PMU number in a
 * generic config, and pick the PMU by the CPU instead. */
static int try_encodings(const struct event_target *target, const struct planned_event *event,
                         struct perf_event_attr *attr, struct cpu cpu, struct relaxations relax)
{
    bool extended = (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE) &&
                    attr->config >> 32;
    int verdict = 0;
    for (int plain = 0; plain <= extended; plain++)
        for (int flip = 0; flip <= relax.guest_filter; flip++) {
            struct perf_event_attr trial = *attr;
            trial.exclude_guest ^= flip;
            trial.config &= plain ? UINT32_MAX : UINT64_MAX;
            int code = try_attr(target, event, &trial, cpu);
            if (!code)
                *attr = trial;
            if (!is_about_the_attr(code))
                return code;
            verdict = verdict ?: code;
        }
    return verdict;
}

static int probe_variant(const struct event_target *target, const struct planned_event *event,
                         struct event_variant *variant, struct relaxations relax)
{
    const struct cpu *cpu = first_cpu(target, variant);
    if (!cpu)
        return 0;
    struct perf_event_attr trial = *variant->attr;
    int code;
    while (is_about_the_attr(code = try_encodings(target, event, &trial, *cpu, relax)) &&
           relax.precision && trial.precise_ip)
        trial.precise_ip--;
    if (!code)
        *variant->attr = trial;
    return code;
}

int probe_event(const struct event_target *target, struct planned_event *event,
                struct relaxations relax)
{
    AUTO_FREE int *codes = must_calloc(event->variants.len, sizeof *codes);
    int refusal = 0;
    bool opened = false;
    for (size_t i = 0; i < event->variants.len; i++) {
        codes[i] = probe_variant(target, event, &event->variants.at[i], relax);
        if (codes[i] && !(relax.variants && is_about_the_attr(codes[i])))
            return codes[i];
        refusal = codes[i] ? codes[i] : refusal;
        opened |= !codes[i] && first_cpu(target, &event->variants.at[i]);
    }
    if (!opened)
        return refusal;
    size_t kept = 0;
    for (size_t i = 0; i < event->variants.len; i++)
        if (codes[i])
            event_variant_free(&event->variants.at[i]);
        else
            event->variants.at[kept++] = event->variants.at[i];
    event->variants.len = kept;
    return 0;
}

int probe_group(const struct event_target *target, const struct planned_event *events, size_t count)
{
    AUTO(cpulist_free) struct cpulist cpus = {0};
    for (size_t i = 0; i < count; i++)
        vec_each (variant, &events[i].variants) {
            const struct cpu *cpu = first_cpu(target, variant);
            if (cpu)
                cpulist_add(&cpus, *cpu);
        }
    int code = 0;
    for (size_t i = 0; i < cpus.len && !code; i++)
        code = probe_group_on(target, events, count, NULL, cpus.at[i]);
    return code;
}

void event_variant_free(struct event_variant *variant)
{
    free(variant->attr);
    free(variant->pmu);
    cpulist_free(&variant->cpus);
}
