/* Every event name that this machine knows. */
#pragma once

#include "libsample/base/vec.h"

#include <stdint.h>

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
