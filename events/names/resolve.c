#include "events/names/resolve.h"

#include "events/names/generic.h"
#include "events/names/native.h"
#include "events/names/sysfs.h"
#include "events/names/tracepoint.h"
#include "libsample/base/file.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <strings.h>

/* The lookup of one spec. Each by_*() tries one source of names, and leaves `event` without codes
 * if the name is not one of its own. */
struct lookup {
    struct machine *machine;
    const struct event_spec *spec;
    struct resolved_event *event;
    struct error *error;
    size_t words_used;
    bool terms_used, mask_used;
};

static const struct core_types *cores(struct lookup *lookup)
{
    if (!lookup->machine->cores_read)
        core_types_read(&lookup->machine->cores, lookup->machine->sysfs);
    lookup->machine->cores_read = true;
    return &lookup->machine->cores;
}

static void add_code(struct lookup *lookup, uint32_t type, const uint64_t config[CONFIG_WORDS],
                     const char *pmu, const struct cpulist *cpus)
{
    struct event_code code = {
        type, {config[0], config[1], config[2]}, pmu ? must_strdup(pmu) : NULL};
    for (size_t i = 0; cpus && i < cpus->len; i++)
        cpulist_add(&code.cpus, cpus->at[i]);
    vec_push(&lookup->event->codes, code);
}

/* A generic event names its core type in the upper half of its config, a raw one in its type. */
static void add_on_core(struct lookup *lookup, uint32_t type, const uint64_t config[CONFIG_WORDS],
                        const struct core_type *core)
{
    bool generic = type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;
    add_code(lookup, generic ? type : core->type, config, core->name, &core->cpus);
    if (generic)
        vec_last(&lookup->event->codes)->config[0] |= (uint64_t)core->type << 32;
}

static void add_everywhere(struct lookup *lookup, uint32_t type,
                           const uint64_t config[CONFIG_WORDS])
{
    if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT || !cores(lookup)->len)
        add_code(lookup, type, config, NULL, NULL);
    else
        vec_each (core, cores(lookup))
            add_on_core(lookup, type, config, core);
}

static const struct core_type *core_named(struct lookup *lookup, const char *name)
{
    vec_each (core, cores(lookup))
        if (strcmp(core->name, name) == 0)
            return core;
    return NULL;
}

static void set_name(struct lookup *lookup, char *name)
{
    free(lookup->event->name);
    lookup->event->name = name;
}

static void read_scale(struct lookup *lookup, const struct pmu *pmu, const string_vec *terms)
{
    vec_each (term, terms) {
        AUTO_FREE char *alias = pmu_find_alias(pmu, *term);
        if (!alias || lookup->event->scale_unit)
            continue;
        AUTO_FREE char *scale = file_text("%s/events/%s.scale", pmu->folder, alias);
        lookup->event->scale_unit = file_text("%s/events/%s.unit", pmu->folder, alias);
        lookup->event->scale = scale ? strtod(scale, NULL) : 1;
    }
}

static bool add_from_pmu(struct lookup *lookup, const struct pmu *pmu, const string_vec *terms)
{
    const struct core_type *core = core_named(lookup, pmu->name);
    struct generic_event generic;
    bool is_generic = terms->len == 1 && generic_find(terms->at[0], &generic) &&
                      generic.type != PERF_TYPE_SOFTWARE;
    uint64_t config[CONFIG_WORDS] = {0};
    if (is_generic && core) {
        add_on_core(lookup, generic.type, (uint64_t[CONFIG_WORDS]){generic.config}, core);
    } else if (pmu_encode(pmu, terms, config, lookup->error)) {
        add_code(lookup, pmu->type, config, pmu->name, core || pmu->is_package ? &pmu->cpus : NULL);
        read_scale(lookup, pmu, terms);
    } else if (is_generic && (pmu->type == PERF_TYPE_RAW || (pmu->cpus.len && !pmu->is_package))) {
        add_code(lookup, generic.type, (uint64_t[CONFIG_WORDS]){generic.config}, NULL, NULL);
    } else {
        return false;
    }
    lookup->event->is_package = pmu->is_package;
    lookup->terms_used = true;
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
static bool by_pmu(struct lookup *lookup)
{
    const struct event_spec *spec = lookup->spec;
    if (!spec->has_slashes)
        return true;
    AUTO(string_vec_free) string_vec names = {0};
    char *exact = sysfs_find(spec->name, SYSFS_PMUS, lookup->machine->sysfs);
    if (exact)
        vec_push(&names, exact);
    else if (strcasecmp(spec->name, "cpu") == 0)
        vec_each (core, cores(lookup))
            vec_push(&names, must_strdup(core->name));
    vec_each (name, &names) {
        AUTO(pmu_free) struct pmu pmu = {0};
        if (!pmu_read(&pmu, lookup->machine->sysfs, *name))
            continue;
        /* A PMU that names no events, such as ibs_op, is itself the event. */
        AUTO(string_vec_free) string_vec aliases = {0};
        pmu_aliases(&pmu, &aliases);
        if (!spec->terms.len &&
            (aliases.len || pmu.type == PERF_TYPE_RAW || core_named(lookup, *name)))
            return error_set(lookup->error, EINVAL, "name an event between the slashes");
        if (!add_from_pmu(lookup, &pmu, &spec->terms))
            return false;
    }
    set_name(lookup, slashed_name(spec->name, &spec->terms));
    return true;
}

/* A bare name from the events folder of the cores' PMUs, or with `any`, of the first PMU that has
 * it. */
static bool by_alias_of(struct lookup *lookup, bool any)
{
    AUTO(string_vec_free) string_vec names = {0};
    if (any)
        sysfs_list(&names, SYSFS_PMUS, lookup->machine->sysfs);
    else
        vec_each (core, cores(lookup))
            vec_push(&names, must_strdup(core->name));
    AUTO(string_vec_free) string_vec terms = {0};
    vec_push(&terms, must_strdup(lookup->spec->name));
    vec_each (term, &lookup->spec->terms)
        vec_push(&terms, must_strdup(*term));

    vec_each (name, &names) {
        AUTO(pmu_free) struct pmu pmu = {0};
        char *alias = pmu_read(&pmu, lookup->machine->sysfs, *name)
                          ? pmu_find_alias(&pmu, terms.at[0])
                          : NULL;
        if (!alias)
            continue;
        set_name(lookup, alias);
        if (!add_from_pmu(lookup, &pmu, &terms))
            return false;
        if (any || terms.len > 1)
            set_name(lookup, slashed_name(any ? pmu.name : "cpu", &terms));
        if (any)
            return true;
    }
    lookup->event->misses_cores = lookup->event->codes.len && lookup->event->codes.len < names.len;
    return true;
}

static bool has_masks(const struct event_spec *spec)
{
    vec_each (word, &spec->words)
        if (!modifiers_know(*word))
            return true;
    return spec->unit_mask != 0;
}

static bool by_core_alias(struct lookup *lookup)
{
    return has_masks(lookup->spec) || by_alias_of(lookup, false);
}

static bool by_any_alias(struct lookup *lookup)
{
    return by_alias_of(lookup, true);
}

static void add_generic(struct lookup *lookup, const char *name)
{
    struct generic_event generic;
    if (generic_find(name, &generic)) {
        add_everywhere(lookup, generic.type, (uint64_t[CONFIG_WORDS]){generic.config});
        set_name(lookup, must_strdup(generic.name));
    }
}

static bool by_generic(struct lookup *lookup)
{
    add_generic(lookup, lookup->spec->name);
    return true;
}

static bool by_raw_code(struct lookup *lookup)
{
    uint64_t config[CONFIG_WORDS] = {0};
    if (pmu_raw_code(lookup->spec->name, &config[0])) {
        add_everywhere(lookup, PERF_TYPE_RAW, config);
        set_name(lookup, must_asprintf("r%04" PRIx64, config[0]));
    }
    return true;
}

static bool by_tracepoint(struct lookup *lookup)
{
    const struct event_spec *spec = lookup->spec;
    AUTO_FREE char *folder =
        spec->words.len ? tracepoint_folder(lookup->machine->sysfs, lookup->error) : NULL;
    uint64_t config[CONFIG_WORDS] = {0};
    char *name = folder ? tracepoint_find(folder, spec->name, spec->words.at[0], config) : NULL;
    if (name) {
        add_everywhere(lookup, PERF_TYPE_TRACEPOINT, config);
        set_name(lookup, name);
        lookup->words_used = 1;
    }
    return true;
}

/* libpfm4 gives the raw type when it misses a PMU in sysfs, and Intel's big cores have that type,
 * so the table for the small ones is told by its name. */
static void add_native(struct lookup *lookup, const struct native_event *native)
{
    if (native->type < PERF_TYPE_RAW || strcmp(native->pmu, "ix86arch") == 0 ||
        (!cores(lookup)->len && native->type == PERF_TYPE_RAW)) {
        if (!lookup->event->codes.len)
            add_everywhere(lookup, native->type, native->config);
        return;
    }
    const struct core_type *core =
        strstr(native->pmu, "_grt") ? core_named(lookup, "cpu_atom") : NULL;
    vec_each (each, cores(lookup))
        if (!core && each->type == native->type)
            core = each;
    if (core) {
        vec_each (code, &lookup->event->codes)
            if (code->type == core->type)
                return;
        add_on_core(lookup, native->type, native->config, core);
        return;
    }
    AUTO(string_vec_free) string_vec names = {0};
    sysfs_list(&names, SYSFS_PMUS, lookup->machine->sysfs);
    vec_each (name, &names) {
        AUTO(pmu_free) struct pmu pmu = {0};
        if (pmu_read(&pmu, lookup->machine->sysfs, *name) && pmu.type == native->type) {
            add_code(lookup, pmu.type, native->config, pmu.name, pmu.is_package ? &pmu.cpus : NULL);
            lookup->event->is_package = pmu.is_package;
        }
    }
}

/* Fails with ENOENT if the table lacks the name. */
static bool from_table(struct lookup *lookup, const char *table)
{
    struct native_event native;
    struct event_modifiers modifiers = lookup->spec->modifiers;
    if (!native_encode(lookup->spec, table, &native, &modifiers, lookup->error))
        return false;
    set_name(lookup, native.name);
    lookup->event->modifiers = modifiers;
    lookup->words_used = lookup->spec->words.len;
    lookup->mask_used = true;
    add_native(lookup, &native);
    return lookup->event->codes.len || error_set(lookup->error, EINVAL,
                                                 "libpfm4 does not tell which PMU of this machine "
                                                 "has it; name one, as in PMU/config=%#" PRIx64 "/",
                                                 native.config[0]);
}

static bool by_libpfm(struct lookup *lookup)
{
    AUTO(string_vec_free) string_vec tables = {0};
    if (!lookup->spec->prefix && cores(lookup)->len)
        native_core_pmus(&tables);
    vec_each (table, &tables)
        if (!from_table(lookup, *table) && lookup->error->code != ENOENT &&
            !lookup->event->codes.len && table == vec_last(&tables))
            return false;
    if (lookup->event->codes.len) {
        lookup->event->misses_cores = lookup->event->codes.len < cores(lookup)->len;
        return true;
    }
    return from_table(lookup, lookup->spec->prefix) || lookup->error->code == ENOENT;
}

static bool by_cycle_name(struct lookup *lookup)
{
    static const char *const names[] = {"cycles", "PM_CYC", "CPU_CLK_UNHALTED", "CPU_CYCLES"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcasecmp(lookup->spec->name, names[i]) != 0 || has_masks(lookup->spec))
            continue;
        lookup->event->is_cycle_name = true;
        if (i > 0 && !cores(lookup)->len && !by_libpfm(lookup))
            return false;
        if (!lookup->event->codes.len)
            add_generic(lookup, "cycles");
    }
    return true;
}

/* Whatever the event itself did not claim must be a modifier. */
static bool finish(struct lookup *lookup)
{
    const struct event_spec *spec = lookup->spec;
    struct resolved_event *event = lookup->event;
    if (spec->terms.len && !lookup->terms_used)
        return error_set(lookup->error, EINVAL,
                         "%s takes no '%s'; between its slashes go period=, freq= and name=",
                         event->name, spec->terms.at[0]);
    if (spec->unit_mask && !lookup->mask_used)
        return error_set(lookup->error, EINVAL,
                         "%s has no unit masks; write 0 or leave it out (counts are decimal)",
                         event->name);
    for (size_t i = lookup->words_used; i < spec->words.len; i++)
        if (!modifiers_apply(&event->modifiers, spec->words.at[i], lookup->error))
            return false;
    if (!modifiers_modes(&event->modifiers))
        return error_set(lookup->error, EINVAL,
                         "it excludes both kernel and user mode, which leaves nothing to measure");
    return true;
}

bool event_resolve(struct machine *machine, const struct event_spec *spec,
                   struct resolved_event *event, struct error *error)
{
    static bool (*const sources[])(struct lookup *) = {
        by_cycle_name, by_generic,    by_pmu,    by_raw_code,
        by_tracepoint, by_core_alias, by_libpfm, by_any_alias,
    };
    *event = (struct resolved_event){.modifiers = spec->modifiers, .scale = 1};
    struct lookup lookup = {machine, spec, event, error};
    for (size_t i = 0; i < COUNT_OF(sources) && !event->codes.len; i++)
        if ((!spec->prefix || sources[i] == by_libpfm) && !sources[i](&lookup))
            return false;
    return event->codes.len ? finish(&lookup) : unknown_event(machine->sysfs, spec, error);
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
