/* Eight threads on one CPU share a spinlock, so they spin while its holder has no CPU. */
#include "planted.h"

#include <sched.h>

static pthread_spinlock_t spinlock;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

DISTINCT static void update_table(bool spins)
{
    spins ? pthread_spin_lock(&spinlock) : pthread_mutex_lock(&mutex);
    compute(1000);
    spins ? pthread_spin_unlock(&spinlock) : pthread_mutex_unlock(&mutex);
}

DISTINCT static void *worker(void *unused)
{
    for (int update = 0; update < 16; update++)
        update_table(!is_mended());
    return unused;
}

int main(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE);
    in_threads(8, worker);
    return 0;
}
