/* A program for the toolchain's formats: `warm` and the static `hot` do the work, with an inlined
 * call and a lopsided branch, and `never` lies between them. */
#include <stdio.h>

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void mix(unsigned long value)
{
    sink = sink * 31 + value;
    sink = sink / 3 + value; /* INLINED */
}

__attribute__((noinline)) void warm(void)
{
    for (unsigned long i = 0; i < 10000000; i++)
        sink = sink * 17 + i;
}

__attribute__((noinline)) void never(void)
{
    printf("%lu\n", sink);
}

__attribute__((noinline)) static void hot(void)
{
    for (unsigned long i = 0; i < 30000000; i++) {
        if (sink == 0x123456789)
            never();
        mix(i); /* CALLS */
    }
}

int main(void)
{
    warm();
    hot();
    printf("%lu\n", sink);
    return 0;
}
