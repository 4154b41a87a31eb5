/* Gets the events onto the target's tasks and CPUs, and keeps them there as CPUs come and go. */
#pragma once

#include "record/converter.h"

/* Makes the rings and opens everything, disabled. `tasks` holds the target's threads as last seen,
 * and gains those that appear meanwhile. */
MUST_CHECK bool attach_open(struct samplers *samplers, struct target *target, task_vec *tasks,
                            bool on_exec, struct error *error);
/* Passes on the rings from position `first`, and the ids of new events. */
void attach_announce(struct samplers *samplers, struct converter *converter, size_t first);
/* Tells the converter, which must not be running yet, of the processes that exist already. */
void attach_adopt(struct converter *converter, struct target *target, task_vec *tasks);
/* Opens events on CPUs that have come online. Call it often, counting `turn` up. */
void attach_follow_cpus(struct samplers *samplers, struct converter *converter,
                        struct target *target, size_t turn);
