/* What oprec tells the user, on stderr. */
#pragma once

#include "libsample/format/advice.h"
#include "record/pipeline/converter.h"

/* Gathers over all runs. */
struct summary {
    const struct session_options *options;
    uint64_t runs;
    struct stream_totals totals;
    struct buffer event_names;
    struct interner warnings;
    size_t warnings_said;
    advice_vec findings; /* about the totals */
    char *slowdown;      /* what to say of the last run's, or NULL */
    char *remark;        /* on the way of sampling, or NULL */
    char *if_empty;      /* what to say if there are no samples */
    bool has_pages;      /* resident ones were sampled */
    bool status_shown;
};

/* For a run that has no command: says that it has begun, and how it differs from what was asked. */
void summary_announce(struct summary *summary, const struct declaration *declared);
/* Redraws the status line, where there is a terminal to spare for one. */
void summary_status(struct summary *summary, const struct converter *converter, bool sampling);
/* Takes in a run whose converter has finished, and takes `if_empty` over. */
void summary_add(struct summary *summary, const struct converter *converter, char *if_empty);
/* So that what both sides of --baseline have to say is said once. */
void summary_move_warnings(struct summary *from, struct summary *to);
/* With --why, this also has oprep explain the recording. */
void summary_print(struct summary *summary, const struct output *output);
void summary_free(struct summary *summary);
