/* Which kind of memory tells most about the selected processes. The heap names the owners of
 * blocks, and so is preferred. Resident pages serve where it explains little of the RSS. */
#pragma once

#include "report/view/memory/growth.h"

/* One kind of memory, of the processes that it suits. */
struct account {
    enum memory_track track;
    enum memory_event peak, end;
    const struct selection *selection;
    const struct run_reading *at_peak; /* the run whose peak is highest */
    growth_vec growing;
    /* With two accounts, each has a selection of its own. */
    struct selection *own;
    bool *processes;
};

struct accounts {
    struct account of[2]; /* the larger comes first */
    size_t count;         /* 0 if no memory lies within the chosen time */
    bool was_named;       /* by event: */
};

/* The profile must have been loaded with ONLY_MEMORY. */
void accounts_build(struct accounts *accounts, const struct selection *selection);
void accounts_free(struct accounts *accounts);
/* The one peak that stands for them all: that of pages, if any account is of those. */
enum memory_event accounts_peak(const struct profile *profile, const struct query *query);
/* The selection's event to open a page or the browser's curve on: that peak, or else the first of
 * memory that event: names. It is NO_ID if there is none. */
uint32_t accounts_first_event(const struct selection *selection);
/* Whether event: names it. */
bool memory_event_is_named(const struct selection *selection, enum memory_event event);
/* The sum of the event's cells. */
struct held account_total(const struct account *account, enum memory_event event);
/* How much of the RSS at its highest the account leaves out. */
uint64_t account_unexplained(const struct account *account);
/* How much of these bytes of its peak the whole RSS has no room for; or 0, unless the heap is far
 * above the RSS. */
uint64_t account_untouched(const struct account *account, uint64_t bytes);

static inline const char *account_kind(const struct account *account)
{
    return account->track == TRACK_HEAP ? "heap" : "resident";
}
