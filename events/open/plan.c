#include "events/open/plan.h"

#include "events/names/sysfs.h"
#include "events/names/tracepoint.h"
#include "events/open/attrs.h"
#include "events/open/fallback.h"
#include "events/open/open.h"
#include "events/open/probe.h"

#include <errno.h>
#include <fnmatch.h>
#include <linux/perf_event.h>

/* The first must open. The others are left out, with their reason, where they do not. */
static const char counted_by_default[] = "task-clock,context-switches,cpu-migrations,page-faults,"
                                         "cpu-cycles/name=cycles/,instructions,branches,"
                                         "branch-misses";

struct planner {
    struct event_request request;
    struct machine machine;
    struct event_plan *plan;
    bool is_default_set;
    size_t leader; /* the row where the current group starts */
    bool is_weak;  /* that group */
};

static void event_free(struct planned_event *event)
{
    event_free_attrs(event);
    free(event->name);
    free(event->requested);
    free(event->problem);
}

static void follow_leader(struct planned_event *event)
{
    vec_each (variant, &event->variants)
        variant->attr->pinned = variant->attr->exclusive = 0;
}

/* A zero from an event that only kernel mode sees would be a wrong number. */
static void drop_if_kernel_only(struct planned_event *event)
{
    const struct perf_event_attr *attr = event->variants.at[0].attr;
    if (event->lost_kernel && attr->type == PERF_TYPE_SOFTWARE &&
        attr->config != PERF_COUNT_SW_PAGE_FAULTS) {
        event->problem = event->notice;
        event->notice = NULL;
    }
}

/* "off-cpu" and "wall" are the names of the events that --off-cpu adds. */
static bool is_name_taken(const struct event_plan *plan, const struct planned_event *event)
{
    for (const struct planned_event *other = plan->events.at; other < event; other++)
        if (strcasecmp(other->name, event->name) == 0)
            return true;
    return strcasecmp(event->name, "off-cpu") == 0 || strcasecmp(event->name, "wall") == 0;
}

/* Reports choose and join events by name, so the second cpu-clock becomes cpu-clock#2. */
static void make_name_unique(const struct event_plan *plan, struct planned_event *event)
{
    AUTO_FREE char *base = must_strdup(event->name);
    for (int number = 2; is_name_taken(plan, event); number++) {
        free(event->name);
        event->name = must_asprintf("%s#%d", base, number);
    }
}

/* When a tracepoint's last event is closed, the kernel waits some 70 ms for an RCU grace period.
 * While this one is open, trying the tracepoint out costs no such wait. It never counts. */
static void hold_tracepoint(struct event_plan *plan, const struct resolved_event *resolved)
{
    if (resolved->codes.at[0].type != PERF_TYPE_TRACEPOINT)
        return;
    const struct perf_event_attr attr = {.type = PERF_TYPE_TRACEPOINT,
                                         .config = resolved->codes.at[0].config[0],
                                         .disabled = 1,
                                         .exclude_kernel = 1};
    int fd = event_open(&attr, 0, ANY_CPU, -1, 0);
    if (fd >= 0)
        vec_push(&plan->held, fd);
}

static bool add_event(struct planner *planner, const struct event_spec *spec, struct error *error)
{
    struct event_plan *plan = planner->plan;
    if (plan->events.len == EVENT_SPECS_MAX)
        return error_set(error, E2BIG, "that makes more than %d events; ask for fewer",
                         EVENT_SPECS_MAX);
    AUTO(resolved_event_free) struct resolved_event resolved = {0};
    if (!event_resolve(&planner->machine, spec, &resolved, error))
        return false;
    hold_tracepoint(plan, &resolved);
    vec_push(&plan->events, (struct planned_event){.requested = must_strdup(spec->text),
                                                   .unit_mask = spec->unit_mask,
                                                   .leader = planner->leader,
                                                   .place = plan->events.len - planner->leader});
    struct planned_event *event = vec_last(&plan->events);
    enum fallback_result result =
        fallback_choose(&planner->request, &resolved, spec->label, event, error);
    bool optional = planner->is_default_set && plan->events.len > 1;
    if (result == FALLBACK_INVALID ||
        (result == FALLBACK_REFUSED && !planner->request.dry_run && !optional))
        return false;
    if (result == FALLBACK_REFUSED)
        event->problem = must_strdup(error->text);
    else if (optional)
        drop_if_kernel_only(event);
    if (planner->is_default_set) {
        free(event->requested);
        event->requested = must_memdup(event->name, strcspn(event->name, ":"));
    }
    make_name_unique(plan, event);
    bool leads = event == &plan->events.at[event->leader];
    planner->is_weak = resolved.modifiers.weak || (planner->is_weak && !leads);
    if (!leads)
        follow_leader(event);
    return true;
}

/* From Alder Lake and Sapphire Rapids on, the kernel gives the memory levels of mem-loads only
 * behind mem-loads-aux, and otherwise answers ENODATA. */
static bool add_with_helper(struct planner *planner, const struct event_spec *spec,
                            struct error *error)
{
    error->code = 0;
    bool added = add_event(planner, spec, error);
    if (error->code != ENODATA)
        return added;
    struct planned_event *loads = vec_last(&planner->plan->events);
    AUTO_FREE char *core = sysfs_find("cpu_core", SYSFS_PMUS, planner->machine.sysfs);
    AUTO_FREE char *name =
        must_asprintf("%s/mem-loads-aux/%s", core ?: "cpu", loads->kernel ? "" : "u");
    AUTO(event_specs_free) struct event_specs helper = {0};
    struct error ignored;
    if (!event_specs_parse(&helper, name, false, &ignored))
        return false;
    event_free(loads);
    planner->plan->events.len--;
    return add_event(planner, &helper.at[0], &ignored) && add_event(planner, spec, error);
}

/* sched:* and the like stand for each tracepoint that they match. */
static bool add_matches(struct planner *planner, const struct event_spec *spec, bool grouped,
                        struct error *error)
{
    AUTO_FREE char *folder = tracepoint_folder(planner->machine.sysfs, error);
    if (!folder)
        return false;
    AUTO(string_vec_free) string_vec names = {0};
    tracepoint_names(folder, &names);
    AUTO_FREE char *pattern = must_asprintf("%s:%s", spec->name, spec->words.at[0]);
    AUTO_FREE char **words = must_memdup(spec->words.at, spec->words.len * sizeof *words);
    size_t matches = 0;
    vec_each (name, &names)
        matches += fnmatch(pattern, *name, FNM_CASEFOLD) == 0;
    if (!matches || planner->plan->events.len + matches > EVENT_SPECS_MAX)
        return error_set(error, EINVAL, "it matches %zu tracepoints, and 1 to %d are needed",
                         matches, EVENT_SPECS_MAX);
    vec_each (name, &names) {
        if (fnmatch(pattern, *name, FNM_CASEFOLD) != 0)
            continue;
        struct event_spec one = *spec;
        one.words.at = words;
        words[0] = *name;
        one.name = strsep(&words[0], ":");
        if (!grouped)
            planner->leader = planner->plan->events.len;
        if (!add_event(planner, &one, error))
            return false;
    }
    return true;
}

static bool check_group(struct planner *planner, struct error *error)
{
    struct planned_event *first = &planner->plan->events.at[planner->leader];
    size_t count = planner->plan->events.len - planner->leader;
    for (size_t i = 0; i < count; i++)
        if (first[i].problem)
            return true;
    int code = count > 1 ? probe_group(&planner->request.target, first, count) : 0;
    if (!code)
        return true;
    if (planner->is_weak) {
        for (size_t i = 0; i < count; i++)
            first[i].leader = planner->leader + i;
        event_add_notice(first,
                         "the %zu events of its weak group do not open together, and are measured "
                         "apart; for exact ratios, split the group",
                         count);
        return true;
    }
    error_format(error, code,
                 "its %zu events do not open together (%s): they may need more counters than the "
                 "CPU has, or different PMUs; split the group, or add :W",
                 count, strerror(code));
    if (!planner->request.dry_run)
        return error_prefix(error, "the group led by '%s'", first->requested);
    first->problem = must_strdup(error->text);
    return true;
}

static bool add_all(struct planner *planner, const struct event_specs *specs, struct error *error)
{
    for (size_t i = 0; i < specs->len; i++) {
        const struct event_spec *spec = &specs->at[i];
        bool goes_on = i + 1 < specs->len && spec[1].leader == spec->leader;
        if (spec->leader == i)
            planner->leader = planner->plan->events.len;
        bool is_pattern =
            spec->words.len && (strpbrk(spec->name, "*?") || strpbrk(spec->words.at[0], "*?"));
        if (is_pattern ? !add_matches(planner, spec, goes_on || spec->leader != i, error)
                       : !add_with_helper(planner, spec, error))
            return error_prefix(error, "event '%s'", spec->text);
        if (!goes_on && !check_group(planner, error))
            return false;
    }
    return true;
}

static bool takes_core_counter(const struct planned_event *event)
{
    const struct event_variant *variant = &event->variants.at[0];
    const struct perf_event_attr *attr = variant->attr;
    bool on_core = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
                   attr->type == PERF_TYPE_RAW || (variant->cpus.len && !event->is_package) ||
                   (variant->pmu && strncmp(variant->pmu, "armv", 4) == 0);
    /* These could not join a group, whatever room there is. */
    return on_core && !event->problem && !attr->pinned && !attr->exclusive && !attr->precise_ip;
}

/* Counts are scaled when events take turns on the counters, but samples cannot be. */
static void note_multiplexing(struct planner *planner)
{
    VEC(struct planned_event) hardware = {0};
    struct planned_event *last = NULL;
    vec_each (event, &planner->plan->events)
        if (takes_core_counter(event)) {
            vec_push(&hardware, *event);
            last = event;
        }
    if (hardware.len > 1 &&
        probe_group(&planner->request.target, hardware.at, hardware.len) == EINVAL)
        event_add_notice(last,
                         "the %zu hardware events take turns on the counters, so each is sampled "
                         "for part of the time and its total is too low; record fewer at once",
                         hardware.len);
    vec_free(&hardware);
}

static bool parse_all(const struct event_request *request, struct event_specs *specs,
                      struct error *error)
{
    if (!request->lists || !request->lists->len)
        return event_specs_parse(specs, request->counting ? counted_by_default : "cycles",
                                 request->counting, error);
    vec_each (list, request->lists)
        if (!event_specs_parse(specs, *list, request->counting, error))
            return false;
    return true;
}

bool event_plan_make(const struct event_request *request, struct event_plan *plan,
                     struct error *error)
{
    *plan = (struct event_plan){0};
    struct planner planner = {
        .request = *request,
        .plan = plan,
        .is_default_set = request->counting && !(request->lists && request->lists->len),
    };
    planner.machine.sysfs = planner.request.sysfs = sysfs_root(request->sysfs);
    AUTO(event_specs_free) struct event_specs specs = {0};
    AUTO(cpulist_free) struct cpulist online = {0};
    bool ok = parse_all(request, &specs, error) &&
              probe_target(&request->target, planner.machine.sysfs, &planner.request.target,
                           &online, error) &&
              add_all(&planner, &specs, error);
    core_types_free(&planner.machine.cores);
    if (!ok)
        event_plan_free(plan);
    else if (!request->counting)
        note_multiplexing(&planner);
    return ok;
}

void event_plan_free(struct event_plan *plan)
{
    vec_each (event, &plan->events)
        event_free(event);
    vec_free(&plan->events);
    vec_each (fd, &plan->held)
        close(*fd);
    vec_free(&plan->held);
}

const struct event_variant *event_variant_on(const struct planned_event *event, struct cpu cpu)
{
    vec_each (variant, &event->variants)
        if (!variant->cpus.len || cpulist_has(&variant->cpus, cpu))
            return variant;
    return NULL;
}
