/* What the views are asked for: which rows to show, and in which order. */
#pragma once

#include "libsample/base/vec.h"

enum sort_key {
    SORT_SAMPLE,
    SORT_IMAGE,
    SORT_APPLICATION,
    SORT_SYMBOL,
    SORT_DEBUG,
    SORT_VMA,
};

/* What a row stands for. */
enum row_level {
    LEVEL_FUNCTION,
    LEVEL_IMAGE,
    LEVEL_ADDRESS,
    LEVEL_LINE,
};

struct view_options {
    enum row_level level;
    double threshold; /* percent; negative if not given */
    uint64_t top;     /* the most rows to show; 0 if not given */
    VEC(enum sort_key) sort;
    bool reverse_sort, global_percent, invert, merge_libraries;
    bool inclusive; /* rows have totals too, with what was spent in callees, and go by those */
};

struct print_options {
    bool colour;      /* the output is a terminal, and NO_COLOR is not set */
    bool unicode;     /* the locale has UTF-8 */
    unsigned width;   /* of that terminal; 0 if the output is not one */
    bool whole_names; /* -D was given, so names are not shortened */
    bool no_header, weight, accumulated, show_address, long_filenames;
};

struct annotate_options {
    bool source, assembly;
    string_vec search_dirs, base_dirs, include_files, exclude_files;
    string_vec objdump_params;
    char *output_dir; /* or NULL */
};
