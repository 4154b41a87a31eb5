/* Code to forge samples in, and never to run: the user's own functions, those of a system header,
 * and each kind inlined into the other. With -DLIBRARY it is a library, which the program calls. */
#include "burn.h"

#define INLINED static inline __attribute__((always_inline))

static volatile int steps;

#ifdef LIBRARY
INLINED void lib_copy(void)
{
    steps += 1;
}

DISTINCT void lib_sort(void)
{
    lib_copy();
    steps += 2;
}

DISTINCT void lib_block(void)
{
    steps += 3;
}
#else
INLINED void header_push(void);

INLINED void scan(void)
{
    header_push();
    steps += 4;
}

INLINED void flush(void)
{
    steps += 5;
}

DISTINCT void parse(void)
{
    scan();
    steps += 6;
}

DISTINCT void store(void)
{
    flush();
    header_push();
    steps += 7;
}

DISTINCT void compare(void)
{
    steps += 8;
}

DISTINCT void watch(void)
{
    steps += 9;
}

int main(void)
{
    return steps;
}

#line 1 "/usr/include/layers.h"
INLINED void header_push(void)
{
    steps += 10;
}

DISTINCT void header_each(void)
{
    scan();
    steps += 11;
}
#endif
