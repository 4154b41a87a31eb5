/* The registers of one frame and the stack copy, and the step from a frame to its caller. */
#pragma once

#include "libsample/unwind/rule.h"

#include <string.h>

struct state {
    const struct unwind_abi *abi;
    const struct unwind_sample *sample;
    uint64_t base;   /* the address of the copy's first byte */
    uint64_t known;  /* a bit for each slot whose value is */
    uint64_t floor;  /* the stack pointer if that is known, or else a lower bound of it */
    bool exact;      /* the frame was interrupted: its pc is no return address */
    bool borrowed;   /* the frame before called, but had no stack of its own */
    bool moved;      /* a signal handler ran on a stack of its own */
    uint64_t missed; /* the last address that the copy did not hold, or 0 */
    uint64_t value[SLOTS];
};

enum step_result {
    STEP_DONE,
    STEP_ROOT,
    STEP_FAILED,
};

/* False if the sample lacks the program counter. */
bool state_start(struct state *state, const struct unwind_abi *abi,
                 const struct unwind_sample *sample);
/* Each makes the state the caller's. `fuel` counts down the work that the whole walk may do. */
enum step_result state_step_by_rule(struct state *state, const struct unwind_rule *rule,
                                    unsigned *fuel);
enum step_result state_step_by_frame_pointer(struct state *state);
/* Evaluates a DWARF expression. `first`, unless NULL, starts on its stack. */
bool state_evaluate(struct state *state, const uint8_t *code, size_t size, const uint64_t *first,
                    unsigned *fuel, uint64_t *result);

static inline bool state_knows(const struct state *state, unsigned slot)
{
    return state->known >> slot & 1;
}

static inline void state_set(struct state *state, unsigned slot, uint64_t value)
{
    state->value[slot] = value;
    state->known |= slot_bit(slot);
}

static inline bool state_holds(const struct state *state, uint64_t address)
{
    uint64_t offset = address - state->base;
    return offset < state->sample->valid && state->sample->valid - offset >= sizeof(uint64_t);
}

static inline bool state_read(struct state *state, uint64_t address, uint64_t *word)
{
    if (!state_holds(state, address)) {
        state->missed = address;
        return false;
    }
    memcpy(word, state->sample->stack + (address - state->base), sizeof *word);
    return true;
}
