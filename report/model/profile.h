/* The model under every report: recordings merged, summed and named. loader.h makes a profile, and
 * nothing else changes it. report/query picks from it what a view shows.
 *
 * Rows refer to each other by position. Strings belong to the profile, are untrusted, and are never
 * NULL. Tables may hold rows that no sum reaches. */
#pragma once

#include "libsample/format/record.h"
#include "report/model/history.h"
#include "report/model/memory.h"
#include "report/model/specs.h"
#include "report/symbols/source/lines.h"

typedef VEC(struct record_pair) pair_vec;

/* All the parts with one id, from however many files. `run:` numbers them from 1. */
struct profile_run {
    uint64_t id;
    uint32_t number;
    uint64_t started;  /* ns since 1970; 0 if unknown */
    uint64_t from, to; /* the span that was read, in ns since `started` */
    const char *input; /* the first file that held it */
    pair_vec meta, labels;
    VEC(uint32_t) events;       /* those that it recorded */
    uint32_t first_event_flags; /* of the event that its CPU time is compared with */
    uint64_t samples;           /* before any filter */
    uint64_t tallies[TALLY_KINDS];
    bool selected;               /* it passes run:, host: and label: */
    bool has_waits;              /* it recorded off-CPU time, whichever events are shown */
    bool has_wakers;             /* and who ended the waits */
    bool has_heap, has_resident; /* it recorded that memory, whichever events are shown */
    bool ended;                  /* `end` is set */
    struct record_end end;
};

/* Events of one name are one event, whatever their rates. Those that event: rejects are absent. */
struct profile_event {
    struct record_event is; /* as first seen; flags are those of all its runs together */
    /* In a selection: the sum of its cells, and the same before any filter. */
    struct amount total, recorded;
    bool rates_differ; /* between runs */
    bool in_wall;      /* it is a clock or the waits, and so a part of wall time */
    bool is_wall;      /* CPU time and waits together; it has no sums of its own */
    bool is_elapsed;   /* the part of that which is on the critical path; it is_wall too */
    bool is_memory;    /* it is one of the five in memory.h, and `memory` says which */
    enum memory_event memory;
};

struct profile_image {
    struct record_image is;
    const char *name; /* the last part of its path; of a script, as many as tell it apart */
    uint32_t first;   /* the first image with this path: rows show all builds of a path as one */
    bool no_inlines;  /* the other side of a diff lacks them, so its inlined code is left in its
                         callers */
    uint32_t run;     /* the first that it was seen in */
};

/* Without KEEP_PROCESS, one row stands for all processes of a name and executable. */
struct profile_process {
    const char *name;
    uint32_t image;         /* its executable, or NO_ID */
    uint32_t pid, run;      /* with KEEP_PROCESS; else NO_ID */
    const char *command;    /* with KEEP_PROCESS; `name` where unknown */
    uint32_t parent;        /* with KEEP_PROCESS: the pid that forked it; 0 if unknown */
    uint64_t start, end;    /* ns since the run started; `end` is UINT64_MAX if it was not seen */
    uint32_t input, output; /* with KEEP_PROCESS: as in struct record_command */
};

struct profile_thread {
    uint32_t process, tid;
    const char *name;
    bool idle; /* in all of its wall time it hardly ran, and other threads did the work */
};

/* Builds of one path share the functions of one name, so frames of one function may lie in
 * different images. Two functions of one build are never one row, even if their names are alike. */
struct profile_function {
    const char *name;    /* as shown: demangled as asked, IMAGE+0xSTART, or [truncated] */
    const char *mangled; /* as in the symbol table; "" if it has no name */
    uint32_t image;      /* the first that it was seen in, or the one that stands for that */
    uint32_t home;       /* that first one itself; the next three are as in that image */
    uint64_t offset, size;
    uint64_t address; /* as objdump shows it */
    bool named;       /* by a symbol, and not by its address */
    bool inlined;     /* it stands for the inlined copies of a function */
    const char *file; /* where it starts, with --debug-info; else "" */
    uint32_t line;
    uint32_t copy;      /* numbers the functions of one name in an image, from 0 */
    uint32_t declared;  /* the line of an inlined function's declaration; 0 if unknown */
    uint32_t symbol;    /* its number in `symbols`; NO_ID if it is inlined */
    const char *label;  /* `name`, and its file or line where a namesake needs that: `f [a/b.py]` */
    const char *stable; /* `name` without what differs between builds or runs; see name_stable */
};

/* With KEEP_INLINES an address has one frame for each level of its inline chain. */
struct profile_frame {
    uint32_t image;
    uint32_t function;
    uint64_t offset;
    uint64_t address; /* as objdump shows it */
    const char *file; /* with KEEP_LINES; "" if unknown */
    uint32_t line;
    bool foreign : 1;    /* with KEEP_FOREIGN: it is not the user's own code */
    bool of_runtime : 1; /* it is foreign, and OWNER_RUNTIME has it */
    uint8_t wait;        /* if it names a kind of wait, that enum wait_kind plus one; else 0 */
    uint16_t package;    /* if it is foreign: the number of its installed package, or 0 */
};

/* The consecutive frames of the functions inlined at an address, outermost first. */
struct inlined {
    uint32_t first, count;
};

/* What samples share besides their stack. Whatever was not kept is NO_ID. It is compared as bytes.
 */
struct profile_context {
    uint32_t event; /* NO_ID if they count only as wall time */
    uint32_t process;
    uint32_t run, thread, cpu;
    uint32_t part; /* of the run */
    uint32_t wait; /* enum wait_kind as recorded, or NO_ID; views ask the cell */
    uint32_t call; /* with KEEP_CALLS: of a wait, as recorded, or NO_ID; views ask cell_call */
    /* A selection has applied these three, and does not keep them. */
    uint32_t span;    /* with KEEP_SPAN_SUMS */
    uint32_t running; /* with KEEP_RUNNING, how many threads ran at the time; else 1 */
    uint16_t in_wall;
    uint16_t idle; /* in a selection that has_idle: its thread is idle */
};

/* The system call that a wait was in, and the file, pipe or socket that it waited for. Either is ""
 * if it is unknown. */
struct profile_call {
    const char *name, *target;
};

/* Of time that no sample stands for, and of a wait whose stack the recorder did not get. */
enum {
    NO_STACK_TAKEN = CUT_KINDS + 1
};

struct context_totals {
    struct amount recorded; /* before any filter */
    double squares; /* with KEEP_SQUARES: the sum of the square of each of those samples' weights */
    bool wanted;    /* it passes tgid:, tid: and cpu:, and so may have sums */
    bool has_stacks; /* its samples were recorded with their callers */
};

/* The samples or waits of one stack in one context. */
struct profile_sum {
    uint32_t context, stack;
    struct amount amount;
    /* Of a wait, and with KEEP_WHOLE of samples: the stack with every frame that was recorded, both
     * an interpreter's and its scripts'. Otherwise it is `stack`. Sums may differ in it alone. */
    uint32_t whole;
};

/* Why no recorded thread is known to have ended a wait. */
enum waker_gap {
    WAKER_OUTSIDE,      /* it was none of them */
    WAKER_TOO_FREQUENT, /* switches were too frequent to follow */
    WAKER_NOT_RECORDED, /* its run has no wakers */
    WAKER_UNKNOWN,      /* it may have been one of them */
    WAKER_LATER,        /* the wait went on */
    WAKER_TIMEOUT,      /* its call's timeout ran out; a run without wakers can have this too */
};

/* Who ended a wait, and where. Either is NO_ID if it is not known. It is compared as bytes. */
struct profile_waker {
    uint32_t thread, stack;
    uint32_t gap; /* enum waker_gap, if `thread` is NO_ID; else 0 */
};

/* How often a branch was among the branch records. One branch may have several rows. */
struct profile_branch {
    uint32_t from, to, next; /* frames; all from `to` up to `next`, unless that is NO_ID, ran too */
    uint64_t count, mispredicted, predicted;
    uint32_t context;
};

/* The samples of one sum that touched one variable or mapping, at one level of memory. */
struct profile_access {
    uint32_t cell;    /* that sum; in a selection, its cell */
    uint32_t image;   /* the binary that holds the variable, or NO_ID */
    const char *name; /* equal names are one pointer */
    uint32_t level;   /* enum memory_level */
    struct amount amount;
    uint64_t latency, timed; /* the sum of the latencies, and how many samples had one */
};

/* A named interval of one thread. */
struct profile_span {
    const char *name;              /* "" if only its samples were read */
    uint32_t run, thread;          /* `thread` needs KEEP_THREAD */
    uint32_t parent;               /* the span that it is nested in, or NO_ID */
    uint32_t depth;                /* how many spans are around it */
    uint64_t time, length, waited; /* ns; `time` is since the run started */
    uint32_t state;                /* enum span_state */
    bool wanted;                   /* its record was read, and passes tgid: and tid: */
    uint64_t id;                   /* in its run */
};

/* A warning that came up while reading. Those that differ only in their numbers are one. */
struct notice {
    const char *text;
    uint32_t others;
    double weight; /* as in struct advice */
};

typedef VEC(struct profile_run) run_vec;
typedef VEC(struct profile_event) event_vec;
typedef VEC(struct profile_image) image_vec;
typedef VEC(struct profile_process) process_vec;
typedef VEC(struct profile_thread) thread_vec;
typedef VEC(struct profile_function) function_vec;
typedef VEC(struct profile_frame) frame_vec;
typedef VEC(struct record_stack) stack_vec;
typedef VEC(struct profile_context) context_vec;
typedef VEC(struct profile_branch) branch_vec;
typedef VEC(struct profile_access) access_vec;

struct profile {
    const struct load_options *options;
    unsigned keep; /* enum keep: that of the options, and what the recordings call for */
    unsigned by;   /* enum split: what a recording made with oprec -t or -c asks for */
    size_t inputs;
    /* The event that is wall time, or NO_ID. Where event: asks for elapsed time and not for wall
     * time, it is `elapsed`, as that then has the waits. */
    uint32_t wall;
    uint32_t elapsed;     /* the event that is the critical path, or NO_ID */
    bool wall_by_default; /* a recording asks for it to be shown */

    run_vec runs;
    event_vec events;
    image_vec images;
    process_vec processes;
    thread_vec threads;
    function_vec functions;
    frame_vec frames;
    VEC(struct inlined) inlined;      /* for each frame, with KEEP_INLINES; else empty */
    uint32_t wait_frames[WAIT_KINDS]; /* those that name the kinds, if waits were read */
    uint32_t runtime_frame;           /* [runtime], if any frame is `of_runtime`; else NO_ID */
    stack_vec stacks; /* a trie without inlined frames: a parent comes before its children */
    /* For each stack: its enum stack_cut, CUT_KINDS for an unknown cause, or NO_STACK_TAKEN. With
     * KEEP_LEAVES, a frame has a stack for each of these. */
    VEC(uint8_t) cuts;

    context_vec contexts;
    VEC(struct context_totals) totals; /* for each context */
    VEC(struct profile_sum) sums;      /* within the time of the options */
    struct timed_store timed;          /* the same again, if the options keep times */
    struct history history;            /* if there is an `elapsed` */
    struct profile_memory memory;
    VEC(struct profile_waker) wakers;
    VEC(struct profile_call) calls;
    VEC(struct profile_span) spans;
    VEC(uint32_t) span_order; /* the spans, with each parent before its children */
    branch_vec branches;
    access_vec accesses;

    VEC(struct notice) notices;
    bool damaged;       /* an input is unfinished, or some of it was skipped */
    bool time_matched;  /* some sample lay within the time of the options */
    struct specs specs; /* what the specifications that the loader applies were offered */

    /* For look-ups beyond those made already. Both number images as `images` does. */
    struct symbols *symbols;
    struct sources *sources;
    struct short_paths *paths; /* of the source files of its frames */
};

/* The value of a META or LABEL key, or "". */
const char *pairs_get(const pair_vec *pairs, const char *key);
/* Where the function begins in the source; `file` is "" if unknown. */
struct source_line profile_function_start(const struct profile *profile,
                                          const struct profile_function *function);

/* Whether an event of a selection has a sample for each time that it happened. */
static inline bool event_counts_each(const struct profile_event *event)
{
    return strcmp(event->is.unit, "events") == 0 && !(event->is.flags & EVENT_COUNTED) &&
           event->recorded.weight == event->recorded.samples;
}
/* The same, but only if that costs no download and no warning. */
struct source_line profile_function_place(const struct profile *profile,
                                          const struct profile_function *function);
/* The last parts of a source file's path, which tell it from the profile's other files. */
const char *profile_short_path(const struct profile *profile, const char *file);

static inline bool context_is_memory(const struct profile *profile, uint32_t context)
{
    uint32_t event = profile->contexts.at[context].event;
    return event != NO_ID && profile->events.at[event].is_memory;
}

static inline bool image_in_kernel(const struct record_image *image)
{
    return image->kind == IMAGE_KERNEL || image->kind == IMAGE_MODULE;
}

/* Whether it is known to be the user's code, which [truncated] and the like are not. */
static inline bool frame_is_own(const struct profile *profile, const struct profile_frame *frame)
{
    return !frame->foreign && *profile->functions.at[frame->function].name != '[';
}

static inline const struct profile_frame *profile_leaf(const struct profile *profile,
                                                       uint32_t stack)
{
    return &profile->frames.at[profile->stacks.at[stack].frame];
}
