#include "events/names/cores.h"

#include "events/names/pmu.h"
#include "events/names/sysfs.h"
#include "libsample/base/file.h"

static int by_first_cpu(const void *a, const void *b)
{
    const struct core_type *left = a, *right = b;
    return COMPARE(left->cpus.at[0].number, right->cpus.at[0].number);
}

void core_types_read(struct core_types *types, const char *sysfs)
{
    *types = (struct core_types){0};
    sysfs = sysfs_root(sysfs);
    AUTO(string_vec_free) string_vec names = {0};
    sysfs_list(&names, SYSFS_PMUS, sysfs);
    vec_each (name, &names) {
        /* Only the PMUs of cores have this file. */
        AUTO_FREE char *cpus = file_text(SYSFS_PMUS "/%s/cpus", sysfs, *name);
        AUTO(pmu_free) struct pmu pmu = {0};
        if (cpus && pmu_read(&pmu, sysfs, *name) && pmu.cpus.len) {
            vec_push(types, (struct core_type){must_strdup(*name), pmu.type, pmu.cpus});
            pmu.cpus = (struct cpulist){0};
        }
    }
    if (types->len < 2)
        core_types_free(types);
    vec_sort(types, by_first_cpu);
}

void core_types_free(struct core_types *types)
{
    vec_each (type, types) {
        free(type->name);
        cpulist_free(&type->cpus);
    }
    vec_free(types);
}
