/* oprec's own signals, limits and messages. */
#pragma once

#include "libsample/base/error.h"

#include <signal.h>
#include <stdint.h>

#define NEVER UINT64_MAX /* as a deadline */
#define PROCESS_WAKE SIGURG

/* The exit statuses that are oprec's own. */
enum {
    STATUS_FAILED = 125,
    STATUS_NOT_RUNNABLE = 126,
    STATUS_NOT_FOUND = 127
};

/* Prints "oprec: " and a line, whose arguments may be untrusted. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);

/* Takes over the signals that steer a run, even those that arrived ignored, and raises the
 * descriptor limit. Call it once, before any thread or child exists. */
void process_setup(void);
/* Undoes that, in a forked child. */
void process_restore(void);

/* Waits for one of those signals, SIGCHLD or PROCESS_WAKE. False once `deadline` has passed. */
bool process_await_signal(uint64_t deadline, siginfo_t *signal);
/* Ends that wait. Any thread may call it. */
void process_wake(void);
/* Says whether SIGCHLD is left to another thread. */
void process_leave_children(bool leaves);
/* Whether it is a signal of job control, which stops us until SIGCONT. */
bool process_suspends(int signal);
/* Has a signal that we otherwise wait for take its usual effect. */
void process_raise(int signal);
/* While nothing waits for signals, lets those of job control take their usual effect. */
void process_let_suspend(bool lets);
/* If Ctrl-C has ended the command, ends us by that signal too, so that a shell leaves its loop. */
void process_pass_on_ctrl_c(int status);
/* Whether a signal has asked us to stop: no further run should start. */
bool process_interrupted(void);
/* As file_write, for a pipe. Once we have been asked to stop, it fails with ECANCELED if the reader
 * takes nothing for a second and a half. Any thread may call it. */
bool process_write(int fd, const void *bytes, size_t size);
