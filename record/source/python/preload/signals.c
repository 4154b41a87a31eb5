/* Shares SIGTRAP with the program. Its default action is fatal, and a blocked one would be found by
 * sigwait or by the program after an exec. So our handler stays, and the signal is never blocked;
 * what the program asks for is noted, reported back to it, and applied to its own signals. */
#include "record/source/python/preload/library.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    /* The C library does not name these yet. */
    CODE_OF_SAMPLE = 6,       /* TRAP_PERF */
    SAMPLE_FLAGS_OFFSET = 36, /* si_perf_flags */
    SAMPLE_WAS_BLOCKED = 1,   /* TRAP_PERF_FLAG_ASYNC */
};

static __typeof__(sigaction) *real_sigaction;
static __typeof__(signal) *real_signal;
static __typeof__(pthread_sigmask) *real_pthread_sigmask;

/* The process that has our handler. A child of vfork shares this memory, and is left alone. */
static pid_t owner;
static struct sigaction wanted;
static __thread bool is_blocked __attribute__((tls_model("initial-exec")));

/* A later call may come from a signal handler or a child of vfork, where dlsym is not safe. */
__attribute__((constructor)) static void find_real(void)
{
    (void)REAL(sigaction);
    (void)REAL(signal);
    (void)REAL(pthread_sigmask);
}

static void pass_on(int number, siginfo_t *info, ucontext_t *context)
{
    struct sigaction action = wanted;
    bool was_sent = info->si_code <= 0; /* the kernel's own traps cannot be blocked */
    if (is_blocked && was_sent) {
        sigaddset(&context->uc_sigmask, number);
        raise(number);
    } else if (action.sa_handler == SIG_DFL || is_blocked) {
        real_sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        raise(number);
    } else if (action.sa_handler != SIG_IGN) {
        if (action.sa_flags & SA_RESETHAND)
            wanted.sa_handler = SIG_DFL;
        if (action.sa_flags & SA_SIGINFO)
            action.sa_sigaction(number, info, context);
        else
            action.sa_handler(number);
    }
}

static void on_trap(int number, siginfo_t *info, void *context)
{
    if (info->si_code != CODE_OF_SAMPLE) {
        pass_on(number, info, context);
        return;
    }
    int saved = errno;
    uint32_t flags;
    memcpy(&flags, (const char *)info + SAMPLE_FLAGS_OFFSET, sizeof flags);
    if (!(flags & SAMPLE_WAS_BLOCKED))
        preload_capture((uint64_t)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP]);
    errno = saved;
}

/* An ignored signal is harmless, and must stay ignored across an exec. Other signals wait while
 * we walk, as their handlers might never return. */
static int install(const struct sigaction *action)
{
    struct sigaction ours = {.sa_sigaction = on_trap, .sa_flags = SA_ONSTACK | SA_RESTART};
    sigfillset(&ours.sa_mask);
    if (action->sa_handler != SIG_DFL) {
        ours.sa_mask = action->sa_mask;
        ours.sa_flags = action->sa_flags & (SA_ONSTACK | SA_RESTART | SA_NODEFER);
    }
    ours.sa_flags |= SA_SIGINFO;
    return real_sigaction(SIGTRAP, action->sa_handler == SIG_IGN ? action : &ours, NULL);
}

bool preload_take_signal(void)
{
    sigset_t blocked;
    if (REAL(sigaction)(SIGTRAP, NULL, &wanted) != 0 || wanted.sa_handler != SIG_DFL ||
        REAL(pthread_sigmask)(SIG_BLOCK, NULL, &blocked) != 0 || sigismember(&blocked, SIGTRAP) ||
        install(&wanted) != 0)
        return false;
    owner = getpid();
    return true;
}

void preload_signal_forked(void)
{
    owner = getpid();
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved.
 */

EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (number != SIGTRAP || owner != getpid())
        return REAL(sigaction)(number, action, old);
    struct sigaction before = wanted;
    if (action) {
        wanted = *action;
        install(&wanted);
    }
    if (old)
        *old = before;
    return 0;
}

EXPORTED sighandler_t signal(int number, sighandler_t handler)
{
    if (number != SIGTRAP || owner != getpid() || handler == SIG_ERR)
        return REAL(signal)(number, handler);
    struct sigaction old;
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, &old);
    return old.sa_handler;
}

EXPORTED int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    bool was_blocked = is_blocked, is_named = set && sigismember(set, SIGTRAP);
    bool is_valid = how == SIG_BLOCK || how == SIG_UNBLOCK || how == SIG_SETMASK;
    if (!(is_named || was_blocked) || (set && !is_valid) || owner != getpid())
        return REAL(pthread_sigmask)(how, set, old);
    sigset_t others;
    if (set && (is_named || how == SIG_SETMASK))
        is_blocked = is_named && how != SIG_UNBLOCK;
    if (is_named && how != SIG_UNBLOCK) {
        others = *set;
        sigdelset(&others, SIGTRAP);
        set = &others;
    }
    int failure = REAL(pthread_sigmask)(how, set, old);
    if (!failure && old && was_blocked)
        sigaddset(old, SIGTRAP);
    return failure;
}

EXPORTED int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    int failure = pthread_sigmask(how, set, old);
    if (failure)
        errno = failure;
    return failure ? -1 : 0;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
