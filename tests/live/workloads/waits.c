/* waits MODE: threads that wait in known ways, for known times. */
#include "burn.h"

#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

DISTINCT int nap(int ms)
{
    return usleep((useconds_t)ms * 1000) + 1;
}

DISTINCT int watch(int ms)
{
    return poll(NULL, 0, ms) + 1;
}

DISTINCT void *doze(void *argument)
{
    pause();
    return argument;
}

DISTINCT void *queue(void *argument)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    return argument;
}

DISTINCT int hog(void)
{
    pthread_t thread;
    pthread_mutex_lock(&mutex);
    pthread_create(&thread, NULL, queue, NULL);
    nap(150);
    pthread_mutex_unlock(&mutex);
    return pthread_join(thread, NULL) + 1;
}

DISTINCT int contend(void)
{
    burn(0.15);
    return nap(100) + 1;
}

/* The kernel's account of the thread's time on a run queue so far. */
static long queued_ns(void)
{
    char account[100] = "";
    FILE *file = fopen("/proc/thread-self/schedstat", "r");
    if (!file || !fgets(account, sizeof account, file) || !strchr(account, ' '))
        _exit(1);
    fclose(file);
    return strtol(strchr(account, ' '), NULL, 10);
}

/* Returns its own duration, and gives the time for which contend was queued. */
DISTINCT long live(long *queued)
{
    struct timespec from, to;
    clock_gettime(CLOCK_MONOTONIC, &from);
    long before = queued_ns();
    contend();
    *queued = queued_ns() - before;
    clock_gettime(CLOCK_MONOTONIC, &to);
    return (to.tv_sec - from.tv_sec) * 1000000000 + to.tv_nsec - from.tv_nsec;
}

/* Printing can wait too, so it is outside what is timed. */
static void *live_and_tell(void *argument)
{
    long queued = 0, life = live(&queued);
    printf("%d %ld %ld\n", gettid(), life, queued);
    return argument;
}

static int there[2], back[2];

DISTINCT void *echo(void *argument)
{
    for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;) {
    }
    return argument;
}

DISTINCT int ask(void)
{
    char byte = 0;
    return write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1;
}

/* Two threads pass a byte to and fro, with one long wait half way. */
static int ping_pong(long rounds, int nap_ms)
{
    pthread_t thread;
    if (pipe(there) != 0 || pipe(back) != 0)
        return 1;
    pthread_create(&thread, NULL, echo, NULL);
    for (long round = 0; round < rounds && ask(); round++)
        if (round == rounds / 2)
            nap(nap_ms);
    close(there[1]);
    return pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    pthread_t threads[2];
    if (strcmp(mode, "lock") == 0)
        return !hog();
    if (strcmp(mode, "ping-pong") == 0 && argc == 4)
        return ping_pong(strtol(argv[2], NULL, 10), (int)strtol(argv[3], NULL, 10));
    if (strcmp(mode, "naps") == 0 && argc == 3) {
        for (int i = 0; i < 100; i++)
            nap((int)strtol(argv[2], NULL, 10));
        return 0;
    }
    if (strcmp(mode, "turns") == 0) {
        /* Waits of two kinds, many of them about as long as it takes to notice one. */
        for (int i = 0; i < 40; i++)
            nap(i % 10 ? 3 + i % 5 : 250), watch(i % 10 ? 3 + i % 4 : 250);
        return 0;
    }
    bool dozes = strcmp(mode, "doze") == 0;
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, dozes ? doze : live_and_tell, NULL);
    if (dozes)
        doze(NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
