#include "record/source/spans/uprobes.h"

#include "libsample/base/clock.h"
#include "libsample/base/cursor.h"
#include "libsample/base/file.h"
#include "libsample/base/privilege.h"
#include "libsample/runtime/go/goroutine.h"
#include "record/source/spans/sites.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#define GROUP "oprec"
#define BRIEF (200 * NS_PER_US) /* probes can add a tenth or more to a call this short */

enum {
    FEW_CALLS = 500, /* the probes of fewer take some 10 ms in all */
    RING_BYTES = 2 << 20,
    RAW_BEFORE_ARGUMENTS = 16, /* the fields of every tracepoint, and the probe's address */
};

/* Where tracefs is not mounted, this makes a mount that is attached nowhere and ends with us. */
static int open_tracefs(void)
{
    enum {
        CLOSE_ON_EXEC = 1,
        CREATE = 6, /* FSCONFIG_CMD_CREATE */
    };
    if (access("/sys/kernel/tracing/uprobe_events", W_OK) == 0)
        return open("/sys/kernel/tracing", O_PATH | O_CLOEXEC);
    AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", CLOSE_ON_EXEC);
    if (context < 0 || syscall(SYS_fsconfig, context, CREATE, NULL, NULL, 0) != 0)
        return -1;
    return (int)syscall(SYS_fsmount, context, CLOSE_ON_EXEC, 0);
}

static bool tell_tracefs(const struct uprobes *uprobes, char *line)
{
    AUTO_FREE char *owned = line;
    /* Without O_APPEND and with O_TRUNC, this would remove everybody's probes. */
    AUTO_CLOSE int fd = openat(uprobes->tracefs, "uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);
    return fd >= 0 && file_write(fd, owned, strlen(owned));
}

/* A recorder that was killed leaves its definitions, which do nothing. The kernel refuses to remove
 * one that is in use. */
static void remove_leftovers(const struct uprobes *uprobes)
{
    AUTO_FREE char *all = file_text("/proc/self/fd/%d/uprobe_events", uprobes->tracefs);
    static const char prefix[] = "p:" GROUP "/spans_";
    for (char *line = all; line && (line = strstr(line, prefix)); line++) {
        pid_t owner = (pid_t)strtol(line + strlen(prefix), NULL, 10);
        if (owner > 0 && (owner == getpid() || (kill(owner, 0) != 0 && errno == ESRCH)))
            tell_tracefs(uprobes, must_asprintf("-:%.*s\n", (int)strcspn(line + 2, " "), line + 2));
    }
}

static bool define_probes(struct uprobes *uprobes, const struct span_function *function,
                          struct error *error)
{
    site_vec sites = {0};
    bool ok = sites_find(function, &sites, error);
    /* All probes of an event have the same fields. A goroutine starts with its stack's bounds. */
    const char *go = binary_has_section(function->binary, ".gopclntab")
                         ? "g=%r14:u64 low=+0(%r14):u64 high=+8(%r14):u64"
                         : "g=\\0:u64 low=\\0:u64 high=\\0:u64";
    /* The kernel runs the probes of one address last to first, and a call begins before it ends. */
    for (size_t i = sites.len; ok && i--;) {
        char *line = must_asprintf(
            "p:" GROUP
            "/%s /proc/self/fd/%d:0x%llx sp=%%sp:u64 to=%+d(%%sp):u64 %s tag=\\%zu:u32\n",
            uprobes->event, binary_fd(function->binary), (unsigned long long)sites.at[i].offset,
            sites.at[i].kind == SITE_RETURNED ? -8 : 0, go,
            uprobes->functions.len * SITE_KINDS + sites.at[i].kind);
        if (!tell_tracefs(uprobes, line) && errno != EEXIST)
            ok = error_set(
                error, errno,
                "--span: cannot probe %s: %s; this needs Linux 5.4 with CONFIG_UPROBE_EVENTS",
                function->name, strerror(errno));
    }
    vec_free(&sites);
    vec_push(&uprobes->functions,
             (struct probed_function){
                 .name = must_memdup(function->name, strnlen(function->name, UINT8_MAX))});
    return ok;
}

static bool open_on_cpu(struct uprobes *uprobes, const struct target *target,
                        const struct perf_event_attr *attr, struct cpu cpu, struct error *error)
{
    struct ring ring;
    size_t size = RING_BYTES;
    while (!ring_open(&ring, cpu, size, size))
        if (errno != ENOMEM || (size /= 2) < (size_t)getpagesize())
            return error_errno(error, "--span: cannot make a buffer");
    vec_push(&uprobes->rings, ring);
    vec_each (task, &target->tasks) {
        int fd = target_open_event(target, attr, task->tid, cpu, -1);
        if (fd < 0 && errno == ESRCH)
            continue;
        if (fd >= 0)
            vec_push(&uprobes->fds, fd);
        if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring.fd) != 0)
            return error_errno(error, "--span: cannot open the probes");
    }
    return true;
}

static bool open_events(struct uprobes *uprobes, const struct target *target, struct error *error)
{
    AUTO_FREE char *id =
        file_text("/proc/self/fd/%d/events/" GROUP "/%s/id", uprobes->tracefs, uprobes->event);
    if (!id)
        return error_errno(error, "--span: cannot find the probes in tracefs");
    struct perf_event_attr attr = {
        .type = PERF_TYPE_TRACEPOINT,
        .config = strtoull(id, NULL, 10),
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_RAW,
        .inherit = 1,
        .disabled = 1,
        .enable_on_exec = target->command.pid != 0,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    AUTO(cpulist_free) struct cpulist online = {0};
    if (!cpulist_online(&online, error))
        return false;
    vec_each (cpu, &online)
        if (!open_on_cpu(uprobes, target, &attr, *cpu, error))
            return false;
    if (!target->command.pid)
        vec_each (fd, &uprobes->fds)
            ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0);
    return true;
}

static bool start_tracefs(struct uprobes *uprobes, struct error *error)
{
    uprobes->tracefs = open_tracefs();
    int code = errno;
    if (uprobes->tracefs < 0)
        return error_set(
            error, code,
            "--span cannot use tracefs: %s. It needs %s; without that, mark spans with <oprec.h>",
            strerror(code), PRIVILEGE(SYS_ADMIN));
    remove_leftovers(uprobes);
    /* The time tells apart recorders that have one pid in different namespaces. */
    uprobes->event = must_asprintf("spans_%d_%llx", getpid(), (unsigned long long)clock_now());
    return true;
}

bool uprobes_open(struct uprobes *uprobes, const struct source_set *sources, struct error *error)
{
    const struct target *target = sources->target;
    vec_each (wanted, &sources->options->spans) {
        AUTO(span_function_free) struct span_function function;
        if (!span_function_find(&function, *wanted, target, error) ||
            (!uprobes->event && !start_tracefs(uprobes, error)) ||
            !define_probes(uprobes, &function, error))
            return false;
    }
    return !uprobes->event || open_events(uprobes, target, error);
}

/* A goroutine's stack moves as it grows, but a call keeps its distance from the top. C code in a Go
 * program is on another stack, and stays on its thread. */
static struct probed_call call_of(const struct span_probe_hit *hit)
{
    if (hit->sp < hit->stack_low || hit->sp >= hit->stack_high)
        return (struct probed_call){.depth = -hit->sp};
    return (struct probed_call){.coroutine = hit->goroutine,
                                .find_coroutine = goroutine_of_sample,
                                .stack_low = hit->stack_low,
                                .stack_high = hit->stack_high,
                                .depth = hit->stack_high - hit->sp};
}

static void put_hit(struct uprobes *uprobes, struct span_probe_hit hit, struct queue *queue)
{
    uint32_t which = hit.tag / SITE_KINDS, kind = hit.tag % SITE_KINDS;
    if (which >= uprobes->functions.len)
        return;
    struct probed_function *function = &uprobes->functions.at[which];
    hit.sp -= kind == SITE_RETURNED ? 8 : 0;
    const struct span_probe_hit *last = &uprobes->last;
    if (kind != SITE_ENTRY && kind != SITE_LOOP && last->tag == which * SITE_KINDS + SITE_ENTRY &&
        last->sp == hit.sp) {
        function->timed++;
        function->brief += hit.time - last->time < BRIEF;
    }
    uprobes->last = hit;
    struct timed_event mark = {
        .type = kind == SITE_ENTRY ? TIMED_SPAN_BEGIN : TIMED_SPAN_END,
        .time = hit.time,
        .tid = hit.tid,
        .span.key = (UINT64_C(0x80) + which) << 56,
        .span.name = function->name,
        .span.call = call_of(&hit),
    };
    mark.span.call.return_address = hit.return_address;
    mark.span.call.loops = kind == SITE_LOOP;
    mark.span.call.follows_loss = uprobes->follows_loss;
    uprobes->follows_loss = false;
    queue_put(queue, &mark);
}

void uprobes_read(struct uprobes *uprobes, struct queue *queue)
{
    AUTO(buffer_free) struct buffer hits = {0};
    vec_each (ring, &uprobes->rings)
        ring_take_all(ring, &hits);
    for (struct cursor all = cursor_over_le(hits.at, hits.len); all.left;) {
        struct perf_event_header header;
        cursor_copy(&all, &header, sizeof header);
        struct cursor in = cursor_slice(&all, (uint64_t)header.size - sizeof header);
        uint64_t first = cursor_u64(&in), second = cursor_u64(&in);
        cursor_take(&in, 4 + RAW_BEFORE_ARGUMENTS);
        struct span_probe_hit hit = {.tid = (uint32_t)(first >> 32), .time = second};
        hit.sp = cursor_u64(&in);
        hit.return_address = cursor_u64(&in);
        hit.goroutine = cursor_u64(&in);
        hit.stack_low = cursor_u64(&in);
        hit.stack_high = cursor_u64(&in);
        hit.tag = cursor_u32(&in);
        if (header.type == PERF_RECORD_SAMPLE && !in.failed) {
            put_hit(uprobes, hit, queue);
        } else if (header.type == PERF_RECORD_LOST) {
            uprobes->lost += second;
            uprobes->follows_loss = true;
        }
    }
}

void uprobes_warn(const struct uprobes *uprobes, struct queue *queue)
{
    vec_each (function, &uprobes->functions)
        if (function->brief > function->timed / 2 && function->brief >= FEW_CALLS)
            queue_warn(queue, must_asprintf("most calls of %s last under 200 us, and its probes "
                                            "add 5 to 35 us to each, which distorts the profile. "
                                            "Probe a longer function, or use <oprec.h>",
                                            function->name));
    if (uprobes->lost)
        queue_warn(queue,
                   must_asprintf("the kernel lost %llu hits of --span's probes, so spans "
                                 "are missing or unfinished. Probe a function that is called "
                                 "less often",
                                 (unsigned long long)uprobes->lost));
}

void uprobes_close(struct uprobes *uprobes)
{
    vec_each (fd, &uprobes->fds)
        close(*fd);
    vec_each (ring, &uprobes->rings)
        ring_close(ring);
    if (uprobes->event) {
        tell_tracefs(uprobes, must_asprintf("-:" GROUP "/%s\n", uprobes->event));
        close(uprobes->tracefs);
    }
    free(uprobes->event);
    vec_free(&uprobes->fds);
    vec_free(&uprobes->rings);
    vec_each (function, &uprobes->functions)
        free(function->name);
    vec_free(&uprobes->functions);
}
