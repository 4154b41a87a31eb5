// Leaves its callers by an exception, by longjmp and for a coroutine, to step through. With an
// argument it stops with SIGTRAP first, once every symbol has been bound.
#include <setjmp.h>
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

#define FUNCTION static __attribute__((noinline)) void

static volatile int sink;
static jmp_buf place;
static ucontext_t thread, coroutine;

struct Guard {
    ~Guard()
    {
        sink = 0;
    }
};

FUNCTION leave(bool throws)
{
    if (sink)
        return;
    if (throws)
        throw 1;
    longjmp(place, 1);
}

FUNCTION clean_up()
{
    Guard guard;
    leave(true);
}

FUNCTION rethrow()
{
    try {
        clean_up();
    } catch (...) {
        throw;
    }
}

FUNCTION yield()
{
    for (;;)
        swapcontext(&coroutine, &thread);
}

FUNCTION tour()
{
    try {
        rethrow();
    } catch (int) {
        sink = 0;
    }
    if (!setjmp(place))
        leave(false);
    static char stack[1 << 16];
    getcontext(&coroutine);
    coroutine.uc_stack.ss_sp = stack;
    coroutine.uc_stack.ss_size = sizeof stack / 2;
    makecontext(&coroutine, yield, 0);
    for (int i = 0; i < 3; i++)
        swapcontext(&thread, &coroutine);
}

// NOLINTNEXTLINE(bugprone-exception-escape): tour catches it
int main(int argc, char **)
{
    tour();
    if (argc > 1)
        raise(SIGTRAP);
    tour();
    _exit(0);
}
