/* The model under every report: recordings merged, filtered, summed and named.
 *
 * Rows refer to each other by position. Strings belong to the profile, are untrusted, and are never
 * NULL. Tables may hold rows that no cell reaches. loader.h makes a profile. */
#pragma once

#include "libsample/base/vec.h"
#include "libsample/format/record.h"
#include "report/model/options.h"
#include "report/symbols/short_names.h"
#include "report/symbols/source/lines.h"

struct amount {
    uint64_t samples, weight;
};

/* Sums stop at the largest number rather than wrap. */
static inline uint64_t sum_of(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

static inline void amount_add(struct amount *to, struct amount more)
{
    to->samples = sum_of(to->samples, more.samples);
    to->weight = sum_of(to->weight, more.weight);
}

/* Percentages go by weight. */
static inline double amount_percent(struct amount part, struct amount whole)
{
    return whole.weight ? 100.0 * (double)part.weight / (double)whole.weight : 0;
}

typedef VEC(struct record_pair) pair_vec;

/* All the parts with one id, from however many files. `run:` numbers them from 1. */
struct profile_run {
    uint64_t id;
    uint64_t started;  /* ns since 1970; 0 if unknown */
    uint64_t from, to; /* the span that was read, in ns since `started` */
    const char *input; /* the first file that held it */
    pair_vec meta, labels;
    VEC(uint32_t) events;       /* those that it recorded */
    uint32_t first_event_flags; /* of the event that its CPU time is compared with */
    uint64_t samples;           /* before any filter */
    uint64_t tallies[TALLY_KINDS];
    bool selected;  /* it passes run:, host: and label: */
    bool has_waits; /* it recorded off-CPU time, whichever events are shown */
    bool ended;     /* `end` is set */
    struct record_end end;
};

/* Events of one name are one event, whatever their rates. Those that event: rejects are absent. */
struct profile_event {
    struct record_event is; /* as first seen; flags are those of all its runs together */
    struct amount total;    /* the sum of its cells */
    struct amount recorded; /* before any filter */
    bool rates_differ;      /* between runs */
    bool in_wall;           /* it is a clock or the waits, and so a part of wall time */
    bool is_wall;           /* CPU time and waits together */
};

struct profile_image {
    struct record_image is;
    const char *name; /* the last part of its path */
    uint32_t first;   /* the first image with this path: rows show all builds of a path as one */
    bool no_inlines;  /* the other side of a diff lacks them, so its inlined code is left in its
                         callers */
};

/* Without KEEP_PROCESS, one row stands for all processes of a name and executable. */
struct profile_process {
    const char *name;
    uint32_t image;      /* its executable, or NO_ID */
    uint32_t pid, run;   /* with KEEP_PROCESS; else NO_ID */
    const char *command; /* with KEEP_PROCESS; `name` where unknown */
    uint32_t parent;     /* with KEEP_PROCESS: the pid that forked it; 0 if unknown */
    uint64_t start, end; /* ns since the run started; `end` is UINT64_MAX if it was not seen */
};

struct profile_thread {
    uint32_t process, tid;
    const char *name;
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
    uint32_t copy;     /* numbers the functions of one name in an image, from 0 */
    uint32_t declared; /* the line of an inlined function's declaration; 0 if unknown */
};

/* With --inline an address has one frame for each level of its inline chain. */
struct profile_frame {
    uint32_t image;
    uint32_t function;
    uint64_t offset;
    uint64_t address; /* as objdump shows it */
    const char *file; /* with KEEP_LINES; "" if unknown */
    uint32_t line;
    bool foreign; /* with --mine or KEEP_FOREIGN: it is not the user's own code */
    uint8_t
        wait; /* in the frame that ends the stack of a wait, its enum wait_kind plus one; else 0 */
};

/* What samples share besides their stack. Whatever was not kept is NO_ID. */
struct profile_context {
    uint32_t event, process;
    uint32_t run, thread, cpu;
    uint32_t part; /* of the run */
    uint32_t wait; /* enum wait_kind as recorded, or NO_ID; views ask profile_wait_kind */
    uint32_t span; /* the loader's own; NO_ID in a profile */
    uint32_t idle; /* in wall time: its thread hardly ran, and others did */
};

/* The samples of one stack in one context. With --inline, the stack includes inlined frames. */
struct profile_cell {
    uint32_t context, stack;
    struct amount amount;
};

/* How often a branch was among the branch records. One branch may have several rows. */
struct profile_branch {
    uint32_t from, to, next; /* frames; all from `to` up to `next`, unless that is NO_ID, ran too */
    uint64_t count, mispredicted, predicted;
    uint32_t context;
};

/* The samples of one cell that touched one variable or mapping, at one level of memory. */
struct profile_access {
    uint32_t cell;    /* NO_ID if it is filtered out */
    uint32_t image;   /* the binary that holds the variable, or NO_ID */
    const char *name; /* equal names are one pointer */
    uint32_t level;   /* enum memory_level */
    struct amount amount;
    uint64_t latency, timed; /* the sum of the latencies, and how many samples had one */
};

/* A named interval of one thread. */
struct profile_span {
    const char *name;     /* "" if only its samples were read */
    uint32_t run, thread; /* `thread` needs KEEP_THREAD */
    uint32_t parent,
        depth; /* the span that it is nested in, or NO_ID; and how many are around it */
    uint64_t time, length, waited; /* ns; `time` is since the run started */
    uint32_t state;                /* enum span_state */
    bool shown;                    /* it passes the filters */
};

/* What cells are told apart by, besides stack, event and program. Each costs memory. */
enum keep {
    KEEP_RUN = 1,
    KEEP_PROCESS = 2,
    KEEP_THREAD = 4, /* implies KEEP_PROCESS */
    KEEP_CPU = 8,
    KEEP_UNLISTED = 16,  /* -i and -e drop no samples: the view picks its rows with filter_shows */
    KEEP_LINES = 32,     /* look up the file and line of frames */
    KEEP_INLINES = 64,   /* as --inline does */
    KEEP_LEAVES = 128,   /* callers are not needed: they may be left out of stacks, or unnamed */
    KEEP_HOST = 256,     /* `run` is set, but to the first run of the same host unless KEEP_RUN */
    KEEP_PART = 512,     /* implies KEEP_RUN */
    KEEP_FOREIGN = 1024, /* frames are marked `foreign`, and --mine is left for the view to apply */
    KEEP_SPANS = 2048,   /* fill in `spans`; implies KEEP_THREAD */
    KEEP_WALL = 4096,    /* "wall" is one more event, wherever there are waits and a clock */
    SHOWS_NO_CODE = 1 << 15, /* names, stacks and few samples are not worth a warning */
    ONLY_WALL = 8192,        /* as with event:wall */
    WAITS_BY_CALLER =
        16384, /* the stack of a wait ends at the program's own function that waited */

    /* For outputs that have room for one event, and so should make one of all that are alike. */
    ONE_EVENT = 1 << 16,  /* only `main_event` is shown, so the others need no warnings */
    JOIN_CORES = 1 << 17, /* an event's copies on the core types of a hybrid CPU are one */
    JOIN_MODES = 1 << 18, /* events of different runs are one if only their modifiers differ */
    ONE_JOINED_EVENT = ONE_EVENT | JOIN_CORES | JOIN_MODES,

    KEEP_BRANCHES = 1 << 24, /* fill in `branches` */
    KEEP_DATA = 1 << 25,     /* and `accesses` */
};

struct selection {
    const struct load_options *options;
    unsigned keep;
    unsigned by; /* enum split: --by, or else what the recording asks for */
    size_t inputs;
    bool hides;          /* --hide or --mine has taken frames out of the stacks */
    uint32_t main_event; /* wall time if that is the default; else the first with samples, or 0 */

    VEC(struct profile_run) runs;
    VEC(struct profile_event) events;
    VEC(struct profile_image) images;
    VEC(struct profile_process) processes;
    VEC(struct profile_thread) threads;
    VEC(struct profile_function) functions;
    VEC(struct profile_frame) frames;
    VEC(struct record_stack) stacks; /* a trie: a parent comes before its children */
    VEC(struct profile_context) contexts;
    VEC(struct profile_cell) cells; /* those that pass every filter */
    VEC(uint32_t) cell_of; /* for each `sum` of the timed samples; NO_ID if a filter rejects it */

    VEC(struct profile_branch) branches; /* those that pass the filters, which go by `from` */
    VEC(struct profile_access) accesses;
    VEC(struct profile_span) spans;
    VEC(uint32_t) waker_stacks; /* stacks, as the timed samples number them */

    bool complete; /* no input is unfinished, and nothing was skipped */
    uint64_t lost; /* records dropped by the kernel or the recorder */
    /* The samples of the tasks and times shown that have stacks, by enum stack_cut; the last were
     * cut for no known cause.
     */
    uint64_t cuts[CUT_KINDS + 1];
    string_vec warnings; /* each with its remedy; oprep prints them to stderr after any report */
    string_vec details;  /* the explanations behind them, for -V */
    string_vec hints;    /* what to try next; they follow the warnings */

    /* For look-ups beyond those made already. Both number images as `images` does. */
    struct symbols *symbols;
    struct sources *sources;
};

/* The value of a META or LABEL key, or "". */
const char *pairs_get(const pair_vec *pairs, const char *key);
/* Whether any event was recorded with call stacks. */
bool selection_has_stacks(const struct selection *profile);
/* The percentage of stacks that reach their root, rounded down to a tenth; 100 if there are none.
 */
double selection_whole_stacks(const struct selection *profile);
/* The path of what a process runs, or else its name. */
const char *selection_application(const struct selection *profile, uint32_t process,
                                  bool whole_path);
/* Where the function begins in the source; `file` is "" if unknown. */
struct source_line selection_function_start(const struct selection *profile,
                                            const struct profile_function *function);
/* The function's name for people to read: within `names`, no other function has it. */
const char *selection_short_name(const struct selection *profile, struct short_names *names,
                                 uint32_t function);
bool selection_has_warning(const struct selection *profile, const char *text);
/* Adds a warning, unless it is there already. */
void selection_warn(struct selection *profile, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds an explanation, likewise. */
void selection_explain(struct selection *profile, const char *text);
void selection_warn_of_each(struct selection *profile, const string_vec *warnings);
/* Says which events have samples and are left out of a report that shows only this one. */
void selection_warn_of_other_events(struct selection *profile, uint32_t shown);

static inline const struct profile_frame *selection_leaf(const struct selection *profile,
                                                         uint32_t stack)
{
    return &profile->frames.at[profile->stacks.at[stack].frame];
}

/* The enum wait_kind that a stack of wall time ends in, or -1 if the thread was running. */
static inline int selection_wait_kind(const struct selection *profile, uint32_t stack)
{
    return selection_leaf(profile, stack)->wait - 1;
}

/* Whether the function passes -i and -e: the one filter that views may apply for themselves. */
bool filter_shows(const struct filters *filters, const struct profile_function *function);
