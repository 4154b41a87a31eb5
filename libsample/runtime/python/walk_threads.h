/* How the walk in walk.h finds a thread's states among those of all threads. */
#pragma once

#include "libsample/runtime/python/walk_state.h"

enum {
    PYTHON_SEARCH_MAX = 8192,  /* interpreters and threads that are looked at */
    PYTHON_NEWEST_THREADS = 4, /* those that are looked at whatever the hint says */
    PYTHON_USUAL_RESTS = 64,
    PYTHON_TID_MAX = 1 << 22,
};

/* Where what a pthread_t points to holds the thread's id. */
#if defined __aarch64__ || defined __TARGET_ARCH_arm64
enum {
    PYTHON_TID_IN_GLIBC = 208,
    PYTHON_TID_IN_MUSL = 32
};
#else
enum {
    PYTHON_TID_IN_GLIBC = 720,
    PYTHON_TID_IN_MUSL = 48
};
#endif

/* The innermost frame of a thread's state, or 0. */
PYTHON_INLINE uint64_t python_first_frame(struct python_walk *walk, uint64_t state)
{
    const struct python_layout *layout = &walk->of.layout;
    uint64_t frame = python_follow(walk, state + layout->thread_frame);
    if (layout->minor == 11 || layout->minor == 12)
        return python_follow(walk, frame + layout->cframe_frame);
    /* From 3.15 a chain ends in a sentinel. */
    return layout->minor < 15 || python_follow(walk, frame + layout->frame_previous) ? frame : 0;
}

PYTHON_INLINE uint64_t python_key(const struct python_walk *walk, uint64_t tid)
{
    return walk_mix(walk->of.salt, tid);
}

PYTHON_INLINE struct walk_hint *python_hint_of(struct python_walk *walk, uint64_t tid)
{
    return python_hint(walk, python_key(walk, tid) % WALK_HINT_SLOTS);
}

/* If the place holds another thread's id, this leaves a hint to spare that one the search. */
PYTHON_INLINE bool python_holds_tid(struct python_walk *walk, uint64_t place, uint64_t state)
{
    uint64_t tid = (uint32_t)python_follow(walk, place);
    if (tid && tid == walk->tid)
        return true;
    struct walk_hint *hint = tid && tid < PYTHON_TID_MAX ? python_hint_of(walk, tid) : NULL;
    if (hint && hint->key != python_key(walk, tid))
        *hint = (struct walk_hint){python_key(walk, tid), state, PYTHON_USUAL_RESTS};
    return false;
}

/* Returns whether the state is this thread's, and notes it if so. */
PYTHON_INLINE bool python_claim(struct python_walk *walk, uint64_t state)
{
    uint64_t pthread = python_follow(walk, state + walk->of.layout.thread_id);
    if (walk->pthread ? pthread != walk->pthread
                      : !python_holds_tid(walk, pthread + PYTHON_TID_IN_GLIBC, state) &&
                            !python_holds_tid(walk, pthread + PYTHON_TID_IN_MUSL, state))
        return false;
    walk->own = state;
    walk->owned++;
    if (python_first_frame(walk, state))
        walk->chains[python_at_most(walk->chains_found++, PYTHON_CHAINS_MAX - 1)] = state;
    return true;
}

/* A new state goes to the head of its interpreter's list, and so does a new interpreter. So the
 * newest and the hinted one are most likely all that a thread has. */
PYTHON_INLINE void python_step_thread(struct python_walk *walk)
{
    uint64_t state = walk->thread;
    if (python_claim(walk, state) && state == walk->hinted)
        walk->hinted = 0;
    walk->thread = python_follow(walk, state + walk->of.layout.thread_next);
    if (++walk->searched == PYTHON_NEWEST_THREADS && walk->is_resting)
        walk->is_resting = !walk->hinted || python_claim(walk, walk->hinted);
    if (walk->searched >= (walk->is_resting ? PYTHON_NEWEST_THREADS : PYTHON_SEARCH_MAX))
        walk->thread = walk->interpreter = 0;
}

/* The longer a search takes, the more walks go by its result. */
PYTHON_INLINE void python_end_search(struct python_walk *walk)
{
    struct walk_hint *hint = python_hint_of(walk, walk->tid);
    uint64_t rests = walk->owned == 1 ? walk->searched : walk->owned ? 0 : walk->searched / 16;
    if (hint && !walk->is_resting)
        *hint = (struct walk_hint){python_key(walk, walk->tid), walk->own, rests};
    walk->stack.chains = (uint16_t)walk->chains_found;
}
