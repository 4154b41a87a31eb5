/* The registers of one frame and the stack copy, and the step from a frame to its caller. */
#pragma once

#include "libsample/unwind/abi.h"

#include <string.h>

struct state {
    const struct unwind_abi *abi;
    const struct unwind_sample *sample;
    uint64_t base;   /* the address of the copy's first byte */
    uint64_t known;  /* a bit for each slot whose value is known */
    uint64_t floor;  /* the stack pointer if that is known, or else a lower bound of it */
    bool exact;      /* the frame was interrupted: its pc is no return address */
    bool frameless;  /* the frame before made a call, but had no stack of its own */
    bool moved;      /* a signal handler ran on a stack of its own */
    uint64_t missed; /* the last address that the copy did not hold, or 0 */
    uint64_t callee; /* for a runtime: the program counter of the frame before, or 0 */
    /* A frame of generated code may stand for several that its runtime keeps outside the stack. The
     * runtime counts here those that it has given, and is asked again until it puts 0 back. */
    uint32_t given;
    uint64_t value[SLOTS];
};

enum step_result {
    STEP_DONE,
    STEP_ROOT,
    STEP_ZERO,   /* the return address is 0, which may mark a root */
    STEP_JOINED, /* the kernel's chain goes on from this frame */
    STEP_FAILED,
};

/* False if the sample lacks the program counter. */
bool state_start(struct state *state, const struct unwind_abi *abi,
                 const struct unwind_sample *sample);
/* Each makes the state the caller's. `budget` counts down the work that the whole walk may do. */
enum step_result state_step_by_rule(struct state *state, const struct unwind_rule *rule,
                                    unsigned *budget);
enum step_result state_step_by_frame_pointer(struct state *state);
/* Whether the frame pointer is `record`, and the rule says that this frame made that record. */
bool state_owns_record(struct state *state, const struct unwind_rule *rule, uint64_t record,
                       unsigned *budget);
/* Evaluates a DWARF expression. `first`, unless NULL, starts on its stack. */
bool state_evaluate(struct state *state, const uint8_t *code, size_t size, const uint64_t *first,
                    unsigned *budget, uint64_t *result);

static inline bool state_knows(const struct state *state, unsigned slot)
{
    return state->known >> slot & 1;
}

static inline void state_set(struct state *state, unsigned slot, uint64_t value)
{
    state->value[slot] = value;
    state->known |= slot_bit(slot);
}

static inline bool state_fp_is(const struct state *state, uint64_t value)
{
    return state_knows(state, state->abi->fp) && state->value[state->abi->fp] == value;
}

static inline bool state_holds(const struct state *state, uint64_t address)
{
    uint64_t offset = address - state->base;
    return offset < state->sample->valid && state->sample->valid - offset >= state->abi->word;
}

static inline bool state_read(struct state *state, uint64_t address, uint64_t *word)
{
    if (!state_holds(state, address)) {
        state->missed = address;
        return false;
    }
    const uint8_t *bytes = state->sample->stack + (address - state->base);
    uint32_t half;
    if (state->abi->word == sizeof *word) {
        memcpy(word, bytes, sizeof *word);
    } else {
        memcpy(&half, bytes, sizeof half);
        *word = half;
    }
    return true;
}

/* As state_read, but for a search: a word that the copy lacks is not noted in `missed`. */
static inline bool state_peek(struct state *state, uint64_t address, uint64_t *word)
{
    return state_holds(state, address) && state_read(state, address, word);
}
