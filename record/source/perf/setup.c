#include "record/source/perf/setup.h"

#include "events/names/tracepoint.h"
#include "events/open/open.h"
#include "events/open/rates.h"
#include "libsample/base/file.h"
#include "libsample/kernel/kernel.h"
#include "libsample/perf/decode.h"
#include "libsample/unwind/unwind.h"

#include <elf.h>
#include <errno.h>
#include <sys/socket.h>
#include <time.h>

enum {
    LEAF_COPY = 2048,    /* with --unwind=fp, to find the caller of a function that has no frame */
    FAULT_STACKS = 4000, /* a second, for each thread that does little but fault */
};

static struct perf_event_attr common_attr(const struct target *target)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
        .read_format =
            PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | FORMAT_LOST,
        .disabled = 1,
        .inherit = !target->cpu_wide,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

static struct perf_event_attr sampling_attr(struct setup *setup, struct source_set *sources)
{
    const struct source_options *options = sources->options;
    struct declaration *declared = &sources->declared;
    struct perf_event_attr base_attr = common_attr(sources->target);
    if (options->data) {
        base_attr.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
        setup->after_stack = 16;
    }
    if (options->branches) {
        base_attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
        base_attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY; /* in the event's own modes */
    }
    if (!options->callgraph)
        return base_attr;
    base_attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
    AUTO_FREE char *depth = file_text("/proc/sys/kernel/perf_event_max_stack");
    declared->unwind = "fp";
    declared->kernel_depth = depth ? (uint32_t)strtoul(depth, NULL, 10) : PERF_MAX_STACK_DEPTH;
    const struct unwind_abi *abi = unwind_abi(unwind_host_machine(), sizeof(void *) == 8);
    /* On these machines the kernel's walk along frame pointers and ours make up for each other. */
    bool combines = unwind_host_machine() == EM_X86_64 || unwind_host_machine() == EM_AARCH64;
    if (options->frame_pointers && !(abi && combines))
        return base_attr;
    if (!abi) {
        vec_push(&declared->notices,
                 must_strdup("unwinding by tables is not available on this architecture, so "
                             "--unwind=fp was used, which needs frame pointers"));
        return base_attr;
    }
    base_attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    base_attr.sample_regs_user = unwind_register_mask(abi);
    setup->by_tables = !options->frame_pointers;
    declared->unwind = setup->by_tables ? "cfi" : "fp";
    setup->stack_size = setup->by_tables ? options->stack_size : LEAF_COPY;
    base_attr.sample_stack_user = setup->stack_size;
    /* The stream takes a user chain with so small a copy to mean --unwind=fp. */
    base_attr.exclude_callchain_user =
        setup->by_tables && (!combines || setup->stack_size <= LEAF_COPY);
    return base_attr;
}

/* Someone who named no event is not warned that the best one available is used. */
static char *fallback_words(const struct planned_event *event, const struct event_options *options)
{
    struct buffer words = {0};
    if (event->replaced)
        buffer_printf(&words, "no cycle counter");
    if (event->lost_kernel)
        buffer_printf(&words, "%suser mode only", words.len ? "; " : "");
    if (event->frequency && event->frequency != options->frequency)
        buffer_printf(&words, "%sat the kernel's highest rate", words.len ? "; " : "");
    return buffer_text(&words);
}

/* A notice may join several facts, and each makes a warning of its own. */
static void add_notices(struct declaration *declared, const char *notice)
{
    for (const char *next; (next = strstr(notice, NOTICE_JOINT));
         notice = next + strlen(NOTICE_JOINT))
        vec_push(&declared->notices, must_memdup(notice, (size_t)(next - notice)));
    vec_push(&declared->notices, must_strdup(notice));
}

/* Generic hardware events have an address only if they are precise. Of a CPU's own events we cannot
 * tell: POWER's marked events and AMD's IBS have one without that. */
static bool has_addresses(const struct planned_event *event)
{
    const struct perf_event_attr *attr = event->variants.at[0].attr;
    if (attr->type == PERF_TYPE_SOFTWARE)
        return attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
               attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
               attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ ||
               attr->config == PERF_COUNT_SW_ALIGNMENT_FAULTS;
    return attr->precise_ip || (attr->type >= PERF_TYPE_RAW && !event->is_cycles);
}

static void add_planned(struct setup *setup, struct source_set *sources)
{
    const struct source_options *options = sources->options;
    const struct event_options *asked = &sources->target->options->events;
    struct declaration *declared = &sources->declared;
    vec_each (event, &setup->plan.events) {
        vec_each (variant, &event->variants) {
            struct event_config config = {.attr = *variant->attr,
                                          .role = ROLE_SAMPLER,
                                          .name = event->name,
                                          .event = (uint32_t)declared->events.len,
                                          .group = event->leader,
                                          .cpus = &variant->cpus};
            vec_push(&setup->configs, config);
        }
        uint32_t flags = (event->user ? EVENT_USER : 0) | (event->kernel ? EVENT_KERNEL : 0) |
                         (options->callgraph ? EVENT_STACKS : 0) |
                         (options->branches ? EVENT_BRANCHES : 0) |
                         (options->data && has_addresses(event) ? EVENT_DATA : 0) |
                         (event->notice ? EVENT_FALLBACK : 0);
        struct record_event record = {.name = event->name,
                                      .requested = event->requested,
                                      .unit = event->unit,
                                      .flags = flags,
                                      .period = event->period,
                                      .frequency = event->frequency,
                                      .unit_mask = event->unit_mask};
        vec_push(&declared->events, (struct source_event){.record = record,
                                                          .is_clock = event->is_clock,
                                                          .is_cycles = event->is_cycles});
        if (event->notice && !asked->lists.len) {
            declared->fallback = fallback_words(event, asked);
            declared->fallback_detail = event->notice;
        } else if (event->notice) {
            add_notices(declared, event->notice);
        }
    }
}

static struct perf_event_attr dummy(const struct target *target)
{
    struct perf_event_attr attr = common_attr(target);
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_DUMMY;
    attr.exclude_kernel = attr.exclude_hv = 1;
    return attr;
}

/* Tries it on ourselves, since the plan has shown that we may look at the target. */
static bool opens(struct perf_event_attr *attr, const struct target *target)
{
    AUTO_CLOSE int fd = event_open_shedding(attr, 0, target->cpus.at[0], -1, 0);
    return fd >= 0;
}

static void add_config(struct setup *setup, struct perf_event_attr attr, enum role role,
                       const char *name, uint32_t event)
{
    vec_push(&setup->configs,
             (struct event_config){.attr = attr, .role = role, .name = name, .event = event});
}

static bool add_side_band(struct setup *setup, const struct source_set *sources,
                          struct error *error)
{
    const struct target *target = sources->target;
    struct perf_event_attr attr = dummy(target);
    /* Never ask for build_id. From Linux 5.12, its flag then stays set in the same mapping's
     * records for other profilers' events, which read an inode number as a build ID. */
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = attr.ksymbol = 1;
    attr.mmap_data = sources->options->data;
    if (!opens(&attr, target))
        return event_explain(error, errno, &attr, 0);
    if (!attr.use_clockid)
        return error_set(error, ENOSYS,
                         "this kernel cannot stamp samples with the monotonic clock; oprec needs "
                         "Linux 4.1 or later");
    add_config(setup, attr, ROLE_SIDE_BAND, "task tracking", NO_ID);
    return true;
}

/* Returns a descriptor that keeps the tracepoint registered, or -1. */
static int add_tracepoint(struct setup *setup, const struct target *target,
                          struct event_config config, const char *subsystem, const char *field)
{
    AUTO_FREE char *path = must_asprintf("%s/%s", subsystem, config.name);
    uint64_t id;
    if (!tracepoint_field(path, field, &id, &config.field_offset))
        return -1;
    config.event = NO_ID;
    config.attr.type = PERF_TYPE_TRACEPOINT;
    config.attr.config = id;
    config.attr.sample_period = 1;
    config.attr.context_switch = 0;
    config.attr.sample_type |= PERF_SAMPLE_RAW;
    int fd = event_open_shedding(&config.attr, 0, target->cpus.at[0], -1, 0);
    if (fd >= 0)
        vec_push(&setup->configs, config);
    return fd;
}

/* Without sched_waking, reports say that wakers were not recorded. The stream reads sched_switch as
 * a thread that wakes itself, which only gives away its id. */
static void add_wakers(struct setup *setup, const struct target *target,
                       struct perf_event_attr attr)
{
    struct event_config waking = {.attr = attr, .role = ROLE_WAKERS, .name = "sched_waking"};
    struct event_config switches = {
        .attr = common_attr(target), .role = ROLE_GLOBAL_TIDS, .name = "sched_switch"};
    setup->waking_fd = add_tracepoint(setup, target, waking, "sched", "pid");
    if (setup->waking_fd >= 0 && proc_pid_namespace(0) != INITIAL_PID_NAMESPACE)
        setup->switch_fd = add_tracepoint(setup, target, switches, "sched", "prev_pid");
}

static bool kernel_names_are_hidden(void)
{
    struct kallsyms *kallsyms = kallsyms_new("/proc/kallsyms");
    bool are_hidden = !kallsyms_text(kallsyms);
    kallsyms_free(kallsyms);
    return are_hidden;
}

static bool add_off_cpu(struct setup *setup, struct source_set *sources,
                        struct perf_event_attr attr, struct error *error)
{
    const struct target *target = sources->target;
    struct declaration *declared = &sources->declared;
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
    attr.sample_type &= ~(uint64_t)(PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_ADDR);
    attr.branch_sample_type = 0;
    attr.sample_period = attr.context_switch = 1;
    sources->waits_have_stacks = opens(&attr, target);
    if (sources->waits_have_stacks) {
        add_wakers(setup, target, attr);
        declared->has_wakers = setup->waking_fd >= 0;
        /* oprep tells a wait's kind by the kernel function that it is in. */
        sources->waits_need_look = kernel_names_are_hidden();
    } else {
        /* A switch happens in kernel mode: without that we learn when, but not where. */
        AUTO_FREE char *denial = event_kernel_denial();
        if (target->options->events.no_fallback)
            return error_set(error, EACCES, "--off-cpu cannot have every stack: %s", denial);
        if (!file_has_proc())
            vec_push(&declared->notices,
                     must_strdup("waits have no stacks, as /proc is not mounted"));
        attr = dummy(target);
        attr.context_switch = 1;
    }
    if (!opens(&attr, target) || !attr.context_switch)
        return error_set(
            error, ENOSYS,
            "this kernel does not report context switches; --off-cpu needs Linux 4.17 or later");
    declare_off_cpu(declared);
    /* An inherited event's period cannot be changed, so there is an event for each of the two. */
    if (sources->waits_have_stacks && !target->cpu_wide) {
        struct perf_event_attr every = attr;
        every.context_switch = 0;
        add_config(setup, every, ROLE_EVERY_SWITCH, "off-cpu", declared->off_cpu_event);
        attr.sample_period = SPARSE_PERIOD;
    }
    add_config(setup, attr, ROLE_SWITCHES, "off-cpu", declared->off_cpu_event);
    return true;
}

bool setup_make(struct setup *setup, struct source_set *sources, struct error *error)
{
    const struct source_options *options = sources->options;
    struct declaration *declared = &sources->declared;
    *setup = (struct setup){.first_event = (uint32_t)declared->events.len,
                            .waking_fd = -1,
                            .switch_fd = -1,
                            .unmap_fd = -1};
    struct perf_event_attr base_attr = sampling_attr(setup, sources);
    const char *implied = options->wall ? "cpu-clock:I" : options->data ? "page-faults:1" : NULL;
    if (!target_plan(sources->target, &base_attr, implied, &setup->plan, error))
        return false;
    if (setup->plan.events.len >= LIMIT_EVENTS)
        return error_set(error, E2BIG,
                         "%zu events are more than the limit of %d; record them in several runs",
                         setup->plan.events.len, LIMIT_EVENTS - 1);
    const struct planned_event *clock = NULL;
    bool has_data = false;
    vec_each (event, &setup->plan.events) {
        clock = !clock && event->is_clock ? event : clock;
        has_data |= has_addresses(event);
    }
    if (options->data && !has_data)
        return error_set(error, EINVAL,
                         "--data needs an event that has data addresses; add -e page-faults:1, or "
                         "a precise memory event such as mem-loads:p");
    if (options->wall && !clock)
        return error_set(
            error, EINVAL,
            "--wall takes running time from a clock; add -e cpu-clock, or name no event");
    /* Without --wall, a clock that was asked for in user mode gets no time of the kernel's. */
    bool is_wall = options->off_cpu && clock && clock->user &&
                   (options->wall || clock->kernel || clock->lost_kernel);
    if (is_wall)
        declared->wall_clock = setup->first_event + (uint32_t)(clock - setup->plan.events.at);
    if (sources->target->options->dry_run)
        return true;
    if (!add_side_band(setup, sources, error))
        return false;
    add_planned(setup, sources);
    /* Without this tracepoint, the stream has other signs that a file was unmapped. */
    struct event_config unmaps = {
        .attr = common_attr(sources->target), .role = ROLE_UNMAPS, .name = "sys_enter_munmap"};
    if (options->data && sizeof(long) == 8)
        setup->unmap_fd = add_tracepoint(setup, sources->target, unmaps, "syscalls", "addr");
    if (is_wall && !clock->kernel)
        declared->events.at[declared->wall_clock].record.flags |= EVENT_WHOLE_TIME;
    declared->kernel_denial = setup->plan.events.at[0].lost_kernel ? event_kernel_denial() : NULL;
    return !options->off_cpu || add_off_cpu(setup, sources, base_attr, error);
}

/* The kernel counts a fault once before it is handled and once after, when the size of its page is
 * known. The stack is taken at the first, by frequency, which bounds the cost, and makes the
 * period too restless to keep step with a loop. */
bool setup_make_faults(struct setup *setup, const struct target *target, uint32_t stack_size,
                       uint32_t event, struct error *error)
{
    const struct unwind_abi *abi = unwind_abi(unwind_host_machine(), sizeof(void *) == 8);
    *setup = (struct setup){
        .stack_size = MAX(stack_size, 2 * LEAF_COPY), .by_tables = true, .has_every_fault = true};
    if (!abi)
        return error_set(error, ENOSYS, "stacks cannot be unwound on this architecture");
    struct perf_event_attr every = dummy(target);
    every.config = PERF_COUNT_SW_PAGE_FAULTS_MIN;
    every.sample_period = 1;
    every.sample_type |= PERF_SAMPLE_ADDR;
    every.exclude_kernel = 0;
    every.exclude_kernel = !opens(&every, target);
    if (!opens(&every, target))
        return event_explain(error, errno, &every, 0);

    struct perf_event_attr some = every;
    some.config = PERF_COUNT_SW_PAGE_FAULTS;
    some.freq = some.exclude_callchain_kernel = 1;
    some.sample_freq = MIN(FAULT_STACKS, event_max_sample_rate());
    some.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    some.sample_regs_user = unwind_register_mask(abi);
    some.sample_stack_user = setup->stack_size;

    struct perf_event_attr sized = every;
    sized.sample_type |= SAMPLE_DATA_PAGE_SIZE;
    every = opens(&sized, target) ? sized : every;
    add_config(setup, every, ROLE_EVERY_ADDRESS, "minor-faults", NO_ID);
    every.task = every.comm = every.comm_exec = 1;
    every.sample_period = THIN_PERIOD;
    add_config(setup, every, ROLE_SIDE_BAND, "minor-faults", NO_ID);
    add_config(setup, some, ROLE_SAMPLER, "page-faults", event);
    some.freq = 0;
    some.sample_period = 1;
    add_config(setup, some, ROLE_EVERY_FAULT, "page-faults", event);
    return true;
}

size_t setup_ring_size(const struct setup *setup, const struct source_set *sources, size_t cpus)
{
    const struct source_options *options = sources->options;
    uint64_t frequency = sources->target->options->events.frequency;
    if (options->buffer_size)
        return options->buffer_size;
    bool comes_in_bursts = false;
    vec_each (event, &setup->plan.events)
        comes_in_bursts |= event->period && !event->is_clock && !event->is_cycles;
    size_t size = options->callgraph || frequency > 10000 ? 2 << 20 : 512 << 10;
    if (setup->by_tables)
        size = frequency > 1000 || options->off_cpu || comes_in_bursts ? 16 << 20 : 4 << 20;
    while (size > 512 << 10 && size * cpus > 256 << 20)
        size /= 2;
    return size;
}

/* Closing a tracepoint's last event waits for about 70 ms. So the event is left in the queue of a
 * socket that only that queue refers to, and the kernel's collector of sockets closes it. */
static void close_later(int fd)
{
    int ends[2] = {-1, -1};
    socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends);
    const int fds[] = {fd, ends[1]};
    union {
        struct cmsghdr head;
        char room[CMSG_SPACE(sizeof fds)];
    } rights = {.head = {.cmsg_len = CMSG_LEN(sizeof fds),
                         .cmsg_level = SOL_SOCKET,
                         .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&rights.head), fds, sizeof fds);
    sendmsg(ends[0], &(struct msghdr){.msg_control = &rights, .msg_controllen = sizeof rights}, 0);
    close(fd);
    auto_close(&ends[1]);
    auto_close(&ends[0]);
}

void setup_free(struct setup *setup)
{
    event_plan_free(&setup->plan);
    vec_free(&setup->configs);
    if (setup->waking_fd >= 0)
        close_later(setup->waking_fd);
    if (setup->switch_fd >= 0)
        close_later(setup->switch_fd);
    if (setup->unmap_fd >= 0)
        close_later(setup->unmap_fd);
}
