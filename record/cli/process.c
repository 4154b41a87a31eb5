#include "record/process.h"

#include "libsample/base/clock.h"

#include <errno.h>
#include <malloc.h>
#include <sys/resource.h>

/* Signals and limits belong to the process, so this state does too. */
static struct {
    sigset_t awaited, original_mask;
    struct sigaction original_child_action;
    struct rlimit original_files;
    bool interrupted;
} self;

void process_setup(void)
{
    static const int steering[] = {SIGINT, SIGQUIT, SIGTERM, SIGUSR2, SIGCHLD};
    sigemptyset(&self.awaited);
    for (size_t i = 0; i < sizeof steering / sizeof *steering; i++)
        sigaddset(&self.awaited, steering[i]);
    struct sigaction hangup;
    sigaction(SIGHUP, NULL, &hangup);
    if (hangup.sa_handler != SIG_IGN) /* as under nohup */
        sigaddset(&self.awaited, SIGHUP);

    /* A blocked signal is queued even if it is ignored. Failed writes are to return errors. */
    sigset_t blocked = self.awaited;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, &self.original_mask);
    /* With SIGCHLD ignored, the command's status would be thrown away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &self.original_child_action);

    getrlimit(RLIMIT_NOFILE, &self.original_files);
    rlim_t most = self.original_files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});

    /* Batches of stack copies come and go many times a second. Taking their memory from the kernel
     * anew would cost more than unwinding them. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

void process_restore(void)
{
    setrlimit(RLIMIT_NOFILE, &self.original_files);
    sigaction(SIGCHLD, &self.original_child_action, NULL);
    sigprocmask(SIG_SETMASK, &self.original_mask, NULL);
}

bool process_await_signal(uint64_t deadline, siginfo_t *signal)
{
    int number;
    do {
        uint64_t now = clock_now();
        uint64_t wait = deadline > now ? deadline - now : 0;
        struct timespec timeout = {(time_t)(wait / NS_PER_S), (long)(wait % NS_PER_S)};
        number = sigtimedwait(&self.awaited, signal, deadline == UINT64_MAX ? NULL : &timeout);
    } while (number < 0 && errno == EINTR);
    self.interrupted |= number > 0 && number != SIGUSR2 && number != SIGCHLD;
    return number > 0;
}

bool process_interrupted(void)
{
    sigset_t pending;
    sigpending(&pending);
    return self.interrupted || sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}
