/* When to tell the kernel again that a task's events are on or off.
 *
 * A fork copies the events' state before the kernel lists the child's copies, so a switch in
 * between misses them for good. The parent can then get those copies in a context switch, and hand
 * them down. A fork may be held up half way, so reminders follow after gaps of 1, 4, 16, 64 and 256
 * ms. */
#pragma once

#include "libsample/base/clock.h"

#include <stdbool.h>

struct reminder {
    uint64_t since, gap; /* a gap of 0 means that none is left */
};

static inline struct reminder reminder_start(void)
{
    return (struct reminder){clock_now(), NS_PER_MS};
}

static inline uint64_t reminder_deadline(const struct reminder *reminder)
{
    return reminder->gap ? reminder->since + reminder->gap : UINT64_MAX;
}

/* If one is due, moves on to the next and returns true. */
static inline bool reminder_take(struct reminder *reminder, uint64_t now)
{
    if (now < reminder_deadline(reminder))
        return false;
    *reminder = (struct reminder){now, reminder->gap < 256 * NS_PER_MS ? 4 * reminder->gap : 0};
    return true;
}
