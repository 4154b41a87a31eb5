/* Most callers are found from the stack pointer or the frame pointer and three offsets. A walk
 * caches that for each return address, and takes the general step only where it has to. */
#pragma once

#include "libsample/unwind/walk.h"

/* Whether a step by this rule needs no register but the stack pointer and the frame pointer. */
bool flat_suffices(const struct unwind_abi *abi, const struct unwind_rule *rule);
/* Caches the step that the walk has just taken from this return address, if it is flat. */
void flat_learn(struct walk *walk, uint64_t pc, const struct unwind_site *site);
/* Takes cached steps for as long as there are any, and adds their frames. Returns the new count. */
size_t flat_walk(struct walk *walk, uint32_t *frames, size_t count, size_t capacity);
