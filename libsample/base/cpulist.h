/* Sets of CPUs, written as the kernel writes them: 0,2-3. */
#pragma once

#include "libsample/base/vec.h"

enum {
    CPU_NUMBER_MAX = 65535
};

/* The kernel's number for a CPU. A struct, so that it cannot pass for a position in an array. */
struct cpu {
    int number;
};

#define CPUS_ONLINE "/sys/devices/system/cpu/online"
#define CPUS_PRESENT "/sys/devices/system/cpu/present"

#define ANY_CPU ((struct cpu){-1})

/* Ascending, without repeats. All zeros is empty. */
struct cpulist {
    struct cpu *at;
    size_t len, cap;
};

/* Adds the CPUs that the text names. */
MUST_CHECK bool cpulist_parse(struct cpulist *list, const char *text, struct error *error);
/* Adds the CPUs that a file such as /sys/devices/system/cpu/online names. */
MUST_CHECK bool cpulist_read(struct cpulist *list, const char *path, struct error *error);
/* Adds the CPUs that are online. Where /sys is not mounted, as in a bare chroot, it adds those that
 * this process and its children could run on. */
MUST_CHECK bool cpulist_online(struct cpulist *list, struct error *error);
void cpulist_add(struct cpulist *list, struct cpu cpu);
bool cpulist_has(const struct cpulist *list, struct cpu cpu);
char *cpulist_format(const struct cpulist *list) NEVER_NULL;
void cpulist_free(struct cpulist *list);
