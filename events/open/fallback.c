#include "events/open/fallback.h"

#include "events/names/sysfs.h"
#include "events/open/attrs.h"
#include "events/open/open.h"
#include "events/open/probe.h"
#include "events/open/rates.h"
#include "libsample/base/buffer.h"
#include "libsample/base/file.h"
#include "libsample/base/privilege.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <sys/param.h>

static bool is_denial(int code)
{
    return code == EACCES || code == EPERM;
}

static bool happens_in_kernel(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
                                                attr->config == PERF_COUNT_SW_CGROUP_SWITCHES);
}

static unsigned least_precision(const struct planned_event *event)
{
    unsigned least = PRECISE_MAX;
    vec_each (variant, &event->variants)
        least = MIN(least, variant->attr->precise_ip);
    return least;
}

static void note_user_only(struct planned_event *event)
{
    AUTO_FREE char *why = event_kernel_denial();
    const char *loss = happens_in_kernel(event->variants.at[0].attr)
                           ? ", where this event never happens"
                       : event->is_tracepoint ? ", where few tracepoints fire"
                                              : "";
    event->kernel = false;
    event->lost_kernel = true;
    event_add_notice(event, "measuring user mode only%s: %s", loss, why);
}

static void note_cores(struct planned_event *event)
{
    AUTO(buffer_free) struct buffer names = {0};
    vec_each (variant, &event->variants)
        buffer_printf(&names, "%s%s", names.len ? " and " : "", variant->pmu);
    event_add_notice(event,
                     "only the %s cores have this event, so work on the others is missed; keep the "
                     "program on those with taskset",
                     buffer_text(&names));
}

/* AMD's IBS, which also takes the precise events, cannot leave a mode out. From Linux 6.14, the
 * kernel drops those samples itself if the field swfilt is set. */
static void filter_in_software(const struct event_request *request, struct event_variant *variant)
{
    struct perf_event_attr *attr = variant->attr;
    const char *pmu = attr->precise_ip ? "ibs_op" : variant->pmu;
    if (!pmu || !(attr->exclude_user || attr->exclude_kernel || attr->exclude_hv))
        return;
    AUTO_FREE char *format = file_text(SYSFS_PMUS "/%s/format/swfilt", request->sysfs, pmu);
    uint64_t config[CONFIG_WORDS] = {0};
    struct error ignored;
    if (format && pmu_format_apply(format, 1, config, &ignored))
        attr->config2 |= config[2];
}

/* The kernel heeds exclude_idle only when it samples a clock. Most PMUs ignore it, and some, such
 * as Arm's, refuse it. */
static int probe_with_idle(const struct event_request *request, struct planned_event *event,
                           struct relaxations relax)
{
    vec_each (variant, &event->variants)
        filter_in_software(request, variant);
    int code = probe_event(&request->target, event, relax);
    if (!code || event->is_clock || !event->variants.at[0].attr->exclude_idle)
        return code;
    vec_each (variant, &event->variants)
        variant->attr->exclude_idle = 0;
    return probe_event(&request->target, event, relax);
}

/* AMD's precise events are taken by IBS, which notes the address of an instruction but no
 * registers.
 */
static bool lacks_precise_registers(const struct event_request *request,
                                    const struct planned_event *event)
{
    const struct event_variant *variant = &event->variants.at[0];
    AUTO_FREE char *ibs =
        variant->attr->precise_ip ? sysfs_find("ibs_op", SYSFS_PMUS, request->sysfs) : NULL;
    return (variant->attr->sample_type & PERF_SAMPLE_CALLCHAIN) &&
           (ibs || (variant->pmu && strncmp(variant->pmu, "ibs_", 4) == 0));
}

/* Tries the event as it stands, then the same in user mode only. Returns 0 or an errno. */
static int try_modes(const struct event_request *request, const struct resolved_event *asked,
                     struct planned_event *event)
{
    const struct event_modifiers *modifiers = &asked->modifiers;
    struct relaxations relax = {
        .precision = !request->no_fallback || modifiers->most_precise,
        .guest_filter = !modifiers->guest && !modifiers->host,
        .variants = !request->no_fallback && !asked->is_cycle_name,
    };
    unsigned precision = least_precision(event);
    /* A counted clock runs in both modes whatever its attr says. */
    bool same_count = request->counting && event->is_clock;
    int code = probe_with_idle(request, event, relax);
    if (is_denial(code) && event->user && event->kernel && (!request->no_fallback || same_count)) {
        event_make_user_only(event);
        code = probe_with_idle(request, event, relax);
        if (!code && !same_count)
            note_user_only(event);
    }
    if (code)
        return code;
    if (least_precision(event) < precision && !modifiers->most_precise)
        event_add_notice(event, "its precision is %u, not %u, as this CPU offers no more",
                         least_precision(event), precision);
    if (asked->misses_cores || event->variants.len < asked->codes.len)
        note_cores(event);
    if (modifiers->not_idle && request->target.pid == -1 && !request->target.in_cgroup &&
        (request->counting || !event->is_clock))
        event_add_notice(event, "idle CPUs are measured too, as the kernel heeds :I only when it "
                                "samples a clock; use cpu-clock:I, or name processes or a cgroup");
    if (lacks_precise_registers(request, event))
        event_add_notice(
            event, "this CPU gives the precise address without the registers of that instant, so "
                   "the innermost callers may be wrong; for true stacks, use cycles without p");
    return 0;
}

static void give_name(struct planned_event *event, const char *base, const char *label)
{
    const char *modes = event->user == event->kernel ? (event->user ? "" : "h")
                        : event->user                ? "u"
                                                     : "k";
    const char *precision = &"ppp"[PRECISE_MAX - least_precision(event)];
    if (label)
        event->name = must_asprintf("%s%s", label, event->lost_kernel ? ":u" : "");
    else
        event->name =
            must_asprintf("%s%s%s%s", base, (*modes || *precision) && !strchr(base, '/') ? ":" : "",
                          modes, precision);
}

static char *why_no_cycles(int refusal)
{
    if (is_denial(refusal))
        return must_asprintf("the cycle counter is forbidden to us; it needs %s",
                             PRIVILEGE(PERFMON));
    if (refusal == EOPNOTSUPP || refusal == EINVAL)
        return must_strdup("this machine's cycle counter cannot be used that way; for cycles, use "
                           "a machine whose PMU can interrupt");
    return must_strdup("this machine has no cycle counter; use bare metal, or a VM with a PMU");
}

static void note_clock(const struct event_request *request, const struct resolved_event *asked,
                       int refusal, double ghz, struct planned_event *event)
{
    AUTO_FREE char *later = event->notice;
    event->notice = NULL;
    AUTO(buffer_free) struct buffer rate = {0};
    if (asked->modifiers.period && !request->counting)
        buffer_printf(&rate, ", every %" PRIu64 " ns (%" PRIu64 " cycles at %s%.2f GHz)",
                      event->period, asked->modifiers.period, ghz > 0 ? "" : "an assumed ",
                      ghz > 0 ? ghz : 1);
    AUTO_FREE char *why = why_no_cycles(refusal);
    event_add_notice(event, "using cpu-clock in place of %s%s: %s", event->requested,
                     buffer_text(&rate), why);
    if (later)
        event_add_notice(event, "%s", later);
}

static enum fallback_result try_clock(const struct event_request *request,
                                      const struct resolved_event *asked, int refusal,
                                      struct planned_event *event, struct error *error)
{
    struct event_code code = {PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_CPU_CLOCK}};
    struct resolved_event clock = {.codes = {&code, 1}, .modifiers = asked->modifiers, .scale = 1};
    /* An idle CPU spends no cycles, so the clock that stands in for them skips it too. */
    clock.modifiers.not_idle |= !request->counting;
    double ghz = 0;
    if (clock.modifiers.period) {
        ghz = event_nominal_ghz(request->sysfs);
        double ns = (double)clock.modifiers.period / (ghz > 0 ? ghz : 1);
        clock.modifiers.period = (uint64_t)MIN(MAX(ns, 1), 0x1p62);
    }
    event_free_attrs(event);
    if (!event_make_attrs(request, &clock, event, error))
        return FALLBACK_INVALID;
    int failure = try_modes(request, &clock, event);
    if (failure) {
        event_explain(error, failure, event->variants.at[0].attr, request->target.pid);
        return FALLBACK_REFUSED;
    }
    event->replaced = true;
    note_clock(request, asked, refusal, ghz, event);
    return FALLBACK_OPENS;
}

static bool fits_target(const struct event_request *request, const struct resolved_event *asked,
                        const struct planned_event *event, struct error *error)
{
    if (event->is_package && request->target.pid != -1)
        return error_set(error, EINVAL,
                         "its PMU measures a whole package, never one process; add --system-wide");
    const char *pmu = event->variants.at[0].pmu;
    if (pmu && (strncmp(pmu, "arm_spe", 7) == 0 || strcmp(pmu, "intel_pt") == 0 ||
                strcmp(pmu, "intel_bts") == 0 || strcmp(pmu, "cs_etm") == 0))
        return error_set(
            error, EINVAL,
            "its PMU writes a hardware trace, which oprec does not read; sample cycles instead");
    if (asked->misses_cores && request->no_fallback)
        return error_set(error, ENOENT, "only some types of core have it; name one, as in %s/.../",
                         event->variants.at[0].pmu);
    if (probe_reaches(&request->target, event))
        return true;
    AUTO_FREE char *cpus = cpulist_format(&event->variants.at[0].cpus);
    return error_set(error, ENODEV, "it exists only on CPUs %s; include one of them in --cpu",
                     cpus);
}

static enum fallback_result try_all(const struct event_request *request,
                                    const struct resolved_event *asked, struct planned_event *event,
                                    struct error *error)
{
    if (!event_make_attrs(request, asked, event, error))
        return FALLBACK_INVALID;
    if (!fits_target(request, asked, event, error))
        return FALLBACK_REFUSED;
    int code = try_modes(request, asked, event);
    if (!code)
        return FALLBACK_OPENS;
    bool clock_may_help = code == ENOENT || code == ENODEV || code == ENXIO || code == EINVAL ||
                          code == EOPNOTSUPP || is_denial(code);
    /* No clock has branch records. */
    if (asked->is_cycle_name && clock_may_help && !event->variants.at[0].attr->branch_sample_type &&
        !request->no_fallback)
        return try_clock(request, asked, code, event, error);
    /* If every lower precision has failed too, precision is not the cause. */
    struct perf_event_attr attr = *event->variants.at[0].attr;
    if (!request->no_fallback || asked->modifiers.most_precise)
        attr.precise_ip = 0;
    event_explain(error, code, &attr, request->target.pid);
    return FALLBACK_REFUSED;
}

enum fallback_result fallback_choose(const struct event_request *request,
                                     const struct resolved_event *asked, const char *label,
                                     struct planned_event *event, struct error *error)
{
    enum fallback_result result = try_all(request, asked, event, error);
    if (result == FALLBACK_REFUSED) {
        event_free_attrs(event);
        if (!event_make_attrs(request, asked, event, error))
            return FALLBACK_INVALID;
    }
    if (result != FALLBACK_INVALID)
        give_name(event, event->replaced ? "cpu-clock" : asked->name,
                  event->replaced ? NULL : label);
    return result;
}
