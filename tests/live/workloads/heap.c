/* Programs whose heaps are known. Each function that allocates is named for what it does, and holds
 * 8 MB unless it says otherwise. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define SITE __attribute__((noinline)) static void
#define CHECK(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), _exit(1)))

enum {
    MB = 1 << 20,
    HELD = 8 * MB,
    BLOCK = 256,
    BLOCKS = HELD / BLOCK
};

static void *volatile last;
static void *blocks[BLOCKS];
static char **words;

#define KEEPS(name, call)                                                                          \
    SITE name(void)                                                                                \
    {                                                                                              \
        for (int i = 0; i < BLOCKS; i++)                                                           \
            last = blocks[i] = (call);                                                             \
    }

KEEPS(by_malloc, malloc(BLOCK))
KEEPS(by_calloc, calloc(4, BLOCK / 4))
KEEPS(by_realloc, realloc(last = malloc(1), BLOCK))
KEEPS(by_reallocarray, reallocarray(NULL, 4, BLOCK / 4))
KEEPS(by_aligned_alloc, aligned_alloc(64, BLOCK))
KEEPS(by_memalign, memalign(64, BLOCK))
KEEPS(by_posix_memalign, posix_memalign(&blocks[i], 64, BLOCK) ? NULL : blocks[i])
KEEPS(freed, malloc(BLOCK))

static void free_blocks(void)
{
    for (int i = 0; i < BLOCKS; i++)
        free(blocks[i]);
}

SITE not_resized(void)
{
    volatile size_t too_much = PTRDIFF_MAX;
    last = malloc(HELD);
    CHECK(!realloc(last, too_much));
}

__attribute__((always_inline)) static inline void *map(size_t size, int rights, int flags)
{
    return last = mmap(NULL, size, rights, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

SITE unmapped_in_part(void)
{
    char *start = map(2 * HELD, PROT_READ | PROT_WRITE, 0);
    munmap(start, 2 * MB);
    munmap(start + 5 * MB, 5 * MB);
    last = mmap(start + 15 * MB, MB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

SITE remapped(void)
{
    last = mremap(map(MB, PROT_READ | PROT_WRITE, 0), MB, HELD, MREMAP_MAYMOVE);
}

SITE reserved(void)
{
    map(HELD, PROT_NONE, 0);
    map(HELD, PROT_READ | PROT_WRITE, MAP_STACK);
    last = mmap(map(HELD, PROT_NONE, 0), HELD, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

static void calls(void)
{
    by_malloc(), by_calloc(), by_realloc(), by_reallocarray();
    by_aligned_alloc(), by_memalign(), by_posix_memalign();
    unmapped_in_part(), remapped(), reserved();
    not_resized();
    freed();
    errno = EDOM;
    free_blocks();
    CHECK(errno == EDOM);
}

static void killed(void)
{
    by_malloc();
    freed();
    free_blocks();
    raise(SIGKILL);
}

/* 100 bytes at a time, and 4 GB in all. */
SITE churned(void)
{
    for (int i = 0; i < 40000000; i++)
        free(last = malloc(100));
}

static void churn(void)
{
    by_malloc();
    churned();
    by_calloc();
}

SITE grown(void)
{
    last = NULL;
    for (size_t size = 4 * MB; size <= HELD; size += 4)
        last = realloc(last, size);
}

SITE repeated(void)
{
    for (int i = 0; i < 1 << 20; i++)
        free(last = malloc(MB));
}

static void repeats(void)
{
    grown(), repeated();
}

static void *in_thread(void *unused)
{
    by_calloc();
    return unused;
}

SITE descend(int depth)
{
    volatile char frame[1000];
    frame[0] = 0;
    if (depth)
        descend(depth - 1);
    else
        last = malloc(HELD);
    frame[1] = frame[0];
}

SITE in_coroutine(void)
{
    descend(10);
    last = NULL;
}

SITE in_handler(int signal)
{
    last = malloc(HELD + 0 * (size_t)signal);
}

/* A stack with nothing that can be read on either side. */
static stack_t fenced_stack(void)
{
    char *start = map(3 << 16, PROT_NONE, 0);
    CHECK(mprotect(start + (1 << 16), 1 << 16, PROT_READ | PROT_WRITE) == 0);
    return (stack_t){.ss_sp = start + (1 << 16), .ss_size = 1 << 16};
}

static void run_coroutine(stack_t stack)
{
    ucontext_t back, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = stack;
    coroutine.uc_link = &back;
    makecontext(&coroutine, in_coroutine, 0);
    swapcontext(&back, &coroutine);
}

static void stacks(void)
{
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
    CHECK(!pthread_create(&thread, &small, in_thread, NULL) && !pthread_join(thread, NULL));
    descend(200);
    run_coroutine(fenced_stack());
}

static void cut(void)
{
    stack_t stack = fenced_stack();
    sigaltstack(&stack, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = in_handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    descend(400);
}

/* Any call but those that the program makes itself kills it. */
static void sandboxed(void)
{
#define ALLOW(name)                                                                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        ALLOW(brk),
        ALLOW(mmap),
        ALLOW(getrandom),
        ALLOW(rt_sigprocmask),
        ALLOW(clock_gettime),
        ALLOW(exit_group),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)};
    stack_t stack = fenced_stack();
    closefrom(3);
    CHECK(chroot("/proc/self/fdinfo") == 0 ? setuid(65534) == 0 || errno == EINVAL : 1);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                &(struct sock_fprog){sizeof rules / sizeof *rules, rules}) == 0);
    by_malloc();
    run_coroutine(stack);
    _exit(0);
}

/* The child frees its copy of what the parent keeps. */
static void forks(void)
{
    by_malloc();
    if (fork() == 0) {
        free_blocks();
        by_calloc();
        _exit(0);
    }
    wait(NULL);
}

static void child(void)
{
    CHECK(!getenv("LD_PRELOAD") && !getenv("OPREC_HEAP"));
    last = malloc(HELD);
}

/* Nine children hold 8 MB each. */
static void children(void)
{
    char *self = words[0], *arguments[] = {self, "child", NULL}, *none[] = {NULL}, line[4096];
    pid_t pid;
    snprintf(line, sizeof line, "test \"'$0\" = \"'sh\" && %s child", self);
    CHECK(system(line) == 0 && pclose(popen(line, "r")) == 0);
    CHECK(!posix_spawn(&pid, self, NULL, NULL, arguments, none));
    CHECK(!posix_spawnp(&pid, self, NULL, NULL, arguments, environ));
    if (!vfork()) /* NOLINT(clang-analyzer-security.insecureAPI.vfork): programs do use it. */
        _exit(execve(self, arguments, NULL));
    if (!fork())
        _exit(execlp("env", "env", "-i", self, "child", NULL));
    if (!fork())
        _exit(execle(self, self, "child", NULL, none));
    if (!fork())
        _exit(execv(self, arguments));
    if (!fork())
        _exit(fexecve(open(self, O_RDONLY), arguments, none));
    for (int status; wait(&status) > 0;)
        CHECK(status == 0);
    CHECK(execvp("./no-such-program", arguments) == -1 && errno == ENOENT);
}

void plugged_in(void);
void plugged_in(void)
{
    last = malloc(HELD);
}

static void plugin(void)
{
    CHECK(!dlerror() && !dlsym(RTLD_DEFAULT, "mallocx") && !dlsym(RTLD_DEFAULT, "_Znwm"));
    ((void (*)(void))dlsym(dlopen(words[2], RTLD_NOW), "plugged_in"))();
    _exit(0);
}

static void await(const char *file)
{
    while (access(file, F_OK) != 0)
        usleep(10000);
}

/* It starts the next program as Go does, past the C library. */
static void bare(void)
{
    CHECK(!syscall(SYS_execve, words[2], words + 2, environ));
}

static void touched(void)
{
    last = memset(malloc(HELD), 1, HELD);
    await("end");
}

/* It allocates and frees far more than oprec has room for, between the files `go` and `done`. */
static void flood(void)
{
    by_malloc();
    freed();
    close(creat("ready", 0644));
    await("go");
    for (int i = 0; i < 100000; i++)
        munmap(map(MB, PROT_READ | PROT_WRITE, 0), MB);
    free_blocks();
    close(creat("done", 0644));
    await("end");
}

int main(int count, char **arguments)
{
#define MODE(name)                                                                                 \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {MODE(calls), MODE(killed),    MODE(churn), MODE(repeats),  MODE(stacks),
                 MODE(cut),   MODE(sandboxed), MODE(forks), MODE(children), MODE(plugin),
                 MODE(child), MODE(flood),     MODE(bare),  MODE(touched)};
    words = arguments;
    for (size_t i = 0; count > 1 && i < sizeof modes / sizeof *modes; i++)
        if (!strcmp(arguments[1], modes[i].name))
            modes[i].run();
    return 0;
}
