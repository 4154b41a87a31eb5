/* The records of a recording, and the sink that every producer feeds. oprec.data(5) gives the
 * bytes.
 *
 * A recording is a series of parts. Each starts with RUN and has six tables (events, images,
 * processes, threads, frames, stacks) whose rows are numbered from 0 in order of arrival, and are
 * defined before anything refers to them. Strings are never NULL when read, and are untrusted. */
#pragma once

#include "libsample/base/map.h"

#include <stdbool.h>

/* The numbers are the format's. A chunk holds its records in this order, but END last. */
enum record_type {
    RECORD_UNKNOWN, /* stands for any type that a later release added */
    RECORD_RUN,
    RECORD_META,
    RECORD_LABEL,
    RECORD_EVENT,
    RECORD_IMAGE,
    RECORD_PROCESS,
    RECORD_THREAD,
    RECORD_FRAME,
    RECORD_STACK,
    RECORD_COMMAND,
    RECORD_RENAME,
    RECORD_SYMBOL,
    RECORD_LINE,
    RECORD_CODE,
    RECORD_SAMPLE,
    RECORD_TALLY,
    RECORD_WARNING,
    RECORD_END,
    RECORD_EXIT,
    RECORD_WAIT,
    RECORD_SPAN,
    RECORD_BRANCH,
    RECORD_REGION,
    RECORD_MEMORY,
    RECORD_TYPES
};

/* What a reader accepts. The writer cuts longer strings. */
enum {
    LIMIT_CHUNK = 16 << 20,  /* bytes, packed or not */
    LIMIT_STRING = 64 << 10, /* bytes in a name, path or command line */
    LIMIT_BYTES = 1 << 20,   /* bytes of code in one record */
    LIMIT_EVENTS = 64,       /* rows in a part */
    LIMIT_IMAGES = 1 << 18,
    LIMIT_TASKS = 1 << 20, /* processes; threads */
    LIMIT_FRAMES = 1 << 22,
    LIMIT_STACKS = 1 << 23,
    LIMIT_DEPTH = 1 << 14, /* frames in a stack */
};

struct bytes {
    const uint8_t *at;
    size_t len;
};

/* Starts a part, with empty tables. Parts with one id are one run: a long or rotated recording. */
struct record_run {
    uint64_t id;
    uint64_t part;
    uint64_t started; /* of the run, in ns since 1970; 0 if unknown */
    uint64_t from;    /* of this part, in ns since `started` */
};

/* LABEL holds what the user gave. META has the keys host, kernel, arch, cpu-model, cpus, command,
 * mode (command, attach, system-wide), unwind (cfi, fp), separate (thread, cpu, or both with a
 * comma), recorder, and on hybrid CPUs core-type.NAME, whose value is a list of CPUs. */
struct record_pair {
    const char *key, *value;
};

enum event_flag {
    EVENT_USER = 1,         /* sampled in user mode */
    EVENT_KERNEL = 2,       /* sampled in kernel mode */
    EVENT_STACKS = 4,       /* samples have call stacks */
    EVENT_FALLBACK = 8,     /* not what was requested; a WARNING explains */
    EVENT_COUNTED = 16,     /* imported totals: a SAMPLE stands for as many samples as its weight */
    EVENT_BRANCHES = 32,    /* its samples' branch records are in BRANCH records */
    EVENT_DATA = 64,        /* samples have data addresses */
    EVENT_TIMER = 128,      /* taken by CPU timers, and not by perf events */
    EVENT_WHOLE_TIME = 256, /* of user mode, but with [kernel] samples for the rest of the time */
    EVENT_HEAP = 512,       /* it has no samples, but MEMORY records of allocated blocks */
    EVENT_RESIDENT = 1024,  /* the same, of anonymous pages */
};

struct record_event {
    const char *name;      /* what was sampled: cpu-clock:u */
    const char *requested; /* what the user wrote: PM_CYC:100000 */
    const char *unit;      /* of weights: ns, cycles, events */
    uint32_t flags;
    uint64_t period;    /* weight of a sample, if fixed */
    uint64_t frequency; /* samples a second, if the kernel adapts the period */
    uint64_t unit_mask; /* operf's numeric one, if given */
};

/* The kind says what the offsets of an image's frames and symbols are. A later release may add
 * kinds: such an image is named by its SYMBOL records alone. */
enum image_kind {
    IMAGE_FILE,      /* offsets in an ELF file */
    IMAGE_VDSO,      /* offsets in the vDSO */
    IMAGE_KERNEL,    /* the kernel proper: addresses */
    IMAGE_MODULE,    /* a module or code that the kernel generated: addresses */
    IMAGE_JIT,       /* anonymous code: addresses, or whatever its SYMBOLs go by */
    IMAGE_UNMAPPED,  /* no mapping matched: addresses */
    IMAGE_NAMES,     /* imported without addresses: they only index its SYMBOLs */
    IMAGE_TRUNCATED, /* the outermost frame of an unfinished stack: an enum stack_cut */
    IMAGE_DAMAGED,   /* stands for what a damaged chunk defined; made by the reader */
    /* A source file that an interpreter runs: whatever its SYMBOLs and LINEs go by. Its `base` is
     * the row of the interpreter's image, whose frames are in the stacks too, beneath these. */
    IMAGE_INTERPRETED,
};

/* Why a stack could not be followed to its root. */
enum stack_cut {
    CUT_NONE,
    CUT_STACK_COPY,    /* it is larger than the copy */
    CUT_NO_RULES,      /* code with neither unwind rules nor a frame pointer */
    CUT_BAD_RULES,     /* rules or stack contents that make no sense */
    CUT_UNMAPPED,      /* a return address outside any known code */
    CUT_DEPTH,         /* more frames than our limit, or the kernel's */
    CUT_SHED,          /* the recorder fell behind and dropped the copy */
    CUT_NO_STACK,      /* in older files: CUT_NO_USER_STACK, CUT_NO_UNWINDER or CUT_UNTOUCHED */
    CUT_NO_IMAGE,      /* the binary could not be read */
    CUT_FRAME_POINTER, /* the kernel's frame-pointer walk stopped short */
    CUT_UNTOUCHED,     /* the copy ended at a page that the thread had never touched */
    CUT_OTHER_STACK,   /* the callers are on another stack than the one copied */
    CUT_LARGEST_COPY,  /* it is larger than the largest copy that can be taken */
    CUT_JIT,           /* generated code without a frame pointer */
    CUT_BAD_ADDRESS,   /* as CUT_UNMAPPED, although no record had been lost */
    CUT_NO_USER_STACK, /* the task had none at that moment */
    CUT_NO_UNWINDER,   /* code of an architecture or byte order that we cannot unwind */
    CUT_NOT_FOUND,     /* an imported recording's binary was not found */
    CUT_SKID,          /* the stack was taken after the thread had left the sampled function */
    CUT_NAMESPACE,     /* the task is outside the recorder's PID namespace */
    CUT_DEFERRED,      /* the kernel put off the user stack, and its record never came */
    CUT_LEAVING,       /* the thread was jumping to an exception's handler or another context */
    CUT_NO_REGISTERS,  /* a blocked thread was read from /proc, and a rule needs more registers */
    CUT_ALLOCATION,    /* the callers of an allocation lie beyond what the library could copy */
    CUT_KINDS
};

struct record_image {
    uint32_t kind;
    const char *path;
    struct bytes build_id;
    uint64_t size;     /* with `checksum`, the identity of a file that has no build ID */
    uint64_t checksum; /* CRC-32 */
    uint64_t base;     /* the kernel's _text, or a module's load address; 0 if unknown */
};

/* One program in one process: an exec starts another. */
struct record_process {
    uint32_t pid;
    uint32_t image; /* its executable, or NO_ID */
    const char *name;
    uint32_t parent; /* the pid that forked it; 0 if unknown */
    uint64_t start;  /* of its fork, or of its exec if an earlier row covers the time before; in ns
                        since the run started, and 0 if it was earlier or is unknown */
};

/* The program of a PROCESS row ended, by exit or exec. */
struct record_exit {
    uint32_t process;
    uint64_t time; /* ns since the run started */
};

/* A process's command line, arguments quoted as for a shell. The last one holds. */
struct record_command {
    uint32_t process;
    const char *line;
    uint32_t input, output; /* the inodes of its stdin and stdout if those are pipes; else 0 */
};

struct record_thread {
    uint32_t process;
    uint32_t tid;
    const char *name;
};

/* A name that also holds for the row's earlier samples: that of a thread that names itself just
 * after it starts. Any later name makes a new THREAD row with the same tid. */
struct record_rename {
    uint32_t thread;
    const char *name;
};

/* A caller's frame points into its call instruction: the return address less one. */
struct record_frame {
    uint32_t image;
    uint64_t offset;
};

/* `frame`, called from the stack `parent`; NO_ID if it is outermost, or the sample is flat. */
struct record_stack {
    uint32_t parent;
    uint32_t frame;
};

/* A function that was hit. It may come before or after the frames in it. */
struct record_symbol {
    uint32_t image;
    uint64_t offset, size;
    uint64_t bias;    /* offset + bias is the address that objdump shows */
    const char *name; /* mangled; "" for a function known only by its extent */
};

/* One level of the inline chain at some code, innermost (depth 0) first. Archives have these. */
struct record_line {
    uint32_t image;
    uint64_t offset, size;
    uint32_t depth;
    const char *function, *file;
    uint32_t line;
};

/* Machine code. Archives have these. */
struct record_code {
    uint32_t image;
    uint64_t offset, bias;
    uint32_t machine; /* ELF e_machine, plus 1 << 16 if big-endian and 1 << 17 if 32-bit */
    struct bytes bytes;
};

struct record_sample {
    uint32_t cpu; /* the kernel's number, or NO_ID */
    uint32_t event;
    uint32_t thread;
    uint64_t time; /* ns since the run started; the file keeps whole microseconds */
    uint64_t weight;
    uint32_t stack;
    uint64_t span; /* the id of the thread's innermost open span, or of one that its process was
                      forked in; or 0 */
    /* The rest is 0 unless the event has EVENT_DATA, and where the kernel gave none. */
    uint32_t region;  /* the id of the REGION that the data address is in */
    uint32_t level;   /* enum memory_level */
    uint64_t address; /* if the region is a binary, the address that objdump shows */
    uint64_t latency; /* in cycles */
};

/* Where the data of a load or store were found. */
enum memory_level {
    LEVEL_UNKNOWN,
    LEVEL_L1,
    LEVEL_FILL_BUFFER,
    LEVEL_L2,
    LEVEL_L3,
    LEVEL_OTHER_CACHE,
    LEVEL_RAM,
    LEVEL_REMOTE_CACHE,
    LEVEL_REMOTE_RAM,
    LEVEL_UNCACHED,
    LEVEL_L0,
    LEVEL_L2_BUFFER,    /* it holds the lines that L2 has missed */
    LEVEL_MEMORY_CACHE, /* on the memory's side of the bus */
    LEVEL_KINDS
};

/* Something that data addresses lie in. It may come after the samples that refer to it. */
struct record_region {
    uint32_t id;      /* from 1 in each part */
    uint32_t image;   /* a binary, whose symbols name its variables; or NO_ID, and then: */
    const char *name; /* [heap], [stack], [anonymous], [kernel], [unknown], a path, and so on */
};

/* How often a branch was among the branch records of a thread's samples, in up to a second. Its
 * frames point at instructions themselves. */
struct record_branch {
    uint32_t thread, event;
    uint64_t time; /* of the first of those samples */
    uint32_t from, to;
    uint32_t next; /* the next branch taken, so all from `to` up to this ran; or NO_ID */
    uint64_t count;
    uint64_t mispredicted, predicted; /* less than `count` together where the CPU does not say */
};

enum wait_kind {
    WAIT_BLOCKED,  /* for a reason that the recorder did not learn: see wait_kind_of_function */
    WAIT_RUNNABLE, /* ready to run, but without a CPU: see wait_is_ready */
    WAIT_SLEEP,
    WAIT_LOCK,
    WAIT_IO,
    WAIT_POLL,
    WAIT_CHILD,
    WAIT_GIL,
    WAIT_GC,
    WAIT_THROTTLED, /* ready to run, but its cgroup had used up its CPU quota */
    WAIT_IDLE,      /* for another thread to hand it work or a result */
    WAIT_KINDS
};

/* Why a piece of a wait has no waker. */
enum wait_ending {
    ENDING_OUTSIDE, /* no recorded thread ended it */
    ENDING_UNKNOWN, /* a recorded thread may have, unseen */
    ENDING_LATER,   /* it had not ended */
    ENDING_TIMEOUT, /* its call's timeout ran out */
};

/* An interval in which a thread did not run. A long wait is stored in pieces. Unless
 * wait_is_ready, a piece also counts as a sample of the event "off-cpu", with its length for
 * weight. */
struct record_wait {
    uint32_t thread;
    uint64_t time, length; /* ns; the file keeps the time in whole microseconds */
    uint32_t kind;
    uint32_t continued; /* 1 if it is a further piece of this thread's last wait */
    uint32_t stack;
    uint64_t span;
    uint32_t waker, waker_stack; /* on a wait's last piece, who ended it and where; or NO_ID */
    uint32_t estimated; /* 1 if switches were too frequent to follow, or not recorded: the stack
                           may be that of a like wait, and no waker was sought */
    uint32_t ending;
    uint32_t call; /* numbers its system call and target, from 1 in each part; 0 if unknown */
    /* On the part's first wait with that number: the call's name, a space, and its target. Either
     * may be empty. */
    const char *call_text;
};

enum span_state {
    SPAN_FINISHED,
    SPAN_UNFINISHED, /* its end was not seen: `length` is only how long we know it lasted */
    SPAN_OPEN, /* still going on at the end of this part; a later record with its id replaces this
                */
};

/* A named interval of one thread. It is put when it ends, and so after the samples in it. */
struct record_span {
    uint32_t thread;
    const char *name;
    uint64_t id, parent; /* unique in the run, from 1 in order of beginning; the parent may be 0 */
    uint64_t time, length; /* ns */
    uint64_t waited; /* ns of it in which the thread did not run; 0 without an off-cpu event */
    uint32_t state;
};

enum memory_kind {
    MEMORY_LIVE,      /* what the site holds from now on, in place of what it held */
    MEMORY_LEFT,      /* what it held as its process exited; it holds nothing from now on */
    MEMORY_ALLOCATED, /* what it has allocated since its last such record; only of a heap */
    MEMORY_RSS,       /* of no site: the kernel's count of the process's anonymous resident bytes */
};

/* A site is the memory of one event that one thread took under one stack and span. The records of
 * an event that have one time are a step, and only after a whole step is their total true. A part
 * starts with nothing live, and its first step states what the earlier parts left. */
struct record_memory {
    uint32_t kind;
    uint32_t event; /* NO_ID for MEMORY_RSS, as is `stack` */
    uint64_t time;  /* ns since the run started; the file keeps whole microseconds */
    uint32_t thread, stack;
    uint64_t span;
    uint64_t bytes, samples;
    uint64_t error; /* the standard error of `bytes`, in KiB */
    uint64_t calls; /* of MEMORY_ALLOCATED */
};

enum tally_kind {
    TALLY_LOST,            /* records that the kernel dropped */
    TALLY_SHED,            /* samples that the recorder dropped to keep up */
    TALLY_THROTTLES,       /* times that the kernel suspended sampling */
    TALLY_THROTTLED_NS,    /* and for how long */
    TALLY_CPU_NS,          /* CPU time that the target used while being recorded */
    TALLY_KERNEL_NS,       /* the part of it in kernel mode, where known */
    TALLY_COVERED_NS,      /* the part of it that samples stand for */
    TALLY_COMMANDS_MISSED, /* programs that ended before their command line could be read */
    TALLY_MALFORMED,       /* kernel records that could not be decoded */
    TALLY_PREEMPTED_NS,    /* with off-CPU time: how long threads waited for a CPU */
    TALLY_SKIPPED,         /* samples that the kernel did not take, although it had room */
    TALLY_DISCARDED,       /* the part of TALLY_LOST that was not for lack of room */
    TALLY_SPANS_DROPPED,   /* marks of spans that were lost, or nested too deeply */
    TALLY_PAUSED_NS,       /* time in which the recording was paused, or had yet to begin */
    TALLY_PEAK_RSS,        /* bytes resident in the largest process; see tally_join */
    TALLY_QUOTA_PERIODS,   /* periods in which the target's cgroup used up its CPU quota */
    TALLY_QUOTA_NS,        /* how long the cgroup was then held back, summed over CPUs */
    TALLY_STOLEN_NS,       /* time that a hypervisor took from the target's CPUs */
    TALLY_MINOR_FAULTS,
    TALLY_MAJOR_FAULTS,
    TALLY_READS, /* calls of read and its kin, as /proc/PID/io counts them */
    TALLY_READ_BYTES,
    TALLY_WRITES,
    TALLY_WRITTEN_BYTES,
    TALLY_MEMORY_DROPPED, /* records of allocations, frees or page faults that had no room */
    TALLY_KINDS
};

/* Adds to one of the run's totals. */
struct record_tally {
    uint32_t kind;
    uint64_t amount;
};

/* Something that the recorder found and each report must show: what happened, and the remedy. */
struct record_warning {
    const char *text;
};

enum end_reason {
    END_STOPPED, /* by a signal or --duration, or the targets ended */
    END_EXITED,  /* the command ended; `status` is as a shell would give it */
    END_ROTATED, /* the run goes on in the next file */
};

/* A run that has none is unfinished. */
struct record_end {
    uint64_t time; /* ns since the run started */
    uint32_t reason;
    uint32_t status;
};

/* A block that the reader could not decode. A writer copies it unchanged. */
struct record_unknown {
    uint64_t type, count;
    struct bytes block;
};

struct record {
    enum record_type type;
    union {
        struct record_unknown unknown;
        struct record_run run;
        struct record_pair meta, label;
        struct record_event event;
        struct record_image image;
        struct record_process process;
        struct record_thread thread;
        struct record_frame frame;
        struct record_stack stack;
        struct record_command command;
        struct record_rename rename;
        struct record_symbol symbol;
        struct record_line line;
        struct record_code code;
        struct record_sample sample;
        struct record_tally tally;
        struct record_warning warning;
        struct record_end end;
        struct record_exit exit;
        struct record_wait wait;
        struct record_span span;
        struct record_branch branch;
        struct record_region region;
        struct record_memory memory;
    };
};

/* Embed one, and find yourself again with CONTAINER_OF. The record is borrowed for the call. */
struct sink {
    void (*put)(struct sink *sink, const struct record *record);
    const struct summing *summing; /* may be NULL */
};

/* Samples of one group, event and stack. */
struct sample_sum {
    uint32_t group, event, stack, count;
    uint64_t weight; /* of all together; it stops at the largest number */
};

/* How a reader may give a sink the sums of samples in their place, which is much quicker. Sums may
 * be held back until their part ends. They first come in the order of their first samples. */
struct summing {
    bool (*is_wanted)(struct sink *sink); /* asked for each block */
    /* The samples of threads that have one group may be added together. */
    uint32_t (*group_of)(struct sink *sink, uint32_t thread, uint32_t event);
    void (*put)(struct sink *sink, const struct sample_sum *sum);
    /* As a part ends: the latest time in the last block that was summed. */
    void (*put_latest)(struct sink *sink, uint64_t time);
};

/* SINK_PUT(sink, RECORD_FRAME, .frame = {image, offset}) */
#define SINK_PUT(sink, ...) (sink)->put(sink, &(struct record){__VA_ARGS__})
