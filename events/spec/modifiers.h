/* How an event is measured, whichever event it is: modes, rate, precision. */
#pragma once

#include "libsample/base/error.h"

#include <stdint.h>

enum event_mode {
    MODE_USER = 1,
    MODE_KERNEL = 2,
    MODE_HYPERVISOR = 4,
    MODE_ALL = 7,
};

enum {
    PRECISE_MAX = 3
};

/* The kernel refuses a period with its top bit set. */
#define PERIOD_MAX ((uint64_t)INT64_MAX)

struct event_modifiers {
    unsigned modes_on, modes_off; /* enum event_mode, as stated */
    uint64_t period, frequency;   /* at most one is set */
    unsigned precise;
    bool most_precise; /* whatever level opens is what was asked */
    bool guest, host, not_idle, pinned, exclusive;
    bool weak; /* its group may be taken apart if it does not open */
};

/* Whether the word is perf's letters (uk, ppp) or a setting (u=0, period=100, precise=2). */
bool modifiers_know(const char *word);
MUST_CHECK bool modifiers_apply(struct event_modifiers *modifiers, const char *word,
                                struct error *error);
/* The modes that were turned on; if none was, all but those turned off. */
unsigned modifiers_modes(const struct event_modifiers *modifiers);
