/* What the user asked oprep for: every option and profile specification, parsed and checked. */
#pragma once

#include "report/symbols/symbols.h"

enum view_kind {
    VIEW_SUMMARY,
    VIEW_SYMBOLS,
    VIEW_DETAILS,
    VIEW_LINES,
    VIEW_CALLGRAPH,
    VIEW_TREE,
    VIEW_ANNOTATE, /* --source, --assembly or both */
    VIEW_HEADER,
    VIEW_DUMP,
    VIEW_LIVE,
    VIEW_ARCHIVE,
};

enum output_format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_FOLDED,
    FORMAT_SVG,
    FORMAT_HTML,
    FORMAT_PPROF,
    FORMAT_JSONL,
};

/* Bits of --by. */
enum split {
    BY_HOST = 1,
    BY_RUN = 2,
    BY_PROCESS = 4,
    BY_THREAD = 8,
    BY_CORE = 16, /* the type of core, on hybrid CPUs */
    BY_CPU = 32,
    BY_PROGRAM = 64, /* the name of the process; not an option, but folded output's first field */
};

enum sort_key {
    SORT_SAMPLE,
    SORT_IMAGE,
    SORT_APPLICATION,
    SORT_SYMBOL,
    SORT_DEBUG,
    SORT_VMA,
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
    SPEC_KINDS
};

/* Recordings, and which of their samples. A diff has two of these. */
struct selection {
    string_vec inputs;            /* paths, at least one; "-" is stdin */
    string_vec specs[SPEC_KINDS]; /* the items of each kind's lists; any one may match */
};

struct request {
    enum view_kind view;
    enum output_format format;
    char *output;   /* -o, or NULL for stdout */
    char *archive;  /* --archive */
    bool colour;    /* the output is a terminal, and NO_COLOR is not set */
    unsigned width; /* of that terminal; 0 if the output is not one */
    bool verbose;

    struct selection selection;
    bool diff;
    struct selection old; /* if `diff` */
    double fail_above;    /* percent; negative if not given */

    /* Filters. The loader applies them all. */
    uint64_t time_from, time_to; /* ns since each run started; `time_to` is UINT64_MAX if open */
    char *focus, *ignore;        /* extended regular expressions, or NULL */
    string_vec include_symbols, exclude_symbols; /* names or globs */
    bool exclude_dependent;

    /* Naming. */
    enum demangle_mode demangle;
    bool inlines; /* --inline */
    bool roll_up;
    string_vec image_paths;
    char *root, *vmlinux; /* or NULL */

    /* Tables. */
    unsigned by;     /* enum split */
    unsigned merged; /* enum split: what -m keeps the recording from splitting by default */
    bool merge_libraries, merge_masks;
    double threshold; /* percent; negative if not given */
    VEC(enum sort_key) sort;
    bool reverse_sort, accumulated, show_address, debug_info, long_filenames, global_percent;
    bool no_header, invert, weight;

    /* Annotation. */
    bool source, assembly;
    string_vec search_dirs, base_dirs, include_files, exclude_files;
    string_vec objdump_params;
    char *output_dir; /* or NULL */
};

/* The request of a command line without options or inputs. */
struct request request_default(void);
void request_free(struct request *request);
void selection_free(struct selection *selection);
/* As it is written before the colon: "lib-image". */
const char *spec_name(enum spec_kind kind);
/* A symbol table that searches and demangles as the request says. The request must outlive it. */
struct symbols *request_symbols(const struct request *request);
