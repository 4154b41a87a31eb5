/* The samples of one binary by address: what a compiler, a linker or gprof is told. */
#pragma once

#include "libsample/elf/binary.h"
#include "report/out/report.h"

struct address_count {
    const struct profile_frame *frame;
    const struct profile_function *function;
    uint64_t count; /* of samples, or in proportion to weight where samples weigh differently */
};

struct program_counts {
    struct selection *selection;
    uint32_t image;
    const char *path;
    struct binary *binary;
    double per_weight;                   /* what a unit of weight counts for */
    VEC(struct address_count) addresses; /* in ascending order */
};

/* Takes the main program, or the only image that the filters have left. Fails, naming `format`, if
 * that has no samples or its file is not at hand. Free the counts either way. */
MUST_CHECK bool program_counts_build(struct program_counts *counts, struct selection *selection,
                                     const char *format, struct error *error);
void program_counts_free(struct program_counts *counts);
/* Whether the branch is of the event that is shown, and either of its ends is in the binary. */
bool program_has_branch(const struct program_counts *counts, const struct profile_branch *branch);
/* What a cell counts for: 0 if it is of another event. */
uint64_t program_count_of(const struct program_counts *counts, const struct profile_cell *cell);
/* Whether the name can stand in a line of words: it has no blanks or control characters. */
bool is_one_word(const char *name);
