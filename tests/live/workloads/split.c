/* split [SECONDS]: spends 75% of that much CPU time in hot and 25% in cold. */
#include "burn.h"

#include <stdlib.h>

/* ROUND is the seconds in hot before each turn of cold. CPU timers know a stretch only to within a
 * tick, so for them there is just one. */
#ifdef FOR_TIMERS
#define ROUND 9
#define BURN burn_through_ticks
#else
#define ROUND 0.015
#define BURN burn
#endif

DISTINCT double hot(double seconds)
{
    return BURN(seconds);
}

DISTINCT double cold(double seconds)
{
    return BURN(seconds);
}

int main(int argc, char **argv)
{
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 0.4;
    /* Short rounds give any stretch of the run the same shares. Each call to cold makes up for
     * what the calls before it overshot. */
    double in_hot = 0, in_cold = 0;
    for (double left; (left = 0.75 * seconds - in_hot) > 0;) {
        in_hot += hot(left < ROUND ? left : ROUND);
        in_cold += cold(in_hot / 3 - in_cold);
    }
    return 0;
}
