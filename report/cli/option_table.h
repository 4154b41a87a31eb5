/* oprep's options as data: what each is called, and where its value goes. */
#pragma once

#include "report/arguments.h"
#include "report/values.h"

/* The command line as typed, before it is checked as a whole. */
struct command_line {
    struct request request;
    struct arguments arguments;
    bool symbols, details, lines, callgraph, tree, header, dump, live;
    bool xml, help, usage, version;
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
