/* A resolved event as attrs, before the kernel has been asked. */
#pragma once

#include "events/plan.h"
#include "events/resolve.h"

/* Fills in the variants, rate, unit and flags. Fails on a rate that the kernel cannot keep. */
MUST_CHECK bool event_draft(const struct event_request *request, const struct resolved_event *from,
                            struct planned_event *event, struct error *error);
/* Leaves kernel mode out. */
void event_draft_user_only(struct planned_event *event);
/* Frees what event_draft and event_add_notice filled in. */
void event_draft_free(struct planned_event *event);
void event_add_notice(struct planned_event *event, const char *format, ...) PRINTF_LIKE(2, 3);
