/* What every output is given, and the outputs that the tables of cli/reports.c name. */
#pragma once

#include "report/view/diff/diff.h"
#include "report/view/table.h"

#include <stdio.h>

struct report;

/* Writes a whole report. Write errors may be left on the stream, for the caller to find. */
typedef bool report_writer(const struct report *report, struct error *error);

struct report {
    FILE *out;
    const struct view_options *view;
    const struct print_options *print;
    const struct annotate_options *annotate;
    const struct table *table; /* NULL unless the view makes one */

    struct selection *selection; /* outputs may add to its warnings */
    const struct selection *old; /* with `diff`; both are NULL unless two profiles are compared */
    const struct diff *diff;
    struct short_names *names; /* those given out so far, which all differ */
};

/* The terminal browser draws tables with this too. The table must be one for people. */
void text_print_table(FILE *out, const struct table *table);
void text_print_screen(FILE *out, const struct table *table);

/* Formats. */
report_writer annotate_write, markdown_write, text_write;
report_writer csv_write, folded_write, html_write, json_write, jsonl_write, pprof_write, svg_write;
report_writer bolt_write, firefox_write, gmon_write, llvm_write, order_write, perf_script_write;

/* The lines above a text report; in a diff, those of both sides. */
void text_header(const struct report *report);
