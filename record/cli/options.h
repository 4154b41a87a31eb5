/* oprec's command line. */
#pragma once

#include "events/list/list.h"
#include "record/pipeline/options.h"

enum action {
    ACTION_RECORD,
    ACTION_COUNT,
    ACTION_LIST_EVENTS,
    ACTION_NONE /* help was given */
};

struct options {
    enum action action;
    /* --count takes its target and output from here too, and --list-events its pattern, which is
     * the command. The output's path is NULL only when counting to stderr. */
    struct session_options session;
    enum output_format format;
};

/* Prints help or the version itself. Free the options whether or not it succeeds. */
MUST_CHECK bool options_parse(struct options *options, int argc, const char **argv,
                              struct error *error);
void options_free(struct options *options);
