/* What the loader is asked for: which recordings, which dimensions, and how to name code. */
#pragma once

#include "report/model/timed.h"
#include "report/symbols/symbols.h"

/* Bits of --by. */
enum split {
    BY_HOST = 1,
    BY_RUN = 2,
    BY_PROCESS = 4,
    BY_THREAD = 8,
    BY_CORE = 16, /* the type of core, on hybrid CPUs */
    BY_CPU = 32,
    BY_PROGRAM = 64, /* the name of the process; not an option, but folded output's first field */
    BY_IDLE = 128,   /* threads that only idled, apart from those that did work; not an option */
};

/* The kinds of profile specification. The loader applies those that go by run, event or number, so
 * that what they reject is never named. A query applies the rest. */
enum spec_kind {
    SPEC_IMAGE,
    SPEC_IMAGE_EXCLUDE,
    SPEC_LIB_IMAGE,
    SPEC_LIB_IMAGE_EXCLUDE,
    SPEC_EVENT,
    SPEC_COUNT,
    SPEC_UNIT_MASK,
    SPEC_TGID,
    SPEC_TID,
    SPEC_CPU,
    SPEC_COMM,
    SPEC_RUN,
    SPEC_HOST,
    SPEC_LABEL,
    SPEC_SPAN,
    SPEC_KINDS
};

/* Recordings, and which of their samples. A diff has two of these. */
struct operands {
    string_vec inputs;            /* paths, at least one; "-" is stdin */
    string_vec specs[SPEC_KINDS]; /* the items of each kind's lists; any one may match */
};

/* What a profile holds besides sums by stack, event and program. Each costs time or memory. */
enum keep {
    /* Dimensions of the sums. */
    KEEP_RUN = 1 << 0,
    KEEP_PART = 1 << 1, /* implies KEEP_RUN */
    KEEP_HOST = 1 << 2, /* `run` is set, but to the first run of the same host unless KEEP_RUN */
    KEEP_PROCESS = 1 << 3,
    KEEP_THREAD = 1 << 4, /* implies KEEP_PROCESS */
    KEEP_CPU = 1 << 5,
    KEEP_SPAN_SUMS = 1 << 6,
    KEEP_RUNNING = 1 << 7, /* how many threads ran at the time */

    /* What is known of code. */
    KEEP_LEAVES = 1 << 8,   /* callers are not needed, and may be left out of stacks */
    KEEP_LINES = 1 << 9,    /* the file and line of frames */
    KEEP_INLINES = 1 << 10, /* the frames of inlined functions */
    KEEP_OWNERS = 1 << 11,  /* whose code each frame is */
    KEEP_FOREIGN = 1 << 12, /* the same, for inlined frames too */
    KEEP_WAITERS = 1 << 13, /* whole stacks and KEEP_FOREIGN, but only if there are waits */
    /* The `whole` stacks of samples. It implies KEEP_OWNERS, and overrides KEEP_LEAVES. */
    KEEP_WHOLE = 1 << 30,

    /* Events. */
    KEEP_WALL = 1 << 14,    /* wall time beside its parts, unless event: is given */
    ONLY_WALL = 1 << 15,    /* wall time, and no other */
    KEEP_ELAPSED = 1 << 29, /* the critical path too, unless event: leaves out wall time */
    KEEP_MEMORY = 1 << 27,  /* the five events of memory too, unless event: is given */
    ONLY_MEMORY = 1 << 28,  /* those five whatever event: names, and no other */
    JOIN_CORES = 1 << 16,   /* an event's copies on the core types of a hybrid CPU are one */
    JOIN_MODES = 1 << 17,   /* events of different runs are one if only their modifiers differ */
    JOIN_ALIKE = JOIN_CORES | JOIN_MODES,

    /* The timed store. */
    KEEP_TIMED_WAITS = 1 << 18,
    KEEP_TIMED_SAMPLES = 1 << 19,
    KEEP_TIMED = KEEP_TIMED_WAITS | KEEP_TIMED_SAMPLES,
    KEEP_EXACT = 1 << 20,   /* it merges nothing, however large it grows */
    KEEP_SECONDS = 1 << 21, /* it merges within each second since 1970, and never further */

    /* Other tables. */
    KEEP_SPANS = 1 << 22, /* implies KEEP_THREAD */
    KEEP_BRANCHES = 1 << 23,
    KEEP_DATA = 1 << 24,
    KEEP_SQUARES = 1 << 25, /* of the weights of samples, in the totals of each context */
    KEEP_CALLS = 1 << 26,   /* the system call and target of waits, as a dimension of the sums */
};

struct load_options {
    struct symbols_config symbols;
    unsigned keep;          /* enum keep */
    unsigned merged;        /* enum split: the splits that a recording may not ask for by itself */
    struct time_range time; /* what lies outside it is only counted */
    bool merge_masks, roll_up, debug_info;
    bool pairs_elapsed; /* wall time by default, or event:elapsed, brings both of those */
    bool native;        /* an interpreter's own frames, in place of the functions that it runs */
};

#define LOAD_DEFAULTS ((struct load_options){.time = ALL_TIME})

void operands_free(struct operands *operands);
/* As it is written before the colon: "lib-image". */
const char *spec_name(enum spec_kind kind);
