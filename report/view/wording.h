/* Amounts and names as people read them. wording.c does the same for a table's cells. */
#pragma once

#include "libsample/base/text.h"
#include "report/view/rows.h"

enum amount_unit {
    UNIT_COUNT,
    UNIT_NS,
    UNIT_BYTES,
};

static inline enum amount_unit unit_named(const char *unit)
{
    return strcmp(unit, "ns") == 0 ? UNIT_NS : strcmp(unit, "bytes") == 0 ? UNIT_BYTES : UNIT_COUNT;
}

static inline bool event_is_time(const struct profile_event *event)
{
    return unit_named(event->is.unit) == UNIT_NS;
}

static inline bool event_in_bytes(const struct profile_event *event)
{
    return unit_named(event->is.unit) == UNIT_BYTES;
}

/* Whether people are shown the event's weight, and not its samples. */
static inline bool shows_weight(const struct profile_event *event,
                                const struct print_options *print)
{
    return print->weight || event->is_wall || event_in_bytes(event);
}

/* A duration, a size, or a number with its digits in groups. */
struct short_text quantity_text(uint64_t number, enum amount_unit unit);
/* One word, even with its unit. */
struct short_text amount_text(uint64_t number, enum amount_unit unit);
/* A function's name, shortened for `room` columns unless -D was given. It keeps the first form that
 * it is given, and its own name is never cut. */
const char *shown_name(const struct selection *selection, const struct print_options *print,
                       struct short_names *names, uint32_t function, int room);
