/* One function does most of the work. */
#include "planted.h"

DISTINCT static void parse(void)
{
    compute(50000);
}

DISTINCT static void checksum(void)
{
    compute(is_mended() ? 30000 : 600000);
}

int main(void)
{
    parse();
    checksum();
    return 0;
}
