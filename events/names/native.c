#include "events/names/native.h"

#include "libsample/base/buffer.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <strings.h>

/* After the kernel's header, whose definitions it would otherwise replace. */
#include <perfmon/pfmlib_perf_event.h>

/* The shared library may be newer than its header, and have more tables. */
enum {
    PMU_NUMBERS = 2 * PFM_PMU_MAX
};

/* Later calls only repeat the first one's answer. */
static bool start(void)
{
    return pfm_initialize() == PFM_SUCCESS;
}

static bool pmu_info(int pmu, pfm_pmu_info_t *info)
{
    *info = (pfm_pmu_info_t){.size = sizeof *info};
    return pfm_get_pmu_info((pfm_pmu_t)pmu, info) == PFM_SUCCESS;
}

static bool event_info(int index, pfm_event_info_t *info)
{
    *info = (pfm_event_info_t){.size = sizeof *info};
    return index >= 0 && pfm_get_event_info(index, PFM_OS_PERF_EVENT_EXT, info) == PFM_SUCCESS;
}

static bool attribute_info(const pfm_event_info_t *event, int index, pfm_event_attr_info_t *info)
{
    *info = (pfm_event_attr_info_t){.size = sizeof *info};
    return index < event->nattrs &&
           pfm_get_event_attr_info(event->idx, index, PFM_OS_PERF_EVENT_EXT, info) == PFM_SUCCESS;
}

static bool find_event(const char *pmu, const char *name, pfm_event_info_t *info)
{
    /* operf's names for Intel's architectural events. */
    static const char *const synonyms[][2] = {
        {"INST_RETIRED_ANY_P", "INSTRUCTION_RETIRED"},
        {"INST_RETIRED", "INSTRUCTION_RETIRED"},
        {"LLC_REFS", "LLC_REFERENCES"},
        {"BR_INST_RETIRED", "BRANCH_INSTRUCTIONS_RETIRED"},
        {"BR_MISS_PRED_RETIRED", "MISPREDICTED_BRANCH_RETIRED"},
    };
    for (size_t i = 0; i <= COUNT_OF(synonyms); i++) {
        if (i && strcasecmp(name, synonyms[i - 1][0]) != 0)
            continue;
        AUTO_FREE char *full =
            must_asprintf("%s%s%s", pmu ? pmu : "", pmu ? "::" : "", i ? synonyms[i - 1][1] : name);
        if (event_info(pfm_find_event(full), info))
            return true;
    }
    return false;
}

/* The mask or hardware modifier that the word names. Modes are ours, whoever lists them. */
static bool find_attribute(const pfm_event_info_t *event, const char *word,
                           pfm_event_attr_info_t *info)
{
    size_t length = strcspn(word, "=");
    for (int i = 0; attribute_info(event, i, info); i++)
        if (strlen(info->name) == length && strncasecmp(info->name, word, length) == 0)
            return info->type == PFM_ATTR_UMASK || !modifiers_know(word) ||
                   (info->ctrl == PFM_ATTR_CTRL_PMU && !strchr("ukh", *info->name));
    return false;
}

static void mask_names(const pfm_event_info_t *event, string_vec *names)
{
    pfm_event_attr_info_t info;
    for (int i = 0; attribute_info(event, i, &info); i++)
        if (info.type == PFM_ATTR_UMASK)
            vec_push(names, must_strdup(info.name));
}

static bool add_word(const pfm_event_info_t *event, const char *word, struct buffer *name,
                     struct event_modifiers *modifiers, struct error *error)
{
    pfm_event_attr_info_t info;
    if (find_attribute(event, word, &info)) {
        buffer_printf(name, ":%s%s", info.name, word + strcspn(word, "="));
        return true;
    }
    if (modifiers_know(word))
        return modifiers_apply(modifiers, word, error);
    AUTO(string_vec_free) string_vec masks = {0};
    mask_names(event, &masks);
    AUTO_FREE char *advice = nearest_advice(word, &masks);
    return error_set(error, EINVAL, "%s has no unit mask or modifier '%s'; %s", event->name, word,
                     advice);
}

static bool add_unit_mask(const pfm_event_info_t *event, uint64_t mask, struct buffer *name,
                          struct error *error)
{
    AUTO(string_vec_free) string_vec masks = {0};
    mask_names(event, &masks);
    if (masks.len)
        buffer_printf(name, ":0x%" PRIx64, mask);
    return masks.len || !mask ||
           error_set(error, EINVAL, "%s has no unit masks; write 0 or leave it out", event->name);
}

static bool encode(const pfm_event_info_t *info, const char *name, struct native_event *event,
                   struct error *error)
{
    pfm_pmu_info_t pmu;
    if (!pmu_info(info->pmu, &pmu))
        return error_set(error, EINVAL, "libpfm4 cannot describe its PMU");
    AUTO_FREE char *full = must_asprintf("%s::%s", pmu.name, name);
    /* libpfm4 may have been built with a longer attr than ours. */
    union {
        struct perf_event_attr attr;
        char room[256];
    } out = {.room = {0}};
    out.attr.size = sizeof out.attr;
    pfm_perf_encode_arg_t argument = {.attr = &out.attr, .size = sizeof argument};
    int status =
        pfm_get_os_event_encoding(full, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT_EXT, &argument);
    if (status != PFM_SUCCESS)
        return error_set(error, EINVAL, "libpfm4 says: %s; oprec --list-events %s shows its masks",
                         pfm_strerror(status), info->name);
    *event = (struct native_event){must_strdup(name),
                                   pmu.name,
                                   out.attr.type,
                                   {out.attr.config, out.attr.config1, out.attr.config2}};
    return true;
}

bool native_encode(const struct event_spec *spec, const char *pmu, struct native_event *event,
                   struct event_modifiers *modifiers, struct error *error)
{
    /* In the name, a dot is as good as a colon: inst_retired.any_p. */
    AUTO_FREE char *copy = must_strdup(spec->name);
    char *dotted = copy;
    const char *base = strsep(&dotted, ".");
    pfm_event_info_t info;
    if (!*base || !start() || !find_event(pmu, base, &info))
        return error_set(error, ENOENT, "libpfm4 has no such event");

    AUTO(buffer_free) struct buffer name = {0};
    buffer_printf(&name, "%s", info.name);
    while (dotted)
        if (!add_word(&info, strsep(&dotted, "."), &name, modifiers, error))
            return false;
    if (spec->has_unit_mask && !add_unit_mask(&info, spec->unit_mask, &name, error))
        return false;
    vec_each (word, &spec->words)
        if (!add_word(&info, *word, &name, modifiers, error))
            return false;
    return encode(&info, buffer_text(&name), event, error);
}

void native_core_pmus(string_vec *names)
{
    pfm_pmu_info_t pmu;
    for (int i = 0; i < PMU_NUMBERS && start(); i++)
        if (pmu_info(i, &pmu) && pmu.is_present && pmu.type == PFM_PMU_TYPE_CORE)
            vec_push(names, must_strdup(pmu.name));
}

static void list_event(struct inventory *inventory, const pfm_pmu_info_t *pmu,
                       const pfm_event_info_t *info)
{
    /* Without its prefix, the name would find the first table that has it. */
    bool first = pmu->type == PFM_PMU_TYPE_CORE && pfm_find_event(info->name) == info->idx;
    struct known_event event = {
        .name = first ? must_strdup(info->name) : must_asprintf("%s::%s", pmu->name, info->name),
        .kind = "libpfm4",
        .pmu = must_strdup(pmu->name),
        .description = must_strdup(info->desc ? info->desc : ""),
    };
    pfm_event_attr_info_t mask;
    for (int i = 0; attribute_info(info, i, &mask); i++)
        if (mask.type == PFM_ATTR_UMASK)
            vec_push(&event.masks, (struct known_mask){mask.name, mask.desc ? mask.desc : "",
                                                       mask.code, mask.is_dfl});
    vec_push(inventory, event);
}

void native_list(struct inventory *inventory)
{
    pfm_pmu_info_t pmu;
    pfm_event_info_t info;
    for (int i = 0; i < PMU_NUMBERS && start(); i++)
        if (pmu_info(i, &pmu) && pmu.is_present && pmu.type != PFM_PMU_TYPE_OS_GENERIC)
            for (int index = pmu.first_event; event_info(index, &info);
                 index = pfm_get_event_next(index))
                list_event(inventory, &pmu, &info);
}

const char *native_elsewhere(const char *name)
{
    size_t length = strcspn(name, ".");
    pfm_pmu_info_t pmu;
    pfm_event_info_t info;
    for (int i = PMU_NUMBERS - 1; i > 0 && start(); i--)
        if (pmu_info(i, &pmu) && !pmu.is_present && pmu.type == PFM_PMU_TYPE_CORE)
            for (int index = pmu.first_event; event_info(index, &info);
                 index = pfm_get_event_next(index))
                if (strlen(info.name) == length && strncasecmp(info.name, name, length) == 0)
                    return pmu.desc;
    return NULL;
}
