/* Running time that a language or the system spends on a program's behalf. */
#pragma once

#include "report/query/known.h"

enum overhead {
    OVERHEAD_NONE,
    OVERHEAD_ALLOCATOR,
    OVERHEAD_COLLECTOR,
    OVERHEAD_COMPILER, /* of code at run time */
    OVERHEAD_EXCEPTIONS,
    OVERHEAD_IMPORTS, /* of Python's and Node's modules, and of Java's classes */
    OVERHEAD_LOADER,  /* ld.so and dlopen */
    OVERHEAD_FAULTS,  /* the kernel's work on page faults */
    OVERHEAD_SPINNING,
    OVERHEAD_PROFILER, /* the library that oprec --memory preloads */
    OVERHEAD_KINDS
};

/* What has been found out about a profile's functions. Start with {profile}. */
struct overheads {
    const struct profile *profile;
    struct known known;
};

/* Which overhead the samples of one of the profile's sums are in; a wait is in none. It sees
 * callers, and an interpreter's own frames, only if the profile was loaded with KEEP_WHOLE. */
enum overhead overhead_of_sum(struct overheads *overheads, uint32_t sum);
void overheads_free(struct overheads *overheads);
