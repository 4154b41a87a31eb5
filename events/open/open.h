/* perf_event_open, and what its refusals mean. */
#pragma once

#include "libsample/base/cpulist.h"

#include <sys/types.h>

struct perf_event_attr;

/* PERF_FORMAT_LOST, which headers before Linux 6.0 lack. */
#define FORMAT_LOST (1ULL << 4)

/* A close-on-exec descriptor, or -1 and errno. With PERF_FLAG_PID_CGROUP, pid is a descriptor. */
int event_open(const struct perf_event_attr *attr, pid_t pid, struct cpu cpu, int group_fd,
               unsigned long flags);
/* The same, but clears from the attr those optional features that this kernel turns out to lack
 * (PERF_FORMAT_LOST, ksymbol, context_switch, use_clockid...). A failure leaves it be. */
int event_open_shedding(struct perf_event_attr *attr, pid_t pid, struct cpu cpu, int group_fd,
                        unsigned long flags);

/* Sets the error to the cause and remedy of an open that failed with errno `code`. Pass -1 as pid
 * for whole CPUs, with or without a cgroup. The caller prefixes the event's name. Yields false. */
bool event_explain(struct error *error, int code, const struct perf_event_attr *attr, pid_t pid);
/* Completes "perf events would do, but " if none at all opens. Otherwise it is NULL. */
char *event_denial(void);
/* Why we may not measure kernel mode, and the remedy, as one sentence without a full stop. */
char *event_kernel_denial(void) NEVER_NULL;
/* Why a hardware event that opened may not get a counter, and the remedy, in the same form. */
const char *event_counter_shortage(void) NEVER_NULL;
