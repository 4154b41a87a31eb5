/* The command that oprec runs. It gets the signal dispositions, mask and limits that oprec got. */
#pragma once

#include "libsample/base/vec.h"
#include "libsample/proc/usage.h"

#include <stdatomic.h>
#include <sys/resource.h>

struct command {
    const char *name;
    pid_t pid;
    int channel; /* releases the held child, and brings back the errno of a failed exec */
    int io_fd;   /* for command_read_io; or -1 */
    atomic_bool ended;
    bool has_reaper;        /* another thread waits for our children, and calls command_end */
    atomic_int stop_signal; /* by which it has been stopped since we last looked; or 0 */
    int wait_status;
    struct rusage usage;      /* once ended; includes the descendants that it waited for */
    uint64_t io[TALLY_KINDS]; /* the same for the tallies of reads and writes */
    long inherited_kb; /* our own resident pages before its exec, which count in ru_maxrss too */
};

/* Forks a child that waits for command_release. */
MUST_CHECK bool command_hold(struct command *command, char *const *argv, bool stdout_to_stderr,
                             struct error *error);
/* Sets a variable, given as NAME=VALUE, in the environment of a command that is still held. */
void command_put_variable(struct command *command, const char *assignment);
/* Returns once the exec is done. If that fails, error->code is the status to exit with. */
MUST_CHECK bool command_release(struct command *command, struct error *error);
/* Whether it has ended. With `block`, waits until it has; one still held ends without running. */
bool command_reap(struct command *command, bool block);
/* Reads what only /proc knows of a command that has exited. Call it before wait4. */
void command_read_io(struct command *command);
/* Notes what wait4 has said of its end, and wakes the main thread. */
void command_end(struct command *command, int wait_status, const struct rusage *usage);
/* Notes that job control has stopped it, and wakes the main thread. */
void command_note_stop(struct command *command, int signal);
/* Whether it is stopped. With `waits`, it has a second to get there. */
bool command_is_stopped(const struct command *command, bool waits);
/* If it has the terminal, stops us too, so that the shell takes that back. */
void command_follow_stop(struct command *command);
/* As a shell would give it. */
int command_status(const struct command *command);
/* Tells the user how a command that failed has ended. */
void command_say_end(const struct command *command);
