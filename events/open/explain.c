/* The causes and remedies of open.h. */
#include "events/open/open.h"

#include "events/open/rates.h"
#include "libsample/base/file.h"
#include "libsample/base/parse.h"
#include "libsample/base/privilege.h"
#include "libsample/proc/proc.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <sys/resource.h>

/* What decides whether the kernel lets us open an event. */
struct privileges {
    int paranoid;
    bool paranoid_known;
    bool is_admin;    /* CAP_SYS_ADMIN */
    bool may_watch;   /* that, or CAP_PERFMON */
    bool is_filtered; /* by seccomp */
};

static struct privileges privileges_read(void)
{
    AUTO_FREE char *paranoid = file_text("/proc/sys/kernel/perf_event_paranoid");
    AUTO_FREE char *status = file_text("/proc/self/status");
    bool is_admin = privilege_is_held(CAP_SYS_ADMIN);
    return (struct privileges){
        .paranoid = paranoid ? (int)strtol(paranoid, NULL, 10) : 0,
        .paranoid_known = paranoid != NULL,
        .is_admin = is_admin,
        .may_watch = is_admin || privilege_is_held(CAP_PERFMON),
        .is_filtered = parse_field(status, "\nSeccomp:", 10) != 0,
    };
}

static bool barred_above(const struct privileges *us, int level)
{
    return us->paranoid_known && us->paranoid > level && !us->may_watch;
}

static char *paranoid_text(const struct privileges *us, const char *what, int needed,
                           const char *privilege)
{
    return must_asprintf("kernel.perf_event_paranoid is %d, and %s needs %d or less (sudo sysctl "
                         "kernel.perf_event_paranoid=%d), or else %s",
                         us->paranoid, what, needed, needed, privilege);
}

static char *security_module_text(const struct privileges *us)
{
    if (!us->paranoid_known)
        return must_strdup("the kernel forbids it; mount /proc, and oprec can tell why");
    return must_asprintf("kernel.perf_event_paranoid (%d) is not the cause, so a security module "
                         "(SELinux, AppArmor, lockdown) forbids it; see the audit log or dmesg",
                         us->paranoid);
}

char *event_kernel_denial(void)
{
    struct privileges us = privileges_read();
    return barred_above(&us, 1)
               ? must_asprintf("kernel.perf_event_paranoid is %d; it takes 1, or %s", us.paranoid,
                               PRIVILEGE(PERFMON))
               : security_module_text(&us);
}

const char *event_counter_shortage(void)
{
    AUTO_FREE char *watchdog = file_text("/proc/sys/kernel/nmi_watchdog");
    return watchdog && *watchdog == '1'
               ? "there are too few counters, and the NMI watchdog holds one; ask for fewer events "
                 "at once, or: sudo sysctl kernel.nmi_watchdog=0"
               : "there are too few counters, or another program holds some; ask for fewer events "
                 "at once, or stop that program";
}

/* The errno for the simplest event that there is, or 0. */
static int simplest_open_errno(void)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE, .disabled = 1, .exclude_kernel = 1};
    AUTO_CLOSE int fd = event_open(&attr, 0, ANY_CPU, -1, 0);
    return fd < 0 ? errno : 0;
}

static char *seccomp_text(void)
{
    return must_strdup("a seccomp filter blocks perf_event_open; in Docker add --cap-add=PERFMON, "
                       "under systemd allow the call in SystemCallFilter=");
}

static char *other_task_text(pid_t pid)
{
    struct proc_status status;
    if (proc_status(pid, &status) && status.uids[0] != getuid())
        return must_asprintf("process %d belongs to user %" PRIu32
                             "; run as that user, as another user's process needs %s",
                             pid, status.uids[0], PRIVILEGE(PERFMON));
    return must_asprintf("process %d may not be traced (it changed its ids or is not dumpable), "
                         "which needs %s",
                         pid, PRIVILEGE(PERFMON));
}

static char *permission_text(const struct perf_event_attr *attr, pid_t pid)
{
    struct privileges us = privileges_read();
    int simplest = simplest_open_errno();
    /* Debian's and Ubuntu's extra levels answer EACCES, and make no exception for CAP_PERFMON. */
    if (simplest == EACCES && us.paranoid > 2 && !us.is_admin)
        return pid == -1 ? paranoid_text(&us, "measuring whole CPUs", 0, PRIVILEGE(SYS_ADMIN))
                         : paranoid_text(&us, "any perf event", 2, PRIVILEGE(SYS_ADMIN));
    if (simplest)
        return us.is_filtered ? seccomp_text() : security_module_text(&us);
    if (pid == -1 && barred_above(&us, 0))
        return paranoid_text(&us, "measuring whole CPUs", 0, PRIVILEGE(PERFMON));
    if (!attr->exclude_kernel && barred_above(&us, 1))
        return paranoid_text(&us, "kernel mode", 1, PRIVILEGE(PERFMON));
    if (attr->type == PERF_TYPE_TRACEPOINT && barred_above(&us, -1))
        return paranoid_text(&us, "this tracepoint", -1, PRIVILEGE(PERFMON));
    return pid > 0 && !us.may_watch ? other_task_text(pid) : security_module_text(&us);
}

static bool has_hardware_counters(void)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_HARDWARE, .disabled = 1, .exclude_kernel = 1};
    AUTO_CLOSE int fd = event_open(&attr, 0, ANY_CPU, -1, 0);
    return fd >= 0 || (errno != ENOENT && errno != ENODEV && errno != ENXIO);
}

static char *absence_text(const struct perf_event_attr *attr)
{
    if (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT)
        return must_strdup("this kernel lacks the event, or the CPU is offline; oprec "
                           "--list-events shows what opens here");
    if (attr->type <= PERF_TYPE_RAW && !has_hardware_counters())
        return must_strdup("this machine has no hardware counters (no PMU; a virtual machine needs "
                           "one passed through); software events such as cpu-clock work");
    return must_strdup("this CPU lacks the event; oprec --list-events shows what opens here");
}

static char *invalid_text(int code, const struct perf_event_attr *attr)
{
    struct error error;
    if (attr->freq && !event_check_frequency(attr->sample_freq, &error))
        return must_strdup(error.text);
    if (attr->precise_ip)
        return must_strdup("the CPU cannot sample it that precisely; use fewer p's");
    if (attr->type >= PERF_TYPE_MAX && attr->exclude_kernel && simplest_open_errno() == 0)
        return must_strdup("its PMU rejects it, perhaps as it cannot leave kernel mode out; "
                           "measure both modes, as root");
    return must_asprintf(
        "the kernel rejects it (%s)%s; oprec --dry-run shows what was asked", strerror(code),
        attr->sample_period ? ": its PMU may only be able to count it, with --count" : "");
}

static char *branches_text(const struct perf_event_attr *attr, pid_t pid)
{
    struct perf_event_attr plain = *attr;
    plain.sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
    plain.branch_sample_type = plain.enable_on_exec = 0;
    AUTO_CLOSE int fd = event_open(&plain, pid < 0 ? 0 : pid, ANY_CPU, -1, 0);
    if (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT)
        return must_strdup(
            "only hardware events have branch records; sample cycles, or leave out -b");
    if (fd < 0 && has_hardware_counters())
        return NULL;
    return must_strdup("this machine has no branch records, which need Intel's LBR, AMD's Zen 4, "
                       "POWER's BHRB or Arm's BRBE, and which few VMs pass through; leave out -b");
}

static char *cause_text(int code, const struct perf_event_attr *attr, pid_t pid)
{
    struct rlimit files = {0};
    if ((code == ENOENT || code == ENODEV) && simplest_open_errno() == code)
        return must_strdup("this kernel or sandbox, such as gVisor, has no perf events at all; "
                           "plain 'oprec COMMAND' samples by timers there");
    bool is_unsupported = code == ENOENT || code == ENODEV || code == EINVAL || code == EOPNOTSUPP;
    char *branches = attr->branch_sample_type && is_unsupported ? branches_text(attr, pid) : NULL;
    if (branches)
        return branches;
    switch (code) {
    case EACCES:
    case EPERM:
        return permission_text(attr, pid);
    case ENOENT:
    case ENODEV:
    case ENXIO:
        return absence_text(attr);
    case EINVAL:
    case EOPNOTSUPP:
    case E2BIG:
        return invalid_text(code, attr);
    case ESRCH:
        return must_asprintf("process or thread %d does not exist, or has ended", pid);
    case EMFILE:
        getrlimit(RLIMIT_NOFILE, &files);
        return must_asprintf(
            "the limit of %ju open files is reached, as each event takes one for each thread and "
            "CPU; raise ulimit -n, or narrow it with --tid or --cpu",
            (uintmax_t)files.rlim_cur);
    case ENODATA:
        return must_strdup("this CPU gives its memory levels only behind the event mem-loads-aux, "
                           "which does not open; leave out --data");
    case EBUSY:
        return must_strdup(
            "another program has the PMU to itself; stop that one, or use cpu-clock");
    case EOVERFLOW:
        return must_strdup(
            "the stack depth is above kernel.perf_event_max_stack; raise it with sysctl");
    case EBADF:
        return must_strdup(
            "the cgroup is not one that has the perf_event controller; name a cgroup v2 folder");
    case ENOSYS:
        if (simplest_open_errno() == 0)
            return must_strdup("this kernel cannot copy user stacks; use --unwind=fp");
        return privileges_read().is_filtered
                   ? seccomp_text()
                   : must_strdup("this kernel has no perf events; it needs CONFIG_PERF_EVENTS");
    default:
        return must_asprintf("perf_event_open failed: %s", strerror(code));
    }
}

char *event_denial(void)
{
    int code = simplest_open_errno();
    if (code != EACCES && code != EPERM && code != ENOSYS && code != ENODEV && code != ENOENT)
        return NULL;
    struct privileges us = privileges_read();
    if (code == EACCES && us.paranoid > 2 && !us.is_admin)
        return must_asprintf("kernel.perf_event_paranoid is %d; they take 2, or %s", us.paranoid,
                             PRIVILEGE(SYS_ADMIN));
    if (code == ENODEV || code == ENOENT || (code == ENOSYS && !us.is_filtered))
        return must_strdup("this kernel or sandbox has none");
    return us.is_filtered
               ? must_strdup(
                     "a seccomp filter blocks them; in Docker, --cap-add=PERFMON lifts that")
               : security_module_text(&us);
}

bool event_explain(struct error *error, int code, const struct perf_event_attr *attr, pid_t pid)
{
    AUTO_FREE char *text = cause_text(code, attr, pid);
    return error_set(error, code, "%s%s",
                     code == EACCES || code == EPERM ? "permission denied: " : "", text);
}
