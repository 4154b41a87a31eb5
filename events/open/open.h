/* perf_event_open, and what its refusals mean. */
#pragma once

#include "libsample/base/cpulist.h"

#include <sys/types.h>

struct perf_event_attr;

/* A close-on-exec descriptor, or -1 and errno. With PERF_FLAG_PID_CGROUP, pid is a descriptor. */
int event_open(const struct perf_event_attr *attr, pid_t pid, struct cpu cpu, int group_fd,
               unsigned long flags);
/* The same, but clears from the attr those optional features that this kernel turns out to lack
 * (build_id, PERF_FORMAT_LOST, ksymbol, context_switch, use_clockid...). A failure leaves it be. */
int event_open_shedding(struct perf_event_attr *attr, pid_t pid, struct cpu cpu, int group_fd,
                        unsigned long flags);

/* Sets the error to the cause and remedy of an open that failed with errno `code`. Pass -1 as pid
 * for whole CPUs, with or without a cgroup. The caller prefixes the event's name. Yields false. */
bool event_explain(struct error *error, int code, const struct perf_event_attr *attr, pid_t pid);
/* Why we may not measure kernel mode, and the remedy, as one sentence without a full stop. */
char *event_kernel_denial(void) NEVER_NULL;
