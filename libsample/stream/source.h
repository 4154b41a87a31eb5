/* What the stream consumes: events in order of time, in a form that belongs to no one source. */
#pragma once

#include "libsample/base/cursor.h"
#include "libsample/base/vec.h"
#include "libsample/format/record.h"
#include "libsample/proc/syscalls.h"
#include "libsample/unwind/unwind.h"

enum timed_type {
    TIMED_IGNORED,
    TIMED_MALFORMED,
    TIMED_SAMPLE,
    TIMED_MAP,
    TIMED_UNMAP, /* of `map`, only the start and the size are set */
    TIMED_NAME,
    TIMED_FORK,
    TIMED_EXIT,
    TIMED_LOST,
    TIMED_THROTTLE,
    TIMED_UNTHROTTLE,
    TIMED_SWITCH,
    TIMED_KERNEL_SYMBOL,
    TIMED_WAKE,     /* a sample of the thread that wakes another */
    TIMED_SLEEPER,  /* a sample of a thread that is blocked */
    TIMED_CALL,     /* the system call that a thread is blocked in */
    TIMED_STAND_IN, /* a sample that takes the place of the thread's others; see stand_in.c */
    TIMED_POLL,     /* a thread's totals, from a source that has no switches */
    TIMED_HOLD,     /* is stamped with its `after`, and so comes ahead of the waits that it ends */
    TIMED_ALLOCATION, /* a sample of a block or page, whose weight is the bytes it stands for */
    TIMED_RELEASE,
    TIMED_RSS,
    TIMED_SPAN_BEGIN,
    TIMED_SPAN_END,
    TIMED_COMMAND, /* a process's arguments, which were read at the event's time */
    TIMED_WARNING,
    TIMED_PAUSE, /* waits and spans are not recorded until TIMED_RESUME */
    TIMED_RESUME,
    TIMED_ASKED_PAUSE, /* by a task, some time before the sources obey */
    TIMED_ASKED_RESUME,
    TIMED_SPARSE, /* until TIMED_DENSE, only some switches have stacks; short waits borrow one */
    TIMED_DENSE,
    TIMED_GAP_BEGIN, /* until TIMED_GAP_END, records of tasks and mappings may be missing */
    TIMED_GAP_END,
};

enum cpu_mode {
    MODE_USER,
    MODE_KERNEL,
    MODE_KERNEL_UNSEEN, /* somewhere in the kernel; the address is where the thread came back */
    MODE_GUEST,
    MODE_HYPERVISOR,
    MODE_UNKNOWN
};

enum loss_kind {
    LOSS_ANNOUNCED, /* a ring was full */
    LOSS_TOTAL,     /* one counter's own count of the same losses, at the end of a recording */
    LOSS_DISCARDED, /* a driver dropped samples that it could not attribute */
    LOSS_SHED,      /* the recorder dropped samples to keep up */
    LOSS_SPANS,     /* marks of spans were dropped */
    LOSS_MEMORY,    /* records of allocations, frees or page faults were dropped */
};

/* The part of a call chain that lies in one mode. */
struct chain_part {
    struct cursor addresses; /* 64 bits each, innermost first */
    enum cpu_mode mode;
    bool starts_at_pc; /* the first is where the code was interrupted, not a return address */
};

/* Its callers come as a chain of addresses, as a stack to unwind, as both, or not at all. */
struct timed_sample {
    uint32_t event;   /* the row of its EVENT record */
    uint32_t attr;    /* tells apart the kinds of counter that feed one event */
    uint64_t counter; /* tells apart the counters that sample one event */
    uint64_t ip, weight;
    bool has_chain, wants_unwinding, is_64bit;
    bool skidded;       /* the event leaves out the kernel, but its interrupt came late, in there */
    bool chain_leads;   /* the stack copy only mends the first callers in the user chain */
    bool foreign_order; /* its registers are in the other byte order, and were left out */
    bool is_lent;       /* its stack lasts only as long as the event's loan */
    bool shed;          /* the recorder dropped the stack copy to keep up */
    struct unwind_sample user; /* without registers if the source had none to give */
    bool has_data, has_every_branch;
    enum memory_level level;
    uint64_t data_address, latency;
    struct cursor branches; /* the latest first; see timed_branch_next */
    uint32_t woken, waker;  /* for TIMED_WAKE: their tids in the initial PID namespace */
    uint32_t replaces;      /* for TIMED_STAND_IN: at most this many of the next samples */
    bool in_interrupt;
    bool is_page;                      /* for TIMED_ALLOCATION: no call allocated it */
    bool is_mapping;                   /* it can be released in parts, and its weight is its size */
    bool seems_fleeting, stands_alone; /* see ledger.h */
    uint64_t block_size; /* of the block at `data_address`; at least 1, and at most the weight */
    enum wait_kind wait_kind; /* for TIMED_SLEEPER, which has no registers but `ip` and this: */
    uint64_t sp;
    size_t chain_parts;
    struct chain_part chain[4];
    uint64_t cookie; /* with has_chain: it stands for a deferred user part that is missing; or 0 */
};

/* The totals of a thread that is off its CPU: asleep, or else held by the source. */
struct timed_poll {
    uint64_t ran, queued; /* ns on a CPU; and waiting for one, or held */
    uint64_t blocks;      /* how often it gave the CPU up of its own accord */
    uint64_t preemptions; /* how often it was taken, holds included */
    bool is_asleep, is_last;
    bool is_unchanged; /* it is still in the last poll's wait, and the totals are left out */
};

struct seen_call {
    struct proc_syscall is;
    const char *target; /* or "" */
    struct syscall_timeout timeout;
    bool lacks_target; /* it has one, which could not be named */
    bool adds_timeout; /* an earlier event has told the rest */
};

/* A cgroup's CPU quota has held its threads back. */
struct timed_hold {
    uint64_t after, before; /* it was released between these times */
    uint64_t length;        /* at most */
};

/* The coroutine that a sample is of, given the one that its thread last ran, or 0. */
typedef uint64_t coroutine_finder(const struct unwind_sample *user, uint64_t last);

/* Where a probe found the call that a span stands for. It is all zeros for any other mark. */
struct probed_call {
    uint64_t coroutine; /* the address of its descriptor; 0 if the call stays on one thread */
    uint64_t stack_low, stack_high; /* the present bounds of that coroutine's stack */
    uint64_t depth; /* stack_high less the stack pointer at the entry, modulo 2^64 */
    uint64_t return_address;
    coroutine_finder *find_coroutine;
    bool loops;        /* this is no end: the call may jump back to its entry */
    bool follows_loss; /* earlier hits of the probes were lost */
};

/* A feed may hold on to memory that its source needs back soon, such as a ring, so that the next
 * events come cheaply and a sample's stack need not be copied. The stream ends that loan before it
 * does anything that may take long. */
struct feed_loan {
    void (*end)(struct feed_loan *loan);
};

/* Pointers lead into the source's bytes. An id that is not known is NO_ID. */
struct timed_event {
    enum timed_type type;
    enum cpu_mode mode;
    uint64_t time;
    uint32_t pid, tid, cpu;
    struct feed_loan *loan; /* or NULL */
    union {
        struct timed_sample sample;
        struct timed_poll poll;
        struct timed_hold hold;
        struct seen_call call;
        struct {
            uint64_t start, size, offset, inode;
            const char *path;
            struct bytes build_id;
            bool is_data, is_read_only;
        } map;
        struct {
            const char *text;
            bool exec, may_be_exec; /* old kernels do not tell an exec from a new name */
        } name;
        struct {
            uint32_t pid, tid;
            bool copies_memory;
        } parent;
        struct {
            uint64_t count;
            enum loss_kind kind;
            uint64_t until; /* if the missing records are later than the event: their last time */
        } lost;
        struct {
            uint64_t key;     /* pairs an end with its beginning */
            const char *name; /* only at its beginning */
            struct probed_call call;
        } span;
        struct {
            const char *line;
            uint64_t began;         /* when the reading began */
            uint32_t input, output; /* as in struct record_command */
        } command;
        struct {
            uint64_t address;
            uint32_t event;
            bool is_all;   /* no block of the process is known to be live any more */
            uint64_t size; /* of a range of mappings; 0 for a block or page */
        } release;
        uint64_t rss; /* anonymous, in bytes */
        const char *warning;
        uint64_t throttled; /* the counter */
        struct {
            bool out, preempted;
        } change;
        struct {
            uint64_t address, size;
            const char *name;
            bool gone;
        } symbol;
    };
};

struct timed_branch {
    uint64_t from, to;
    bool mispredicted, predicted;
};

/* A branch record is three words: two addresses, and bit fields that begin with those two flags. */
static inline struct timed_branch timed_branch_next(struct cursor *branches)
{
    uint64_t from = cursor_u64(branches), to = cursor_u64(branches), flags = cursor_u64(branches);
    bool from_top = branches->swap != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    return (struct timed_branch){.from = from,
                                 .to = to,
                                 .mispredicted = flags >> (from_top ? 63 : 0) & 1,
                                 .predicted = flags >> (from_top ? 62 : 1) & 1};
}

/* What must be known of a record before its turn. */
struct record_peek {
    uint64_t time;
    size_t size; /* 0 if the bytes do not start with a whole record */
};

/* How to read events from records that lie back to back. Embed one, and use CONTAINER_OF. */
struct event_format {
    struct record_peek (*peek)(const struct event_format *format, struct bytes records);
    void (*decode)(const struct event_format *format, struct bytes record, struct timed_event *out);
};

/* Events that come in order of time, and stay with their source until their turn. */
struct event_feed {
    /* Gives the next event. Returns whether there is another, and then sets its time. */
    bool (*take)(struct event_feed *feed, struct timed_event *out, uint64_t *next_time);
};
