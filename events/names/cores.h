/* The types of core in a hybrid CPU: Intel's P and E cores, Arm's big and little ones. */
#pragma once

#include "libsample/base/cpulist.h"

#include <stdint.h>

struct core_type {
    char *name;    /* of its PMU: cpu_core, cpu_atom, armv8_cortex_a53 */
    uint32_t type; /* the PMU's number in this boot */
    struct cpulist cpus;
};

struct core_types {
    struct core_type *at;
    size_t len, cap;
};

/* In order of first CPU. Empty unless there are several. `sysfs` is as in struct event_request. */
void core_types_read(struct core_types *types, const char *sysfs);
void core_types_free(struct core_types *types);
