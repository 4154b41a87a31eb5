/* A walk up one stack. */
#pragma once

#include "libsample/unwind/state.h"

enum step_method {
    BY_RULE,
    BY_INSTRUCTIONS,
    BY_FRAME_POINTER,
};

struct walk {
    struct state state;
    struct unwind_space *space;
    unsigned budget;
    enum step_method method; /* of the last step */
    uint64_t callee;         /* the program counter of the frame before, or 0 */
    /* A rule that would take the last step again, whatever the stack held; or NULL. */
    const struct unwind_rule *repeatable;
    bool goes_flat;       /* it may take cached steps, which keep only two registers */
    bool lacks_registers; /* because it has */
    bool has_left;        /* it came through the delivery of an exception, which lost registers */
    /* The kernel's chain started from the sample's frame pointer. This is the record that it read
     * next, and the entry that it found there. */
    uint64_t next_record;
    size_t next_entry;
    bool joins; /* the walk ends at a frame that made that record, once it can go no further */
};

/* The frame at which a walk changes over to the kernel's chain. */
struct chain_start {
    uint64_t pc;
    bool exact;
    uint64_t record;                /* its frame pointer, or 0 */
    const struct unwind_rule *rule; /* or NULL */
    uint64_t callee;                /* the program counter of the frame before, or 0 */
};

/* Adds its callers from the chain. Returns `otherwise` if the chain does not have them. */
enum unwind_end follow_chain(struct walk *walk, struct chain_start frame, enum unwind_end otherwise,
                             uint32_t *frames, size_t capacity, size_t *count);
/* A frame's program counter. `table` is NULL outside the binaries that we can unwind. */
struct code_place {
    struct unwind_table *table;
    uint64_t offset;
};

/* `exact` is false for a return address, whose offset is then the one after the call. */
struct code_place place_of(struct walk *walk, uint64_t pc, bool exact);
/* What the instructions say of code without a rule, or NULL. */
const struct unwind_rule *inferred_rule(struct code_place place, bool exact);
/* The table's rule for the call that returns to a place, found without defining a frame. */
const struct unwind_rule *rule_of_call(struct code_place call);
enum step_result step_without_rule(struct walk *walk, enum unwind_code code);
/* Steps from x86-64 code that a host has generated. False, with no step taken, for other code. */
bool step_to_host(struct walk *walk);
/* Steps by a rule whose CFA is RECOVER_LEFT. False if the callers are gone. */
bool step_while_leaving(struct walk *walk, const struct unwind_rule *rule);
/* Sets the x86 frame pointer that the rule needs and the state lacks, if it can be worked out. */
void find_frame_pointer(struct walk *walk, const struct unwind_rule *rule);
/* Whether the zero that the last step found for a return address was put there to mark a root. */
bool zero_ends_coroutine(struct walk *walk);

static inline const struct unwind_rule *usable_rule(const struct unwind_rule *rule, bool exact)
{
    return rule && (exact || !(rule->flags & RULE_EXACT)) ? rule : NULL;
}
