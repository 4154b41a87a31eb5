/* The command that oprec runs. It gets the signal dispositions, mask and limits that oprec got. */
#pragma once

#include "libsample/base/vec.h"

#include <sys/resource.h>

struct command {
    const char *name;
    pid_t pid;
    int channel; /* releases the held child, and brings back the errno of a failed exec */
    string_vec environment; /* NAME=VALUE for each variable that is set when it is released */
    bool ended;
    int wait_status;
    struct rusage usage; /* once ended; includes the descendants that it waited for */
};

/* Forks a child that waits for command_release. */
MUST_CHECK bool command_hold(struct command *command, char *const *argv, bool stdout_to_stderr,
                             struct error *error);
/* Returns once the exec is done. If that fails, error->code is the status to exit with. */
MUST_CHECK bool command_release(struct command *command, struct error *error);
/* Whether it has ended. With `block`, waits until it has; one still held ends without running. */
bool command_reap(struct command *command, bool block);
/* As a shell would give it. */
int command_status(const struct command *command);
/* Tells the user how a command that failed has ended. */
void command_say_end(const struct command *command);
