#include "libsample/format/waits.h"

#include <fnmatch.h>

/* The patterns allow for prefixes such as __x64_sys_ and suffixes such as .isra.0. */
static const struct {
    const char *name, *functions;
} kinds[WAIT_KINDS] = {
    [WAIT_BLOCKED] = {"blocked", ""},
    [WAIT_RUNNABLE] = {"runnable", ""},
    [WAIT_SLEEP] = {"sleep", "@(*nanosleep*|common_nsleep*|*sys_pause|*sigsuspend|*sigtimedwait)"},
    [WAIT_LOCK] = {"lock", "@(?(__)futex_?(do_)wait*|futex_lock_pi*|do_futex*|*sys_futex*|"
                           "*semtimedop*|*sys_semop|*sys_flock|fcntl_setlk*|"
                           "locks_lock_inode_wait*|rwsem_down_*|__mutex_lock*)"},
    [WAIT_IO] = {"io",
                 "@(io_schedule*|vfs_read*|vfs_write*|vfs_fsync*|ksys_read|ksys_write|"
                 "*pipe_read|*pipe_write|*sock_recvmsg*|*sock_sendmsg*|__sys_recv*|"
                 "__sys_send*|__sys_accept*|__sys_connect*|*sys_f?(data)sync|"
                 "*sys_@(sync?(fs)|sync_file_range|msync|copy_file_range|tee|?(vm)splice)|"
                 "*sys_?(p)@(read|write)v?(2)|*sys_io_?(p)getevents*|do_io_getevents*|"
                 "*sys_io_@(submit|uring_enter)|io_cqring_wait*|do_mq_timed*|do_msg@(rcv|snd)*|"
                 "*sys_mq_timed*|*sys_msg@(rcv|snd)|do_sys_open*|iterate_dir|fifo_open|"
                 "*sys_@(unlink?(at)|rename?(at?(2))|mkdir?(at)|rmdir|fallocate|ftruncate)|"
                 "*sys_@(statx|new?(l)stat|newfstatat)|"
                 "n_tty_read|do_splice*|do_sendfile|@(folio_wait|wait_on_page)_bit*)"},
    [WAIT_POLL] = {"poll", "@(ep_poll*|do_epoll_*wait*|do_select*|core_sys_select*|do_sys_poll*|"
                           "do_poll*|poll_schedule_timeout*|*sys_?(p)poll)"},
    [WAIT_CHILD] = {"child", "@(do_wait|do_wait.*|kernel_wait4*|kernel_waitid*|*sys_wait4|*sys_"
                             "waitid|*sys_vfork|wait_for_vfork_done*)"},
    [WAIT_GIL] = {"gil", ""},
    [WAIT_GC] = {"gc", ""},
    [WAIT_THROTTLED] = {"throttled", ""},
    [WAIT_IDLE] = {"idle", ""},
};

const char *wait_kind_name(enum wait_kind kind)
{
    return kinds[kind].name;
}

enum wait_kind wait_kind_of_function(const char *name)
{
    for (enum wait_kind kind = WAIT_SLEEP; kind < WAIT_KINDS; kind++)
        if (!fnmatch(kinds[kind].functions, name, FNM_EXTMATCH))
            return kind;
    return WAIT_BLOCKED;
}

bool wait_is_scheduler(const char *name)
{
    return !fnmatch(
        "@(schedule|schedule_@(timeout|hrtimeout|preempt|idle|rtlock)*|__schedule*|preempt_"
        "schedule*|?(_)_cond_resched*|context_switch*|prepare_task_switch*|finish_task_switch*|__"
        "switch_to*|*perf_event_task_sched_out|*perf_sw_event*|perf_trace_sched_*)",
        name, FNM_EXTMATCH);
}
