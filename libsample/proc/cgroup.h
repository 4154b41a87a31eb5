/* The CPU quotas of cgroups, in version 1 and 2. A cgroup is named by its folder. */
#pragma once

#include "libsample/base/vec.h"

#include <sys/types.h>

struct cgroup_quota {
    uint64_t runtime, period; /* ns of CPU time in each period of so many ns */
};

/* Totals since the cgroup was made. */
struct cgroup_throttling {
    uint64_t periods; /* in which it used up its quota */
    uint64_t held;    /* ns, summed over CPUs. It grows when the cgroup is released. */
};

/* Our own mountinfo, and a process's list of cgroups. Each is to be freed, and may be NULL. */
char *cgroup_mounts(void);
char *cgroup_membership(pid_t pid);
/* The folder of the cgroup that has the CPU controller, or NULL if no mount shows it. */
char *cgroup_cpu_folder(const char *mounts, const char *membership);
/* Cuts the folder down to its parent's. Returns false if that is not a cgroup. */
bool cgroup_go_up(char *folder);
/* Returns false if the cgroup has no quota of its own. */
bool cgroup_quota(const char *folder, struct cgroup_quota *quota);
/* Returns false if the cgroup is gone. */
bool cgroup_throttling(const char *folder, struct cgroup_throttling *throttling);
