/* A resolved event as attrs, before the kernel has been asked. */
#pragma once

#include "events/names/resolve.h"
#include "events/open/plan.h"

/* Fills in the variants, rate, unit and flags. Fails on a rate that the kernel cannot keep. */
MUST_CHECK bool event_make_attrs(const struct event_request *request,
                                 const struct resolved_event *from, struct planned_event *event,
                                 struct error *error);
/* Leaves kernel mode out. */
void event_make_user_only(struct planned_event *event);
/* Frees what event_make_attrs and event_add_notice filled in. */
void event_free_attrs(struct planned_event *event);
void event_add_notice(struct planned_event *event, const char *format, ...) PRINTF_LIKE(2, 3);
