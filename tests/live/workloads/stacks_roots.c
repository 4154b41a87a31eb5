/* stacks_roots CASE SECONDS: works in `leaf` on a stack that starts in one of several ways. */
#include "burn.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static double seconds;
static volatile int sink;
static _Alignas(16) char stack[256 << 10];

DISTINCT void leaf(void)
{
    burn(seconds);
}

DISTINCT void *in_thread(void *unused)
{
    leaf();
    sink++;
    return unused;
}

DISTINCT int in_clone(void *unused)
{
    leaf();
    return unused != NULL;
}

DISTINCT void in_coroutine(void)
{
    leaf();
    _exit(0);
}

#ifdef WITH_BOOST
void *make_fcontext(void *top, size_t size, void (*function)(void));
void jump_fcontext(void *context, void *argument);
#endif

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const char *name = argv[1];
    char *top = stack + sizeof stack - 64;
    pthread_t thread;
    seconds = strtod(argv[2], NULL);
    if (!strcmp(name, "main"))
        leaf();
    if (!strcmp(name, "thread") && !pthread_create(&thread, NULL, in_thread, NULL))
        pthread_join(thread, NULL);
    if (!strcmp(name, "clone"))
        waitpid(clone(in_clone, top, SIGCHLD, NULL), NULL, 0);
#ifdef __GLIBC__
    static ucontext_t context;
    if (!strcmp(name, "makecontext") && !getcontext(&context)) {
        context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
        makecontext(&context, in_coroutine, 0);
        setcontext(&context);
    }
#endif
#ifdef WITH_BOOST
    if (!strcmp(name, "boost"))
        jump_fcontext(make_fcontext(top, sizeof stack - 64, in_coroutine), NULL);
#endif
#ifdef __x86_64__
    /* As small coroutine libraries start one: with a return address of zero. */
    if (!strcmp(name, "zero"))
        __asm__ volatile("mov %0, %%rsp; xor %%ebp, %%ebp; push $0; jmp in_coroutine" : : "a"(top));
#endif
    return 0;
}
