/* What the user can ask oprep for: the request, and the tables that say what each view and format
 * needs and allows. */
#pragma once

#include "report/out/report.h"

/* Only this folder sees the whole of it: each layer below is given its own part. */
struct request {
    const struct view_entry *view_entry;
    const struct format_entry *format;
    char *output;  /* -o, or NULL for stdout */
    char *archive; /* --archive */
    bool verbose, no_pager;
    bool of_memory;      /* --memory, even where a diff, a format or the browser shows it */
    bool unknown_ending; /* the extension of `output` names no format, so it gets text */

    struct operands operands;
    bool diff;
    struct operands old; /* if `diff` */
    struct gate_options gate;

    struct load_options load;
    struct query query; /* of `operands` */
    struct view_options view;
    struct print_options print;
    struct annotate_options annotate;
    /* What `load.symbols` points to. */
    string_vec image_paths, own;
    char *root, *vmlinux;
};

/* The kinds of output that a view can be had in. Each format is of one kind. */
enum form {
    AS_TEXT = 1,
    AS_JSON = 2,
    AS_CSV = 4,
    AS_MARKDOWN = 8,
    AS_STACKS = 16, /* the format holds whole stacks, and takes the view's place */
    AS_TABLE = AS_TEXT | AS_JSON | AS_CSV | AS_MARKDOWN,
    AS_ANY = AS_TABLE | AS_STACKS,
};

enum trait {
    ALLOWS_DIFF = 1,
    ALLOWS_INVERT = 2,
    ALLOWS_SEPARATION = 4, /* oprec -t and -c split its rows by default */
    NEEDS_STACKS = 8,      /* a flat recording is refused */
    WANTS_STACKS = 16,     /* a flat recording gets a warning */
    REFUSES_FILTERS = 32,
    REFUSES_OUTPUT = 64, /* -o */
    IS_BINARY = 128,     /* it is not written to a terminal */
    HAS_SCREEN = 256,    /* nothing else may be printed while it runs */
    IS_ENDLESS = 512,    /* it stops as soon as nobody reads it */
    SHOWS_SOURCE = 1024, /* it has its own warnings about missing lines */
    ALLOWS_INCLUSIVE = 2048,
    IS_DIAGNOSIS = 4096, /* it has the warnings in it, and its own groups and order */
    REFUSES_MEMORY = 1 << 14,
    HOLDS_EVENTS = 1 << 15, /* its readers tell events apart */
};

struct needs {
    unsigned traits; /* enum trait */
    unsigned keep;   /* enum keep: what the profile must hold */
    unsigned mode;   /* enum query_mode */
};

struct view_entry {
    const char *name; /* "--tree" */
    char letter;
    const char *help; /* NULL unless `name` and `letter` are a flag that asks for it */
    unsigned forms;   /* enum form */
    struct needs needs;
    enum row_level level;
    /* It is at most one of these: a table; a report on the profile that is no table; or a command
     * that reads the inputs itself, and may add warnings. */
    table_view *table;
    unsigned unsorted; /* a bit for each enum sort_key that means nothing in the table */
    report_writer *write;
    bool (*run)(FILE *out, const struct request *request, string_vec *warnings,
                struct error *error);
};

struct format_entry {
    const char *name;
    const char *endings; /* of the file names that pick it, parted by |; or NULL */
    enum form form;
    struct needs needs;
    report_writer *write;
};

/* Each ends in a row of zeros, and starts with the default. */
extern const struct view_entry view_entries[];
extern const struct format_entry format_entries[];

/* The name must be in the table. */
const struct view_entry *view_named(const char *name);
/* Those of the format if it takes the view's place, and else the view's. */
const struct needs *needs_of(const struct request *request);
