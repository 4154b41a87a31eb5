#include "record/target/process.h"

#include "libsample/base/clock.h"
#include "libsample/base/file.h"
#include "libsample/base/text.h"
#include "libsample/proc/proc.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    STALL_POLL_MS = 100,
    STALL_POLLS = 15,
};

/* Signals and limits belong to the process, so this state does too. */
static struct {
    sigset_t awaited, original_mask;
    struct sigaction original_child_action;
    struct rlimit original_files;
    _Atomic bool interrupted;
    bool has_had_ctrl_c;
} self;

void say(const char *format, ...)
{
    struct error line;
    va_list args;
    va_start(args, format);
    vsnprintf(line.text, sizeof line.text, format, args);
    va_end(args);
    AUTO_FREE char *safe = text_printable(line.text);
    AUTO_FREE char *whole = must_asprintf("oprec: %s\n", safe);
    process_write(STDERR_FILENO, whole, strlen(whole));
}

void process_setup(void)
{
    proc_clock_offset(0, &clock_offset);
    static const int steering[] = {SIGINT, SIGQUIT, SIGTERM, SIGUSR2, SIGCHLD, PROCESS_WAKE};
    /* These stay ignored if they are, as under nohup. */
    static const int unless_ignored[] = {SIGHUP, SIGUSR1, SIGTSTP, SIGTTIN, SIGTTOU};
    sigemptyset(&self.awaited);
    for (size_t i = 0; i < COUNT_OF(steering); i++)
        sigaddset(&self.awaited, steering[i]);
    struct sigaction action;
    for (size_t i = 0; i < COUNT_OF(unless_ignored); i++)
        if (sigaction(unless_ignored[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&self.awaited, unless_ignored[i]);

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

    /* Backlogs of stack copies come and go while the converter is behind. Taking their memory from
     * the kernel anew would cost more than unwinding them. */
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
        struct timespec timeout = clock_timespec(wait);
        number = sigtimedwait(&self.awaited, signal, deadline == NEVER ? NULL : &timeout);
    } while (number < 0 && errno == EINTR);
    self.interrupted |=
        number == SIGINT || number == SIGTERM || number == SIGQUIT || number == SIGHUP;
    self.has_had_ctrl_c |= number == SIGINT && signal->si_code == SI_KERNEL;
    return number > 0;
}

void process_wake(void)
{
    kill(getpid(), PROCESS_WAKE);
}

void process_leave_children(bool leaves)
{
    (leaves ? sigdelset : sigaddset)(&self.awaited, SIGCHLD);
}

bool process_suspends(int signal)
{
    return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

void process_raise(int signal)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal);
    raise(signal);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    pthread_sigmask(SIG_BLOCK, &only, NULL);
}

void process_let_suspend(bool lets)
{
    sigset_t stops;
    sigemptyset(&stops);
    for (int signal = 1; signal < SIGRTMIN; signal++)
        if (process_suspends(signal) && sigismember(&self.awaited, signal))
            sigaddset(&stops, signal);
    pthread_sigmask(lets ? SIG_UNBLOCK : SIG_BLOCK, &stops, NULL);
}

void process_pass_on_ctrl_c(int status)
{
    if (!self.has_had_ctrl_c || status != 128 + SIGINT)
        return;
    signal(SIGINT, SIG_DFL);
    process_raise(SIGINT);
}

bool process_interrupted(void)
{
    sigset_t pending;
    sigpending(&pending);
    return self.interrupted || sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
           sigismember(&pending, SIGQUIT) || sigismember(&pending, SIGHUP);
}

bool process_write(int fd, const void *bytes, size_t size)
{
    int stalls = 0;
    for (size_t done = 0; done < size;) {
        if (poll(&(struct pollfd){fd, POLLOUT}, 1, STALL_POLL_MS) == 0) {
            errno = ECANCELED;
            if (process_interrupted() && ++stalls == STALL_POLLS)
                return false;
            continue;
        }
        /* A pipe that polls as writable takes this much without blocking. */
        size_t piece = MIN(size - done, PIPE_BUF);
        if (!file_write(fd, (const char *)bytes + done, piece))
            return false;
        done += piece;
        stalls = 0;
    }
    return true;
}
