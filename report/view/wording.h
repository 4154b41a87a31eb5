/* Amounts and names as people read them. wording.c does the same for a table's cells. */
#pragma once

#include "libsample/base/text.h"
#include "report/view/rows.h"

/* Whether people are shown the event's weight, and not its samples. */
static inline bool shows_weight(const struct profile_event *event,
                                const struct print_options *print)
{
    return print->weight || event->is_wall;
}

static inline bool event_is_time(const struct profile_event *event)
{
    return strcmp(event->is.unit, "ns") == 0;
}

/* One word, even with the unit of a time. */
struct short_text amount_text(uint64_t number, bool is_time);
/* A function's name, shortened for `room` columns unless -D was given. It keeps the first form that
 * it is given, and its own name is never cut. */
const char *shown_name(const struct selection *selection, const struct print_options *print,
                       struct short_names *names, uint32_t function, int room);
