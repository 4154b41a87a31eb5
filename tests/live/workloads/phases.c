/* phases: spends 40% of its CPU time in early, then 40% in late, then 20% in a second thread, whose
 * name is markup. Only that thread touches much memory. */
#include "burn.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

DISTINCT void early(void)
{
    burn(0.2); /* </script><b>& */
}

DISTINCT void late(void)
{
    burn(0.2);
}

DISTINCT void touch(void)
{
    for (int i = 0; i < 1000; i++) {
        volatile char *page =
            mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (page == MAP_FAILED)
            abort();
        *page = 1;
    }
}

DISTINCT void *aside(void *unused)
{
    pthread_setname_np(pthread_self(), "</script><b>&");
    touch();
    burn(0.1);
    return unused;
}

int main(void)
{
    early();
    late();
    pthread_t thread;
    return pthread_create(&thread, NULL, aside, NULL) || pthread_join(thread, NULL);
}
