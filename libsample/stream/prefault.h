/* The kernel's copy of a stack stops at the first page that the thread has never touched, such as
 * the unused part of a large buffer. Reading that page once from outside maps the shared zero page
 * there, which costs the target no memory, and later copies go through. */
#pragma once

#include "libsample/stream/tasks.h"

/* Reads from `start` to `end`, within the private, anonymous mapping that holds `start`.
 * Does nothing before the time `*not_before`, which it moves to limit its own cost. */
void prefault_stack(struct thread *thread, uint64_t start, uint64_t end, uint64_t *not_before);
