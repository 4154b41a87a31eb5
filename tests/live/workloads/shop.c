/* shop [MS]: the program of the recordings in tests/data/frozen. Two workers serve requests, which
 * parse, sort for MS (2) ms and share a lock. A child works inside a span, a thread idles, a sleep
 * is long enough to be stored in pieces, and the last span never ends. */
#include "../../../record/source/spans/oprec.h"
#include "burn.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t till = PTHREAD_MUTEX_INITIALIZER;
static double sort_seconds = 0.002;

static inline __attribute__((always_inline)) void scan(void)
{
    burn(0.002);
}

static inline __attribute__((always_inline)) int flush(void)
{
    return usleep(4000) + 1;
}

DISTINCT int parse(int depth)
{
    volatile int below = depth ? parse(depth - 1) : 0;
    if (depth == 1)
        scan();
    return below + 1;
}

static int compare(const void *one, const void *other)
{
    return *(const int *)one - *(const int *)other;
}

DISTINCT void sort(void)
{
    int numbers[1000];
    for (double until = cpu_seconds() + sort_seconds; cpu_seconds() < until;) {
        for (int i = 0; i < 1000; i++)
            numbers[i] = i * 7919 % 1009;
        qsort(numbers, 1000, sizeof *numbers, compare);
    }
}

DISTINCT int pay(void)
{
    pthread_mutex_lock(&till);
    flush();
    return pthread_mutex_unlock(&till) + 1;
}

DISTINCT void *serve(void *name)
{
    pthread_setname_np(pthread_self(), name);
    for (int i = 0; i < 6; i++) {
        oprec_span_begin("request");
        parse(1 + i % 3);
        sort();
        oprec_span_begin("payment");
        pay();
        oprec_span_end();
        oprec_span_end();
    }
    return NULL;
}

DISTINCT void *watch(void *name)
{
    pthread_setname_np(pthread_self(), name);
    poll(NULL, 0, -1);
    return NULL;
}

DISTINCT int restock(void)
{
    size_t size = 1 << 20;
    char *shelves = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (shelves == MAP_FAILED)
        return 1;
    memset(shelves, 1, size);
    burn(0.02);
    return flush() != 1;
}

int main(int argc, char **argv)
{
    pthread_t idler, workers[2];
    if (argc > 1)
        sort_seconds = strtod(argv[1], NULL) / 1000;
    oprec_span_begin("opening");
    pid_t child = fork();
    if (!child)
        _exit(restock());
    waitpid(child, NULL, 0);
    oprec_span_end();

    pthread_create(&idler, NULL, watch, "watcher");
    pthread_create(&workers[0], NULL, serve, "clerk");
    pthread_create(&workers[1], NULL, serve, "clerk \"2\", b");
    burn(0.02);
    for (int i = 0; i < 2; i++)
        pthread_join(workers[i], NULL);

    oprec_span_begin("closing");
    usleep(2200000);
    return parse(1) != 2;
}
