/* Trying planned events out on the real target. */
#pragma once

#include "events/open/plan.h"

/* What may be given up to make an event open. */
struct relaxations {
    bool precision;
    bool guest_filter; /* the user did not say whether to count in guests */
    bool variants;     /* those types of core that lack the event */
};

/* The same target with its CPU list filled in, which `online` may have to hold. */
MUST_CHECK bool probe_target(const struct event_target *given, const char *sysfs,
                             struct event_target *target, struct cpulist *online,
                             struct error *error);
/* Whether the event is to be opened on any of the target's CPUs. */
bool probe_reaches(const struct event_target *target, const struct planned_event *event);
/* Opens and closes each variant, and leaves its attr as it opened. Returns 0 or an errno. */
int probe_event(const struct event_target *target, struct planned_event *event,
                struct relaxations relax);
/* Opens `count` events as one group. Returns 0 or an errno. */
int probe_group(const struct event_target *target, const struct planned_event *events,
                size_t count);
void event_variant_free(struct event_variant *variant);
