/* tasks SCENE [COUNT]: processes and threads that come and go, each with a known CPU time.
 * Scenes for attaching create the file "ready", and go on when the file "go" appears. */
#include "burn.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): it defines a function. */
#define WORKER(name, seconds)                                                                      \
    DISTINCT void *name(void *unused)                                                              \
    {                                                                                              \
        burn(seconds);                                                                             \
        return unused;                                                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

WORKER(first, 0.1)
WORKER(second, 0.1)
WORKER(third, 0.1)
WORKER(fourth, 0.1)
WORKER(serve, 0.05)
WORKER(blink, 0.002)

typedef void *worker(void *);

static pthread_barrier_t barrier;
static int count;

static void await_file(const char *name)
{
    while (access(name, F_OK) != 0)
        usleep(10000);
}

static void be_ready(void)
{
    fclose(fopen("ready", "w"));
    await_file("go");
}

static pthread_t start_thread(worker *work, void *argument)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    pthread_t thread;
    if (pthread_create(&thread, &small, work, argument) != 0)
        exit(1);
    return thread;
}

static void start_child(worker *work)
{
    if (fork() == 0)
        _exit(work(NULL) != NULL);
}

static void await_children(void)
{
    while (wait(NULL) > 0) {
    }
}

static void *nothing(void *unused)
{
    return unused;
}

static void *after_barrier(void *work)
{
    pthread_barrier_wait(&barrier);
    return ((worker *)work)(NULL);
}

static void *third_after_go(void *unused)
{
    await_file("go");
    return third(unused);
}

static void children(void)
{
    start_child(first);
    start_child(second);
    start_child(third);
    start_child(fourth);
    await_children();
}

static void server(void)
{
    fclose(fopen("ready", "w"));
    for (;;) {
        start_child(serve);
        await_children();
    }
}

/* A thread and a child from before the attach, and one of each from after. */
static void family(void)
{
    start_child(third_after_go);
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t early = start_thread(after_barrier, first);
    be_ready();
    pthread_barrier_wait(&barrier);
    pthread_join(early, NULL);
    start_child(fourth);
    pthread_join(start_thread(second, NULL), NULL);
    await_children();
}

static void orphans(void)
{
    start_thread(first, NULL);
    start_thread(second, NULL);
    pthread_exit(NULL);
}

/* The main thread exits when the file "leave" appears. */
static void heir(void)
{
    start_thread(third_after_go, NULL);
    fclose(fopen("ready", "w"));
    await_file("leave");
    pthread_exit(NULL);
}

/* If they all ran at once, nothing else on the machine would. */
static void *blink_in_turn(void *unused)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&turn);
    blink(unused);
    pthread_mutex_unlock(&turn);
    return unused;
}

static void crowd(void)
{
    pthread_barrier_init(&barrier, NULL, count + 1);
    for (int i = 0; i < count; i++)
        pthread_detach(start_thread(after_barrier, blink_in_turn));
    be_ready();
    pthread_barrier_wait(&barrier);
    pthread_exit(NULL);
}

/* Threads start all the time, and so also while a profiler attaches. Once told to go, they work. */
static void *worker_for_later(void *unused)
{
    await_file("go");
    return blink(unused);
}

static void churn(void)
{
    fclose(fopen("ready", "w"));
    int made = 0;
    for (; made < count && access("go", F_OK) != 0; made++) {
        pthread_detach(start_thread(worker_for_later, NULL));
        pthread_join(start_thread(nothing, NULL), NULL);
        usleep(300);
    }
    printf("%d\n", made);
    pthread_exit(NULL);
}

static void forks(void)
{
    for (int i = 0; i < count; i++) {
        start_child(nothing);
        await_children();
    }
    first(NULL);
}

/* Executable pages, kept from merging by the pages between them. */
static void mappings(void)
{
    size_t page = (size_t)getpagesize(), slots = 10000;
    char *area = mmap(NULL, 2 * slots * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    FILE *self = fopen("/proc/self/exe", "r");
    for (int i = 0; i < count; i++)
        if (mmap(area + i % slots * 2 * page, page, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED,
                 fileno(self), 0) == MAP_FAILED)
            exit(1);
    children();
}

/* As a runtime might: many pages of code that come and go, and then children. */
static void remap(void)
{
    size_t page = (size_t)getpagesize(), slots = 20000;
    char *area = mmap(NULL, 2 * slots * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(area, 2 * slots * page);
    for (size_t i = slots; i--;)
        munmap(mmap(area + 2 * i * page, page, PROT_READ | PROT_EXEC,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
               page);
    forks();
}

DISTINCT void doze(void)
{
    for (int i = 0; i < 3; i++)
        usleep(300000);
    __asm__ volatile(""); /* no tail call */
}

static void sleeper(void)
{
    first(NULL);
    doze();
    second(NULL);
    third(NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"children", children}, {"server", server},     {"family", family},
                  {"orphans", orphans},   {"crowd", crowd},       {"churn", churn},
                  {"forks", forks},       {"mappings", mappings}, {"sleeper", sleeper},
                  {"remap", remap},       {"heir", heir}};
    count = argc > 2 ? atoi(argv[2]) : 0;
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    return 2;
}
