#include "events/names/inventory.h"

#include "events/names/generic.h"
#include "events/names/native.h"
#include "events/names/pmu.h"
#include "events/names/sysfs.h"
#include "events/names/tracepoint.h"
#include "libsample/base/file.h"

#include <linux/perf_event.h>

static void add_generic(struct inventory *inventory)
{
    struct generic_event event;
    for (size_t i = 0; generic_at(i, &event); i++) {
        const char *kind = event.type == PERF_TYPE_HARDWARE   ? "hardware"
                           : event.type == PERF_TYPE_SOFTWARE ? "software"
                                                              : "cache";
        vec_push(inventory, (struct known_event){must_strdup(event.name), kind, NULL,
                                                 must_strdup(event.description)});
    }
}

static void add_pmu(struct inventory *inventory, const char *sysfs, const char *name)
{
    AUTO(pmu_free) struct pmu pmu = {0};
    AUTO(string_vec_free) string_vec aliases = {0};
    if (pmu_read(&pmu, sysfs, name))
        pmu_aliases(&pmu, &aliases);
    vec_each (alias, &aliases) {
        char *terms = file_text("%s/events/%s", pmu.folder, *alias);
        vec_push(inventory,
                 (struct known_event){must_asprintf("%s/%s/", name, *alias), "sysfs",
                                      must_strdup(name), terms ? terms : must_strdup("")});
    }
}

static void add_tracepoints(struct inventory *inventory, const char *sysfs)
{
    struct error ignored;
    AUTO_FREE char *folder = tracepoint_folder(sysfs, &ignored);
    AUTO(string_vec_free) string_vec names = {0};
    if (folder)
        tracepoint_names(folder, &names);
    vec_each (name, &names)
        vec_push(inventory,
                 (struct known_event){must_strdup(*name), "tracepoint", NULL, must_strdup("")});
}

void inventory_read(struct inventory *inventory, const char *sysfs)
{
    add_generic(inventory);
    native_list(inventory);
    AUTO(string_vec_free) string_vec pmus = {0};
    sysfs_list(&pmus, SYSFS_PMUS, sysfs);
    vec_each (name, &pmus)
        add_pmu(inventory, sysfs, *name);
    add_tracepoints(inventory, sysfs);
}

void inventory_free(struct inventory *inventory)
{
    vec_each (event, inventory) {
        free(event->name);
        free(event->pmu);
        free(event->description);
        vec_free(&event->masks);
    }
    vec_free(inventory);
}
