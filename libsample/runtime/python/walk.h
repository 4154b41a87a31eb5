/* The one walk of a thread's Python frames. It is compiled into the BPF program and into oprec
 * itself, each of which defines the four functions that walk_state.h only declares.
 *
 * It first finds the thread's states, of which there are several in subinterpreters or after a
 * callback through a new state. Then it follows the chain of frames of each.
 *
 * Memory is untrusted: every read may fail, every object is checked to be code, and the walk is a
 * bounded number of steps. */
#pragma once

#include "libsample/runtime/python/walk_code.h"
#include "libsample/runtime/python/walk_threads.h"

enum {
    PYTHON_STEPS_MAX = 2 * PYTHON_SEARCH_MAX + PYTHON_CHAINS_MAX + WALK_DEPTH_MAX + 1,
    PYTHON_STATE_SIZE_MAX = 512, /* in 3.10 */
    PYTHON_OWNED_BY_GENERATOR = 1,
    PYTHON_OWNED_BY_C = 3, /* a frame with this owner or a higher one only marks an entry */
};

PYTHON_INLINE int32_t python_offset(struct python_walk *walk, uint64_t code)
{
    const struct python_layout *layout = &walk->of.layout;
    uint64_t instruction = python_field(walk->frame_words, layout->frame_instruction);
    if (layout->minor <= 10)
        return (int32_t)((uint32_t)instruction << (layout->minor == 10));
    uint64_t start = code + layout->code_bytecode;
    if (layout->code_copies) {
        uint64_t copy = (uint32_t)python_field(walk->frame_words, layout->frame_copy);
        start = python_follow(walk, python_follow(walk, code + layout->code_copies) + 8 + 8 * copy);
    }
    return (int32_t)(instruction - start);
}

/* In 3.10 and 3.11, each call of the loop has a CFrame on the stack. In 3.11 that holds the call's
 * innermost frame. */
PYTHON_INLINE uint64_t python_outer_cframe(struct python_walk *walk)
{
    return python_follow(walk, walk->cframe + walk->of.layout.cframe_previous);
}

PYTHON_INLINE void python_enter_cframe(struct python_walk *walk, uint64_t cframe)
{
    walk->cframe = cframe;
    if (walk->of.layout.minor == 11)
        walk->outer_frame =
            python_follow(walk, python_outer_cframe(walk) + walk->of.layout.cframe_frame);
}

/* Whether the frame that has been read is of a generator that only passes on an exception that was
 * thrown into it. No call of the loop runs that frame. A generator that runs is on the thread's
 * list of exception states. */
PYTHON_INLINE bool python_only_delegates(struct python_walk *walk, uint64_t address)
{
    const struct python_layout *layout = &walk->of.layout;
    uint64_t owner = python_field(walk->frame_words, layout->frame_owner), link;
    if (layout->minor <= 10 ? !owner : (uint8_t)owner != PYTHON_OWNED_BY_GENERATOR)
        return false;
    uint64_t at =
        layout->minor <= 10 ? owner + layout->generator_link : address - layout->generator_link;
    return python_read(walk, &link, at, sizeof link) && !link;
}

/* Marks the frame as an entry if it is one. Before 3.12 there are no frames that only do that.
 * False if the calls and the frames disagree. */
PYTHON_INLINE bool python_find_entry(struct python_walk *walk, struct walk_frame *frame,
                                     bool delegates)
{
    if (walk->of.layout.minor == 11 ? walk->frame && walk->frame != walk->outer_frame : delegates)
        return true;
    frame->is_entry = true;
    frame->on_stack = walk->cframe;
    if (!walk->cframe)
        return true;
    python_enter_cframe(walk, python_outer_cframe(walk));
    /* The last CFrame is part of the state, and stands for no call. */
    bool is_last = walk->cframe - walk->state < PYTHON_STATE_SIZE_MAX;
    return walk->of.layout.minor == 11 || is_last == !walk->frame;
}

PYTHON_INLINE bool python_step_frame(struct python_walk *walk)
{
    const struct python_layout *layout = &walk->of.layout;
    struct walk_stack *stack = &walk->stack;
    /* Only the whole of each chain shows which is the innermost. */
    if (stack->count >= WALK_DEPTH_MAX || (stack->count >= walk->of.depth && stack->chains == 1)) {
        stack->end = stack->chains == 1 ? WALK_TOO_DEEP : WALK_BROKEN;
        return false;
    }
    /* While a call is being entered, a link can still be that of an earlier call. */
    uint64_t address = walk->frame;
    if (address == walk->passed)
        return false;
    if (!(stack->count & (stack->count - 1)))
        walk->passed = address;
    uint64_t last = layout->minor <= 10 ? layout->frame_instruction : layout->frame_owner;
    if (!python_read_object(walk, walk->frame_words, address, last))
        return false;
    walk->frame = python_field(walk->frame_words, layout->frame_previous);
    struct walk_frame *frame = &stack->frames[python_at_most(stack->count, WALK_DEPTH_MAX - 1)];
    struct walk_frame *callee =
        &stack->frames[python_at_most(stack->count - 1, WALK_DEPTH_MAX - 1)];
    if (layout->minor >= 12 &&
        (uint8_t)python_field(walk->frame_words, layout->frame_owner) >= PYTHON_OWNED_BY_C) {
        *frame = (struct walk_frame){.is_entry = true, .on_stack = address};
        stack->count++;
        return true;
    }
    uint64_t code = python_field(walk->frame_words, layout->frame_code) & ~3ULL; /* tagged */
    *frame = (struct walk_frame){.code = python_identify(walk, code)};
    frame->offset = python_offset(walk, code);
    bool delegates = stack->count > walk->chain_start && callee->is_entry &&
                     python_only_delegates(walk, address);
    if (!frame->code || (layout->minor <= 11 && !python_find_entry(walk, frame, delegates)))
        return false;
    /* Native code may have thrown the exception, so the frame belongs with its callee's. */
    if (delegates) {
        frame->is_entry = true;
        frame->on_stack = callee->on_stack;
        callee->is_entry = false;
    }
    stack->count++;
    return true;
}

PYTHON_INLINE bool python_step_chain(struct python_walk *walk)
{
    if (!walk->chains_begun)
        python_end_search(walk);
    if (walk->chains_found > PYTHON_CHAINS_MAX)
        return false;
    if (walk->chains_begun == walk->chains_found) {
        walk->stack.end = walk->owned ? WALK_WHOLE : WALK_NO_THREAD;
        return false;
    }
    uint64_t state = walk->chains[python_at_most(walk->chains_begun++, PYTHON_CHAINS_MAX - 1)];
    walk->frame = python_first_frame(walk, state);
    walk->state = state;
    walk->chain_start = walk->stack.count;
    /* In 3.10 each frame has a call of its own, so only the order of chains is in doubt. */
    const struct python_layout *layout = &walk->of.layout;
    if (layout->minor == 11 || (layout->minor == 10 && walk->chains_found > 1))
        python_enter_cframe(walk, python_follow(walk, state + layout->thread_cframe));
    return true;
}

/* Starts on the thread that has this id in its own namespace. Its pthread_t saves reads, and is 0
 * if it is not known. Set `of`, and the stack's first fields. */
PYTHON_INLINE void python_begin(struct python_walk *walk, uint64_t pthread, uint32_t tid)
{
    walk->pthread = pthread;
    walk->tid = tid;
    walk->interpreter =
        python_follow(walk, walk->of.runtime + walk->of.layout.runtime_interpreters);
    walk->thread = walk->frame = walk->passed = walk->searched = walk->own = walk->owned = 0;
    walk->cframe = walk->is_resting = walk->hinted = walk->chains_found = walk->chains_begun = 0;
    struct walk_hint *hint = python_hint_of(walk, tid);
    if (hint && hint->key == python_key(walk, tid) && hint->rests) {
        hint->rests--;
        walk->is_resting = true;
        walk->hinted = hint->state;
    }
    walk->stack.count = walk->stack.chains = 0;
    walk->stack.end = WALK_BROKEN;
    walk->stack.runs_generated = (uint8_t)walk->of.has_jit;
    walk->code.pid = walk->stack.pid;
    walk->code.type = walk->of.code_type;
    walk->code.layout = walk->of.layout;
}

/* Call it until it returns false, but at most PYTHON_STEPS_MAX times. */
PYTHON_INLINE bool python_step(struct python_walk *walk)
{
    uint64_t interpreter = walk->interpreter;
    if (walk->frame)
        return python_step_frame(walk);
    if (walk->thread) {
        python_step_thread(walk);
    } else if (interpreter) {
        walk->thread = python_follow(walk, interpreter + walk->of.layout.interpreter_threads);
        walk->interpreter = python_follow(walk, interpreter + walk->of.layout.interpreter_next);
    } else {
        return python_step_chain(walk);
    }
    return true;
}

PYTHON_INLINE void python_finish(struct python_walk *walk)
{
    struct walk_stack *stack = &walk->stack;
    /* The hint may have led to memory that is no longer the thread's state. */
    struct walk_hint *hint = stack->end == WALK_BROKEN ? python_hint_of(walk, walk->tid) : NULL;
    if (hint && !stack->count)
        hint->rests = 0;
    uint64_t size = offsetof(struct walk_stack, frames) + stack->count * sizeof *stack->frames;
    stack->header =
        (struct walk_header){.type = WALK_STACK, .runtime = RUNTIME_PYTHON, .size = (uint32_t)size};
    python_send(walk, &stack->header, python_at_most(size, sizeof *stack));
}
