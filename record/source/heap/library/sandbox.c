/* Watches for a process that restricts itself, after which the library asks less of the kernel. */
#include "record/source/heap/library/shapes.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>

bool gives_up_rights;
THREAD_LOCAL bool lacks_clock;

/* Both are variadic, which makes no difference to arguments like these on our machines. */
DECLARE_HOOK(int, prctl, (int option, long a, long b, long c, long d));
DECLARE_HOOK(long, syscall, (long number, long a, long b, long c, long d, long e, long f));

static void note_seccomp(bool is_strict)
{
    if (heap_shared)
        heap_shared->is_sandboxed = true;
    lacks_clock |= is_strict;
}

static void note_prctl(long option, long value)
{
    if (option == PR_SET_SECCOMP || (option == PR_SET_TSC && value == PR_TSC_SIGSEGV))
        note_seccomp(option == PR_SET_TSC || value == SECCOMP_MODE_STRICT);
    if (option == PR_CAPBSET_DROP || option == PR_SET_SECUREBITS)
        gives_up_rights = true;
}

int hook_prctl(int option, long a, long b, long c, long d)
{
    note_prctl(option, a);
    return (int)CALL_KERNEL(prctl, (option, a, b, c, d), SYS_prctl, option, a, b, c, d);
}

/* libseccomp asks for the strict mode with a flag that is not valid, to see if the call exists. */
long hook_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_prctl)
        note_prctl((int)a, b);
    if (number == SYS_seccomp)
        note_seccomp((unsigned)a == SECCOMP_SET_MODE_STRICT && !(unsigned)b);
    return CALL_KERNEL(syscall, (number, a, b, c, d, e, f), number, a, b, c, d, e, f);
}
