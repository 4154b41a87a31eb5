#pragma once

#include "libsample/format/record.h"
#include "libsample/proc/proc.h"

/* The kind of wait in a system call with this number, for a program of our own word size. */
enum wait_kind wait_kind_of_syscall(int64_t number);
/* The same for a thread that is asleep now. Where the number tells nothing, as in restart_syscall
 * or a page fault, it goes by the kernel function that the thread sleeps in. */
enum wait_kind wait_kind_of_sleeper(struct task_id task, int64_t number);
