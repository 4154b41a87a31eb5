/* What a spec means on this machine: which PMUs, and which codes on each. Opens nothing. */
#pragma once

#include "events/names/cores.h"
#include "events/names/pmu.h"
#include "events/spec/spec.h"

/* All zeros but for `sysfs` to begin with; core_types_free(&machine.cores) at the end. */
struct machine {
    const char *sysfs;
    bool cores_read;
    struct core_types cores;
};

struct event_code {
    uint32_t type;
    uint64_t config[CONFIG_WORDS];
    char *pmu;           /* or NULL */
    struct cpulist cpus; /* empty: any */
};

struct resolved_event {
    char *name; /* without modifiers */
    VEC(struct event_code) codes;
    struct event_modifiers modifiers;
    bool is_cycle_name; /* it means "this machine's cycle counter", and a clock may stand in */
    bool is_package;
    bool misses_cores; /* the user named no type of core, yet some types lack the event */
    double scale;
    char *scale_unit;
};

MUST_CHECK bool event_resolve(struct machine *machine, const struct event_spec *spec,
                              struct resolved_event *event, struct error *error);
void resolved_event_free(struct resolved_event *event);
