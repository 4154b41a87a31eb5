/* Works out the rule for x86 code that has none, by following its instructions and keeping track of
 * the stack and frame pointers. */
#pragma once

#include "libsample/unwind/table.h"

/* A rule from the way that leads from a file offset to a return, or NULL. If the way passes no
 * call, the rule has RULE_CERTAIN. `exact` is false if the offset is that of a return address. */
const struct unwind_rule *flow_to_return(struct unwind_table *table, uint64_t offset, bool exact);

struct flow_arrival {
    bool possible;                  /* a way leads there, or to a jump that may go anywhere */
    const struct unwind_rule *rule; /* for the place, if a way was found that explains the stack */
    const struct unwind_rule *by_record; /* the same by the frame pointer, if it has set one up */
};

/* Looks for a way from the start of a function to another file offset. */
struct flow_arrival flow_from_entry(struct unwind_table *table, uint64_t entry, uint64_t offset);

enum call_kind {
    CALL_NONE,
    CALL_DIRECT,
    CALL_INDIRECT,
};

/* The instruction that ends at a file offset. `target` is the offset that a direct call goes to. */
enum call_kind flow_call_before(struct unwind_table *table, uint64_t offset, uint64_t *target);
