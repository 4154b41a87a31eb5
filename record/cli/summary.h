/* What oprec tells the user, on stderr. */
#pragma once

#include "record/converter.h"

/* Gathers over all runs. */
struct summary {
    const struct options *options;
    uint64_t runs;
    struct stream_totals totals;
    struct buffer event_names;
    struct interner warnings;
    size_t warnings_said;
    string_vec findings; /* about the totals */
    bool status_shown;
};

/* Prints "oprec: " and a line, whose arguments may be untrusted. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);

/* For a run that has no command: says that it has begun, and how it differs from what was asked. */
void summary_announce(struct summary *summary, const struct setup *setup);
/* Redraws the status line, where there is a terminal to spare for one. */
void summary_status(struct summary *summary, const struct converter *converter, bool sampling);
/* Takes in a run whose converter has been joined. */
void summary_add(struct summary *summary, const struct converter *converter);
void summary_print(struct summary *summary, const struct output *output);
void summary_free(struct summary *summary);
