/* The CPU's own events, through libpfm4, which is started on first use. */
#pragma once

#include "events/names/inventory.h"
#include "events/names/pmu.h"
#include "events/spec/spec.h"

struct native_event {
    char *name;      /* with its masks: INST_RETIRED:ANY_P:c=1 */
    const char *pmu; /* libpfm4's name for it */
    uint32_t type;
    uint64_t config[CONFIG_WORDS];
};

/* Looks in the table `pmu`, or if that is NULL, in those of this CPU. Words that the event does not
 * claim go to `modifiers`. A name that is not there gives ENOENT. */
MUST_CHECK bool native_encode(const struct event_spec *spec, const char *pmu,
                              struct native_event *event, struct event_modifiers *modifiers,
                              struct error *error);
/* Appends the names of the tables for this machine's cores. */
void native_core_pmus(string_vec *names);
void native_list(struct inventory *inventory);
/* The table of some other CPU that has the name, or NULL. */
const char *native_elsewhere(const char *name);
