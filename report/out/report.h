/* What every output is given, and the outputs that the tables of cli/reports.c name. */
#pragma once

#include "report/view/diff/diff.h"

#include <stdio.h>

struct print_options {
    bool colour;      /* the output is a terminal, and NO_COLOR is not set */
    unsigned width;   /* of that terminal; 0 if the output is not one */
    bool whole_names; /* -D was given, so names are not shortened */
    bool no_header, weight, accumulated, show_address, long_filenames;
};

struct report;
struct row_sink;

/* Writes a whole report. Write errors may be left on the stream, for the caller to find. */
typedef bool report_writer(const struct report *report, struct error *error);
/* Prints a view as text. */
typedef void text_writer(const struct report *report);
/* Makes the rows of a view, for JSON and CSV. */
typedef void row_writer(const struct report *report, struct row_sink *sink);

struct report {
    FILE *out;
    const struct view_options *view;
    const struct print_options *print;
    const struct annotate_options *annotate;
    row_writer *rows; /* NULL for --header */

    struct selection *selection; /* outputs may add to its warnings */
    const struct selection *old; /* with `diff`; both are NULL unless two profiles are compared */
    const struct diff *diff;
    struct short_names *names; /* those given out so far, which all differ */
};

/* Views. */
text_writer text_summary, text_symbols, text_callgraph, text_tree, text_diff;
text_writer text_processes, text_spans, text_waits;
row_writer rows_of_processes, rows_of_spans, rows_of_waits;
text_writer text_accesses, text_branches;
row_writer rows_of_accesses, rows_of_branches;
report_writer annotate_write, text_full_header;
row_writer rows_of_table, rows_of_callgraph, rows_of_tree, rows_of_diff;

/* Formats. */
report_writer csv_write, folded_write, html_write, json_write, jsonl_write, pprof_write, svg_write;
report_writer bolt_write, firefox_write, gmon_write, llvm_write, order_write, perf_script_write;

/* The lines above a text report; in a diff, those of both sides. */
void text_header(const struct report *report);
