/* --browse and --live: a browser in the terminal, over a finished or a growing recording. */
#pragma once

#include "report/out/report.h"
#include "report/query/query.h"

struct browser_options {
    const struct load_options *load;
    const struct query *query;
    const struct view_options *view;
    const struct annotate_options *annotate;
    const struct print_options *print;
    bool live; /* follow the input as it grows */
};

/* Runs until the user quits. Keys come from /dev/tty, and the screen goes there. */
MUST_CHECK bool browser_run(const struct browser_options *options, struct error *error);
