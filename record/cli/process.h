/* oprec's own signals and limits. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* Takes over the signals that steer a run, even those that arrived ignored, and raises the
 * descriptor limit. Call it once, before any thread or child exists. */
void process_setup(void);
/* Undoes that, in a forked child. */
void process_restore(void);

/* Waits for SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR2 or SIGCHLD. False once `deadline` has passed.
 */
bool process_await_signal(uint64_t deadline, siginfo_t *signal);
/* Whether a signal has asked us to stop: no further run should start. */
bool process_interrupted(void);
