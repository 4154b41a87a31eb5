/* Keeps a job that may be left undone to a share of one CPU. All zeros is a full budget. */
#pragma once

#include "libsample/base/clock.h"

#include <stdbool.h>

/* A job may save up its share of this much time. */
#define BUDGET_SAVED (NS_PER_S / 2)

struct budget {
    uint64_t paid_until; /* the job has had its share of the time up to then */
    uint64_t began;      /* the thread's CPU time at budget_begin */
};

/* Returns whether the job may be done now. If so, call budget_end after it. */
static inline bool budget_begin(struct budget *budget)
{
    uint64_t now = clock_now();
    if (now < budget->paid_until)
        return false;
    if (now - budget->paid_until > BUDGET_SAVED)
        budget->paid_until = now - BUDGET_SAVED;
    budget->began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    return true;
}

/* The share is one part in `parts`. */
static inline void budget_end(struct budget *budget, unsigned parts)
{
    budget->paid_until += parts * (clock_read(CLOCK_THREAD_CPUTIME_ID) - budget->began);
}
