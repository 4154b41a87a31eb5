/* A background thread uses the most CPU time, but nothing waits for it. */
#include "planted.h"

DISTINCT static void *prefetch(void *unused)
{
    for (;;)
        compute(1000);
    return unused;
}

DISTINCT static void lay_out(void)
{
    compute(100000);
}

DISTINCT static void render(void)
{
    compute(is_mended() ? 30000 : 500000);
}

int main(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, prefetch, NULL) != 0)
        return 1;
    lay_out();
    render();
    return 0;
}
