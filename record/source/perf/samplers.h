/* The open events of a run: one for each task, CPU and config, all writing to their CPU's rings. */
#pragma once

#include "record/source/perf/ring.h"
#include "record/source/perf/setup.h"

struct sampler {
    int fd;
    uint32_t config; /* its position in the setup */
};

/* All that is open on one CPU. */
struct sampled_cpu {
    struct ring ring;
    struct ring side_band; /* for the records of tasks and mappings */
    VEC(struct sampler) samplers;
    uint64_t time_enabled; /* of its first event, when last looked at */
};

/* What a read of an event gives, or the sum of several. `lost` comes only since Linux 6.0. */
struct sampler_reading {
    uint64_t count, time_enabled, time_running, lost;
};

struct samplers {
    const struct setup *setup;
    struct target *target;
    size_t ring_size;
    int bpf_program; /* to run at each sample, or 0 */
    bool sampling;
    bool sparse; /* only some context switches get a stack */
    bool thin;   /* only some page faults get a record */
    VEC(struct sampled_cpu) cpus;
    VEC(struct event_id) new_ids;       /* for the caller to pass on and clear */
    VEC(struct sampler_reading) closed; /* by config: of the events that are no longer open */
    uint64_t tasks_refused;             /* descendants that we may not look at */
};

/* Makes the rings, as large as the lock limit allows up to `ring_size`, and opens every event on
 * the target, disabled. The exec of a held command enables those that are to be on. */
MUST_CHECK bool samplers_attach(struct samplers *samplers, struct error *error);
/* Opens the events afresh, disabled, on a CPU that has come online. */
MUST_CHECK bool samplers_reopen(struct samplers *samplers, struct cpu cpu, struct error *error);
/* Whether the CPU has events that work. Those of a whole CPU die with it, and stay dead. */
bool samplers_cover(struct samplers *samplers, struct cpu cpu);

/* Brings the events on one CPU, or on ANY_CPU, into the state that the samplers' flags say.
 * Without `tracking`, those that follow tasks and mappings are turned off too. */
void samplers_switch(struct samplers *samplers, struct cpu cpu, bool tracking);
/* The sum over all that has been open for an event's row, or with NO_ID for task tracking. */
struct sampler_reading samplers_read(const struct samplers *samplers, uint32_t event);
void samplers_free(struct samplers *samplers);
