/* Where a report goes. A file is replaced only once all of the report has been written. */
#pragma once

#include "report/cli/reports.h"

struct destination {
    FILE *out;
    char *path;      /* NULL for stdout */
    char *temporary; /* NULL if written in place, as a pipe or device is */
    bool archive;
    char *kept_as; /* once committed: the new name of a recording that was there, or NULL */
};

/* Refuses an output that would destroy a recording. */
MUST_CHECK bool destination_check(const struct request *request, struct error *error);
MUST_CHECK bool destination_open(struct destination *destination, const struct request *request,
                                 struct error *error);
MUST_CHECK bool destination_commit(struct destination *destination, struct error *error);
/* Waits until the user has left the pager, if there is one, so that messages come after it. */
void destination_end_pager(struct destination *destination);
/* Leaves no trace of a report that was not committed. */
void destination_close(struct destination *destination);
