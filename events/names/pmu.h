/* A PMU as sysfs describes it: its number, its CPUs, the fields of its configs, its named events.
 */
#pragma once

#include "libsample/base/cpulist.h"

#include <stdint.h>

enum {
    CONFIG_WORDS = 3 /* config, config1, config2 */
};

struct pmu {
    char *name, *folder;
    uint32_t type;
    struct cpulist cpus; /* empty if it names none */
    bool is_package;     /* `cpus` has one CPU for each package or die */
};

/* The name must be spelt as in sysfs. False if there is no such PMU. */
MUST_CHECK bool pmu_read(struct pmu *pmu, const char *sysfs, const char *name);
void pmu_free(struct pmu *pmu);

/* Appends the names of its events. */
void pmu_aliases(const struct pmu *pmu, string_vec *names);
/* sysfs's spelling of one of its events, or NULL. */
char *pmu_find_alias(const struct pmu *pmu, const char *name);

/* Terms are a named event, a raw code, FIELD=VALUE, or a bare FIELD for 1. Fields override what
 * the named event sets. */
MUST_CHECK bool pmu_encode(const struct pmu *pmu, const string_vec *terms,
                           uint64_t config[CONFIG_WORDS], struct error *error);
/* Spreads a value, low bits first, over a field whose format is like config:0-7,32-35. */
MUST_CHECK bool pmu_format_apply(const char *format, uint64_t value, uint64_t config[CONFIG_WORDS],
                                 struct error *error);
/* Whether the word is a raw code: r01c2 or r0x01c2. */
bool pmu_raw_code(const char *word, uint64_t *code);
