/* cmocka with the headers it needs, and seeded random numbers for property tests. */
#pragma once

#include "libsample/base/map.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* cmocka 2 deprecates the older name, and cmocka 1 lacks the newer. */
#ifdef assert_uint_in_range
#define assert_between assert_uint_in_range
#else
#define assert_between assert_in_range
#endif

static inline uint64_t random_next(uint64_t *seed)
{
    return map_hash(++*seed);
}

static inline uint64_t random_below(uint64_t *seed, uint64_t bound)
{
    return random_next(seed) % bound;
}
