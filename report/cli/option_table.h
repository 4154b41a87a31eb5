/* oprep's options as data: what each is called, and where its value goes. */
#pragma once

#include "report/cli/arguments.h"

/* Each sets the part of the request that the option table names. Errors quote the text; the caller
 * names the option. */
typedef bool value_parser(void *field, const char *text, struct error *error);

value_parser value_by, value_demangle, value_format, value_gate, value_growth, value_merge,
    value_part, value_pattern, value_share, value_sort, value_symbols, value_time, value_top;

/* By enum sort_key, and ended by NULL. */
extern const char *const sort_key_names[];

/* By the extension of the request's output. */
MUST_CHECK bool value_format_of_output(struct request *request, struct error *error);

/* The command line as typed, before it is checked as a whole. */
struct command_line {
    struct request request;
    struct arguments arguments;
    uint64_t views; /* a bit for each of view_entries that was asked for */
    bool format_given, xml, help, usage, version;
};

enum option_kind {
    OPTION_HEADING, /* of the options that follow, in --help */
    OPTION_FLAG,    /* sets the bool at `offset` */
    OPTION_TEXT,    /* replaces the string */
    OPTION_REPEAT,  /* adds to the string_vec */
    OPTION_LIST,    /* adds comma-separated items to it */
    OPTION_PARSED,  /* calls `parse` */
};

struct option_entry {
    const char *name;
    char letter;
    const char *value; /* what --help calls it; NULL for a flag */
    const char *help;  /* NULL to leave it out of --help */
    enum option_kind kind;
    size_t offset; /* in struct command_line */
    value_parser *parse;
};

extern const struct option_entry option_entries[];
extern const size_t option_entry_count;

/* Completes line->request by working out what the options mean together. The error's code is EINVAL
 * for bad usage. */
MUST_CHECK bool validate_command_line(struct command_line *line, struct error *error);
