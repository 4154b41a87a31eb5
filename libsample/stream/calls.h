/* The system calls of waits, their targets and their timeouts.
 *
 * A look at a sleeping thread shows all three, but short waits escape looks. The kernel's sample of
 * such a wait has the call's arguments, and lacks its number and what its descriptors then led to.
 * So it is given what looks have shown of waits that were just like it. */
#pragma once

#include "libsample/base/intern.h"
#include "libsample/proc/syscalls.h"

struct stream;
struct thread;
struct timed_event;

/* The call that a thread is blocked in. All zeros is an unknown one. */
struct thread_call {
    bool is_known;          /* `is` has its number and arguments */
    struct proc_syscall is; /* of a sample whose number is unknown, only the arguments and place */
    uint64_t chain;         /* the hash of that sample's kernel addresses, or 0 */
    uint32_t id;            /* as a WAIT has it; 0 until a look has told the target */
    uint64_t began;         /* when the wait did, as far as that is known */
    uint64_t unwatched;     /* without switches: it may have begun this much earlier */
    struct syscall_timeout timeout;
};

enum {
    CALL_SITES = 1 << 15
};

struct call_table {
    struct interner texts; /* "NAME TARGET", by id less 1 */
    VEC(bool) is_put;      /* for each of those: whether the part has defined it */
    struct map number_by_chain;
    /* For a place in a process, and a first argument: the last target that a look showed. */
    struct call_site {
        uint64_t key;
        uint32_t id;
        uint16_t streak, changes; /* how often in a row; and how often it was another */
    } * sites;                    /* CALL_SITES of them, or NULL */
};

/* The kernel's sample of a thread that is about to be switched out. */
void calls_take_switch(struct stream *stream, struct thread *thread,
                       const struct timed_event *event);
void calls_take_look(struct stream *stream, struct thread *thread, const struct timed_event *event);
/* The `call` of the thread's present wait, or 0. */
uint32_t calls_id(struct stream *stream, const struct thread *thread);
/* Whether its timeout ran out, if the wait ends at this time and no recorded thread ended it. A
 * wait that `is_alone` cannot have been ended by one unseen. */
bool calls_timed_out(const struct thread *thread, uint64_t time, bool is_alone);
/* Adds the call's text to the part's first wait that has it. */
void calls_define(struct call_table *calls, struct record_wait *wait);
/* Keeps only the calls that threads are in, for a new part. */
void calls_restart(struct stream *stream);
void calls_free(struct call_table *calls);
