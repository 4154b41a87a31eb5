/* The message for a name that is no event here. */
#include "events/names/native.h"
#include "events/names/sysfs.h"
#include "events/names/tracepoint.h"

#include <errno.h>
#include <strings.h>

/* The generic event that does the job of a well-known name from some CPU's own table. */
static const char *portable_name(const char *name)
{
    static const char *const names[][7] = {
        {"cycles", "PM_RUN_CYC", "UNHALTED_CORE_CYCLES", "CYCLES_NOT_IN_HALT"},
        {"instructions", "INST_RETIRED", "INST_RETIRED_ANY_P", "RETIRED_INSTRUCTIONS",
         "PM_INST_CMPL", "PM_RUN_INST_CMPL"},
        {"cache-references", "LLC_REFS"},
        {"cache-misses", "LLC_MISSES", "L2_CACHE_MISS", "PM_DATA_FROM_L3MISS"},
        {"branches", "BR_INST_RETIRED"},
        {"branch-misses", "BR_MISS_PRED_RETIRED", "BR_MISP_RETIRED", "BR_MIS_PRED",
         "PM_BR_MPRED_CMPL", "RETIRED_MISPREDICTED_BRANCH_INSTRUCTIONS"},
        {"L1-dcache-load-misses", "DATA_CACHE_MISSES", "L1D_CACHE_REFILL", "PM_LD_MISS_L1"},
    };
    for (size_t row = 0; row < COUNT_OF(names); row++)
        for (const char *const *native = names[row] + 1; *native; native++)
            if (strcasecmp(name, *native) == 0)
                return names[row][0];
    return NULL;
}

static char *advice_for(const char *sysfs, const char *name, bool or_pmu)
{
    AUTO(inventory_free) struct inventory inventory = {0};
    inventory_read(&inventory, sysfs);
    AUTO(string_vec_free) string_vec known = {0};
    if (or_pmu)
        sysfs_list(&known, SYSFS_PMUS, sysfs);
    vec_each (event, &inventory)
        vec_push(&known, must_strdup(event->name));
    return nearest_advice(name, &known);
}

/* What is not a misspelling, and has a better answer than the nearest name. */
static const char *known_mistake(const struct event_spec *spec)
{
    const char *name = spec->name;
    if (!name[strspn(name, "0123456789")])
        return "a number is no event; write a count without commas, and a raw code as rHEX";
    if (strcasecmp(name, "duration_time") == 0)
        return "that is no event here; --count always shows the elapsed time";
    if (strcasecmp(name, "mem") == 0 && (spec->has_unit_mask || spec->modifiers.period))
        return "oprec does not set hardware breakpoints";
    if (strcasecmp(name, "cpu") == 0 && spec->has_slashes)
        return "this machine has no PMU called cpu (a virtual machine may have none, and Arm's are "
               "called armv8_*); oprec --list-events shows what there is";
    return NULL;
}

bool unknown_event(const char *sysfs, const struct event_spec *spec, struct error *error)
{
    const char *mistake = known_mistake(spec);
    if (mistake)
        return error_set(error, ENOENT, "%s", mistake);
    const char *portable = portable_name(spec->name);
    if (portable)
        return error_set(error, ENOENT,
                         "this CPU has no event of that name; the nearest generic event is %s",
                         portable);
    if (spec->prefix)
        return error_set(error, ENOENT,
                         "libpfm4 has no PMU %s with such an event on this CPU; oprec "
                         "--list-events shows what there is",
                         spec->prefix);
    const char *other = native_elsewhere(spec->name);
    if (other)
        return error_set(
            error, ENOENT,
            "this CPU has no event of that name (%s has); oprec --list-events shows what there is",
            other);

    bool two_parts = spec->words.len && !modifiers_know(spec->words.at[0]);
    struct error why;
    AUTO_FREE char *tracefs = two_parts ? tracepoint_folder(sysfs, &why) : NULL;
    AUTO_FREE char *subsystem = tracefs ? sysfs_find(spec->name, "%s", tracefs) : NULL;
    AUTO_FREE char *advice = advice_for(sysfs, spec->name, spec->has_slashes);
    if (two_parts && !tracefs)
        return error_set(error, ENOENT, "if it is a tracepoint, %s; if not, %s", why.text, advice);
    if (two_parts && (subsystem || !strchr(advice, '?'))) {
        AUTO_FREE char *whole = must_asprintf("%s:%s", spec->name, spec->words.at[0]);
        AUTO_FREE char *nearest = advice_for(sysfs, whole, false);
        return error_set(error, ENOENT, "no such event or tracepoint; %s", nearest);
    }
    return error_set(error, ENOENT, "no such %s here; %s",
                     spec->has_slashes ? "PMU or event" : "event", advice);
}
