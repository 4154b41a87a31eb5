/* Finds and reads source files, each once. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/base/intern.h"
#include "report/view/options.h"

struct source_file {
    char *path;        /* where it was found; NULL if nowhere */
    int failure;       /* if nowhere: the most telling errno */
    uint64_t modified; /* ns since 1970 */
    struct buffer text;
    VEC(const char *) lines; /* in `text`, without their line ends */
};

struct source_files {
    const struct annotate_options *options; /* set these two; the rest starts as zeros */
    const char *root;                       /* --root, or NULL */
    struct interner names;
    VEC(struct source_file *) files;
};

/* False for what a runtime calls the code that is built into it, or that it was given as text. */
bool source_is_file(const char *name);
/* `name` is as the debug information has it. */
const struct source_file *source_files_get(struct source_files *files, const char *name);
void source_files_free(struct source_files *files);

/* Whether the name passes --include-file and --exclude-file. */
bool source_file_wanted(const struct annotate_options *options, const char *name);

/* Lines count from 1. NULL if there is no such line. */
static inline const char *source_file_line(const struct source_file *file, uint64_t line)
{
    return line && line <= file->lines.len ? file->lines.at[line - 1] : NULL;
}
