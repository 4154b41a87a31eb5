/* How much CPU time the target uses while it is sampled: what the samples should add up to. */
#pragma once

#include "record/target.h"

struct cpu_time {
    uint64_t total;
    uint64_t kernel; /* the part in kernel mode; 0 where that is not known */
};

struct meter {
    const struct target *target;
    VEC(int) clocks;
    bool broken; /* some clock could not be opened, so the total is not known */
    bool running;
    bool interrupted;                    /* it has been off while the command ran */
    struct cpu_time busy, busy_at_start; /* of whole CPUs */
};

/* Follows these threads and all that they start, or else the target's CPUs or cgroup. With
 * `on_exec` it starts when they exec. */
void meter_open(struct meter *meter, const struct target *target, const task_vec *tasks,
                bool on_exec);
void meter_run(struct meter *meter, bool running);
/* Zeros if unknown. */
struct cpu_time meter_read(const struct meter *meter);
void meter_close(struct meter *meter);
