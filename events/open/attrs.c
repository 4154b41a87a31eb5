#include "events/open/attrs.h"

#include "events/names/generic.h"
#include "events/open/probe.h"
#include "events/open/rates.h"
#include "libsample/base/clock.h"

#include <asm/perf_regs.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <strings.h>
#include <sys/param.h>

void event_add_notice(struct planned_event *event, const char *format, ...)
{
    char text[sizeof((struct error *)NULL)->text];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    AUTO_FREE char *before = event->notice;
    event->notice =
        before ? must_asprintf("%s" NOTICE_JOINT "%s", before, text) : must_strdup(text);
}

static char *role_of(const struct resolved_event *from, const struct planned_event *event)
{
    static const char *const instructions[] = {"INST_RETIRED",        "INST_RETIRED:ANY_P",
                                               "INSTRUCTION_RETIRED", "RETIRED_INSTRUCTIONS",
                                               "PM_INST_CMPL",        "PM_RUN_INST_CMPL"};
    struct generic_event generic;
    if (event->is_clock || from->is_cycle_name)
        return must_strdup(event->is_clock ? "clock" : "cycles");
    if (generic_decode(from->codes.at[0].type, from->codes.at[0].config[0], &generic))
        return must_strdup(generic.name);
    for (size_t i = 0; i < COUNT_OF(instructions); i++)
        if (strcasecmp(from->name, instructions[i]) == 0)
            return must_strdup("instructions");
    return NULL;
}

static void classify(const struct resolved_event *from, struct planned_event *event)
{
    uint32_t type = from->codes.at[0].type;
    uint32_t id = (uint32_t)from->codes.at[0].config[0];
    event->is_clock = type == PERF_TYPE_SOFTWARE &&
                      (id == PERF_COUNT_SW_CPU_CLOCK || id == PERF_COUNT_SW_TASK_CLOCK);
    event->is_cycles = from->is_cycle_name ||
                       (type == PERF_TYPE_HARDWARE &&
                        (id == PERF_COUNT_HW_CPU_CYCLES || id == PERF_COUNT_HW_REF_CPU_CYCLES));
    event->is_tracepoint = type == PERF_TYPE_TRACEPOINT;
    event->is_package = from->is_package;
    event->unit = event->is_clock ? "ns" : event->is_cycles ? "cycles" : "events";
    event->role = role_of(from, event);
    event->scale = from->scale;
    event->scale_unit = from->scale_unit ? must_strdup(from->scale_unit) : NULL;
    event->user = modifiers_modes(&from->modifiers) & MODE_USER;
    event->kernel = modifiers_modes(&from->modifiers) & MODE_KERNEL;
}

static bool choose_frequency(const struct event_request *request, uint64_t stated,
                             struct planned_event *event, struct error *error)
{
    event->frequency = stated ? stated : request->frequency;
    uint64_t limit = event_max_sample_rate();
    if (stated || request->frequency_given)
        return event_check_frequency(event->frequency, error);
    if (event->frequency > limit) {
        event_add_notice(
            event,
            "sampling at %" PRIu64 " Hz, not %" PRIu64
            ", as that is the limit; raise kernel.perf_event_max_sample_rate with sysctl",
            limit, event->frequency);
        event->frequency = limit;
    }
    return true;
}

static bool choose_rate(const struct event_request *request, const struct event_modifiers *asked,
                        struct planned_event *event, struct error *error)
{
    if (request->counting)
        return true;
    if (asked->period && asked->frequency)
        return error_set(error, EINVAL, "it has both a count and a frequency; keep one");
    event->period = asked->period;
    if (!event->period && event->is_tracepoint && !asked->frequency && !request->frequency_given)
        event->period = 1;
    if (!event->period && !choose_frequency(request, asked->frequency, event, error))
        return false;

    uint64_t ns = event->period ? event->period : NS_PER_S / MAX(event->frequency, 1);
    if (!event->is_clock || ns >= CLOCK_PERIOD_MIN_NS)
        return true;
    if (request->no_fallback)
        return error_set(error, EINVAL, "a clock's shortest period is %d ns; ask for a longer one",
                         CLOCK_PERIOD_MIN_NS);
    event_add_notice(event, "sampling every %d ns, not %" PRIu64 ", as no clock ticks faster",
                     CLOCK_PERIOD_MIN_NS, ns);
    event->period = CLOCK_PERIOD_MIN_NS;
    event->frequency = 0;
    return true;
}

static void set_modes(struct perf_event_attr *attr, unsigned modes)
{
    attr->exclude_user = !(modes & MODE_USER);
    attr->exclude_kernel = !(modes & MODE_KERNEL);
    attr->exclude_hv = !(modes & MODE_HYPERVISOR);
    /* Kernel frames need the same permission as kernel samples. */
    if (attr->exclude_kernel && (attr->sample_type & PERF_SAMPLE_CALLCHAIN))
        attr->exclude_callchain_kernel = 1;
}

static struct perf_event_attr *make_attr(const struct event_request *request,
                                         const struct event_modifiers *asked,
                                         const struct event_code *code,
                                         const struct planned_event *event)
{
    struct perf_event_attr *attr = must_calloc(1, sizeof *attr);
    if (request->base_attr)
        *attr = *request->base_attr;
    attr->size = sizeof *attr;
    attr->type = code->type;
    attr->config = code->config[0];
    attr->config1 = code->config[1];
    attr->config2 = code->config[2];
    attr->freq = event->frequency != 0;
    attr->sample_period = attr->freq ? event->frequency : event->period;
    /* With a fixed period, this bit makes a software event sample every hit. */
    attr->sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
    attr->sample_type |= attr->freq ? PERF_SAMPLE_PERIOD : 0;
    set_modes(attr, modifiers_modes(asked));

    bool hardware = code->type != PERF_TYPE_SOFTWARE && code->type != PERF_TYPE_TRACEPOINT;
    if (hardware && !request->counting)
        attr->precise_ip = asked->most_precise ? PRECISE_MAX : asked->precise;
#ifdef __x86_64__
    /* Only when some register of the sampled instant is asked for does the kernel take the user
     * registers from that instant too, and not from the interrupt that follows it. */
    if (attr->precise_ip && (attr->sample_type & PERF_SAMPLE_REGS_USER)) {
        attr->sample_type |= PERF_SAMPLE_REGS_INTR;
        attr->sample_regs_intr = 1 << PERF_REG_X86_SP;
    }
#endif
    attr->exclude_guest = !asked->guest && (hardware || asked->host);
    attr->exclude_host = asked->guest && !asked->host;
    attr->exclude_idle |= asked->not_idle;
    attr->pinned = asked->pinned;
    attr->exclusive = asked->exclusive;
    return attr;
}

bool event_make_attrs(const struct event_request *request, const struct resolved_event *from,
                      struct planned_event *event, struct error *error)
{
    classify(from, event);
    if (!choose_rate(request, &from->modifiers, event, error))
        return false;
    vec_each (code, &from->codes) {
        struct event_variant variant = {make_attr(request, &from->modifiers, code, event),
                                        code->pmu ? must_strdup(code->pmu) : NULL};
        vec_each (cpu, &code->cpus)
            cpulist_add(&variant.cpus, *cpu);
        vec_push(&event->variants, variant);
    }
    return true;
}

void event_make_user_only(struct planned_event *event)
{
    vec_each (variant, &event->variants)
        set_modes(variant->attr, MODE_USER);
}

void event_free_attrs(struct planned_event *event)
{
    vec_each (variant, &event->variants)
        event_variant_free(variant);
    vec_free(&event->variants);
    free(event->scale_unit);
    free(event->role);
    free(event->notice);
    event->scale_unit = event->role = event->notice = NULL;
    event->period = event->frequency = 0;
}
