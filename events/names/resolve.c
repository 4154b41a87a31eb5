#include "events/resolve.h"

#include "events/generic.h"
#include "events/native.h"
#include "events/sysfs.h"
#include "events/tracepoint.h"
#include "events/unknown.h"
#include "libsample/base/file.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <strings.h>

/* One spec on its way. Each by_*() tries one source of names, and leaves `event` without codes if
 * the name is not one of its own. */
struct job {
    struct machine *machine;
    const struct event_spec *spec;
    struct resolved_event *event;
    struct error *error;
    size_t words_used;
    bool terms_used, mask_used;
};

static const struct core_types *cores(struct job *job)
{
    if (!job->machine->cores_read)
        core_types_read(&job->machine->cores, job->machine->sysfs);
    job->machine->cores_read = true;
    return &job->machine->cores;
}

static void add_code(struct job *job, uint32_t type, const uint64_t config[CONFIG_WORDS],
                     const char *pmu, const struct cpulist *cpus)
{
    struct event_code code = {type, {config[0], config[1], config[2]}, pmu ? xstrdup(pmu) : NULL};
    for (size_t i = 0; cpus && i < cpus->len; i++)
        cpulist_add(&code.cpus, cpus->at[i]);
    vec_push(&job->event->codes, code);
}

/* A generic event names its core type in the upper half of its config, a raw one in its type. */
static void add_on_core(struct job *job, uint32_t type, const uint64_t config[CONFIG_WORDS],
                        const struct core_type *core)
{
    bool generic = type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;
    add_code(job, generic ? type : core->type, config, core->name, &core->cpus);
    if (generic)
        vec_last(&job->event->codes)->config[0] |= (uint64_t)core->type << 32;
}

static void add_everywhere(struct job *job, uint32_t type, const uint64_t config[CONFIG_WORDS])
{
    if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT || !cores(job)->len)
        add_code(job, type, config, NULL, NULL);
    else
        vec_each (core, cores(job))
            add_on_core(job, type, config, core);
}

static const struct core_type *core_named(struct job *job, const char *name)
{
    vec_each (core, cores(job))
        if (strcmp(core->name, name) == 0)
            return core;
    return NULL;
}

static void set_name(struct job *job, char *name)
{
    free(job->event->name);
    job->event->name = name;
}

static void read_scale(struct job *job, const struct pmu *pmu, const string_vec *terms)
{
    vec_each (term, terms) {
        AUTO_FREE char *alias = pmu_find_alias(pmu, *term);
        if (!alias || job->event->scale_unit)
            continue;
        AUTO_FREE char *scale = file_text("%s/events/%s.scale", pmu->folder, alias);
        job->event->scale_unit = file_text("%s/events/%s.unit", pmu->folder, alias);
        job->event->scale = scale ? strtod(scale, NULL) : 1;
    }
}

static bool add_from_pmu(struct job *job, const struct pmu *pmu, const string_vec *terms)
{
    const struct core_type *core = core_named(job, pmu->name);
    struct generic_event generic;
    bool is_generic = terms->len == 1 && generic_find(terms->at[0], &generic) &&
                      generic.type != PERF_TYPE_SOFTWARE;
    uint64_t config[CONFIG_WORDS] = {0};
    if (is_generic && core) {
        add_on_core(job, generic.type, (uint64_t[CONFIG_WORDS]){generic.config}, core);
    } else if (pmu_encode(pmu, terms, config, job->error)) {
        add_code(job, pmu->type, config, pmu->name, core || pmu->is_package ? &pmu->cpus : NULL);
        read_scale(job, pmu, terms);
    } else if (is_generic && (pmu->type == PERF_TYPE_RAW || (pmu->cpus.len && !pmu->is_package))) {
        add_code(job, generic.type, (uint64_t[CONFIG_WORDS]){generic.config}, NULL, NULL);
    } else {
        return false;
    }
    job->event->is_package = pmu->is_package;
    job->terms_used = true;
    return true;
}

static char *slashed_name(const char *head, const string_vec *terms)
{
    struct buffer name = {0};
    buffer_printf(&name, "%s/", head);
    vec_each (term, terms)
        buffer_printf(&name, "%s%s", term == terms->at ? "" : ",", *term);
    buffer_printf(&name, "/");
    for (size_t i = 0; i < name.len; i++)
        name.at[i] = (uint8_t)tolower(name.at[i]);
    return buffer_text(&name);
}

/* pmu/terms/. A hybrid CPU has no PMU called cpu, so there the name stands for all its cores. */
static bool by_pmu(struct job *job)
{
    const struct event_spec *spec = job->spec;
    if (!spec->has_slashes)
        return true;
    AUTO(string_vec_free) string_vec names = {0};
    char *exact = sysfs_find(spec->name, SYSFS_PMUS, job->machine->sysfs);
    if (exact)
        vec_push(&names, exact);
    else if (strcasecmp(spec->name, "cpu") == 0)
        vec_each (core, cores(job))
            vec_push(&names, xstrdup(core->name));
    if (names.len && !spec->terms.len)
        return error_set(job->error, EINVAL, "name an event between the slashes");
    vec_each (name, &names) {
        AUTO(pmu_free) struct pmu pmu = {0};
        if (pmu_read(&pmu, job->machine->sysfs, *name) && !add_from_pmu(job, &pmu, &spec->terms))
            return false;
    }
    set_name(job, slashed_name(spec->name, &spec->terms));
    return true;
}

/* A bare name from the events folder of the cores' PMUs, or with `any`, of the first PMU that has
 * it. */
static bool by_alias_of(struct job *job, bool any)
{
    AUTO(string_vec_free) string_vec names = {0};
    if (any)
        sysfs_list(&names, SYSFS_PMUS, job->machine->sysfs);
    else
        vec_each (core, cores(job))
            vec_push(&names, xstrdup(core->name));
    AUTO(string_vec_free) string_vec terms = {0};
    vec_push(&terms, xstrdup(job->spec->name));
    vec_each (term, &job->spec->terms)
        vec_push(&terms, xstrdup(*term));

    vec_each (name, &names) {
        AUTO(pmu_free) struct pmu pmu = {0};
        char *alias =
            pmu_read(&pmu, job->machine->sysfs, *name) ? pmu_find_alias(&pmu, terms.at[0]) : NULL;
        if (!alias)
            continue;
        set_name(job, alias);
        if (!add_from_pmu(job, &pmu, &terms))
            return false;
        if (any || terms.len > 1)
            set_name(job, slashed_name(any ? pmu.name : "cpu", &terms));
        if (any)
            return true;
    }
    job->event->misses_cores = job->event->codes.len && job->event->codes.len < names.len;
    return true;
}

static bool has_masks(const struct event_spec *spec)
{
    vec_each (word, &spec->words)
        if (!modifiers_know(*word))
            return true;
    return spec->unit_mask != 0;
}

static bool by_core_alias(struct job *job)
{
    return has_masks(job->spec) || by_alias_of(job, false);
}

static bool by_any_alias(struct job *job)
{
    return by_alias_of(job, true);
}

static void add_generic(struct job *job, const char *name)
{
    struct generic_event generic;
    if (generic_find(name, &generic)) {
        add_everywhere(job, generic.type, (uint64_t[CONFIG_WORDS]){generic.config});
        set_name(job, xstrdup(generic.name));
    }
}

static bool by_generic(struct job *job)
{
    add_generic(job, job->spec->name);
    return true;
}

static bool by_raw_code(struct job *job)
{
    uint64_t config[CONFIG_WORDS] = {0};
    if (pmu_raw_code(job->spec->name, &config[0])) {
        add_everywhere(job, PERF_TYPE_RAW, config);
        set_name(job, xasprintf("r%04" PRIx64, config[0]));
    }
    return true;
}

static bool by_tracepoint(struct job *job)
{
    const struct event_spec *spec = job->spec;
    AUTO_FREE char *folder =
        spec->words.len ? tracepoint_folder(job->machine->sysfs, job->error) : NULL;
    uint64_t config[CONFIG_WORDS] = {0};
    char *name = folder ? tracepoint_find(folder, spec->name, spec->words.at[0], config) : NULL;
    if (name) {
        add_everywhere(job, PERF_TYPE_TRACEPOINT, config);
        set_name(job, name);
        job->words_used = 1;
    }
    return true;
}

/* libpfm4 gives the raw type when it misses a PMU in sysfs, and Intel's big cores have that type,
 * so the table for the small ones is told by its name. */
static void add_native(struct job *job, const struct native_event *native)
{
    if (native->type < PERF_TYPE_RAW || strcmp(native->pmu, "ix86arch") == 0 ||
        (!cores(job)->len && native->type == PERF_TYPE_RAW)) {
        if (!job->event->codes.len)
            add_everywhere(job, native->type, native->config);
        return;
    }
    const struct core_type *core = strstr(native->pmu, "_grt") ? core_named(job, "cpu_atom") : NULL;
    vec_each (each, cores(job))
        if (!core && each->type == native->type)
            core = each;
    if (core) {
        vec_each (code, &job->event->codes)
            if (code->type == core->type)
                return;
        add_on_core(job, native->type, native->config, core);
        return;
    }
    AUTO(string_vec_free) string_vec names = {0};
    sysfs_list(&names, SYSFS_PMUS, job->machine->sysfs);
    vec_each (name, &names) {
        AUTO(pmu_free) struct pmu pmu = {0};
        if (pmu_read(&pmu, job->machine->sysfs, *name) && pmu.type == native->type) {
            add_code(job, pmu.type, native->config, pmu.name, pmu.is_package ? &pmu.cpus : NULL);
            job->event->is_package = pmu.is_package;
        }
    }
}

/* Fails with ENOENT if the table lacks the name. */
static bool from_table(struct job *job, const char *table)
{
    struct native_event native;
    struct event_modifiers modifiers = job->spec->modifiers;
    if (!native_encode(job->spec, table, &native, &modifiers, job->error))
        return false;
    set_name(job, native.name);
    job->event->modifiers = modifiers;
    job->words_used = job->spec->words.len;
    job->mask_used = true;
    add_native(job, &native);
    return job->event->codes.len ||
           error_set(job->error, EINVAL,
                     "libpfm4 does not tell which PMU of this machine has it; name one, as in "
                     "PMU/config=%#" PRIx64 "/",
                     native.config[0]);
}

static bool by_libpfm(struct job *job)
{
    AUTO(string_vec_free) string_vec tables = {0};
    if (!job->spec->prefix && cores(job)->len)
        native_core_pmus(&tables);
    vec_each (table, &tables)
        if (!from_table(job, *table) && job->error->code != ENOENT && !job->event->codes.len &&
            table == vec_last(&tables))
            return false;
    if (job->event->codes.len) {
        job->event->misses_cores = job->event->codes.len < cores(job)->len;
        return true;
    }
    return from_table(job, job->spec->prefix) || job->error->code == ENOENT;
}

static bool by_cycle_name(struct job *job)
{
    static const char *const names[] = {"cycles", "PM_CYC", "CPU_CLK_UNHALTED", "CPU_CYCLES"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcasecmp(job->spec->name, names[i]) != 0 || has_masks(job->spec))
            continue;
        job->event->is_cycle_name = true;
        if (i > 0 && !cores(job)->len && !by_libpfm(job))
            return false;
        if (!job->event->codes.len)
            add_generic(job, "cycles");
    }
    return true;
}

/* Whatever the event itself did not claim must be a modifier. */
static bool finish(struct job *job)
{
    const struct event_spec *spec = job->spec;
    struct resolved_event *event = job->event;
    if (spec->terms.len && !job->terms_used)
        return error_set(job->error, EINVAL,
                         "%s takes no '%s'; between its slashes go period=, freq= and name=",
                         event->name, spec->terms.at[0]);
    if (spec->unit_mask && !job->mask_used)
        return error_set(job->error, EINVAL,
                         "%s has no unit masks; write 0 or leave it out (counts are decimal)",
                         event->name);
    for (size_t i = job->words_used; i < spec->words.len; i++)
        if (!modifiers_apply(&event->modifiers, spec->words.at[i], job->error))
            return false;
    if (!modifiers_modes(&event->modifiers))
        return error_set(job->error, EINVAL,
                         "it excludes both kernel and user mode, which leaves nothing to measure");
    return true;
}

bool event_resolve(struct machine *machine, const struct event_spec *spec,
                   struct resolved_event *event, struct error *error)
{
    static bool (*const sources[])(struct job *) = {
        by_cycle_name, by_generic,    by_pmu,    by_raw_code,
        by_tracepoint, by_core_alias, by_libpfm, by_any_alias,
    };
    *event = (struct resolved_event){.modifiers = spec->modifiers, .scale = 1};
    struct job job = {machine, spec, event, error};
    for (size_t i = 0; i < COUNT_OF(sources) && !event->codes.len; i++)
        if ((!spec->prefix || sources[i] == by_libpfm) && !sources[i](&job))
            return false;
    return event->codes.len ? finish(&job) : unknown_event(machine->sysfs, spec, error);
}

void resolved_event_free(struct resolved_event *event)
{
    vec_each (code, &event->codes) {
        free(code->pmu);
        cpulist_free(&code->cpus);
    }
    vec_free(&event->codes);
    free(event->name);
    free(event->scale_unit);
}
