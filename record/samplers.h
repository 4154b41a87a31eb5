/* The open events of a run: one for each task, CPU and recipe, all writing to their CPU's ring. */
#pragma once

#include "record/ring.h"
#include "record/setup.h"

struct sampler {
    int fd;
    uint32_t recipe;
};

/* All that is open on one CPU. */
struct station {
    struct ring ring;
    VEC(struct sampler) samplers;
    uint64_t time_enabled; /* of its first counter, when last looked at */
};

struct counter_id {
    uint64_t id;
    uint32_t recipe;
};

struct counter_totals {
    uint64_t first_count; /* of the first event */
    uint64_t lost;        /* records; 0 where the kernel cannot say */
};

struct samplers {
    const struct setup *setup;
    const struct target *target;
    VEC(struct station) stations;
    size_t ring_size;
    bool sampling;
    VEC(struct counter_id) new_ids; /* for the caller to pass on and clear */
    struct counter_totals closed;
    uint64_t tasks_refused;   /* descendants that we may not look at */
    struct cpulist abandoned; /* came online, but could not be opened */
};

/* Makes a ring for each CPU, all as large as the lock limit allows, up to `ring_size`. */
MUST_CHECK bool samplers_make_rings(struct samplers *samplers, const struct cpulist *cpus,
                                    struct error *error);
/* The CPU's station, or NULL. Pointers to stations last until the next one is made. */
struct station *samplers_station(const struct samplers *samplers, struct cpu cpu);
/* Opens every recipe, disabled, on a station: for the thread, or for the whole CPU if the target is
 * that. With `on_exec`, the thread's next exec enables what is to be on. One that has gone is no
 * failure. */
MUST_CHECK bool samplers_open(struct samplers *samplers, struct station *station, pid_t tid,
                              bool on_exec, struct error *error);
/* Closes a station's events, and keeps its ring. */
void samplers_close_station(struct samplers *samplers, struct station *station);
/* Whether its events still work. Those for a whole CPU die with it, and stay dead on its return. */
bool samplers_station_is_live(struct station *station);

/* Brings a station's events, or all (NULL), into the state that `sampling` says. */
void samplers_enable(struct samplers *samplers, const struct station *station);
void samplers_disable(struct samplers *samplers);
struct counter_totals samplers_read(const struct samplers *samplers);
void samplers_free(struct samplers *samplers);
