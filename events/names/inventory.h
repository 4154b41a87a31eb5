/* Every event name that this machine knows, and what to say of a name that it does not. */
#pragma once

#include "events/spec/spec.h"

struct known_mask {
    const char *name, *description;
    uint64_t code;
    bool is_default;
};

struct known_event {
    char *name;       /* as -e takes it */
    const char *kind; /* hardware, software, cache, libpfm4, sysfs or tracepoint */
    char *pmu;        /* or NULL */
    char *description;
    VEC(struct known_mask) masks;
};

struct inventory {
    struct known_event *at;
    size_t len, cap;
};

void inventory_read(struct inventory *inventory, const char *sysfs);
void inventory_free(struct inventory *inventory);

/* For a misspelt name: "did you mean A or B?", or where to look if no known name is near. */
char *nearest_advice(const char *name, const string_vec *known) NEVER_NULL;
/* Says what an unknown name may have been meant for, or which CPUs have it. Yields false. */
bool unknown_event(const char *sysfs, const struct event_spec *spec, struct error *error);
