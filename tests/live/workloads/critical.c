/* Programs in which one function, `critical`, takes the elapsed time, while `beside` runs off the
 * critical path. The argument picks one. */
#include "burn.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    ROUNDS = 8
};

static pthread_barrier_t barrier;

static __attribute__((noinline)) void beside(long ms)
{
    burn((double)ms / 1000);
}

static __attribute__((noinline)) void critical(long ms)
{
    if (nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL) != 0)
        perror("nanosleep");
}

static void *once(void *is_critical)
{
    is_critical ? critical(800) : beside(20);
    return NULL;
}

static void *in_rounds(void *is_critical)
{
    for (int round = 0; round < ROUNDS; round++) {
        is_critical ? critical(100) : beside(2);
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

static void *only_waits(void *unused)
{
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    const char *which = argc > 1 ? argv[1] : "";
    pthread_t threads[3];
    if (strcmp(which, "polls") == 0) {
        if (fork() == 0) {
            critical(800);
            return 0;
        }
        while (waitpid(-1, NULL, WNOHANG) == 0)
            usleep(20000);
        return 0;
    }
    bool has_rounds = strcmp(which, "rounds") == 0;
    pthread_barrier_init(&barrier, NULL, 3);
    pthread_create(&threads[0], NULL, has_rounds ? in_rounds : once, threads);
    pthread_create(&threads[1], NULL, has_rounds ? in_rounds : once, NULL);
    pthread_create(&threads[2], NULL, only_waits, NULL);
    for (int round = 0; has_rounds && round < ROUNDS; round++)
        pthread_barrier_wait(&barrier);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    return 0;
}
