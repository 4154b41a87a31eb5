/* One thread loads the input before two work on it. */
#include "planted.h"

DISTINCT static void *load_half(void *unused)
{
    compute(280000);
    return unused;
}

DISTINCT static void *solve_half(void *unused)
{
    compute(120000);
    return unused;
}

int main(void)
{
    if (is_mended()) {
        in_threads(2, load_half);
    } else {
        load_half(NULL);
        load_half(NULL);
    }
    in_threads(2, solve_half);
    return 0;
}
