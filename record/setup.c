#include "record/setup.h"

#include "events/open.h"
#include "libsample/base/file.h"
#include "libsample/unwind/unwind.h"

#include <errno.h>
#include <time.h>

enum {
    FORMAT_LOST = 1 << 4
}; /* newer than some systems' headers */

static struct perf_event_attr plain_shape(const struct target *target)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | FORMAT_LOST,
        .disabled = 1,
        .inherit = !target->cpu_wide,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

static struct perf_event_attr sampling_shape(struct setup *setup, const struct target *target)
{
    const struct options *options = target->options;
    struct perf_event_attr shape = plain_shape(target);
    if (!options->callgraph)
        return shape;
    shape.sample_type |= PERF_SAMPLE_CALLCHAIN;
    AUTO_FREE char *depth = file_text("/proc/sys/kernel/perf_event_max_stack");
    setup->kernel_depth = depth ? (uint32_t)strtoul(depth, NULL, 10) : PERF_MAX_STACK_DEPTH;
    if (options->unwind == UNWIND_FP)
        return shape;
    const struct unwind_abi *abi = unwind_abi(unwind_host_machine(), sizeof(void *) == 8);
    if (!abi) {
        vec_push(&setup->notices, xstrdup("unwinding by tables is not available on this "
                                          "architecture, so --unwind=fp was used. "
                                          "Build with -fno-omit-frame-pointer"));
        return shape;
    }
    shape.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    shape.sample_regs_user = unwind_register_mask(abi);
    shape.sample_stack_user = setup->stack_size = options->stack_size;
    shape.exclude_callchain_user = 1;
    return shape;
}

static void add_planned(struct setup *setup, const struct options *options)
{
    vec_each (event, &setup->plan.events) {
        vec_each (variant, &event->variants) {
            struct recipe recipe = {*variant->attr, ROLE_SAMPLER,
                                    event->name,    (uint32_t)setup->events.len,
                                    event->leader,  &variant->cpus};
            /* An idle CPU spends no cycles, so the clock that stands in for them skips it too. */
            recipe.attr.exclude_idle |= event->replaced;
            vec_push(&setup->recipes, recipe);
        }
        uint32_t flags = (event->user ? EVENT_USER : 0) | (event->kernel ? EVENT_KERNEL : 0) |
                         (options->callgraph ? EVENT_STACKS : 0) |
                         (event->notice ? EVENT_FALLBACK : 0);
        vec_push(&setup->events,
                 (struct record_event){event->name, event->requested, event->unit, flags,
                                       event->period, event->frequency, event->unit_mask});
        if (event->notice)
            vec_push(&setup->notices, xstrdup(event->notice));
    }
}

static struct perf_event_attr dummy(const struct target *target)
{
    struct perf_event_attr attr = plain_shape(target);
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_DUMMY;
    attr.exclude_kernel = attr.exclude_hv = 1;
    return attr;
}

/* On ourselves: the plan has shown that we may look at the target. */
static bool opens(struct perf_event_attr *attr, const struct target *target)
{
    AUTO_CLOSE int fd = event_open_shedding(attr, 0, target->cpus.at[0], -1, 0);
    return fd >= 0;
}

static bool add_side_band(struct setup *setup, const struct target *target, struct error *error)
{
    struct perf_event_attr attr = dummy(target);
    attr.mmap = attr.mmap2 = attr.build_id = attr.comm = attr.comm_exec = attr.task = attr.ksymbol =
        1;
    if (!opens(&attr, target))
        return event_explain(error, errno, &attr, 0);
    if (!attr.use_clockid)
        return error_set(error, ENOSYS,
                         "this kernel cannot stamp samples with the monotonic clock; oprec needs "
                         "Linux 4.1 or later");
    vec_push(&setup->recipes, (struct recipe){attr, ROLE_SIDE_BAND, "task tracking", NO_ID});
    return true;
}

static bool add_off_cpu(struct setup *setup, const struct target *target,
                        struct perf_event_attr attr, struct error *error)
{
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
    attr.sample_period = attr.context_switch = 1;
    uint32_t flags = EVENT_USER | EVENT_KERNEL | EVENT_STACKS;
    if (!opens(&attr, target)) {
        /* A switch happens in kernel mode: without that we learn when, but not where. */
        AUTO_FREE char *denial = event_kernel_denial();
        if (target->options->no_fallback)
            return error_set(error, EACCES, "--off-cpu cannot have stacks: %s", denial);
        vec_push(&setup->notices,
                 xasprintf("off-CPU time was recorded per thread, without stacks: %s", denial));
        flags = EVENT_USER | EVENT_KERNEL | EVENT_FALLBACK;
        attr = dummy(target);
        attr.context_switch = 1;
    }
    if (!opens(&attr, target) || !attr.context_switch)
        return error_set(
            error, ENOSYS,
            "this kernel does not report context switches; --off-cpu needs Linux 4.17 or later");
    setup->off_cpu_event = (uint32_t)setup->events.len;
    vec_push(&setup->recipes,
             (struct recipe){attr, ROLE_SWITCHES, "off-cpu", setup->off_cpu_event});
    vec_push(&setup->events, (struct record_event){"off-cpu", "off-cpu", "ns", flags});
    return true;
}

bool setup_make(struct setup *setup, const struct target *target, pid_t probe, struct error *error)
{
    const struct options *options = target->options;
    *setup = (struct setup){.off_cpu_event = NO_ID};
    struct perf_event_attr shape = sampling_shape(setup, target);
    struct event_request request = {
        .lists = &options->events,
        .frequency = options->frequency,
        .frequency_given = options->frequency_given,
        .no_fallback = options->no_fallback,
        .dry_run = options->dry_run,
        .shape = &shape,
        .target = {target->cpu_wide ? -1 : probe, target->cgroup_fd >= 0, target->cgroup_fd,
                   &target->cpus},
    };
    if (!event_plan_make(&request, &setup->plan, error))
        return false;
    if (setup->plan.events.len >= LIMIT_EVENTS)
        return error_set(error, E2BIG,
                         "%zu events are more than the limit of %d; record them in several runs",
                         setup->plan.events.len, LIMIT_EVENTS - 1);
    if (options->dry_run)
        return true;
    if (!add_side_band(setup, target, error))
        return false;
    add_planned(setup, options);
    return !options->off_cpu || add_off_cpu(setup, target, shape, error);
}

size_t setup_ring_size(const struct setup *setup, const struct options *options, size_t cpus)
{
    if (options->buffer_size)
        return options->buffer_size;
    size_t size = options->callgraph || options->frequency > 10000 ? 2 << 20 : 512 << 10;
    if (setup->stack_size)
        size = options->frequency > 1000 || options->off_cpu ? 16 << 20 : 4 << 20;
    while (size > 512 << 10 && size * cpus > 256 << 20)
        size /= 2;
    return size;
}

size_t setup_threads(const struct setup *setup, const struct options *options, size_t cpus)
{
    if (options->threads)
        return options->threads;
    /* Only stack copies are more than one thread can take: see docs/performance.md. */
    return setup->stack_size && cpus >= 64 ? cpus / 32 : 1;
}

void setup_free(struct setup *setup)
{
    event_plan_free(&setup->plan);
    vec_free(&setup->recipes);
    vec_free(&setup->events);
    string_vec_free(&setup->notices);
}
