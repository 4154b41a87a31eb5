/* What tallies and cut stacks mean to a user, and the remedy: the same words in oprec and oprep. */
#pragma once

#include "libsample/base/vec.h"
#include "libsample/format/record.h"

/* A warning. Its weight is the percentage of the profile that it casts doubt on. */
struct advice {
    char *text;
    double weight;
};
typedef VEC(struct advice) advice_vec;

/* For warnings whose share cannot be measured. */
enum {
    WEIGHS_ALL = 100, /* the report is not the one that was asked for, or is of damaged input */
    WEIGHS_SOME = 25,
    WEIGHS_LITTLE = 5,
};

/* Keeps the list in order of weight, the weightiest first, and leaves out a repeat. */
void advice_add(advice_vec *list, double weight, const char *format, ...) PRINTF_LIKE(3, 4);
void advice_add_all(advice_vec *list, const advice_vec *more);
bool advice_has(const advice_vec *list, const char *text);
void advice_vec_free(advice_vec *list);

/* Adds a warning for each of: lost records, shed or many skipped samples, throttling, malformed
 * records, CPU time that samples do not cover, and time spent waiting for a CPU.
 * `flags` are those of the first event. `kernel_remedy` is empty unless kernel mode was denied. */
void advice_on_totals(const uint64_t tallies[TALLY_KINDS], uint64_t samples, uint32_t flags,
                      const char *kernel_remedy, advice_vec *warnings);

/* `cuts` counts samples by enum stack_cut, whole ones under CUT_NONE. Returns a sentence with the
 * share of whole stacks, the main cause of the rest and its remedy; NULL if there are no samples.
 */
char *advice_on_stacks(const uint64_t cuts[CUT_KINDS]);

/* Why a recording may have no samples, and what to change. */
extern const char advice_on_no_samples[];
/* A brief `kernel_remedy`, where the full one is said elsewhere. */
extern const char advice_on_kernel_denial[];
