/* work spends 60% of its time on a line of its own, and 40% in code inlined two levels deep. Tests
 * find the lines by the words in their comments. */
#include "burn.h"

#define SPIN(until)                                                                                \
    do {                                                                                           \
        for (volatile int i = 0; i < 200000; i++) {                                                \
        }                                                                                          \
    } while (cpu_seconds() < (until))

static inline __attribute__((always_inline)) void inner(double until)
{
    SPIN(until); /* INNER_LINE */
}

static inline __attribute__((always_inline)) void middle(double until)
{
    inner(until); /* CALLS_INNER */
}

DISTINCT void work(double start)
{                        /* WORK_OPENS */
    SPIN(start + 0.18);  /* OWN_LINE */
    middle(start + 0.3); /* CALLS_MIDDLE */
}

int main(void)
{
    work(cpu_seconds());
    return 0;
}
