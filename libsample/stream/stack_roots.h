/* Where each thread's stack was last seen to end. Over half of a stack copy often lies beyond that:
 * a random gap, the environment, thread-local data. The stream notes the roots, and other threads
 * leave that part in the ring. A root counts only if the copy at hand has its return address. */
#pragma once

#include "libsample/unwind/unwind.h"

#include <stdatomic.h>

enum {
    STACK_ROOTS = 1024
};

/* All zeros is empty. The two words of an entry may be read as it changes, and then do not match.
 */
struct stack_roots {
    struct {
        _Atomic uint64_t slot, check;
    } of_tid[STACK_ROOTS];
};

static inline struct unwind_root stack_root_of(const struct stack_roots *roots, uint32_t tid)
{
    return (struct unwind_root){roots->of_tid[tid % STACK_ROOTS].slot,
                                roots->of_tid[tid % STACK_ROOTS].check ^ tid};
}

static inline void stack_root_note(struct stack_roots *roots, uint32_t tid, struct unwind_root root)
{
    struct unwind_root known = stack_root_of(roots, tid);
    if (known.slot == root.slot && known.return_address == root.return_address)
        return;
    roots->of_tid[tid % STACK_ROOTS].slot = root.slot;
    roots->of_tid[tid % STACK_ROOTS].check = root.return_address ^ tid;
}
