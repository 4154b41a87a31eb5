/* three_in_four ROUNDS: a loop that calls `often` in three rounds of four, and else `seldom`. The
 * choice follows no short pattern, so that a sampling period cannot keep step with it. */
#include "burn.h"

#include <stdlib.h>

static volatile long sink;

DISTINCT void often(void)
{
    sink += 1;
}

DISTINCT void seldom(void)
{
    sink += 2;
}

int main(int argc, char **argv)
{
    unsigned long long state = 1;
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        if (state >> 62)
            often();
        else
            seldom();
    }
    return 0;
}
