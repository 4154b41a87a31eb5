/* Healthy: two threads share the work evenly. */
#include "planted.h"

DISTINCT static void *solve_half(void *unused)
{
    compute(500000);
    return unused;
}

int main(void)
{
    in_threads(2, solve_half);
    return 0;
}
