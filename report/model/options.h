/* What the loader is asked for: which recordings, which of their samples, and how to name them. */
#pragma once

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

/* The kinds of profile specification that pick samples. */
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

struct filters {
    uint64_t time_from, time_to; /* ns since each run started; `time_to` is UINT64_MAX if open */
    char *focus, *ignore;        /* extended regular expressions, or NULL */
    string_vec include_symbols, exclude_symbols; /* names or globs */
    bool exclude_dependent;
    double slowest; /* the percentage of the spans of span: to keep; 0 for all */
    /* These take frames out of stacks, and drop no samples. */
    char *hide; /* an extended regular expression, or NULL */
    bool mine;
};

struct load_options {
    struct filters filters;
    struct symbols_config symbols;
    unsigned keep;   /* enum keep; the loader adds what the filters and `by` need */
    unsigned by;     /* enum split */
    unsigned merged; /* enum split: the splits that a recording may not ask for by itself */
    bool merge_masks, inlines, roll_up, debug_info;
    bool latency, scheduler;
    bool native;      /* an interpreter's own frames, in place of the functions that it runs */
    bool shows_lines; /* code that has no source lines is worth a warning */
};

#define LOAD_DEFAULTS ((struct load_options){.filters.time_to = UINT64_MAX})

void operands_free(struct operands *operands);
/* As it is written before the colon: "lib-image". */
const char *spec_name(enum spec_kind kind);
