/* Joins a thread that sleeps in select and then in poll, each without a descriptor. */
#include <poll.h>
#include <pthread.h>
#include <sys/select.h>

static void *nap(void *unused)
{
    select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = 400000});
    poll(NULL, 0, 400);
    return unused;
}

int main(void)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, nap, NULL) || pthread_join(thread, NULL);
}
