/* stacks CASE SECONDS: spends its time at the end of a known chain of calls. */
#include "burn.h"

#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static double seconds;
static volatile int sink;

/* Work after the call keeps it from becoming a jump. */
#define CALL(call) ((call), sink++)

DISTINCT void leaf(void)
{
    burn(seconds);
}

DISTINCT void inner(void)
{
    CALL(leaf());
}

DISTINCT void outer(void)
{
    CALL(inner());
}

/* The kernel copies a stack only up to the first page that was never touched. */
DISTINCT void touch(char *bytes, size_t size)
{
    memset(bytes, sink, size);
}

DISTINCT void frame_16k(void)
{
    char bytes[16 << 10];
    touch(bytes, sizeof bytes);
    CALL(leaf());
}

DISTINCT void frame_48k(void)
{
    char bytes[48 << 10];
    touch(bytes, sizeof bytes);
    CALL(leaf());
}

DISTINCT void frame_200k(void)
{
    char bytes[200 << 10];
    touch(bytes, sizeof bytes);
    CALL(leaf());
}

/* For this, GCC on x86 finds the frame with a DWARF expression. */
DISTINCT void realigned(void)
{
    _Alignas(256) char bytes[256];
    touch(bytes, sizeof bytes);
    touch(alloca(sink + 100), 100);
    CALL(leaf());
}

DISTINCT void recurse(int depth)
{
    if (depth > 1)
        CALL(recurse(depth - 1));
    else
        CALL(leaf());
}

DISTINCT void clock_loop(void)
{
    for (double until = cpu_seconds() + seconds; cpu_seconds() < until;) {
        struct timespec now;
        for (int i = 0; i < 2000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
    }
}

DISTINCT void system_calls(void)
{
    for (double until = cpu_seconds() + seconds; cpu_seconds() < until;) {
    }
}

DISTINCT void library_calls(void)
{
    for (double until = cpu_seconds() + seconds; cpu_seconds() < until;) {
        for (int i = 0; i < 100000; i++)
            sink = pthread_getconcurrency();
    }
}

static volatile sig_atomic_t handled;

DISTINCT void handler(int number)
{
    CALL(leaf());
    handled = number;
}

DISTINCT void large_handler(int number)
{
    CALL(frame_16k());
    handled = number;
}

/* It calls nothing, so on arm64 and ppc64 its return address is in a register. */
DISTINCT void interrupted(void)
{
    while (!handled) {
    }
}

static void await_signal(void (*function)(int), int flags)
{
    static char stack[64 << 10];
    timer_t timer;
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = function, .sa_flags = flags}, NULL);
    timer_create(CLOCK_THREAD_CPUTIME_ID, NULL, &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 2000000}, NULL);
}

DISTINCT void *thread_main(void *unused)
{
    CALL(outer());
    return unused;
}

DISTINCT void frameless(void)
{
    for (int i = 0; i < 200000; i++)
        sink++;
}

DISTINCT void calls_frameless(void)
{
    for (double until = cpu_seconds() + seconds; cpu_seconds() < until;)
        frameless();
}

DISTINCT void *brief(void *unused)
{
    return unused;
}

/* Starts 100 threads, however long that takes. */
DISTINCT void spawn(void)
{
    pthread_t thread;
    for (int i = 0; i < 100; i++) {
        if (!pthread_create(&thread, NULL, brief, NULL))
            pthread_join(thread, NULL);
    }
}

/* Machine code that calls its argument from a frame with a frame pointer, or a back chain. */
#if defined __x86_64__
static const uint8_t generated[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#elif defined __aarch64__
static const uint32_t generated[] = {0xa9be7bfd, 0x910003fd, 0xd63f0000, 0xa8c27bfd, 0xd65f03c0};
#else
static const uint32_t generated[] = {0x7c0802a6, 0xf8010010, 0xf821ffc1, 0x7c6c1b78, 0x7d8903a6,
                                     0x4e800421, 0x38210040, 0xe8010010, 0x7c0803a6, 0x4e800020};
#endif

DISTINCT void run_generated(void)
{
    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, generated, sizeof generated);
    mprotect(code, 4096, PROT_READ | PROT_EXEC);
    __builtin___clear_cache(code, code + sizeof generated);
    CALL(((void (*)(void (*)(void)))code)(leaf));
}

/* Overwrites its callers' frames with pointers to code, pointers to the stack, and noise. */
DISTINCT void smash(void)
{
    volatile uintptr_t *words = __builtin_frame_address(0);
    for (uintptr_t i = 0, noise = 1; i < 48; i++) {
        noise = noise * 6364136223846793005U + 1442695040888963407U;
        words[i] = i % 3 == 1 ? noise : i % 3 ? (uintptr_t)&words[noise >> 59] : (uintptr_t)outer;
    }
    leaf();
    _Exit(0);
}

#ifdef __x86_64__
/* Neither has unwind rules or a frame pointer. */
__asm__(".pushsection .text\n"
        ".type bare_leaf, @function\n"
        "bare_leaf: mov $200000, %eax; 1: dec %eax; jnz 1b; ret\n"
        ".size bare_leaf, . - bare_leaf\n"
        ".type bare_caller, @function\n"
        "bare_caller: sub $40, %rsp; call leaf; add $40, %rsp; ret\n"
        ".size bare_caller, . - bare_caller\n"
        ".popsection");
void bare_leaf(void), bare_caller(void);

DISTINCT void assembly(void)
{
    for (double until = cpu_seconds() + seconds; cpu_seconds() < until;)
        bare_leaf();
    CALL(bare_caller());
}
#endif

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"chain", outer},          {"16k", frame_16k},       {"48k", frame_48k},
        {"200k", frame_200k},      {"realigned", realigned}, {"clock", clock_loop},
        {"syscall", system_calls}, {"plt", library_calls},   {"jit", run_generated},
        {"smash", smash},          {"spawn", spawn},         {"frameless", calls_frameless},
#ifdef __x86_64__
        {"assembly", assembly},
#endif
    };
    if (argc != 3)
        return 2;
    const char *name = argv[1];
    seconds = strtod(argv[2], NULL);
    pthread_t thread;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (!strcmp(name, cases[i].name))
            cases[i].run();
    }
    if (!strcmp(name, "signal") || !strcmp(name, "altstack")) {
        await_signal(handler, name[0] == 'a' ? SA_ONSTACK : 0);
        interrupted();
    } else if (!strcmp(name, "large-handler")) {
        await_signal(large_handler, 0);
        interrupted();
    } else if (!strcmp(name, "thread") && !pthread_create(&thread, NULL, thread_main, NULL)) {
        pthread_join(thread, NULL);
    } else if (strtol(name, NULL, 10) && !strchr(name, 'k')) {
        recurse((int)strtol(name, NULL, 10));
    }
    return 0;
}
