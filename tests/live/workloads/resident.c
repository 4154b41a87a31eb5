/* Touches known amounts of memory in the way that its argument names. So that a late recorder
 * changes nothing, it waits at times for some rounds of oprec, which is its parent or has its pid
 * in
 * ./recorder. With HURRY in the environment it never waits. */
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MB ((size_t)1 << 20)
#define PAGE ((size_t)getpagesize())
#define SITE(name)                                                                                 \
    static __attribute__((noinline)) void name(volatile char *at, size_t size)                     \
    {                                                                                              \
        for (size_t i = 0; i < size; i += PAGE) {                                                  \
            at[i] = __LINE__;                                                                      \
            pace();                                                                                \
        }                                                                                          \
    }

static int recorder = -1;
static _Thread_local size_t touched;

static long number_after(int fd, const char *key)
{
    char text[4096] = "";
    const char *at = pread(fd, text, sizeof text - 1, 0) > 0 ? strstr(text, key) : NULL;
    return at ? atol(at + strlen(key)) : -1;
}

static void find_recorder(pid_t pid)
{
    char pattern[64];
    glob_t found;
    snprintf(pattern, sizeof pattern, "/proc/%d/task/*/status", pid);
    while (recorder < 0 && !getenv("HURRY") && glob(pattern, 0, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc && recorder < 0; i++) {
            int fd = open(found.gl_pathv[i], O_RDONLY);
            if (number_after(fd, "Name:\toprec-resident") >= 0)
                recorder = fd;
            else
                close(fd);
        }
        globfree(&found);
    }
}

static void wait_rounds(long rounds)
{
    const char *key = "\nvoluntary_ctxt_switches:";
    long now = number_after(recorder, key);
    for (long until = now + rounds; now >= 0 && now < until; now = number_after(recorder, key))
        usleep(200);
}

static void pace(void)
{
    if (++touched % (4 * MB / PAGE) == 0)
        wait_rounds(2);
}

static void settle(void)
{
    wait_rounds(200);
}

static char *map(size_t size, int flags, int advice)
{
    char *at = mmap(NULL, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
    madvise(at, size, advice);
    return at;
}

static char *fresh(size_t size)
{
    return map(size, MAP_PRIVATE, MADV_NOHUGEPAGE);
}

SITE(first)
SITE(second)
SITE(other)

/* 120 MB that are freed, and then 80 MB elsewhere that stay. */
static void replace(void)
{
    char *old = fresh(120 * MB), *new = fresh(80 * MB);
    first(old, 120 * MB);
    settle();
    munmap(old, 120 * MB);
    second(new, 80 * MB);
}

/* Two sites take turns for 300 MB, with so many pages each. */
static void alternate(size_t one, size_t two)
{
    char *at = fresh(310 * MB);
    for (const char *end = at + 300 * MB; at < end; at += (one + two) * PAGE) {
        first(at, one * PAGE);
        second(at + one * PAGE, two * PAGE);
    }
}

/* The same 80 MB, six times over. */
static void reuse(void)
{
    char *at = fresh(80 * MB);
    for (int i = 0; i < 6; i++) {
        madvise(at, 80 * MB, MADV_DONTNEED);
        (i < 5 ? first : second)(at, 80 * MB);
    }
}

/* The same 20 MB, thirty times over and out of order. */
static void shuffle(void)
{
    size_t size = 20 * MB;
    char *at = fresh(size);
    for (int i = 0; i < 30; i++) {
        madvise(at, size, MADV_DONTNEED);
        for (size_t done = 0; done < size; done += PAGE)
            (i < 29 ? first : second)(at + done * 1237 % size, PAGE);
    }
}

/* 80 MB of anonymous memory, and as much of three kinds that are not. */
static void kinds(void)
{
    first(fresh(80 * MB), 80 * MB);
    other(map(80 * MB, MAP_SHARED, MADV_NOHUGEPAGE), 80 * MB);
    int file = memfd_create("file", 0);
    if (ftruncate(file, 80 * MB) != 0)
        exit(1);
    volatile char *mapped = mmap(NULL, 80 * MB, PROT_READ, MAP_PRIVATE, file, 0);
    volatile char *zeros = fresh(80 * MB);
    for (size_t i = 0; i < 80 * MB; i += PAGE, pace())
        (void)(mapped[i] + zeros[i]);
}

/* 200 MB in huge pages, of which 80 are then given back. */
static void huge(void)
{
    char *at = map(202 * MB, MAP_PRIVATE, MADV_HUGEPAGE);
    at += -(size_t)at % (2 * MB);
    first(at, 120 * MB);
    second(at + 120 * MB, 80 * MB);
    settle();
    madvise(at + 120 * MB, 80 * MB, MADV_DONTNEED);
}

/* Small pages in haste, and then 120 MB of huge ones that are not adjacent. */
static void scatter(void)
{
    char *at = map(242 * MB, MAP_PRIVATE, MADV_HUGEPAGE);
    at += -(size_t)at % (2 * MB);
    first(fresh(39 * MB), 39 * MB);
    for (size_t i = 0; i < 240 * MB; i += 4 * MB) {
        second(at + i, 2 * MB);
        wait_rounds(10);
    }
}

static void *thread(void *unused)
{
    second(fresh(40 * MB), 40 * MB);
    return unused;
}

/* 80 MB from threads that have ended, and 80 MB from the last, which outlives the main one. */
static void *last_thread(void *main_thread)
{
    pthread_join((pthread_t)main_thread, NULL);
    first(fresh(80 * MB), 80 * MB);
    settle();
    exit(0);
}

static void threads(void)
{
    pthread_t all[3];
    for (int i = 0; i < 2; i++)
        pthread_create(&all[i], NULL, thread, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(all[i], NULL);
    pthread_create(&all[2], NULL, last_thread, (void *)pthread_self());
    pthread_exit(NULL);
}

/* 80 MB that a vfork and two forks share, and 40 MB more in each of the forks. */
static void family(void)
{
    first(fresh(80 * MB), 80 * MB);
    /* NOLINTBEGIN(clang-analyzer-*fork): the child must last long enough to be seen. */
    if (!vfork()) {
        settle();
        _exit(0);
    }
    /* NOLINTEND(clang-analyzer-*fork) */
    int done[2];
    if (pipe(done) != 0)
        exit(1);
    for (int i = 0; i < 2; i++)
        if (!fork()) {
            second(fresh(40 * MB), 40 * MB);
            close(done[1]);
            if (read(done[0], &i, 1) == 0)
                settle();
            _exit(0);
        }
    close(done[1]);
    while (wait(NULL) > 0)
        continue;
}

int main(int argc, char **argv)
{
    const char *way = argv[1];
    pid_t pid = getppid();
    if (!strcmp(way, "attached")) {
        first(fresh(80 * MB), 80 * MB);
        puts("ready");
        fflush(stdout);
        for (FILE *file; !(file = fopen("recorder", "r")) || fscanf(file, "%d", &pid) != 1;)
            usleep(10000);
    }
    find_recorder(pid);
    if (!strcmp(way, "attached") || !strcmp(way, "keep"))
        second(fresh(80 * MB), 80 * MB);
    else if (!strcmp(way, "replace") || !strcmp(way, "killed"))
        replace();
    else if (!strcmp(way, "alternate") && argc == 4)
        alternate((size_t)atol(argv[2]), (size_t)atol(argv[3]));
    else if (!strcmp(way, "reuse"))
        reuse();
    else if (!strcmp(way, "shuffle"))
        shuffle();
    else if (!strcmp(way, "kinds"))
        kinds();
    else if (!strcmp(way, "huge"))
        huge();
    else if (!strcmp(way, "scatter"))
        scatter();
    else if (!strcmp(way, "threads"))
        threads();
    else if (!strcmp(way, "family"))
        family();
    else if (!strcmp(way, "exec"))
        first(fresh(120 * MB), 120 * MB);
    settle();
    if (!strcmp(way, "exec"))
        execl(argv[0], argv[0], "keep", NULL);
    if (!strcmp(way, "killed"))
        raise(SIGKILL);
    return 0;
}
