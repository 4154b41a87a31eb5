/* Four threads do their work while they hold one mutex. */
#include "planted.h"

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;

DISTINCT static void post_entry(void)
{
    compute(is_mended() ? 4000 : 0);
    pthread_mutex_lock(&ledger);
    compute(is_mended() ? 0 : 4000);
    pthread_mutex_unlock(&ledger);
}

DISTINCT static void *clerk(void *unused)
{
    for (int entry = 0; entry < 40; entry++) {
        post_entry();
        compute(200);
    }
    return unused;
}

int main(void)
{
    in_threads(4, clerk);
    return 0;
}
