/* What /proc says about a process's anonymous memory. A thread that has exited shows none. */
#pragma once

#include "libsample/proc/proc.h"

/* Its anonymous resident bytes. Fails if the thread has given its memory up. */
bool proc_anonymous_rss(struct task_id task, uint64_t *bytes);

struct proc_share {
    uint64_t whole;   /* the same bytes */
    uint64_t divided; /* with each page divided among the processes that have it */
};

/* Walks all its page tables. It gives zeros if it fails. */
struct proc_share proc_anonymous_share(struct task_id task);
/* Whether the process has yet to call exec since it was forked. */
bool proc_is_fork(struct task_id task);

enum page_state {
    PAGE_UNKNOWN,   /* the memory has gone with an exit or an exec, or may not be read */
    PAGE_ELSEWHERE, /* it is unmapped, swapped out, a file's, or shared memory */
    PAGE_COMMON,    /* it is shared since a fork, or is the kernel's page of zeros */
    PAGE_OWN,
};

/* Takes a descriptor of the thread's "pagemap". The memory is not torn down during a read. */
enum page_state proc_page_state(int pagemap, uint64_t address);
