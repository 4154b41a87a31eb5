/* The fallback chain: as asked, user mode only, and for a cycle name a clock in the same two ways.
 */
#pragma once

#include "events/plan.h"
#include "events/resolve.h"

enum chain_result {
    CHAIN_OPENS,
    CHAIN_REFUSED, /* by the kernel or for this target; the event is left as it was asked */
    CHAIN_INVALID, /* it makes no sense anywhere */
};

/* Drafts and names the event on the first rung that opens. The request's sysfs and CPU list must be
 * filled in. A `label` replaces the name. */
enum chain_result chain_walk(const struct event_request *request,
                             const struct resolved_event *asked, const char *label,
                             struct planned_event *event, struct error *error);
