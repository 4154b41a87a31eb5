/* step NAME MILLISECONDS: a step of a build or a script, which computes for about so long. */
#include "planted.h"

DISTINCT static void translate(long milliseconds)
{
    compute(1000 * milliseconds);
}

int main(int argc, char **argv)
{
    translate(argc > 2 ? strtol(argv[2], NULL, 10) : 0);
    return 0;
}
