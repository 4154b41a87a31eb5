#include "events/open/open.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

int event_open(const struct perf_event_attr *attr, pid_t pid, struct cpu cpu, int group_fd,
               unsigned long flags)
{
    /* The kernel writes to an attr whose size it refuses. */
    struct perf_event_attr copy = *attr;
    copy.size = sizeof copy;
    return (int)syscall(SYS_perf_event_open, &copy, pid, cpu.number, group_fd,
                        flags | PERF_FLAG_FD_CLOEXEC);
}

/* Clears the newest optional feature that is set, if there is one. */
static bool shed_newest(struct perf_event_attr *attr)
{
    if (attr->read_format & FORMAT_LOST) /* Linux 6.0 */
        attr->read_format &= ~FORMAT_LOST;
    else if (attr->ksymbol) /* 5.1 */
        attr->ksymbol = 0;
    else if (attr->context_switch) /* 4.3 */
        attr->context_switch = 0;
    else if (attr->use_clockid) /* 4.1 */
        attr->clockid = attr->use_clockid = 0;
    else
        return false;
    return true;
}

int event_open_shedding(struct perf_event_attr *attr, pid_t pid, struct cpu cpu, int group_fd,
                        unsigned long flags)
{
    struct perf_event_attr trial = *attr;
    int fd;
    do
        fd = event_open(&trial, pid, cpu, group_fd, flags);
    while (fd < 0 && (errno == EINVAL || errno == E2BIG) && shed_newest(&trial));
    if (fd >= 0)
        *attr = trial;
    return fd;
}
