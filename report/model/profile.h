/* The model under every report: recordings merged, filtered, summed and named.
 *
 * Rows refer to each other by position. Strings belong to the profile, are untrusted, and are never
 * NULL. Tables may hold rows that no cell reaches. loader.h makes a profile. */
#pragma once

#include "libsample/base/vec.h"
#include "libsample/format/record.h"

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
    VEC(uint32_t) events; /* those that it recorded */
    uint64_t samples;     /* before any filter */
    uint64_t tallies[TALLY_KINDS];
    bool selected; /* it passes run:, host: and label: */
    bool ended;    /* `end` is set */
    struct record_end end;
};

/* Events of one name are one event, whatever their rates. Those that event: rejects are absent. */
struct profile_event {
    struct record_event is; /* as first seen; flags are those of all its runs together */
    struct amount total;    /* the sum of its cells */
    struct amount recorded; /* before any filter */
    bool rates_differ;      /* between runs */
};

struct profile_image {
    struct record_image is;
    const char *name; /* the last part of its path */
    uint32_t first;   /* the first image with this path: rows show all builds of a path as one */
};

/* Without KEEP_PROCESS, one row stands for all processes of a name and executable. */
struct profile_process {
    const char *name;
    uint32_t image;      /* its executable, or NO_ID */
    uint32_t pid, run;   /* with KEEP_PROCESS; else NO_ID */
    const char *command; /* with KEEP_PROCESS; `name` where unknown */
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
    uint32_t image;      /* the first that it was seen in; the next three are as in that image */
    uint64_t offset, size;
    uint64_t address; /* as objdump shows it */
    bool named;       /* by a symbol, and not by its address */
    bool inlined;     /* it stands for the inlined copies of a function */
    const char *file; /* where it starts, with --debug-info; else "" */
    uint32_t line;
};

/* With --inline an address has one frame for each level of its inline chain. */
struct profile_frame {
    uint32_t image;
    uint32_t function;
    uint64_t offset;
    uint64_t address; /* as objdump shows it */
    const char *file; /* with KEEP_LINES; "" if unknown */
    uint32_t line;
};

/* What samples share besides their stack. Whatever was not kept is NO_ID, or 0 for `time`. */
struct profile_context {
    uint32_t event, process;
    uint32_t run, thread, cpu;
    uint32_t part; /* of the run */
    uint64_t time; /* the start of the time bucket */
};

/* The samples of one stack in one context. With --inline, the stack includes inlined frames. */
struct profile_cell {
    uint32_t context, stack;
    struct amount amount;
};

/* What cells are told apart by, besides stack, event and program. Each costs memory. */
enum keep {
    KEEP_RUN = 1,
    KEEP_PROCESS = 2,
    KEEP_THREAD = 4, /* implies KEEP_PROCESS */
    KEEP_CPU = 8,
    KEEP_SECONDS = 16,  /* `time` is a whole second, in ns since 1970 */
    KEEP_TIMELINE = 32, /* `time` is a multiple of `bucket_ns`, in ns since the run started */
    KEEP_LINES = 64,    /* look up the file and line of frames */
    KEEP_INLINES = 128, /* as --inline does */
    KEEP_LEAVES = 256,  /* callers are not needed: they may be left out of stacks, or unnamed */
    KEEP_HOST = 512,    /* `run` is set, but to the first run of the same host unless KEEP_RUN */
    KEEP_PART = 1024,   /* implies KEEP_RUN */
};

enum {
    TIMELINE_BUCKETS = 256 /* at most; more than half as many, unless they are 1 ms each */
};

struct profile {
    unsigned keep;
    unsigned by; /* enum split: --by, or else what the recording asks for */
    uint64_t bucket_ns;
    size_t inputs;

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

    bool complete; /* no input is unfinished, and nothing was skipped */
    uint64_t lost; /* records dropped by the kernel or the recorder */
    /* Recorded samples that have stacks, by enum stack_cut; the last were cut for no known cause.
     */
    uint64_t cuts[CUT_KINDS + 1];
    string_vec warnings; /* each with its remedy; oprep prints them to stderr after any report */

    /* For look-ups beyond those made already. Both number images as `images` does. */
    struct symbols *symbols;
    struct sources *sources;
};

/* The value of a META or LABEL key, or "". */
const char *pairs_get(const pair_vec *pairs, const char *key);
/* Whether any event was recorded with call stacks. */
bool profile_has_stacks(const struct profile *profile);
/* The percentage of stacks that reach their root, rounded down to a tenth; 100 if there are none.
 */
double profile_whole_stacks(const struct profile *profile);
/* The path of what a process runs, or else its name. */
const char *profile_application(const struct profile *profile, uint32_t process, bool whole_path);
bool profile_has_warning(const struct profile *profile, const char *text);
/* Adds a warning, unless it is there already. */
void profile_warn(struct profile *profile, const char *format, ...) PRINTF_LIKE(2, 3);
void profile_warn_of_each(struct profile *profile, const string_vec *warnings);

static inline const struct profile_frame *profile_leaf(const struct profile *profile,
                                                       uint32_t stack)
{
    return &profile->frames.at[profile->stacks.at[stack].frame];
}
