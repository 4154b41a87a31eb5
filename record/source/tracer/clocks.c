/* The perf clock that signals an interpreter's thread, where the tracer stands in for the perf
 * source. Unlike a POSIX timer it is ours, so it needs no call by the thread, and ends when we do.
 */
#include "record/source/tracer/tracer.h"

#include "events/open/open.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>

enum {
    /* A real-time signal that cannot be queued becomes SIGIO, which is fatal. */
    SIGNAL_ROOM = 256,
    REPLACES_AT_LEAST = 64,
    PERIODS_REPLACED = 4,
};

uint32_t clocks_replace(const struct tracer *tracer, const struct tracee *tracee)
{
    return (uint32_t)(REPLACES_AT_LEAST +
                      PERIODS_REPLACED * tracee->wanted_period / tracer->replaced_period);
}

void clocks_close(struct tracer *tracer, struct tracee *tracee)
{
    if (tracee->clock < 0)
        return;
    close(tracee->clock);
    tracee->clock = -1;
    tracee->signal = 0;
    tracer->clocks--;
    tracees_post(tracer, tracee, (struct timed_event){.type = TIMED_STAND_IN});
}

/* The thread that has gone longest without a sample, or has had none, gives its descriptor up. */
static void make_room(struct tracer *tracer)
{
    struct tracee *idlest = NULL;
    vec_each (tracee, &tracer->tracees)
        if ((*tracee)->clock >= 0 && (!idlest || (*tracee)->last_sampled < idlest->last_sampled))
            idlest = *tracee;
    if (idlest)
        clocks_close(tracer, idlest);
}

void clocks_open(struct tracer *tracer, struct tracee *tracee, const struct proc_status *status)
{
    int signal = status->signal_room < SIGNAL_ROOM ? SIGURG : timers_harmless_signal(status);
    if (tracee->clock >= 0) {
        fcntl(tracee->clock, F_SETSIG, tracee->signal = signal);
        return;
    }
    if (tracer->clocks >= tracer->clocks_most)
        make_room(tracer);
    /* Unlike a hardware event, this clock cannot skid into a system call. */
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .sample_period = timers_first_period(tracer, tracee),
                                   .disabled = 1,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1};
    struct f_owner_ex owner = {.type = F_OWNER_TID, .pid = tracee->task.tid};
    int fd = event_open(&attr, tracee->task.tid, ANY_CPU, -1, 0);
    if (fd < 0 || fcntl(fd, F_SETOWN_EX, &owner) != 0 || fcntl(fd, F_SETSIG, signal) != 0 ||
        fcntl(fd, F_SETFL, O_ASYNC) != 0)
        return auto_close(&fd);
    tracer->clocks++;
    tracee->clock = fd;
    tracee->signal = signal;
    tracee->period = 0;
    tracees_post(tracer, tracee,
                 (struct timed_event){.type = TIMED_STAND_IN,
                                      .sample = {.weight = tracee->wanted_period,
                                                 .replaces = clocks_replace(tracer, tracee)}});
    /* The clock stops at each signal until we have taken it, so that none pile up. */
    ioctl(fd, PERF_EVENT_IOC_REFRESH, 1);
}

bool clocks_own(struct tracee *tracee, const siginfo_t *info, uint64_t *weight)
{
    if (info->si_code != POLL_HUP || info->si_fd != tracee->clock)
        return info->si_code == POLL_HUP; /* it may be of a clock that we have closed */
    *weight = tracee->period ?: tracee->wanted_period;
    if (tracee->period != tracee->wanted_period)
        ioctl(tracee->clock, PERF_EVENT_IOC_PERIOD, &tracee->wanted_period);
    tracee->period = tracee->wanted_period;
    ioctl(tracee->clock, PERF_EVENT_IOC_REFRESH, 1);
    return true;
}
