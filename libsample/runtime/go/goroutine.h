/* Which goroutine runs. From Go 1.17, R14 has the address of its descriptor on x86-64. */
#pragma once

#include <stdint.h>

struct unwind_sample;

/* The descriptor of a sample's goroutine. `last` is the one that the thread last ran, or 0, and is
 * returned for a sample in code that uses R14 for something else. */
uint64_t goroutine_of_sample(const struct unwind_sample *user, uint64_t last);
