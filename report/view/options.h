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
    VEC(enum sort_key) sort;
    bool reverse_sort, global_percent, invert, merge_libraries;
    bool inclusive; /* rows have totals too, with what was spent in callees, and go by those */
};

struct annotate_options {
    bool source, assembly;
    string_vec search_dirs, base_dirs, include_files, exclude_files;
    string_vec objdump_params;
    char *output_dir; /* or NULL */
};
