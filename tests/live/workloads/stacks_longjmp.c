/* Leaves its callers by longjmp, to step through. With an argument it stops with SIGTRAP first,
 * once every symbol has been bound. */
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

#define FUNCTION static __attribute__((noinline)) void

static volatile int sink;
static jmp_buf place;

FUNCTION leave(void)
{
    if (!sink)
        longjmp(place, 1);
}

FUNCTION pass(void)
{
    leave();
    sink = 0;
}

FUNCTION tour(void)
{
    if (!setjmp(place))
        pass();
}

int main(int argc, char **argv)
{
    (void)argv;
    tour();
    if (argc > 1)
        raise(SIGTRAP);
    for (int i = 0; i < 100; i++)
        tour();
    _exit(0);
}
