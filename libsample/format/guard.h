/* The one check that every output file of oprec and oprep passes before it is opened, so that no
 * command destroys a recording. */
#pragma once

#include "libsample/base/error.h"

#include <sys/stat.h>

enum output_kind {
    OUTPUT_RECORDING, /* may replace one of our recordings, and nothing else */
    OUTPUT_ARCHIVE,   /* may replace anything but perf's data */
    OUTPUT_COUNTS,    /* this and the next may replace anything but a recording */
    OUTPUT_REPORT,
};

/* Refuses a path that holds what this kind of output may not replace, that a recorder is writing,
 * or that a stranger's symbolic link could send elsewhere. Messages name `option` as the way to
 * choose another. The caller keeps a recording that it replaces, as FILE.old. */
MUST_CHECK bool guard_output(const char *path, enum output_kind kind, const char *option,
                             struct error *error);
/* Whether the path holds one of our recordings. */
bool guard_is_recording(const char *path);
/* Whether someone other than us and root can put things into the folder. */
bool guard_folder_is_shared(const struct stat *folder);
