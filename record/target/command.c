#include "record/target/command.h"

#include "libsample/base/buffer.h"
#include "libsample/proc/usage.h"
#include "record/target/process.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
    STOP_LOOK_US = 10000,
    STOP_LOOKS = 100,
    STOPPED_LOOKS = 5,
};

/* Each variable ends with a NUL, and an empty one releases the command. */
static void await_release(int channel)
{
    for (struct buffer variable = {0};;) {
        char next;
        if (TEMP_FAILURE_RETRY(recv(channel, &next, 1, 0)) != 1)
            _exit(STATUS_FAILED);
        if (!next && !variable.len)
            return;
        buffer_add(&variable, &next, 1);
        if (!next) {
            putenv((char *)variable.at);
            variable = (struct buffer){0};
        }
    }
}

static _Noreturn void run_when_released(int channel, char *const *argv, bool stdout_to_stderr)
{
    await_release(channel);
    if (stdout_to_stderr)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    process_restore();
    struct rusage own = {0};
    getrusage(RUSAGE_SELF, &own);
    send(channel, &own.ru_maxrss, sizeof own.ru_maxrss, MSG_NOSIGNAL);
    execvp(argv[0], argv);
    int failure = errno;
    send(channel, &failure, sizeof failure, MSG_NOSIGNAL);
    _exit(STATUS_NOT_FOUND);
}

bool command_hold(struct command *command, char *const *argv, bool stdout_to_stderr,
                  struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_errno(error, "cannot start %s", argv[0]);
    malloc_trim(0); /* the child's peak RSS starts at what it inherits from earlier runs */
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        run_when_released(ends[1], argv, stdout_to_stderr);
    }
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return error_errno(error, "cannot start %s (see ulimit -u)", argv[0]);
    }
    *command = (struct command){.name = argv[0], .pid = pid, .channel = ends[0], .io_fd = -1};
    return true;
}

void command_put_variable(struct command *command, const char *assignment)
{
    send(command->channel, assignment, strlen(assignment) + 1, MSG_NOSIGNAL);
}

static void close_channel(struct command *command)
{
    auto_close(&command->channel);
    command->channel = -1;
}

static bool explain(const char *name, int failure, struct error *error)
{
    bool has_slash = strchr(name, '/');
    bool is_here = access(name, F_OK) == 0;
    struct stat file;
    if (failure == EACCES && has_slash && stat(name, &file) == 0 && S_ISDIR(file.st_mode))
        return error_set(error, STATUS_NOT_RUNNABLE, "%s is a folder; name a program", name);
    if (failure == EACCES)
        return error_set(error, STATUS_NOT_RUNNABLE,
                         "%s: permission denied; it must be a file that you may execute (chmod +x)",
                         name);
    if (failure != ENOENT && failure != ENOTDIR)
        return error_set(error, STATUS_NOT_RUNNABLE, "%s: cannot run it: %s", name,
                         strerror(failure));
    if (is_here && has_slash)
        return error_set(error, STATUS_NOT_FOUND,
                         "%s: its interpreter was not found; check its #! line, which may not end "
                         "in CRLF, or its ELF loader",
                         name);
    if (is_here)
        return error_set(error, STATUS_NOT_FOUND,
                         "%s: command not found in PATH; for the one in this folder, write ./%s",
                         name, name);
    return error_set(error, STATUS_NOT_FOUND, "%s: command not found; check its spelling%s", name,
                     has_slash ? "" : " and your PATH");
}

bool command_release(struct command *command, struct error *error)
{
    int failure = 0;
    command->io_fd = proc_open_io(command->pid);
    bool failed =
        send(command->channel, "", 1, MSG_NOSIGNAL) == 1 &&
        TEMP_FAILURE_RETRY(
            read(command->channel, &command->inherited_kb, sizeof command->inherited_kb)) > 0 &&
        TEMP_FAILURE_RETRY(read(command->channel, &failure, sizeof failure)) == sizeof failure;
    close_channel(command);
    return !failed || explain(command->name, failure, error);
}

bool command_reap(struct command *command, bool block)
{
    if (block)
        close_channel(command);
    if (command->ended || command->has_reaper)
        return command->ended;
    siginfo_t news = {0};
    if (TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)command->pid, &news,
                                  WEXITED | WNOWAIT | (block ? 0 : WNOHANG))) == 0 &&
        !news.si_pid)
        return false;
    command_read_io(command);
    command->ended = wait4(command->pid, &command->wait_status, WNOHANG, &command->usage) != 0;
    return command->ended;
}

void command_read_io(struct command *command)
{
    proc_read_io(command->io_fd, command->io);
    auto_close(&command->io_fd);
    command->io_fd = -1;
}

void command_end(struct command *command, int wait_status, const struct rusage *usage)
{
    command->wait_status = wait_status;
    command->usage = *usage;
    command->ended = true;
    process_wake();
}

void command_note_stop(struct command *command, int signal)
{
    command->stop_signal = signal;
    process_wake();
}

/* /proc shows a traced task's brief stops as it does those of job control. */
bool command_is_stopped(const struct command *command, bool waits)
{
    int in_a_row = 0;
    struct proc_stat stat;
    for (int look = 0; (waits ? look < STOP_LOOKS : look == in_a_row) && in_a_row < STOPPED_LOOKS &&
                       proc_stat(proc_living_thread(command->pid), &stat);
         look++) {
        in_a_row = stat.state == 't' || stat.state == 'T' ? in_a_row + 1 : 0;
        usleep(STOP_LOOK_US);
    }
    return in_a_row == STOPPED_LOOKS;
}

/* An interactive shell moves to a group of its own, of which the shell above us knows nothing. */
void command_follow_stop(struct command *command)
{
    int signal = atomic_exchange(&command->stop_signal, 0);
    if (!signal)
        return;
    AUTO_CLOSE int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    pid_t group = getpgid(command->pid);
    if (terminal < 0 || tcgetpgrp(terminal) != group || !command_is_stopped(command, false))
        return;
    process_raise(signal);
    if (group == getpgrp())
        return;
    if (tcgetpgrp(terminal) == getpgrp())
        tcsetpgrp(terminal, group);
    kill(-group, SIGCONT);
}

int command_status(const struct command *command)
{
    int status = command->wait_status;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void command_say_end(const struct command *command)
{
    int status = command->wait_status;
    if (WIFSIGNALED(status))
        say("%s was ended by signal %d (%s)", command->name, WTERMSIG(status),
            strsignal(WTERMSIG(status)));
    else
        say("%s exited with status %d", command->name, WEXITSTATUS(status));
}
