/* What tallies and cut stacks mean to a user, and the remedy: the same words in oprec and oprep. */
#pragma once

#include "libsample/base/vec.h"
#include "libsample/format/record.h"

/* Appends a warning for each of: lost records, shed or many skipped samples, throttling, malformed
 * records, CPU time that samples do not cover, and time spent waiting for a CPU.
 * `flags` are those of the first event. `kernel_remedy` is empty unless kernel mode was denied. */
void advice_on_totals(const uint64_t tallies[TALLY_KINDS], uint64_t samples, uint32_t flags,
                      const char *kernel_remedy, string_vec *warnings);

/* `cuts` counts samples by enum stack_cut, whole ones under CUT_NONE. Returns a sentence with the
 * share of whole stacks, the main cause of the rest and its remedy; NULL if there are no samples.
 */
char *advice_on_stacks(const uint64_t cuts[CUT_KINDS]);

/* Why a recording may have no samples, and what to change. */
extern const char advice_on_no_samples[];
/* A brief `kernel_remedy`, where the full one is said elsewhere. */
extern const char advice_on_kernel_denial[];
