/* The message for a name that is no event here. */
#pragma once

#include "events/spec.h"

/* Says what the name may have been meant for, or which CPUs have it. Yields false. */
bool unknown_event(const char *sysfs, const struct event_spec *spec, struct error *error);
