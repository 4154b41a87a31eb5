/* The CPU's branch records: which branches were taken, how often, and how well they were predicted.
 */
#pragma once

#include "report/view/groups.h"

/* What is known of the instruction at one address. */
struct jump {
    uint32_t group, image;
    uint64_t address;
    uint64_t count, mispredicted; /* of the records that start here */
    /* All code from one record's target to the next record's branch ran. These are the number of
     * such runs that reached this instruction, and the number that left by it. */
    uint64_t reached, left;
};

struct branch_table {
    struct groups groups;
    VEC(struct jump) jumps; /* in order of group, image and address */
};

/* Needs KEEP_BRANCHES. `by` is of enum split. */
void branch_table_build(struct branch_table *table, const struct selection *selection, unsigned by);
void branch_table_free(struct branch_table *table);
/* NULL unless a branch was recorded as taken there. */
const struct jump *branch_table_jump(const struct branch_table *table, uint32_t group,
                                     uint32_t image, uint64_t address);

/* How often it was taken when it was reached; negative if that is not known. */
static inline double jump_taken_percent(const struct jump *jump)
{
    return jump && jump->reached ? 100.0 * (double)jump->left / (double)jump->reached : -1;
}
