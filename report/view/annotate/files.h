/* Finds and reads source files, each once. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/base/intern.h"
#include "report/query/selection.h"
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

/* `name` is as the debug information has it. */
const struct source_file *source_files_get(struct source_files *files, const char *name);
/* A message if the file is missing, or has changed since the image was built; else NULL. */
char *source_file_doubt(const struct source_file *file, const char *name,
                        const struct selection *selection, uint32_t image);
void source_files_free(struct source_files *files);

/* Whether the name passes --include-file and --exclude-file. */
bool source_file_wanted(const struct annotate_options *options, const char *name);

/* A line from its character `first` on, with blanks for tabs. After `most` bytes it ends in "…". */
char *source_text(const char *line, size_t first, size_t most) NEVER_NULL;

/* Lines count from 1. NULL if there is no such line. */
static inline const char *source_file_line(const struct source_file *file, uint64_t line)
{
    return line && line <= file->lines.len ? file->lines.at[line - 1] : NULL;
}
