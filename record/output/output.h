/* Where the recording goes. Nothing that exists is touched until the run has really started. */
#pragma once

#include "libsample/format/writer.h"

struct output_options {
    char *path; /* "-" is standard output */
    bool append, rotates;
    uint64_t keep;                  /* rotated files; 0 for all */
    bool has_baseline, is_baseline; /* which of the two files of --baseline this is */
};

struct output {
    const struct output_options *options;
    struct writer *writer;
    char *path; /* as shown to the user: the file being written */
    int folder; /* -1 for stdout */
    char *folder_path;
    char *name;    /* in that folder */
    char *pending; /* the name under which a new file waits for its run, or NULL */
    int fd;
    int previous_fd;        /* the file to be replaced, held locked; or -1 */
    bool is_file;           /* and not a pipe or device */
    uint64_t earlier_bytes; /* in rotated files */
    uint64_t last_stamp;    /* in the newest rotated file's name, in ms */
};

/* Close the output whether or not this succeeds. */
MUST_CHECK bool output_open(struct output *output, const struct output_options *options,
                            struct error *error);
/* The run has started: the old recording becomes FILE.old, and rotated files are pruned. */
MUST_CHECK bool output_commit(struct output *output, struct error *error);
MUST_CHECK bool output_flush(struct output *output, struct error *error);
/* Goes on in a new file, with a new writer. Commit it once it has its header. */
MUST_CHECK bool output_rotate(struct output *output, struct error *error);
uint64_t output_bytes(const struct output *output);
/* Removes a file that was never committed. */
void output_close(struct output *output);
