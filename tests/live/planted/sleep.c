/* A loop pauses after each small job. */
#include "planted.h"

DISTINCT static void do_job(void)
{
    compute(1000);
}

DISTINCT static void back_off(void)
{
    if (!is_mended())
        usleep(30000);
}

int main(void)
{
    for (int job = 0; job < 20; job++) {
        do_job();
        back_off();
    }
    return 0;
}
