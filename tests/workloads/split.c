/* split [SECONDS]: spends 75% of that much CPU time in hot and 25% in cold. */
#include "burn.h"

#include <stdlib.h>

DISTINCT void hot(double seconds)
{
    burn(seconds);
}

DISTINCT void cold(double seconds)
{
    burn(seconds);
}

int main(int argc, char **argv)
{
    double end = cpu_seconds() + (argc > 1 ? strtod(argv[1], NULL) : 0.4);
    /* Short rounds give any stretch of the run the same shares. Each call to cold makes up for
     * what the calls before it overshot. */
    double in_hot = 0, in_cold = 0;
    while (cpu_seconds() < end) {
        double start = cpu_seconds();
        hot(0.015);
        double middle = cpu_seconds();
        in_hot += middle - start;
        cold(in_hot / 3 - in_cold);
        in_cold += cpu_seconds() - middle;
    }
    return 0;
}
