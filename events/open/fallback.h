/* Falling back until an event opens. It is tried as asked, and then in user mode only. For a name
 * that means "cycles", a clock is then tried in the same two ways. */
#pragma once

#include "events/names/resolve.h"
#include "events/open/plan.h"

enum fallback_result {
    FALLBACK_OPENS,
    FALLBACK_REFUSED, /* by the kernel or for this target; the event is left as it was asked */
    FALLBACK_INVALID, /* it makes no sense anywhere */
};

/* Fills in and names the event as the first of those that opens. The request's sysfs and CPU list
 * must be set. A `label` replaces the name. */
enum fallback_result fallback_choose(const struct event_request *request,
                                     const struct resolved_event *asked, const char *label,
                                     struct planned_event *event, struct error *error);
