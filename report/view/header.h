/* What was recorded, where and how, in words. */
#pragma once

#include "report/query/selection.h"

struct header_line {
    const char *title; /* "Command", "Counted"; with `full`, also META keys, which are untrusted */
    char *text;        /* untrusted */
    const char *side;  /* "old" or "new", if only one side of a diff has it; else NULL */
};

typedef VEC(struct header_line) header_vec;

/* The few lines that head each report; with `full`, all that --header shows. No warnings. */
void header_build(header_vec *lines, const struct selection *selection, bool full);
/* The same, unless there is an `old` side: then the lines of both, and what they share only once.
 */
void header_of_sides(header_vec *lines, const struct selection *old, const struct selection *new,
                     bool full);
void header_free(header_vec *lines);
/* "1.25 s", or "1,234 cycles". */
char *weight_text(uint64_t weight, const char *unit) NEVER_NULL;
